//! The repeats of `--convergence`, and the error bars that they give.

use snowlay::terrain::Heightmap;

use crate::common::assertions::{assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::fixtures::{YARD, write_terrain};

#[test]
fn an_error_is_the_largest_difference_of_a_repeat() {
    let directory = TestDirectory::with_yard();
    let command = "sweep yard.obj -o out --renders 0 --material sand --depth 20cm --detail 16cm --aor 30,90";
    directory.run_snowlay(command);
    assert_contains(&directory.run_snowlay(&format!("{command} --convergence")).stderr, "8 done now, 2 kept");
    let (rows, repeats) = (directory.read_table("out/runs.csv"), directory.read_table("out/convergence.csv"));
    assert_eq!((rows.len(), repeats.len()), (2, 10));
    for (row, repeats) in rows.iter().zip(repeats.chunks(5)) {
        let differences =
            repeats.iter().map(|repeat| (repeat.get_number("resting_m3") - row.get_number("resting_m3")).abs());
        assert!(row.get_number("resting_m3_error") > 0.0);
        // The tables have eight digits.
        assert_near(row.get_number("resting_m3_error"), differences.fold(0.0, f64::max), 1e-6);
        for repeat in repeats {
            assert_eq!(repeat.get_text("base_run"), row.get_text("run"));
            assert_near(repeat.get_number("spacing_m"), 0.16 * repeat.get_number("spacing_factor"), 1e-6);
        }
    }
    assert_contains(&directory.read_text("out/plots/resting_m3-vs-aor.svg"), "m-3 0h6");
    assert_contains(&directory.read_text("out/report.html"), " ± ");
}

#[test]
fn the_ground_the_wind_the_sky_map_and_the_probes_rotate_with_the_scene() {
    let directory = TestDirectory::new();
    // The yard with Z up, far from the origin, so that a wrong centre of rotation would move everything off it.
    let convert_line = |line: &str| match line.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<f64>>()[..]
    {
        [x, y, z] => format!("v {} {} {y}\n", x + 100.0, 50.0 - z),
        _ => format!("{line}\n"),
    };
    directory.write("yard.obj", YARD.lines().map(convert_line).collect::<String>());
    image::GrayImage::from_fn(8, 8, |x, _| [if x < 2 { 102 } else { 255 }].into())
        .save(directory.join("sky.png"))
        .unwrap();
    // Flakes from the south fall at 45°, so the shelf shades the ground from 0.2 m south to 0.8 m north of the centre.
    let probes = [("dim", "97.9, 48"), ("open", "102.1, 52.1"), ("shaded", "100.85, 50.5")];
    let probes = probes.map(|(name, at)| format!("[[probe]]\nname = '{name}'\nat = [{at}]\n")).concat();
    let weather = "sky-map = 'sky.png'\nwind = 3\nwind-from = 180\nwind-model = 'uniform'";
    directory.write("turn.toml", format!("scene = 'yard.obj'\nup = 'z'\nground = 1\n{weather}\n{probes}"));
    directory.run_snowlay(
        "sweep turn.toml -o out --renders 0 --convergence --material sand --aor 90 --depth 0.1 --detail 0.14 --flakes 8",
    );
    for (row, expected_depth) in directory.read_table("out/probes.csv").iter().zip([0.04, 0.1, 0.0]) {
        // The wind's turbulence blurs the shadow.
        assert_near(row.get_number("depth_m"), expected_depth, 0.015);
        assert_near(row.get_number("depth_m_error"), 0.0, 0.015);
    }
    // Each outline is accurate to half a cell on each side of the 5 m. A ground around the rotated yard has 56% more.
    let row = &directory.read_table("out/runs.csv")[0];
    assert_near(row.get_number("fallen_m3_error") / row.get_number("fallen_m3"), 0.0, 4.0 * 0.14 / 5.0);
}

#[test]
fn the_sun_and_the_snowfall_pattern_rotate_with_a_terrain() {
    let directory = TestDirectory::new();
    let terrain = write_terrain(&directory, [13, 13], |column, _| column);
    let weights = (0..terrain.heights.len()).map(|cell| if cell / 13 < 4 { 2.0 } else { 1.0 });
    Heightmap::new(terrain.grid, weights.collect()).write(&directory.join("snowfall.tif")).unwrap();
    let weather = "snowfall-map = 'snowfall.tif'\nsnowfall-gradient-east = 40\nmelt = 0.2\nsun-from = 200";
    let probes = "[[probe]]\nname = 'north'\nat = [4, -9]\n[[probe]]\nname = 'south'\nat = [-9, -1]";
    directory.write("turn.toml", format!("scene = 'terrain.tif'\n{weather}\n{probes}"));
    directory
        .run_snowlay("sweep turn.toml -o out --renders 0 --convergence --material sand --aor 90 --depth 1 --detail 1");
    let rows = directory.read_table("out/probes.csv");
    assert!(rows[0].get_number("depth_m") > 2.0 * rows[1].get_number("depth_m"));
    // The fields are smooth at the probes. Only interpolation remains.
    rows.iter().for_each(|row| assert_near(row.get_number("depth_m_error"), 0.0, 0.01));
}
