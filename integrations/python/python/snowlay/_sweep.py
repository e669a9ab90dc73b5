"""Runs over lists of settings."""

import csv
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _engine
from ._dispatch import Client, Dispatcher
from ._options import FilePath, Progress
from ._warnings import warn

# Names and hashes stay text, even where they look like numbers.
_TEXT_COLUMNS = {"run", "base_run", "scene", "object", "probe", "transect", "error", "version", "input_sha256"}
_FILE_KEYS = {"probes": "probe", "transects": "transect"}
# Preparing a scene costs about one run, and a worker that dies loses its whole task.
_MAX_RUNS_PER_TASK = 16


def _parse_cell(column: str, cell: str) -> object:
    if not cell or column in _TEXT_COLUMNS:
        return cell or None
    try:
        return json.loads(cell)
    except ValueError:
        return cell


@dataclass(frozen=True)
class Results:
    """The output directory of a sweep."""

    folder: Path
    report: Path
    """The page with the plots and renders."""
    failures: list[tuple[str, str]] = field(repr=False)
    """The label and the cause of each run that failed."""

    def table(self, name: str = "runs") -> list[dict[str, Any]]:
        """The rows of a CSV table, such as "runs", "objects" or "convergence", in a form for `pandas.DataFrame`."""
        with (self.folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return [{column: _parse_cell(column, cell) for column, cell in row.items()} for row in csv.DictReader(file)]


class SweepError(_engine.Error):
    """Some runs failed. The others are kept, so the same call again does only what is missing."""

    results: Results


def _convert_to_json(value: object) -> object:
    """Converts the values that `json` cannot serialise: paths, ranges and numpy's types."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{value!r} is not a value of a setting")


def _serialize_experiment(
    inputs: FilePath | Sequence[FilePath], keywords: Mapping[str, object]
) -> tuple[Path | None, str]:
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    files = [path for path in paths if path.suffix.lower() == ".toml"]
    if len(files) > 1:
        raise _engine.Error("a sweep takes one experiment file")
    overrides = {"scenes": [path for path in paths if path not in files] or None, **keywords}
    keys = {_FILE_KEYS.get(key, key.replace("_", "-")): value for key, value in overrides.items() if value is not None}
    # A mapping is the view of the renders, and any other value is the setting of `cover`.
    if not isinstance(keys.get("camera", {}), Mapping):
        keys["cameras"] = keys.pop("camera")
    return next(iter(files), None), json.dumps(keys, default=_convert_to_json, allow_nan=False)


def run_packed_group(packed_group: bytes, threads: int) -> bytes:
    """The function that workers execute."""
    return _engine.run_packed_group(packed_group, threads)


def sweep(
    inputs: FilePath | Sequence[FilePath],
    output: FilePath,
    *,
    executor: Client | Executor | None = None,
    runs_per_task: int | None = None,
    progress: Progress | None = None,
    **experiment: object,
) -> Results:
    """Executes a run for each combination of settings, and writes tables, plots and a report.

    Args:
        inputs: An experiment's .toml file, or scenes, or both.
        output: The directory for the results. Runs that it already holds are not done again.
        executor: A Dask client, or an executor of `concurrent.futures`, to do the runs. Its workers need snowlay, and
            no disk in common with this process. Each task uses one thread, or as many as the setting `threads` says.
        runs_per_task: The maximum number of runs in one task, all of which share a prepared scene. Default: 16, or
            fewer if workers would otherwise be idle.
        progress: Receives the fraction of finished runs, and the last one's label. If it raises, the sweep stops.
        experiment: The keys of an experiment's file, which they override, such as `convergence` and `observed`. Any
            setting of `cover` may be a list, an array, a `range`, or text such as "15:90:5".

    Raises:
        SweepError: Some runs failed, or their worker died or was cancelled. Its `results` have the other runs.
        Error: The experiment is invalid.
        OSError: A file cannot be read or written.
    """
    if runs_per_task is not None and runs_per_task < 1:
        raise _engine.Error(f"runs_per_task is {runs_per_task}, but must be at least 1")
    file, overrides = _serialize_experiment(inputs, experiment)
    task_error = None
    if executor is None:
        report, failures, warnings = _engine.Sweep.run_locally(file, overrides, output, progress)
    else:
        planned = _engine.Sweep(file, overrides, output)
        task_error = Dispatcher(planned, executor, run_packed_group).run(runs_per_task, _MAX_RUNS_PER_TASK, progress)
        report, failures, warnings = planned.publish()
    results = Results(Path(output).absolute(), report.absolute(), [(label, str(cause)) for label, cause in failures])
    warn(warnings)
    if failures:
        cause = f"a task ended with {task_error!r}" if task_error else ": ".join(failures[0])
        error = SweepError(f"{len(failures)} of the runs failed; {cause}")
        error.results = results
        raise error from task_error
    return results
