//! Resolves the spacing field from the sheets and features of a scene, the focus, and the viewpoints.
//!
//! Lengths are in metres. The constants are tuned by eye.

use glam::{Vec3, Vec3A, Vec3Swizzles};

use super::defaults::resolve_length;
use super::overrides::PartOverrides;
use super::sampling::Resolution;
use crate::analysis::{SceneMetrics, Sheet};
use crate::math::{Bounds, round_to_two_digits};
use crate::pipeline::sharing::SnowSharing;
use crate::settings::Settings;
use crate::simulation::sampling::{SPACING_PER_VIEW_DISTANCE, SpacingField, SpacingRegion, round_to_lattice_level};

/// The spacing inside and outside the focus regions, as multiples of the default spacing.
const MAX_FOCUS_SPACING_RATIO: f32 = 0.7;
const BACKGROUND_SPACING_RATIO: f32 = 1.4;
/// The finest default spacing next to a camera, in reference depths. It bounds the diffusion iterations.
const MIN_VIEW_SPACING_PER_DEPTH: f32 = 1.0 / 20.0;
/// The limit on columns across the scene, which keeps the lattice coordinates within `i32`.
const MAX_COLUMNS_ACROSS_SCENE: f32 = (1 << 28) as f32;
/// The limit on columns across the charts of a planet, whose spacing is uniform, within the precision of `f32`.
const MAX_COLUMNS_ACROSS_PLANET: f32 = 131_072.0;

/// A sheet gets this many sites for each of its triangles, within `SHEET_SITE_COUNT_RANGE`.
const SITES_PER_SHEET_TRIANGLE: usize = 4;
const SHEET_SITE_COUNT_RANGE: [usize; 2] = [200_000, 800_000];
/// Distance from the cameras coarsens a sheet by at most this factor.
const MAX_SHEET_COARSENING: f32 = 4.0;
/// A feature keeps this many sites across at any distance from the cameras.
const MIN_SITES_ACROSS_FEATURE: f32 = 24.0;
/// A copy that shows shared snow only shelters and sheds, and gets this many sites along its longest side.
const SITES_ACROSS_HIDDEN_COPY: f32 = 16.0;
/// The fine spacing extends around a feature over its shadow and the snow that it sheds: this many default depths,
/// plus this fraction of its height.
const FEATURE_MARGIN_PER_DEPTH: f32 = 5.0;
const FEATURE_MARGIN_PER_HEIGHT: f32 = 0.3;
/// A named part that is wider than this many default depths is treated by its features and sheets, and not as one box.
const MAX_NAMED_PART_WIDTH: f32 = 600.0;

/// How the settings single out a scene part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DetailRole {
    Default,
    /// It is named by `only`, and is coarsened last.
    Selected,
    /// It is named by `focus`, gets a finer spacing, and is coarsened last.
    Focused,
    /// It shows the snow of another copy.
    HiddenCopy,
}

/// Where the settings direct the detail. Positions are in local coordinates.
pub struct DetailTargets<'a> {
    /// Returns the role of the part that contains a triangle.
    pub get_role: &'a dyn Fn(u32) -> DetailRole,
    /// The bounding box of each selected or focused part.
    pub named_parts: Vec<(Bounds, DetailRole)>,
    /// The positions of all cameras, with samples along the path of a moving one.
    pub viewpoints: Vec<Vec3>,
    pub sharing: &'a SnowSharing,
    pub overrides: &'a PartOverrides,
}

pub(super) struct ResolvedSpacing {
    pub field: SpacingField,
    /// The unit of the lattice, which is the spacing of the finest features.
    pub lattice_spacing: f32,
    /// The spacing that `detail` controls: that of the features, or that of a terrain with nothing standing on it.
    pub detail_spacing: f32,
}

