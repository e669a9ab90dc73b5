"""The results of a run."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _engine, keywords
from ._message import Message
from ._options import FilePath, document_options, format_flags
from ._warnings import warn

# The type of each array of a mesh, and the shape of its rows.
_MESH_ARRAYS: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {
    "vertices": (np.float64, (3,)),
    "faces": (np.uint32, (3,)),
    "normals": (np.float32, (3,)),
    "uvs": (np.float32, (2,)),
    "depths": (np.float32, ()),
    "opacities": (np.float32, ()),
    "arrival_times": (np.float32, ()),
}


def view_rows(data: bytearray, dtype: type[np.generic], shape: tuple[int, ...] = ()) -> NDArray[Any]:
    return np.frombuffer(data, dtype).reshape(-1, *shape)


@dataclass(frozen=True, eq=False)
class Keyframe:
    """The state of a mesh in one frame of an animation. The frames between keyframes are interpolated linearly."""

    frame: int
    """From 1."""
    offsets: NDArray[np.float32] = field(repr=False)
    """The displacement of each vertex. It moves absent snow under its support."""
    opacities: NDArray[np.float32] = field(repr=False)
    """The fraction of the surface that is covered at each vertex. It is empty if the mesh does not fade."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in the scene's own coordinates. An array that a mesh does not have is empty."""

    name: str
    support: str | None
    """The name of the object that it rests on, with `split="object"`."""
    vertices: NDArray[np.float64] = field(repr=False)
    faces: NDArray[np.uint32] = field(repr=False)
    """Anticlockwise from outside."""
    normals: NDArray[np.float32] = field(repr=False)
    uvs: NDArray[np.float32] = field(repr=False)
    """Vertices are doubled along their seams, as at sharp edges. With `no_snow_textures=True` solid snow has none."""
    depths: NDArray[np.float32] = field(repr=False)
    """The vertical depth of solid snow at each vertex, in metres."""
    opacities: NDArray[np.float32] = field(repr=False)
    """The fraction of the surface that a dusting covers at each vertex."""
    colour: tuple[float, float, float, float] = field(default=(1.0, 1.0, 1.0, 1.0), repr=False)
    """Linear RGBA."""
    roughness: float = field(default=1.0, repr=False)
    transmission: float = field(default=0.0, repr=False)
    """The fraction of the light that refracts through it."""
    mask_png: bytes | None = field(default=None, repr=False)
    """The speckles of a dusting, at `uvs`. A texel shows where the opacity exceeds 2 (1 - its alpha)."""
    wrap: Literal["repeat", "mirror", "clamp"] = field(default="repeat", repr=False)
    """How the mask continues outside the unit square."""
    keyframes: tuple[Keyframe, ...] = field(default=(), repr=False)
    """The animation that the setting `frames` requests. The mesh itself is its last frame."""
    arrival_times: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32), repr=False)
    """The time at which snow arrives at each vertex, as a fraction of the animation."""


def _convert_mesh(raw: dict[str, Any]) -> Mesh:
    arrays = {name: view_rows(raw[name], *layout) for name, layout in _MESH_ARRAYS.items()}
    keyframes = tuple(
        Keyframe(frame, view_rows(offsets, np.float32, (3,)), view_rows(opacities, np.float32))
        for frame, offsets, opacities in raw["keyframes"]
    )
    return Mesh(**{**raw, **arrays, "colour": tuple(raw["colour"]), "keyframes": keyframes})


def _join_keyframes(keyframes: tuple[Keyframe, ...]) -> Keyframe:
    """Concatenates the keyframes that several meshes have in one frame."""
    offsets, opacities = ([getattr(key, name) for key in keyframes] for name in ("offsets", "opacities"))
    return Keyframe(keyframes[0].frame, np.concatenate(offsets), np.concatenate(opacities))


def _join_meshes(pieces: list[Mesh]) -> Mesh:
    arrays: dict[str, Any] = {
        name: np.concatenate([view_rows(bytearray(), *layout), *(getattr(piece, name) for piece in pieces)])
        for name, layout in _MESH_ARRAYS.items()
    }
    vertex_offsets = np.cumsum([0, *(len(piece.vertices) for piece in pieces)], dtype=np.uint32)[:-1]
    arrays["faces"] += np.repeat(vertex_offsets, np.array([len(piece.faces) for piece in pieces], int))[:, None]
    material_fields: dict[str, Any] = {"colour": pieces[0].colour, "roughness": pieces[0].roughness} if pieces else {}
    keyframes = tuple(map(_join_keyframes, zip(*(piece.keyframes for piece in pieces), strict=True)))
    return Mesh("Snow", None, **arrays, **material_fields, keyframes=keyframes)


