"""The types of keyword arguments. `write_keywords.py` writes this file from `snowlay.options`."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal, TypedDict


class Settings(TypedDict, total=False):
    depth: float | str | None
    material: Literal["snow", "powder", "wet", "slush", "sand", "flour", "ash", "rain"] | None
    aor: float | str | None
    aor_spread: float | str | None
    terrain_aor: float | str | None
    slide_model: Literal["holding", "repose"] | None
    holding_depth: float | str | None
    runout: float | str | None
    pinning: float | None
    cohesion: float | None
    flutter: float | str | None
    relief: float | str | None
    fall_speed: float | None
    layers: int | None
    density: float | None
    weather: str | PathLike[str] | None
    compaction: float | None
    wind: float | None
    wind_from: float | str | None
    wind_model: Literal["flow", "uniform"] | None
    melt: float | str | None
    melt_temperature: float | None
    sun_from: float | str | None
    sun_elevation: float | str | None
    date: str | None
    latitude: float | str | None
    warm_melt: float | str | None
    icicles: float | str | None
    snow_line: float | str | None
    sky_map: str | PathLike[str] | None
    snowfall_gradient: float | None
    snowfall_curvature: float | None
    snowfall_height: float | str | None
    snowfall_gradient_east: float | None
    snowfall_gradient_north: float | None
    snowfall_map: str | PathLike[str] | None
    shelter_distance: float | str | None
    curvature_length: float | str | None
    curvature_weight: float | None
    unit: float | str | None
    up: Literal["x", "y", "z", "-x", "-y", "-z", "radial"] | None
    centre: float | str | Sequence[float | str] | None
    ground: float | str | None
    edges: Literal["open", "closed"] | None
    keep_snow: bool | None
    asset_root: str | PathLike[str] | None
    only: str | Sequence[str] | None
    bare: str | Sequence[str] | None
    warm: str | Sequence[str] | None
    ignore: str | Sequence[str] | None
    focus: str | Sequence[str] | None
    override: str | Sequence[str] | None
    paint: str | Sequence[str] | None
    keep_sky_dome: bool | None
    stamp: str | Sequence[str] | None
    shovel: str | Sequence[str] | None
    footprints: str | Sequence[str] | None
    tyre_tracks: str | Sequence[str] | None
    ski_tracks: str | Sequence[str] | None
    proxies: str | PathLike[str] | Sequence[str | PathLike[str]] | None
    shovel_width: float | str | None
    tyre_gauge: float | str | None
    track_scale: float | None
    later_snow: float | str | None
    stamp_detail: float | str | None
    detail: float | str | None
    camera: float | str | Sequence[float | str] | Sequence[float | str | Sequence[float | str]] | None
    flakes: int | None
    bucket_size: float | str | None
    max_sites: int | None
    sites_per_tile: int | None
    max_triangles: int | None
    time_limit: float | str | None
    no_dusting: bool | None
    no_textures: bool | None
    no_snow_textures: bool | None
    seed: int | None
    threads: int | None
    snow_only: bool | None
    frames: int | None
    keyframes: int | None
    split: Literal["none", "object"] | None
    share_instances: bool | None
    gpu_instancing: bool | None
    compress: bool | None
    bake: Literal["materials", "hybrid", "textures", "vertices"] | None
    bake_size: int | None
    lods: int | None
    tile_size: float | str | None


class View(TypedDict, total=False):
    show: Literal["depth", "exposure", "sites", "wind"] | None
    width: int | None
    height: int | None
    azimuth: float | None
    elevation: float | None
    zoom: float | None
    aim: float | str | Sequence[float | str] | None


class Terrain(TypedDict, total=False):
    threads: int | None
    sea_level: float | str | None
    max_error: float | str | None
    erode: int | None
    erosion_rate: float | None


class DiamondSquare(Terrain, total=False):
    resolution: int | None
    size: float | str | None
    height: float | str | None
    roughness: float | None
    wrap: bool | None
    island: bool | None
    seed: int | None


class Contours(Terrain, total=False):
    cell: float | str | None
    bounds: float | str | Sequence[float | str] | None
    method: Literal["spline", "nearest-three"] | None
    exaggeration: float | None
    field: str | Sequence[str] | None
    layer: str | Sequence[str] | None
    height_unit: float | str | None
    map_unit: float | str | Sequence[float | str] | None


class Heightmap(Terrain, total=False):
    exaggeration: float | None
    smooth: bool | None
    cell: float | str | None
    height_range: float | str | Sequence[float | str] | None
    height_unit: float | str | None
    map_unit: float | str | Sequence[float | str] | None
    no_data: float | None
    encoding: Literal["terrain-rgb", "terrarium", "plain"] | None


class Planet(Terrain, total=False):
    radius: float | str | None
    height: float | str | None
    frequency: int | None
    levels: int | None
    sea: float | None
    seed: int | None
