//! The modes of baking, and the settings that baking and levels of detail exclude.

use serde::{Deserialize, Serialize};

use super::Settings;
use super::diagnostic::{Message, message, setting};
use crate::scene::Up;

/// How snow is stored on the scene's own triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bake {
    /// Blended into copies of the materials, with no new triangles.
    Materials,
    /// As materials, and thick snow is also a mesh.
    Hybrid,
    /// The coverage and the depth as textures, for your own shader.
    Textures,
    /// The coverage and the depth as vertex attributes, for your own shader.
    Vertices,
}

impl Bake {
    fn get_name(self) -> &'static str {
        match self {
            Self::Materials => "materials",
            Self::Hybrid => "hybrid",
            Self::Textures => "textures",
            Self::Vertices => "vertices",
        }
    }
}

impl Settings {
    /// Whether the run adds meshes of snow.
    pub(crate) fn has_snow_meshes(&self) -> bool {
        self.bake.is_none_or(|mode| mode == Bake::Hybrid)
    }

    /// Describes the first setting that cannot be combined with `bake`, `lods` or `tile_size`.
    pub(crate) fn find_bake_conflict(&self) -> Option<Message> {
        let Some(mode) = self.bake else {
            if self.bake_size.is_some() {
                return Some(message!(setting("bake-size"), " needs ", setting("bake")));
            }
            let name =
                self.lods.map(|_| "lods").or(self.tile_size.map(|_| "tile-size")).filter(|_| self.frames.is_some())?;
            return Some(message!(
                setting(name),
                " cannot be used with ",
                setting("frames"),
                ", whose meshes are animated"
            ));
        };
        let (has_textures, has_no_meshes) = (mode != Bake::Vertices, !self.has_snow_meshes());
        let has_icicles = self.icicles.is_some_and(|length| length.metres() > 0.0);
        let conflicts = [
            (self.frames.is_some(), setting("frames"), "cannot be animated"),
            (self.snow_only, setting("snow-only"), "changes the scene's own meshes"),
            (self.up == Some(Up::Radial), setting("up").with_value("radial"), "needs a uniform up direction"),
            (self.no_textures && has_textures, setting("no-textures"), "writes textures"),
            (self.bake_size.is_some() && !has_textures, setting("bake-size"), "writes no textures"),
            (self.lods.is_some() && has_no_meshes, setting("lods"), "adds no meshes"),
            (self.tile_size.is_some() && has_no_meshes, setting("tile-size"), "adds no meshes"),
            (has_icicles && has_no_meshes, setting("icicles"), "adds no meshes"),
        ];
        let (_, other, cause) = conflicts.into_iter().find(|&(is_conflict, ..)| is_conflict)?;
        Some(message!(other, " cannot be used with ", setting("bake").with_value(mode.get_name()), ", which {cause}"))
    }
}