class Sites:
    """The launch sites, on which the snow is simulated. Each array has a row for each site."""

    def __init__(self, load_sites: Callable[[], _engine.Sites]) -> None:
        self._load_sites = load_sites

    @cached_property
    def _sites(self) -> _engine.Sites:
        return self._load_sites()

    def __len__(self) -> int:
        return len(self.areas)

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """The point on the support, in the scene's coordinates."""
        return view_rows(self._sites.positions(), np.float64, (3,))

    @cached_property
    def tops(self) -> NDArray[np.float64]:
        """The top of the snow, in the scene's coordinates."""
        return view_rows(self._sites.tops(), np.float64, (3,))

    @cached_property
    def areas(self) -> NDArray[np.float32]:
        """The plan area that a site represents, in m²."""
        return view_rows(self._sites.areas(), np.float32)

    @cached_property
    def exposures(self) -> NDArray[np.float32]:
        """The fraction of a site's flakes that reach the sky."""
        return view_rows(self._sites.exposures(), np.float32)

    @cached_property
    def depths(self) -> NDArray[np.float32]:
        """The vertical depth of the snow, in metres."""
        return view_rows(self._sites.depths(), np.float32)


@dataclass(frozen=True, eq=False)
class DepthMap:
    """The depth of the snow in plan."""

    depths: NDArray[np.float32] = field(repr=False)
    """The mean of each cell in metres, north row first. NaN is off the scene."""
    grid: dict[str, Any]
    """As that of a terrain."""


@dataclass(frozen=True)
class Picture:
    """A PNG image, which a notebook displays inline."""

    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png


def render_image(output: FilePath | None, write_image: Callable[[FilePath], None]) -> Picture:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "image.png") if output is None else Path(output)
        write_image(path)
        return Picture(path.read_bytes())


class Settled:
    """Snow that has come to rest."""

    report: dict[str, Any]
    """The output of `snowlay cover --report`: the settings with every default, the volume budget and other figures."""
    sites: Sites
    warnings: list[Message]
    """The warnings of the report, with the settings that they refer to."""

    def __init__(self, report: tuple[str, list[Message]], load_sites: Callable[[], _engine.Sites]) -> None:
        report_json, warnings = report
        self.report, self.sites, self.warnings = json.loads(report_json), Sites(load_sites), []
        self._add_warnings(warnings)

    def _add_warnings(self, warnings: list[Message]) -> None:
        self.warnings += [warning for warning in warnings if warning not in self.warnings]
        self.report["warnings"] = [str(warning) for warning in self.warnings]
        warn(warnings)

    def __repr__(self) -> str:
        volume, count = self.report["volume"]["resting"], self.report["sites"]["count"]
        return f"<snowlay.{type(self).__name__}: {volume:.4g} m³ resting on {count} sites>"


class Cover(Settled):
    """Snow that has come to rest, with its meshes."""

    def __init__(self, cover: _engine.Cover | _engine.TiledRun) -> None:
        super().__init__(cover.report(), cover.sites)
        self._cover = cover

    @cached_property
    def mesh(self) -> Mesh:
        """All the solid snow, as closed shells. It is empty if there is none."""
        return self.pieces[0] if len(self.pieces) == 1 else _join_meshes(self.pieces)

    @cached_property
    def pieces(self) -> list[Mesh]:
        """The solid snow of each object with `split="object"`, of each overridden material, and of each tile."""
        return [_convert_mesh(raw) for raw in self._cover.snow()]

    @cached_property
    def dusting(self) -> list[Mesh]:
        """The speckled layers of snow that is too thin to be a solid."""
        return [_convert_mesh(raw) for raw in self._cover.dusting()]

    @cached_property
    def ice(self) -> list[Mesh]:
        """The icicles that the setting `icicles` adds."""
        return [_convert_mesh(raw) for raw in self._cover.ice()]

    @cached_property
    def wet_fringe(self) -> list[Mesh]:
        """The dark, translucent layers on the ground around melting snow."""
        return [_convert_mesh(raw) for raw in self._cover.wet_fringe()]

    @cached_property
    def ground(self) -> Mesh | None:
        """The rectangle that the setting `ground` adds."""
        return next(map(_convert_mesh, self._cover.ground()), None)

    def write(self, output: FilePath) -> None:
        """Writes the scene with its snow as .glb, .gltf or .obj, and never over the scene's own files."""
        self.report["bytes_added"], warnings = self._cover.write(output)
        self._add_warnings(warnings)

    def depth_map(
        self,
        output: FilePath | None = None,
        *,
        cell: float | str | None = None,
        surface: Literal["top", "ground", "total"] = "top",
    ) -> DepthMap:
        """Maps the depth, on a terrain's own grid unless `cell` is given. `output` is .tif, .exr, .png or .asc.

        `surface` selects the highest surface, the ground, or the sum over all surfaces.
        """
        if isinstance(self._cover, _engine.TiledRun):
            raise _engine.Error("a run in tiles keeps no depth map; `snowlay cover --depth-map` writes one")
        depths, grid_json, warnings = self._cover.depth_map(output, None if cell is None else str(cell), surface)
        warn(warnings)
        grid = json.loads(grid_json)
        return DepthMap(view_rows(depths, np.float32, (grid["columns"],)), grid)

    @document_options("view")
    def render(self, output: FilePath | None = None, **view: Unpack[keywords.View]) -> Picture:
        """Renders the scene with its snow, and writes the image to `output` if that names a .png file."""
        return render_image(output, lambda path: self._cover.render(path, format_flags("view", view)))
