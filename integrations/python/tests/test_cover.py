import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import snowlay


def compute_enclosed_volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6


def create_translation(x):
    return np.array([[1, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def test_the_output_file_and_the_report_match_the_command(bench, run_command, tmp_path):
    flags = ["--depth=6cm", "--material=wet", "--ground=0.2", "--wind-from=-30", "--no-dusting", "--split=object"]
    run_command("cover", bench, "-o", tmp_path / "a.glb", "--report", tmp_path / "a.json", *flags)
    settings = {"depth": "6cm", "material": "wet", "ground": 0.2, "wind_from": -30, "no_dusting": True}
    snow = snowlay.cover(bench, output=tmp_path / "b.glb", split="object", **settings)
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "b.glb").read_bytes()
    command_report, excluded = json.loads((tmp_path / "a.json").read_text()), {"seconds": None, "warnings": None}
    assert snow.report | excluded == command_report | excluded
    assert snow.report["warnings"] == ["there is no wind; `wind` gives its speed"]
    assert command_report["warnings"] == ["there is no wind; --wind gives its speed"]
    assert len(snow.ground.faces) == 2


def test_level_ground_gets_the_depth_in_the_sites_and_in_a_closed_mesh(create_square):
    ground = create_square(4)
    snow = snowlay.cover(ground.vertices, ground.faces, depth=0.1, relief=0, no_textures=True)
    sites, mesh = snow.sites, snow.mesh
    assert len(sites) == snow.report["sites"]["count"]
    assert sites.areas.sum() == pytest.approx(16, rel=0.02)
    assert sites.areas @ sites.depths == pytest.approx(snow.report["volume"]["resting"], rel=1e-3)
    assert sites.depths[abs(sites.positions).max(axis=1) < 1.5] == pytest.approx(0.1, rel=0.03)
    assert np.allclose(sites.tops - sites.positions, sites.depths[:, None] * (0, 1, 0), atol=1e-5)
    assert sites.exposures.min() == 1

    edges = Counter(map(tuple, mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    assert all(edges[end, start] == count for (start, end), count in edges.items())
    # The shell reaches a little into its support.
    assert compute_enclosed_volume(mesh) == pytest.approx(1.6, rel=0.2)
    assert mesh.normals.shape == mesh.vertices.shape
    assert mesh.depths.max() == pytest.approx(0.1, rel=0.1)


def test_any_layout_of_the_arrays_gives_the_same_snow(create_square):
    part = create_square(2)
    vertices, faces = np.array(part.vertices), np.array(part.faces)
    expected = snowlay.cover(part, depth=0.1).mesh.vertices
    for scene in [
        (vertices.astype(np.float32), faces.astype(np.uint8)),
        (np.asfortranarray(vertices), faces.astype(np.uint64)),
        (np.repeat(vertices, 2, axis=1)[:, ::2].astype(">f8"), faces.tolist()),
        (SimpleNamespace(vertices=vertices.astype(int), faces=faces),),
    ]:
        assert np.array_equal(snowlay.cover(*scene, depth=np.float64(0.1)).mesh.vertices, expected)


def test_parts_shelter_each_other_and_get_separate_pieces(create_square):
    scene = [create_square(4, name="floor"), create_square(2, 1, "roof")]
    snow = snowlay.cover(scene, depth=0.1, flutter=0, split="object")
    x, y, z = snow.sites.positions.T
    assert not snow.sites.depths[(y < 0.5) & (abs(x) < 0.6) & (abs(z) < 0.6)].any()
    assert {piece.support: round(piece.vertices[:, 1].min()) for piece in snow.pieces} == {"floor": 0, "roof": 1}
    assert compute_enclosed_volume(snow.mesh) == pytest.approx(sum(map(compute_enclosed_volume, snow.pieces)))
    assert [piece.support for piece in snowlay.cover(scene, depth=0.1, only="r*", split="object").pieces] == ["roof"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_transforms_place_copies(create_square, is_shared):
    snow = snowlay.cover(
        create_square(1, transforms=[create_translation(-3), create_translation(3)]),
        depth=0.05,
        share_instances=is_shared,
    )
    assert snow.report["volume"]["fallen"] == pytest.approx(0.1, rel=0.05)
    assert snow.mesh.vertices[:, 0].min() < -3 < 3 < snow.mesh.vertices[:, 0].max()
    assert abs(snow.mesh.vertices[:, 0]).min() == pytest.approx(2.5, abs=0.05)


def test_snow_falls_through_the_transparent_half_of_a_card(create_square):
    card = create_square(2, 1, uvs=[(0, 0), (0, 1), (1, 1), (1, 0)], alpha=[[1.0, 0.0]])
    sites = snowlay.cover([create_square(2), card], depth=0.05, flutter=0).sites
    x, y, _ = sites.positions[sites.depths > 0.02].T
    assert x[y > 0.5].max() == pytest.approx(0, abs=0.05)
    assert x[y < 0.5].max() == pytest.approx(1, abs=0.05)


def test_a_prepared_scene_matches_cover(bench):
    prepared = snowlay.Prepared(bench, depth=0.04, no_dusting=True)
    for aor in (20, 70):
        expected = snowlay.cover(bench, depth=0.04, aor=aor)
        assert np.array_equal(prepared.settle(aor=aor).sites.depths, expected.sites.depths)
    actual = prepared.cover(aor=70, no_dusting=False)
    assert np.array_equal(actual.mesh.vertices, expected.mesh.vertices)
    assert actual.report["triangles"] == expected.report["triangles"]
    with pytest.raises(snowlay.Error, match=r"`unit` is 0\.01, but the scene was prepared with the default"):
        prepared.settle(unit="cm")


def test_keywords_override_a_config_file(create_square, tmp_path):
    (tmp_path / "snow.toml").write_text('depth = "7cm"\naor = 40\n')
    settings = snowlay.cover(
        create_square(1), config=tmp_path / "snow.toml", aor=0.0, edges="closed", seed=None
    ).report["settings"]
    assert (settings["depth"], settings["aor"]) == (pytest.approx(0.07), 0)


def test_a_scene_that_holds_no_snow_warns_at_the_caller_and_gives_an_empty_mesh():
    with pytest.warns(snowlay.SnowlayWarning, match="nowhere for snow") as caught:
        snow = snowlay.cover([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], up="y")
    assert caught[0].filename == __file__
    assert snow.mesh.vertices.shape == snow.mesh.faces.shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"faces": [(0, 1, 4)]}, "index 4, but there are 4 vertices"),
        ({"faces": [(0, 1, -1)]}, "index -1"),
        ({"faces": [(0, 1, 2.5)]}, "faces must be integers"),
        ({"faces": [(0, 1, 2, 3)]}, r"shape \(n, 3\), not \(1, 4\)"),
        ({"faces": []}, "no triangles"),
        ({"vertices": np.full((4, 3), np.nan)}, "is NaN"),
        ({"transforms": create_translation(1).T}, "transposed"),
        ({"alpha": [[1.0]]}, "one of uvs for each vertex"),
        ({"faces": np.zeros((10_000, 3), int), "transforms": [np.eye(4)] * 6000}, "more than the limit"),
    ],
)
def test_invalid_arrays_are_refused_with_the_cause(create_square, change, cause):
    with pytest.raises(snowlay.Error, match=cause):
        snowlay.cover(replace(create_square(1), **change))


@pytest.mark.parametrize(
    ("settings", "kind", "cause"),
    [
        ({"dept": 1}, TypeError, "did you mean 'depth'"),
        ({"no_dusting": "false"}, TypeError, "True or False"),
        ({"depth": "2 furlongs"}, snowlay.Error, "not a length"),
        ({"aor": 91}, ValueError, "must be from 0 to 90"),
        ({"threads": 0}, snowlay.Error, "must be from 1"),
        ({"material": "mud"}, snowlay.Error, "powder"),
        ({"only": ["chimney"]}, snowlay.Error, "matches no object"),
        ({"faces": "snowy.glb"}, TypeError, "output='snowy.glb'"),
    ],
)
def test_invalid_settings_are_refused_with_the_cause(bench, settings, kind, cause):
    with pytest.raises(kind, match=cause):
        snowlay.cover(bench, **settings)


def test_paths_are_checked_before_the_run_and_inputs_are_not_overwritten(tmp_path):
    text, scene = "v 0 0 0\nv 0 0 1\nv 1 0 0\nf 1 2 3\n", tmp_path / "scene.obj"
    with pytest.raises(FileNotFoundError, match=r"scene\.obj"):
        snowlay.cover(scene)
    scene.write_text(text)
    for output, cause in [(scene, "will not overwrite"), (tmp_path / "a.fbx", "extension")]:
        with pytest.raises(snowlay.Error, match=cause):
            snowlay.cover(scene, output=output, only="a name that only the run would miss")
    with pytest.raises(snowlay.Error, match="will not overwrite"):
        snowlay.cover(scene).write(scene)
    assert scene.read_text() == text


def test_inspect_and_render_match_the_command(bench, run_command, tmp_path):
    assert snowlay.inspect(bench) == json.loads(run_command("inspect", bench, "--json").stdout)
    snow = snowlay.cover(bench, output=tmp_path / "snowy.glb")
    view = ["--width=64", "--show=depth", "--aim=0,0.4,-0.1"]
    run_command("cover", bench, "-o", tmp_path / "a.glb", "--preview", tmp_path / "a.png", *view)
    run_command("render", tmp_path / "snowy.glb", "-o", tmp_path / "b.png", *view)
    view = {"width": 64, "show": "depth", "aim": (0, 0.4, -0.1)}
    assert snowlay.render(snow, **view).png == (tmp_path / "a.png").read_bytes()
    snowlay.render(tmp_path / "snowy.glb", tmp_path / "c.png", **view)
    assert (tmp_path / "c.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_a_depth_map_matches_the_command(bench, run_command, tmp_path):
    run_command("cover", bench, "-o", tmp_path / "snowy.glb", "--ground=0.5", "--depth-map", tmp_path / "command.tif")
    snow = snowlay.cover(bench, ground=0.5)
    depth_map = snow.depth_map(tmp_path / "python.tif")
    assert (tmp_path / "python.tif").read_bytes() == (tmp_path / "command.tif").read_bytes()
    np.testing.assert_array_equal(depth_map.depths, snowlay.terrain.heightmap(tmp_path / "command.tif").heights)
    assert snow.depth_map(cell="10cm").grid["cell"] == [0.1, 0.1]
    with pytest.raises(TypeError, match=r"has \.depth_map\(\)"):
        snowlay.cover(bench, depth_map="depth.tif")


def test_a_camera_is_a_position_a_name_or_a_list_of_them(create_square):
    def get_cameras(camera):
        return snowlay.cover([create_square(1)], detail=0.1, camera=camera).report["settings"]["camera"]

    assert get_cameras((-1, 2.5, 3)) == ["-1,2.5,3"]
    assert get_cameras([np.array([1, 2, 3]), "4,5,6"]) == ["1,2,3", "4,5,6"]
    with pytest.raises(snowlay.Error, match="the scene has no cameras"):
        get_cameras("hero")
