"""Updates the snow from a timer whenever a setting changes in draft mode."""

from dataclasses import dataclass, field

import bpy

from . import interface, snow_objects
from .job import Job, JobError


@dataclass
class DraftState:
    job: Job | None = None
    is_outdated: bool = False
    """Whether a setting has changed since `job` started."""
    ignored_edits: set[str] = field(default_factory=set)
    message: str = ""
    """The error or the first warning of the last draft. A timer has no operator to report it."""


state = DraftState()


def request_update(context: bpy.types.Context) -> None:
    """Schedules a draft. A running one finishes first, so a slider that is being dragged still shows results."""
    state.is_outdated, state.message = context.scene.snowlay.use_draft, ""
    if state.is_outdated and not bpy.app.timers.is_registered(advance_draft):
        state.ignored_edits = set(interface.list_running_edits(context))
        # The timer must outlast the loading of a file, or the job would never be released.
        bpy.app.timers.register(advance_draft, first_interval=interface.POLLING_INTERVAL, persistent=True)


def cancel_updates() -> None:
    if bpy.app.timers.is_registered(advance_draft):
        bpy.app.timers.unregister(advance_draft)
    state.job, state.is_outdated = None, False


def advance_draft() -> float | None:
    """Applies a finished job or starts the next. Returns the seconds until the next call, or `None` if it is idle."""
    context = bpy.context
    is_blocked = interface.find_blocking_condition(context, state.ignored_edits) is not None
    try:
        if job := state.job:
            if job.is_stopped:
                state.job = None
            elif job.wait(0) and not is_blocked:
                state.job = None
                job.stop()
                state.message = next(iter(job.apply_result()[1]), "")
        elif state.is_outdated and Job.current is None and not is_blocked:
            state.is_outdated = False
            if context.scene.snowlay.use_draft and (targets := snow_objects.list_covered_objects(context.scene)):
                state.job = Job(context, targets)
    except JobError as error:
        state.message = str(error)
    interface.show_status(context, None)
    return interface.POLLING_INTERVAL if state.job or state.is_outdated else None
