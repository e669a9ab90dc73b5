//! Selects the plots of a sweep: each measure against each setting that varies, the transects and the slope classes.

use std::collections::BTreeMap;

use super::curves::{Curve, CurveGrouping, average_rows};
use super::plot::{Plot, Point, Series, Style};
use super::scale::compute_range;
use crate::experiment::labels::{
    format_quantity, format_setting_name, format_title, get_unit, round_to_digits, sanitize_file_stem,
    split_override_key,
};
use crate::experiment::measures::{Measure, Topic, list_measures};
use crate::experiment::probes::Probe;
use crate::experiment::rows::Row;
use crate::experiment::sweep::Sweep;

/// More curves than these cannot be distinguished, with and without markers.
const MAX_CURVE_COUNT: usize = 12;
const MAX_PROFILE_COUNT: usize = 8;
/// The limit on the plotted objects of a scene, which are those with the most snow.
const MAX_OBJECT_COUNT: usize = 12;
/// The seed and the position of the lattice change a measure by up to about this fraction of its value.
const RELATIVE_NOISE: f64 = 0.01;
/// A volume or a depth is negligible below this fraction of the snowfall's, and a slope below this fraction of 90°.
const NEGLIGIBLE_FRACTION: f64 = 1e-4;
/// The main result is plotted even if it is constant.
const MAIN_COLUMN: &str = "resting_m3";
/// A run's time depends on the cache and on the concurrent runs, and not only on its settings.
const UNPLOTTED_COLUMN: &str = "time_s";
const TOPICS: [(Topic, &str); 7] = [
    (Topic::Observations, "Agreement with observations"),
    (Topic::Volume, "Volume"),
    (Topic::Objects, "Objects"),
    (Topic::Cover, "Cover"),
    (Topic::Depth, "Depth"),
    (Topic::Probes, "Probes"),
    (Topic::Effort, "Effort"),
];

pub(super) struct Figure {
    pub file_stem: String,
    pub plot: Plot,
    pub omitted_curve_count: usize,
}

#[derive(Default)]
pub(super) struct Section {
    pub heading: String,
    pub figures: Vec<Figure>,
    /// The title and the mean value of each measure that is not plotted, because it changes only by noise.
    pub constant_measures: Vec<(String, String)>,
}

pub(super) fn build_sections(sweep: &Sweep, rows: &[Row<'_>]) -> Vec<Section> {
    let builder = FigureBuilder { sweep, rows };
    let mut measures = list_measures(sweep, rows);
    measures.retain(|measure| measure.column != UNPLOTTED_COLUMN);
    measures.extend(sweep.experiment.probes.iter().enumerate().map(create_probe_measure));
    measures.extend(builder.list_object_measures());
    // Seeds are averaged, unless nothing else varies. `None` is the axis of scenes.
    let seed_axis = sweep.find_seed_axis();
    let mut x_axes: Vec<Option<usize>> =
        (0..sweep.axes.len()).rev().map(Some).filter(|&axis| axis != seed_axis).collect();
    if x_axes.is_empty() {
        x_axes.push(seed_axis.filter(|_| sweep.scene_names.len() == 1));
    }
    let mut sections = Vec::new();
    for &x_axis in &x_axes {
        for (topic, heading) in TOPICS {
            let suffix =
                if x_axes.len() > 1 { format!(" against {}", builder.get_axis_key(x_axis)) } else { String::new() };
            let topic_measures = measures.iter().filter(|measure| measure.topic == topic);
            sections.push(builder.build_section(format!("{heading}{suffix}"), topic_measures, x_axis));
        }
    }
    for (heading, figures) in
        [("Transects", builder.plot_transects()), ("Depth by slope", builder.plot_slope_classes())]
    {
        sections.push(Section { heading: heading.to_owned(), figures, ..Section::default() });
    }
    sections.retain(|section| !section.figures.is_empty() || !section.constant_measures.is_empty());
    sections
}

fn create_probe_measure((index, probe): (usize, &Probe)) -> Measure {
    let (column, name) =
        (format!("probe{}_{}", index + 1, sanitize_file_stem(&probe.name)), format!("Depth at {}", probe.name));
    Measure::new(Topic::Probes, [&column, &name], "m", move |row| {
        row.get_measured()?.readings.get(index)?.first()?.depth
    })
}

/// Whether all points have values, and these differ by less than the noise or have bars that all overlap.
fn is_constant(plot: &Plot, negligible_value: f64) -> bool {
    let points = || plot.series.iter().flat_map(|series| &series.points);
    if points().any(|point| point.y.is_none()) {
        return false;
    }
    let [min, max] = compute_range(points().filter_map(|point| point.y));
    let bars = || points().filter_map(|point| point.spread.or(point.y.map(|y| [y; 2])));
    let ([_, max_lower_bound], [min_upper_bound, _]) =
        (compute_range(bars().map(|[lower, _]| lower)), compute_range(bars().map(|[_, upper]| upper)));
    max - min <= (RELATIVE_NOISE * min.abs().max(max.abs())).max(negligible_value) || max_lower_bound <= min_upper_bound
}

struct FigureBuilder<'a> {
    sweep: &'a Sweep,
    rows: &'a [Row<'a>],
}

