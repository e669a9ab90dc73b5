//! The definition of an experiment, and its TOML file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use toml::de::DeTable;

use super::Error;
use super::probes::{Probe, Transect};
use super::values::PATH_SETTINGS;
use crate::io::text::decode_text;
use crate::pipeline::DepthSurface;
use crate::preview;
use crate::settings::{Message, Paint, describe_range_violation, message, setting};

/// The keys of an experiment that are not settings.
pub(super) const EXPERIMENT_KEYS: &[&str] = &[
    "title",
    "scenes",
    "seeds",
    "convergence",
    "observed",
    "meshes",
    "depth-maps",
    "depth-map-surface",
    "renders",
    "camera",
    "probe",
    "transect",
];
/// In pixels.
const DEFAULT_RENDER_WIDTH: u32 = 420;

/// The key `camera` is both a setting and the table of the renders' view. Where both may occur, the setting has this key.
const CAMERA_SETTING_KEY: &str = "cameras";

/// What to run, and what to measure. Its TOML file has the same keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Experiment {
    /// The heading of the report.
    pub title: Option<String>,
    /// The scenes or elevation rasters.
    #[serde(alias = "scene", deserialize_with = "deserialize_paths")]
    pub scenes: Vec<PathBuf>,
    /// Repeats each run with this many successive seeds. Default 1.
    pub seeds: Option<usize>,
    /// Whether each run is repeated at finer spacings and other headings, to estimate the error of each measure.
    pub convergence: bool,
    /// A raster of measured snow depth, with which each run is compared. The scenes must be terrains.
    pub observed: Option<PathBuf>,
    /// Whether each run's scene is kept with its snow, as `.glb`.
    pub meshes: bool,
    /// Whether each run's depth map is kept, as GeoTIFF.
    pub depth_maps: bool,
    /// The surfaces whose snow those maps show. Default: the top.
    pub depth_map_surface: Option<DepthSurface>,
    /// The number of runs of each scene that are rendered for the report. Default 3.
    pub renders: Option<usize>,
    /// The view of those renders.
    pub camera: Camera,
    /// Points at which the depth is sampled.
    #[serde(rename = "probe", alias = "probes")]
    pub probes: Vec<Probe>,
    /// Lines along which the depth is sampled.
    #[serde(rename = "transect", alias = "transects")]
    pub transects: Vec<Transect>,
    /// The settings of `cover`, by the names of their flags. Each is a value, a list, or a range such as `"15:90:5"`.
    #[serde(flatten, serialize_with = "serialize_settings", deserialize_with = "deserialize_settings")]
    pub settings: Map<String, Value>,
}

/// The view of the renders. The fields are those of [`preview::Options`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camera {
    /// In pixels. Default 420. The height is two thirds of it.
    pub width: u32,
    /// In degrees from south towards east.
    pub azimuth: f32,
    /// In degrees above the horizon.
    pub elevation: f32,
    /// Magnification.
    pub zoom: f32,
    /// The point at the centre of the image, in the file's coordinates.
    pub aim: Option<[f64; 3]>,
}

impl Default for Camera {
    fn default() -> Self {
        let preview::Options { azimuth, elevation, zoom, aim, .. } = preview::Options::default();
        Self { width: DEFAULT_RENDER_WIDTH, azimuth, elevation, zoom, aim }
    }
}

impl Camera {
    pub(super) fn to_preview_options(&self) -> preview::Options {
        let Self { width, azimuth, elevation, zoom, aim } = *self;
        let height = width * 2 / 3;
        preview::Options {
            width,
            height,
            azimuth,
            elevation,
            zoom,
            aim,
            fixed_camera: true,
            draft: true,
            ..Default::default()
        }
    }
}

fn rename_key(settings: Map<String, Value>, old_key: &str, new_key: &str) -> Map<String, Value> {
    settings.into_iter().map(|(key, value)| (if key == old_key { new_key.to_owned() } else { key }, value)).collect()
}

fn serialize_settings<S: Serializer>(settings: &Map<String, Value>, serializer: S) -> Result<S::Ok, S::Error> {
    rename_key(settings.clone(), "camera", CAMERA_SETTING_KEY).serialize(serializer)
}

