"""Samples animated stamps and the active camera over the scene's frame range."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

import snowlay

from .geometry import convert_to_mesh, read_triangles, read_vertices

MAX_SAMPLED_FRAME_COUNT = 500
# A deforming stamp is copied in each frame, or in fewer if all copies would exceed this many triangles.
MAX_DEFORMED_TRIANGLE_COUNT = 2_000_000
# These modifiers move a mesh without an animation of its own.
MOVING_MODIFIERS = {"ARMATURE", "CLOTH", "HOOK", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "SOFT_BODY"}


def is_animated(owner: bpy.types.Object | None) -> bool:
    """Whether the transform or the shape of `owner` may depend on the frame."""
    if owner is None:
        return False
    shape_keys = getattr(owner.data, "shape_keys", None)
    return bool(
        owner.animation_data
        or owner.constraints
        or owner.rigid_body
        or (shape_keys and shape_keys.animation_data)
        or any(modifier.type in MOVING_MODIFIERS for modifier in owner.modifiers)
        or is_animated(owner.parent)
    )


def list_frames(scene: bpy.types.Scene) -> list[int]:
    step = math.ceil((scene.frame_end - scene.frame_start + 1) / MAX_SAMPLED_FRAME_COUNT)
    return sorted({*range(scene.frame_start, scene.frame_end, step), scene.frame_end})


def iter_evaluated_frames(context: bpy.types.Context, frames: list[int]) -> Iterator[tuple[int, Any]]:
    """Yields each frame with its dependency graph, and then restores the current frame."""
    scene = context.scene
    current_frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        for frame in frames:
            scene.frame_set(frame)
            yield frame, context.evaluated_depsgraph_get()
    finally:
        scene.frame_set(current_frame, subframe=subframe)


@dataclass
class _RigidSpan:
    """Consecutive frames in which a mesh has one shape."""

    vertices: NDArray[np.float32]
    faces: NDArray[np.int32]
    matrices: dict[int, Any] = field(default_factory=dict)


class MotionRecorder:
    """Collects the shapes and the transforms of one object."""

    def __init__(self, owner: bpy.types.Object, frame_count: int) -> None:
        self._owner, self._frame_count = owner, frame_count
        self._spans: list[_RigidSpan] = []
        self._skipped_count = 0

    def record_frame(self, frame: int, depsgraph: bpy.types.Depsgraph) -> None:
        evaluated = self._owner.evaluated_get(depsgraph)
        with convert_to_mesh(evaluated) as mesh:
            if mesh is None or not mesh.polygons:
                return
            vertices = read_vertices(mesh)
            if not self._spans or not np.array_equal(vertices, self._spans[-1].vertices):
                stride = len(mesh.loop_triangles) * self._frame_count / MAX_DEFORMED_TRIANGLE_COUNT
                self._skipped_count += 1
                if self._spans and self._skipped_count < stride:
                    return
                self._skipped_count = 0
                self._spans.append(_RigidSpan(vertices, read_triangles(mesh)[0]))
        self._spans[-1].matrices[frame] = evaluated.matrix_world.copy()

    def build_parts(self, name: str) -> list[snowlay.Part]:
        return [
            snowlay.Part(span.vertices, span.faces, name, transforms=[*span.matrices.values()], times=[*span.matrices])
            for span in self._spans
        ]
