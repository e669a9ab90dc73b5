//! SHA-256 digests as hexadecimal text, which identify the inputs of stored results.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::error::Error;

/// Hashes the concatenated content of the files at `paths`.
pub(crate) fn hash_files(paths: &[PathBuf]) -> Result<String, Error> {
    let mut hasher = Sha256::new();
    for path in paths {
        hasher.update(std::fs::read(path).map_err(|cause| Error::Read { path: path.clone(), cause })?);
    }
    Ok(encode_hex(&hasher.finalize()))
}

pub(crate) fn hash_bytes<T: AsRef<[u8]>>(bytes: T) -> String {
    encode_hex(&Sha256::digest(bytes))
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
