"""Dispatches the runs of a sweep, or the tiles of a run, to workers, in tasks that carry their own input files."""

import math
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from typing import Any, NamedTuple, Protocol, cast

from . import _engine
from ._options import Progress

# Each task holds a scene, so only a few are queued for each thread. They are also what makes an adaptive cluster grow.
_TASKS_PER_SLOT = 2
_POLL_INTERVAL_SECONDS = 0.5


class Client(Protocol):
    """The members of `dask.distributed.Client` that are used."""

    @property
    def status(self) -> str: ...
    def get_executor(self, **kwargs: Any) -> Any: ...
    def nthreads(self) -> Any: ...


class Workload(Protocol):
    """Runs or tiles, in groups whose items share a prepared scene."""

    def count_items(self) -> int: ...
    def count_pending_items(self) -> list[int]: ...
    def threads(self) -> int | None: ...
    def pack_task(self, group_index: int, start: int, end: int, /) -> bytes: ...
    def store_results(self, results: Any, /) -> list[str]: ...


class _Task(NamedTuple):
    """A range of the items in a pending group."""

    group_index: int
    start: int
    end: int


def _split_groups(item_counts: list[int], max_item_count: int) -> deque[_Task]:
    """Splits each group evenly into ranges of consecutive items, which share the most work."""
    tasks: deque[_Task] = deque()
    for group_index, item_count in enumerate(item_counts):
        task_count = math.ceil(item_count / max_item_count)
        bounds = [item_count * index // task_count for index in range(task_count + 1)]
        tasks.extend(_Task(group_index, bounds[index], bounds[index + 1]) for index in range(task_count))
    return tasks


class Dispatcher:
    """Executes the pending items of a workload on an executor, and stores them as their tasks finish."""

    def __init__(self, workload: Workload, executor: Client | Executor, run_task: Callable[[bytes, int], Any]) -> None:
        """Workers call `run_task` with a packed task and a thread count."""
        self._workload, self._executor, self._run_task = workload, executor, run_task
        self._futures: set[Future[Any]] = set()
        self._first_error: BaseException | None = None
        self._finished_count = workload.count_items() - sum(workload.count_pending_items())
        self._last_label = ""

    def run(
        self, items_per_task: int | None, max_items_per_task: int, progress: Progress | None
    ) -> BaseException | None:
        """Returns the first error of a task or of the executor. A task that fails does not stop the others.

        `max_items_per_task` limits the default of `items_per_task`.
        """
        item_counts = self._workload.count_pending_items()
        items_per_slot = math.ceil(sum(item_counts) / max(1, self._count_slots()))
        queue = _split_groups(item_counts, items_per_task or min(max_items_per_task, items_per_slot))
        try:
            while queue or self._futures:
                self._submit_tasks(queue)
                wait(self._futures, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
                self._store_finished_tasks()
                if progress:
                    progress(self._finished_count / self._workload.count_items(), self._last_label)
        finally:
            for future in self._futures:
                future.cancel()
        return self._first_error

    def _record_error(self, error: BaseException) -> None:
        self._first_error = self._first_error or error

    def _is_client_closed(self) -> bool:
        return not isinstance(self._executor, Executor) and self._executor.status in {"closing", "closed"}

    def _count_slots(self) -> int:
        """Returns the number of concurrent tasks, which only Dask reports, or 0 if its scheduler is unreachable."""
        if isinstance(self._executor, Executor):
            return os.cpu_count() or 1
        try:
            if self._is_client_closed():
                raise CancelledError("the Dask client is closed")
            return max(1, sum(self._executor.nthreads().values()))
        except Exception as error:
            self._record_error(error)
            return 0

    def _submit_tasks(self, queue: deque[_Task]) -> None:
        """Fills the free slots from `queue`, and clears it if the executor accepts no more tasks."""
        slot_count = self._count_slots() if queue else 0
        if slot_count == 0:
            queue.clear()
        while queue and len(self._futures) < _TASKS_PER_SLOT * slot_count:
            packed_task = self._workload.pack_task(*queue.popleft())
            try:
                self._futures.add(self._get_pool().submit(self._run_task, packed_task, self._workload.threads() or 1))
            except Exception as error:
                self._record_error(error)
                queue.clear()

    def _get_pool(self) -> Executor:
        if isinstance(self._executor, Executor):
            return self._executor
        # Tasks are sent whole, not scattered, so the scheduler can give those of a dead worker to another.
        return cast(Executor, self._executor.get_executor(pure=False))

    def _store_finished_tasks(self) -> None:
        # The futures of a closed client may never complete.
        if self._is_client_closed():
            for future in self._futures:
                future.cancel()
        # `wait` does not return a future that was cancelled in a pool's queue, but `done` is true for it.
        for future in [future for future in self._futures if future.done()]:
            self._futures.remove(future)
            if error := CancelledError("a task was cancelled") if future.cancelled() else future.exception():
                self._record_error(error)
                continue
            try:
                labels = self._workload.store_results(future.result())
            except _engine.Error as rejection:  # The worker has another version of snowlay.
                self._record_error(rejection)
            else:
                self._finished_count += len(labels)
                self._last_label = labels[-1]
