"""Evaluates a material's nodes to an alpha mask, such as that of a leaf card.

A value that depends on anything but images and constants counts as opaque.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import bpy
import numpy as np
from mathutils import Euler, Matrix
from numpy.typing import NDArray

from .geometry import flip_uvs

# The group nodes that have been entered, the innermost last.
Groups = tuple[Any, ...]
Weights = tuple[float, float, float]

LUMINANCE = (0.2126, 0.7152, 0.0722)
CHANNEL_WEIGHTS = {"Red": (1.0, 0.0, 0.0), "Green": (0.0, 1.0, 0.0), "Blue": (0.0, 0.0, 1.0)}
WRAP_MODES: dict[str, Literal["repeat", "mirror", "clamp"]] = {"REPEAT": "repeat", "MIRROR": "mirror"}
MATH_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": lambda a, b: a / np.where(b == 0, np.inf, b),
    "POWER": lambda a, b: np.abs(a) ** b,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": lambda a, b: np.float32(a < b),
    "GREATER_THAN": lambda a, b: np.float32(a > b),
    "ROUND": lambda a, _: np.floor(a + 0.5),
}


@dataclass(frozen=True)
class ImageMapping:
    """How an image is mapped onto a mesh."""

    wrap: Literal["repeat", "mirror", "clamp"]
    uv_map: str
    """Empty for the map that is rendered."""
    matrix: Matrix
    """A 4 x 4 matrix from that map to the image."""

    def convert_to_image_coordinates(self, uvs: NDArray[np.float32]) -> NDArray[np.float32]:
        """The result has its origin at the image's top left, as the engine expects."""
        matrix = np.array(self.matrix, np.float32)
        return flip_uvs(uvs @ matrix[:2, :2].T + matrix[:2, 3])


@dataclass(frozen=True)
class Mask:
    """The opacity of a material, with its bottom row first."""

    alpha: NDArray[np.float32]
    mapping: ImageMapping


class UnknownNodeError(Exception):
    """A value depends on something other than images and constants."""


def find_source(socket: Any, groups: Groups) -> tuple[Any, Groups]:
    """Returns the output linked to `socket` through reroutes, muted nodes and groups, or else the unlinked input."""
    link = next((link for link in socket.links if link.is_valid and not link.is_muted), None)
    if link is None:
        return socket, groups
    node, output = link.from_node, link.from_socket
    if node.mute:
        inputs = [inner.from_socket for inner in node.internal_links if inner.to_socket == output]
    elif node.type == "REROUTE":
        inputs = [node.inputs[0]]
    elif node.type == "GROUP" and node.node_tree:
        output_nodes = [
            output_node
            for output_node in node.node_tree.nodes
            if output_node.type == "GROUP_OUTPUT" and output_node.is_active_output
        ]
        inputs = [
            inner
            for output_node in output_nodes
            for inner in output_node.inputs
            if inner.identifier == output.identifier
        ]
        groups = (*groups, node)
    elif node.type == "GROUP_INPUT" and groups:
        inputs, groups = [outer for outer in groups[-1].inputs if outer.identifier == output.identifier], groups[:-1]
    else:
        return output, groups
    return find_source(inputs[0] if inputs else _raise_unknown(), groups)


def _raise_unknown() -> Any:
    raise UnknownNodeError


def read_constant(socket: Any, groups: Groups) -> Any:
    source, _ = find_source(socket, groups)
    return _raise_unknown() if source.is_output else source.default_value


def _trace_coordinates(socket: Any, groups: Groups) -> tuple[str, Matrix]:
    """Returns the name of the UV map that feeds `socket`, and the transform applied to it."""
    source, groups = find_source(socket, groups)
    node = source.node
    if not source.is_output or (node.type == "TEX_COORD" and source.name == "UV"):
        return "", Matrix()
    if node.type == "UVMAP":
        return node.uv_map, Matrix()
    if node.type != "MAPPING" or node.vector_type not in {"POINT", "TEXTURE"}:
        raise UnknownNodeError
    uv_map, input_matrix = _trace_coordinates(node.inputs["Vector"], groups)
    location, rotation, scale = (read_constant(node.inputs[name], groups) for name in ("Location", "Rotation", "Scale"))
    matrix = Matrix.LocRotScale(location, Euler(rotation), scale)
    return uv_map, (matrix if node.vector_type == "POINT" else matrix.inverted_safe()) @ input_matrix


def trace_image_mapping(node: Any, groups: Groups) -> ImageMapping:
    """Returns the mapping of an Image Texture `node`, which must have one readable image in a UV map."""
    image = node.image
    if image is None or image.source == "TILED" or 0 in image.size[:] or node.projection != "FLAT":
        raise UnknownNodeError
    uv_map, matrix = _trace_coordinates(node.inputs["Vector"], groups)
    return ImageMapping(WRAP_MODES.get(node.extension, "clamp"), uv_map, matrix)


