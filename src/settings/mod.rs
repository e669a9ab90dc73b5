//! Every setting of a run, with its help and default. The command line and config files are derived from it.

mod assignment;
mod bake;
mod camera;
mod date;
mod diagnostic;
mod flags;
mod overrides;
mod paint;
mod preset;
mod proxy;
mod range;
mod units;
mod validation;

use std::convert::Infallible;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::scene::{Frame, Up};
pub use assignment::ParseAssignmentError;
pub use bake::Bake;
pub use camera::CameraSelector;
pub use date::Date;
pub use diagnostic::{Message, Segment, SettingReference};
pub(crate) use diagnostic::{message, setting};
pub use flags::{FlagError, parse_flags};
pub use overrides::{Override, OverrideValue};
pub(crate) use paint::PAINT_WEIGHTS;
pub use paint::{Paint, PaintSource, PaintTarget};
pub(crate) use preset::Defaults;
pub use preset::Preset;
pub(crate) use proxy::ProxyRole;
pub use range::OutOfRange;
pub(crate) use range::{check_range, describe_range_violation};
pub use units::{Angle, Length, ParseQuantityError, Point, Time};
pub(crate) use units::{parse_bearing, parse_speed};

/// What happens at the outer edge of a scene.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Edges {
    /// What slides over the edge has left the scene.
    #[default]
    Open,
    /// The edge holds snow in, as if the ground went on.
    Closed,
}

/// How the snow is cut into meshes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Split {
    /// One mesh.
    #[default]
    None,
    /// A closed piece for each object that snow rests on, as a child of that object.
    Object,
}

/// How the wind acts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WindModel {
    /// Air moves around the scene, and drifts the snow.
    #[default]
    Flow,
    /// The wind only slants the fall.
    Uniform,
}

/// How snow slides on a terrain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SlideModel {
    /// A slope holds a depth that falls with its angle, and the rest runs out into a fan.
    Holding,
    /// What slides piles up at the angle of repose.
    Repose,
}

pub(crate) const DIRECTION: &str = "Direction (by object or material name, with * and ?; each may be repeated)";
pub(crate) const TRACKS: &str = "Stamps, tracks and paths (by name, with * and ?; each name may be repeated)";
pub(crate) const OUTPUT: &str = "Output";
const PHYSICS: &str = "Physics (each overrides the material)";
const WEATHER: &str = "Weather";
pub(crate) const MOUNTAIN: &str = "Snow over a terrain (`calibrate` fits these)";
const SCENE: &str = "Scene";
const EFFORT: &str = "Detail and effort";

