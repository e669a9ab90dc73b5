"""Warnings and errors spell settings as keyword arguments, and leave the user's own text unchanged."""

import json
import pickle

import pytest

import snowlay
from snowlay import NameReference, SettingReference

# A tetrahedron that is 300 units tall, which suggests centimetres.
TALL_VERTICES = [(0, 0, 0), (0, 0, 300), (300, 0, 0), (0, 300, 0)]
TALL_FACES = [(0, 1, 2), (1, 2, 3), (0, 3, 1), (0, 2, 3)]
UNIT_HINT = "the scene is 300 m high; if it is in cm, add "


@pytest.fixture
def tall_scene(tmp_path):
    lines = [f"v {x} {y} {z}" for x, y, z in TALL_VERTICES] + [f"f {a + 1} {b + 1} {c + 1}" for a, b, c in TALL_FACES]
    path = tmp_path / "tall.obj"
    path.write_text("\n".join(lines))
    return path


def test_a_hint_is_a_keyword_in_python_and_a_flag_in_the_command(tall_scene, run_command):
    assert snowlay.inspect(tall_scene)["hints"] == [UNIT_HINT + 'unit="cm"']
    assert json.loads(run_command("inspect", tall_scene, "--json").stdout)["hints"] == [UNIT_HINT + "--unit cm"]


def test_a_report_has_plain_strings_and_the_result_has_their_settings(tall_scene):
    with pytest.warns(snowlay.SnowlayWarning, match='unit="cm"'):
        settled = snowlay.Prepared(tall_scene).settle(detail=10)
    assert [(type(warning), warning) for warning in settled.report["warnings"]] == [(str, UNIT_HINT + 'unit="cm"')]
    assert settled.warnings[0].segments == (UNIT_HINT, SettingReference("unit", "cm"))


@pytest.mark.parametrize(
    ("settings", "expected_prefix"),
    [
        ({"max_sites": 5}, "`max_sites` is 5, but must be from 10000"),
        ({"centre": (0, 0, 0)}, '`centre` needs up="radial"'),
        ({"snow_line": "--up"}, 'invalid value for `snow_line`: "--up" is not a length'),
        ({"wind_model": "gusty"}, 'invalid value for `wind_model`: "gusty" is not one of flow, uniform'),
    ],
)
def test_an_error_names_the_keyword(create_square, settings, expected_prefix):
    with pytest.raises(snowlay.Error) as raised:
        snowlay.cover(create_square(1), **settings)
    assert str(raised.value).startswith(expected_prefix)


def test_a_small_triangle_budget_gives_a_warning(create_square):
    with pytest.warns(snowlay.SnowlayWarning, match=r"`max_triangles` is 1, so 100% of the snow was left out"):
        snowlay.cover(create_square(1), max_triangles=1)


def test_names_and_paths_that_resemble_flags_are_unchanged(create_square, tmp_path):
    with pytest.raises(snowlay.Error) as raised:
        snowlay.cover(create_square(1, name="roof--max-sites"), only="--snow-line")
    assert str(raised.value) == (
        'only="--snow-line" matches no object or material; the nearest names are "roof--max-sites"'
    )
    restored_error = pickle.loads(pickle.dumps(raised.value))
    assert restored_error.args[0].segments[-1] == NameReference("roof--max-sites")
    with pytest.raises(FileNotFoundError, match=r"a--max-sites\.obj"):
        snowlay.cover(tmp_path / "a--max-sites.obj")


def test_terrain_messages_name_keywords(tmp_path):
    with pytest.raises(snowlay.Error, match=r"^`erosion_rate` is 0"):
        snowlay.terrain.diamond_square(resolution=5, erosion_rate=0)
    points = tmp_path / "spot--heights.csv"
    points.write_text("x,y,a,b\n0,0,1,9\n100,0,2,5\n0,100,3,1\n")
    with pytest.raises(snowlay.Error, match=r"spot--heights\.csv: .* give `field` with one of"):
        snowlay.terrain.contours(points)


def test_a_sweep_names_keywords_in_stored_warnings_and_failures(tall_scene, tmp_path):
    with pytest.warns(snowlay.SnowlayWarning, match='unit="cm"'):
        snowlay.sweep(tall_scene, tmp_path / "results", detail=10, renders=0)
    with pytest.raises(snowlay.SweepError, match='`centre` needs up="radial"'):
        snowlay.sweep(tall_scene, tmp_path / "failed", centre="0,0,0", renders=0)
    with pytest.raises(snowlay.Error, match=r'^`snow_line`: "high" is not a length'):
        snowlay.sweep(tall_scene, tmp_path / "invalid", snow_line="high")
