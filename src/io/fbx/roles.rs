//! Finds the nodes that a renderer does not show: hidden nodes, coarser levels of detail, and colliders.

use rustc_hash::FxHashMap;
use ufbx::{ElementType, Node};

use crate::settings::{Message, message};

/// The prefixes of collision meshes in Unreal Engine, in lower case.
const COLLIDER_PREFIXES: [&str; 4] = ["ucx_", "ubx_", "usp_", "ucp_"];
/// The suffixes of collision meshes in Godot and in asset libraries, in lower case.
const COLLIDER_SUFFIXES: [&str; 5] = ["-colonly", "-convcolonly", "_collider", "_collision", "_phys"];
/// The maximum number of names that a warning lists.
const MAX_LISTED_NAME_COUNT: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Visible,
    Hidden,
    CoarserLevel,
    Collider,
}

/// Returns the role of each node, which its descendants inherit.
pub(super) fn assign_roles(file: &ufbx::Scene) -> Vec<Role> {
    let roles = propagate_roles(file, true);
    // A file that has only colliders is meant to be covered.
    let is_shown = |(node, role): (&ufbx::Ref<Node>, &Role)| node.mesh.is_some() && *role == Role::Visible;
    if file.nodes.iter().zip(&roles).any(is_shown) { roles } else { propagate_roles(file, false) }
}

fn propagate_roles(file: &ufbx::Scene, detects_colliders: bool) -> Vec<Role> {
    let mut roles = vec![Role::Visible; file.nodes.len()];
    // ufbx sorts the nodes by depth.
    for parent in &file.nodes {
        let parent_role = roles[parent.element.typed_id as usize];
        let is_level_group = parent.attrib_type == ElementType::LodGroup;
        let levels: Vec<_> = parent.children.iter().map(|child| split_level(&child.element.name)).collect();
        let mut finest_levels = FxHashMap::default();
        for (child, (stem, level)) in parent.children.iter().zip(&levels) {
            if child.mesh.is_some() || level.is_some() {
                let level = level.unwrap_or(0);
                finest_levels.entry(stem).and_modify(|finest| *finest = level.min(*finest)).or_insert(level);
            }
        }
        for (index, (child, (stem, level))) in parent.children.iter().zip(&levels).enumerate() {
            roles[child.element.typed_id as usize] = match level {
                _ if parent_role != Role::Visible => parent_role,
                _ if detects_colliders && is_collider_name(&child.element.name) => Role::Collider,
                // A group shows one of its children, whatever their visibility was at the time of export.
                _ if is_level_group && index == 0 => Role::Visible,
                _ if is_level_group => Role::CoarserLevel,
                Some(level) if *level > finest_levels[stem] => Role::CoarserLevel,
                _ if !child.visible => Role::Hidden,
                _ => Role::Visible,
            };
        }
    }
    roles
}

/// Splits a name such as `Rock_LOD2` into the rest of the name, in lower case, and the level of detail.
fn split_level(name: &str) -> (String, Option<u32>) {
    const SEPARATORS: [char; 4] = ['_', '-', ' ', '.'];
    let lowercase = name.to_ascii_lowercase();
    let split_at = |start: usize| {
        let (prefix, rest) = (&lowercase[..start], lowercase[start + "lod".len()..].trim_start_matches('_'));
        let is_word_start = !prefix.ends_with(char::is_alphabetic) || name[start..].starts_with('L');
        let suffix = rest.trim_start_matches(|character: char| character.is_ascii_digit());
        let level = rest[..rest.len() - suffix.len()].parse().ok().filter(|_| is_word_start)?;
        Some((format!("{}{suffix}", prefix.trim_end_matches(SEPARATORS)), Some(level)))
    };
    lowercase.rfind("lod").and_then(split_at).unwrap_or_else(|| (lowercase.clone(), None))
}

fn is_collider_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let unnumbered_name = name.trim_end_matches(|character: char| matches!(character, '0'..='9' | '_' | '.'));
    COLLIDER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || COLLIDER_SUFFIXES.iter().any(|suffix| unnumbered_name.ends_with(suffix))
}

/// Names the meshes that were hidden because of their names or their group, since that is an inference.
pub(super) fn list_role_warnings(file: &ufbx::Scene, roles: &[Role]) -> Vec<Message> {
    let create_warning = |(expected_role, description): (Role, &str)| {
        let nodes = file.nodes.iter().zip(roles).filter(|(node, role)| node.mesh.is_some() && **role == expected_role);
        let names: Vec<String> = nodes.map(|(node, _)| format!("\"{}\"", node.element.name)).collect();
        let listed_names = names[..names.len().min(MAX_LISTED_NAME_COUNT)].join(", ");
        let remainder = match names.len().saturating_sub(MAX_LISTED_NAME_COUNT) {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        (!names.is_empty())
            .then(|| message!("{description} get no snow, and are hidden in the output: {listed_names}{remainder}"))
    };
    [(Role::CoarserLevel, "coarser levels of detail"), (Role::Collider, "colliders")]
        .into_iter()
        .filter_map(create_warning)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_of_detail_is_a_numbered_word_of_the_name() {
        for (name, stem, level) in [
            ("Rock_LOD2", "rock", Some(2)),
            ("RockLod10", "rock", Some(10)),
            ("rock.lod_1.001", "rock.001", Some(1)),
            ("LOD0", "", Some(0)),
            ("clod1", "clod1", None),
            ("Lodge", "lodge", None),
        ] {
            assert_eq!(split_level(name), (stem.to_owned(), level), "{name}");
        }
    }

    #[test]
    fn colliders_are_named_by_convention() {
        assert!(["UCX_Wall_01", "wall_Collider.002", "cliff_phys", "floor-colonly"].into_iter().all(is_collider_name));
        assert!(!["marble_col", "collision_barrier", "physics_lab"].into_iter().any(is_collider_name));
    }
}
