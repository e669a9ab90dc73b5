"""The settings of one object, weight paint, proxies, the thaw, animation and drafts."""

import math
import time

import bpy
import numpy as np
import pytest
from helpers import add_plane, add_snow, assign_new_material, find_snow_height, list_snow, render_pixels, run_job


def assign_collection(scene, role, *members):
    collection = bpy.data.collections.new(role)
    scene.collection.children.link(collection)
    for member in members:
        collection.objects.link(member)
    setattr(scene.snowlay, role, collection)


def add_curve(start, end):
    curve = bpy.data.curves.new("Path", "CURVE")
    curve.dimensions, spline = "3D", curve.splines.new("BEZIER")
    spline.bezier_points.add(1)
    for point, position in zip(spline.bezier_points, (start, end), strict=True):
        point.co, point.handle_left_type, point.handle_right_type = position, "AUTO", "AUTO"
    path = bpy.data.objects.new("Path", curve)
    bpy.context.scene.collection.objects.link(path)
    return path


def add_block(location):
    bpy.ops.mesh.primitive_cube_add(size=0.4, location=location)
    return bpy.context.object


def test_each_object_has_its_own_depth_angle_and_material():
    # The first name matches the second both as a glob and without regard to case.
    deep, plain = add_plane("T*", location=(-3, 0, 0)), add_plane("t*")
    roof, ashen = add_plane("Roof", location=(3, 0, 0)), add_plane("Ashen", location=(6, 0, 0))
    roof.rotation_euler.x = math.radians(35)
    deep.snowlay_settings.use_depth = roof.snowlay_settings.use_aor = True
    assert deep.snowlay_settings.depth == pytest.approx(0.1)
    deep.snowlay_settings.depth, roof.snowlay_settings.aor = 0.3, math.radians(15)
    ashen.snowlay_settings.material = "ash"
    add_snow(deep, plain, roof, ashen)
    assert [find_snow_height(x, 0) for x in (-3, 0, 6)] == pytest.approx([0.3, 0.1, 0.1], abs=0.015)
    assert find_snow_height(3, 0) is None
    materials = {piece.parent: piece.active_material.name for piece in list_snow()}
    assert (materials[plain], materials[ashen]) == ("Snowlay snow", "Snowlay ash")


@pytest.mark.parametrize("is_inverted", [False, True])
def test_a_vertex_group_scales_the_fall_through_modifiers(is_inverted):
    lawn = add_plane("Lawn", 4)
    lawn.vertex_groups.new(name="Other").add([0, 1, 2, 3], 0.3, "REPLACE")
    lawn.vertex_groups.new(name="Snow").add([1, 3], 1, "REPLACE")
    lawn.modifiers.new("Finer", "SUBSURF").subdivision_type = "SIMPLE"
    lawn.snowlay_settings.fall_group, lawn.snowlay_settings.invert_fall_group = "Snow", is_inverted
    add_snow(lawn)
    expected = [0.075, 0.025] if is_inverted else [0.025, 0.075]
    assert [find_snow_height(-1, 0), find_snow_height(1, 0)] == pytest.approx(expected, abs=0.008)


def test_a_missing_group_and_an_unsuitable_proxy_are_warnings(extension, scene):
    lawn = add_plane("Lawn")
    lawn.snowlay_settings.fall_group = "Deleted"
    assign_collection(scene, "footprints", add_block((0, 0, 1)))
    assert run_job(extension, lawn)[1] == [
        '"Lawn" has no vertex group "Deleted"',
        '"Cube" has no curves or loose edges, so it is ignored',
    ]


def test_the_thaw_follows_each_objects_factor_and_group(scene):
    unmelted, plain, painted = (add_plane("Table", location=(x, 0, 0)) for x in (-3, 0, 3))
    scene.snowlay.melt, unmelted.snowlay_settings.melt_factor = 0.06, 0
    painted.vertex_groups.new(name="Heat").add([0, 1, 2, 3], 0.25, "REPLACE")
    painted.snowlay_settings.melt_group, painted.snowlay_settings.melt_factor = "Heat", 2
    add_snow(unmelted, plain, painted)
    assert [find_snow_height(x, 0) for x in (-3, 0, 3)] == pytest.approx([0.1, 0.04, 0.07], abs=0.01)