fn deserialize_settings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    Map::deserialize(deserializer).map(|settings| rename_key(settings, CAMERA_SETTING_KEY, "camera"))
}

/// A `camera` that is not a table is the setting.
fn parse_toml(source: &str) -> Result<Experiment, toml::de::Error> {
    let mut table = DeTable::parse(source)?;
    if table.get_ref().get("camera").is_some_and(|value| !value.get_ref().is_table())
        && let Some((mut key, value)) = table.get_mut().remove_entry("camera")
    {
        *key.get_mut() = CAMERA_SETTING_KEY.into();
        table.get_mut().insert(key, value);
    }
    Experiment::deserialize(toml::de::Deserializer::from(table)).map_err(|mut error| {
        error.set_input(Some(source));
        error
    })
}

fn deserialize_paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected the name of a file, or a list of them")]
    enum Paths {
        Single(PathBuf),
        List(Vec<PathBuf>),
    }
    Paths::deserialize(deserializer).map(|paths| match paths {
        Paths::Single(path) => vec![path],
        Paths::List(paths) => paths,
    })
}

/// Resolves the paths in the `value` of the setting `key` against `directory`. Invalid text is reported later.
fn prefix_setting_paths(key: &str, value: &mut Value, directory: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| prefix_setting_paths(key, item, directory)),
        Value::String(path) if key == "proxies" || PATH_SETTINGS.contains(&key) => {
            *path = directory.join(&path).to_string_lossy().into_owned();
        }
        Value::String(text)
            if key == "paint"
                && let Ok(mut paint) = text.parse::<Paint>() =>
        {
            paint.get_image_path_mut().into_iter().for_each(|path| *path = directory.join(&path));
            *text = paint.to_string();
        }
        _ => {}
    }
}

impl Experiment {
    /// Reads a TOML file. The paths in it are relative to its directory.
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(Error::wrap_read_error(path))?;
        let source = decode_text(&bytes);
        let convert_error = |cause: toml::de::Error| {
            // TOML reads an unquoted first:last:step as a time of day.
            let line =
                cause.span().and_then(|span| source.lines().nth(source.get(..span.start)?.matches('\n').count()));
            let is_unquoted_range =
                line.is_some_and(|line| line.matches(':').count() == 2 && !line.contains(['"', '\'']));
            let hint = if is_unquoted_range { "a range needs quotes, as in aor = \"15:90:5\"" } else { "" };
            Error::Invalid(format!("{}: {cause}{hint}", path.display()).trim_end().into())
        };
        let mut experiment = parse_toml(&source).map_err(convert_error)?;
        experiment.prefix_paths(path.parent().unwrap_or(path));
        Ok(experiment)
    }

    fn prefix_paths(&mut self, directory: &Path) {
        self.scenes.iter_mut().chain(&mut self.observed).for_each(|path| *path = directory.join(&path));
        self.settings.iter_mut().for_each(|(key, value)| prefix_setting_paths(key, value, directory));
    }

    /// Validates everything but the settings.
    pub(super) fn validate(&self) -> Result<(), Error> {
        if self.scenes.is_empty() {
            return Err(Error::Invalid("the experiment names no scene; add scenes = [\"cabin.glb\"]".into()));
        }
        if self.depth_map_surface.is_some() && !self.depth_maps {
            return Err(Error::Invalid(message!(setting("depth-map-surface"), " needs ", setting("depth-maps"))));
        }
        let camera = &self.camera;
        let checks = [
            (Message::from(setting("seeds")), self.seeds.map(|seeds| seeds as f64), 1.0..=1000.0),
            ("the camera's width".into(), Some(camera.width.into()), 16.0..=4096.0),
            ("the camera's azimuth".into(), Some(camera.azimuth.into()), -360.0..=360.0),
            ("the camera's elevation".into(), Some(camera.elevation.into()), -90.0..=90.0),
            ("the camera's zoom".into(), Some(camera.zoom.into()), 0.01..=1e4),
            ("the camera's aim".into(), camera.aim.map(|aim| aim.iter().sum()), -1e18..=1e18),
        ];
        for (subject, value, range) in checks {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return Err(Error::Invalid(describe_range_violation(subject, value, &range, "")));
            }
        }
        Ok(())
    }
}
