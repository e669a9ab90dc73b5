"""Converts the properties of a scene and of its objects to the keyword arguments of the engine."""

from typing import Any

import bpy

from .capture import Capture
from .properties import (
    AUTOMATIC_SETTINGS,
    OBJECT_SETTINGS,
    OPTIONS,
    SCENE_MATERIAL,
    find_object_settings,
    get_conversion_factor,
    get_unit_length,
    round_single_precision,
)
from .roles import PROXY_ROLES, format_object_pattern, format_role_pattern, get_role

# The snow's material is procedural, and only the dusting's masks are images.
FIXED_KEYWORDS = {"up": "z", "split": "object", "no_snow_textures": True}
# Tuned so that a house with its garden takes about a second.
DRAFT_KEYWORDS = {"max_sites": 40_000, "flakes": 8, "no_dusting": True, "no_textures": True, "stamp_detail": 0.03}


def _read_setting(settings: Any, name: str, unit_length: float) -> Any:
    """Returns `None` for a setting that is on Auto or empty."""
    value = getattr(settings, name)
    if value == "" or (name in AUTOMATIC_SETTINGS and not getattr(settings, f"use_{name}")):
        return None
    if isinstance(value, float):
        return round_single_precision(value * get_conversion_factor(name, unit_length))
    return bpy.path.abspath(value) if OPTIONS[name].kind == "path" else value


def collect_scene_keywords(scene: bpy.types.Scene) -> dict[str, Any]:
    settings, unit_length = scene.snowlay, get_unit_length(scene)
    keywords = {name: _read_setting(settings, name, unit_length) for name in OPTIONS} | {"unit": unit_length}
    if settings.weather:
        keywords["depth"] = None
    if settings.use_draft:
        keywords |= DRAFT_KEYWORDS
    elif settings.use_build_up:
        keywords |= {"frames": scene.frame_end - scene.frame_start + 1, "keyframes": settings.keyframes}
    return {name: value for name, value in (FIXED_KEYWORDS | keywords).items() if value is not None}


def collect_object_keywords(scene: bpy.types.Scene, capture: Capture) -> dict[str, Any]:
    """Returns the keywords that name parts of `capture`. Its objects must still exist."""
    roles = {get_role(item.name) for item in capture.items}
    keywords: dict[str, Any] = {role: format_role_pattern(role) for role in PROXY_ROLES if role in roles}
    # Without `only`, the engine detects a sky dome.
    keywords["only"] = format_role_pattern("target") if "shelter" in roles else None
    overrides, paints, warm_patterns = [], [], []
    for part_name, owner in capture.owners.items():
        if (settings := find_object_settings(owner)) is None:
            continue
        pattern = format_object_pattern(part_name)
        values = {name: _read_setting(settings, name, get_unit_length(scene)) for name in OBJECT_SETTINGS}
        values["material"] = None if settings.material == SCENE_MATERIAL else settings.material
        overrides += [f"{pattern}:{name}={value}" for name, value in values.items() if value is not None]
        if settings.melt_factor != 1:
            paints.append(f"{pattern}:melt={round_single_precision(settings.melt_factor)}")
        if settings.is_warm:
            warm_patterns.append(pattern)
    # These are last, so they replace the constants on the parts that have them.
    paints += [f"{key}={key}" for key in capture.list_attribute_names()]
    return keywords | {"override": overrides, "paint": paints, "warm": warm_patterns, "camera": capture.viewpoints}
