"""Add Snow, Update, Remove and Cancel."""

from typing import Any

import bpy

from . import snow_objects
from .interface import POLLING_INTERVAL, find_blocking_condition, list_running_edits, show_status
from .job import Job, JobError


def _has_snow(context: bpy.types.Context) -> bool:
    return bool(context.scene.snowlay.targets or snow_objects.list_snow_objects(context.scene))


def _check_preconditions(
    operator: Any, context: bpy.types.Context, has_input: bool, missing_input_message: str
) -> bool:
    conditions = [
        (Job.current is None, "A simulation is still running"),
        (context.mode == "OBJECT", "Works only in Object Mode"),
        (has_input, missing_input_message),
    ]
    for is_met, reason in conditions:
        if not is_met:
            operator.poll_message_set(reason)
            return False
    return True


class CoverOperator:
    """An operator that lays snow: asynchronously from the interface, and synchronously from a script."""

    bl_options = {"REGISTER", "UNDO"}
    report: Any

    def list_targets(self, context: bpy.types.Context) -> set[bpy.types.Object]:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not self._start_job(context):
            return {"CANCELLED"}
        try:
            self._job.wait()
        finally:
            self._job.stop()
        return self._finish_job()

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if not self._start_job(context):
            return {"CANCELLED"}
        self._timer = context.window_manager.event_timer_add(POLLING_INTERVAL, window=context.window)
        context.window_manager.modal_handler_add(self)
        # These are this operator, and any of other add-ons that never end.
        self._ignored_edits = set(list_running_edits(context))
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self._job.is_stopped or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, "Cancelled; nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if not self._job.wait(0):
            show_status(context, f"Snowlay: {self._job.activity}, {self._job.progress:.0%}. Esc cancels")
        elif condition := find_blocking_condition(context, self._ignored_edits):
            self._job.progress, self._job.activity = 1.0, f"waiting for {condition}"
            show_status(context, f"Snowlay: the snow is ready, and waits for {condition}")
        else:
            self.cancel(context)
            return self._finish_job()
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when another file is opened."""
        self._job.stop()
        context.window_manager.event_timer_remove(self._timer)
        show_status(context, None)

    def _start_job(self, context: bpy.types.Context) -> bool:
        try:
            self._job = Job(context, self.list_targets(context))
        except JobError as error:
            self.report({"ERROR"}, str(error))
            return False
        return True

    def _finish_job(self) -> set[str]:
        try:
            summary, warnings = self._job.apply_result()
        except JobError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, summary)
        for warning in warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


class Add(CoverOperator, bpy.types.Operator):
    """Lay snow on the selected objects, in place of any that they have. The rest of the scene shelters them"""

    bl_idname, bl_label = "snowlay.add", "Add Snow"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _check_preconditions(cls, context, bool(context.selected_objects), "Select the objects to lay snow on")

    def list_targets(self, context: bpy.types.Context) -> set[bpy.types.Object]:
        """Selected snow resolves to its support. An empty or an armature includes its descendants."""
        selected = {
            snow_objects.find_support(member) if snow_objects.is_snow(member) else member
            for member in context.selected_objects
        }
        parents = {member for member in selected if member and member.type in {"EMPTY", "ARMATURE"}}

        def has_selected_ancestor(member: bpy.types.Object) -> bool:
            return member.parent is not None and (member.parent in parents or has_selected_ancestor(member.parent))

        return selected | set(filter(has_selected_ancestor, context.scene.objects))


class Update(CoverOperator, bpy.types.Operator):
    """Lay all the snow again, with the settings and the scene as they are now"""

    bl_idname, bl_label = "snowlay.update", "Update"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _check_preconditions(cls, context, _has_snow(context), "There is no snow to update")

    def list_targets(self, context: bpy.types.Context) -> set[bpy.types.Object]:
        return snow_objects.list_covered_objects(context.scene)


class Remove(bpy.types.Operator):
    """Delete all the snow in this scene"""

    bl_idname, bl_label, bl_options = "snowlay.remove", "Remove", {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _check_preconditions(cls, context, _has_snow(context), "There is no snow to remove")

    def execute(self, context: bpy.types.Context) -> set[str]:
        snow_objects.remove_objects(snow_objects.list_snow_objects(context.scene))
        snow_objects.remove_empty_collections(context.scene)
        context.scene.snowlay.targets.clear()
        return {"FINISHED"}


class Cancel(bpy.types.Operator):
    """Stop the simulation, and leave the scene unchanged"""

    bl_idname, bl_label, bl_options = "snowlay.cancel", "Cancel", {"INTERNAL"}

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return Job.current is not None

    def execute(self, _context: bpy.types.Context) -> set[str]:
        if Job.current:
            Job.current.stop()
        return {"FINISHED"}


CLASSES = (Add, Update, Remove, Cancel)
