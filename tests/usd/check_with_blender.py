"""Checks that Blender imports snowlay's USD, and that Cycles renders it as it does the glTF, and that both play.

Usage: check_with_blender.py SNOWLAY [IMAGE_DIRECTORY]. It needs Blender's module, bpy.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]

# Each scene with the suffix of its output, and the position of a camera that looks at it.
CASES = [
    (Path(__file__).with_name("yard.usda"), ".usdc", (3.0, -7.0, 5.0)),
    (Path(__file__).parents[2] / "scenes/cabin.obj", ".usdz", (0.0, -17.0, 12.0)),
]
FLAGS = ["--depth", "10cm", "--max-sites", "50000", "--quiet"]
# Squares of this many pixels are averaged, which removes most of the noise of path tracing.
BLOCK_SIZE = 4
WIDTH, HEIGHT = 480, 320
# The mean difference of the sRGB channels. It allows for the sheen and the sparkle, which only the glTF has.
MAX_MEAN_DIFFERENCE = 0.01


def import_file(path: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path))
    else:
        bpy.ops.wm.usd_import(filepath=str(path))


def measure_snow_top(frame: int) -> float:
    bpy.context.scene.frame_set(frame)
    snow = bpy.data.objects["Snow"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return float(max((snow.matrix_world @ vertex.co).z for vertex in snow.data.vertices))


def check_playback(binary: str, directory: Path) -> None:
    """The snow on a deck rises evenly over the frames of a fall of 10 cm."""
    scene = directory / "deck.obj"
    scene.write_text("v 0 0 0\nv 0 0 4\nv 4 0 4\nv 4 0 0\nf 1 2 3 4\n", encoding="utf-8")
    for output in (scene.with_suffix(".glb"), scene.with_suffix(".usdc")):
        subprocess.run([binary, "cover", scene, "-o", output, "--frames", "20", "--relief", "0", *FLAGS], check=True)
        import_file(output)
        tops = [measure_snow_top(frame) for frame in (5, 10, 20)]
        assert np.allclose(tops, [0.025, 0.05, 0.1], atol=0.005), f"{output.name}: the snow is {tops} m high"


def render_file(path: Path, camera_position: tuple[float, float, float], image_path: Path) -> Pixels:
    import_file(path)
    scene = bpy.context.scene
    bpy.ops.object.camera_add(location=camera_position, rotation=(math.radians(58), 0, 0))
    scene.camera = bpy.context.object
    bpy.ops.object.light_add(type="SUN", rotation=(math.radians(50), 0, math.radians(40)))
    bpy.context.object.data.energy = 2
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.2, 0.25, 0.35)
    scene.view_settings.view_transform = "Standard"
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.render.filepath = str(image_path)
    bpy.ops.render.render(write_still=True)
    pixels = np.array(bpy.data.images.load(str(image_path)).pixels, np.float32)
    blocks = pixels.reshape(HEIGHT // BLOCK_SIZE, BLOCK_SIZE, WIDTH // BLOCK_SIZE, BLOCK_SIZE, 4)
    return np.asarray(blocks.mean(axis=(1, 3))[..., :3])


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        image_directory = Path(sys.argv[2] if len(sys.argv) > 2 else directory).resolve()
        check_playback(sys.argv[1], Path(directory))
        for scene, usd_suffix, camera_position in CASES:
            images = []
            for suffix in (".glb", usd_suffix):
                output = Path(directory, scene.stem + suffix)
                subprocess.run([sys.argv[1], "cover", scene, "-o", output, *FLAGS], check=True)
                images.append(render_file(output, camera_position, image_directory / f"{output.name}.png"))
            difference = float(np.abs(images[0] - images[1]).mean())
            print(f"{scene.name}: the renders differ by {difference:.4f}")
            assert difference < MAX_MEAN_DIFFERENCE


if __name__ == "__main__":
    main()
