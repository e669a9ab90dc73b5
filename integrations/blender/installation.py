"""Installs the extension into Blender's module, for scripts."""

import contextlib
import importlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def install_extension(archive: Path) -> Iterator[Any]:
    """Yields `bpy`, with `archive` installed in a temporary directory instead of the user's extensions."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["BLENDER_USER_RESOURCES"] = directory
        bpy = importlib.import_module("bpy")
        path = str(archive.resolve())
        bpy.ops.extensions.package_install_files(filepath=path, repo="user_default", enable_on_install=True)
        yield bpy
