"""The properties of a scene and of an object. Their types, defaults, ranges and descriptions are the engine's."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import bpy

import snowlay

from .roles import PROXY_ROLES

MAIN_SETTINGS = ("material", "depth", "aor", "detail", "wind", "wind_from")
THAW_SETTINGS = ("melt", "icicles", "melt_temperature", "sun_from", "sun_elevation")
TRACK_SETTINGS = ("shovel_width", "tyre_gauge", "track_scale", "later_snow")
WEATHER_SETTINGS = ("weather", "compaction", "date", "latitude")
ADVANCED_SETTINGS = ("cohesion", "flutter", "relief", "edges", "seed", "no_dusting")
OBJECT_SETTINGS = ("depth", "aor", "cohesion")
OPTIONS = {
    name: snowlay.options()[name]
    for name in (*MAIN_SETTINGS, *THAW_SETTINGS, *TRACK_SETTINGS, *WEATHER_SETTINGS, *ADVANCED_SETTINGS)
}
# These follow the scene or the material until their Auto button is turned off.
AUTOMATIC_SETTINGS = [
    name for name, option in OPTIONS.items() if option.default is None and option.kind in {"length", "angle", "number"}
]
# The values from which the automatic settings start that a report has only if their feature is in use.
INITIAL_VALUES = {"sun_elevation": 35, "latitude": 45, "shovel_width": 0.9, "tyre_gauge": 1.55, "track_scale": 1}
LABELS = {
    "aor": "Angle",
    "wind": "Wind (m/s)",
    "unit": "Unit Scale",
    "melt_temperature": "Air (°C)",
    "weather": "Table",
    "stamp": "Stamps",
    "shovel": "Shovelled Paths",
    "override": "Active Object",
    "paint": "Vertex Group",
    "frames": "Build-up",
    "only": "the selection",
    "ground": "a selected ground",
}
SUBTYPES = {"length": "DISTANCE", "angle": "ANGLE"}
MAX_INTEGER = 2**31 - 1
# EEVEE reads at most 15 attributes in a material, and each holds the opacities of three keyframes.
MAX_KEYFRAME_COUNT = 32
# The value of an object's `material` that keeps the scene's.
SCENE_MATERIAL = "scene"
# The name of the property of an object. `snowlay` is the custom property that marks a snow object.
OBJECT_PROPERTY = "snowlay_settings"

# Each is called after a change of a property that affects the snow.
change_listeners: list[Callable[[bpy.types.Context], None]] = []


def get_label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ").title())


def get_unit_length(scene: bpy.types.Scene) -> float:
    """Returns the length of one Blender unit, in metres."""
    return 1.0 if scene.unit_settings.system == "NONE" else round_single_precision(scene.unit_settings.scale_length)


def round_single_precision(value: float) -> float:
    """Returns the decimal number that was entered, which Blender stores in single precision."""
    return float(f"{value:.6g}")


def get_conversion_factor(name: str, unit_length: float) -> float:
    """Returns the factor from Blender's value of the setting `name` to the engine's."""
    return {"length": unit_length, "angle": math.degrees(1)}.get(OPTIONS[name].kind, 1.0)


def find_object_settings(owner: bpy.types.Object) -> Any:
    """Returns `None` for an object without settings. Before Blender 5, reading the property would create it."""
    return getattr(owner, OBJECT_PROPERTY) if owner.is_property_set(OBJECT_PROPERTY) else None


def _copy_reported_value(scene: bpy.types.Scene, name: str, report: dict[str, Any]) -> None:
    if (value := report["settings"][name.replace("_", "-")]) is not None:
        setattr(scene.snowlay, name, value / get_conversion_factor(name, get_unit_length(scene)))


def store_automatic_values(scene: bpy.types.Scene, report: dict[str, Any]) -> None:
    """Stores the values that the engine resolved, from which a setting starts when its Auto is turned off."""
    for name in AUTOMATIC_SETTINGS:
        if not getattr(scene.snowlay, f"use_{name}"):
            _copy_reported_value(scene, name, report)


def _notify_listeners(_settings: Any, context: bpy.types.Context) -> None:
    for listener in change_listeners:
        listener(context)


def _initialize_scene_value(settings: Any, name: str, _context: bpy.types.Context) -> None:
    if name not in INITIAL_VALUES:
        roof = snowlay.Prepared([(0, 0, 0), (8, 0, 0), (0, 5, 8)], [(0, 1, 2)], material=settings.material, up="y")
        _copy_reported_value(settings.id_data, name, roof.settle().report)


def _initialize_object_value(settings: Any, name: str, context: bpy.types.Context) -> None:
    if not context.scene.snowlay.is_property_set(name):
        _initialize_scene_value(context.scene.snowlay, name, context)
    setattr(settings, name, getattr(context.scene.snowlay, name))


def _define_switch(name: str, description: str, initialize_value: Callable[[Any, str, Any], None]) -> Any:
    def handle_update(settings: Any, context: bpy.types.Context) -> None:
        if not settings.is_property_set(name):
            initialize_value(settings, name, context)
        _notify_listeners(settings, context)

    return bpy.props.BoolProperty(
        name=f"Set {get_label(name)}", description=description, options=set(), update=handle_update
    )


def _define_property(define: Any, name: str, description: str, **arguments: Any) -> Any:
    return define(name=name, description=description, **{"options": set(), "update": _notify_listeners, **arguments})


def _define_setting(option: snowlay.Option) -> Any:
    def handle_update(settings: Any, context: bpy.types.Context) -> None:
        # A value under Auto is not used, and each run stores it.
        if getattr(settings, f"use_{option.name}", True):
            _notify_listeners(settings, context)

    def define(define_type: Any, **arguments: Any) -> Any:
        return _define_property(define_type, get_label(option.name), option.help, update=handle_update, **arguments)

    match option.kind:
        case "switch":
            return define(bpy.props.BoolProperty)
        case "choice":
            return define(bpy.props.EnumProperty, items=_list_choices(option), default=option.default)
        case "path":
            path_options = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
            return define(bpy.props.StringProperty, subtype="FILE_PATH", options=path_options)
        case "text":
            return define(bpy.props.StringProperty)
    minimum, maximum = option.range or (0, MAX_INTEGER)
    default = float(option.default or INITIAL_VALUES.get(option.name, minimum))
    if option.kind == "count":
        return define(bpy.props.IntProperty, default=int(default), min=int(minimum), max=int(maximum))
    default, minimum, maximum = (value / get_conversion_factor(option.name, 1) for value in (default, minimum, maximum))
    subtype, step = SUBTYPES.get(option.kind, "NONE"), {"length": 1, "angle": 100}.get(option.kind, 10)
    return define(bpy.props.FloatProperty, default=default, min=minimum, max=maximum, subtype=subtype, step=step)


def _list_choices(option: snowlay.Option) -> list[tuple[str, str, str]]:
    return [(choice, choice.title(), description) for choice, description in option.choices.items()]


def _define_collection(role: str) -> Any:
    description = snowlay.options()[role].help.replace("Lines", "Curves").replace("lines", "curves")
    return _define_property(bpy.props.PointerProperty, get_label(role), description, type=bpy.types.Collection)


def _define_vertex_group(key: str) -> dict[str, Any]:
    description = f"A vertex group, or a float attribute of the vertices, whose weights scale the {key}"
    return {
        f"{key}_group": _define_property(bpy.props.StringProperty, f"{key.title()} Group", description),
        f"invert_{key}_group": _define_property(bpy.props.BoolProperty, "Invert", "Uses 1 minus each weight"),
    }


class Target(bpy.types.PropertyGroup):
    """The name of an object that snow was laid on, even if none stayed there."""


class SceneSettings(bpy.types.PropertyGroup):
    """The settings of the next run."""


class ObjectSettings(bpy.types.PropertyGroup):
    """The settings that differ on one object."""


SceneSettings.__annotations__ = {
    **{name: _define_setting(option) for name, option in OPTIONS.items()},
    **{
        f"use_{name}": _define_switch(
            name, "With Auto on, this follows the scene and the material", _initialize_scene_value
        )
        for name in AUTOMATIC_SETTINGS
    },
    **{role: _define_collection(role) for role in PROXY_ROLES},
    "use_draft": _define_property(
        bpy.props.BoolProperty, "Draft", "Lays coarse snow, and updates it whenever a setting changes"
    ),
    "use_camera": _define_property(
        bpy.props.BoolProperty, "Detail from Camera", "Detail falls off with the distance from the active camera's path"
    ),
    "use_build_up": _define_property(
        bpy.props.BoolProperty, "Build-up", "Animates the run over the scene's frame range, with shape keys"
    ),
    "keyframes": _define_property(
        bpy.props.IntProperty, "Keyframes", "The maximum number of shape keys", default=8, min=2, max=MAX_KEYFRAME_COUNT
    ),
    "targets": bpy.props.CollectionProperty(type=Target),
}
ObjectSettings.__annotations__ = {
    "material": _define_property(
        bpy.props.EnumProperty,
        "Material",
        "What falls on this object",
        items=[(SCENE_MATERIAL, "Auto", "The scene's material"), *_list_choices(OPTIONS["material"])],
    ),
    **{name: _define_setting(OPTIONS[name]) for name in OBJECT_SETTINGS},
    # An object may receive nothing.
    "depth": _define_setting(dataclasses.replace(OPTIONS["depth"], range=(0, 1e5), help="The depth on this object")),
    **{
        f"use_{name}": _define_switch(name, "With Auto on, this follows the scene's setting", _initialize_object_value)
        for name in OBJECT_SETTINGS
    },
    **_define_vertex_group("fall"),
    **_define_vertex_group("melt"),
    "melt_factor": _define_property(
        bpy.props.FloatProperty, "Melt Factor", "Scales the thaw on this object", default=1, min=0, max=10
    ),
    "is_warm": _define_property(
        bpy.props.BoolProperty, "Warm", "Melts part of the snow on and around it, as a heated roof does"
    ),
}
CLASSES = (Target, SceneSettings, ObjectSettings)
