"""Reads what the engine uses of a material: its holes, its normal map and its roughness."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from .opacity import (
    ImageMapping,
    UnknownNodeError,
    find_output_node,
    find_source,
    read_constant,
    read_pixels,
    trace_image_mapping,
    trace_mask,
)

# The engine bakes masks of at most this many texels along a side.
MAX_NORMAL_MAP_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Surface:
    """The images have their top row first, as the engine expects."""

    roughness: float | None = None
    alpha: NDArray[np.float32] | None = None
    normal_map: NDArray[np.float32] | None = None
    normal_scale: float = 1.0
    mapping: ImageMapping | None = None
    """`None` without images."""

    def get_group_key(self) -> object:
        """Returns a key that is equal for surfaces whose triangles can share a part."""
        return self if self.mapping else self.roughness


def read_surface(material: bpy.types.Material | None, *, has_normal_maps: bool) -> Surface | None:
    """Returns `None` for a volume without a surface."""
    output = material and find_output_node(material)
    if not output:
        return Surface()
    if output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked:
        return None
    mask = trace_mask(output)
    alpha, mapping = (mask.alpha[::-1], mask.mapping) if mask else (None, None)
    roughness, normal_map, normal_scale = None, None, 1.0
    try:
        shader, groups = _find_principled_shader(output.inputs["Surface"], ())
        source, _ = find_source(shader.inputs["Roughness"], groups)
        roughness = None if source.is_output else min(max(source.default_value, 0), 1)
        if has_normal_maps:
            node, normal_groups = _find_input_node(shader.inputs["Normal"], groups, "NORMAL_MAP")
            image_node, image_groups = _find_input_node(node.inputs["Color"], normal_groups, "TEX_IMAGE")
            normal_mapping = trace_image_mapping(image_node, image_groups)
            # A part has one set of texture coordinates.
            if node.space == "TANGENT" and mapping in (None, normal_mapping):
                normal_scale = read_constant(node.inputs["Strength"], normal_groups)
                normal_map, mapping = _read_normal_map(image_node.image), normal_mapping
    except UnknownNodeError:
        pass
    return Surface(roughness, alpha, normal_map, normal_scale, mapping)


def _find_input_node(socket: Any, groups: tuple[Any, ...], node_type: str) -> tuple[Any, tuple[Any, ...]]:
    source, groups = find_source(socket, groups)
    if source.is_output and source.node.type == "BUMP":
        return _find_input_node(source.node.inputs["Normal"], groups, node_type)
    if not source.is_output or source.node.type != node_type:
        raise UnknownNodeError
    return source.node, groups


def _find_principled_shader(socket: Any, groups: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """Returns the shader that is connected to `socket`, directly or through one Mix Shader."""
    source, mix_groups = find_source(socket, groups)
    if not source.is_output or source.node.type != "MIX_SHADER":
        return _find_input_node(socket, groups, "BSDF_PRINCIPLED")
    try:
        return _find_input_node(source.node.inputs[1], mix_groups, "BSDF_PRINCIPLED")
    except UnknownNodeError:
        return _find_input_node(source.node.inputs[2], mix_groups, "BSDF_PRINCIPLED")


def _read_normal_map(image: bpy.types.Image) -> NDArray[np.float32]:
    if image.channels < 3:
        raise UnknownNodeError
    stride = -(-max(image.size) // MAX_NORMAL_MAP_SIZE)
    # The copy releases the full image.
    return read_pixels(image)[::-stride, ::stride, :3].copy()
