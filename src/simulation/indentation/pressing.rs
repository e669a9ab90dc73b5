//! Presses indenters into a patch: a packed floor, walls that slump, and a lip of crumbs.
//!
//! After Sumner, O'Brien and Hodgins, "Animating Sand, Mud, and Snow" (1999), in which a part of the penetration is
//! compressed and the rest moves to the outline. Distance transforms replace their iterative erosion.

use glam::Vec2;

use super::clods::sample_clods;
use super::contact::SnowPoint;
use super::indenters::Indenters;
use super::patch::{Cone, ContactField, Patch};
use crate::math::{from_xz, lerp, sample_noise, smoothstep};
use crate::simulation::parameters::SnowParameters;

/// Snow packs to at most this fraction of its depth: fresh snow of 100 kg/m³ to about that of a packed road.
const MIN_PACKED_FRACTION: f32 = 0.17;
/// The width of a shovel's blade, at a scale of 1.
const MAX_FRACTURE_LENGTH: f32 = 0.3;
/// The gradient at the foot of a wall of stiff snow, and the limits of that of loose grains.
const STIFF_WALL_GRADIENT: f32 = 6.0;
const LOOSE_WALL_GRADIENTS: [f32; 2] = [0.3, 1.5];
/// A deeper penetration, in snow depths, makes walls and lips no wider.
const MAX_PENETRATION_PER_DEPTH: f32 = 1.25;
/// The wavelengths of the collapses and of the ragged edge of a wall in fracture lengths, and their amplitudes.
const WALL_NOISE_WAVELENGTHS: [f32; 2] = [0.8, 0.25];
const WALL_NOISE_AMPLITUDES: [f32; 2] = [0.36, 0.16];
/// The shift of that noise per unit of distance up a wall, without which it would carve vertical flutes.
const WALL_NOISE_SHEAR: f32 = 2.0;
/// The limit on the factor by which that noise widens a wall.
const MAX_WALL_WIDENING: f32 = 2.2;

/// A narrow indenter displaces little, so its lip is that of a penetration of this many half widths.
const MAX_PENETRATION_PER_HALF_WIDTH: f32 = 2.5;
/// The decay of that penetration with the distance from the indenter, as a fraction of the wall's gradient, and its limit.
const LIP_DECAY_PER_WALL_GRADIENT: f32 = 0.2;
const MAX_LIP_DECAY: f32 = 0.4;
/// The width of a lip beyond its wall, in penetrations.
const LIP_WIDTH: f32 = 1.1;
/// The height of a lip in penetrations, for stiff snow and for loose grains, which do not compact.
const LIP_HEIGHTS: [f32; 2] = [0.075, 0.3];
/// The wavelength of the gaps in a lip in fracture lengths, and the relative amplitude of that noise.
const LIP_NOISE_WAVELENGTH: f32 = 1.1;
const LIP_NOISE_AMPLITUDE: f32 = 0.75;
/// Crumbs scatter over this many times the width of the wall and the lip.
const CRUMB_REACH: f32 = 1.5;
/// The cell sizes of the large and the small crumbs in fracture lengths, and their probabilities next to a wall.
const CRUMB_CELL_SIZES: [f32; 2] = [0.22, 0.11];
const CRUMB_PROBABILITIES: [f32; 2] = [0.2, 0.6];
/// Crumbs fade in over this fraction of that width, since they would fall off the wall.
const CRUMB_FADE_WIDTH: f32 = 0.3;
/// The limit on the height of a crumb, in penetrations.
const MAX_CRUMB_HEIGHT: f32 = 0.2;

/// Later snow blurs an imprint with this standard deviation, in units of its depth.
const BLUR_PER_LATER_DEPTH: f32 = 0.5;
/// The limit on that standard deviation, in snow depths.
const MAX_BLUR_PER_DEPTH: f32 = 0.3;
const MAX_BLUR_ITERATION_COUNT: usize = 40;
/// The extent of the blur, in standard deviations.
const BLUR_EXTENT: f32 = 2.5;

/// Decorrelates the noise from other fields.
const SEED_MASK: u64 = 0x57a3_9000;

/// The effect of stamps and tracks at a site or a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SiteDeformation {
    /// The deformed minus the undeformed depth, in metres.
    pub depth_change: f32,
    /// From 0 to 1 along the animation or the polyline that caused it, and 0 for a static stamp.
    pub time: f32,
}

/// How the material responds to an indenter.
#[derive(Clone, Copy, Debug)]
pub struct Plasticity {
    /// The depth on open, level ground.
    pub depth: f32,
    /// The length that sizes crumbs, clods and ragged edges. It is the depth, up to the size of a shovel's blade.
    pub fracture_length: f32,
    /// From 0 for loose grains to 1 for fresh snow.
    pub stiffness: f32,
    wall_gradient: f32,
    /// The fraction of the snow that falls after the deformation.
    pub later_fraction: f32,
    pub seed: u64,
}