def test_icicles_are_transmissive_children_of_their_roof(scene):
    ground, roof = add_plane("Ground", 5), add_plane("Roof", 3, (0, 0, 3))
    roof.rotation_euler.x, scene.snowlay.icicles = math.radians(25), 0.4
    add_snow(ground, roof)
    icicles = bpy.data.objects["Icicles on Roof"]
    assert icicles.parent == roof
    assert icicles.active_material.node_tree.nodes["Principled BSDF"].inputs["Transmission Weight"].default_value > 0.5


@pytest.mark.parametrize("is_hidden", [False, True])
def test_collections_of_stamps_and_curves_mark_the_snow(scene, is_hidden):
    lawn, block = add_plane("Lawn", 6), add_block((0, 2, 0.25))
    path, walk = add_curve((-2, 0, 0), (2, 0, 0)), add_curve((-2, -2, 0), (2, -2, 0))
    walk.data.bevel_depth, scene.snowlay.depth = 0.02, 0.2
    for role, member in {"stamp": block, "shovel": path, "footprints": walk}.items():
        assign_collection(scene, role, member)
        member.hide_set(is_hidden)
    add_snow(lawn, block)
    assert [piece.parent for piece in list_snow()] == [lawn]
    assert find_snow_height(0, 2) == pytest.approx(0.05, abs=0.02)
    assert (find_snow_height(0, 0) or 0) < 0.04 < 0.23 < max(find_snow_height(0, y) for y in (0.6, 0.7, 0.8))
    tops = find_snow_height(np.linspace(-1.5, 1.5, 40), -2.1)
    assert min(tops) < 0.14 < 0.19 < max(tops)
    assert len(bpy.data.curves) == 2


@pytest.mark.parametrize("is_deforming", [False, True])
def test_an_animated_stamp_leaves_its_whole_trail(scene, is_deforming):
    lawn, block = add_plane("Lawn", 4), add_block((-1, 0, 0.25))
    scene.frame_end, scene.frame_current = 12, 3
    if is_deforming:
        block.shape_key_add()
        key = block.shape_key_add()
        for point in key.data:
            point.co.x += 2
    for frame, fraction in ((1, 0), (12, 1)):
        if is_deforming:
            key.value = fraction
            key.keyframe_insert("value", frame=frame)
        else:
            block.location.x = 2 * fraction - 1
            block.keyframe_insert("location", frame=frame)
    assign_collection(scene, "stamp", block)
    add_snow(lawn)
    assert [*find_snow_height([-1, 0, 1], 0), find_snow_height(0, 1)] == pytest.approx(
        [0.05, 0.05, 0.05, 0.1], abs=0.015
    )
    assert scene.frame_current == 3


def test_edges_are_joined_into_open_and_closed_chains(extension):
    assert extension.geometry.list_edge_chains([[0, 5], [3, 0], [1, 2], [2, 4], [4, 1]]) == [[3, 0, 5], [1, 2, 4, 1]]


def test_a_build_up_rises_over_the_scenes_frames_and_remove_deletes_its_data(scene):
    scene.frame_start, scene.frame_end = 11, 30
    scene.snowlay.depth, scene.snowlay.use_build_up = 0.2, True
    add_snow(add_plane("Table"))
    for frame, expected in ((15, 0.05), (20, 0.1), (27, 0.17), (30, 0.2), (99, 0.2)):
        scene.frame_set(frame)
        assert find_snow_height(0, 0) == pytest.approx(expected, abs=0.01)
    bpy.ops.snowlay.remove()
    assert (bpy.data.actions[:], bpy.data.shape_keys[:]) == ([], [])


