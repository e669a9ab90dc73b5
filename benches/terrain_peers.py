"""The peers of benches/terrain.rs: `terrain_peers.py PEER COLUMNS HEIGHTS` prints [seconds, triangles]."""

import importlib
import json
import sys
import timeit
from collections.abc import Callable
from typing import Any

np = importlib.import_module("numpy")

RUN_COUNT = 3
CELL_SIZE = 30.0


def time_fastest_run(task: Callable[[], object]) -> float:
    return min(timeit.repeat(task, number=1, repeat=RUN_COUNT))


def generate_diamond_square(resolution: int) -> Any:
    """The textbook method on whole slices, in single precision."""
    random = np.random.default_rng(1)
    grid = np.zeros((resolution, resolution), np.float32)
    step, amplitude = resolution - 1, 1.0

    def displace(target: Any, mean: Any) -> None:
        target[...] = mean + amplitude * (random.random(mean.shape, np.float32) - 0.5)

    while step > 1:
        half = step // 2
        corners, centres = grid[::step, ::step], grid[half::step, half::step]
        row_pair_sums = corners[:, :-1] + corners[:, 1:]
        displace(centres, (row_pair_sums[:-1] + row_pair_sums[1:]) / 4)
        padded = np.pad(centres, 1, "edge")
        vertical_sums = padded[:-1, 1:-1] + padded[1:, 1:-1]
        displace(grid[::step, half::step], (row_pair_sums + vertical_sums) / 4)
        horizontal_sums = padded[1:-1, :-1] + padded[1:-1, 1:]
        displace(grid[half::step, ::step], (corners[:-1] + corners[1:] + horizontal_sums) / 4)
        step, amplitude = half, amplitude / 2
    return grid


def time_numpy(heights: Any) -> tuple[float, int]:
    return time_fastest_run(lambda: generate_diamond_square(len(heights))), 0


def time_landlab(heights: Any) -> tuple[float, int]:
    """D8 and Fastscape, without pit filling."""
    components = importlib.import_module("landlab.components")
    grid = importlib.import_module("landlab").RasterModelGrid(heights.shape, CELL_SIZE)
    grid.add_field("topographic__elevation", heights.astype(float).ravel(), at="node")
    router = components.FlowAccumulator(grid, flow_director="D8")
    eroder = components.FastscapeEroder(grid, K_sp=0.02, m_sp=0.5, n_sp=1)
    return time_fastest_run(lambda: (router.run_one_step(), eroder.run_one_step(1.0))), 0


def time_pydelatin(heights: Any) -> tuple[float, int]:
    delatin = importlib.import_module("pydelatin").Delatin
    rows, columns = heights.shape
    meshes = []

    def build_mesh() -> None:
        meshes.append(delatin(heights, width=columns, height=rows, max_error=1.0))

    return time_fastest_run(build_mesh), len(meshes[0].triangles)


if __name__ == "__main__":
    peer, width, path = sys.argv[1:]
    peers = {"numpy": time_numpy, "landlab": time_landlab, "pydelatin": time_pydelatin}
    heights = np.fromfile(path, np.float32).reshape(-1, int(width))
    print(json.dumps(peers[peer](heights)))
