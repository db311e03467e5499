//! Builds and loads the mocks of NVIDIA's libraries, and plays the renderer's part in the hand-off.

mod build;

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use belvedere_inference::{ExportedSemaphores, ExportedSlot, ExportedTiles};
use libloading::Library;

use self::build::Counters;

pub struct StandIn {
    /// The driver comes first.
    libraries: [Library; 3],
    output: String,
}

impl StandIn {
    /// The mock's counters and settings are the process's, so tests take turns.
    pub fn lock() -> MutexGuard<'static, Self> {
        static LOADED: LazyLock<Mutex<StandIn>> = LazyLock::new(|| Mutex::new(StandIn::build()));
        LOADED.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes one of the settings that the mocks or the back end take from the environment.
    pub fn set(name: &str, value: &str) {
        // SAFETY: every test holds the lock or waits for it, and the one that holds it is here.
        unsafe { std::env::set_var(name, value) };
    }

    fn build() -> Self {
        // A planted fault must neither be kept nor be hidden by what was.
        Self::set("BELVEDERE_CACHE", "");
        let output = format!("{}/stand-in-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        let paths = build::cuda(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand_in"), &output);
        // SAFETY: the libraries were just built from this folder's source.
        Self { libraries: paths.map(|path| unsafe { Library::new(path) }.unwrap()), output }
    }

    /// Has the kernel source `from` compiled as `to`.
    pub fn plant(&self, from: &CStr, to: &CStr) {
        // SAFETY: nvrtc.cpp defines the function with this signature.
        let plant =
            unsafe { self.libraries[2].get::<extern "C" fn(*const c_char, *const c_char)>(b"stand_in_plant\0") };
        plant.unwrap()(from.as_ptr(), to.as_ptr());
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
            slot.write_all_at(bytemuck::bytes_of(&[renderer.allocation_size(), dedicated]), 2048).unwrap();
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
