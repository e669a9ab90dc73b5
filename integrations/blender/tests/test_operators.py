import math
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import bmesh
import bpy
import numpy as np
import pytest
from helpers import add_plane, add_snow, find_snow_height, get_world_vertices, list_snow, render_pixels, select_objects


def test_snow_is_a_closed_mesh_in_its_collection_and_follows_its_support():
    table = add_plane("Table", location=(5, -3, 1))
    table.rotation_euler.z, table.scale = 0.5, (2, 1, 3)
    add_snow(table)
    (piece,) = list_snow()
    assert (piece.name, piece.parent, piece.users_collection[0].name) == ("Snow on Table", table, "Snow")
    assert find_snow_height(5, -3) == pytest.approx(1.1, abs=0.01)
    assert piece.data.has_custom_normals
    assert not piece.data.validate()
    shell = bmesh.new()
    shell.from_mesh(piece.data)
    assert all(edge.is_manifold for edge in shell.edges)
    assert shell.calc_volume(signed=True) == pytest.approx(0.8, rel=0.25)
    shell.free()
    table.location.z += 2
    assert find_snow_height(5, -3) == pytest.approx(3.1, abs=0.01)


def test_the_users_objects_and_selection_are_unchanged(scene):
    table = add_plane("Table")
    table.modifiers.new("Finer", "SUBSURF")

    def capture_state():
        counts = len(table.modifiers), len(table.material_slots), len(table.keys()), len(table.data.attributes)
        return counts, get_world_vertices(table).tolist(), table.users, bpy.context.selected_objects, bpy.context.object

    before = capture_state()
    add_snow(table)
    assert capture_state() == before
    bpy.ops.snowlay.remove()
    assert capture_state() == before
    assert (scene.objects[:], bpy.data.meshes[:], bpy.data.collections[:]) == ([table], [table.data], [])
    assert not bpy.ops.snowlay.update.poll()


def test_add_replaces_only_the_selections_snow_and_update_replaces_all(scene):
    left, right = add_plane("Left", location=(-2, 0, 0)), add_plane("Right", location=(2, 0, 0))
    add_snow(left, right)
    material = list_snow()[0].active_material
    scene.snowlay.depth = 0.2
    add_snow(bpy.data.objects["Snow on Right"])
    assert (find_snow_height(-2, 0), find_snow_height(2, 0)) == pytest.approx((0.1, 0.2), abs=0.02)
    left.name, left.location.z = "Renamed", 1
    select_objects()
    bpy.ops.snowlay.update()
    assert (find_snow_height(-2, 0), find_snow_height(2, 0)) == pytest.approx((1.2, 0.2), abs=0.02)
    assert sorted(piece.name for piece in list_snow()) == ["Snow on Renamed", "Snow on Right"]
    assert list_snow()[0].active_material == material


def test_update_covers_a_target_that_retained_no_snow(scene):
    roof = add_plane("Roof")
    roof.rotation_euler.x = math.radians(40)
    scene.snowlay.material, scene.snowlay.use_aor, scene.snowlay.aor = "sand", True, math.radians(10)
    add_snow(roof)
    assert find_snow_height(0, 0) is None
    scene.snowlay.aor = math.pi / 2
    bpy.ops.snowlay.update()
    assert find_snow_height(0, 0) == pytest.approx(0.1, abs=0.02)


def test_add_and_remove_are_one_step_of_undo_each():
    select_objects(add_plane("Table"))
    bpy.ops.ed.undo_push()
    bpy.ops.snowlay.add("EXEC_DEFAULT", True)
    bpy.ops.snowlay.remove("EXEC_DEFAULT", True)
    assert not list_snow()
    bpy.ops.ed.undo()
    assert find_snow_height(0, 0) == pytest.approx(0.1, abs=0.01)
    bpy.ops.ed.undo()
    assert bpy.data.objects.keys() == ["Table"]


