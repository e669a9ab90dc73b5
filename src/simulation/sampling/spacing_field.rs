//! The finest site spacing as a function of the horizontal position.
//!
//! The spacing at x is the minimum over all regions r of `s_r(x) + GRADING * distance(x, r)`. `s_r(x)` is the region's
//! own spacing, raised towards its `max_spacing` with the distance from the nearest viewpoint. Lengths are in metres.

use glam::{Vec2, Vec3Swizzles};

use crate::math::{Bounds, Rectangle};

/// The growth of the spacing per metre of distance from a region. Tuned by eye.
const GRADING: f32 = 1.0 / 40.0;
/// The spacing per metre of distance from a viewpoint: about five pixels of a 2K image with a 50° field of view.
pub const SPACING_PER_VIEW_DISTANCE: f32 = 1.0 / 400.0;
/// The minimum spacing as a fraction of the largest coordinate, which is 32 to 64 units in the last place of `f32`.
const MIN_RELATIVE_SPACING: f32 = 1.0 / 262_144.0;
/// Under a budget, priority regions stay at their spacing until all other regions are coarser by this factor.
const PRIORITY_FACTOR: f32 = 4.0;
/// The field is integrated as a constant over a tile whose longer side is at most this many of its finest spacings.
/// The grading changes the spacing across such a tile by less than a factor of two.
const MAX_TILE_SIDE: f32 = 32.0;

/// A horizontal rectangle that requires a spacing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpacingRegion {
    min: Vec2,
    max: Vec2,
    spacing: f32,
    /// The spacing that still resolves the region when it is far from all viewpoints.
    max_spacing: f32,
}

impl SpacingRegion {
    pub fn new(bounds: Bounds, spacing: f32, max_spacing: f32) -> Self {
        Self { min: bounds.min.xz(), max: bounds.max.xz(), spacing, max_spacing }
    }

    /// Returns a region whose spacing is a lower bound on that of both.
    fn merge(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            spacing: self.spacing.min(other.spacing),
            max_spacing: self.max_spacing.min(other.max_spacing),
        }
    }

    /// Whether this region is larger than `other`, and requires at least as fine a spacing everywhere.
    fn dominates(&self, other: &Self, has_viewpoints: bool) -> bool {
        (self.min.cmple(other.min) & self.max.cmpge(other.max)).all()
            && (self.min, self.max) != (other.min, other.max)
            && self.spacing <= other.spacing
            && (!has_viewpoints || self.max_spacing <= other.max_spacing)
    }

    fn compute_distance(&self, xz: Vec2) -> f32 {
        xz.distance(xz.clamp(self.min, self.max))
    }
}

/// A balanced binary tree of regions in depth-first order. A subtree over n regions has 2n − 1 nodes.
#[derive(Clone, Default, PartialEq)]
struct RegionTree {
    nodes: Vec<SpacingRegion>,
}

impl RegionTree {
    fn new(mut regions: Vec<SpacingRegion>) -> Self {
        let mut tree = Self::default();
        tree.append_subtree(&mut regions);
        tree
    }

    fn append_subtree(&mut self, regions: &mut [SpacingRegion]) {
        let Some(root) = regions.iter().copied().reduce(SpacingRegion::merge) else { return };
        self.nodes.push(root);
        if regions.len() > 1 {
            let axis = (root.max - root.min).max_position();
            let get_centre = |region: &SpacingRegion| region.min[axis] + region.max[axis];
            regions.select_nth_unstable_by(regions.len() / 2, |a, b| get_centre(a).total_cmp(&get_centre(b)));
            let (left, right) = regions.split_at_mut(regions.len() / 2);
            self.append_subtree(left);
            self.append_subtree(right);
        }
    }

