//! Snow that is baked onto the scene's own triangles, as textures or as vertex attributes.

use std::ops::Range;
use std::sync::Arc;

use super::texture::Wrap;

pub(crate) struct BakedSnow {
    /// In ascending order of their triangles. Triangles outside them have no snow.
    pub runs: Vec<BakedRun>,
    pub pages: Vec<BakedPage>,
    /// The triangles of an added ground, which are numbered after the scene's.
    pub ground_triangles: Range<usize>,
    /// As [`AddedMesh::note`](super::AddedMesh::note).
    pub note: Option<String>,
}

/// Consecutive placed triangles.
pub(crate) struct BakedRun {
    pub first_triangle: usize,
    pub triangles: Vec<BakedTriangle>,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum BakedTriangle {
    /// It keeps its material.
    #[default]
    Unchanged,
    /// It has the maps of a page. The coordinates of its corners count only in an atlas.
    Mapped { page: u32, uvs: [[f32; 2]; 3] },
    /// The coverage and the depth in metres at each corner.
    Sampled([[f32; 2]; 3]),
}

/// A set of maps with one layout.
pub(crate) struct BakedPage {
    pub kind: PageKind,
    pub wrap: [Wrap; 2],
    pub maps: BakedMaps,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PageKind {
    /// It needs a new set of coordinates. The other kinds have [`Scene::uvs`](super::Scene::uvs).
    Atlas,
    OwnUvs,
    /// The whole texture of a material at one coverage, for cards that repeat it. An atlas would blur their outlines.
    Cards {
        coverage: f32,
    },
}

/// PNG files.
pub(crate) enum BakedMaps {
    /// Red is the coverage, and green is the depth as a fraction of `max_depth` in metres.
    Mask { png: Arc<[u8]>, max_depth: f32 },
    /// They include the factors of the materials and, except on cards, the vertex colours.
    Material {
        colour: Arc<[u8]>,
        /// Red is the fraction of the support that shows, green the roughness and blue the metalness.
        metallic_roughness: Arc<[u8]>,
        normal: Option<Arc<[u8]>>,
    },
}

impl BakedTriangle {
    pub fn is_changed(&self) -> bool {
        !matches!(self, Self::Unchanged)
    }
}

impl BakedSnow {
    pub fn has_snow(&self) -> bool {
        self.runs.iter().flat_map(|run| &run.triangles).any(BakedTriangle::is_changed)
    }

    pub fn get_triangle(&self, triangle: usize) -> BakedTriangle {
        let preceding_runs = &self.runs[..self.runs.partition_point(|run| run.first_triangle <= triangle)];
        let baked = preceding_runs.last().and_then(|run| run.triangles.get(triangle - run.first_triangle));
        baked.copied().unwrap_or_default()
    }
}