def test_a_saved_file_can_be_updated(tmp_path):
    add_snow(add_plane("Table"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "table.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "table.blend"))
    bpy.context.scene.snowlay.depth = 0.2
    bpy.ops.snowlay.update()
    assert (len(list_snow()), find_snow_height(0, 0)) == (1, pytest.approx(0.2, abs=0.02))


def test_errors_are_reported_and_keep_the_old_snow():
    table = add_plane("Table")
    add_snow(table)
    table.data.vertices[0].co.x = math.nan
    with pytest.raises(RuntimeError, match='of "Table" is NaN'):
        bpy.ops.snowlay.update()
    assert len(list_snow()) == 1
    bpy.ops.object.light_add()
    with pytest.raises(RuntimeError, match="no visible faces"):
        bpy.ops.snowlay.add()


def test_the_properties_are_the_engines_settings(extension, scene):
    options = sys.modules["snowlay"].options()
    definitions = scene.snowlay.bl_rna.properties
    assert definitions["aor"].description == options["aor"].help
    assert math.degrees(definitions["aor"].hard_max) == pytest.approx(options["aor"].range[1])
    assert definitions["material"].enum_items.keys() == list(options["material"].choices)
    scene.snowlay.material, scene.snowlay.use_aor = "sand", True
    keywords = extension.keywords.collect_scene_keywords(scene)
    assert (keywords["aor"], keywords["wind_from"], "detail" in keywords) == (33, 270, False)


@pytest.mark.parametrize("is_running", [False, True])
def test_the_panels_draw_only_existing_properties_and_icons(extension, scene, monkeypatch, is_running):
    monkeypatch.setattr(
        extension.Job, "current", SimpleNamespace(progress=0.5, activity="meshing") if is_running else None
    )
    add_plane("Table")
    layout, functions = MagicMock(), bpy.types.UILayout.bl_rna.functions
    for panel in extension.panel.CLASSES:
        panel.draw(SimpleNamespace(layout=layout, setting_names=getattr(panel, "setting_names", ())), bpy.context)
    calls = [(path.split(".")[-1], arguments, keywords) for path, arguments, keywords in layout.mock_calls]
    for name, _, keywords in calls:
        assert keywords.keys() <= set(functions[name].parameters.keys())
        assert keywords.get("icon", "NONE") in functions["label"].parameters["icon"].enum_items
    drawn = [arguments[:2] for name, arguments, _ in calls if name in {"prop", "prop_search"}]
    assert all(name in owner.bl_rna.properties for owner, name in drawn)
    for settings in (scene.snowlay, bpy.context.object.snowlay_settings):
        names = {name.removeprefix("use_") for name in type(settings).__annotations__}
        assert {name.removeprefix("use_") for owner, name in drawn if owner == settings} == names - {"targets"}
    assert all("DEFAULT_CLOSED" in panel.bl_options for panel in extension.panel.CLASSES[1:])
    buttons = [arguments[0].removeprefix("snowlay.") for name, arguments, _ in calls if name == "operator"]
    assert buttons == (["cancel", "remove"] if is_running else ["add", "update", "remove"])


@pytest.mark.parametrize("is_set", [False, True])
def test_auto_is_highlighted_unless_a_value_is_set(extension, scene, is_set):
    scene.snowlay.use_depth, layout = is_set, MagicMock()
    extension.panel.MainPanel.draw(SimpleNamespace(layout=layout), bpy.context)
    drawn = {call.args[1]: call.kwargs for call in layout.column().row().prop.mock_calls}
    assert drawn["use_depth"] == {"text": "Auto", "toggle": True, "invert_checkbox": True}
    assert ("depth" in drawn) == is_set


class ModalRun:
    """Invokes Add Snow as a modal operator. Blender's module has no event loop, so `send_event` replaces it."""

    def __init__(self, extension, running_operators=()):
        class Operator(extension.operators.CoverOperator):
            list_targets, report = extension.operators.Add.list_targets, MagicMock()

        self.running_operators = list(running_operators)
        self.operator, self.manager = Operator(), MagicMock(windows=[MagicMock(modal_operators=self.running_operators)])
        assert self.operator.invoke(self.create_context(), None) == {"RUNNING_MODAL"}
        self.job = extension.Job.current

    def create_context(self):
        attribute_names = ("scene", "mode", "window", "selected_objects", "evaluated_depsgraph_get")
        return SimpleNamespace(
            window_manager=self.manager, **{name: getattr(bpy.context, name) for name in attribute_names}
        )

    def send_event(self, event_type):
        return self.operator.modal(self.create_context(), SimpleNamespace(type=event_type, value="PRESS"))


@pytest.mark.parametrize("cancel_input", ["key", "button"])
def test_a_modal_run_shows_progress_and_can_be_cancelled(extension, scene, cancel_input):
    bpy.ops.mesh.primitive_monkey_add(size=20)
    scene.snowlay.detail, scene.snowlay.use_detail = 0.001, True
    modal_run = ModalRun(extension)
    while modal_run.job.progress == 0 and not modal_run.job.wait(0):
        time.sleep(0.01)
    assert modal_run.send_event("MOUSEMOVE") == modal_run.send_event("TIMER") == {"PASS_THROUGH"}
    status = modal_run.manager.windows[0].workspace.status_text_set
    assert "%. Esc cancels" in status.call_args.args[0]
    assert not bpy.ops.snowlay.add.poll()
    if cancel_input == "button":
        bpy.ops.snowlay.cancel()
    assert modal_run.send_event("ESC" if cancel_input == "key" else "TIMER") == {"CANCELLED"}
    assert modal_run.job.wait(30)
    assert status.call_args.args == (None,)
    modal_run.manager.event_timer_remove.assert_called_once()
    assert (len(scene.objects), bpy.ops.snowlay.add.poll()) == (1, True)


def test_objects_can_be_moved_deleted_and_edited_during_a_run(extension):
    kept, deleted = add_plane("Kept"), add_plane("Deleted", location=(4, 0, 0))
    select_objects(kept, deleted)
    modal_run = ModalRun(extension)
    bpy.data.objects.remove(deleted)
    kept.name, kept.location.z = "Moved", 1
    bpy.context.view_layer.objects.active = kept
    bpy.ops.object.mode_set(mode="EDIT")
    modal_run.job.wait()
    assert modal_run.send_event("TIMER") == {"PASS_THROUGH"}
    assert (modal_run.job.progress, modal_run.job.activity) == (1, "waiting for Object Mode")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert modal_run.send_event("TIMER") == {"FINISHED"}
    assert [piece.name for piece in list_snow()] == ["Snow on Moved"]
    assert find_snow_height(0, 0) == pytest.approx(1.1, abs=0.01)


def test_the_old_snow_is_not_deleted_while_a_modal_edit_is_running(extension):
    def create_operator(name, *options):
        return SimpleNamespace(bl_idname=name.upper(), name=name, bl_options=set(options))

    assert "modal_operators" in bpy.types.Window.bl_rna.properties
    assert "UNDO" in bpy.ops.transform.translate.bl_options
    add_snow(add_plane("Table"))
    old_uid = list_snow()[0].session_uid
    modal_run = ModalRun(extension, running_operators=[create_operator("Never Ending", "UNDO")])
    modal_run.running_operators += [create_operator("Rotate View"), create_operator("Move", "UNDO")]
    modal_run.job.wait()
    assert modal_run.send_event("TIMER") == {"PASS_THROUGH"}
    assert (modal_run.job.activity, list_snow()[0].session_uid) == ("waiting for Move to end", old_uid)
    modal_run.running_operators.pop()
    assert modal_run.send_event("TIMER") == {"FINISHED"}
    assert list_snow()[0].session_uid != old_uid


def test_cycles_draws_white_snow_with_scattering_and_sparkle(tmp_path):
    ground = add_plane("Ground")
    ground.active_material = bpy.data.materials.new("Black")
    ground.active_material.diffuse_color = (0, 0, 0, 1)
    add_snow(ground)
    pixels = render_pixels(tmp_path)
    # The radiance of a Lambertian surface with an albedo of 0.9.
    assert np.median(pixels, axis=0) == pytest.approx([0.9 * 3 * math.cos(0.7) / math.pi] * 3, rel=0.15)
    assert pixels.max() > 2 * np.median(pixels)
    shader = next(node for node in list_snow()[0].active_material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    assert shader.inputs["Subsurface Weight"].default_value == 1