/// The settings of a run. `None` leaves the choice to the material, the depth or the scene.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Vertical depth on open, level ground, such as 0.2, 20cm or 8in. Default: 20 cm for a house, a town or a
    /// terrain, and less for a prop
    #[arg(long, value_name = "LENGTH")]
    pub depth: Option<Length>,
    /// What falls. Default: snow
    #[arg(long, ignore_case = true)]
    pub material: Option<Preset>,

    /// Angle of repose in degrees, from 0 (water) to 90 (nothing slides)
    #[arg(long, value_name = "ANGLE", help_heading = PHYSICS)]
    pub aor: Option<Angle>,
    /// Standard deviation of the angle of repose, 0 to 30 degrees: stability becomes a probability
    #[arg(long, value_name = "ANGLE", help_heading = PHYSICS, hide_short_help = true)]
    pub aor_spread: Option<Angle>,
    /// Angle of repose on the long slopes of a terrain. Default: the angle of repose if that is given, else 50 for snow
    #[arg(long, value_name = "ANGLE", help_heading = PHYSICS, hide_short_help = true)]
    pub terrain_aor: Option<Angle>,
    /// How snow slides on a terrain. Default: holding for snow, powder and wet, unless an angle is given
    #[arg(long, value_name = "MODEL", ignore_case = true, help_heading = PHYSICS, hide_short_help = true)]
    pub slide_model: Option<SlideModel>,
    /// With the holding model, a slope of A degrees holds this depth times exp(-0.14 A). Default: 1200 m, or 4.4 m at 40°
    #[arg(long, value_name = "LENGTH", help_heading = PHYSICS, hide_short_help = true)]
    pub holding_depth: Option<Length>,
    /// With the holding model, the distance on gentle ground over which a slide deposits 63% of its snow. Default: 150 m
    #[arg(long, value_name = "LENGTH", help_heading = PHYSICS, hide_short_help = true)]
    pub runout: Option<Length>,
    /// How far cohesion may hold snow above the angle of repose, 0 to 1. Default: 0 if that angle is given, else 1
    #[arg(long, value_name = "NUMBER", help_heading = PHYSICS, hide_short_help = true)]
    pub pinning: Option<f64>,
    /// How well it sticks together: 0 for loose grains, 1 for fresh snow, up to 3
    #[arg(long, value_name = "NUMBER", help_heading = PHYSICS)]
    pub cohesion: Option<f64>,
    /// Standard deviation, per horizontal axis, of a flake's drift after a fall of 1 m
    #[arg(long, value_name = "LENGTH", help_heading = PHYSICS)]
    pub flutter: Option<Length>,
    /// Height from trough to crest of the surface's gentle undulation; 0 for none
    #[arg(long, value_name = "LENGTH", help_heading = PHYSICS)]
    pub relief: Option<Length>,
    /// A flake's sinking speed in m/s. The slower it sinks, the more a wind slants its path
    #[arg(long, value_name = "SPEED", value_parser = parse_speed, help_heading = PHYSICS, hide_short_help = true)]
    pub fall_speed: Option<f64>,
    /// Splits the fall into 1 to 64 layers, each sheltered and carried by those before. Default: 1
    #[arg(long, value_name = "N", help_heading = PHYSICS, hide_short_help = true)]
    pub layers: Option<usize>,
    /// Bulk density in kg/m³, for masses and loads. Without a weather table it changes no depth. Default: typical of the material, 100 for snow
    #[arg(long, value_name = "DENSITY", help_heading = PHYSICS, hide_short_help = true)]
    pub density: Option<f64>,

    /// A table of periods (.csv or .toml), each with its duration or time, snowfall, wind and temperature
    #[arg(long, value_name = "FILE", help_heading = WEATHER, value_parser = |text: &str| Ok::<_, Infallible>(PathBuf::from(text)))]
    pub weather: Option<PathBuf>,
    /// How fast the snow of a weather table compacts: 0 for not at all. Default: 1
    #[arg(long, value_name = "NUMBER", help_heading = WEATHER, hide_short_help = true)]
    pub compaction: Option<f64>,
    /// Speed of the wind in m/s, 10 m above the ground, 0 to 60. Snow drifts from about 5, and 15 is a gale. Default: 0
    #[arg(long, value_name = "SPEED", value_parser = parse_speed, help_heading = WEATHER)]
    pub wind: Option<f64>,
    /// Compass bearing that the wind blows from, such as 300 or NW. East is +X; north is -Z with Y up, +Y with Z up. Default: 270, west
    #[arg(long, value_name = "ANGLE", value_parser = parse_bearing, help_heading = WEATHER, allow_hyphen_values = true)]
    pub wind_from: Option<Angle>,
    /// Whether air flows around the scene and drifts the snow, or only slants the fall. Default: flow
    #[arg(long, help_heading = WEATHER, ignore_case = true, hide_short_help = true)]
    pub wind_model: Option<WindModel>,
    /// Depth that a thaw takes from open, level, sunlit ground. Sunny slopes lose more, and shade less. Default: 0
    #[arg(long, value_name = "LENGTH", help_heading = WEATHER)]
    pub melt: Option<Length>,
    /// Air temperature of that thaw in °C, at the foot of the objects or else the terrain's mean elevation. It falls by
    /// 6.5 °C per km of height. Default: 5
    #[arg(long, value_name = "NUMBER", help_heading = WEATHER, hide_short_help = true, allow_hyphen_values = true)]
    pub melt_temperature: Option<f64>,
    /// Compass bearing of the sun at noon. Default: 180, or 0 at a southern latitude
    #[arg(long, value_name = "ANGLE", help_heading = WEATHER, hide_short_help = true, value_parser = parse_bearing, allow_hyphen_values = true)]
    pub sun_from: Option<Angle>,
    /// Elevation of the sun at noon, 1 to 90 degrees. Default: from the date and the latitude, or else 35
    #[arg(long, value_name = "ANGLE", help_heading = WEATHER, hide_short_help = true)]
    pub sun_elevation: Option<Angle>,
    /// Day of the thaw, or on which a weather table without timestamps starts, such as 2027-02-15. It gives the sun's path
    #[arg(long, value_name = "DATE", help_heading = WEATHER, hide_short_help = true)]
    pub date: Option<Date>,
    /// Latitude for the sun's path, negative in the south. Default: that of a georeferenced terrain, or else 45
    #[arg(long, value_name = "ANGLE", help_heading = WEATHER, hide_short_help = true, allow_hyphen_values = true)]
    pub latitude: Option<Angle>,
    /// Depth that the warm objects melt off themselves. Default: 85% of the snowfall, which leaves patches
    #[arg(long, value_name = "LENGTH", help_heading = WEATHER, hide_short_help = true)]
    pub warm_melt: Option<Length>,
    /// Length of the longest icicle. They hang where meltwater drips from an overhang. Default: 0
    #[arg(long, value_name = "LENGTH", help_heading = WEATHER)]
    pub icicles: Option<Length>,
    /// Fades the fall out below this height, in the scene's own coordinates or from a planet's centre
    #[arg(long, value_name = "LENGTH", help_heading = WEATHER, allow_hyphen_values = true)]
    pub snow_line: Option<Length>,
    /// A picture, stretched over the scene with north up, whose brightness weights the fall
    #[arg(long, value_name = "IMAGE", help_heading = WEATHER, hide_short_help = true, value_parser = |text: &str| Ok::<_, Infallible>(PathBuf::from(text)))]
    pub sky_map: Option<PathBuf>,

    /// Relative increase of the fall per km of height: 0.5 is 5% per 100 m. Default: 0
    #[arg(long, value_name = "NUMBER", help_heading = MOUNTAIN, hide_short_help = true, allow_hyphen_values = true)]
    pub snowfall_gradient: Option<f64>,
    /// Change of that gradient per km of height. A negative value makes the fall peak. Default: 0
    #[arg(long, value_name = "NUMBER", help_heading = MOUNTAIN, hide_short_help = true, allow_hyphen_values = true)]
    pub snowfall_curvature: Option<f64>,
    /// Height at which the depth and that gradient apply. Default: the terrain's mean elevation
    #[arg(long, value_name = "LENGTH", help_heading = MOUNTAIN, hide_short_help = true, allow_hyphen_values = true)]
    pub snowfall_height: Option<Length>,
    /// Relative increase of the fall per km east of the terrain's centre. Default: 0
    #[arg(long, value_name = "NUMBER", help_heading = MOUNTAIN, hide_short_help = true, allow_hyphen_values = true)]
    pub snowfall_gradient_east: Option<f64>,
    /// Relative increase of the fall per km north of the terrain's centre. Default: 0
    #[arg(long, value_name = "NUMBER", help_heading = MOUNTAIN, hide_short_help = true, allow_hyphen_values = true)]
    pub snowfall_gradient_north: Option<f64>,
    /// A georeferenced raster, in any unit, whose ratio to its mean over the scene weights the fall
    #[arg(long, value_name = "RASTER", help_heading = MOUNTAIN, hide_short_help = true, value_parser = |text: &str| Ok::<_, Infallible>(PathBuf::from(text)))]
    pub snowfall_map: Option<PathBuf>,
    /// Distance upwind within which higher ground shelters from the wind. Default: 100 m
    #[arg(long, value_name = "LENGTH", help_heading = MOUNTAIN, hide_short_help = true)]
    pub shelter_distance: Option<Length>,
    /// Radius of the ridges that the wind scours and of the hollows that it fills. Default: 300 m
    #[arg(long, value_name = "LENGTH", help_heading = MOUNTAIN, hide_short_help = true)]
    pub curvature_length: Option<Length>,
    /// How much drifting follows that curvature rather than the shelter, 0 to 1. Default: 0.5
    #[arg(long, value_name = "NUMBER", help_heading = MOUNTAIN, hide_short_help = true)]
    pub curvature_weight: Option<f64>,

    /// Length of one scene unit: m, cm, mm, in, ft, or a number of metres. Default: that of a USD or FBX file, or else m
    #[arg(long, help_heading = SCENE)]
    pub unit: Option<Length>,
    /// The axis that points up. A planet of snowlay's is radial. Default: that of a USD or FBX file, or else y
    #[arg(long, help_heading = SCENE, ignore_case = true, allow_hyphen_values = true)]
    pub up: Option<Up>,
    /// The point that radial up points away from, in the file's coordinates. Default: the middle of the scene
    #[arg(long, value_name = "X,Y,Z", help_heading = SCENE, allow_hyphen_values = true, hide_short_help = true)]
    pub centre: Option<Point>,
    /// Adds a level rectangle at the scene's lowest point, reaching this far beyond its bounds
    #[arg(long, value_name = "LENGTH", help_heading = SCENE)]
    pub ground: Option<Length>,
    /// Whether snow can slide off the scene's outer edge. Default: open
    #[arg(long, help_heading = SCENE, ignore_case = true, hide_short_help = true)]
    pub edges: Option<Edges>,
    /// Lets the fall land on snow that snowlay added earlier, instead of replacing it
    #[arg(long, help_heading = SCENE, hide_short_help = true)]
    pub keep_snow: bool,
    /// A directory from which the scene's buffers, layers and textures may be read, besides its own
    #[arg(long, value_name = "DIRECTORY", help_heading = SCENE, hide_short_help = true, value_parser = |text: &str| Ok::<_, Infallible>(PathBuf::from(text)))]
    pub asset_root: Option<PathBuf>,

    /// Only these get snow; the rest still shelter
    #[arg(long, value_name = "NAME", help_heading = DIRECTION)]
    pub only: Vec<String>,
    /// These shelter, but snow melts on them, as on a warm chimney or water
    #[arg(long, value_name = "NAME", help_heading = DIRECTION)]
    pub bare: Vec<String>,
    /// These melt part of the snow on and around them, as a heated roof does
    #[arg(long, value_name = "NAME", help_heading = DIRECTION)]
    pub warm: Vec<String>,
    /// These count as absent, such as a collision proxy
    #[arg(long, value_name = "NAME", help_heading = DIRECTION)]
    pub ignore: Vec<String>,
    /// Uses a finer site spacing on these, and a coarser one elsewhere
    #[arg(long, value_name = "NAME", help_heading = DIRECTION)]
    pub focus: Vec<String>,
    /// Sets depth, aor, cohesion or material on these, such as roof:aor=20
    #[arg(long = "override", value_name = "NAME:KEY=VALUE", help_heading = DIRECTION)]
    #[serde(rename = "override")]
    pub overrides: Vec<Override>,
    /// Scales the fall or the melt by a vertex attribute, by colour, by an image in the object's UVs or by a number,
    /// such as lawn:fall=mask.png. Without a name it applies to all
    #[arg(long, value_name = "NAME:KEY=SOURCE", help_heading = DIRECTION, hide_short_help = true)]
    pub paint: Vec<Paint>,
    /// Keeps an object that looks like a sky dome, which is otherwise ignored
    #[arg(long, help_heading = DIRECTION, hide_short_help = true)]
    pub keep_sky_dome: bool,

    /// Meshes that are pressed into the settled snow, down to their undersides. An animated one leaves its trail
    #[arg(long, value_name = "NAME", help_heading = TRACKS)]
    pub stamp: Vec<String>,
    /// Meshes or lines over which the snow is cleared, and thrown into banks beside them
    #[arg(long, value_name = "NAME", help_heading = TRACKS)]
    pub shovel: Vec<String>,
    /// Lines along which someone has walked
    #[arg(long, value_name = "NAME", help_heading = TRACKS)]
    pub footprints: Vec<String>,
    /// Lines along which a car has driven
    #[arg(long, value_name = "NAME", help_heading = TRACKS, hide_short_help = true)]
    pub tyre_tracks: Vec<String>,
    /// Lines along which someone has skied
    #[arg(long, value_name = "NAME", help_heading = TRACKS, hide_short_help = true)]
    pub ski_tracks: Vec<String>,
    /// A scene file or GeoJSON with further meshes and lines for these to name. It is never written to the output
    #[arg(long, value_name = "FILE", help_heading = TRACKS, hide_short_help = true, value_parser = |text: &str| Ok::<_, Infallible>(PathBuf::from(text)))]
    pub proxies: Vec<PathBuf>,
    /// Width that is cleared along a line. Default: 90 cm
    #[arg(long, value_name = "LENGTH", help_heading = TRACKS, hide_short_help = true)]
    pub shovel_width: Option<Length>,
    /// Distance between the centres of the left and the right tyres; 0 for a single track. Default: 1.55 m
    #[arg(long, value_name = "LENGTH", help_heading = TRACKS, hide_short_help = true)]
    pub tyre_gauge: Option<Length>,
    /// Size of boots, strides, tyres, skis and default widths, 0.1 to 10. Default: 1, an adult and a car
    #[arg(long, value_name = "NUMBER", help_heading = TRACKS, hide_short_help = true)]
    pub track_scale: Option<f64>,
    /// The part of the depth that falls after stamps, tracks and paths were made, and softens them. Default: 0
    #[arg(long, value_name = "LENGTH", help_heading = TRACKS, hide_short_help = true)]
    pub later_snow: Option<Length>,
    /// Spacing of the vertices in stamps and tracks. Default: 5 mm, or more if they cover a large area
    #[arg(long, value_name = "LENGTH", help_heading = TRACKS, hide_short_help = true)]
    pub stamp_detail: Option<Length>,

    /// Finest spacing of launch sites. Default: from a tenth of the depth on a prop to two sevenths in a town
    #[arg(long, value_name = "LENGTH", help_heading = EFFORT)]
    pub detail: Option<Length>,
    /// A camera of the scene, or a position in the file's coordinates. Detail falls off with the distance from it,
    /// and pictures are drawn from the first. It may be repeated
    #[arg(long, value_name = "NAME|X,Y,Z", help_heading = EFFORT, allow_hyphen_values = true)]
    #[serde(deserialize_with = "camera::deserialize_selectors")]
    pub camera: Vec<CameraSelector>,
    /// Flakes launched from a site, 4 to 1024. Default: 32, or 128 for loose grains
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub flakes: Option<usize>,
    /// Side of a sky bucket. Default: follows the flutter and the height of the scene
    #[arg(long, value_name = "LENGTH", help_heading = EFFORT, hide_short_help = true)]
    pub bucket_size: Option<Length>,
    /// Cap on launch sites, 10,000 to 200 million. Default: 3 million
    #[arg(long, value_name = "N", help_heading = EFFORT, value_parser = units::count, hide_short_help = true)]
    pub max_sites: Option<usize>,
    /// Simulates the scene in tiles of about this many sites, 10,000 to 24 million, which bounds the memory. Default:
    /// 1.5 million if the default cap on sites would coarsen the scene
    #[arg(long, value_name = "N", help_heading = EFFORT, value_parser = units::count, hide_short_help = true)]
    pub sites_per_tile: Option<usize>,
    /// Maximum number of added triangles, including the dusting and every instance
    #[arg(long, value_name = "N", help_heading = EFFORT, value_parser = units::count)]
    pub max_triangles: Option<usize>,
    /// Stops refining and settling in time to finish in about this long, such as 10 or 2min
    #[arg(long, value_name = "TIME", help_heading = EFFORT, hide_short_help = true)]
    pub time_limit: Option<Time>,
    /// Omits the dusting, which is the mesh of thin snow
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub no_dusting: bool,
    /// Leaves textures and texture coordinates out of what is added
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub no_textures: bool,
    /// Leaves them out of the solid snow only, which then has no seams. The dusting keeps its masks
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub no_snow_textures: bool,
    /// One seed gives the same bytes on any number of threads. Default: 1
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub seed: Option<u64>,
    /// Threads to use, 1 to 1024. Default: all cores
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub threads: Option<usize>,

    /// Writes only what was added, in the same frame as the full output
    #[arg(long, help_heading = OUTPUT)]
    pub snow_only: bool,
    /// Animates the run over 1 to 100,000 frames. A run of # in the output's name gives a numbered file for each
    #[arg(long, value_name = "N", help_heading = OUTPUT, value_parser = units::count)]
    pub frames: Option<usize>,
    /// Maximum number of morph targets or time samples, 2 to 64. Default: 8, 24 with a trail, or 32 for numbered files
    #[arg(long, value_name = "N", help_heading = OUTPUT, value_parser = units::count, hide_short_help = true)]
    pub keyframes: Option<usize>,
    /// Cuts the snow into pieces that can be hidden or moved with their objects. Default: none
    #[arg(long, value_name = "BY", help_heading = OUTPUT, ignore_case = true, hide_short_help = true)]
    pub split: Option<Split>,
    /// Meshes the snow of each repeated, upright mesh once, and instances it. Every copy still shelters the ground
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    pub share_instances: bool,
    /// Writes shared snow with glTF's GPU instancing extension, even if the input does not use it
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    pub gpu_instancing: bool,
    /// Quantizes the added meshes and compresses them with meshopt, for the web and games
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    pub compress: bool,
    /// Stores the snow on the scene's own triangles, in glTF. With materials, any viewer shows it
    #[arg(long, value_name = "MODE", help_heading = OUTPUT, ignore_case = true, hide_short_help = true)]
    pub bake: Option<Bake>,
    /// Largest side of a baked texture, 64 to 8192 texels. Default: 2048, or 4096 for a large scene
    #[arg(long, value_name = "N", help_heading = OUTPUT, value_parser = units::count, hide_short_help = true)]
    pub bake_size: Option<usize>,
    /// Levels of detail of the solid snow, 1 to 8, in glTF. Each aims at a quarter of the triangles of the last. Default: 1
    #[arg(long, value_name = "N", help_heading = OUTPUT, value_parser = units::count, hide_short_help = true)]
    pub lods: Option<usize>,
    /// Cuts the snow into square tiles of this side, which an engine can cull
    #[arg(long, value_name = "LENGTH", help_heading = OUTPUT, hide_short_help = true)]
    pub tile_size: Option<Length>,
}