/// `bounds` contains all traced geometry.
pub(super) fn resolve_spacing(
    settings: &mut Settings,
    resolution: &Resolution<'_>,
    metrics: &SceneMetrics,
    bounds: Bounds,
    targets: &DetailTargets<'_>,
) -> ResolvedSpacing {
    let default_spacing = resolution.compute_default_spacing(metrics.subject_width());
    let max_default_spacing = resolution.compute_default_spacing(f32::INFINITY);
    let focused_parts = targets.named_parts.iter().filter(|(_, role)| *role == DetailRole::Focused);
    let focus_width = focused_parts.map(|&(bounds, _)| get_width(bounds)).reduce(f32::max);
    let mut feature_spacing = focus_width.map_or(default_spacing, |width| {
        resolution.compute_default_spacing(width).min(MAX_FOCUS_SPACING_RATIO * default_spacing)
    });
    let view_spacings: Vec<f32> =
        targets.viewpoints.iter().map(|&viewpoint| compute_view_spacing(metrics, viewpoint)).collect();
    if let Some(view_spacing) = view_spacings.iter().copied().reduce(f32::min) {
        feature_spacing =
            feature_spacing.min(view_spacing.max(MIN_VIEW_SPACING_PER_DEPTH * resolution.reference_depth));
    }

    let sheet_spacings = metrics
        .surfaces
        .sheets
        .iter()
        .map(|sheet| compute_sheet_spacing(sheet, max_default_spacing).max(feature_spacing));
    let terrain_spacing = sheet_spacings.reduce(f32::min).filter(|_| metrics.surfaces.has_only_sheets());
    let detail = resolve_length(&mut settings.detail, round_to_two_digits(terrain_spacing.unwrap_or(feature_spacing)));
    let detail_spacing = match metrics.atlas {
        Some(atlas) => atlas.fit_spacing(detail.max(bounds.size().max_element() / MAX_COLUMNS_ACROSS_PLANET)),
        None => detail.max(bounds.size().max_element() / MAX_COLUMNS_ACROSS_SCENE),
    };
    let lattice_spacing = match terrain_spacing {
        Some(_) => detail_spacing * feature_spacing / round_to_lattice_level(detail_spacing, feature_spacing),
        // A terrain keeps the columns that it has alone, which are a power of two times the lattice spacing apart.
        None => metrics
            .surfaces
            .find_main_terrain()
            .map(|sheet| compute_sheet_spacing(sheet, max_default_spacing))
            .map_or(detail_spacing, |spacing| {
                let spacing = spacing.max(detail_spacing);
                spacing * detail_spacing / round_to_lattice_level(spacing, detail_spacing)
            }),
    };

    let builder = RegionBuilder {
        lattice_spacing,
        background_spacing: match focus_width {
            Some(_) => round_to_lattice_level(BACKGROUND_SPACING_RATIO * default_spacing, 2.0 * lattice_spacing),
            None => lattice_spacing,
        },
        default_spacing,
        max_default_spacing,
        sheet_scale: terrain_spacing.map_or(1.0, |spacing| detail_spacing / spacing),
        default_depth: metrics.default_depth,
    };
    let (priority_regions, mut background_regions) = builder.build_regions(metrics, targets);
    let create_point_region =
        |point: Vec3, spacing: f32| SpacingRegion::new(Bounds::from_points([point]), spacing, spacing);
    let viewpoints = targets.viewpoints.iter().zip(view_spacings);
    let viewpoints = viewpoints.map(|(&point, spacing)| create_point_region(point, spacing)).collect();
    // Each viewpoint requires `default_spacing` around it, even outside the feature regions.
    background_regions.extend(targets.viewpoints.iter().map(|&point| create_point_region(point, default_spacing)));
    if metrics.atlas.is_some() || background_regions.is_empty() && priority_regions.is_empty() {
        background_regions.push(builder.build_feature_region(bounds, DetailRole::Default));
    }
    let field = SpacingField::new(lattice_spacing, priority_regions, background_regions, viewpoints);
    ResolvedSpacing { field, lattice_spacing, detail_spacing }
}

fn get_width(bounds: Bounds) -> f32 {
    bounds.size().xz().max_element()
}

