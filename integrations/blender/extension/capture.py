"""Copies the visible scene, as Blender has evaluated it, into arrays for the engine."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

import snowlay

from . import geometry, motion
from .properties import find_object_settings
from .roles import PROXY_ROLES, ProxyRole, Role, format_part_name
from .snow_objects import is_snow
from .surfaces import Surface, read_surface

# A vertex group: the engine's attribute, the name of the group, whether it is inverted, and a factor on its weights.
WeightSource = tuple[str, str, bool, float]
MAX_VIEWPOINT_COUNT = 32


@dataclasses.dataclass
class Capture:
    """The input of a run. Only `owners` refers to Blender data, which may change during the run."""

    items: list[snowlay.Part | snowlay.Polyline] = dataclasses.field(default_factory=list)
    owners: dict[str, bpy.types.Object] = dataclasses.field(default_factory=dict)
    """The targets and the shelters, by the names of their parts."""
    viewpoints: list[tuple[float, ...]] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)

    def list_attribute_names(self) -> list[str]:
        parts = (item for item in self.items if isinstance(item, snowlay.Part))
        return sorted({name for part in parts for name in part.attributes})


def _find_uv_layer(mesh: bpy.types.Mesh, name: str) -> Any:
    render_layer = next((layer for layer in mesh.uv_layers if layer.active_render), None)
    return mesh.uv_layers.get(name) or render_layer or next(iter(mesh.uv_layers), None)


def _list_weight_sources(owner: bpy.types.Object) -> tuple[WeightSource, ...]:
    if (settings := find_object_settings(owner)) is None:
        return ()
    sources = [
        ("fall", settings.fall_group, settings.invert_fall_group, 1.0),
        ("melt", settings.melt_group, settings.invert_melt_group, settings.melt_factor),
    ]
    return tuple(source for source in sources if source[1])


def _read_attributes(evaluated: bpy.types.Object, sources: Sequence[WeightSource]) -> dict[str, NDArray[Any]]:
    return {
        key: factor * (1 - weights if is_inverted else weights)
        for key, group_name, is_inverted, factor in sources
        if (weights := geometry.read_weights(evaluated, group_name)) is not None
    }


def _extract_parts(
    mesh: bpy.types.Mesh, surfaces: Sequence[Surface | None], attributes: Mapping[str, NDArray[Any]]
) -> list[snowlay.Part]:
    """Returns a part for each distinct surface of `mesh`. `surfaces` has one for each material slot."""
    vertices, (faces, loop_indices) = geometry.read_vertices(mesh), geometry.read_triangles(mesh)
    slots_by_key: dict[object, list[int]] = defaultdict(list)
    for slot_index, surface in enumerate(surfaces):
        slots_by_key[surface and (surface.get_group_key(),)].append(slot_index)
    if len(slots_by_key) > 1:
        slot_indices = np.minimum(
            geometry.read_array(mesh.loop_triangles, "material_index", np.int32), len(surfaces) - 1
        )

    parts = []
    for slots in slots_by_key.values():
        if (surface := surfaces[slots[0]]) is None:
            continue
        is_selected: Any = np.isin(slot_indices, slots) if len(slots_by_key) > 1 else slice(None)
        vertex_indices: Any = slice(None)
        part_faces, images = faces[is_selected], dict[str, Any]()
        if surface.mapping and (layer := _find_uv_layer(mesh, surface.mapping.uv_map)):
            uvs = geometry.read_array(layer.uv, "vector", np.float32, 2)[loop_indices[is_selected].ravel()]
            vertex_indices, part_faces = part_faces.ravel(), np.arange(len(uvs), dtype=np.int32).reshape(-1, 3)
            images = {name: getattr(surface, name) for name in ("alpha", "normal_map", "normal_scale")}
            images |= {"uvs": surface.mapping.convert_to_image_coordinates(uvs), "wrap": surface.mapping.wrap}
        elif len(slots_by_key) > 1:
            vertex_indices, corners = np.unique(part_faces, return_inverse=True)
            part_faces = corners.reshape(-1, 3)
        weights = {key: values[vertex_indices] for key, values in attributes.items()}
        part = snowlay.Part(vertices[vertex_indices], part_faces, attributes=weights, roughness=surface.roughness)
        parts += [dataclasses.replace(part, **images)] if part_faces.size else []
    return parts


def _iter_rendered_objects(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    """Yields the objects that are enabled in renders, and are linked through collections that are all enabled too."""
    yield from (member for member in collection.objects if not member.hide_render)
    for child in collection.children:
        if not child.hide_render:
            yield from _iter_rendered_objects(child)


def _find_proxy_roles(scene: bpy.types.Scene) -> dict[bpy.types.Object, ProxyRole]:
    collections = {role: collection for role in PROXY_ROLES if (collection := getattr(scene.snowlay, role))}
    members = ((role, member) for role, collection in collections.items() for member in collection.all_objects)
    return {member: role for role, member in members if not is_snow(member)}


def _capture_instances(context: bpy.types.Context, roles: Mapping[bpy.types.Object, Role], capture: Capture) -> None:
    """Adds the meshes that the objects in `roles` show, with their instances."""
    settings = context.scene.snowlay
    has_normal_maps = not (settings.use_draft or settings.no_dusting)
    get_surface = functools.cache(functools.partial(read_surface, has_normal_maps=has_normal_maps))
    get_weight_sources = functools.cache(_list_weight_sources)
    mesh_parts: dict[Any, list[snowlay.Part]] = {}
    instance_matrices: dict[tuple[Any, Any], list[Any]] = defaultdict(list)
    for instance in context.evaluated_depsgraph_get().object_instances:
        # Curves, text and metaballs appear here a second time, as meshes.
        evaluated = instance.object
        owner = (instance.parent if instance.is_instance else evaluated).original
        if evaluated.type != "MESH" or not instance.show_self or is_snow(evaluated.original) or owner not in roles:
            continue
        materials = tuple(slot.material and slot.material.original for slot in evaluated.material_slots) or (None,)
        mesh_key = (evaluated.data.as_pointer(), materials, get_weight_sources(owner))
        if mesh_key not in mesh_parts:
            attributes = _read_attributes(evaluated, get_weight_sources(owner))
            mesh_parts[mesh_key] = _extract_parts(evaluated.data, list(map(get_surface, materials)), attributes)
        instance_matrices[owner, mesh_key].append(instance.matrix_world.copy())

    painted_keys: dict[Any, set[str]] = defaultdict(set)
    for (owner, mesh_key), matrices in instance_matrices.items():
        name, transforms = format_part_name(roles[owner], owner), np.array(matrices)
        for part in mesh_parts[mesh_key]:
            capture.items.append(dataclasses.replace(part, name=name, transforms=transforms))
            capture.owners[name] = owner
            painted_keys[owner].update(part.attributes)
    for owner, keys in painted_keys.items():
        missing_names = (group_name for key, group_name, *_ in get_weight_sources(owner) if key not in keys)
        capture.warnings += [f'"{owner.name}" has no vertex group "{name}"' for name in missing_names]


def _capture_proxy(evaluated: bpy.types.Object, role: ProxyRole, has_parts: bool) -> Iterator[Any]:
    """Yields the lines of a proxy, or its mesh unless it `has_parts` already. A hidden object has no instances."""
    name, matrix = format_part_name(role, evaluated.original), np.array(evaluated.matrix_world)
    if evaluated.type not in geometry.MESH_CONVERTIBLE_TYPES or has_parts:
        return
    if role in {"stamp", "shovel"}:
        with geometry.convert_to_mesh(evaluated) as mesh:
            if mesh and mesh.polygons:
                faces, _ = geometry.read_triangles(mesh)
                yield snowlay.Part(geometry.read_vertices(mesh), faces, name, transforms=matrix)
                return
    for points in geometry.read_lines(evaluated) if role != "stamp" else []:
        yield snowlay.Polyline(points @ matrix[:3, :3].T + matrix[:3, 3], name)


def _capture_animation(context: bpy.types.Context, stamps: Collection[bpy.types.Object], capture: Capture) -> None:
    """Adds the motion of the animated `stamps`, and the positions of the camera if it sets the detail."""
    scene, frames = context.scene, motion.list_frames(context.scene)
    camera = scene.camera if scene.snowlay.use_camera else None
    if scene.snowlay.use_camera and camera is None:
        capture.warnings.append("The scene has no active camera, so the detail is even")
    positions = [camera.evaluated_get(context.evaluated_depsgraph_get()).matrix_world.translation[:]] if camera else []
    recorders = {stamp: motion.MotionRecorder(stamp, len(frames)) for stamp in stamps}
    has_camera_markers = camera is not None and any(marker.camera for marker in scene.timeline_markers)
    if recorders or has_camera_markers or motion.is_animated(camera):
        for frame, depsgraph in motion.iter_evaluated_frames(context, frames):
            for recorder in recorders.values():
                recorder.record_frame(frame, depsgraph)
            if camera:
                positions.append(scene.camera.evaluated_get(depsgraph).matrix_world.translation[:])
    for stamp, recorder in recorders.items():
        capture.items += recorder.build_parts(format_part_name("stamp", stamp))
    positions = list(dict.fromkeys(positions))
    capture.viewpoints = positions[:: 1 + len(positions) // MAX_VIEWPOINT_COUNT]


def capture_scene(context: bpy.types.Context, targets: Collection[bpy.types.Object]) -> Capture:
    """An object that is not in `targets` only shelters, and only if it is rendered: a boolean's cutter does not.

    The members of the scene's collections of stamps and curves count even if they are hidden.
    """
    capture, proxy_roles = Capture(), _find_proxy_roles(context.scene)
    animated_stamps = [
        owner
        for owner, role in proxy_roles.items()
        if role == "stamp" and owner.type in geometry.MESH_CONVERTIBLE_TYPES and motion.is_animated(owner)
    ]
    roles: dict[bpy.types.Object, Role] = dict.fromkeys(_iter_rendered_objects(context.scene.collection), "shelter")
    roles |= dict.fromkeys(filter(None, targets), "target")
    roles = {owner: role for owner, role in roles.items() if owner not in proxy_roles and owner.visible_get()}
    static_roles = {owner: role for owner, role in proxy_roles.items() if owner not in animated_stamps}
    roles |= {owner: role for owner, role in static_roles.items() if role in {"stamp", "shovel"}}
    _capture_instances(context, roles, capture)

    for owner, role in static_roles.items():
        has_parts = capture.owners.pop(format_part_name(role, owner), None) is not None
        items = list(_capture_proxy(owner.evaluated_get(context.evaluated_depsgraph_get()), role, has_parts))
        capture.items += items
        if not (has_parts or items) and owner.type in geometry.MESH_CONVERTIBLE_TYPES:
            expected = {"stamp": "faces", "shovel": "faces or curves"}.get(role, "curves or loose edges")
            capture.warnings.append(f'"{owner.name}" has no {expected}, so it is ignored')
    _capture_animation(context, animated_stamps, capture)
    return capture
