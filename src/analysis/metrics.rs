//! Measures a scene, and derives the local origin and the default snow depth from its size.
//!
//! Lengths are in metres. The constants are tuned by eye.

use std::ops::RangeInclusive;

use glam::{DVec3, Vec3, Vec3A, Vec3Swizzles};
use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

use super::composition::Composition;
use super::cube_atlas::CubeAtlas;
use super::surfaces::SceneSurfaces;
use crate::math::{Bounds, round_to_two_digits};
use crate::scene::{Frame, LocalTransform, Scene, Up};
use crate::settings::{Point, Settings};

/// A planet is viewed whole, so its default depth is clamped to these fractions of its diameter.
const MIN_DEPTH_PER_DIAMETER: f32 = 1.0 / 200.0;
const MAX_DEPTH_PER_DIAMETER: f32 = 1.0 / 80.0;
/// A subject further from the scene's centre than this multiple of its extent is measured again around its own centre,
/// because `f32` coordinates resolve it too coarsely.
const MAX_SUBJECT_DISTANCE: f32 = 1000.0;
/// The offset of the origin from the subject's centre, in default depths. Its irregular components keep columns off
/// the walls and edges of grid-aligned models.
const ORIGIN_OFFSET_PER_DEPTH: Vec3A = Vec3A::new(0.013_7, 0.0, 0.029_3);
/// The approximate number of triangles sampled to find the subject, which bounds the cost on large scenes.
const TRIANGLE_SAMPLE_COUNT: usize = 12_000;
/// The supported extents of a scene, in metres.
const SUPPORTED_EXTENTS: RangeInclusive<f64> = 1e-6..=1e7;

/// The reason that a scene cannot be measured.
pub enum SceneError {
    NoTriangles,
    /// The scene's extent in metres is outside `SUPPORTED_EXTENTS`.
    Extent(f64),
}

/// The size of a scene.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SceneSize {
    /// The triangle count, with every instance expanded.
    pub triangles: usize,
    /// The extent from west to east.
    pub width: f64,
    /// The extent from north to south.
    pub length: f64,
    /// The extent along the up axis.
    pub height: f64,
}

/// The measurements of a scene from which default parameters are derived.
pub struct SceneMetrics {
    /// Puts the origin at the centre of the subject, where `f32` precision matters most.
    pub transform: LocalTransform,
    /// The bounding box of the subject in local coordinates, or in chart coordinates if there is an `atlas`.
    pub subject_bounds: Bounds,
    /// The minimum and maximum corners of the whole scene, in metres with Y up.
    world_bounds: [Vector3<f64>; 2],
    /// The minimum and maximum corners of the whole scene, in file coordinates.
    pub file_bounds: [[f64; 3]; 2],
    /// The default snow depth, in metres.
    pub default_depth: f32,
    /// The sheets and features, including added ground. Empty if there is an `atlas`.
    pub surfaces: SceneSurfaces,
    /// The charts on which the scene is traced, if the up axis is radial.
    pub atlas: Option<CubeAtlas>,
}

impl SceneMetrics {
    /// Measures `scene`. If the up axis is radial, also returns the scene projected onto the atlas.
    pub fn measure(scene: &Scene, settings: &Settings) -> Result<(Self, Option<Scene>), SceneError> {
        let mut metrics = Self::measure_planar(scene, settings.frame())?;
        let ground_corners = settings.ground.map(|margin| {
            metrics.compute_ground_corners(margin.metres()).map(|corner| metrics.transform.to_local(corner))
        });
        if let Some(ground_corners) = ground_corners {
            metrics.surfaces.add_ground(ground_corners, scene.triangle_count() as u32);
        }
        if settings.frame().up != Up::Radial {
            return Ok((metrics, None));
        }
        let (radial_metrics, projected_scene) = metrics.measure_radial(scene, settings)?;
        Ok((radial_metrics, Some(projected_scene)))
    }

    /// The larger horizontal extent of the subject. On an atlas it is limited to the scene's diameter.
    pub fn subject_width(&self) -> f32 {
        let width = self.subject_bounds.size().xz().max_element();
        self.atlas.map_or(width, |_| width.min(self.world_size().max() as f32))
    }

    pub fn get_size(&self, scene: &Scene) -> SceneSize {
        let size = self.world_size();
        SceneSize { triangles: scene.triangle_count(), width: size.x, length: size.z, height: size.y }
    }

