//! One axis of a non-uniform rectilinear grid.

/// The maximum count of uniform cells across the obstacles. It bounds the cost of wide scenes.
const MAX_CORE_CELL_COUNT: f32 = 100.0;
/// The uniform cells that pad the obstacles, one on each side.
const PADDING_CELL_COUNT: f32 = 2.0;

/// The cells along one axis. The interior cells have the indices `1..=cell_count`.
#[derive(Clone)]
pub struct Axis {
    pub cell_count: usize,
    /// The coordinate of each cell's lower face, followed by the upper face of the last cell.
    pub faces: Vec<f32>,
    pub centres: Vec<f32>,
}

impl Axis {
    /// Adds the ghost cells, which hold the far field: one before the interior cells between `faces` and two after them.
    pub fn from_faces(mut faces: Vec<f32>) -> Self {
        let cell_count = faces.len() - 1;
        let last_width = faces[cell_count] - faces[cell_count - 1];
        faces.extend([faces[cell_count] + last_width, faces[cell_count] + 2.0 * last_width]);
        faces.insert(0, 2.0 * faces[0] - faces[1]);
        let centres = faces.array_windows().map(|[lower, upper]| lower.midpoint(*upper)).collect();
        Self { cell_count, centres, faces }
    }

    /// Covers `core` with uniform cells of about `cell_width`, and the rest of `domain` with cells that widen by
    /// `growth_rates` per unit of distance below and above `core`.
    pub fn build_stretched(core: [f32; 2], cell_width: f32, domain: [f32; 2], growth_rates: [f32; 2]) -> Self {
        let core_length = core[1] - core[0];
        let uniform_count = (core_length / cell_width).ceil().min(MAX_CORE_CELL_COUNT) + PADDING_CELL_COUNT;
        let cell_width = cell_width.max(core_length / (uniform_count - PADDING_CELL_COUNT).max(1.0));
        let uniform_start = core[0].midpoint(core[1]) - 0.5 * uniform_count * cell_width;
        let uniform_end = uniform_start + uniform_count * cell_width;
        let iter_offsets = |extent: f32, growth_rate: f32| {
            generate_face_offsets(extent, move |offset| cell_width + growth_rate * (offset + cell_width)).into_iter()
        };
        let lower_faces =
            iter_offsets(uniform_start - domain[0], growth_rates[0]).rev().map(|offset| uniform_start - offset);
        let uniform_faces = (1..uniform_count as usize).map(|face| uniform_start + face as f32 * cell_width);
        let upper_faces = iter_offsets(domain[1] - uniform_end, growth_rates[1]).map(|offset| uniform_end + offset);
        Self::from_faces(lower_faces.chain(uniform_faces).chain(upper_faces).collect())
    }

    pub fn get_width(&self, cell: usize) -> f32 {
        self.faces[cell + 1] - self.faces[cell]
    }

    /// The distance between the centres of `cell - 1` and `cell`.
    pub fn get_centre_distance(&self, cell: usize) -> f32 {
        self.centres[cell] - self.centres[cell - 1]
    }

    /// The cell in `0..=cell_count` whose centre precedes `coordinate`, and the parameter `t` towards the next centre.
    pub fn find_interval(&self, coordinate: f32) -> (usize, f32) {
        let next_cell = self.centres[1..=self.cell_count].partition_point(|&centre| centre <= coordinate) + 1;
        let t = (coordinate - self.centres[next_cell - 1]) / self.get_centre_distance(next_cell);
        (next_cell - 1, t.clamp(0.0, 1.0))
    }

    /// The three cells around `coordinate` with quadratic B-spline weights, which interpolate without creases.
    pub fn compute_spline_weights(&self, coordinate: f32) -> [(usize, f32); 3] {
        let (lower_cell, t) = self.find_interval(coordinate);
        let (nearest_cell, offset) = if t < 0.5 { (lower_cell, t) } else { (lower_cell + 1, t - 1.0) };
        [
            (nearest_cell.saturating_sub(1), 0.5 * (0.5 - offset).powi(2)),
            (nearest_cell, 0.75 - offset * offset),
            (nearest_cell + 1, 0.5 * (0.5 + offset).powi(2)),
        ]
    }
}

/// Face offsets from 0 to the first one at or beyond `extent`. `compute_width` maps a cell's offset to its width.
pub fn generate_face_offsets(extent: f32, compute_width: impl Fn(f32) -> f32) -> Vec<f32> {
    std::iter::successors(Some(0.0), |&offset| (offset < extent).then(|| offset + compute_width(offset))).collect()
}
