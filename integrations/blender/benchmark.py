"""Times Add Snow from the click to evaluated snow, and Real Snow on the same triangles.

Run it with a Python that has Blender's module. It installs the zip in a temporary directory.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# Real Snow's height that lays one metre on level ground.
PEER_HEIGHT_PER_DEPTH = 3.7
RESULT_PREFIX = "seconds, CPU seconds, triangles:"


def time_operator(bpy: Any, operator: Any) -> list[float]:
    """Returns the wall-clock and CPU seconds until the result is evaluated, and its triangle count."""
    existing_objects = set(bpy.data.objects)
    bpy.context.evaluated_depsgraph_get()
    wall_seconds, cpu_seconds = time.perf_counter(), time.process_time()
    operator()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    times = [time.perf_counter() - wall_seconds, time.process_time() - cpu_seconds]
    meshes = [added.evaluated_get(depsgraph).to_mesh() for added in set(bpy.context.scene.objects) - existing_objects]
    return [*times, sum(len(mesh.loops) - 2 * len(mesh.polygons) for mesh in meshes)]


def run_real_snow(scene: str, depth: str) -> None:
    """Runs in the Blender process that `--peer` names."""
    bpy = importlib.import_module("bpy")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.preferences.addon_enable(module="real_snow")
    bpy.ops.wm.obj_import(filepath=scene)
    bpy.context.view_layer.objects.active = bpy.context.selected_objects[0]
    bpy.ops.object.join()
    bpy.context.scene.snow.coverage, bpy.context.scene.snow.height = 100, float(depth) * PEER_HEIGHT_PER_DEPTH
    print(RESULT_PREFIX, *time_operator(bpy, bpy.ops.snow.create))


def print_result(name: str, wall_seconds: float, cpu_seconds: float, triangles: float) -> None:
    print(f"  {name:10}{wall_seconds:8.3f} s{cpu_seconds:9.3f} s of CPU time{triangles:12,.0f} triangles")


def benchmark_scene(bpy: Any, scene: Path, arguments: argparse.Namespace, directory: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.wm.obj_import if scene.suffix == ".obj" else bpy.ops.import_scene.gltf)(filepath=str(scene))
    bpy.ops.object.select_all(action="SELECT")
    settings, runs = bpy.context.scene.snowlay, []
    settings.depth, settings.use_depth = arguments.depth, True
    for _ in range(arguments.rounds):
        runs.append(time_operator(bpy, bpy.ops.snowlay.add))
        bpy.ops.snowlay.remove()
    snowlay_result = [statistics.median(samples) for samples in zip(*runs, strict=True)]
    print(f"{scene.name}, {len(bpy.context.selected_objects)} objects")
    print_result("snowlay", *snowlay_result)
    if arguments.peer:
        bpy.ops.wm.obj_export(filepath=str(directory / "scene.obj"), export_materials=False)
        command = [arguments.peer, "-b", "--python-exit-code", "1", "--python", __file__, "--", directory / "scene.obj"]
        output = subprocess.run([*command, str(arguments.depth)], check=True, stdout=subprocess.PIPE, text=True).stdout
        peer_result = [float(field) for field in output.split(RESULT_PREFIX)[1].split()[:3]]
        print_result("Real Snow", *peer_result)
        wall_ratio, cpu_ratio = peer_result[0] / snowlay_result[0], peer_result[1] / snowlay_result[1]
        print(f"  {wall_ratio:.1f} times as fast, and {cpu_ratio:.1f} times by CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the output of build.py")
    parser.add_argument("scenes", nargs="+", type=Path, help=".obj or .glb")
    parser.add_argument("--peer", metavar="BLENDER", help="a Blender that comes with Real Snow, such as 3.4")
    parser.add_argument("--depth", type=float, default=0.2)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    # The peer process runs this file too, without its directory on `sys.path`.
    from installation import install_extension

    with install_extension(arguments.zip) as bpy, tempfile.TemporaryDirectory() as directory:
        for scene in arguments.scenes:
            benchmark_scene(bpy, scene.resolve(), arguments, Path(directory))


if __name__ == "__main__":
    if "--python" in sys.argv:
        run_real_snow(*sys.argv[-2:])
    else:
        main()
