"""Renders the gallery's cabin in calm air and after a gale, with the extension and Cycles.

Run it with a Python that has Blender's module. It installs the zip in a temporary directory.
"""

import argparse
import importlib
import math
from pathlib import Path
from typing import Any

from installation import install_extension

CABIN_PATH = Path(__file__).parents[2] / "scenes/cabin.obj"
# The radius in metres up to which the clearing's own ground is kept.
CLEARING_RADIUS = 9.2
RING_RADII = [CLEARING_RADIUS * 1.09**ring for ring in range(-30, 42)]
SECTOR_COUNT = 96
WIND_FROM = 280
# The wind speed, the camera's position and target, and the sun's elevation and bearing.
SHOTS = {
    "calm": (0, (14, -12, 3), (0.8, 0, 2.1), (12, 220)),
    "gale": (15, (14, -12, 3), (0.8, 0, 2.1), (12, 220)),
    "gale-side": (15, (-7, -20, 5), (1, 0, 1.4), (11, 250)),
}


def extend_ground(bpy: Any) -> None:
    """Replaces the clearing's ground with a mesh that extends to the horizon."""
    ground = bpy.data.objects["ground"]

    def compute_vertex(radius: float, angle: float) -> tuple[float, float, float]:
        east, north, clamped_radius = math.cos(angle), math.sin(angle), min(radius, CLEARING_RADIUS)
        height = ground.ray_cast((east * clamped_radius, north * clamped_radius, 5), (0, 0, -1))[1].z
        return east * radius, north * radius, height * math.exp(-(((radius - clamped_radius) / 8) ** 2))

    points = [
        compute_vertex(radius, math.tau * sector / SECTOR_COUNT)
        for radius in RING_RADII
        for sector in range(SECTOR_COUNT)
    ]
    next_indices = [
        index - index % SECTOR_COUNT + (index + 1) % SECTOR_COUNT for index in range(len(points) - SECTOR_COUNT)
    ]
    faces = [
        (index, index + SECTOR_COUNT, next_index + SECTOR_COUNT, next_index)
        for index, next_index in enumerate(next_indices)
    ]
    ground.data = bpy.data.meshes.new("meadow")
    ground.data.from_pydata(points, [], [range(SECTOR_COUNT), *faces])
    ground.data.materials.append(bpy.data.materials["grass"])


def add_weathering(material: Any) -> None:
    """Darkens and roughens a flat colour in streaks, and lights the windows."""
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = nodes["Principled BSDF"].inputs
    colour = tuple(shader["Base Color"].default_value)
    if material.name == "lamplight":
        shader["Base Color"].default_value, shader["Roughness"].default_value = (0.02, 0.02, 0.02, 1), 0.1
        shader["Emission Color"].default_value, shader["Emission Strength"].default_value = (1, 0.5, 0.16, 1), 2.5
        return
    geometry, mapping, noise, ramp, bump = (
        nodes.new(f"ShaderNode{kind}") for kind in ("NewGeometry", "Mapping", "TexNoise", "ValToRGB", "Bump")
    )
    mapping.inputs["Scale"].default_value = (1, 1, 9 if material.name.startswith("log") else 1)
    noise.inputs["Detail"].default_value, noise.inputs["Roughness"].default_value = 6, 0.7
    grey = sum(colour[:3]) / 3
    for stop, position, factor in zip(ramp.color_ramp.elements, (0.3, 0.7), (0.22, 0.75), strict=True):
        stop.position, stop.color = position, (*(factor * (0.7 * channel + 0.3 * grey) for channel in colour[:3]), 1)
    bump.inputs["Distance"].default_value, shader["Roughness"].default_value = 0.015, 0.8
    links.new(geometry.outputs["Position"], mapping.inputs["Vector"])
    links.new(mapping.outputs[0], noise.inputs["Vector"])
    links.new(noise.outputs[0], ramp.inputs[0])
    links.new(noise.outputs[0], bump.inputs["Height"])
    links.new(ramp.outputs[0], shader["Base Color"])
    links.new(bump.outputs[0], shader["Normal"])


def load_scene(bpy: Any) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.obj_import(filepath=str(CABIN_PATH))
    bpy.ops.object.transform_apply()
    extend_ground(bpy)
    for material in bpy.data.materials:
        add_weathering(material)


def add_sky(bpy: Any, elevation: float, bearing: float) -> None:
    """Adds a clear sky with the sun at `elevation` and `bearing`, in degrees."""
    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    sky = world.node_tree.nodes.new("ShaderNodeTexSky")
    sky.sun_elevation, sky.sun_rotation = math.radians(elevation), math.radians(bearing)
    sky.altitude, sky.air_density, sky.ozone_density = 1800, 0.8, 3.0
    setattr(sky, "dust_density" if bpy.app.version < (5, 0) else "aerosol_density", 0.1)
    world.node_tree.links.new(sky.outputs[0], world.node_tree.nodes["Background"].inputs["Color"])
    bpy.context.scene.view_settings.look, bpy.context.scene.view_settings.exposure = "AgX - High Contrast", -2.9


def render_image(
    bpy: Any, path: Path, camera_position: tuple[float, ...], target: tuple[float, ...], width: int, samples: int
) -> None:
    scene, vector = bpy.context.scene, importlib.import_module("mathutils").Vector
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.data.lens = camera_position, 32
    scene.camera.rotation_euler = (vector(target) - vector(camera_position)).to_track_quat("-Z", "Y").to_euler()
    scene.render.engine, scene.cycles.samples = "CYCLES", samples
    scene.render.resolution_x, scene.render.resolution_y = width, width * 9 // 16
    scene.render.image_settings.file_format, scene.render.image_settings.quality = "JPEG", 88
    scene.render.filepath = str(path.resolve())
    bpy.ops.render.render(write_still=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the output of build.py")
    parser.add_argument("output_directory", type=Path, help="the directory for the images")
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--samples", type=int, default=16)
    arguments = parser.parse_args()
    with install_extension(arguments.zip) as bpy:
        for name, (wind, camera_position, target, sun) in SHOTS.items():
            load_scene(bpy)
            bpy.ops.object.select_all(action="SELECT")
            settings = bpy.context.scene.snowlay
            settings.wind, settings.wind_from = wind, math.radians(WIND_FROM)
            bpy.ops.snowlay.add()
            add_sky(bpy, *sun)
            render_image(
                bpy,
                arguments.output_directory / f"{name}.jpg",
                camera_position,
                target,
                arguments.width,
                arguments.samples,
            )


if __name__ == "__main__":
    main()
