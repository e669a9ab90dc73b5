"""One run, from the captured scene to the snow's objects."""

import threading
from collections.abc import Collection
from typing import Any, ClassVar

import bpy

import snowlay

from . import properties, snow_objects
from .capture import capture_scene
from .keywords import collect_object_keywords, collect_scene_keywords
from .messages import format_error, format_message
from .roles import get_object_name, get_role


class JobError(Exception):
    """The cause of a failed run, with the labels of the panel."""


class _StoppedError(Exception):
    pass


def _describe_support(scene: bpy.types.Scene, owner: bpy.types.Object) -> snow_objects.Support:
    settings = properties.find_object_settings(owner)
    has_material = settings is not None and settings.material != properties.SCENE_MATERIAL
    preset = (settings if has_material else scene.snowlay).material
    return snow_objects.Support(owner.session_uid, owner.matrix_world.copy(), preset)


class Job:
    """Runs the engine on another thread, which accesses no Blender data."""

    current: ClassVar["Job | None"] = None

    def __init__(self, context: bpy.types.Context, targets: Collection[bpy.types.Object]) -> None:
        scene, capture = context.scene, capture_scene(context, targets)
        self._supports = {
            name: _describe_support(scene, owner)
            for name, owner in capture.owners.items()
            if get_role(name) == "target"
        }
        if not self._supports:
            raise JobError("There are no visible faces to lay snow on")
        self._scene_uid, self._first_frame = scene.session_uid, scene.frame_start
        self._is_draft, self._warnings = scene.snowlay.use_draft, capture.warnings
        self._result: snowlay.Cover | Exception | None = None
        self.progress, self.activity, self.is_stopped = 0.0, "starting", False
        keywords = collect_scene_keywords(scene) | collect_object_keywords(scene, capture)
        self._thread = threading.Thread(target=self._run_engine, args=(capture.items, keywords), daemon=True)
        self._thread.start()
        Job.current = self

    def _run_engine(self, items: list[snowlay.Part | snowlay.Polyline], keywords: dict[str, Any]) -> None:
        try:
            self._result = snowlay.cover(items, progress=self._record_progress, **keywords)
        except Exception as error:
            self._result = error

    def _record_progress(self, progress: float, activity: str) -> None:
        if self.is_stopped:
            raise _StoppedError
        self.progress, self.activity = progress, activity

    def wait(self, timeout: float | None = None) -> bool:
        """Returns whether the engine has finished within `timeout` seconds."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def stop(self) -> None:
        """Releases the job. If the engine is still running, it stops at its next progress report."""
        self.is_stopped = True
        if Job.current is self:
            Job.current = None

    def apply_result(self) -> tuple[str, list[str]]:
        """Replaces the old snow of the targets. Returns a summary and the warnings."""
        cover = self._result
        if isinstance(cover, Exception):
            raise JobError(format_error(cover))
        assert cover is not None, "apply_result() was called before the run ended"
        # The user may have renamed, deleted or undone anything since the start.
        scene = next((scene for scene in bpy.data.scenes if scene.session_uid == self._scene_uid), None)
        objects_by_uid = {member.session_uid: member for member in scene.objects} if scene else {}
        supports: dict[str | None, tuple[bpy.types.Object, snow_objects.Support]] = {
            name: (objects_by_uid[support.session_uid], support)
            for name, support in self._supports.items()
            if support.session_uid in objects_by_uid
        }
        if scene is None or not supports:
            raise JobError("The objects were deleted during the simulation")
        targets = {owner for owner, _ in supports.values()}
        replaced = {*targets, None}
        snow_objects.remove_objects(
            snow for snow in snow_objects.list_snow_objects(scene) if snow_objects.find_support(snow) in replaced
        )
        snow_objects.create_objects(scene, cover, supports, self._first_frame)
        for name in sorted({target.name for target in targets} - set(scene.snowlay.targets.keys())):
            scene.snowlay.targets.add().name = name
        properties.store_automatic_values(scene, cover.report)
        return self._format_summary(cover.report), self._list_warnings(cover)

    def _format_summary(self, report: dict[str, Any]) -> str:
        amount = f"{snow_objects.get_depth(report):.3g} m of {report['settings']['material']}"
        return f"{'Drafted' if self._is_draft else 'Laid'} {amount} in {sum(report['triangles'].values()):,} triangles"

    def _list_warnings(self, cover: snowlay.Cover) -> list[str]:
        # A draft reaches its limit on sites by design.
        site_limit = snowlay.SettingReference("max_sites")
        messages = (warning for warning in cover.warnings if not (self._is_draft and site_limit in warning.segments))
        warnings = [*self._warnings, *map(format_message, messages)]
        if dome_name := cover.report["sky_dome"]:
            warnings.append(f'"{get_object_name(dome_name)}" was detected as a sky dome, and is ignored')
        return warnings
