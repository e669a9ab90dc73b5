"""The state of Blender's user interface, as far as a job in the background depends on it."""

from collections.abc import Collection

import bpy

POLLING_INTERVAL = 0.02


def show_status(context: bpy.types.Context, text: str | None) -> None:
    """Sets or clears the text of the status bar, and redraws the panel."""
    for window in context.window_manager.windows:
        window.workspace.status_text_set(text)
        for region in (region for area in window.screen.areas if area.type == "VIEW_3D" for region in area.regions):
            if region.type == "UI":
                region.tag_redraw()


def list_running_edits(context: bpy.types.Context) -> dict[str, str]:
    """Returns the names of the running operators that change the scene, such as Move, by their identifiers."""
    operators = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    return {
        operator.bl_idname: operator.name for operator in operators if "UNDO" in getattr(operator, "bl_options", ())
    }


def find_blocking_condition(context: bpy.types.Context, ignored_edits: Collection[str]) -> str | None:
    """Returns the event that must occur before the snow may be replaced, if there is one."""
    # Other modes keep undo steps of their own kind, which would miss the new objects.
    if context.mode != "OBJECT":
        return "Object Mode"
    # Blender crashes if the old snow is deleted while a tool holds it.
    edits = list_running_edits(context)
    return next((f"{name} to end" for identifier, name in edits.items() if identifier not in ignored_edits), None)
