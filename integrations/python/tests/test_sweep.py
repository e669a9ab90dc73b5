import json
import multiprocessing
import os
import shutil
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, Future

import snowlay

pytestmark = pytest.mark.filterwarnings("ignore::snowlay.SnowlayWarning")

EXPERIMENT = {
    "aor": np.arange(20, 80, 10),
    "ground": [0, "10cm"],
    "depth": "5cm",
    "detail": "2cm",
    "renders": 1,
    "camera": {"width": 32},
}


def drop_timings(results):
    return [
        {name: cell for name, cell in row.items() if "seconds" not in name and not name.startswith("time")}
        for row in results.table()
    ]


@pytest.fixture(scope="module")
def local(bench, tmp_path_factory):
    return snowlay.sweep(bench, tmp_path_factory.mktemp("local"), **EXPERIMENT)


class ObservingExecutor(ThreadPoolExecutor):
    """Executes each task in this process, after passing its runs to `observer`."""

    def __init__(self, observer):
        super().__init__(1)
        self.observer = observer

    def submit(self, task, packed_group, threads):
        def run_observed():
            self.observer(json.loads(packed_group)["runs"])
            return task(packed_group, threads)

        return super().submit(run_observed)


def test_the_table_matches_the_command(local, bench, run_command, tmp_path):
    run_command(
        "sweep",
        bench,
        "-o",
        tmp_path,
        "--aor=20:70:10",
        "--ground=0,10cm",
        "--depth=5cm",
        "--detail=2cm",
        "--renders=0",
    )
    columns = [name for name in local.table()[0] if name in {"run", "scene"} or name.endswith("_m3")]
    command_rows = snowlay.Results(tmp_path, tmp_path / "report.html", []).table()
    assert [[row[name] for name in columns] for row in local.table()] == [
        [row[name] for name in columns] for row in command_rows
    ]
    assert len(command_rows) == 12
    assert local.report.is_file()


def test_keywords_override_an_experiments_file(bench, tmp_path):
    (tmp_path / "a.toml").write_text(
        f'scenes = ["{bench.as_posix()}"]\naor = "10:80:10"\ndetail = "3cm"\nrenders = 0\n'
    )
    results = snowlay.sweep(tmp_path / "a.toml", tmp_path / "results", aor=range(30, 50, 10), seeds=2)
    assert len(results.table()) == 4
    with pytest.raises(snowlay.Error, match="did you mean depth"):
        snowlay.sweep(bench, tmp_path / "results", dept=[1, 2])


def test_a_cluster_gives_the_local_table_and_images(local, client, bench, tmp_path):
    remote = snowlay.sweep(bench, tmp_path, executor=client, **EXPERIMENT)
    assert drop_timings(remote) == drop_timings(local)
    assert remote.table("objects") == local.table("objects")
    (image,) = (local.folder / "renders").iterdir()
    assert (tmp_path / "renders" / image.name).read_bytes() == image.read_bytes()


