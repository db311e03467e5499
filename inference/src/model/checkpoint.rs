//! Reads tensors from a safetensors file, a few rows at a time.
//!
//! Every back end repacks its weights, so the file is read piecemeal rather than mapped: mapped pages would
//! count as resident memory beside the packed copy.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::error::{Error, Result};

/// The format's own limit on its JSON header.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// Runs of zero bytes that mean damage: in a norm or at the file's end, and in a matrix, of which pruning may clear
/// some rows.
const SHORT_ZERO_RUN: u64 = 64;
const LONG_ZERO_RUN: u64 = 16 << 10;
/// Such a run is looked for at a tensor's end, and at this distance in bytes from there on.
const ZERO_RUN_STRIDE: usize = 1 << 20;
/// The bytes at the start of each tensor that the fingerprint covers.
const FINGERPRINT_SAMPLE_BYTES: usize = 256;
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// A file's content, shared with its owner.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Reads byte ranges of a checkpoint. Its tensors share it.
struct Reader {
    path: PathBuf,
    content: Content,
}

enum Content {
    File(File),
    Memory(Bytes),
}

impl Reader {
    fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let read = match &self.content {
            Content::File(file) => file.read_exact_at(bytes, offset),
            Content::Memory(content) => {
                (**content).as_ref().get(offset as usize..).unwrap_or_default().read_exact(bytes)
            }
        };
        read.map_err(|error| Error::damaged(&self.path, error))
    }
}

/// An open safetensors file whose header has been checked against its length.
pub struct Checkpoint {
    reader: Arc<Reader>,
    metadata: Metadata,
    data_start: u64,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::damaged(path, error))?;
        let length = file.metadata().map_err(|error| Error::damaged(path, error))?.len();
        Self::new(path, Content::File(file), length)
    }

    /// `path` names it in messages.
    pub fn in_memory(path: &Path, bytes: Bytes) -> Result<Self> {
        let length = (*bytes).as_ref().len() as u64;
        Self::new(path, Content::Memory(bytes), length)
    }

    fn new(path: &Path, content: Content, length: u64) -> Result<Self> {
        let reader = Arc::new(Reader { path: path.to_owned(), content });
        let mut prefix = [0; 8];
        let header_length = reader.read(0, &mut prefix).map_or(u64::MAX, |()| u64::from_le_bytes(prefix));
        if header_length > MAX_HEADER_BYTES.min(length) {
            return Err(Error::damaged(path, "it is not a safetensors file"));
        }

        let mut header = vec![0; header_length as usize];
        reader.read(8, &mut header)?;
        let metadata: Metadata = serde_json::from_slice(&header).map_err(|error| Error::damaged(path, error))?;

        let data_start = 8 + header_length;
        let expected = data_start.saturating_add(metadata.data_len() as u64);
        if length != expected {
            return Err(Error::damaged(path, format!("it has {length} bytes, and its header promises {expected}")));
        }
        Ok(Self { reader, metadata, data_start })
    }

    /// The error for an intact file that holds some other kind of model.
    pub fn unsupported(&self, cause: impl Into<String>) -> Error {
        Error::Unsupported { path: self.reader.path.clone(), cause: cause.into() }
    }

    pub fn names(&self) -> Vec<String> {
        self.metadata.offset_keys()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.metadata.info(name).is_some()
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.metadata.info(name).ok_or_else(|| self.unsupported(format!("it has no tensor {name}")))
    }

    /// The shape of a tensor that must exist, have `RANK` axes and not be empty.
    pub fn shape<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let info = self.info(name)?;
        let shape = info.shape.as_slice().try_into().ok().filter(|_| !info.shape.contains(&0));
        shape.ok_or_else(|| self.unsupported(format!("{name} has the shape {:?}", info.shape)))
    }

    /// A floating-point tensor that must have exactly this shape.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let info = self.info(name)?;
        if info.shape != shape {
            return Err(self.unsupported(format!("{name} has the shape {:?}, not {shape:?}", info.shape)));
        }
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(self.unsupported(format!("{name} holds {:?}, not F32, F16 or BF16", info.dtype)));
        }
        let offset = self.data_start + info.data_offsets.0 as u64;
        // A bias or a class token may be zero, and so may the rows of words that never occur.
        if !name.contains("bias") && !name.contains("token") {
            self.check_not_zeroed(name, offset..self.data_start + info.data_offsets.1 as u64, shape.len())?;
        }
        Ok(Tensor { reader: self.reader.clone(), dtype: info.dtype, offset, len: shape.iter().product() })
    }

    /// A download or a copy that stopped can leave a file of the right length, with zeros for what never came.
    fn check_not_zeroed(&self, name: &str, bytes: Range<u64>, rank: usize) -> Result<()> {
        let is_last = bytes.end == self.data_start + self.metadata.data_len() as u64;
        let run = if rank == 1 || is_last { SHORT_ZERO_RUN } else { LONG_ZERO_RUN }.min(bytes.end - bytes.start);
        let mut sample = vec![0; run as usize];
        for back in (0..=bytes.end - bytes.start - run).step_by(ZERO_RUN_STRIDE) {
            self.reader.read(bytes.end - run - back, &mut sample)?;
            if sample.iter().all(|&byte| byte == 0) {
                return Err(Error::damaged(&self.reader.path, format!("it has zeros in the place of {name}")));
            }
        }
        Ok(())
    }

    /// Tells one set of weights from another without reading them all: a hash (FNV-1a) of every tensor's
    /// name and first bytes. Any further training changes it.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut tensors: Vec<_> = self.metadata.tensors().into_iter().collect();
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        let mut hash = FNV_OFFSET_BASIS;
        for (name, info) in tensors {
            let (start, end) = info.data_offsets;
            let mut sample = vec![0; (end - start).min(FINGERPRINT_SAMPLE_BYTES)];
            self.reader.read(self.data_start + start as u64, &mut sample)?;
            for byte in name.bytes().chain(sample) {
                hash = (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
            }
        }
        Ok(hash)
    }
}

/// A run of numbers that is still on disk.
#[derive(Clone)]
pub struct Tensor {
    reader: Arc<Reader>,
    dtype: Dtype,
    offset: u64,
    len: usize,
}

impl Tensor {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn slice(&self, start: usize, len: usize) -> Self {
        assert!(start + len <= self.len);
        Self { offset: self.offset + (start * self.dtype.bitsize() / 8) as u64, len, ..self.clone() }
    }

    pub fn read_into(&self, values: &mut [f32]) -> Result<()> {
        assert_eq!(values.len(), self.len);
        if self.dtype == Dtype::F32 {
            self.reader.read(self.offset, bytemuck::cast_slice_mut(values))?;
        } else {
            let mut bits = vec![0_u16; self.len];
            self.reader.read(self.offset, bytemuck::cast_slice_mut(&mut bits))?;
            match self.dtype {
                Dtype::F16 => bytemuck::cast_slice::<_, f16>(&bits).convert_to_f32_slice(values),
                _ => bytemuck::cast_slice::<_, bf16>(&bits).convert_to_f32_slice(values),
            }
        }
        // A fold, unlike `all`, has no early exit and so uses vector instructions.
        if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            Ok(())
        } else {
            Err(Error::damaged(&self.reader.path, "some weights are not finite numbers"))
        }
    }

    pub fn read(&self) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.len];
        self.read_into(&mut values)?;
        Ok(values)
    }
}
