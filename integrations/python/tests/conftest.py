import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import snowlay


@pytest.fixture(scope="session")
def scenes():
    return Path(__file__).parents[3] / "scenes"


@pytest.fixture(scope="session")
def bench(scenes):
    return scenes / "bench.obj"


@pytest.fixture(scope="session")
def create_square():
    """Returns a function that creates a level square around the Y axis."""

    def create_part(side, height=0.0, name="", **fields):
        corners = np.array([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)]) * side / 2 + (0, height, 0)
        return snowlay.Part(corners, [(0, 1, 2), (0, 2, 3)], name, **fields)

    return create_part


@pytest.fixture(scope="session")
def executable():
    """The command that the package installed."""
    return Path(sysconfig.get_path("scripts"), "snowlay")


@pytest.fixture(scope="session")
def run_command(executable):
    def run(*arguments, check=True):
        return subprocess.run(
            [executable, *map(str, arguments)], check=check, capture_output=True, text=True, timeout=300
        )

    return run


@pytest.fixture
def start_script():
    """Starts a Python process, which is killed if it outlives the test."""
    processes = []

    def start(source, *arguments):
        arguments = [sys.executable, "-c", source, *map(str, arguments)]
        processes.append(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    scratch = str(tmp_path_factory.mktemp("workers"))
    with (
        LocalCluster(2, threads_per_worker=1, processes=True, local_directory=scratch, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client