/// Returns the spacing that the feature nearest to `viewpoint` requires.
fn compute_view_spacing(metrics: &SceneMetrics, viewpoint: Vec3) -> f32 {
    let boxes = metrics.surfaces.features.iter().map(|feature| feature.bounds).chain([metrics.subject_bounds]);
    let point = Vec3A::from(viewpoint);
    let distances = boxes.map(|bounds| point.distance(point.clamp(bounds.min, bounds.max)));
    SPACING_PER_VIEW_DISTANCE * distances.fold(f32::INFINITY, f32::min)
}

/// `max_default_spacing` is the default spacing of the widest subject. A terrain's spacing is a power of two times it,
/// so that the lattice of a terrain suits a forest or a village, which have the most sites.
fn compute_sheet_spacing(sheet: &Sheet, max_default_spacing: f32) -> f32 {
    let site_count = (SITES_PER_SHEET_TRIANGLE * sheet.count_triangles())
        .clamp(SHEET_SITE_COUNT_RANGE[0], SHEET_SITE_COUNT_RANGE[1]);
    let spacing = sheet.extent_weight * (sheet.area / site_count as f32).sqrt();
    round_to_two_digits(if sheet.terrain_weight > 0.0 {
        round_to_lattice_level(spacing, max_default_spacing)
    } else {
        spacing
    })
}

struct RegionBuilder {
    lattice_spacing: f32,
    /// The spacing of the features outside the focus.
    background_spacing: f32,
    /// The spacing of the features without focus, cameras or `detail`.
    default_spacing: f32,
    max_default_spacing: f32,
    /// The factor by which `detail` multiplies the spacing of the sheets.
    sheet_scale: f32,
    default_depth: f32,
}

impl RegionBuilder {
    /// Returns the priority regions and the background regions.
    fn build_regions(
        &self,
        metrics: &SceneMetrics,
        targets: &DetailTargets<'_>,
    ) -> (Vec<SpacingRegion>, Vec<SpacingRegion>) {
        let (mut priority_regions, mut background_regions) = (Vec::new(), Vec::new());
        let mut add_region = |region: SpacingRegion, role: DetailRole| match role {
            DetailRole::Selected | DetailRole::Focused => priority_regions.push(region),
            DetailRole::Default | DetailRole::HiddenCopy => background_regions.push(region),
        };
        let features =
            metrics.surfaces.features.iter().map(|feature| (feature.bounds, (targets.get_role)(feature.triangle)));
        let named_parts = targets
            .named_parts
            .iter()
            .filter(|(bounds, _)| get_width(*bounds) <= MAX_NAMED_PART_WIDTH * self.default_depth);
        for (bounds, role) in features.chain(named_parts.copied()) {
            add_region(self.build_feature_region(bounds, role), role);
        }
        for sheet in &metrics.surfaces.sheets {
            let role = (targets.get_role)(sheet.triangles[0].start);
            let spacing =
                compute_sheet_spacing(sheet, self.max_default_spacing).max(self.default_spacing) * self.sheet_scale;
            let spacing = if role == DetailRole::Focused { 0.5 * spacing } else { spacing };
            for &section in &sheet.sections {
                add_region(SpacingRegion::new(section, spacing, MAX_SHEET_COARSENING * spacing), role);
            }
        }
        (priority_regions, background_regions)
    }

    fn build_feature_region(&self, bounds: Bounds, role: DetailRole) -> SpacingRegion {
        let size = bounds.size().max_element();
        let round_spacing =
            |spacing: f32| round_to_lattice_level(spacing.max(self.default_spacing), self.background_spacing);
        let (spacing, max_spacing) = match role {
            DetailRole::Focused => (self.lattice_spacing, self.lattice_spacing),
            DetailRole::Default | DetailRole::Selected => {
                (self.background_spacing, round_spacing(size / MIN_SITES_ACROSS_FEATURE))
            }
            DetailRole::HiddenCopy => {
                let spacing = round_spacing(size / SITES_ACROSS_HIDDEN_COPY);
                return SpacingRegion::new(bounds, spacing, spacing);
            }
        };
        let margin = FEATURE_MARGIN_PER_DEPTH * self.default_depth + FEATURE_MARGIN_PER_HEIGHT * bounds.size().y;
        SpacingRegion::new(bounds.expand(Vec3::splat(margin)), spacing, max_spacing)
    }
}
