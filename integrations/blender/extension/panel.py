"""The Snow tab in the sidebar of the 3D viewport."""

import textwrap
from collections.abc import Iterable
from typing import Any

import bpy

from . import draft, properties, snow_objects
from .job import Job
from .roles import PROXY_ROLES

# The characters in a line of a message, at the sidebar's default width.
MESSAGE_WIDTH = 38


def _create_column(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def _is_effective(settings: Any, name: str) -> bool:
    """Whether the scene's other `settings` let the setting `name` have an effect."""
    has_thaw = settings.melt > 0 or settings.icicles > 0 or bool(settings.weather)
    conditions = {
        "depth": not settings.weather,
        "wind_from": settings.wind > 0 or bool(settings.weather),
        "compaction": bool(settings.weather),
        "keyframes": settings.use_build_up,
        "shovel_width": settings.shovel is not None,
        "tyre_gauge": settings.tyre_tracks is not None,
    }
    return (conditions | dict.fromkeys(("melt_temperature", "sun_from", "sun_elevation"), has_thaw)).get(name, True)


def _draw_automatic_setting(column: bpy.types.UILayout, settings: Any, name: str) -> bpy.types.UILayout:
    row = column.row(heading=properties.get_label(name), align=True)
    row.prop(settings, f"use_{name}", text="Auto", toggle=True, invert_checkbox=True)
    if getattr(settings, f"use_{name}"):
        row.prop(settings, name, text="")
    return row


def _draw_scene_settings(layout: bpy.types.UILayout, settings: Any, names: Iterable[str]) -> None:
    column = _create_column(layout)
    for name in names:
        if name in properties.AUTOMATIC_SETTINGS:
            row = _draw_automatic_setting(column, settings, name)
        else:
            row = column.row()
            row.prop(settings, name)
        row.active = _is_effective(settings, name)


class MainPanel(bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_main", "Snowlay"
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Snow"

    def draw(self, context: bpy.types.Context) -> None:
        top_row, row = self.layout.row(), self.layout.row(align=True)
        top_row.scale_y = 1.5
        if job := Job.current:
            top_row.progress(factor=job.progress, text=job.activity[:1].upper() + job.activity[1:])
            # A disabled Update would stay disabled after its run, for as long as the pointer rests on it.
            row.operator("snowlay.cancel", icon="X")
        else:
            top_row.operator("snowlay.add", icon="FREEZE")
            row.operator("snowlay.update", icon="FILE_REFRESH")
        row.operator("snowlay.remove", icon="TRASH")
        _draw_scene_settings(self.layout, context.scene.snowlay, ("use_draft", *properties.MAIN_SETTINGS))
        for index, line in enumerate(textwrap.wrap(draft.state.message, MESSAGE_WIDTH)):
            self.layout.label(text=line, icon="BLANK1" if index else "ERROR")


class SubPanel:
    """A closed sub-panel that shows the scene's properties `setting_names`."""

    bl_space_type, bl_region_type, bl_options = "VIEW_3D", "UI", {"DEFAULT_CLOSED"}
    bl_parent_id = MainPanel.bl_idname
    setting_names: tuple[str, ...] = ()
    layout: bpy.types.UILayout

    def draw(self, context: bpy.types.Context) -> None:
        _draw_scene_settings(self.layout, context.scene.snowlay, self.setting_names)


class ObjectPanel(SubPanel, bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_object", "Active Object"

    def draw(self, context: bpy.types.Context) -> None:
        owner = context.object
        # A click in the viewport usually selects the snow, and not its support.
        if owner and snow_objects.is_snow(owner):
            owner = snow_objects.find_support(owner)
        if owner is None:
            self.layout.label(text="No object is active")
            return
        self.layout.label(text=owner.name, icon="OBJECT_DATA", translate=False)
        settings, column = getattr(owner, properties.OBJECT_PROPERTY), _create_column(self.layout)
        column.prop(settings, "material")
        for name in properties.OBJECT_SETTINGS:
            _draw_automatic_setting(column, settings, name)
        for key in ("fall", "melt"):
            row = column.row(align=True)
            row.prop_search(settings, f"{key}_group", owner, "vertex_groups", results_are_suggestions=True)
            row.prop(settings, f"invert_{key}_group", text="", icon="ARROW_LEFTRIGHT")
        column.prop(settings, "melt_factor")
        column.prop(settings, "is_warm")


class TracksPanel(SubPanel, bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_tracks", "Tracks and Paths"
    setting_names = (*PROXY_ROLES, *properties.TRACK_SETTINGS)


class ThawPanel(SubPanel, bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_thaw", "Thaw and Icicles"
    setting_names = properties.THAW_SETTINGS


class WeatherPanel(SubPanel, bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_weather", "Weather and Animation"
    setting_names = (*properties.WEATHER_SETTINGS, "use_build_up", "keyframes")


class MorePanel(SubPanel, bpy.types.Panel):
    bl_idname, bl_label = "SNOWLAY_PT_more", "More"
    setting_names = ("use_camera", *properties.ADVANCED_SETTINGS)


CLASSES = (MainPanel, ObjectPanel, TracksPanel, ThawPanel, WeatherPanel, MorePanel)
