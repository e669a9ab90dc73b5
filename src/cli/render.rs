//! `snowlay render`, and the image of `snowlay cover --preview`.

use std::error::Error;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use snowlay::TiledRun;
use snowlay::io::Document;
use snowlay::preview::{self, Carrier, Field, Options, Viewpoint};
use snowlay::scene::AddedMesh;
use snowlay::scene::{Scene, Up};
use snowlay::{CameraError, CameraSelector, Cover, Point, Settings, io};

use super::source::{FrameArguments, Source};
use super::{CommandResult, has_extension};
use crate::analysis::find_cameras;
use crate::runtime::{read_memory_limit, run_in_thread_pool};
use crate::settings::{Message, message, setting};

const HELP_HEADING: &str = "Picture";
/// The maximum width and height of an image, in pixels.
const MAX_IMAGE_SIDE: i64 = 8192;
/// The maximum of the legend of depths, in depths of the snowfall. Open ground is then in the middle of the colour map.
const MAX_RELATIVE_DEPTH: f32 = 2.0;
/// The maximum of the legend of spacings, in finest spacings. It covers three halvings.
const MAX_RELATIVE_SPACING: f32 = 8.0;
/// The maximum of the legend of wind speeds, in speeds of the undisturbed wind. The flow accelerates around obstacles.
const MAX_RELATIVE_WIND_SPEED: f32 = 1.2;

/// A field that can be shown in false colour.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Show {
    /// The vertical depth of the snow
    Depth,
    /// The fraction of each site's flakes that reach the sky
    Exposure,
    /// The launch sites, coloured by their spacing
    Sites,
    /// Streamlines of the wind, coloured by its speed
    Wind,
}

#[derive(clap::Args)]
pub struct View {
    /// Colours the snow by a field, with a legend
    #[arg(long, value_name = "FIELD", ignore_case = true, help_heading = HELP_HEADING)]
    pub show: Option<Show>,
    /// Width in pixels
    #[arg(long, default_value_t = Options::default().width, value_parser = clap::value_parser!(u32).range(1..=MAX_IMAGE_SIDE), help_heading = HELP_HEADING, hide_short_help = true)]
    width: u32,
    /// Height in pixels. Default: 9/16 of the width
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=MAX_IMAGE_SIDE), help_heading = HELP_HEADING, hide_short_help = true)]
    height: Option<u32>,
    /// The camera's azimuth, in degrees from south towards east
    #[arg(long, value_name = "ANGLE", default_value_t = Options::default().azimuth, value_parser = |text: &str| parse_in_range(text, -360.0..=360.0), help_heading = HELP_HEADING, hide_short_help = true)]
    azimuth: f32,
    /// The camera's angle above the horizon
    #[arg(long, value_name = "ANGLE", default_value_t = Options::default().elevation, value_parser = |text: &str| parse_in_range(text, -90.0..=90.0), help_heading = HELP_HEADING, hide_short_help = true)]
    elevation: f32,
    /// Magnification. At 1 the subject of the scene fills the image
    #[arg(long, default_value_t = Options::default().zoom, value_parser = |text: &str| parse_in_range(text, 0.01..=1e4), help_heading = HELP_HEADING, hide_short_help = true)]
    zoom: f32,
    /// The point at the centre of the image, in the file's coordinates
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true, help_heading = HELP_HEADING, hide_short_help = true)]
    aim: Option<[f64; 3]>,
}

fn parse_in_range(text: &str, range: RangeInclusive<f32>) -> Result<f32, String> {
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.ok_or(format!("must be a number from {} to {}", range.start(), range.end()))
}

fn parse_point(text: &str) -> Result<[f64; 3], &'static str> {
    let parse_coordinate = |text: &str| text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    let coordinates: Option<Vec<f64>> = text.split(',').map(parse_coordinate).collect();
    coordinates.and_then(|coordinates| coordinates.try_into().ok()).ok_or("must be three numbers, such as 1.5,0,-2")
}

fn describe_missing_wind() -> Message {
    message!(setting("show").with_value("wind"), " needs snow that is laid with ", setting("wind"))
}

impl View {
    /// Checks that `path` has the extension of a supported image format.
    pub fn check_path(path: &Path) -> CommandResult {
        if has_extension(path, "png") {
            Ok(())
        } else {
            Err(format!("cannot write {}: the image format must be .png", path.display()).into())
        }
    }

    /// Checks that a run with `settings` computes the requested field.
    pub fn check_field(&self, settings: &Settings) -> CommandResult {
        let lacks_wind = matches!(self.show, Some(Show::Wind)) && settings.wind.is_none_or(|speed| speed == 0.0);
        if lacks_wind { Err(describe_missing_wind().into()) } else { Ok(()) }
    }

