"""Issues the engine's warnings as Python warnings."""

import inspect
import warnings
from collections.abc import Iterable


class SnowlayWarning(UserWarning):
    """A value was inferred, data was skipped, or a requested setting could not be met."""


def warn(messages: Iterable[str]) -> None:
    """Warns at the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, SnowlayWarning, stacklevel=level)
