//! Runs a terrain source, erodes and traces its heightmap, and writes the outputs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::heightmap::Heightmap;
use super::hydrology::{Descent, Erosion};
use super::mesh::Meshing;
use super::raster::check_raster_format;
use super::source::Source;
use super::text;
use crate::io::png::encode_png;
use crate::io::{self, WriteOptions};
use crate::settings::{Length, Message, check_range, message, setting};

const OUTPUT_HEADING: &str = "Output";

/// The processing options and output paths that all terrain sources share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Build {
    /// Where to write the terrain: a mesh (.glb, .gltf, .obj, .usd) or a raster (.tif, .asc, .png, .exr)
    #[arg(short, long, value_name = "FILE", help_heading = OUTPUT_HEADING)]
    pub output: PathBuf,
    /// Also draws a hillshade: .png
    #[arg(long, value_name = "FILE", help_heading = OUTPUT_HEADING)]
    pub preview: Option<PathBuf>,
    /// Follows the steepest descent from a point, in map coordinates, to its local minimum. May be repeated
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, help_heading = OUTPUT_HEADING, value_parser = parse_point)]
    pub trace: Vec<[f64; 2]>,
    /// Where to write the traced paths as GeoJSON. Default: beside the output, ending in .trace.geojson
    #[arg(long, value_name = "FILE", help_heading = OUTPUT_HEADING, requires = "trace")]
    pub trace_output: Option<PathBuf>,
    /// Threads to use, 1 to 1024. Default: all cores
    #[arg(long, value_name = "N", help_heading = OUTPUT_HEADING, hide_short_help = true)]
    pub threads: Option<usize>,
    /// Fills the land with a sea up to this height. Rivers end in it and snow melts on it
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Mesh")]
    pub sea_level: Option<Length>,
    /// The meshing options.
    #[command(flatten)]
    #[serde(flatten)]
    pub meshing: Meshing,
    /// The erosion options.
    #[command(flatten)]
    #[serde(flatten)]
    pub erosion: Erosion,
}

fn parse_point(text: &str) -> Result<[f64; 2], &'static str> {
    text::parse_pair(text).ok_or("must be two numbers, such as 562500,5116000")
}

/// The result of a [`Build`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BuildOutput {
    /// The heights, after any erosion.
    pub heightmap: Heightmap,
    /// The number of triangles, if a mesh was written.
    pub triangles: Option<usize>,
    /// The maximum vertical error of a terrain's mesh, in metres.
    pub max_error: Option<f64>,
    /// The traced paths.
    pub descents: Vec<Descent>,
    /// The assumptions that were made, and the data that was dropped.
    pub warnings: Vec<Message>,
}

impl Build {
    /// Builds a terrain and writes it. The options and all paths are validated first.
    pub fn run(&self, source: &dyn Source) -> Result<BuildOutput, Error> {
        self.meshing.validate()?;
        self.erosion.validate()?;
        check_range("sea-level", self.sea_level.map(Length::metres), -1e7..=1e7, " m")?;
        check_range("threads", self.threads.map(|count| count as f64), 1.0..=1024.0, "")?;
        self.check_paths(&source.inputs())?;
        match self.threads {
            Some(thread_count) => {
                rayon::ThreadPoolBuilder::new().num_threads(thread_count).build()?.install(|| self.execute(source))
            }
            None => self.execute(source),
        }
    }

    /// The path of the GeoJSON output, if any descent is traced.
    pub fn trace_path(&self) -> Option<PathBuf> {
        (!self.trace.is_empty())
            .then(|| self.trace_output.clone().unwrap_or_else(|| self.output.with_extension("trace.geojson")))
    }

    fn is_mesh_output(&self) -> bool {
        io::check_output_format(&self.output).is_ok()
    }

    fn check_paths(&self, input_paths: &[PathBuf]) -> Result<(), Error> {
        if !self.is_mesh_output() && check_raster_format(&self.output).is_err() {
            return Err(Error::invalid(
                &self.output,
                "a terrain is written as .glb, .gltf, .obj, .usd, .tif, .asc, .png or .exr",
            ));
        }
        if let Some(path) = self.preview.as_ref().filter(|path| io::get_extension(path) != "png") {
            return Err(Error::invalid(path, "a preview is written as .png"));
        }
        if let Some(path) = self.trace_path().filter(|path| self.trace_output.is_none() && path.is_file())
            && !std::fs::read(&path).is_ok_and(|bytes| Descent::is_trace_geojson(&bytes))
        {
            let cause = message!("exists and is not a trace; name the trace's file with ", setting("trace-output"));
            return Err(Error::Invalid { path, cause });
        }
        let mut seen_locations = Vec::new();
        for path in [Some(self.output.clone()), self.preview.clone(), self.trace_path()].iter().flatten() {
            io::check_writable(path, input_paths)?;
            let directory = Path::new(".").join(path).with_file_name("").canonicalize().ok();
            let location = (directory, path.file_name().map(ToOwned::to_owned));
            if seen_locations.contains(&location) {
                return Err(Error::invalid(
                    path,
                    "the terrain, its preview and its trace each need a file of their own",
                ));
            }
            seen_locations.push(location);
        }
        Ok(())
    }

    fn execute(&self, source: &dyn Source) -> Result<BuildOutput, Error> {
        let mut warnings = Vec::new();
        let mut heightmap = source.heightmap(&mut warnings)?;
        heightmap.sea_level = self.sea_level.map(|level| level.metres() as f32).or(heightmap.sea_level);
        let trace_descents = |heightmap: &Heightmap| {
            self.trace.iter().map(|&start| heightmap.trace(start)).collect::<Result<Vec<_>, _>>()
        };
        // Rejects a start point outside the grid before erosion, which is slow.
        trace_descents(&heightmap)?;
        heightmap.erode(&self.erosion)?;
        let descents = trace_descents(&heightmap)?;

        let (mut triangles, mut max_error) = (None, None);
        if self.is_mesh_output() {
            let model = source.model(&heightmap, &self.meshing)?;
            (triangles, max_error) = (Some(model.scene.triangles.len()), model.max_error);
            warnings.extend(
                model.into_document(&source.inputs()).write(&self.output, &[], &WriteOptions::default())?.warnings,
            );
        } else {
            warnings.extend(heightmap.write_sparing(&self.output, &source.inputs())?);
        }
        if let Some(path) = &self.preview {
            let mut image = heightmap.hillshade();
            descents.iter().for_each(|descent| descent.draw(&mut image, &heightmap.grid));
            io::write_atomically(path, &encode_png(&image).map_err(|cause| Error::invalid(path, cause))?)?;
        }
        if let Some(path) = self.trace_path() {
            io::write_atomically(&path, Descent::to_geojson(&descents, &heightmap.grid).to_string().as_bytes())?;
        }
        Ok(BuildOutput { heightmap, triangles, max_error, descents, warnings })
    }
}
