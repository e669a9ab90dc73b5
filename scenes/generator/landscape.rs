//! Ridges and valleys as a function of position. The tests and benchmarks of contour maps use it too.

/// Returns ridged fractal noise from about 0 to 1. The ridges of the first octave are about one unit apart.
pub fn sample_ridged_noise(x: f64, y: f64, octave_count: u32) -> f64 {
    let (mut position, mut sum, mut weight) = ([x, y], 0.0, 0.55);
    for _ in 0..octave_count {
        sum += weight * (1.0 - sample_gradient_noise(position).hypot(0.06)).powi(2);
        // Each octave is rotated, to avoid axis-aligned artifacts.
        position = [1.6 * position[0] - 1.2 * position[1] + 3.1, 1.2 * position[0] + 1.6 * position[1] + 1.7];
        weight *= 0.42;
    }
    sum
}

/// Returns gradient noise from about -1 to 1, with a random gradient at each integer position.
fn sample_gradient_noise([x, y]: [f64; 2]) -> f64 {
    let compute_corner_term = |column: f64, row: f64| {
        let key = (column as i64).wrapping_mul(73_856_093) ^ (row as i64).wrapping_mul(19_349_663);
        let mixed = (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).to_be_bytes();
        let [east, north] = [bits[0], bits[1]].map(|byte| f64::from(byte) / 64.0 - 2.0);
        let fade = |offset: f64| 1.0 - offset * offset * (3.0 - 2.0 * offset.abs());
        (east * (x - column) + north * (y - row)) * fade(x - column) * fade(y - row)
    };
    let (column, row) = (x.floor(), y.floor());
    [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
        .iter()
        .map(|step| compute_corner_term(column + step[0], row + step[1]))
        .sum()
}
