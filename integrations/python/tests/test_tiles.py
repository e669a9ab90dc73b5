import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import snowlay

pytestmark = pytest.mark.filterwarnings("ignore::snowlay.SnowlayWarning")

SETTINGS = {"depth": 0.1, "detail": 0.035, "sites_per_tile": 10_000, "no_textures": True}


def build_parts():
    """Returns 40 by 10 m of ground with a row of ramps."""
    faces = [[0, 2, 1], [0, 3, 2]]
    ground = snowlay.Part([[0, 0, 0], [40, 0, 0], [40, 0, 10], [0, 0, 10]], faces, "ground")
    ramp = np.array([[1, 1, 2], [3, 2, 2], [3, 2, 8], [1, 1, 8]])
    return [ground, *(snowlay.Part(ramp + np.array([4 * index, 0, 0]), faces, f"ramp{index}") for index in range(10))]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path, lines = tmp_path_factory.mktemp("scene") / "ramps.obj", []
    for part in build_parts():
        lines += [f"o {part.name}", *(f"v {x} {y} {z}" for x, y, z in part.vertices), "f -4 -2 -3", "f -4 -1 -2"]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def expected_bytes(scene, tmp_path_factory):
    output = tmp_path_factory.mktemp("local") / "snowy.glb"
    assert snowlay.cover(scene, output=output, **SETTINGS).report["tiles"]["count"] >= 5
    return output.read_bytes()


class FailingExecutor(ThreadPoolExecutor):
    """Executes only the first task."""

    has_submitted = False

    def submit(self, task, packed_task, threads):
        packed_task, self.has_submitted = b"" if self.has_submitted else packed_task, True
        return super().submit(task, packed_task, threads)


def test_a_local_run_gives_the_commands_bytes(scene, expected_bytes, run_command, tmp_path):
    flags = ["--depth=0.1", "--detail=0.035", "--sites-per-tile=10000", "--no-textures"]
    run_command("cover", scene, "-o", tmp_path / "snowy.glb", *flags)
    assert (tmp_path / "snowy.glb").read_bytes() == expected_bytes


def test_a_cluster_gives_the_local_bytes(scene, expected_bytes, client, tmp_path):
    snow = snowlay.cover(scene, output=tmp_path / "snowy.glb", executor=client, **SETTINGS)
    assert (tmp_path / "snowy.glb").read_bytes() == expected_bytes
    assert [path.name for path in tmp_path.iterdir()] == ["snowy.glb"]
    assert len(snow.mesh.faces) == snow.report["triangles"]["snow"]
    assert len(snow.sites) == snow.report["sites"]["count"]
    with pytest.raises(snowlay.Error, match="depth map"):
        snow.depth_map()


def test_a_worker_that_is_killed_partway_changes_no_byte(scene, expected_bytes, client, tmp_path):
    pids, killed = client.run(os.getpid), []

    def kill_a_busy_worker(_fraction, _label):
        busy = [address for address, tasks in client.processing().items() if tasks]
        if busy and not killed:
            killed.append(pids[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    snowlay.cover(scene, output=tmp_path / "snowy.glb", executor=client, progress=kill_a_busy_worker, **SETTINGS)
    assert killed
    assert (tmp_path / "snowy.glb").read_bytes() == expected_bytes


def test_parts_are_sent_to_the_workers(client):
    local, remote = (snowlay.cover(build_parts(), executor=executor, **SETTINGS) for executor in (None, client))
    assert remote.report["tiles"]["count"] > 1
    np.testing.assert_array_equal(remote.mesh.vertices, local.mesh.vertices)


def test_the_tiles_before_a_failure_are_resumed(scene, expected_bytes, tmp_path):
    output = tmp_path / "snowy.glb"
    with FailingExecutor(1) as executor, pytest.raises(snowlay.Error, match="tiles failed"):
        snowlay.cover(scene, output=output, executor=executor, **SETTINGS)
    assert not output.exists()
    assert snowlay.cover(scene, output=output, **SETTINGS).report["tiles"]["resumed"] > 0
    assert output.read_bytes() == expected_bytes


def test_a_scene_that_needs_no_tiles_is_covered_in_this_process(scene):
    with FailingExecutor(1) as executor:
        assert "tiles" not in snowlay.cover(scene, executor=executor, depth=0.1, detail=0.3).report
        assert not executor.has_submitted
