"""Simulates the tiles of a run, in this process or on workers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

from . import _engine, _options
from ._dispatch import Client, Dispatcher
from ._options import Progress
from ._parts import Part, Polyline, assemble_scene

# Each task prepares the whole scene, but a worker holds the results of its task in memory, and loses them if it dies.
_MAX_TILES_PER_TASK = 4


def run_packed_tiles(packed_task: bytes, threads: int, items: Sequence[Part | Polyline] | None) -> list[bytes]:
    """The function that workers execute. `items` are the scene, if it has no file."""
    scene = None if items is None else assemble_scene(items, _options.build_settings({}))
    return _engine.run_packed_tiles(packed_task, threads, scene)


def simulate_tiles(
    run: _engine.TiledRun,
    executor: Client | Executor | None,
    items: Sequence[Part | Polyline] | None,
    progress: Progress | None,
) -> None:
    """Simulates and stores the pending tiles of `run`."""
    if executor is None:
        run.run_locally(progress)
        return
    dispatcher = Dispatcher(run, executor, partial(run_packed_tiles, items=items))
    task_error = dispatcher.run(None, _MAX_TILES_PER_TASK, progress)
    if missing_count := run.count_missing_tiles():
        cause = f"{missing_count} of the {run.count_items()} tiles failed; a task ended with {task_error!r}"
        raise _engine.Error(cause) from task_error
