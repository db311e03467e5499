//! Builds and loads the stand-ins for NVIDIA's libraries, and plays the renderer's part in the hand-off.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use belvedere_inference::{ExportedSemaphores, ExportedSlot, ExportedTiles};
use libloading::Library;

/// Fortified `longjmp` refuses to change stacks, which is how the emulated threads take turns.
const COMPILER: &str = "c++ -std=c++17 -O3 -march=native -fPIC -shared -fno-strict-aliasing -U_FORTIFY_SOURCE";
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand_in");

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Counters {
    pub breaches: i64,
    pub live_objects: i64,
    pub bytes_to_host: i64,
    pub graph_launches: i64,
}

pub struct StandIn {
    /// The driver comes first.
    libraries: [Library; 3],
    output: String,
}

impl StandIn {
    /// The stand-in has one stream, so tests take turns.
    pub fn lock() -> MutexGuard<'static, Self> {
        static LOADED: LazyLock<Mutex<StandIn>> = LazyLock::new(|| Mutex::new(StandIn::build()));
        LOADED.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each library takes the first name that cudarc asks for, so it wins even where the real one is installed.
    fn build() -> Self {
        let output = format!("{}/stand-in-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        std::fs::create_dir_all(&output).unwrap();
        let build = |source: &str, name: &str, needs: &[&str]| {
            let (path, mut words) = (format!("{output}/{name}"), COMPILER.split(' '));
            let status = Command::new(words.next().unwrap())
                .args(words)
                .args([format!("{SOURCES}/{source}"), format!("-o{path}"), format!("-Wl,-soname,{name}")])
                .args(
                    [("COMPILER", COMPILER), ("SOURCES", SOURCES), ("OUTPUT", &output)]
                        .map(|(k, v)| format!("-D{k}={v:?}")),
                )
                .args(needs.iter().map(|library| format!("{output}/{library}")))
                .status();
            assert!(status.unwrap().success(), "{source} does not compile");
            // SAFETY: the library was just built from this folder's source.
            unsafe { Library::new(&path) }.unwrap()
        };
        let driver = build("driver.cpp", "libcuda.so", &[]);
        let cublas = build("cublas_lt.cpp", "libcublasLt.so", &["libcuda.so"]);
        Self { libraries: [driver, cublas, build("nvrtc.cpp", "libnvrtc.so", &[])], output }
    }

    /// Deletes what has been built so far. Loaded libraries keep working.
    pub fn tidy(&self) {
        std::fs::remove_dir_all(&self.output).ok();
    }

    pub fn counters(&self) -> Counters {
        // SAFETY: driver.cpp defines the function with this signature.
        unsafe { self.libraries[0].get::<extern "C" fn() -> Counters>(b"stand_in_counters\0") }.unwrap()()
    }
}

/// Two slots and two timelines, in the file formats that driver.cpp describes.
pub struct Renderer {
    slots: [File; 2],
    rendered: File,
    consumed: File,
    capacity: u32,
    tile_bytes: u64,
}

impl Renderer {
    pub const STATISTICS_STRIDE: u64 = 16;
    const PAYLOAD: u64 = 4096;

    pub fn new(capacity: u32, tile_size: u32) -> Self {
        let file = || tempfile::tempfile().unwrap();
        let tile_bytes = 4 * u64::from(tile_size).pow(2);
        let renderer = Self { slots: [file(), file()], rendered: file(), consumed: file(), capacity, tile_bytes };
        for (slot, dedicated) in renderer.slots.iter().zip([1, 0]) {
            slot.set_len(Self::PAYLOAD + renderer.allocation_size()).unwrap();
            slot.write_all_at(bytemuck::bytes_of(&[renderer.allocation_size(), dedicated]), 0).unwrap();
        }
        renderer.consumed.set_len(8).unwrap();
        renderer
    }

    fn statistics_offset(&self) -> u64 {
        u64::from(self.capacity) * self.tile_bytes + 64
    }

    fn allocation_size(&self) -> u64 {
        (self.statistics_offset() + u64::from(self.capacity) * Self::STATISTICS_STRIDE).next_multiple_of(1 << 16)
    }

    pub fn export(&self, semaphores: bool) -> ExportedTiles {
        let descriptor = |file: &File| file.try_clone().unwrap().into();
        let slot = |(file, dedicated)| ExportedSlot {
            memory: descriptor(file),
            allocation_size: self.allocation_size(),
            dedicated,
        };
        ExportedTiles {
            slots: self.slots.iter().zip([true, false]).map(slot).collect(),
            capacity: self.capacity,
            statistics_offset: self.statistics_offset(),
            statistics_stride: Self::STATISTICS_STRIDE,
            semaphores: semaphores.then(|| ExportedSemaphores {
                rendered: descriptor(&self.rendered),
                consumed: descriptor(&self.consumed),
            }),
        }
    }

    pub fn render(&self, batch: u64, tiles: &[u8], statistics: &[u8]) {
        let slot = &self.slots[(batch as usize - 1) % 2];
        slot.write_all_at(tiles, Self::PAYLOAD).unwrap();
        slot.write_all_at(statistics, Self::PAYLOAD + self.statistics_offset()).unwrap();
        self.rendered.write_all_at(&batch.to_ne_bytes(), 0).unwrap();
    }

    pub fn consumed(&self) -> u64 {
        let mut value = [0; 8];
        self.consumed.read_exact_at(&mut value, 0).unwrap();
        u64::from_ne_bytes(value)
    }
}
