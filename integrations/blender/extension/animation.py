"""Turns the keyframes of a piece of snow into shape keys, and animates them over the scene's frames."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

import snowlay

from . import shading
from .geometry import read_vertices


def animate_object(snow: bpy.types.Object, piece: snowlay.Mesh, first_frame: int) -> None:
    keyframes = piece.keyframes
    frames = [first_frame + keyframe.frame - 1 for keyframe in keyframes]
    # A dusting only fades. Its offsets hide it in formats that cannot animate an opacity.
    if not piece.opacities.size:
        _add_shape_keys(snow, keyframes, frames)
    if keyframes[0].opacities.size:
        _store_opacities(snow.data, keyframes)
        snow[shading.KEYFRAME_PROPERTY] = float(len(keyframes) - 1)
        _add_linear_curve(snow, f'["{shading.KEYFRAME_PROPERTY}"]', zip(frames, range(len(frames)), strict=True))


def _add_shape_keys(snow: bpy.types.Object, keyframes: tuple[snowlay.Keyframe, ...], frames: list[int]) -> None:
    """The basis is the last keyframe. Each other key has the value 1 in its own frame, and 0 in its neighbours'."""
    positions = read_vertices(snow.data)
    snow.shape_key_add(name="Basis", from_mix=False)
    for index, keyframe in enumerate(keyframes[:-1]):
        key = snow.shape_key_add(name=f"Frame {frames[index]}", from_mix=False)
        key.points.foreach_set("co", (positions + keyframe.offsets).ravel())
        points = [(frame, float(frame == frames[index])) for frame in frames[max(index - 1, 0) : index + 2]]
        _add_linear_curve(snow.data.shape_keys, key.path_from_id("value"), points)


def list_actions(snow: bpy.types.Object) -> list[bpy.types.Action]:
    """Returns the actions of `snow` and of its shape keys that nothing else uses."""
    owners = (owner for owner in (snow, getattr(snow.data, "shape_keys", None)) if owner and owner.animation_data)
    return [action for owner in owners if (action := owner.animation_data.action) and action.users == 1]


def _store_opacities(mesh: bpy.types.Mesh, keyframes: tuple[snowlay.Keyframe, ...]) -> None:
    """Shape keys cannot hold attributes, so the material interpolates these."""
    for first_index, name in shading.list_opacity_attributes(len(keyframes)):
        vectors = np.zeros((len(mesh.vertices), 3), np.float32)
        for component, keyframe in enumerate(keyframes[first_index : first_index + 3]):
            vectors[:, component] = keyframe.opacities
        mesh.attributes.new(name, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", vectors.ravel())


def _add_linear_curve(owner: Any, data_path: str, points: Iterable[tuple[float, float]]) -> None:
    animation_data = owner.animation_data or owner.animation_data_create()
    action = animation_data.action = animation_data.action or bpy.data.actions.new(owner.name)
    # Blender 4.4 moved the curves of an action into slots.
    if bpy.app.version >= (4, 4):
        curve = action.fcurve_ensure_for_datablock(owner, data_path)
    else:
        curve = action.fcurves.new(data_path)
    for frame, value in points:
        curve.keyframe_points.insert(frame, value).interpolation = "LINEAR"