    /// Checks that the image fits in `memory_limit` bytes, if that is known.
    pub(super) fn check_memory(&self, memory_limit: Option<u64>) -> Result<(), Message> {
        let (width, height) = (self.width, self.resolve_height());
        let required_bytes = preview::estimate_memory(width, height);
        let Some(memory_limit) = memory_limit.filter(|&limit| required_bytes > limit) else { return Ok(()) };
        let [required_gigabytes, limit_gigabytes] = [required_bytes, memory_limit].map(|bytes| bytes as f64 / 1e9);
        Err(message!(
            "an image of {width} x {height} pixels needs about {required_gigabytes:.2} GB of memory, ",
            "but this machine has {limit_gigabytes:.2} GB; reduce ",
            setting("width"),
            " or ",
            setting("height"),
        ))
    }

    fn resolve_height(&self) -> u32 {
        self.height.unwrap_or((self.width * 9).div_ceil(16))
    }

    /// Renders `scene` with the meshes of `cover`, from the first camera and on the threads of `settings`, to `path`.
    pub fn write_image(&self, path: &Path, scene: &Scene, settings: &Settings, cover: Option<&Cover>) -> CommandResult {
        self.render_to_file(path, scene, settings, &cover.map(Cover::meshes).unwrap_or_default(), cover)
    }

    /// As [`write_image`](Self::write_image), with the meshes of all tiles of `run`.
    pub fn write_tiled_image(&self, path: &Path, scene: &Scene, run: &TiledRun<'_>) -> CommandResult {
        if self.show.is_some() {
            return Err(message!(setting("show"), " needs a run in one piece, but this one is in tiles").into());
        }
        self.render_to_file(path, scene, run.get_settings(), &run.load_meshes()?, None)
    }

    /// `cover` supplies the field that is shown.
    fn render_to_file(
        &self,
        path: &Path,
        scene: &Scene,
        settings: &Settings,
        added: &[AddedMesh],
        cover: Option<&Cover>,
    ) -> CommandResult {
        let Self { width, azimuth, elevation, zoom, aim, .. } = *self;
        self.check_memory(read_memory_limit())?;
        let height = self.resolve_height();
        let viewpoint = settings.camera.first().map(|selector| find_viewpoint(scene, selector)).transpose();
        let viewpoint = viewpoint.map_err(snowlay::Error::from)?;
        let mut options = Options { width, height, azimuth, elevation, zoom, aim, viewpoint, ..Options::default() };
        if let Some((show, cover)) = self.show.zip(cover) {
            add_field(&mut options, show, cover)?;
        }
        let image = run_in_thread_pool(settings.threads, || {
            let scene = snowlay::select_scene(scene, settings)?;
            Ok::<_, snowlay::Error>(preview::render(&scene, added, settings.frame(), &options))
        })?;
        Ok(io::write_atomically(path, &preview::encode_png(&image)?)?)
    }
}

fn find_viewpoint(scene: &Scene, selector: &CameraSelector) -> Result<Viewpoint, CameraError> {
    Ok(match selector {
        CameraSelector::Position(Point(position)) => Viewpoint::Position(*position),
        CameraSelector::Name(pattern) => Viewpoint::Camera(Box::new(find_cameras(scene, pattern)?[0].clone())),
    })
}

