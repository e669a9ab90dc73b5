"""Reads the triangles of one material from an uncompressed GLB, independently of snowlay's reader."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

COMPONENT_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
COMPONENT_COUNTS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


def transform_triangles(triangles: Array, matrix: Array) -> Array:
    """Applies a matrix for column vectors, and keeps the triangles facing outward if it mirrors them."""
    transformed: Array = triangles @ matrix[:3, :3].T + matrix[:3, 3]
    return transformed[:, ::-1] if np.linalg.det(matrix) < 0 else transformed


def compose_matrix(translation: Array, rotation: Array, scale: Array) -> Array:
    x, y, z, w = rotation
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    matrix[:3, 3] = translation
    return matrix


class Glb:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        (json_length,) = struct.unpack_from("<I", data, 12)
        self.json: dict[str, Any] = json.loads(data[20 : 20 + json_length])
        self.buffer = data[28 + json_length :]

    def read_triangles(self, material_name: str) -> Array:
        """Returns the corners of every copy, in world coordinates."""
        roots = self.json["scenes"][0]["nodes"]
        return np.concatenate([part for root in roots for part in self.iter_triangles(root, np.eye(4), material_name)])

    def read_accessor(self, index: int) -> Array:
        accessor = self.json["accessors"][index]
        offset = self.json["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
        width = COMPONENT_COUNTS[accessor["type"]]
        component_type = COMPONENT_TYPES[accessor["componentType"]]
        values = np.frombuffer(self.buffer, component_type, accessor["count"] * width, offset)
        return values.reshape(-1, width).astype(np.float64)

    def iter_triangles(self, node_index: int, parent_matrix: Array, material_name: str) -> Iterator[Array]:
        node = self.json["nodes"][node_index]
        defaults = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
        matrix = parent_matrix @ compose_matrix(*(np.array(node.get(key, value)) for key, value in defaults.items()))
        copies = [matrix]
        if instancing := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
            columns = [self.read_accessor(instancing["attributes"][key.upper()]) for key in defaults]
            copies = [matrix @ compose_matrix(*row) for row in zip(*columns, strict=True)]
        for primitive in self.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
            if self.json["materials"][primitive["material"]]["name"] == material_name:
                indices = self.read_accessor(primitive["indices"]).astype(int).reshape(-1, 3)
                triangles = self.read_accessor(primitive["attributes"]["POSITION"])[indices]
                yield from (transform_triangles(triangles, copy) for copy in copies)
        for child in node.get("children", []):
            yield from self.iter_triangles(child, matrix, material_name)