impl Settings {
    /// The name, among the settings and `extra_names`, with the smallest edit distance to `misspelt`.
    pub(crate) fn find_nearest_name(misspelt: &str, extra_names: &[&str]) -> String {
        let flags = <Self as clap::Args>::augment_args(clap::Command::new(""));
        let names = flags.get_arguments().filter_map(clap::Arg::get_long).chain(extra_names.iter().copied());
        names.min_by_key(|name| strsim::damerau_levenshtein(name, misspelt)).unwrap_or_default().to_owned()
    }

    /// The config key and both serialised values of the first setting that differs in `other`.
    pub(crate) fn find_difference(&self, other: &Self) -> Option<(String, [Value; 2])> {
        let [values, other_values] = [self, other].map(|settings| {
            // A path that is not UTF-8 cannot be serialised.
            let mut settings = settings.clone();
            settings.iter_paths_mut().for_each(|path| *path = path.display().to_string().into());
            json!(settings)
        });
        let (key, value) = values.as_object()?.iter().find(|&(key, value)| *value != other_values[key])?;
        Some((key.clone(), [value.clone(), other_values[key].clone()]))
    }

    /// Adds the settings that a report or a covered scene of release 0.2.0 lacks, with that release's behaviour.
    pub(crate) fn upgrade_stored(mut self) -> Self {
        // Stored settings have their defaults filled in, so later releases always store `pinning` with `aor`.
        if self.aor.is_some() {
            self.pinning.get_or_insert(1.0);
        }
        self
    }

    /// The files that a run reads besides its scene.
    pub fn iter_input_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.sky_map
            .iter()
            .chain(&self.snowfall_map)
            .chain(&self.weather)
            .chain(self.paint.iter().filter_map(Paint::get_image_path))
            .chain(&self.proxies)
    }

    /// The settings that name a file or a directory.
    pub(crate) fn iter_paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let images = self.paint.iter_mut().filter_map(Paint::get_image_path_mut);
        [&mut self.asset_root, &mut self.sky_map, &mut self.snowfall_map, &mut self.weather]
            .into_iter()
            .flatten()
            .chain(images)
            .chain(&mut self.proxies)
    }

    /// The bulk density in kg/m³: the requested one, or else the material's.
    pub(crate) fn resolve_density(&self) -> f64 {
        self.density.unwrap_or(self.material.unwrap_or_default().get_typical_density())
    }

    /// The scene's unit and up axis.
    pub fn frame(&self) -> Frame {
        Frame { unit: self.unit.map_or(1.0, Length::metres), up: self.up.unwrap_or_default() }
    }
}