impl Plasticity {
    /// `track_scale` is the size of a shovel, relative to an adult's.
    pub fn new(snow: &SnowParameters, later_depth: f32, track_scale: f32) -> Self {
        let loose_gradient = snow.repose_gradient().clamp(LOOSE_WALL_GRADIENTS[0], LOOSE_WALL_GRADIENTS[1]);
        let stiffness = snow.compute_stiffness();
        Self {
            depth: snow.depth,
            fracture_length: snow.depth.min(MAX_FRACTURE_LENGTH * track_scale),
            stiffness,
            wall_gradient: lerp(loose_gradient, STIFF_WALL_GRADIENT, stiffness),
            later_fraction: (later_depth / snow.depth).min(1.0),
            seed: snow.seed ^ SEED_MASK,
        }
    }

    /// The standard deviation with which later snow blurs the deformation.
    pub fn compute_blur_radius(&self) -> f32 {
        (BLUR_PER_LATER_DEPTH * self.later_fraction).min(MAX_BLUR_PER_DEPTH) * self.depth
    }

    /// Returns the width of the wall around `penetration`, without its noise.
    pub fn compute_wall_width(&self, penetration: f32) -> f32 {
        (1.0 + self.stiffness) * self.limit_penetration(penetration) / self.wall_gradient
    }

    /// Returns the distance from an indenter beyond which it changes nothing.
    pub fn compute_reach(&self, max_penetration: f32) -> f32 {
        let penetration = self.limit_penetration(max_penetration);
        let crumb_reach = CRUMB_REACH * self.compute_lip_width(penetration);
        let decayed_reach = crumb_reach / (1.0 + self.compute_lip_decay() * crumb_reach / penetration);
        decayed_reach.max(MAX_WALL_WIDENING * self.compute_wall_width(penetration))
            + BLUR_EXTENT * self.compute_blur_radius()
    }

    /// Samples noise with a standard deviation of about 1, or 0 where `point` does not resolve `wavelength`.
    pub fn sample_noise(&self, index: u64, point: &SnowPoint, wavelength: f32) -> f32 {
        point.compute_resolution_weight(wavelength)
            * sample_noise(self.seed ^ index, from_xz(point.xz * (2.0 / wavelength), 0.0))
    }

    /// Returns the cone of the wall that is deepest at each point.
    pub fn propagate_walls(&self, patch: &Patch, field: &ContactField) -> Vec<Option<Cone>> {
        let inner_seeds =
            field.contacts.iter().zip(&patch.points).enumerate().filter_map(|(index, (contact, point))| {
                contact.map(|contact| (index, Cone { apex: point.xz, value: contact.penetration, time: contact.time }))
            });
        let outer_seeds = field.crossings.iter().map(|&([_, outer], cone)| (outer, cone));
        patch.propagate_cones(inner_seeds.chain(outer_seeds), self.wall_gradient, |_, _| true)
    }

    /// Returns the fraction of the penetration that a wall of `width` has lost at `distance` from its foot.
    pub fn sample_wall_profile(&self, point: &SnowPoint, distance: f32, width: f32) -> f32 {
        if distance >= MAX_WALL_WIDENING * width {
            return 0.0;
        }
        let point = &point.translate(Vec2::splat(WALL_NOISE_SHEAR * distance));
        let sample_band = |band: usize| {
            WALL_NOISE_AMPLITUDES[band]
                * self.sample_noise(band as u64, point, WALL_NOISE_WAVELENGTHS[band] * self.fracture_length)
        };
        let widening = (self.stiffness * (sample_band(0) + sample_band(1))).exp().min(MAX_WALL_WIDENING);
        (1.0 - distance / (widening * width)).max(0.0).powf(1.0 + self.stiffness)
    }

    /// Applies the later snowfall to the `depth_changes` of `patch`.
    pub fn soften_changes(&self, patch: &Patch, depth_changes: Vec<f32>) -> Vec<f32> {
        if self.later_fraction == 0.0 {
            return depth_changes;
        }
        let blurred_changes = patch.blur_values(depth_changes, self.compute_blur_radius(), MAX_BLUR_ITERATION_COUNT);
        blurred_changes.into_iter().map(|change| change * (1.0 - self.later_fraction)).collect()
    }

    /// Returns the deformation at each point of `patch`.
    pub fn press_patch(&self, patch: &Patch, indenters: &Indenters) -> Vec<SiteDeformation> {
        let max_fraction = 1.0 - MIN_PACKED_FRACTION;
        let field = patch.find_contacts(indenters, max_fraction);
        let (walls, lips) = rayon::join(|| self.propagate_walls(patch, &field), || self.propagate_lips(patch, &field));
        let depth_changes = patch.map_points(|index, point| {
            let Some(wall) = walls[index] else { return 0.0 };
            let distance = wall.apex.distance(point.xz);
            if let Some(contact) = field.contacts[index].filter(|_| distance == 0.0) {
                return -contact.penetration;
            }
            let wall_fraction = self.sample_wall_profile(point, distance, self.compute_wall_width(wall.value));
            let lip_penetration = lips[index].map_or(0.0, |lip| lip.evaluate(point.xz, self.compute_lip_decay()));
            match field.contacts[index] {
                Some(contact) => -contact.penetration.max(wall_fraction * wall.value),
                None => self.sample_lip(point, distance, lip_penetration).min(point.depth) - wall_fraction * wall.value,
            }
        });
        let depth_changes = self.soften_changes(patch, depth_changes);
        patch.map_points(|index, point| SiteDeformation {
            depth_change: depth_changes[index].max(-max_fraction * point.depth),
            time: walls[index].map_or(0.0, |wall| wall.time),
        })
    }

