//! Holds the records of finished tiles on disk.
//!
//! The name of the directory includes the run's key, and each record repeats it, so runs never mix. A record is written
//! atomically and has a checksum, so whenever a run is killed, the records that can be read are complete.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::record::{TileRecord, TileSummary};
use crate::io::{self, Chunk, Spool, TEMPORARY_PREFIX};
use crate::pipeline::error::Error;
use crate::settings::message;

/// The number of hexadecimal digits of the key in the name of a directory.
const KEY_PREFIX_LENGTH: usize = 12;
const LOCK_NAME: &str = "lock";

pub(super) struct TileStore {
    key: String,
    /// Has a value for each stored tile.
    summaries: Vec<OnceLock<TileSummary>>,
    location: Mutex<Location>,
}

enum Location {
    /// `_lock` is an open file whose lock keeps other processes out.
    Directory { path: PathBuf, _lock: File },
    /// A temporary file, from which a run cannot resume.
    Spool { spool: Spool, records: Vec<Option<Chunk>> },
}

impl TileStore {
    /// Opens the directory beside `resume_path`, or else a temporary file.
    pub fn open(resume_path: Option<&Path>, key: &str, tile_count: usize) -> Result<Self, Error> {
        let location = match resume_path {
            Some(path) => open_directory(path.with_extension(format!("{}.tiles", &key[..KEY_PREFIX_LENGTH])))?,
            None => {
                let spool = Spool::new(&std::env::temp_dir().join("snowlay-tiles"))?;
                Location::Spool { spool, records: vec![None; tile_count] }
            }
        };
        let summaries = (0..tile_count).map(|_| OnceLock::new()).collect();
        let store = Self { key: key.to_owned(), summaries, location: Mutex::new(location) };
        for index in 0..tile_count {
            // A missing or damaged record is computed again.
            _ = store.read_record(index, |record| store.summaries[index].set(record.summary).is_ok());
        }
        Ok(store)
    }

    pub fn list_pending_tiles(&self) -> Vec<usize> {
        (0..self.summaries.len()).filter(|&index| self.summaries[index].get().is_none()).collect()
    }

    /// Returns the summaries of all tiles, or an error if one is pending.
    pub fn collect_summaries(&self) -> Result<Vec<&TileSummary>, Error> {
        let summaries: Option<Vec<_>> = self.summaries.iter().map(OnceLock::get).collect();
        summaries.ok_or_else(|| {
            let (pending_count, tile_count) = (self.list_pending_tiles().len(), self.summaries.len());
            Error::Tiles(message!("{pending_count} of the {tile_count} tiles have not been simulated"))
        })
    }

    /// Stores an encoded record, and returns the index of its tile.
    pub fn write_record(&self, bytes: &[u8]) -> Result<usize, Error> {
        let record = TileRecord::decode(bytes, &self.key).filter(|record| record.index < self.summaries.len());
        let Some(TileRecord { index, summary, .. }) = record else {
            return Err(Error::Tiles(
                "a tile is damaged, or comes from other inputs or another version of snowlay".into(),
            ));
        };
        match &mut *self.lock_location() {
            Location::Directory { path, .. } => io::write_atomically(&path.join(format_record_name(index)), bytes)?,
            Location::Spool { spool, records } => records[index] = Some(spool.append_bytes(bytes)?),
        }
        _ = self.summaries[index].set(summary);
        Ok(index)
    }

    /// Returns the result of `extract` for the record of the tile at `index`.
    pub fn read_record<T>(&self, index: usize, extract: impl FnOnce(TileRecord<'_>) -> T) -> Result<T, Error> {
        let bytes = self.lock_location().read_bytes(index)?;
        let record = TileRecord::decode(&bytes, &self.key).filter(|record| record.index == index);
        record
            .map(extract)
            .ok_or_else(|| Error::Tiles(message!("the stored tile {index} is damaged; start the run again")))
    }

    /// Moves the records to a temporary file, and deletes the directory.
    pub fn move_to_spool(&self) -> Result<(), Error> {
        let mut location = self.lock_location();
        let Location::Directory { path, .. } = &*location else { return Ok(()) };
        let (path, spool) = (path.clone(), Spool::new(path)?);
        let copy_record = |index| Ok::<_, Error>(Some(spool.append_bytes(&location.read_bytes(index)?)?));
        let records = (0..self.summaries.len()).map(copy_record).collect::<Result<_, _>>()?;
        *location = Location::Spool { spool, records };
        delete_directory(&path, self.summaries.len());
        Ok(())
    }

    pub fn delete(&self) {
        if let Location::Directory { path, .. } = &*self.lock_location() {
            delete_directory(path, self.summaries.len());
        }
    }

    fn lock_location(&self) -> MutexGuard<'_, Location> {
        self.location.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for TileStore {
    fn drop(&mut self) {
        if self.summaries.iter().all(|summary| summary.get().is_none()) {
            self.delete();
        }
    }
}

impl Location {
    fn read_bytes(&self, index: usize) -> Result<bytes::Bytes, io::Error> {
        let name = format_record_name(index);
        let (path, result) = match self {
            Self::Directory { path, .. } => (path.join(&name), fs::read(path.join(&name)).map(Into::into)),
            Self::Spool { records, .. } => (
                name.into(),
                records[index].as_ref().map_or(Err(std::io::ErrorKind::NotFound.into()), Chunk::read_bytes),
            ),
        };
        result.map_err(|cause| io::Error::Read { path, cause })
    }
}

fn format_record_name(index: usize) -> String {
    format!("{index}.tile")
}

fn open_directory(path: PathBuf) -> Result<Location, Error> {
    let lock =
        fs::create_dir_all(&path).and_then(|()| File::options().append(true).create(true).open(path.join(LOCK_NAME)));
    let lock = lock.map_err(|cause| io::Error::Write { path: path.clone(), cause })?;
    // A file system without locks is no reason to refuse the run.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        return Err(Error::Tiles(message!(io::format_path(&path), " is in use by another run with the same output")));
    }
    Ok(Location::Directory { path, _lock: lock })
}

/// Deletes the files that a run creates, and then the directory unless it holds others.
fn delete_directory(path: &Path, tile_count: usize) {
    let entry_names =
        fs::read_dir(path).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let staged_names = entry_names.filter(|name| name.starts_with(TEMPORARY_PREFIX));
    for name in staged_names.chain((0..tile_count).map(format_record_name)).chain([LOCK_NAME.to_owned()]) {
        _ = fs::remove_file(path.join(name));
    }
    _ = fs::remove_dir(path);
}
