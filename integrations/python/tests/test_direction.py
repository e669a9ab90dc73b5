"""Overrides, painted weights, proxies and animations from arrays."""

import numpy as np
import pytest

import snowlay

STATIC_SAND_SETTINGS = {"material": "sand", "aor": 90, "depth": 0.1, "detail": 0.04}


def translate(x, y=0.0):
    return np.eye(4) + np.outer([x, y, 0, 0], [0, 0, 0, 1])


def find_depth(snow, x, z):
    return snow.sites.depths[np.linalg.norm(snow.sites.positions[:, [0, 2]] - (x, z), axis=1).argmin()]


def test_an_override_gives_one_part_its_own_depth_and_colour(create_square):
    scene = [
        create_square(2, name="west", transforms=translate(-2)),
        create_square(2, name="east", transforms=translate(2)),
    ]
    snow = snowlay.cover(
        scene, **STATIC_SAND_SETTINGS, override=["east:depth=30cm", "east:material=ash", "east:aor=90"], relief=0
    )
    assert find_depth(snow, -2, 0) == pytest.approx(0.1, rel=0.02)
    assert find_depth(snow, 2, 0) == pytest.approx(0.3, rel=0.2)
    assert len({piece.colour for piece in snow.pieces}) == 2


def test_an_attribute_weights_only_the_part_that_has_it(create_square):
    painted = create_square(2, name="painted", attributes={"weight": [0, 0, 2, 2]})
    scene = [create_square(2, transforms=translate(-3)), painted, create_square(2, transforms=translate(3))]
    snow = snowlay.cover(scene, **STATIC_SAND_SETTINGS, paint="fall=weight")
    assert [find_depth(snow, x, 0) for x in (-3, -0.5, 0.5, 3)] == pytest.approx([0.1, 0.05, 0.15, 0.1], abs=0.012)


def test_the_template_of_a_sky_map_has_the_scenes_proportions(create_square, tmp_path):
    snowlay.Prepared(create_square(2, transforms=[translate(-1), translate(1)])).write_sky_map_template(
        tmp_path / "plan.png"
    )
    assert np.frombuffer((tmp_path / "plan.png").read_bytes()[16:24], ">u4").tolist() == [1024, 512]


def test_a_polyline_is_shovelled_and_a_moving_part_leaves_its_trail(create_square):
    path = snowlay.Polyline([(-2, 0, -1.5), (2, 0, -1.5)], "path")
    sled = create_square(0.4, 0.05, "sled", transforms=[translate(-2), translate(2)], times=[0, 1])
    lawn = create_square(6, name="lawn")
    snow = snowlay.cover([lawn, path, sled], depth=0.2, relief=0, shovel="path", stamp="sled", stamp_detail=0.03)
    assert find_depth(snow, 0, -1.5) < 0.04
    assert find_depth(snow, 0, 0) == pytest.approx(0.05, abs=0.02)
    assert find_depth(snow, 0, 2) == pytest.approx(0.2, abs=0.02)


def test_keyframes_raise_the_snow_evenly(create_square):
    scene = [
        create_square(2, name="west", transforms=translate(-2)),
        create_square(2, name="east", transforms=translate(2)),
    ]
    mesh = snowlay.cover(scene, depth=0.2, relief=0, frames=20, split="object").mesh
    assert (mesh.keyframes[0].frame, mesh.keyframes[-1].frame) == (1, 20)
    assert len(mesh.arrival_times) == len(mesh.vertices)
    for keyframe in mesh.keyframes:
        assert (mesh.vertices + keyframe.offsets)[:, 1].max() == pytest.approx(0.01 * keyframe.frame, abs=0.02)


def test_a_dusting_has_the_mask_of_its_supports_normal_map(create_square):
    ledges = np.tile(np.array([(128, 230, 200), (128, 30, 200)], np.uint8).repeat(8, axis=0)[:, None], (4, 64, 1))
    parts = [create_square(1, uvs=[(0, 0), (0, 1), (1, 1), (1, 0)], normal_map=image) for image in (None, ledges)]
    [plain], [mapped] = (snowlay.cover(part, depth=0.001, no_snow_textures=True).dusting for part in parts)
    assert plain.mask_png[:4] == mapped.mask_png[:4] == b"\x89PNG"
    assert plain.mask_png != mapped.mask_png
    assert mapped.uvs == pytest.approx(mapped.vertices[:, [0, 2]] + 0.5, abs=0.01)
    assert snowlay.cover(parts[0], depth=0.1, no_snow_textures=True).mesh.uvs.size == 0


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"attributes": {"weight": [1, 2]}}, "'weight' has 2 values for 4 vertices"),
        ({"times": [0, 1]}, "2 times for 1 transforms"),
        ({"times": [1, 0], "transforms": [np.eye(4)] * 2}, "ascending"),
        ({"normal_map": np.zeros((2, 2)), "uvs": np.zeros((4, 2))}, r"\(rows, columns, 3\)"),
        ({"roughness": 2}, "from 0 to 1"),
    ],
)
def test_invalid_fields_of_a_part_are_named(create_square, fields, message):
    with pytest.raises(snowlay.Error, match=message):
        snowlay.cover(create_square(1, **fields))