    /// Returns the height of the clods on thrown snow, relative to its mean. `weight` is from 0 to 1.
    pub fn sample_rubble(&self, point: &SnowPoint, weight: f32) -> f32 {
        /// The cell sizes of the clods in fracture lengths, their probabilities and their relative heights.
        const BANDS: [[f32; 3]; 2] = [[0.75, 0.7, 0.8], [0.33, 0.8, 0.6]];
        /// The mean height of the clods per unit of cell size and probability, estimated from their radii and heights.
        const MEAN_HEIGHT: f32 = 0.13;
        let sample_band = |[relative_size, probability, relative_height]: [f32; 3]| {
            let (cell_size, probability) = (relative_size * self.fracture_length, probability * weight);
            let height =
                sample_clods(self.seed, self.warp_position(point, cell_size), point.spacing, cell_size, probability);
            relative_height
                * (height - MEAN_HEIGHT * cell_size * probability * point.compute_resolution_weight(cell_size))
        };
        let softening = 1.0 - smoothstep(0.0, 0.5, self.later_fraction);
        self.stiffness * softening * BANDS.map(sample_band).iter().sum::<f32>()
    }

    /// Returns the position of `point`, distorted so that clods of `size` are irregular.
    fn warp_position(&self, point: &SnowPoint, size: f32) -> Vec2 {
        const AMPLITUDE: f32 = 0.09;
        point.xz + AMPLITUDE * size * Vec2::from([3, 4].map(|index| self.sample_noise(index, point, size)))
    }

    fn limit_penetration(&self, penetration: f32) -> f32 {
        penetration.min(MAX_PENETRATION_PER_DEPTH * self.depth)
    }

    fn compute_lip_width(&self, penetration: f32) -> f32 {
        self.compute_wall_width(penetration) + LIP_WIDTH * penetration
    }

    fn compute_lip_decay(&self) -> f32 {
        (LIP_DECAY_PER_WALL_GRADIENT * self.wall_gradient).min(MAX_LIP_DECAY)
    }

    /// Spreads the penetration that sizes a lip. A round indenter has none at its outline, so it comes from inside.
    fn propagate_lips(&self, patch: &Patch, field: &ContactField) -> Vec<Option<Cone>> {
        let (inner_distances, decay) = (patch.measure_inner_distances(field), self.compute_lip_decay());
        let seeds = field.contacts.iter().enumerate().filter_map(|(index, contact)| {
            let contact = (*contact)?;
            let value = self
                .limit_penetration(contact.penetration)
                .min(MAX_PENETRATION_PER_HALF_WIDTH * inner_distances[index]);
            Some((index, Cone { apex: patch.points[index].xz, value, time: contact.time }))
        });
        patch.propagate_cones(seeds, decay, |index, cone| cone.evaluate(patch.points[index].xz, decay) > 0.0)
    }

    /// Returns the height of the lip and its crumbs at `distance` from the outline.
    fn sample_lip(&self, point: &SnowPoint, distance: f32, penetration: f32) -> f32 {
        let t = distance / self.compute_lip_width(penetration);
        if penetration <= 0.0 || t >= CRUMB_REACH {
            return 0.0;
        }
        let noise = self.sample_noise(2, point, LIP_NOISE_WAVELENGTH * self.fracture_length);
        let density = (1.0 + self.stiffness * LIP_NOISE_AMPLITUDE * noise).max(0.0);
        // The cubic has its maximum of 1 at a third of the width.
        let ridge = 6.75 * t * (1.0 - t).max(0.0).powi(2) * lerp(LIP_HEIGHTS[1], LIP_HEIGHTS[0], self.stiffness);
        let sample_crumbs = |band: usize| {
            let cell_size = CRUMB_CELL_SIZES[band] * self.fracture_length;
            let probability = CRUMB_PROBABILITIES[band] * density * (1.0 - t / CRUMB_REACH);
            sample_clods(self.seed, self.warp_position(point, cell_size), point.spacing, cell_size, probability)
        };
        let crumb_height =
            self.stiffness * sample_crumbs(0).max(sample_crumbs(1)) * smoothstep(0.0, CRUMB_FADE_WIDTH, t);
        penetration * ridge * density + crumb_height.min(MAX_CRUMB_HEIGHT * penetration)
    }
}
