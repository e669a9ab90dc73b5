//! Adds up the reports of the tiles. Each covers only its core, so the residual shows where neighbours disagree.

use std::collections::BTreeMap;

use super::record::TileSummary;
use crate::pipeline::loads::{Load, ObjectLoad};
use crate::pipeline::report::{Mass, Report, Seconds, Tiles, Triangles, Volume};
use crate::pipeline::warnings::Warning;
use crate::settings::{Message, Settings};

/// `summaries` must not be empty. `settings` have their defaults filled in.
pub(super) fn merge_reports(summaries: &[&TileSummary], settings: &Settings) -> Report {
    let (mut loads, mut messages) = (BTreeMap::new(), Vec::new());
    let parse_report = |summary: &&TileSummary| {
        let (report, tile_messages): (Report, Vec<Message>) =
            serde_json::from_str(&summary.report).expect("a summary holds a serialised report");
        for ObjectLoad { snow, .. } in &report.loads {
            loads.entry(snow.object).and_modify(|sum| add_load(sum, snow)).or_insert_with(|| snow.clone());
        }
        for message in tile_messages {
            messages.extend((!messages.contains(&message)).then_some(message));
        }
        report
    };
    let report = summaries.iter().map(parse_report).reduce(add_reports).expect("a run has at least one tile");
    let (loads, density): (Vec<Load>, _) = (loads.into_values().collect(), settings.resolve_density());
    Report {
        settings: settings.clone(),
        mass: Some(Mass::new(&report.volume, &loads, density)),
        loads: loads.into_iter().map(|load| ObjectLoad::new(load, density)).collect(),
        warnings: messages.into_iter().map(Warning::Tile).collect(),
        ..report
    }
}

fn add_load(sum: &mut Load, load: &Load) {
    sum.open_area += load.open_area;
    sum.covered_area += load.covered_area;
    sum.plan_area = sum.plan_area.zip(load.plan_area).map(|(a, b)| a + b);
    sum.volume += load.volume;
    sum.greatest_depth = sum.greatest_depth.max(load.greatest_depth);
}

fn add_reports(mut a: Report, b: Report) -> Report {
    a.volume = Volume {
        fallen: a.volume.fallen + b.volume.fallen,
        resting: a.volume.resting + b.volume.resting,
        dusting: a.volume.dusting + b.volume.dusting,
        melted: a.volume.melted + b.volume.melted,
        left_scene: a.volume.left_scene + b.volume.left_scene,
        residual: a.volume.residual + b.volume.residual,
        compacted: None,
    };
    (a.sites.count, a.sites.spacing) = (a.sites.count + b.sites.count, a.sites.spacing.max(b.sites.spacing));
    (a.settling.passes, a.settling.stop) =
        (a.settling.passes.max(b.settling.passes), a.settling.stop.max(b.settling.stop));
    a.triangles = Triangles {
        snow: a.triangles.snow + b.triangles.snow,
        dusting: a.triangles.dusting + b.triangles.dusting,
        ice: a.triangles.ice + b.triangles.ice,
    };
    a.tiles = a.tiles.zip(b.tiles).map(|(a, b)| Tiles {
        count: a.count + b.count,
        halo_sites: a.halo_sites + b.halo_sites,
        ..a
    });
    a.seconds = Seconds {
        prepare: a.seconds.prepare + b.seconds.prepare,
        sites: a.seconds.sites + b.seconds.sites,
        links: a.seconds.links + b.seconds.links,
        fall: a.seconds.fall + b.seconds.fall,
        avalanches: a.seconds.avalanches + b.seconds.avalanches,
        shape: a.seconds.shape + b.seconds.shape,
        mesh: a.seconds.mesh + b.seconds.mesh,
    };
    a
}
