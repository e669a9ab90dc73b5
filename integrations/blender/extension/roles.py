"""The names of the engine's parts, which encode the role and the identity of a Blender object."""

from typing import Literal, TypeAlias, get_args

import bpy

# Each is also the name of a setting of the engine, and of the scene's property that holds its collection.
ProxyRole: TypeAlias = Literal["stamp", "shovel", "footprints", "tyre_tracks", "ski_tracks"]
Role: TypeAlias = Literal["target", "shelter"] | ProxyRole
PROXY_ROLES: tuple[ProxyRole, ...] = get_args(ProxyRole)
SEPARATOR = ": "


def format_part_name(role: Role, owner: bpy.types.Object) -> str:
    return f"{role} {owner.session_uid}{SEPARATOR}{owner.name_full}"


def format_role_pattern(role: Role) -> str:
    return f"{role} *"


def format_object_pattern(part_name: str) -> str:
    """Returns a glob that matches only this object. Its own name may contain wildcards, or differ only in case."""
    return f"{part_name.partition(SEPARATOR)[0]}{SEPARATOR}*"


def get_role(part_name: str) -> str:
    return part_name.partition(" ")[0]


def get_object_name(part_name: str) -> str:
    """Returns the name of a part's object, or `part_name` itself if it has no role."""
    return part_name.partition(SEPARATOR)[2] or part_name
