"""Lays physically simulated snow on the selected objects. The engine is the `snowlay` wheel beside this file."""

import bpy

from . import draft, operators, panel, properties
from .job import Job

CLASSES = (*properties.CLASSES, *operators.CLASSES, *panel.CLASSES)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.snowlay = bpy.props.PointerProperty(type=properties.SceneSettings)
    setattr(bpy.types.Object, properties.OBJECT_PROPERTY, bpy.props.PointerProperty(type=properties.ObjectSettings))
    properties.change_listeners.append(draft.request_update)


def unregister() -> None:
    properties.change_listeners.clear()
    draft.cancel_updates()
    if Job.current:
        Job.current.stop()
    delattr(bpy.types.Object, properties.OBJECT_PROPERTY)
    del bpy.types.Scene.snowlay
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
