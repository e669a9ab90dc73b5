"""Creates, finds and removes the snow objects and their collection."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

import snowlay

from . import animation, shading
from .geometry import flip_uvs

# The custom property that marks the collection, and holds the name of its support on a snow object.
MARKER_PROPERTY = "snowlay"


@dataclass(frozen=True)
class Support:
    """An object that receives snow, as it was when the run started."""

    session_uid: int
    matrix: Matrix
    preset: str
    """The engine's material on it."""


def is_snow(datablock: bpy.types.ID) -> bool:
    return MARKER_PROPERTY in datablock


def list_snow_objects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [member for member in scene.objects if is_snow(member) and member.library is None]


def find_support(snow: bpy.types.Object) -> bpy.types.Object | None:
    targets = (constraint.target for constraint in snow.constraints if constraint.type == "CHILD_OF")
    return snow.parent or next(targets, None) or bpy.data.objects.get(snow[MARKER_PROPERTY])


def list_covered_objects(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Returns the objects that snow was laid on, even if none stayed there."""
    names = set(scene.snowlay.targets.keys())
    named_objects = {member for member in scene.objects if member.name in names}
    return named_objects | set(filter(None, map(find_support, list_snow_objects(scene))))


def _list_collections(scene: bpy.types.Scene) -> list[bpy.types.Collection]:
    return [child for child in scene.collection.children_recursive if is_snow(child) and child.library is None]


def _get_or_create_collection(scene: bpy.types.Scene) -> bpy.types.Collection:
    if collections := _list_collections(scene):
        return collections[0]
    collection = bpy.data.collections.new("Snow")
    collection[MARKER_PROPERTY] = True
    scene.collection.children.link(collection)
    return collection


def remove_objects(objects: Iterable[bpy.types.Object]) -> None:
    """Deletes snow objects, and their meshes and actions unless something else uses them."""
    datablocks = []
    for snow in objects:
        is_unshared = snow.data and snow.data.users == 1
        datablocks += [snow, snow.data, *animation.list_actions(snow)] if is_unshared else [snow]
    bpy.data.batch_remove(datablocks)


def remove_empty_collections(scene: bpy.types.Scene) -> None:
    bpy.data.batch_remove([child for child in _list_collections(scene) if not child.objects and not child.children])


def _build_mesh(name: str, piece: snowlay.Mesh, origin: Any) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(piece.vertices))
    mesh.loops.add(piece.faces.size)
    mesh.polygons.add(len(piece.faces))
    mesh.attributes["position"].data.foreach_set("vector", (piece.vertices - origin).astype(np.float32).ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", piece.faces.view(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, piece.faces.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    attributes = {"depth": piece.depths, shading.OPACITY_ATTRIBUTE: piece.opacities, "arrival": piece.arrival_times}
    for attribute_name, values in attributes.items():
        if values.size:
            mesh.attributes.new(attribute_name, "FLOAT", "POINT").data.foreach_set("value", values)
    if piece.mask_png:
        uvs = flip_uvs(piece.uvs)[piece.faces.ravel()]
        mesh.uv_layers.new(do_init=False).uv.foreach_set("vector", uvs.ravel())
    # The normals are those of the surface before it was simplified. Blender 4.5 takes them as they are, far faster.
    if bpy.app.version >= (4, 5):
        mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", piece.normals.ravel())
    else:
        mesh.normals_split_custom_set_from_vertices(piece.normals.tolist())
    return mesh


def _attach_object(snow: bpy.types.Object, owner: bpy.types.Object, matrix: Matrix) -> None:
    """Makes `snow` follow `owner` from its transform `matrix`. A singular one would flatten the snow."""
    if matrix.determinant() == 0:
        return
    # An instancer would repeat a true child on each face, and a path would carry it to its start.
    if owner.instance_type in {"VERTS", "FACES"} or (owner.type == "CURVE" and owner.data.use_path):
        constraint = snow.constraints.new("CHILD_OF")
        constraint.target, constraint.inverse_matrix, constraint.set_inverse_pending = owner, matrix.inverted(), False
    else:
        snow.parent, snow.matrix_parent_inverse = owner, matrix.inverted()


def get_depth(report: Mapping[str, Any]) -> float:
    """Returns the depth of a run on open ground, in metres. With a weather table it is the peak."""
    return report["settings"]["depth"] or report["weather"]["peak_depth"]


def create_objects(
    scene: bpy.types.Scene,
    cover: snowlay.Cover,
    supports: Mapping[str | None, tuple[bpy.types.Object, Support]],
    first_frame: int,
) -> None:
    """Creates an object for each piece of `cover` that rests on one of `supports`, which are keyed by part name."""
    collection, materials = _get_or_create_collection(scene), shading.MaterialLibrary()
    feature_size = min(get_depth(cover.report), shading.MAX_FEATURE_SIZE) / cover.report["settings"]["unit"]
    layers: dict[shading.Layer, list[snowlay.Mesh]]
    layers = {"solid": cover.pieces, "dusting": cover.dusting, "ice": cover.ice, "wet": cover.wet_fringe}
    for layer, piece in ((layer, piece) for layer, pieces in layers.items() for piece in pieces):
        if piece.support not in supports:
            continue
        owner, support = supports[piece.support]
        name = piece.name.replace(str(piece.support), owner.name)
        snow = bpy.data.objects.new(name, _build_mesh(name, piece, np.array(support.matrix.translation)))
        snow.data.materials.append(materials.get_material(support.preset, layer, piece))
        snow[MARKER_PROPERTY], snow[shading.SCALE_PROPERTY] = owner.name, feature_size
        snow.location = support.matrix.translation
        if len(piece.keyframes) > 1:
            animation.animate_object(snow, piece, first_frame)
        _attach_object(snow, owner, support.matrix)
        collection.objects.link(snow)
    materials.remove_unused_masks()
