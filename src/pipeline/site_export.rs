//! Writes the sites of a run as CSV or PLY.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::error::Error;
use super::result::SiteSample;
use crate::io::{self, Chunk, OutputFiles, Spool};

/// The number of sites that one parallel task encodes.
const SITE_CHUNK_SIZE: usize = 1 << 14;

#[derive(Clone, Copy)]
enum SitesFormat {
    Csv,
    Ply,
}

impl SitesFormat {
    fn from_path(path: &Path) -> Result<Self, Error> {
        match io::get_extension(path).as_str() {
            "csv" => Ok(Self::Csv),
            "ply" => Ok(Self::Ply),
            _ => Err(Error::SitesFormat(path.to_owned())),
        }
    }

    fn encode_header(self, site_count: usize) -> Vec<u8> {
        match self {
            Self::Csv => "x,y,z,area_m2,exposure,depth_m\n".into(),
            Self::Ply => {
                let properties = ["double x", "double y", "double z", "float area", "float exposure", "float depth"];
                let properties: String = properties.iter().map(|property| format!("property {property}\n")).collect();
                format!("ply\nformat binary_little_endian 1.0\nelement vertex {site_count}\n{properties}end_header\n")
                    .into()
            }
        }
    }

    fn encode_sites(self, sites: &[SiteSample]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &SiteSample { position, area, exposure, depth, .. } in sites {
            let [x, y, z] = position.into();
            match self {
                Self::Csv => {
                    writeln!(bytes, "{x},{y},{z},{area},{exposure},{depth}").expect("writing to a Vec cannot fail");
                }
                Self::Ply => {
                    bytes.extend([x, y, z].map(f64::to_le_bytes).as_flattened());
                    bytes.extend([area, exposure, depth].map(f32::to_le_bytes).as_flattened());
                }
            }
        }
        bytes
    }
}

/// Checks that [`write_sites`] supports the extension of `path`, so that a run can fail before it starts.
pub fn check_sites_format(path: &Path) -> Result<(), Error> {
    SitesFormat::from_path(path).map(drop)
}

/// Writes each site's position on its support, in the scene's coordinates, with its area, exposure and depth.
///
/// The format is CSV, or a binary PLY of points.
pub fn write_sites(path: &Path, sites: &[SiteSample]) -> Result<(), Error> {
    write_site_batches(path, [Ok(sites)].into_iter())
}

/// As [`write_sites`], with only one batch in memory at a time.
pub(super) fn write_site_batches(
    path: &Path,
    batches: impl ExactSizeIterator<Item = Result<impl AsRef<[SiteSample]>, Error>>,
) -> Result<(), Error> {
    let (format, mut chunks, mut site_count) = (SitesFormat::from_path(path)?, Vec::new(), 0);
    // A single batch needs no temporary file.
    let spool = (batches.len() > 1).then(|| Spool::new(path)).transpose()?;
    for batch in batches {
        spool.iter().try_for_each(|spool| spool.spill_chunks(&mut chunks))?;
        let batch = batch?;
        site_count += batch.as_ref().len();
        chunks.par_extend(
            batch.as_ref().par_chunks(SITE_CHUNK_SIZE).map(|chunk| Chunk::from(format.encode_sites(chunk))),
        );
    }
    chunks.insert(0, format.encode_header(site_count).into());
    Ok(OutputFiles::new(path, &[]).write(&chunks)?)
}