/// Sets the field of `options` to the quantity `show` of `cover`, and adds any points or lines that carry it.
fn add_field(options: &mut Options, show: Show, cover: &Cover) -> Result<(), Message> {
    let settings = &cover.report.settings;
    // The solid snow comes first among the added meshes, so the others get no values.
    let (title, unit, range, carrier, values) = match show {
        Show::Depth => {
            let max_depth =
                MAX_RELATIVE_DEPTH * cover.report.get_nominal_depth().map_or(0.0, |depth| depth.metres() as f32);
            let depths = cover.snow.iter().flat_map(|mesh| mesh.depths.iter().copied()).collect();
            ("Depth", "m", [0.0, max_depth], Carrier::AllAdded, depths)
        }
        Show::Exposure => {
            let positions: Vec<_> = cover.snow.iter().flat_map(|mesh| mesh.positions.iter().copied()).collect();
            let exposures = cover.find_nearest_sites(&positions).map(|site| site.exposure).collect();
            ("Exposure", "", [0.0, 1.0], Carrier::AllAdded, exposures)
        }
        Show::Sites => {
            let exposed_sites = cover.sites.iter().filter(|site| site.exposure > 0.0);
            options.points = exposed_sites.clone().map(|site| site.top.into()).collect();
            let min_spacing = cover.report.sites.spacing as f32;
            let spacings = exposed_sites.map(|site| site.area.sqrt()).collect();
            ("Spacing", "m", [min_spacing, MAX_RELATIVE_SPACING * min_spacing], Carrier::Points, spacings)
        }
        Show::Wind => {
            let wind = cover.wind.as_ref().ok_or_else(describe_missing_wind)?;
            options.lines =
                wind.streamlines().into_iter().map(|line| line.into_iter().map(Into::into).collect()).collect();
            let max_speed = MAX_RELATIVE_WIND_SPEED * settings.wind.unwrap_or_default() as f32;
            let speeds = options.lines.iter().flatten().map(|&point| wind.velocity(point.into()).norm() as f32);
            ("Wind", "m/s", [0.0, max_speed], Carrier::Lines, speeds.collect())
        }
    };
    options.field = Some(Field { title: title.into(), unit: unit.into(), range, carrier, values });
    Ok(())
}

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    mut_args = |flag: clap::Arg| if flag.get_help_heading() == Some(HELP_HEADING) { flag.hide_short_help(false) } else { flag },
    after_help = "With --show, the snow is laid again with the settings that are stored in the file.\n\
                  Example: snowlay render snowy.glb -o snowy.png --azimuth 120 --zoom 2"
)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Where to write the image: .png
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Threads to use, as for cover. Default: all cores
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Draws from a camera of the scene, or from a position in the file's coordinates. Of several, the first is used
    #[arg(long, value_name = "NAME|X,Y,Z", allow_hyphen_values = true, help_heading = HELP_HEADING)]
    camera: Vec<CameraSelector>,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    frame: FrameArguments,
}

/// Writes the image, and returns the warnings from reading the scene.
pub fn run(arguments: &Arguments) -> Result<Vec<Message>, Box<dyn Error>> {
    let Arguments { source, output, threads, camera, view, frame } = arguments;
    View::check_path(output)?;
    view.check_memory(read_memory_limit())?;
    let requested = Settings { camera: camera.clone(), threads: *threads, ..frame.settings()? };
    requested.validate()?;
    // A file stores only meshes, so a field is computed by repeating the run on the scene without its snow.
    let repeats_run = view.show.is_some();
    let mut input = run_in_thread_pool(*threads, || source.open(&requested, !repeats_run))?;
    if repeats_run {
        input.document.load_proxy_geometry();
    }
    let document = &input.document;
    document.check_side_output(output)?;
    let mut settings = resolve_settings(document, input.resolve_settings(&requested), repeats_run)?;
    view.check_field(&settings)?;
    let cover = repeats_run.then(|| snowlay::cover(&document.scene, &settings)).transpose()?;
    // The stored cameras determine the snow's detail, but only a requested camera determines the view.
    settings.camera.clone_from(camera);
    view.write_image(output, &document.scene, &settings, cover.as_ref())?;
    Ok(input.document.warnings)
}

/// Merges the `requested` settings with those that are stored in `document`.
fn resolve_settings(document: &Document, requested: Settings, repeats_run: bool) -> Result<Settings, Box<dyn Error>> {
    let stored = document.note().map(|note| serde_json::from_str(note).map(Settings::upgrade_stored)).transpose();
    let stored = stored
        .map_err(|error| format!("the settings stored with the snow cannot be read: {error}"))?
        .unwrap_or_default();
    let (unit, up) = (requested.unit.or(stored.unit), requested.up.or(stored.up));
    if !repeats_run {
        // The stored selection is not used, because objects may have been renamed since the run.
        let centre = stored.centre.filter(|_| up == Some(Up::Radial)).or(requested.centre);
        return Ok(Settings { keep_sky_dome: stored.keep_sky_dome, unit, up, centre, ..requested });
    }
    if stored.keep_snow {
        return Err(message!(
            "snow laid with ",
            setting("keep-snow").with_value(true),
            " cannot be laid again, so ",
            setting("show"),
            " works only on the result of cover",
        )
        .into());
    }
    Ok(Settings { unit, up, threads: requested.threads, split: None, share_instances: false, ..stored })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::parse_flags;

    #[test]
    fn an_image_beyond_the_memory_limit_is_refused() {
        let view: View = parse_flags(["--width=8192"]).unwrap();
        let text = view.check_memory(Some(250_000_000)).unwrap_err().to_string();
        assert!(text.contains("8192 x 4608") && text.contains("0.25 GB; reduce --width"), "{text}");
        view.check_memory(Some(1_000_000_000)).unwrap();
    }
}
