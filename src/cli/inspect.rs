//! `snowlay inspect`.

use std::io::Write;

use super::source::{FrameArguments, Source};
use super::summary::{format_count, format_size};
use super::{CommandResult, warn};

/// The text output lists only this many objects, those with the most triangles.
const MAX_LISTED_OBJECT_COUNT: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Prints JSON, with every object and material
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    frame: FrameArguments,
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let requested = arguments.frame.settings()?;
    let input = arguments.source.open(&requested, false)?;
    let (document, settings) = (&input.document, input.resolve_settings(&requested));
    warn(&document.warnings);
    let mut inspection = snowlay::inspect(&document.scene, &settings)?;
    let mut stdout = std::io::stdout().lock();
    if arguments.json {
        let mut json = serde_json::json!(inspection);
        if let Some(grid) = &input.grid {
            json["terrain"] = serde_json::json!({ "origin": grid.origin(), "grid": grid });
        }
        return Ok(writeln!(stdout, "{json:#}")?);
    }
    writeln!(stdout, "size       {}", format_size(&inspection.size))?;
    if let Some(grid) = &input.grid {
        writeln!(
            stdout,
            "terrain    {} x {} cells around {}",
            grid.columns,
            grid.rows,
            super::terrain::format_centre(grid)
        )?;
    }
    writeln!(stdout, "triangles  {}", format_count(inspection.triangles))?;
    writeln!(stdout, "depth      {} by default", inspection.default_depth)?;
    writeln!(stdout, "materials  {}", format_count(inspection.materials.len()))?;
    writeln!(stdout, "objects    {}", format_count(inspection.objects.len()))?;
    inspection.objects.sort_by_key(|&(_, triangles)| std::cmp::Reverse(triangles));
    for (name, triangles) in inspection.objects.iter().take(MAX_LISTED_OBJECT_COUNT) {
        writeln!(
            stdout,
            "  {:>11}  {}",
            format_count(*triangles).to_string(),
            if name.is_empty() { "(no name)" } else { name }
        )?;
    }
    if inspection.objects.len() > MAX_LISTED_OBJECT_COUNT {
        writeln!(
            stdout,
            "  and {} more, which --json lists",
            format_count(inspection.objects.len() - MAX_LISTED_OBJECT_COUNT)
        )?;
    }
    Ok(inspection.hints.iter().try_for_each(|hint| writeln!(stdout, "hint: {hint}"))?)
}
