"""The options that the engine describes, and the conversion of keywords to its flags."""

import difflib
import functools
import inspect
import json
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias, TypeVar, cast

import numpy as np

from . import _engine

FilePath: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[float, str], object]
Group: TypeAlias = Literal["cover", "view", "terrain", "diamond_square", "contours", "heightmap", "planet"]
Documented = TypeVar("Documented")

# These flags name the files of `snowlay terrain`. Here a terrain has methods for that.
_TERRAIN_OUTPUTS = {"output", "preview", "trace", "trace_output"}
# The member of `Cover` that replaces each output flag of `snowlay cover`.
_RESULT_MEMBERS = {"preview": "render()", "depth_map": "depth_map()", "sites": "sites", "report": "report"}


@dataclass(frozen=True)
class Option:
    """A keyword argument, as the engine defines it."""

    name: str
    """The flag of the command line, with underscores."""
    kind: Literal["switch", "choice", "length", "angle", "time", "count", "number", "path", "text", "other"]
    repeats: bool
    """Whether it takes a list."""
    default: str | None
    """The default as text, unless it depends on the scene or on other options."""
    help: str
    choices: dict[str, str]
    """The help of each choice."""
    range: tuple[float, float] | None
    """The minimum and maximum of a setting of `cover`, in metres, degrees or seconds."""


def _parse_option(flag: dict[str, Any]) -> Option:
    # An optional setting states its default in its help, as in "Default: 270, west".
    default_match = re.search(r"Default: ([\w.]+)(, \w+)?$", flag["help"])
    default = flag["default"] or (default_match and default_match[1])
    return Option(**{**flag, "default": default, "range": flag["range"] and tuple(flag["range"])})


@functools.cache
def _load_options() -> dict[str, dict[str, Option]]:
    return {
        group: {
            flag["name"]: _parse_option(flag)
            for flag in flags
            if group != "terrain" or flag["name"] not in _TERRAIN_OUTPUTS
        }
        for group, flags in json.loads(_engine.describe()).items()
    }


def options(group: Group = "cover") -> dict[str, Option]:
    """Returns the settings of `cover`, or the options of a view, of every terrain, or of one source of terrain."""
    return dict(_load_options()[group])


def document_options(*groups: Group) -> Callable[[Documented], Documented]:
    """Adds the help of these groups of options to a docstring."""

    def format_entry(option: Option) -> str:
        choices = f" (one of {', '.join(option.choices)})" if option.choices else ""
        return textwrap.fill(
            f"{option.name}: {option.help}{choices}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8
        )

    def extend_docstring(target: Documented) -> Documented:
        entries = [format_entry(option) for group in groups for option in options(group).values()]
        target.__doc__ = "\n".join([inspect.cleandoc(target.__doc__ or ""), "", "Keyword Args:", *entries])
        return target

    return extend_docstring


def check_names(names: Iterable[str], known_names: Iterable[str]) -> None:
    known_names = list(known_names)
    for name in names:
        if name not in known_names and name in _RESULT_MEMBERS:
            raise TypeError(f"unexpected keyword argument {name!r}; the result of `cover` has .{_RESULT_MEMBERS[name]}")
        if name not in known_names:
            hint = "".join(
                f"; did you mean {suggestion!r}?" for suggestion in difflib.get_close_matches(name, known_names, n=1)
            )
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")


def format_flags(group: Group, keywords: Mapping[str, object]) -> list[str]:
    """Returns the command-line arguments that set `keywords`. `None` leaves the default."""
    group_options = _load_options()[group]
    check_names(keywords, group_options)
    return [argument for name, value in keywords.items() for argument in _format_flag(group_options[name], value)]


def _format_flag(option: Option, value: object) -> list[str]:
    flag = "--" + option.name.replace("_", "-")
    if value is None:
        return []
    if isinstance(value, bool | np.bool_):
        return [flag] if value else []
    if option.kind == "switch":
        raise TypeError(f"{option.name} must be True or False, not {value!r}")
    if isinstance(value, str | os.PathLike):
        return [f"{flag}={os.fspath(value)}"]
    items = list(value) if isinstance(value, Iterable) else [value]
    # A flat sequence of numbers is one position, even if the option repeats.
    is_position = option.kind == "other" and bool(items) and all(isinstance(item, Real) for item in items)
    return [f"{flag}={_format_value(item)}" for item in (items if option.repeats and not is_position else [items])]


def _format_value(value: object) -> str:
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str)
    return ",".join(map(str, cast(Iterable[object], value))) if is_sequence else str(value)


def build_settings(
    keywords: Mapping[str, object], config: FilePath | None = None, base: _engine.Settings | None = None
) -> _engine.Settings:
    return _engine.Settings(format_flags("cover", keywords), config, base)
