//! The scalar results of a run, which the tables list and the report plots.

use super::labels::format_title;
use super::observations::Agreement;
use super::record::Measured;
use super::rows::{Row, has_first_layout};
use super::sweep::Sweep;
use crate::pipeline::{Mass, Statistics};

/// The section of the report that a measure belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Cover,
    Volume,
    Depth,
    Observations,
    Probes,
    Objects,
    /// The cost of a run, which has no error estimate.
    Effort,
}

type Getter = Box<dyn Fn(&Row<'_>) -> Option<f64>>;

pub(super) struct Measure {
    pub topic: Topic,
    pub column: String,
    pub name: String,
    pub unit: &'static str,
    pub get_value: Getter,
}

impl Measure {
    pub fn new(
        topic: Topic,
        [column, name]: [&str; 2],
        unit: &'static str,
        get_value: impl Fn(&Row<'_>) -> Option<f64> + 'static,
    ) -> Self {
        Self { topic, column: column.to_owned(), name: name.to_owned(), unit, get_value: Box::new(get_value) }
    }

    fn from_field(topic: Topic, names: [&str; 2], unit: &'static str, get_field: fn(&Measured) -> Option<f64>) -> Self {
        Self::new(topic, names, unit, move |row| get_field(row.get_measured()?))
    }

    pub fn format_title(&self) -> String {
        format_title(&self.name, self.unit)
    }

    pub fn estimate_error(&self, row: &Row<'_>) -> Option<f64> {
        row.estimate_error(&self.get_value).filter(|_| self.topic != Topic::Effort)
    }
}

/// Returns the measures in the order of the columns of `runs.csv`.
pub(super) fn list_measures(sweep: &Sweep, rows: &[Row<'_>]) -> Vec<Measure> {
    let mut measures = Vec::from(list_cover_measures());
    measures.extend(list_volume_measures());
    measures.extend((!has_first_layout(rows)).then(create_water_equivalent_measure));
    measures.extend(list_depth_measures());
    measures.extend(sweep.experiment.observed.iter().flat_map(|_| list_agreement_measures()));
    measures.extend(list_effort_measures());
    measures
}

fn list_cover_measures() -> [Measure; 3] {
    let create_measure = |names, unit, get_field| Measure::from_field(Topic::Cover, names, unit, get_field);
    [
        create_measure(["covered_area_m2", "Covered area"], "m²", |run| Some(run.statistics.covered_area)),
        create_measure(["slope_reached_deg", "Slope reached"], "°", |run| run.statistics.slope),
        create_measure(["slope_p99_deg", "Slope, 99th percentile"], "°", |run| run.statistics.steep_slope),
    ]
}

fn list_volume_measures() -> [Measure; 7] {
    let create_measure = |names, get_field| Measure::from_field(Topic::Volume, names, "m³", get_field);
    [
        create_measure(["resting_m3", "Volume at rest"], |run| Some(run.report.volume.resting)),
        create_measure(["moved_m3", "Volume moved"], |run| Some(run.statistics.moved)),
        create_measure(["left_scene_m3", "Volume that left the scene"], |run| Some(run.report.volume.left_scene)),
        create_measure(["dusting_m3", "Volume of dusting"], |run| Some(run.report.volume.dusting)),
        create_measure(["melted_m3", "Volume melted"], |run| Some(run.report.volume.melted)),
        create_measure(["fallen_m3", "Volume fallen"], |run| Some(run.report.volume.fallen)),
        Measure::new(Topic::Volume, ["resting_mass_kg", "Mass at rest"], "kg", |row| Some(compute_mass(row)?.resting)),
    ]
}

fn create_water_equivalent_measure() -> Measure {
    let get_value = |row: &Row<'_>| Some(compute_mass(row)?.water_equivalent);
    Measure::new(Topic::Volume, ["water_equivalent_m", "Water equivalent"], "m", get_value)
}

fn compute_mass(row: &Row<'_>) -> Option<Mass> {
    let measured = row.get_measured()?;
    Some(measured.report.mass.unwrap_or_else(|| Mass::new(&measured.report.volume, &measured.loads, row.get_density())))
}

fn list_depth_measures() -> impl Iterator<Item = Measure> {
    let mean = Measure::from_field(Topic::Depth, ["depth_mean_m", "Mean depth"], "m", |run| run.statistics.mean_depth);
    let create_percentile_measure = |(index, percentile): (usize, f64)| {
        let (column, name) = match percentile {
            100.0 => ("depth_max_m".to_owned(), "Maximum depth".to_owned()),
            _ => (format!("depth_p{percentile:02}_m"), format!("Depth, {percentile}th percentile")),
        };
        Measure::new(Topic::Depth, [&column, &name], "m", move |row| {
            Some(row.get_measured()?.statistics.depths?[index])
        })
    };
    std::iter::once(mean).chain(Statistics::PERCENTILES.into_iter().enumerate().map(create_percentile_measure))
}

fn list_agreement_measures() -> [Measure; 3] {
    let create_measure = |names, unit, get_field: fn(&Agreement) -> Option<f64>| {
        Measure::new(Topic::Observations, names, unit, move |row| get_field(row.get_measured()?.agreement.as_ref()?))
    };
    [
        create_measure(["bias_m", "Bias"], "m", |agreement| Some(agreement.bias)),
        create_measure(["rmse_m", "RMSE"], "m", |agreement| Some(agreement.rmse)),
        create_measure(["correlation", "Correlation"], "", |agreement| agreement.correlation),
    ]
}

fn list_effort_measures() -> [Measure; 4] {
    let create_measure = |names, unit, get_field| Measure::from_field(Topic::Effort, names, unit, get_field);
    [
        create_measure(["sites", "Sites"], "", |run| Some(run.report.sites.count as f64)),
        create_measure(["spacing_m", "Spacing achieved"], "m", |run| Some(run.report.sites.spacing)),
        create_measure(["passes", "Passes"], "", |run| Some(run.report.settling.passes as f64)),
        create_measure(["time_s", "Time"], "s", |run| Some(run.seconds)),
    ]
}
