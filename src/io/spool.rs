//! The chunks of an output, which wait in memory or in a temporary file until the output is written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::error::Error;
use super::staged_file::get_directory;

/// A shorter chunk stays in memory.
const MIN_SPOOLED_LENGTH: usize = 1 << 10;

/// Consecutive bytes of a file.
#[derive(Clone)]
pub(crate) enum Chunk {
    Memory(Bytes),
    Spooled { file: Arc<Mutex<File>>, offset: u64, length: usize, checksum: u32 },
}

impl<T: Into<Bytes>> From<T> for Chunk {
    fn from(bytes: T) -> Self {
        Self::Memory(bytes.into())
    }
}

impl Chunk {
    pub fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Spooled { length, .. } => *length,
        }
    }

    pub fn read_bytes(&self) -> io::Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::Spooled { file, offset, length, .. } => {
                let (mut file, mut bytes) = (file.lock().unwrap_or_else(PoisonError::into_inner), vec![0; *length]);
                file.seek(SeekFrom::Start(*offset))?;
                file.read_exact(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }

    pub(super) fn update_checksum(&self, hasher: &mut crc32fast::Hasher) {
        match *self {
            Self::Memory(ref bytes) => hasher.update(bytes),
            Self::Spooled { length, checksum, .. } => {
                hasher.combine(&crc32fast::Hasher::new_with_initial_len(checksum, length as u64));
            }
        }
    }
}

/// A temporary file without a name, which disappears with its last chunk even if the process is killed.
pub(crate) struct Spool {
    file: Arc<Mutex<File>>,
    /// The path that errors name.
    output_path: PathBuf,
}

impl Spool {
    /// Creates the file in the directory of `output_path`, since the system's temporary directory may be in memory.
    pub fn new(output_path: &Path) -> Result<Self, Error> {
        let file =
            tempfile::tempfile_in(get_directory(output_path)).map_err(|cause| Error::from_write(output_path, cause))?;
        Ok(Self { file: Arc::new(Mutex::new(file)), output_path: output_path.to_owned() })
    }

    pub fn append_bytes(&self, bytes: &[u8]) -> Result<Chunk, Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0)).and_then(|offset| file.write_all(bytes).map(|()| offset));
        let offset = offset.map_err(|cause| Error::from_write(&self.output_path, cause))?;
        Ok(Chunk::Spooled {
            file: Arc::clone(&self.file),
            offset,
            length: bytes.len(),
            checksum: crc32fast::hash(bytes),
        })
    }

    /// Moves those of `chunks` that are in memory to the file.
    pub fn spill_chunks(&self, chunks: &mut [Chunk]) -> Result<(), Error> {
        for chunk in chunks {
            if let Chunk::Memory(bytes) = chunk
                && bytes.len() >= MIN_SPOOLED_LENGTH
            {
                *chunk = self.append_bytes(bytes)?;
            }
        }
        Ok(())
    }
}