    /// Returns the corners of a horizontal rectangle at the scene's minimum height that extends `margin` metres past
    /// the scene. They are in file coordinates, anticlockwise from above.
    pub fn compute_ground_corners(&self, margin: f64) -> [[f64; 3]; 4] {
        let [min, max] = self.world_bounds;
        let (west, east, north, south) = (min.x - margin, max.x + margin, min.z - margin, max.z + margin);
        [(west, north), (west, south), (east, south), (east, north)]
            .map(|(x, z)| self.transform.frame.to_file(Vector3::new(x, min.y, z)))
    }

    fn world_size(&self) -> Vector3<f64> {
        self.world_bounds[1] - self.world_bounds[0]
    }

    /// Measures `scene` with a constant up direction.
    fn measure_planar(scene: &Scene, frame: Frame) -> Result<Self, SceneError> {
        let file_bounds = scene.bounds().ok_or(SceneError::NoTriangles)?;
        let [a, b] = file_bounds.map(|corner| frame.to_metres(corner));
        let world_bounds = [a.inf(&b), a.sup(&b)];
        let extent = (world_bounds[1] - world_bounds[0]).max();
        if !SUPPORTED_EXTENTS.contains(&extent) {
            return Err(SceneError::Extent(extent));
        }
        let measure_around = |origin: Vector3<f64>| {
            let transform = LocalTransform { frame, origin };
            let bounds = Bounds::from_points(file_bounds.map(|corner| transform.to_local(corner)));
            let surfaces = SceneSurfaces::new(scene, &transform, bounds.size().xz().max_element());
            let Composition { subject_bounds, default_depth, .. } =
                Composition::new(scene, &transform, &surfaces, bounds, TRIANGLE_SAMPLE_COUNT);
            (origin, surfaces, subject_bounds, round_to_two_digits(default_depth))
        };
        let mut measurement = measure_around((a + b) / 2.0);
        let (scene_centre, _, coarse_bounds, _) = measurement;
        if coarse_bounds.centre().length() > MAX_SUBJECT_DISTANCE * coarse_bounds.size().max_element() {
            measurement = measure_around(scene_centre + Vector3::from(coarse_bounds.centre().to_array()).cast::<f64>());
        }
        let (initial_origin, mut surfaces, subject_bounds, default_depth) = measurement;

        let origin_offset = subject_bounds.centre() + ORIGIN_OFFSET_PER_DEPTH * default_depth;
        let origin = initial_origin + Vector3::from(origin_offset.to_array()).cast::<f64>();
        surfaces.translate(-Vec3::from(origin_offset));
        Ok(Self {
            transform: LocalTransform { frame, origin },
            subject_bounds: Bounds { min: subject_bounds.min - origin_offset, max: subject_bounds.max - origin_offset },
            world_bounds,
            file_bounds,
            default_depth,
            surfaces,
            atlas: None,
        })
    }

    /// Projects `scene` onto a cube atlas, and replaces the planar measurements with those of the projection.
    fn measure_radial(self, scene: &Scene, settings: &Settings) -> Result<(Self, Scene), SceneError> {
        let frame = settings.frame();
        let [min, max] = self.world_bounds;
        let transform = LocalTransform { frame, origin: (min + max) / 2.0 };
        let centre =
            settings.centre.map_or(Vector3::zeros(), |Point(centre)| frame.to_metres(centre) - transform.origin);
        let atlas = CubeAtlas::new(scene, &transform, DVec3::from_array(centre.into()));
        if atlas.radius > *SUPPORTED_EXTENTS.end() {
            return Err(SceneError::Extent(2.0 * atlas.radius));
        }
        let projected_scene = atlas.project_scene(scene, &transform);
        let projected_metrics = Self::measure_planar(&projected_scene, Frame::default())?;
        let subject_bounds =
            Bounds::from_points(projected_metrics.file_bounds.map(|corner| LocalTransform::default().to_local(corner)));
        let diameter = self.world_size().max() as f32;
        let default_depth = round_to_two_digits(
            projected_metrics.default_depth.clamp(MIN_DEPTH_PER_DIAMETER * diameter, MAX_DEPTH_PER_DIAMETER * diameter),
        );
        let metrics = Self {
            transform,
            subject_bounds,
            default_depth,
            atlas: Some(atlas),
            surfaces: SceneSurfaces::default(),
            ..self
        };
        Ok((metrics, projected_scene))
    }
}
