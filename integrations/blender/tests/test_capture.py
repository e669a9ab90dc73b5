"""The captured scene matches the one that Blender displays."""

import math

import bpy
import pytest
from helpers import add_plane, add_snow, assign_new_material, find_snow_height, list_snow

FULL_DEPTH = pytest.approx(0.1, abs=0.015)


def test_only_what_is_visible_and_rendered_shelters():
    ground = add_plane("Ground", 12)
    names = ["Roof", "Hidden", "Cutter", "Fog"]
    _, hidden, cutter, fog = (add_plane(name, 2, (3 * index - 4.5, 0, 1)) for index, name in enumerate(names))
    hidden.hide_set(True)
    cutter.hide_render = True
    tree, _ = assign_new_material(fog)
    output = tree.get_output_node("ALL")
    tree.links.clear()
    tree.links.new(tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], output.inputs["Volume"])
    add_snow(ground)
    assert [find_snow_height(3 * index - 4.5, 0) for index in range(4)] == [None, FULL_DEPTH, FULL_DEPTH, FULL_DEPTH]


def test_an_object_shelters_only_through_collections_that_are_enabled_in_renders(scene):
    ground = add_plane("Ground", 12)
    disabled, nested = (bpy.data.collections.new(name) for name in ("Disabled", "Nested"))
    scene.collection.children.link(disabled)
    disabled.children.link(nested)
    disabled.hide_render = True
    for x, collections in ((-3, [disabled]), (0, [nested]), (3, [disabled, scene.collection])):
        roof = add_plane("Roof", 2, (x, 0, 1))
        for collection in roof.users_collection:
            collection.objects.unlink(roof)
        for collection in collections:
            collection.objects.link(roof)
    add_snow(ground)
    assert [find_snow_height(x, 0) for x in (-3, 0, 3)] == [FULL_DEPTH, FULL_DEPTH, None]


def test_a_sky_dome_shelters_nothing():
    ground = add_plane("Ground", 3)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=30)
    dome = bpy.context.object
    for selection in ([ground], [ground, dome]):
        add_snow(*selection)
        assert ([piece.parent for piece in list_snow()], find_snow_height(0, 0)) == ([ground], FULL_DEPTH)


def test_a_west_wind_carries_the_bare_patch_under_a_roof_to_the_east(scene):
    ground = add_plane("Ground", 8)
    add_plane("Roof", 2, (0, 0, 2))
    scene.snowlay.wind = 1
    add_snow(ground)
    assert find_snow_height(-0.8, 0) == pytest.approx(0.1, abs=0.03)
    assert find_snow_height(1.5, 0) is None


def test_a_landscape_gets_snow():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=40, y_subdivisions=40, size=400)
    land = bpy.context.object
    for vertex in land.data.vertices:
        vertex.co.z = 10 * math.cos(vertex.co.xy.length / 50)
    add_snow(land)
    assert [piece.parent for piece in list_snow()] == [land]
    assert find_snow_height(0, 0) == pytest.approx(10.1, abs=0.05)


def test_modifiers_are_applied():
    table = add_plane("Table")
    table.modifiers.new("Row", "ARRAY").relative_offset_displace = (2, 0, 0)
    add_snow(table)
    assert [find_snow_height(x, 0) for x in (0, 2, 4)] == [FULL_DEPTH, None, FULL_DEPTH]


def test_instances_of_geometry_nodes_get_snow_on_their_instancer():
    tile, field = add_plane("Tile", 1, (0, 0, 50)), add_plane("Field", 4)
    tile.hide_set(True)
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    kinds = ["NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"]
    start, source, scatter, end = map(tree.nodes.new, kinds)
    source.inputs["Object"].default_value = tile
    tree.links.new(start.outputs[0], scatter.inputs["Points"])
    tree.links.new(source.outputs["Geometry"], scatter.inputs["Instance"])
    tree.links.new(scatter.outputs[0], end.inputs[0])
    field.modifiers.new("Scatter", "NODES").node_group = tree
    add_snow(field)
    assert [find_snow_height(2, 2), find_snow_height(-2, 2), find_snow_height(0, 0)] == [FULL_DEPTH, FULL_DEPTH, None]
    assert [piece.parent for piece in list_snow()] == [field]