def test_a_worker_that_is_killed_partway_loses_nothing(local, client, bench, tmp_path):
    pids, killed = client.run(os.getpid), []

    def kill_a_busy_worker(fraction, _label):
        busy = [address for address, tasks in client.processing().items() if tasks]
        if fraction > 0 and busy and not killed:
            killed.append(pids[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    remote = snowlay.sweep(bench, tmp_path, executor=client, runs_per_task=1, progress=kill_a_busy_worker, **EXPERIMENT)
    assert killed
    assert drop_timings(remote) == drop_timings(local)


def test_a_task_has_runs_that_share_a_preparation_and_needs_no_file(local, bench, tmp_path):
    shutil.copytree(bench.parent, tmp_path / "scenes", ignore=shutil.ignore_patterns("c*", "generator", "experiments"))
    tasks, hidden = [], tmp_path / "hidden"

    class FileHidingExecutor(ObservingExecutor):
        def submit(self, task, packed_group, threads):
            (tmp_path / "scenes").rename(hidden)
            future = super().submit(task, packed_group, threads)
            future.result()
            hidden.rename(tmp_path / "scenes")
            return future

    with FileHidingExecutor(tasks.append) as executor:
        scene = tmp_path / "scenes" / bench.name
        remote = snowlay.sweep(scene, tmp_path / "results", executor=executor, runs_per_task=6, **EXPERIMENT)
    assert [[run["settings"]["ground"] for run in runs] for runs in tasks] == [[0] * 6, [0.1] * 6]
    assert drop_timings(remote) == drop_timings(local)


def test_a_lost_task_is_an_error_and_only_its_runs_are_repeated(local, bench, tmp_path):
    def fail_without_ground(runs):
        if runs[0]["settings"]["ground"] == 0:
            raise MemoryError("out of memory")

    with (
        ObservingExecutor(fail_without_ground) as executor,
        pytest.raises(snowlay.SweepError, match=r"6 of .*out of memory") as raised,
    ):
        snowlay.sweep(bench, tmp_path, executor=executor, **EXPERIMENT)
    assert len(raised.value.results.failures) == 6
    repeated_runs = []
    with ObservingExecutor(repeated_runs.extend) as executor:
        assert drop_timings(snowlay.sweep(bench, tmp_path, executor=executor, **EXPERIMENT)) == drop_timings(local)
    assert len(repeated_runs) == 6


def run_until_error(bench, directory, executor, progress=None):
    """Runs a sweep that loses some of its tasks, and returns the `error` column of its table."""
    with pytest.raises(snowlay.SweepError) as raised:
        snowlay.sweep(bench, directory, executor=executor, runs_per_task=1, progress=progress, **EXPERIMENT)
    assert raised.value.results.report.is_file()
    errors = [row["error"] for row in raised.value.results.table()]
    assert len(errors) == 12
    assert errors.count("not run") == len(raised.value.results.failures)
    return errors


def test_a_dead_pool_worker_leaves_the_tables(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)  # Some tasks are still to be submitted when the pool breaks.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker_pids = [pool.submit(os.getpid).result()]

        def kill_worker(fraction, _label):
            if fraction > 0 and worker_pids:
                os.kill(worker_pids.pop(), signal.SIGKILL)

        assert set(run_until_error(bench, tmp_path, pool, kill_worker)) == {None, "not run"}


def test_cancelled_pool_tasks_leave_the_tables(bench, tmp_path):
    shutdown_event = threading.Event()
    with ObservingExecutor(lambda _runs: shutdown_event.wait(60)) as pool:

        def cancel_tasks(_fraction, _label):
            pool.shutdown(wait=False, cancel_futures=True)
            shutdown_event.set()

        assert run_until_error(bench, tmp_path, pool, cancel_tasks).count(None) == 1


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_dask_client_that_cancels_or_closes_leaves_the_tables(client, bench, tmp_path, is_closed):
    with Client(client.scheduler.address, set_as_default=False) as own_client:

        def interrupt_client(_fraction, _label):
            if is_closed:
                own_client.close()
            else:
                own_client.cancel([Future(key, own_client) for key in list(own_client.futures)], force=True)

        assert "not run" in run_until_error(bench, tmp_path, own_client, interrupt_client)


def test_observations_convergence_and_the_map_surface_are_keywords(tmp_path):
    header = "ncols 6\nnrows 6\nxllcorner 0\nyllcorner 0\ncellsize 2\n"
    (tmp_path / "dem.asc").write_text(header + "".join(f"{row} " * 6 + "\n" for row in range(6)))
    (tmp_path / "depth.asc").write_text(header + "0.75 " * 36)
    settings = {"material": "sand", "aor": 90, "depth": 1, "detail": 1}
    outputs = {"convergence": True, "depth_maps": True, "depth_map_surface": "total", "renders": 0}
    results = snowlay.sweep(
        tmp_path / "dem.asc", tmp_path / "out", observed=tmp_path / "depth.asc", **settings, **outputs
    )
    (row,) = results.table()
    assert [row["bias_m"], row["bias_m_error"]] == pytest.approx([0.25, 0], abs=1e-4)
    assert row["depth_map_file"].endswith("_total.tif")
    assert len(results.table("convergence")) == 5
    assert results.table("slope_classes")[0]["observed_depth_m"] == 0.75
    snow = snowlay.cover(tmp_path / "dem.asc", density=200, **settings)
    assert snow.depth_map(surface="ground").depths == pytest.approx(np.ones((6, 6)), abs=1e-4)
    assert snow.report["mass"]["water_equivalent"] == pytest.approx(0.2)
