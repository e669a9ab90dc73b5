"""Builds scenes, and measures their snow."""

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree


def add_plane(name, size=2, location=(0, 0, 0)):
    bpy.ops.mesh.primitive_plane_add(size=size, location=location)
    bpy.context.object.name = name
    return bpy.context.object


def select_objects(*objects):
    for member in bpy.context.scene.objects:
        member.select_set(member in objects)


def add_snow(*objects):
    select_objects(*objects)
    assert bpy.ops.snowlay.add() == {"FINISHED"}


def list_snow():
    return [member for member in bpy.context.scene.objects if member.name.startswith("Snow on")]


def get_world_vertices(member):
    evaluated = member.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])


def find_snow_height(x, y):
    """Returns the maximum snow height over a point, or `None`. A sequence for `x` gives a list."""
    trees = [
        BVHTree.FromPolygons(get_world_vertices(piece).tolist(), [face.vertices for face in piece.data.polygons])
        for piece in list_snow()
    ]

    def find_top(x):
        hits = [tree.ray_cast(Vector((x, y, 1000)), Vector((0, 0, -1)))[0] for tree in trees]
        return max((hit.z for hit in hits if hit is not None), default=None)

    return list(map(find_top, x)) if np.ndim(x) else find_top(x)


def run_job(extension, *targets):
    """Returns the summary and the warnings, which an operator only reports."""
    job = extension.job.Job(bpy.context, targets)
    job.wait()
    job.stop()
    return job.apply_result()


def assign_new_material(owner):
    """Gives `owner` a new material, and returns its node tree and its shader."""
    owner.active_material = bpy.data.materials.new(owner.name)
    if bpy.app.version < (5, 0):
        owner.active_material.use_nodes = True
    tree = owner.active_material.node_tree
    return tree, tree.nodes["Principled BSDF"]


def render_pixels(directory, camera_height=0.8):
    """Renders 64 x 64 pixels from above with Cycles, under a sun of strength 3 that is 0.7 radians from the zenith."""
    scene = bpy.context.scene
    if scene.camera is None:
        bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0, 0))
        bpy.context.object.data.energy = 3
        bpy.ops.object.camera_add(location=(0, 0, camera_height))
        scene.camera, scene.render.engine = bpy.context.object, "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    scene.render.resolution_x = scene.render.resolution_y = 64
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(directory / "render.exr")
    bpy.ops.render.render(write_still=True)
    return np.array(bpy.data.images.load(scene.render.filepath).pixels).reshape(-1, 4)[:, :3]
