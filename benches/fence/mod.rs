//! The drifts of a 50% porous snow fence, compared with Tabler's field measurements (1980). Writes `docs/images/fence.svg`.

use std::error::Error;
use std::ops::Range;

use snowlay::internal::{Plot, Point, Series, Style};
use snowlay::scene::Scene;
use snowlay::{Length, Prepared, Settings};

/// The fence is 1 m tall, so lengths in metres are also in fence heights.
const HALF_WIDTH: f64 = 40.0;
const FIELD_RANGE: Range<f64> = -30.0..60.0;
const PLOT_RANGE: Range<f64> = -20.0..45.0;
const STATION_SPACING: f64 = 0.5;
/// A drift ends where it is thinner than this.
const MIN_DRIFT_DEPTH: f64 = 0.05;
/// The signed length and the depth of Tabler's windward and lee drifts.
const MEASURED_EXTENTS: [(f64, f64); 2] = [(-12.0, 0.5), (30.0, 1.2)];
/// The snowfall per layer in metres. It is small for `WIND_SPEED`, so that drifting dominates the deposit.
const LAYER_DEPTH: f64 = 0.0006;
const WIND_SPEED: f64 = 60.0;
const LAYER_COUNTS: [usize; 4] = [4, 16, 32, 64];

/// Downwind distances, and depths above the open field.
type Profile = Vec<(f64, f64)>;

pub fn run() {
    let scene = build_scene();
    let prepared = Prepared::new(&scene, &Settings::default()).expect("a scene");
    println!("layers   lee: length depth section   windward: length depth section");
    let profiles = LAYER_COUNTS.map(|layer_count| {
        let profile = simulate_profile(&prepared, layer_count);
        let [lee, windward] = [1.0, -1.0].map(|side| {
            let drift = || profile.iter().filter(|&&(x, depth)| x * side > 0.0 && depth > MIN_DRIFT_DEPTH);
            let (length, depth) = drift().fold((0.0, 0.0), |max, &(x, depth)| (x.abs().max(max.0), depth.max(max.1)));
            format!("{length:6.1} {depth:5.2} {:7.1}", drift().map(|(_, depth)| depth * STATION_SPACING).sum::<f64>())
        });
        println!("{layer_count:6} {lee:>27} {windward:>32}");
        profile
    });
    write_figure(&profiles).expect("a figure");
}

/// Builds level ground and five slats of 10 cm, each above a gap of 10 cm.
fn build_scene() -> Scene {
    let build_strip = |[x0, y0, x1, y1]: [f64; 4]| {
        [[x0, y0, -HALF_WIDTH], [x0, y0, HALF_WIDTH], [x1, y1, HALF_WIDTH], [x1, y1, -HALF_WIDTH]]
    };
    let slats = [0.1, 0.3, 0.5, 0.7, 0.9].map(|y| [0.0, y, 0.0, y + 0.1]);
    let positions: Vec<_> =
        slats.into_iter().chain([[FIELD_RANGE.start, 0.0, FIELD_RANGE.end, 0.0]]).flat_map(build_strip).collect();
    let triangles =
        (0..positions.len() as u32).step_by(4).flat_map(|a| [[a, a + 1, a + 2], [a, a + 2, a + 3]]).collect();
    Scene::from_mesh(positions, triangles)
}

/// Returns the mean profile over the middle third of the fence.
fn simulate_profile(prepared: &Prepared<'_>, layer_count: usize) -> Profile {
    let length = |metres: f64| Some(Length::from_metres(metres));
    let settings = Settings {
        depth: length(LAYER_DEPTH * layer_count as f64),
        detail: length(0.15),
        relief: length(0.0),
        flutter: length(0.0),
        wind: Some(WIND_SPEED),
        layers: Some(layer_count),
        ..Settings::default()
    };
    let sites = prepared.settle(&settings, &|_| {}).expect("snow").sites();
    // Far from the fence the sites are further apart than the stations, so each station takes a weighted mean.
    let sample_depth = |x: f64| {
        let central_sites = sites.iter().filter(|site| site.top.z.abs() < HALF_WIDTH / 3.0);
        let (volume, area) = central_sites.fold((0.0, 0.0), |(volume, area), site| {
            let radius = f64::from(site.area.sqrt()).max(STATION_SPACING);
            let weight = f64::from(site.area) * (1.0 - (site.top.x - x).abs() / radius).max(0.0) / radius;
            (volume + weight * f64::from(site.depth), area + weight)
        });
        volume / area
    };
    let stations = (0..).map(|station| FIELD_RANGE.start + 4.0 + STATION_SPACING * (f64::from(station) + 0.5));
    let open_field_depth = sample_depth(FIELD_RANGE.start + 4.0);
    stations.take_while(|&x| x < FIELD_RANGE.end - 10.0).map(|x| (x, sample_depth(x) - open_field_depth)).collect()
}

fn write_figure(profiles: &[Profile]) -> Result<(), Box<dyn Error>> {
    let create_series = |(profile, layer_count): (&Profile, usize)| Series {
        label: format!("{layer_count} layers"),
        style: Style::Line,
        points: profile.iter().copied().filter(|(x, _)| PLOT_RANGE.contains(x)).map(Point::from).collect(),
    };
    let mut series: Vec<Series> = profiles.iter().zip(LAYER_COUNTS).map(create_series).collect();
    // One rectangle for each drift. They meet at the fence.
    let outline = MEASURED_EXTENTS.into_iter().flat_map(|(x, depth)| [(0.0, 0.0), (x, 0.0), (x, depth), (0.0, depth)]);
    series.push(Series {
        label: "Tabler's extents".to_owned(),
        style: Style::Reference,
        points: outline.chain([(0.0, 0.0)]).map(Point::from).collect(),
    });
    let plot = Plot {
        x_title: "Distance downwind, in fence heights".to_owned(),
        y_title: "Depth, in fence heights".to_owned(),
        is_ordered: true,
        series,
        ..Plot::default()
    };
    Ok(std::fs::write("docs/images/fence.svg", plot.to_svg()?)?)
}
