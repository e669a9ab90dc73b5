"""Lays physically simulated snow on any 3D scene.

>>> import snowlay
>>> snow = snowlay.cover("scenes/cabin.obj", output="snowy.glb", depth="30cm")
>>> snow.mesh.vertices, snow.sites.depths, snow.report["volume"]
"""

import importlib
from typing import TYPE_CHECKING

from ._engine import VERSION, Error

__version__ = VERSION
__all__ = [
    "Calibration",
    "Cover",
    "DepthMap",
    "Error",
    "Keyframe",
    "Mesh",
    "Message",
    "NameReference",
    "Option",
    "Part",
    "Picture",
    "Polyline",
    "Prepared",
    "Results",
    "SettingReference",
    "Settled",
    "Sites",
    "SnowlayWarning",
    "SweepError",
    "calibrate",
    "cover",
    "inspect",
    "options",
    "render",
    "sweep",
    "terrain",
]

if TYPE_CHECKING:
    from ._api import *
else:
    # The rest is loaded on first use, so that the command does not pay for importing numpy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("._api", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