def test_collection_instances_curves_and_the_children_of_an_empty_are_captured(scene):
    library, tile = bpy.data.collections.new("Library"), add_plane("Tile")
    library.objects.link(tile)
    scene.collection.objects.unlink(tile)
    bpy.ops.object.collection_instance_add(collection=library.name, location=(3, 0, 0))
    copy = bpy.context.object
    bpy.ops.curve.primitive_bezier_circle_add(location=(-3, 0, 0))
    disc = bpy.context.object
    disc.data.dimensions, disc.data.fill_mode = "2D", "BOTH"
    bpy.ops.object.empty_add()
    copy.parent = disc.parent = bpy.context.object
    add_snow(bpy.context.object)
    assert [find_snow_height(x, 0) for x in (3, 0, -3)] == [FULL_DEPTH, None, FULL_DEPTH]
    disc.name, disc.location.y = "Renamed", 5
    assert [find_snow_height(-3, 0), find_snow_height(-3, 5)] == [None, FULL_DEPTH]
    bpy.ops.snowlay.update()
    assert [len(list_snow()), find_snow_height(-3, 5)] == [2, FULL_DEPTH]


def test_a_parent_never_repeats_or_flattens_its_snow():
    flat, field, tile = add_plane("Flat", location=(5, 0, 0)), add_plane("Field"), add_plane("Tile", 1)
    flat.scale.z, tile.parent, field.instance_type = 0, field, "VERTS"
    add_snow(flat, field)
    assert [find_snow_height(5, 0), find_snow_height(1.3, 1.3)] == [FULL_DEPTH, FULL_DEPTH]
    assert [piece.parent for piece in list_snow()] == [None, None]
    bpy.ops.snowlay.update()
    assert len(list_snow()) == 2


def test_the_unit_scale_sets_the_physical_size(scene):
    """Flakes drift a set distance in metres, so more of them get under a roof that is small in metres."""
    scene.snowlay.use_flutter = False
    ground = add_plane("Ground", 6)
    add_plane("Roof", 2, (0, 0, 2))
    add_snow(ground)
    assert find_snow_height(0, 0) is None
    scene.unit_settings.scale_length = 0.01
    scene.snowlay.depth = 1
    bpy.ops.snowlay.update()
    assert find_snow_height(0, 0) > 0.3


def add_quarter_image(tree):
    """Adds an image node that is opaque white in its lower left quarter, and transparent black elsewhere."""
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new("Leaf", 2, 2, alpha=True)
    node.image.pixels = [1] * 4 + [0] * 12
    return node


def link_image_alpha(tree, shader):
    tree.links.new(add_quarter_image(tree).outputs["Alpha"], shader.inputs["Alpha"])


def mix_with_transparent(tree, shader):
    mix, transparent, invert = (
        tree.nodes.new(f"ShaderNode{kind}") for kind in ("MixShader", "BsdfTransparent", "Invert")
    )
    tree.links.new(add_quarter_image(tree).outputs["Color"], invert.inputs["Color"])
    for socket, source in zip(mix.inputs, (invert, shader, transparent), strict=True):
        tree.links.new(source.outputs[0], socket)
    tree.links.new(mix.outputs[0], tree.get_output_node("ALL").inputs["Surface"])


def link_cutoff_group(tree, shader):
    inner = bpy.data.node_groups.new("Cutoff", "ShaderNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        inner.interface.new_socket("Alpha", in_out=direction, socket_type="NodeSocketFloat")
    start, less_than, subtract, end = map(
        inner.nodes.new, ["NodeGroupInput", "ShaderNodeMath", "ShaderNodeMath", "NodeGroupOutput"]
    )
    less_than.operation, subtract.operation, subtract.inputs[0].default_value = "LESS_THAN", "SUBTRACT", 1
    for source, socket in [(start, less_than.inputs[0]), (less_than, subtract.inputs[1]), (subtract, end.inputs[0])]:
        inner.links.new(source.outputs[0], socket)
    group = tree.nodes.new("ShaderNodeGroup")
    group.node_tree = inner
    tree.links.new(add_quarter_image(tree).outputs["Alpha"], group.inputs[0])
    tree.links.new(group.outputs[0], shader.inputs["Alpha"])


def link_translated_image(tree, shader):
    image, mapping = add_quarter_image(tree), tree.nodes.new("ShaderNodeMapping")
    mapping.inputs["Location"].default_value = (0.5, 0, 0)
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], image.inputs["Vector"])
    tree.links.new(image.outputs["Alpha"], shader.inputs["Alpha"])


def set_constant_alpha(_tree, shader):
    shader.inputs["Alpha"].default_value = 0.3


@pytest.mark.parametrize(
    ("configure_material", "expected_coverage"),
    [
        (link_image_alpha, [True, False, False]),
        (mix_with_transparent, [True, False, False]),
        (link_cutoff_group, [True, False, False]),
        (link_translated_image, [False, True, False]),
        (set_constant_alpha, [True, True, True]),
    ],
)
def test_snow_rests_on_a_card_only_where_it_is_opaque(configure_material, expected_coverage):
    card = add_plane("Card", 4)
    configure_material(*assign_new_material(card))
    add_snow(card)
    assert [find_snow_height(x, y) is not None for x, y in [(-1, -1), (1, -1), (-1, 1)]] == expected_coverage