def test_a_dusting_thickens_in_a_rendered_build_up(scene, tmp_path):
    scene.frame_end, scene.snowlay.depth, scene.snowlay.use_build_up = 20, 0.003, True
    add_snow(ground := add_plane("Ground"))
    assign_new_material(ground)[1].inputs["Base Color"].default_value = (0, 0, 0, 1)
    brightnesses = []
    for frame in (1, 8, 20):
        scene.frame_set(frame)
        brightnesses.append(render_pixels(tmp_path).mean())
    assert 1.5 * brightnesses[0] < brightnesses[1] < brightnesses[2] / 1.3


def test_a_weather_table_beside_the_file_replaces_the_depth(scene, tmp_path):
    (tmp_path / "storm.csv").write_text("duration,snowfall\n6h,12cm\n6h,8cm\n")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "yard.blend"))
    scene.snowlay.weather, scene.snowlay.compaction = "//storm.csv", 0
    add_snow(add_plane("Table"))
    assert find_snow_height(0, 0) == pytest.approx(0.2, abs=0.02)


def test_detail_follows_the_active_camera(scene):
    near, far = add_plane("Near", 4), add_plane("Far", 4, (90, 0, 0))
    bpy.ops.object.camera_add(location=(-3, 0, 2))
    scene.camera, scene.snowlay.use_camera, scene.snowlay.use_relief = bpy.context.object, True, False
    add_snow(near, far)
    counts = {piece.parent: len(piece.data.polygons) for piece in list_snow()}
    assert counts[near] > 3 * counts[far]


def test_a_dusting_follows_the_ledges_of_a_normal_map(scene, tmp_path):
    """The map tilts the lower rows towards the sky, and the others away from it."""
    roof, scene.snowlay.depth = add_plane("Roof"), 0.001
    roof.rotation_euler.x = math.radians(35)
    tree, shader = assign_new_material(roof)
    shader.inputs["Base Color"].default_value, shader.inputs["Specular IOR Level"].default_value = (0, 0, 0, 1), 0
    image, normal_map = (tree.nodes.new(f"ShaderNode{name}") for name in ("TexImage", "NormalMap"))
    image.image = bpy.data.images.new("Ledges", 64, 64, is_data=True)
    image.image.pixels = [0.5, 0.8, 0.9, 1] * (64 * 24) + [0.5, 0.2, 0.9, 1] * (64 * 40)
    tree.links.new(image.outputs["Color"], normal_map.inputs["Color"])
    tree.links.new(normal_map.outputs[0], shader.inputs["Normal"])
    add_snow(roof)
    pixels = render_pixels(tmp_path, camera_height=2.5).reshape(64, 64, 3)
    assert pixels[6:20, 16:48].mean() > 3 * pixels[36:56, 16:48].mean()

    tree.links.remove(shader.inputs["Normal"].links[0])
    bpy.ops.snowlay.update()
    assert len([image for image in bpy.data.images if image.name.startswith("Snowlay mask")]) == 1


def test_a_draft_follows_the_last_change_of_a_setting(extension, scene):
    def run_timer():
        assert bpy.app.timers.is_registered(extension.draft.advance_draft)
        while interval := extension.draft.advance_draft():
            time.sleep(interval)
        extension.draft.cancel_updates()

    add_snow(table := add_plane("Table"))
    scene.snowlay.depth = 0.15
    assert not bpy.app.timers.is_registered(extension.draft.advance_draft)
    scene.snowlay.use_draft = True
    extension.draft.advance_draft()
    scene.snowlay.depth = 0.2
    run_timer()
    assert (len(list_snow()), find_snow_height(0, 0)) == (1, pytest.approx(0.2, abs=0.02))
    table.snowlay_settings.use_depth, table.snowlay_settings.depth = True, 0
    run_timer()
    assert (find_snow_height(0, 0), extension.draft.state.message) == (
        None,
        "No snow fell on any surface; check Active Object",
    )