impl<'a> FigureBuilder<'a> {
    fn get_axis_key(&self, axis: Option<usize>) -> &str {
        axis.map_or("scene", |axis| &self.sweep.axes[axis].key)
    }

    fn build_section<'m>(
        &self,
        heading: String,
        measures: impl Iterator<Item = &'m Measure>,
        x_axis: Option<usize>,
    ) -> Section {
        let mut section = Section { heading, ..Section::default() };
        for measure in measures {
            let Some(figure) = self.plot_measure(measure, x_axis) else { continue };
            if measure.column != MAIN_COLUMN && is_constant(&figure.plot, self.compute_negligible_value(measure)) {
                let values: Vec<f64> = self.rows.iter().filter_map(&measure.get_value).collect();
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                let mean =
                    if mean.abs() < self.compute_negligible_value(measure) { 0.0 } else { round_to_digits(mean, 3) };
                section.constant_measures.push((measure.format_title(), mean.to_string()));
            } else {
                section.figures.push(figure);
            }
        }
        section
    }

    fn compute_negligible_value(&self, measure: &Measure) -> f64 {
        let get_scale = |row: &Row<'_>| match (measure.topic, measure.unit) {
            (Topic::Volume, "m³") => Some(row.get_measured()?.report.volume.fallen),
            (Topic::Depth | Topic::Probes | Topic::Observations, "m") => Some(row.get_settings().depth?.metres()),
            (_, "°") => Some(90.0),
            _ => None,
        };
        NEGLIGIBLE_FRACTION * compute_range(self.rows.iter().filter_map(get_scale))[0]
    }

    /// Returns `None` if no run has a value.
    fn plot_measure(&self, measure: &Measure, x_axis: Option<usize>) -> Option<Figure> {
        let (sweep, key) = (self.sweep, self.get_axis_key(x_axis));
        let is_separating = |&axis: &usize| Some(axis) != x_axis && Some(axis) != sweep.find_seed_axis();
        let grouping = CurveGrouping {
            sweep,
            is_split_by_scene: x_axis.is_some() && sweep.scene_names.len() > 1,
            axis_indices: (0..sweep.axes.len()).filter(is_separating).collect(),
        };
        let mut has_value = vec![false; sweep.scene_names.len()];
        self.rows.iter().for_each(|row| has_value[row.run.scene] |= (measure.get_value)(row).is_some());
        let curve_set = grouping.group_rows(self.rows.iter().filter(|row| has_value[row.run.scene]), MAX_CURVE_COUNT);

        let axis_values = x_axis.map(|axis| &sweep.axes[axis].values);
        let numbers: Option<Vec<f64>> =
            axis_values.and_then(|values| values.iter().map(|value| value.as_f64()).collect());
        let get_x = |row: &Row<'_>| {
            let index = x_axis.map_or(row.run.scene, |axis| row.run.value_indices[axis]);
            numbers.as_ref().map_or(index as f64, |numbers| numbers[index])
        };
        let create_series = |Curve { label, mut rows }: Curve<'_>| {
            rows.sort_by(|a, b| get_x(a).total_cmp(&get_x(b)));
            let average_seeds = |rows: &[&Row<'_>]| {
                average_rows(get_x(rows[0]), rows, &measure.get_value, measure.topic != Topic::Effort)
            };
            Series {
                label,
                style: Style::Markers,
                points: rows.chunk_by(|a, b| get_x(a) == get_x(b)).map(average_seeds).collect(),
            }
        };
        let plot = Plot {
            x_title: format_title(&format_setting_name(key), get_unit(key).symbol),
            y_title: measure.format_title(),
            categories: match axis_values {
                _ if numbers.is_some() => Vec::new(),
                Some(values) => values.iter().map(|value| format_quantity(key, value)).collect(),
                None => sweep.scene_names.clone(),
            },
            is_ordered: curve_set.is_ordered,
            series: curve_set.curves.into_iter().map(create_series).collect(),
        };
        let file_stem = match (x_axis, split_override_key(key)) {
            // Different patterns may be equal once they are sanitised.
            (Some(axis), Some(_)) => format!("{}-vs-{axis}-{}", measure.column, sanitize_file_stem(key)),
            _ => format!("{}-vs-{key}", measure.column),
        };
        (!plot.series.is_empty()).then_some(Figure { file_stem, plot, omitted_curve_count: curve_set.omitted_count })
    }

    /// Returns the volume, the fraction of the fall and the mean load of the objects with the most snow.
    fn list_object_measures(&self) -> Vec<Measure> {
        type ObjectGetter = fn(&Row<'_>, usize) -> Option<f64>;
        let quantities: [(&str, &str, &'static str, ObjectGetter); 3] = [
            ("volume", "Volume on", "m³", |row, object| Some(row.find_load(object)?.volume)),
            ("fraction", "Fraction of the fall on", "", |row, object| row.compute_fall_fraction(object)),
            ("load", "Mean load on", "kPa", |row, object| Some(row.compute_object_load(object)?.mean_load)),
        ];
        let objects = (0..self.sweep.scene_names.len()).flat_map(|scene_index| {
            self.rank_objects(scene_index).into_iter().map(move |(object, name)| (scene_index, object, name))
        });
        let mut measures = Vec::new();
        for (rank, (scene_index, object, name)) in (1..).zip(objects) {
            let name = if name.is_empty() { &self.sweep.scene_names[scene_index] } else { name };
            for (prefix, title, unit, get_value) in quantities {
                let (column, title) =
                    (format!("{prefix}{rank}_{}", sanitize_file_stem(name)), format!("{title} {name}"));
                let get_scene_value =
                    move |row: &Row<'_>| get_value(row, object).filter(|_| row.run.scene == scene_index);
                measures.push(Measure::new(Topic::Objects, [&column, &title], unit, get_scene_value));
            }
        }
        measures
    }

    /// Returns the index and the name of the objects of a scene, in descending order of their volume over all runs.
    fn rank_objects(&self, scene_index: usize) -> Vec<(usize, &'a str)> {
        let mut volumes: BTreeMap<(usize, &str), f64> = BTreeMap::new();
        for load in self.iter_successes(scene_index).filter_map(Row::get_measured).flat_map(|measured| &measured.loads)
        {
            *volumes.entry((load.object, &load.name)).or_default() += load.volume;
        }
        let mut volumes = Vec::from_iter(volumes);
        volumes.sort_by(|a, b| b.1.total_cmp(&a.1));
        volumes.into_iter().take(MAX_OBJECT_COUNT).map(|(object, _)| object).collect()
    }

    fn iter_successes(&self, scene_index: usize) -> impl Iterator<Item = &'a Row<'a>> + use<'a> {
        self.rows.iter().filter(move |row| row.run.scene == scene_index && row.get_measured().is_some())
    }

    fn plot_transects(&self) -> Vec<Figure> {
        let (experiment, mut figures) = (&self.sweep.experiment, Vec::new());
        for (series_index, transect) in (experiment.probes.len()..).zip(&experiment.transects) {
            let build_points = |rows: &[&Row<'_>]| {
                let readings = rows[0].get_measured().and_then(|measured| measured.readings.get(series_index));
                let points = readings.into_iter().flatten().enumerate().map(|(point_index, reading)| {
                    let get_depth =
                        |row: &Row<'_>| row.get_measured()?.readings.get(series_index)?.get(point_index)?.depth;
                    Point { x: reading.distance, y: average_rows(0.0, rows, get_depth, false).y, ..Point::default() }
                });
                points.collect()
            };
            for scene_index in 0..self.sweep.scene_names.len() {
                let name = transect.name.clone() + &self.format_scene_suffix(scene_index);
                let file_stem = format!("transect{}_{}", figures.len() + 1, sanitize_file_stem(&name));
                let x_title = format!("Distance along {name} (m)");
                figures.extend(self.plot_profiles(scene_index, [file_stem, x_title], Style::Line, &build_points));
            }
        }
        figures
    }

    fn plot_slope_classes(&self) -> Vec<Figure> {
        let build_points = |rows: &[&Row<'_>]| {
            let points = rows[0].get_slope_classes().iter().map(|class| {
                let get_depth = |row: &Row<'_>| row.find_slope_class_depth(class.min_slope);
                average_rows(class.min_slope.midpoint(class.max_slope), rows, get_depth, true)
            });
            points.collect()
        };
        let plot_scene = |scene_index: usize| {
            let classes = Some(self.iter_successes(scene_index).next()?.get_slope_classes())
                .filter(|classes| !classes.is_empty())?;
            let suffix = self.format_scene_suffix(scene_index);
            let names = [format!("slope_classes{}", scene_index + 1), format!("Slope of the terrain{suffix} (°)")];
            let mut figure = self.plot_profiles(scene_index, names, Style::Markers, &build_points)?;
            let points =
                classes.iter().map(|class| (class.min_slope.midpoint(class.max_slope), class.observed_mean).into());
            figure.plot.series.push(Series {
                label: "observed".to_owned(),
                style: Style::Reference,
                points: points.collect(),
            });
            Some(figure)
        };
        (0..self.sweep.scene_names.len()).filter_map(plot_scene).collect()
    }

    fn format_scene_suffix(&self, scene_index: usize) -> String {
        let names = &self.sweep.scene_names;
        if names.len() > 1 { format!(" in {}", names[scene_index]) } else { String::new() }
    }

    /// Plots the depth with one curve for each combination of settings in a scene.
    fn plot_profiles(
        &self,
        scene_index: usize,
        [file_stem, x_title]: [String; 2],
        style: Style,
        build_points: &dyn Fn(&[&Row<'_>]) -> Vec<Point>,
    ) -> Option<Figure> {
        let sweep = self.sweep;
        let is_separating = |&axis: &usize| Some(axis) != sweep.find_seed_axis() || sweep.axes.len() == 1;
        let axis_indices = (0..sweep.axes.len()).filter(is_separating).collect();
        let grouping = CurveGrouping { sweep, is_split_by_scene: false, axis_indices };
        let curve_set = grouping.group_rows(self.iter_successes(scene_index), MAX_PROFILE_COUNT);
        let create_series = |Curve { label, rows }| Series { label, style, points: build_points(&rows) };
        let plot = Plot {
            x_title,
            y_title: "Depth (m)".to_owned(),
            is_ordered: curve_set.is_ordered,
            series: curve_set.curves.into_iter().map(create_series).collect(),
            ..Plot::default()
        };
        (!plot.series.is_empty()).then_some(Figure { file_stem, plot, omitted_curve_count: curve_set.omitted_count })
    }
}
