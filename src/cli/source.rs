//! The arguments that select the input scene and its coordinate frame.

use std::path::PathBuf;

use snowlay::scene::Up;
use snowlay::{Input, Length, OutOfRange, Settings};

#[derive(clap::Args)]
pub struct Source {
    /// The scene: .glb, .gltf, .usd, .usda, .usdc, .usdz, .fbx, .obj, .ply or .stl, or an elevation raster
    scene: PathBuf,
    /// A directory from which the scene's buffers, layers and textures may be read, besides its own
    #[arg(long, value_name = "DIRECTORY", help_heading = "Scene", hide_short_help = true)]
    asset_root: Option<PathBuf>,
}

impl Source {
    pub fn open(&self, frame: &Settings, keep_snow: bool) -> Result<Input, snowlay::Error> {
        Input::open(&self.scene, &Settings { asset_root: self.asset_root.clone(), keep_snow, ..frame.clone() })
    }
}

/// The two settings that commands other than `cover` need.
#[derive(clap::Args)]
pub struct FrameArguments {
    /// Length of one scene unit: m, cm, mm, in, ft, or a number of metres. Default: a USD or FBX file's, or else m
    #[arg(long, help_heading = "Scene")]
    unit: Option<Length>,
    /// The axis that points up. Default: a USD or FBX file's, or else y
    #[arg(long, help_heading = "Scene", ignore_case = true, allow_hyphen_values = true)]
    up: Option<Up>,
}

impl FrameArguments {
    pub fn settings(&self) -> Result<Settings, OutOfRange> {
        let settings = Settings { unit: self.unit, up: self.up, ..Settings::default() };
        settings.validate().map(|()| settings)
    }
}
