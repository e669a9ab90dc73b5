//! A scene after selection and measurement: all that meshing and the report need once tracing is done.

use std::borrow::Cow;
use std::sync::Arc;

use glam::Vec3;

use super::error::Error;
use super::ground::{GROUND_NAME, build_ground_mesh};
use super::heading::Heading;
use super::paint::load_paint;
use super::proxies::Proxies;
use crate::analysis::{Foliage, SceneMetrics, SceneSelection, Sheet, Visibility, collect_viewpoints};
use crate::bvh::Bvh;
use crate::math::Bounds;
use crate::meshing::SheetSupport;
use crate::meshing::materials::GROUND_MATERIAL;
use crate::scene::{AddedMesh, Georeference, LocalTransform, Scene, apply_affine_transform};
use crate::settings::Settings;
use crate::simulation::support_settings::PaintedWeights;

pub(super) struct AnalyzedScene<'a> {
    /// If up is radial, its scene is projected onto the charts of the cube atlas.
    pub selection: SceneSelection<'a>,
    /// The scene before that projection, if up is radial.
    unprojected_scene: Option<Cow<'a, Scene>>,
    pub metrics: SceneMetrics,
    pub georeference: Georeference,
    pub ground: Option<AddedMesh>,
    /// The positions of the selected cameras in local coordinates, with samples along the path of an animated one.
    pub viewpoints: Vec<Vec3>,
    /// The geometry of the sheets, for draping. `None` if the scene has no sheet.
    pub sheet_support: Option<SheetSupport>,
    /// `None` if the scene has no foliage, or if up is radial.
    pub foliage: Option<Foliage>,
    pub paint: Option<Arc<PaintedWeights>>,
    /// The rotation that was applied to the scene.
    pub heading: Heading,
    /// If the scene was rotated, its bounds with any ground before that, relative to the unrotated local origin.
    pub unrotated_bounds: Option<Bounds>,
    pub proxies: Proxies,
}

impl<'a> AnalyzedScene<'a> {
    pub fn new(scene: &'a Scene, settings: &Settings) -> Result<Self, Error> {
        let mut selection = select_simulated_parts(scene, settings)?;
        let (metrics, projected_scene) = SceneMetrics::measure(&selection.scene, settings)?;
        let unprojected_scene = projected_scene.map(|scene| std::mem::replace(&mut selection.scene, Cow::Owned(scene)));
        let ground = settings
            .ground
            .map(|margin| build_ground_mesh(metrics.compute_ground_corners(margin.metres()), settings.frame()));
        let viewpoints = collect_viewpoints(scene, &settings.camera, &metrics.transform, metrics.default_depth)?;
        Ok(Self {
            paint: load_paint(&selection, &settings.paint)?.map(Arc::new),
            selection,
            unprojected_scene,
            metrics,
            georeference: scene.georeference,
            ground,
            viewpoints,
            sheet_support: None,
            foliage: None,
            heading: Heading::IDENTITY,
            unrotated_bounds: None,
            proxies: Proxies::default(),
        })
    }

    /// Rotates the scene, its ground and its viewpoints, and measures it again. Its up axis must not be radial.
    pub fn rotate(&mut self, heading: Heading, settings: &Settings) -> Result<(), Error> {
        let (frame, matrix) = (settings.frame(), heading.to_file_matrix(settings.frame()));
        heading.rotate_scene(self.selection.scene.to_mut(), frame);
        let (rotated_metrics, _) = SceneMetrics::measure(&self.selection.scene, settings)?;
        let unrotated_metrics = std::mem::replace(&mut self.metrics, rotated_metrics);
        self.metrics.default_depth = unrotated_metrics.default_depth;
        self.heading = heading;

        let transform = self.metrics.transform;
        let unrotated_transform = LocalTransform { frame, origin: heading.invert().rotate_point(transform.origin) };
        let ground_corners = self.ground.iter().flat_map(|ground| ground.positions.iter().copied());
        let corners = ground_corners.chain(unrotated_metrics.file_bounds);
        self.unrotated_bounds = Some(Bounds::from_points(corners.map(|corner| unrotated_transform.to_local(corner))));
        for corner in self.ground.iter_mut().flat_map(|ground| &mut ground.positions) {
            *corner = apply_affine_transform(&matrix, *corner);
        }
        for viewpoint in &mut self.viewpoints {
            *viewpoint =
                transform.to_local(apply_affine_transform(&matrix, unrotated_metrics.transform.to_file(*viewpoint)));
        }
        Ok(())
    }

    /// Collects the proxies from the unselected `scene` and from the files of `settings`, after any rotation.
    pub fn load_proxies(&mut self, scene: &Scene, settings: &Settings) -> Result<(), Error> {
        let rotation = self.heading.to_file_matrix(settings.frame());
        self.proxies = Proxies::load(scene, settings, &self.metrics.transform, &rotation)?;
        Ok(())
    }

    /// Copies the sheets out of the scene's `bvh`, which is freed before meshing.
    pub fn build_sheet_support(&mut self, bvh: &Bvh) {
        let collect_triangles = |sheet: &Sheet| {
            sheet.triangles.iter().cloned().flatten().map(|triangle| bvh.get_triangle(triangle)).collect()
        };
        let sheets: Vec<Vec<_>> = self.metrics.surfaces.sheets.iter().map(collect_triangles).collect();
        self.sheet_support = (!sheets.is_empty()).then(|| SheetSupport::new(&sheets));
    }

    /// Classifies the foliage in the scene's `bvh`.
    pub fn find_foliage(&mut self, bvh: &Bvh) {
        if self.unprojected_scene.is_none() {
            self.foliage = Foliage::find(&self.selection.scene, bvh);
        }
    }

    /// The selected scene in its own coordinates.
    pub fn scene(&self) -> &Scene {
        self.unprojected_scene.as_ref().unwrap_or(&self.selection.scene)
    }

    /// Builds the BVH of the scene's triangles, then those of added ground, in the coordinates of the simulation.
    pub fn build_bvh(&self) -> Bvh {
        let transform =
            if self.unprojected_scene.is_some() { LocalTransform::default() } else { self.metrics.transform };
        let mut ground_triangles = Vec::new();
        if let Some(ground) = &self.ground {
            let get_position = |vertex: u32| transform.to_local(ground.positions[vertex as usize]);
            ground_triangles.extend(ground.triangles.iter().map(|corners| corners.map(get_position)));
        }
        Bvh::from_scene(&self.selection.scene, &transform, &ground_triangles)
    }
}

/// Returns the scene that a preview draws: without a sky dome, invisible parts or the objects that `settings` ignore.
///
/// [`cover`](crate::cover) also ignores its decals and outline hulls.
pub fn select_scene<'a>(scene: &'a Scene, settings: &Settings) -> Result<Cow<'a, Scene>, Error> {
    Ok(select_parts(scene, settings, &[Visibility::Visible, Visibility::Decal, Visibility::OutlineHull])?.scene)
}

pub(super) fn select_simulated_parts<'a>(scene: &'a Scene, settings: &Settings) -> Result<SceneSelection<'a>, Error> {
    select_parts(scene, settings, &[Visibility::Visible])
}

fn select_parts<'a>(
    scene: &'a Scene,
    settings: &Settings,
    kept_visibilities: &[Visibility],
) -> Result<SceneSelection<'a>, Error> {
    if let Some(triangle) = scene.find_invalid_triangle() {
        return Err(Error::InvalidTriangle(triangle));
    }
    Ok(SceneSelection::new(
        scene,
        settings,
        settings.ground.map(|_| [GROUND_NAME, GROUND_MATERIAL]),
        kept_visibilities,
    )?)
}
