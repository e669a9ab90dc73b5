"""Warnings and errors show the panel's labels, and leave the user's object names unchanged."""

import math
import re

import bpy
import pytest
from helpers import add_plane, run_job


@pytest.mark.parametrize("name", ["Roof--wind-from", "target: shelter: Roof"])
def test_an_error_quotes_the_object_name_unchanged(name):
    add_plane(name).data.vertices[0].co.x = math.nan
    with pytest.raises(RuntimeError, match=re.escape(f'of "{name}" is NaN')):
        bpy.ops.snowlay.add()


def test_an_error_names_the_label_of_its_setting():
    add_plane("Continent", size=1e8)
    with pytest.raises(RuntimeError, match=r"The scene is .* across, .*; check Unit Scale"):
        bpy.ops.snowlay.add()


def test_a_warning_names_the_label_and_the_suggested_value(extension, scene):
    scene.snowlay.depth = 20
    _, warnings = run_job(extension, add_plane("Table"))
    assert [warning.split("; ")[-1] for warning in warnings] == ["for centimetres, use Depth 20cm"]
