"""Scenes from arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _engine
from ._engine import Error


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh in a scene of several. Parts with one name make one object."""

    vertices: ArrayLike
    """Positions, of shape (n, 3)."""
    faces: ArrayLike
    """Triangles as indices into the vertices, of shape (m, 3). Their winding does not matter."""
    name: str = ""
    """The name that settings such as `only`, `override` and `stamp` match."""
    _: KW_ONLY
    transforms: ArrayLike | None = None
    """A 4 x 4 matrix that acts on column vectors, or one for each copy."""
    times: ArrayLike | None = None
    """An ascending time for each of `transforms`, which are then the poses of one moving stamp and not copies."""
    attributes: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Weights of shape (n,), by the names with which the setting `paint` refers to them."""
    uvs: ArrayLike | None = None
    """Texture coordinates, of shape (n, 2). (0, 0) is the start of an image's first row."""
    alpha: ArrayLike | None = None
    """An image of opacity, as bytes or from 0 to 1. Snow falls through where it is nearly 0."""
    normal_map: ArrayLike | None = None
    """A tangent-space normal map of shape (rows, columns, 3), as bytes or from 0 to 1. Thin snow lies on its ledges."""
    normal_scale: float = 1.0
    """The strength of `normal_map`."""
    wrap: Literal["repeat", "mirror", "clamp"] = "repeat"
    """How `alpha` and `normal_map` continue outside the unit square."""
    roughness: float | None = None
    """From 0 to 1. Snow slides off a glossy surface at a lower angle. The default is matt."""


@dataclass(frozen=True, eq=False)
class Polyline:
    """A curve in a scene of parts, along which tracks are pressed or a path is shovelled."""

    points: ArrayLike
    """Positions in the order of travel, of shape (n, 3). They mark the surface at or below them."""
    name: str
    """The name that settings such as `footprints` and `shovel` match."""


def _convert_rows(name: str, values: ArrayLike | None, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Returns a contiguous array with any number of rows of `shape`. `None` gives no rows."""
    array = np.asarray([] if values is None else values)
    if array.size == 0:
        return np.empty((0, *shape), dtype)
    if array.shape[1:] != shape or array.ndim == 0:
        raise Error(f"{name} must have the shape (n, {', '.join(map(str, shape))}), not {array.shape}")
    if not np.can_cast(array.dtype, dtype, "same_kind"):
        kind = "integers" if np.issubdtype(dtype, np.integer) else "numbers"
        raise Error(f"{name} must be {kind}, not {array.dtype}")
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _convert_image(name: str, values: ArrayLike | None, shape: tuple[int, ...]) -> tuple[int, NDArray[np.uint8]] | None:
    """Returns the width and the bytes of an image whose pixels have `shape`."""
    if values is None:
        return None
    image = np.asarray(values)
    if image.ndim < 2 or image.shape[2:] != shape or image.size == 0:
        expected_shape = ", ".join(["rows", "columns", *map(str, shape)])
        raise Error(f"{name} must have the shape ({expected_shape}), not {image.shape}")
    if image.dtype != np.uint8:
        image = (np.clip(image, 0, 1) * np.float32(255) + np.float32(0.5)).astype(np.uint8)
    return image.shape[1], np.ascontiguousarray(image)


def _get_surface_key(part: Part) -> tuple[object, ...] | None:
    """Returns a key that is equal for parts with the same material, or `None` for the default one."""
    if part.alpha is None and part.normal_map is None and part.roughness is None:
        return None
    return id(part.alpha), id(part.normal_map), part.normal_scale, part.wrap, part.roughness


def _convert_surface(part: Part) -> dict[str, object]:
    if part.roughness is not None and not 0 <= part.roughness <= 1:
        raise Error(f"roughness is {part.roughness}, but must be from 0 to 1")
    if not np.isfinite(part.normal_scale):
        raise Error(f"normal_scale is {part.normal_scale}, but must be finite")
    return {
        "alpha": _convert_image("alpha", part.alpha, ()),
        "normal_map": _convert_image("normal_map", part.normal_map, (3,)),
        "normal_scale": part.normal_scale,
        "wrap": part.wrap,
        "roughness": part.roughness,
    }


def _convert_part(part: Part, surface_index: int | None) -> dict[str, object]:
    vertices = _convert_rows("vertices", part.vertices, (3,), np.float64)
    uvs = _convert_rows("uvs", part.uvs, (2,), np.float32)
    image_names = [name for name in ("alpha", "normal_map") if getattr(part, name) is not None]
    if (image_names or len(uvs)) and len(uvs) != len(vertices):
        subject = next(iter(image_names), "a part")
        raise Error(f"{subject} needs one of uvs for each vertex, but there are {len(uvs)} for {len(vertices)}")
    attributes = {name: _convert_rows(name, values, (), np.float32) for name, values in part.attributes.items()}
    for name, values in attributes.items():
        if len(values) != len(vertices):
            raise Error(f"the attribute {name!r} has {len(values)} values for {len(vertices)} vertices")
    transforms = np.array(np.eye(4) if part.transforms is None else part.transforms, ndmin=3)
    transforms = _convert_rows("transforms", transforms, (4, 4), np.float64)
    if not np.allclose(transforms[:, 3], [0, 0, 0, 1]):
        raise Error("the last row of a transform must be 0, 0, 0, 1; is it transposed?")
    times = _convert_rows("times", part.times, (), np.float64)
    if part.times is not None and len(times) != len(transforms):
        raise Error(f"there are {len(times)} times for {len(transforms)} transforms")
    if not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise Error("times must be finite and ascending")
    return {
        "name": part.name,
        "vertices": vertices,
        "faces": _convert_rows("faces", part.faces, (3,), np.int64),
        "transforms": transforms,
        "times": times,
        "attributes": list(attributes.items()),
        "uvs": uvs,
        "surface": surface_index,
    }


def assemble_scene(items: Sequence[Part | Polyline], settings: _engine.Settings) -> _engine.Scene:
    parts = [item for item in items if isinstance(item, Part)]
    surface_parts = {key: part for part in parts if (key := _get_surface_key(part))}
    surface_indices: dict[object, int] = {key: index for index, key in enumerate(surface_parts)}
    polylines = (item for item in items if isinstance(item, Polyline))
    return _engine.Scene.assemble(
        [_convert_part(part, surface_indices.get(_get_surface_key(part))) for part in parts],
        [_convert_surface(part) for part in surface_parts.values()],
        [(line.name, _convert_rows("points", line.points, (3,), np.float64)) for line in polylines],
        settings,
    )
