"""Builds the zip, and installs it in a Blender whose preferences and extensions are in a temporary directory."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

RESOURCE_DIRECTORY = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = RESOURCE_DIRECTORY.name

import bpy  # noqa: E402


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    """The installed module. It is built around the wheel that SNOWLAY_WHEEL names, or else around a new one."""
    output_directory, wheels = tmp_path_factory.mktemp("zip"), filter(None, [os.environ.get("SNOWLAY_WHEEL")])
    subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "build.py", "-o", output_directory, *wheels], check=True
    )
    (archive,) = output_directory.iterdir()
    bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    assert Path(sys.modules["snowlay"].__file__).is_relative_to(Path(RESOURCE_DIRECTORY.name).resolve())
    return sys.modules["bl_ext.user_default.snowlay"]


@pytest.fixture(autouse=True)
def scene(extension):
    """An empty scene that gets 10 cm of snow, falling straight down."""
    bpy.ops.wm.read_homefile(use_empty=True)
    settings = bpy.context.scene.snowlay
    settings.depth, settings.flutter, settings.relief = 0.1, 0, 0
    settings.use_depth = settings.use_flutter = settings.use_relief = True
    return bpy.context.scene
