//! The result of a complete run.

use std::path::Path;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use nalgebra::Point3;

use super::airflow::Airflow;
use super::bake::check_bake_output;
use super::error::Error;
use super::field::SnowField;
use super::report::Report;
use crate::io::{Document, WriteOptions, WriteSummary};
use crate::scene::{AddedMesh, BakedSnow};

/// A launch site with its snow.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SiteSample {
    /// The point on the support, in the scene's coordinates.
    pub position: Point3<f64>,
    /// The top of the snow, in the scene's coordinates.
    pub top: Point3<f64>,
    /// The horizontal area that the site represents, in m².
    pub area: f32,
    /// The fraction of its flakes that reach the sky.
    pub exposure: f32,
    /// The vertical depth of the snow, in metres.
    pub depth: f32,
}

/// The result of a run. Meshes are in the scene's own coordinates.
#[non_exhaustive]
pub struct Cover {
    /// The solid snow as closed shells: at most one mesh, or one per object if the snow is split.
    pub snow: Vec<AddedMesh>,
    /// The speckled layers of snow below the minimum solid thickness.
    pub dusting: Vec<AddedMesh>,
    /// The icicles.
    pub ice: Vec<AddedMesh>,
    /// The dark, translucent layer on the ground around melting snow.
    pub wet_fringe: Vec<AddedMesh>,
    /// The added ground, if the settings request one.
    pub ground: Option<AddedMesh>,
    /// The launch sites.
    pub sites: Vec<SiteSample>,
    /// The wind field, if the settings have a wind.
    pub wind: Option<Airflow>,
    /// The depth field and its statistics.
    pub field: SnowField,
    /// The settings, volume budget and timings of the run.
    pub report: Report,
    pub(super) baked: Option<BakedSnow>,
}

impl Cover {
    /// All added meshes, starting with the solid snow.
    pub fn meshes(&self) -> Vec<AddedMesh> {
        self.snow
            .iter()
            .chain(&self.dusting)
            .chain(&self.ice)
            .chain(&self.wet_fringe)
            .chain(&self.ground)
            .cloned()
            .collect()
    }

    /// Writes the `document` that was covered, as [`Document::write`] does, with the meshes and any baked snow.
    pub fn write(&self, document: &Document, path: &Path, options: &WriteOptions) -> Result<WriteSummary, Error> {
        check_bake_output(document, path, &self.report.settings)?;
        Ok(document.write_with_bake(path, &self.meshes(), self.baked.as_ref(), options)?)
    }

    /// Yields the site whose snow surface is nearest to each of `points`, or nothing if there are no sites.
    pub fn find_nearest_sites<'a>(&'a self, points: &'a [[f64; 3]]) -> impl Iterator<Item = &'a SiteSample> {
        let top_positions: Vec<[f64; 3]> = self.sites.iter().map(|site| site.top.into()).collect();
        let kd_tree = ImmutableKdTree::<f64, 3>::new_from_slice(&top_positions).ok().filter(|_| !self.sites.is_empty());
        let find_nearest_index = move |point| {
            kd_tree.as_ref().map(|kd_tree| kd_tree.query(point).nearest_one::<SquaredEuclidean<f64>>().execute().item)
        };
        points.iter().filter_map(find_nearest_index).map(|site_index| &self.sites[site_index as usize])
    }
}
