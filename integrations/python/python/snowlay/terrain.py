"""Terrains to snow on: fractals, elevation models, contour maps, planets and arrays of heights.

>>> island = snowlay.terrain.diamond_square(island=True, erode=True)
>>> snowlay.cover(island, snow_line=150, output="island.glb")
"""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _engine, _options, keywords
from ._options import FilePath, Group, check_names, document_options, format_flags
from ._results import view_rows
from ._warnings import warn

__all__ = ["Terrain", "contours", "diamond_square", "from_heights", "heightmap", "planet"]


class Terrain:
    """Heights on a grid, which `cover`, `Prepared` and `render` take as a scene."""

    def __init__(self, terrain: _engine.Terrain) -> None:
        self._terrain = terrain
        warn(terrain.warnings)

    def __repr__(self) -> str:
        return f"<snowlay.terrain.Terrain: {self.grid['columns']} x {self.grid['rows']} cells>"

    @cached_property
    def grid(self) -> dict[str, Any]:
        """Its `columns` and `rows`, its outer edges `west` and `north`, the size of a `cell`, and its `crs`."""
        grid: dict[str, Any] = json.loads(self._terrain.grid())
        return grid

    @cached_property
    def heights(self) -> NDArray[np.float32]:
        """Metres at the centre of each cell, north row first. NaN is no data. Give a changed copy to `from_heights`."""
        heights = view_rows(self._terrain.heights(), np.float32, (self.grid["columns"],))
        heights.flags.writeable = False
        return heights

    def mesh(self) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
        """Its vertices and faces, in metres with Y up, around the middle of the grid."""
        vertices, faces = self._terrain.scene(_options.build_settings({})).arrays()
        return view_rows(vertices, np.float64, (3,)), view_rows(faces, np.uint32, (3,))

    def trace(self, x: float, y: float) -> NDArray[np.float64]:
        """The steepest descent from a point on the map to its local minimum, as rows of x, y and height."""
        return view_rows(self._terrain.trace([x, y]), np.float64, (3,))

    def write(self, output: FilePath, preview: FilePath | None = None) -> None:
        """Writes a mesh (.glb, .gltf, .obj) or a raster (.tif, .asc, .png, .exr), and a hillshade to `preview`."""
        warn(self._terrain.write(output, preview))


def _create_terrain(source: Group, files: Sequence[FilePath], options: Mapping[str, object]) -> Terrain:
    common_options = _options.options("terrain")
    check_names(options, [*_options.options(source), *common_options])
    source_flags = format_flags(source, {name: value for name, value in options.items() if name not in common_options})
    build_flags = format_flags("terrain", {name: value for name, value in options.items() if name in common_options})
    return Terrain(_engine.Terrain(source, [*source_flags, "--", *(os.fspath(file) for file in files)], build_flags))


@document_options("diamond_square", "terrain")
def diamond_square(**options: Unpack[keywords.DiamondSquare]) -> Terrain:
    """Makes a fractal landscape or island."""
    return _create_terrain("diamond_square", [], options)


@document_options("contours", "terrain")
def contours(*files: FilePath, **options: Unpack[keywords.Contours]) -> Terrain:
    """Rebuilds the ground from files of contour lines and spot heights."""
    return _create_terrain("contours", files, options)


@document_options("heightmap", "terrain")
def heightmap(file: FilePath, **options: Unpack[keywords.Heightmap]) -> Terrain:
    """Reads an elevation model or a heightmap image."""
    return _create_terrain("heightmap", [file], options)


@document_options("planet", "terrain")
def planet(image: FilePath | None = None, **options: Unpack[keywords.Planet]) -> Terrain:
    """Makes a planet of hexagonal cells, from an equirectangular map of heights or from noise."""
    return _create_terrain("planet", [] if image is None else [image], options)


@document_options("terrain")
def from_heights(heights: ArrayLike, cell: float | str, **options: Unpack[keywords.Terrain]) -> Terrain:
    """Makes a terrain of square cells from rows of heights in metres, north row first. NaN or a mask is no data."""
    array = np.ascontiguousarray(np.where(getattr(heights, "mask", False), np.nan, np.asarray(heights)), np.float32)
    if array.ndim != 2:
        raise _engine.Error(f"heights must have the shape (rows, columns), not {array.shape}")
    return Terrain(
        _engine.Terrain.from_heights(array, array.shape[0], array.shape[1], str(cell), format_flags("terrain", options))
    )
