"""Reads the triangles, the vertex weights and the lines of Blender's evaluated objects as arrays."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from numpy.typing import DTypeLike, NDArray

MESH_CONVERTIBLE_TYPES = {"MESH", "CURVE", "SURFACE", "FONT"}


def read_array(items: Any, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    array = np.empty((len(items), *shape), dtype)
    items.foreach_get(name, array.reshape(-1))
    return array


def read_vertices(mesh: bpy.types.Mesh) -> NDArray[np.float32]:
    if not mesh.vertices:
        return np.empty((0, 3), np.float32)
    return read_array(mesh.attributes["position"].data, "vector", np.float32, 3)


def read_triangles(mesh: bpy.types.Mesh) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Returns the vertex indices and the loop indices of each triangle."""
    loop_indices = read_array(mesh.loop_triangles, "loops", np.int32, 3)
    if not mesh.polygons:
        return loop_indices, loop_indices
    return read_array(mesh.attributes[".corner_vert"].data, "value", np.int32)[loop_indices], loop_indices


def read_weights(evaluated: bpy.types.Object, name: str) -> NDArray[np.float32] | None:
    """Returns the weights of a vertex group or of a float attribute, or `None` if the mesh has neither."""
    mesh, attribute = evaluated.data, evaluated.data.attributes.get(name)
    if attribute and (attribute.domain, attribute.data_type) == ("POINT", "FLOAT") and attribute.data:
        return read_array(attribute.data, "value", np.float32)
    if (group := evaluated.vertex_groups.get(name)) is None:
        return None
    weights, group_index = np.zeros(len(mesh.vertices), np.float32), group.index
    for vertex in mesh.vertices:
        for element in vertex.groups:
            if element.group == group_index:
                weights[vertex.index] = element.weight
    return weights


@contextlib.contextmanager
def convert_to_mesh(source: bpy.types.Object) -> Iterator[bpy.types.Mesh | None]:
    try:
        yield source.to_mesh()
    finally:
        source.to_mesh_clear()


def read_lines(evaluated: bpy.types.Object) -> list[NDArray[np.float32]]:
    """Returns the points of a curve's splines, or of a mesh's chains of loose edges, in the object's coordinates."""
    with convert_to_mesh(evaluated) as mesh:
        if mesh is None or not mesh.polygons or evaluated.type != "CURVE":
            return _read_edge_chains(mesh)
    # A bevel or a fill has replaced the splines with faces, so a copy is converted without those.
    curve = evaluated.original.data.copy()
    curve.dimensions, curve.bevel_mode, curve.bevel_depth, curve.extrude, curve.offset = "3D", "ROUND", 0, 0, 0
    copy = bpy.data.objects.new(curve.name, curve)
    try:
        with convert_to_mesh(copy) as mesh:
            return _read_edge_chains(mesh)
    finally:
        bpy.data.batch_remove([copy, curve])


def _read_edge_chains(mesh: bpy.types.Mesh | None) -> list[NDArray[np.float32]]:
    if mesh is None:
        return []
    edges = read_array(mesh.edges, "vertices", np.int32, 2)[read_array(mesh.edges, "is_loose", bool)]
    vertices = read_vertices(mesh)
    return [vertices[chain] for chain in list_edge_chains(edges.tolist())]


def list_edge_chains(edges: list[list[int]]) -> list[list[int]]:
    """Joins `edges` into paths, each from its lower end index. A closed path repeats its first vertex."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for start, end in edges:
        neighbours[start].add(end)
        neighbours[end].add(start)
    chains = []
    # An open path starts at a vertex of odd degree.
    for start in sorted(neighbours, key=lambda vertex: (len(neighbours[vertex]) % 2 == 0, vertex)):
        while neighbours[start]:
            chain = [start]
            while candidates := neighbours[chain[-1]]:
                next_vertex = min(candidates)
                candidates.remove(next_vertex)
                neighbours[next_vertex].discard(chain[-1])
                chain.append(next_vertex)
            chains.append(chain)
    return chains


def flip_uvs(uvs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Moves the origin between an image's bottom left, as in Blender, and its top left, as in the engine."""
    return np.column_stack([uvs[:, 0], 1 - uvs[:, 1]])