    /// Minimises `compute_cost` over the regions by branch and bound. Merging regions must not increase it.
    fn find_min_cost(&self, compute_cost: impl Fn(&SpacingRegion) -> f32) -> f32 {
        let mut min_cost = f32::INFINITY;
        if let Some(root) = self.nodes.first() {
            search_subtree(&self.nodes, compute_cost(root), &compute_cost, &mut min_cost);
        }
        min_cost
    }
}

fn search_subtree(
    nodes: &[SpacingRegion],
    lower_bound: f32,
    compute_cost: &impl Fn(&SpacingRegion) -> f32,
    min_cost: &mut f32,
) {
    if lower_bound >= *min_cost {
        return;
    }
    if nodes.len() == 1 {
        *min_cost = lower_bound;
        return;
    }
    let left_region_count = nodes.len().div_ceil(2) / 2;
    let (left, right) = nodes[1..].split_at(2 * left_region_count - 1);
    let mut children = [left, right].map(|child| (child, compute_cost(&child[0])));
    if children[1].1 < children[0].1 {
        children.reverse();
    }
    for (child, lower_bound) in children {
        search_subtree(child, lower_bound, compute_cost, min_cost);
    }
}

/// The spacings that the priority regions and the other regions require at one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LocalSpacing {
    priority: f32,
    background: f32,
}

impl LocalSpacing {
    /// Returns the spacing when a budget has coarsened the background by the factor `coarsening`.
    pub fn coarsen(self, coarsening: f32) -> f32 {
        (self.background * coarsening).min(self.priority * (coarsening / PRIORITY_FACTOR).max(1.0))
    }

