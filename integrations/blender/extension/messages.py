"""Formats the engine's warnings and errors with the labels and object names that Blender shows."""

import snowlay

from .properties import get_label
from .roles import get_object_name


def format_message(message: str) -> str:
    segments = message.segments if isinstance(message, snowlay.Message) else (message,)
    text = "".join(map(_format_segment, segments))
    return text[:1].upper() + text[1:]


def format_error(error: Exception) -> str:
    return format_message(error.args[0] if isinstance(error, snowlay.Error) else str(error))


def _format_segment(segment: str | snowlay.SettingReference | snowlay.NameReference) -> str:
    match segment:
        case snowlay.SettingReference(name, None | True):
            return get_label(name)
        case snowlay.SettingReference(name, value):
            return f"{get_label(name)} {value}"
        case snowlay.NameReference(name):
            return f'"{get_object_name(name)}"'
        case _:
            return str(segment)
