"""Fitting the settings of a terrain's snow to measured depths."""

import json
from dataclasses import dataclass, field
from typing import Any, Unpack, cast

import numpy as np

from . import _engine, _options, keywords
from ._cover import _open_scene
from ._options import FilePath, Progress, document_options
from ._results import DepthMap, view_rows
from ._warnings import warn
from .terrain import Terrain


@dataclass(frozen=True)
class Calibration:
    """Fitted settings, with their depth map and its errors."""

    settings: keywords.Settings
    """The given and the fitted settings, as keywords of `cover`."""
    report: dict[str, Any] = field(repr=False)
    """The report of `snowlay calibrate`, with the statistics `held_out` and `all_cells`."""
    measured: DepthMap = field(repr=False)
    modelled: DepthMap = field(repr=False)
    residual: DepthMap = field(repr=False)
    """Modelled minus measured depth."""


@document_options("cover")
def calibrate(
    terrain: FilePath | Terrain,
    observed: FilePath,
    *,
    output: FilePath | None = None,
    config: FilePath | None = None,
    progress: Progress | None = None,
    **settings: Unpack[keywords.Settings],
) -> Calibration:
    """Fits the physical settings of a terrain's snow to measured depths. A setting that is given is not fitted.

    Args:
        terrain: An elevation raster, or a terrain.
        observed: A raster of snow depth in metres, in the terrain's coordinate system. It may have gaps.
        output: A .toml file for the settings. The report and the three maps are written beside it.
        config: A TOML file of fixed settings, which the keywords override.
        progress: Receives the finished fraction and the current activity. If it raises, the calibration stops.

    Raises:
        Error: A setting, the terrain or the measurements cannot be used.
        OSError: A file cannot be read or written.
    """
    fixed_settings = _options.build_settings(settings, config)
    scene = _open_scene(terrain, None, fixed_settings)
    report_json, grid_json, buffers, warnings = _engine.calibrate(
        scene, observed, fixed_settings, config, output, progress
    )
    warn(warnings)
    report, grid = json.loads(report_json), json.loads(grid_json)
    fitted_keywords = {
        key.replace("-", "_"): value
        for key, value in report["settings"].items()
        if value is not None and value is not False and value != []
    }
    maps = [DepthMap(view_rows(buffer, np.float32, (grid["columns"],)), grid) for buffer in buffers]
    return Calibration(cast(keywords.Settings, fitted_keywords), report, *maps)