    /// Inverts [`coarsen`](Self::coarsen): returns the coarsening below which the spacing is less than `length`.
    pub fn find_coarsening(self, length: f32) -> f32 {
        let priority_coarsening = if length > self.priority { PRIORITY_FACTOR * length / self.priority } else { 0.0 };
        priority_coarsening.max(length / self.background)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct SpacingField {
    /// The unit of the lattice. No spacing is smaller.
    min_spacing: f32,
    priority_regions: RegionTree,
    background_regions: RegionTree,
    viewpoints: RegionTree,
    /// The background regions in which every cell is split down to their spacing.
    required_regions: RegionTree,
    /// If there are any, the spacing is no finer than they require, with `restriction_grading` around them.
    restriction: RegionTree,
    restriction_grading: f32,
    /// In a tiled run, the part of the scene that this tile accounts for. The rest is its halo.
    core: Option<Rectangle>,
}

impl SpacingField {
    /// The `spacing` of a region in `viewpoints` is the finest that this viewpoint requires.
    pub fn new(
        min_spacing: f32,
        priority_regions: Vec<SpacingRegion>,
        mut background_regions: Vec<SpacingRegion>,
        viewpoints: Vec<SpacingRegion>,
    ) -> Self {
        // The objects on a plot change nothing, but each query would search among them.
        let (all_regions, has_viewpoints) = (RegionTree::new(background_regions.clone()), !viewpoints.is_empty());
        background_regions.retain(|region| {
            let compute_cost =
                |other: &SpacingRegion| if other.dominates(region, has_viewpoints) { 0.0 } else { f32::INFINITY };
            all_regions.find_min_cost(compute_cost) > 0.0
        });
        let [priority_regions, background_regions, viewpoints] =
            [priority_regions, background_regions, viewpoints].map(RegionTree::new);
        Self { min_spacing, priority_regions, background_regions, viewpoints, ..Self::default() }
    }

    /// Returns a field that is no finer than `regions`, whose spacing grows by `grading` per metre of distance.
    pub fn restrict(&self, regions: Vec<SpacingRegion>, grading: f32, core: Option<Rectangle>) -> Self {
        Self { restriction: RegionTree::new(regions), restriction_grading: grading, core, ..self.clone() }
    }

    /// Whether `xz` is outside the core of a tile.
    pub fn is_in_halo(&self, xz: Vec2) -> bool {
        self.core.is_some_and(|core| !core.contains_point(xz))
    }

    pub fn sample_spacing(&self, xz: Vec2) -> f32 {
        self.sample(xz, 0.0).coarsen(1.0)
    }

    pub fn set_required_regions(&mut self, regions: Vec<SpacingRegion>) {
        self.required_regions = RegionTree::new(regions);
    }

    /// Returns the finest spacing of the required regions within `radius` of `xz`, or infinity.
    pub(super) fn find_required_spacing(&self, xz: Vec2, radius: f32) -> f32 {
        self.required_regions
            .find_min_cost(|region| if region.compute_distance(xz) <= radius { region.spacing } else { f32::INFINITY })
    }

    /// Returns the integral of 1 / spacing² over the XZ extent of `bounds`. It stops once that exceeds `max_count`.
    pub fn count_cells(&self, bounds: Bounds, max_count: f64) -> f64 {
        let mut cell_count = 0.0;
        for tile in self.iter_rectangles(bounds, MAX_TILE_SIDE) {
            cell_count += f64::from((tile.size() / self.sample_spacing(tile.centre())).element_product());
            if cell_count > max_count {
                break;
            }
        }
        cell_count
    }

    /// Bisects the XZ extent of `bounds` into rectangles whose longer side is at most `max_side` of their finest spacings.
    pub fn iter_rectangles(&self, bounds: Bounds, max_side: f32) -> impl Iterator<Item = Rectangle> {
        let mut pending = vec![Rectangle::from_bounds(bounds)];
        std::iter::from_fn(move || {
            loop {
                let rectangle = pending.pop()?;
                let (centre, size) = (rectangle.centre(), rectangle.size());
                if size.max_element() <= max_side * self.sample(centre, 0.5 * size.length()).coarsen(1.0) {
                    return Some(rectangle);
                }
                pending.extend(rectangle.split(size.max_position(), centre[size.max_position()]));
            }
        })
    }

    /// Returns the factor by which `coarsening` multiplies the spacing of the finest regions.
    pub(super) fn compute_min_factor(&self, coarsening: f32) -> f32 {
        let priority = if self.priority_regions.nodes.is_empty() { f32::INFINITY } else { 1.0 };
        LocalSpacing { priority, background: 1.0 }.coarsen(coarsening)
    }

    /// As [`sample`](Self::sample), given the spacing at some point within `radius`. The finest one saves the search.
    pub(super) fn sample_with_bound(&self, xz: Vec2, radius: f32, known_spacing: f32) -> LocalSpacing {
        if known_spacing == self.min_spacing && self.priority_regions.nodes.is_empty() {
            return LocalSpacing { priority: f32::INFINITY, background: known_spacing };
        }
        self.sample(xz, radius)
    }

    /// Returns the minimum spacing within `radius` of `xz`.
    pub(super) fn sample(&self, xz: Vec2, radius: f32) -> LocalSpacing {
        let compute_distance = |region: &SpacingRegion| (region.compute_distance(xz) - radius).max(0.0);
        let mut view_spacing = 0.0;
        if !self.viewpoints.nodes.is_empty() {
            let compute_cost = |viewpoint: &SpacingRegion| {
                (SPACING_PER_VIEW_DISTANCE * compute_distance(viewpoint)).max(viewpoint.spacing)
            };
            view_spacing = round_to_lattice_level(self.viewpoints.find_min_cost(compute_cost), self.min_spacing);
        }
        let compute_spacing = |region: &SpacingRegion| {
            region.spacing.max(view_spacing.min(region.max_spacing)) + GRADING * compute_distance(region)
        };
        let mut min_spacing = self.min_spacing.max(MIN_RELATIVE_SPACING * (xz.abs().max_element() - radius));
        if !self.restriction.nodes.is_empty() {
            let compute_cost =
                |region: &SpacingRegion| region.spacing + self.restriction_grading * compute_distance(region);
            min_spacing = min_spacing.max(self.restriction.find_min_cost(compute_cost));
        }
        let [priority, background, required] =
            [&self.priority_regions, &self.background_regions, &self.required_regions]
                .map(|tree| tree.find_min_cost(|region| compute_spacing(region).max(min_spacing)));
        LocalSpacing { priority, background: background.min(required) }
    }
}

/// Rounds `spacing` to `lattice_spacing` times a power of two. The finest cells are then axis-aligned, which snapping
/// to thin features requires.
pub fn round_to_lattice_level(spacing: f32, lattice_spacing: f32) -> f32 {
    lattice_spacing * (spacing / lattice_spacing).log2().round().max(0.0).exp2()
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;
    use crate::math::from_xz;

    fn create_region(xz: Vec2, half_width: f32, spacing: f32, max_spacing: f32) -> SpacingRegion {
        SpacingRegion::new(
            Bounds::from_points([from_xz(xz, 0.0)]).expand(Vec3::splat(half_width)),
            spacing,
            max_spacing,
        )
    }

    #[test]
    fn tree_search_matches_brute_force() {
        let mut rng = Pcg32::seed_from_u64(1);
        for region_count in [1, 2, 3, 7, 100] {
            let mut sample_xz = || Vec2::from(rng.random::<[f32; 2]>()) * 1000.0;
            let regions: Vec<_> = (0..region_count)
                .map(|index| create_region(sample_xz(), [10.0, 150.0][index % 2], 0.1 + index as f32 * 0.03, 5.0))
                .collect();
            let field = SpacingField::new(0.1, Vec::new(), regions.clone(), Vec::new());
            for xz in (0..200).map(|_| sample_xz()) {
                let spacings = regions.iter().map(|region| region.spacing + GRADING * region.compute_distance(xz));
                assert_eq!(field.sample(xz, 0.0).coarsen(1.0), spacings.fold(f32::INFINITY, f32::min));
            }
        }
    }

    #[test]
    fn cell_count_matches_the_integral_of_a_graded_field() {
        let field = SpacingField::new(0.1, Vec::new(), vec![create_region(Vec2::ZERO, 0.0, 0.1, 0.1)], Vec::new());
        let strip = Bounds::from_points([Vec3::ZERO, Vec3::new(400.0, 0.0, 0.01)]);
        let expected = 0.01 / f64::from(GRADING) * (1.0 / 0.1 - 1.0 / (0.1 + 400.0 * f64::from(GRADING)));
        // The midpoint rule is up to 8% low on a tile over which the spacing grows by 80%.
        assert!((field.count_cells(strip, f64::INFINITY) / expected - 1.0).abs() < 0.08);
    }

    #[test]
    fn a_budget_coarsens_priority_regions_last() {
        let [focus, background] = [0.0, 500.0].map(|x| create_region(Vec2::X * x, 5.0, 0.1, 0.1));
        let field = SpacingField::new(0.1, vec![focus], vec![background], Vec::new());
        let sample_spacings = |coarsening| [0.0, 500.0].map(|x| field.sample(Vec2::X * x, 0.0).coarsen(coarsening));
        assert_eq!(sample_spacings(4.0), [0.1, 0.4]);
        assert_eq!(sample_spacings(8.0), [0.2, 0.8]);
        assert_eq!(field.sample(Vec2::ZERO, 0.0).find_coarsening(0.2), 8.0);
    }

    #[test]
    fn spacing_grows_with_the_view_distance_up_to_the_region_limit() {
        let viewpoint = create_region(Vec2::ZERO, 0.0, 0.01, 0.01);
        let field =
            SpacingField::new(0.01, Vec::new(), vec![create_region(Vec2::ZERO, 900.0, 0.01, 0.5)], vec![viewpoint]);
        let spacings = [1.0, 16.0, 64.0, 800.0].map(|x| field.sample(Vec2::X * x, 0.0).coarsen(1.0));
        assert_eq!(spacings, [0.01, 0.04, 0.16, 0.5]);
    }
}