def read_pixels(image: bpy.types.Image) -> NDArray[np.float32]:
    """Returns an array of shape (rows, columns, channels), with the bottom row first."""
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.reshape(-1))
    return pixels


class _NodeEvaluator:
    """Evaluates nodes for all pixels at once. The first image defines the size and the coordinates."""

    def __init__(self) -> None:
        self.first_mask: Mask | None = None

    def evaluate_opacity(self, socket: Any, groups: Groups) -> Any:
        source, groups = find_source(socket, groups)
        node, kind = source.node, source.node.type if source.is_output else None
        if kind == "BSDF_TRANSPARENT":
            return 0.0
        if kind == "BSDF_PRINCIPLED":
            return self.evaluate_value(node.inputs["Alpha"], groups)
        if kind == "ADD_SHADER":
            return np.maximum(*(self.evaluate_opacity(shader, groups) for shader in node.inputs))
        if kind == "MIX_SHADER":
            first, second = (self.evaluate_opacity(shader, groups) for shader in node.inputs[1:])
            if np.array_equal(first, second):
                return first
            try:
                return first + (second - first) * np.clip(self.evaluate_value(node.inputs[0], groups), 0, 1)
            except UnknownNodeError:
                return np.maximum(first, second)
        return 1.0

    def evaluate_value(self, socket: Any, groups: Groups, weights: Weights = LUMINANCE) -> Any:
        source, groups = find_source(socket, groups)
        node, evaluate = source.node, functools.partial(self.evaluate_value, groups=groups)
        if not source.is_output or node.type in {"VALUE", "RGB"}:
            constant = np.array(source.default_value, np.float32)
            return constant[:3] @ weights if constant.ndim else constant
        match node.type:
            case "TEX_IMAGE":
                return self._evaluate_image(node, groups, None if source.name == "Alpha" else weights)
            case "MATH" if node.operation in MATH_OPERATIONS:
                result = MATH_OPERATIONS[node.operation](evaluate(node.inputs[0]), evaluate(node.inputs[1]))
                return np.clip(result, 0, 1) if node.use_clamp else result
            case "INVERT":
                colour = evaluate(node.inputs[1], weights=weights)
                return colour + (1 - 2 * colour) * evaluate(node.inputs[0])
            case "VALTORGB":
                stops = np.linspace(0, 1, 256)
                ramp = np.array([node.color_ramp.evaluate(stop) for stop in stops])
                return np.interp(
                    evaluate(node.inputs[0]), stops, ramp[:, 3] if source.name == "Alpha" else ramp[:, :3] @ weights
                )
            case "SEPARATE_COLOR" if node.mode == "RGB":
                return evaluate(node.inputs[0], weights=CHANNEL_WEIGHTS[source.identifier])
            case "RGBTOBW":
                return evaluate(node.inputs[0])
            # The glTF importer multiplies by a vertex colour's alpha, which makes no holes.
            case "VERTEX_COLOR" if source.name == "Alpha":
                return 1.0
        raise UnknownNodeError

    def _evaluate_image(self, node: Any, groups: Groups, weights: Weights | None) -> NDArray[np.float32]:
        image, mapping = node.image, trace_image_mapping(node, groups)
        pixels = read_pixels(image)
        values: NDArray[np.float32]
        if weights is None:
            values = pixels[..., 3].copy() if image.channels == 4 else np.ones_like(pixels[..., 0])
        else:
            values = pixels[..., :3] @ np.array(weights, np.float32) if image.channels >= 3 else pixels[..., 0]
            if image.colorspace_settings.name == "sRGB" and not image.is_float:
                values **= 2.2
        self.first_mask = self.first_mask or Mask(values, mapping)
        if values.shape == self.first_mask.alpha.shape:
            return values
        rows, columns = (
            np.arange(target_size) * source_size // target_size
            for source_size, target_size in zip(values.shape, self.first_mask.alpha.shape, strict=True)
        )
        return values[rows[:, None], columns]


def find_output_node(material: bpy.types.Material) -> Any:
    # From Blender 5, every material uses its nodes.
    tree = material.node_tree if bpy.app.version >= (5, 0) or material.use_nodes else None
    return tree and (tree.get_output_node("CYCLES") or tree.get_output_node("EEVEE"))


def trace_mask(output_node: Any) -> Mask | None:
    """Returns the opacity of a material, if an image makes holes in it."""
    evaluator = _NodeEvaluator()
    try:
        alpha = np.asarray(evaluator.evaluate_opacity(output_node.inputs["Surface"], ()))
    except UnknownNodeError:
        return None
    if evaluator.first_mask is None or alpha.ndim == 0 or alpha.min() >= 1:
        return None
    return Mask(alpha, evaluator.first_mask.mapping)
