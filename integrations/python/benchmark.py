"""Times the package against the command, from file to file, in interleaved rounds."""

import argparse
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import snowlay

PROJECT_ROOT = Path(__file__).resolve().parents[2]
SCRIPT = "import sys, snowlay; snowlay.cover(sys.argv[1], output=sys.argv[2])"


def read_clocks() -> tuple[float, float]:
    """Returns the wall-clock and CPU seconds, including the CPU time of terminated child processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def time_call(function: Callable[[], object]) -> list[float]:
    before = read_clocks()
    function()
    return [end - start for start, end in zip(before, read_clocks(), strict=True)]


def benchmark_scene(scene: Path, output: Path, command: Path, round_count: int) -> None:
    def run_command(*command_line: str | Path) -> None:
        subprocess.run(command_line, check=True, capture_output=True)

    variants: dict[str, Callable[[], object]] = {
        "the command": lambda: run_command(command, "cover", scene, "-o", output),
        "snowlay.cover": lambda: snowlay.cover(scene, output=output),
        "the package's command": lambda: run_command(
            Path(sysconfig.get_path("scripts"), "snowlay"), "cover", scene, "-o", output
        ),
        "a new Python and snowlay.cover": lambda: run_command(sys.executable, "-c", SCRIPT, scene, output),
    }
    times = [[time_call(variant) for variant in variants.values()] for _ in range(round_count)]
    medians = [
        [statistics.median(round_times[variant][clock] for round_times in times) for clock in (0, 1)]
        for variant in range(len(variants))
    ]
    print(f"{scene.name}, {snowlay.inspect(scene)['triangles']:,} triangles")
    for name, (wall_seconds, cpu_seconds) in zip(variants, medians, strict=True):
        ratios = wall_seconds / medians[0][0], cpu_seconds / medians[0][1]
        print(f"  {name:32}{wall_seconds:7.3f} s ({ratios[0]:.2f}){cpu_seconds:9.3f} s of CPU time ({ratios[1]:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenes", nargs="*", type=Path, default=[PROJECT_ROOT / "scenes/bench.obj", PROJECT_ROOT / "scenes/cabin.obj"]
    )
    parser.add_argument(
        "--command", type=Path, default=PROJECT_ROOT / "target/release/snowlay", help="the binary from cargo"
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", snowlay.SnowlayWarning)
    with tempfile.TemporaryDirectory() as directory:
        for scene in arguments.scenes:
            benchmark_scene(scene, Path(directory, "snowy.glb"), arguments.command, arguments.rounds)


if __name__ == "__main__":
    main()
