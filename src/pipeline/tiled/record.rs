//! The result of one tile, as it is stored and as a worker sends it.
//!
//! Its bytes are a postcard encoding followed by their CRC-32. The large parts are encoded again inside it, so that each
//! is decoded only for the output that needs it.

use glam::{Vec2, Vec3};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::mesh::{CutEdge, IndexedMesh};
use crate::meshing::DustingMesh;
use crate::simulation::surface_samples::MaskKey;

/// Is part of each key, so that records of another layout are never read.
pub(super) const RECORD_FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct TileRecord<'a> {
    /// Identifies the run: its inputs, settings, tiles and model.
    pub key: &'a str,
    pub index: usize,
    pub summary: TileSummary,
    /// The encoded solid snow, dusting and wet fringe, each a list of [`StoredMesh`].
    #[serde(serialize_with = "raw_bytes::serialize")]
    pub meshes: &'a [u8],
    /// The encoded list of [`StoredSite`].
    #[serde(serialize_with = "raw_bytes::serialize")]
    pub sites: &'a [u8],
    /// The encoded optional part of the depth map.
    #[serde(serialize_with = "raw_bytes::serialize")]
    pub depth_map: &'a [u8],
}

/// The part of a record that stays in memory.
#[derive(Serialize, Deserialize)]
pub(super) struct TileSummary {
    /// The report of the core and the messages of its warnings, as JSON.
    pub report: String,
    pub is_thawed: bool,
    /// The corners of the box around the meshes, in local coordinates. Empty without meshes.
    pub corners: Vec<[f32; 3]>,
    /// The partition id and the open edges of each solid mesh.
    pub cut_edges: Vec<(u32, Vec<CutEdge>)>,
    /// The [`DustingMesh::areas`] of each dusting that has a mask.
    pub mask_areas: Vec<(MaskKey, [f32; 2])>,
}

/// The local position of a site, then its area, exposure and depth.
pub(super) type StoredSite = ([f32; 3], f32, f32, f32);

impl<'a> TileRecord<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = encode_part(self);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Returns `None` if `bytes` are damaged, or belong to a run with another `key`.
    pub fn decode(bytes: &'a [u8], key: &str) -> Option<Self> {
        let (content, checksum) = bytes.split_last_chunk()?;
        let content = (crc32fast::hash(content) == u32::from_le_bytes(*checksum)).then_some(content)?;
        postcard::from_bytes(content).ok().filter(|record: &Self| record.key == key)
    }
}

pub(super) fn encode_part(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("postcard supports every type of a record")
}

pub(super) fn decode_part<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("a record with a valid key and checksum was encoded by `encode_part`")
}

/// A mesh in local coordinates. Only a dusting has `uvs` and a `mask`.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredMesh {
    partition_id: u32,
    #[serde(with = "raw_bytes")]
    positions: Vec<[f32; 3]>,
    #[serde(with = "raw_bytes")]
    normals: Vec<[f32; 3]>,
    #[serde(with = "raw_bytes")]
    values: Vec<f32>,
    #[serde(with = "raw_bytes")]
    triangles: Vec<[u32; 3]>,
    #[serde(with = "raw_bytes")]
    uvs: Vec<[f32; 2]>,
    mask: Option<MaskKey>,
}

impl StoredMesh {
    pub fn new(mesh: IndexedMesh, uvs: Vec<Vec2>, mask: Option<MaskKey>) -> Self {
        let IndexedMesh { partition_id, positions, normals, values, triangles, .. } = mesh;
        let [positions, normals] = [positions, normals].map(|vectors| vectors.into_iter().map(Into::into).collect());
        Self {
            partition_id,
            positions,
            normals,
            values,
            triangles,
            uvs: uvs.into_iter().map(Into::into).collect(),
            mask,
        }
    }

    pub fn into_mesh(self) -> IndexedMesh {
        let Self { partition_id, positions, normals, values, triangles, .. } = self;
        let [positions, normals] = [positions, normals].map(|vectors| vectors.into_iter().map(Vec3::from).collect());
        IndexedMesh { partition_id, positions, normals, values, triangles, ..IndexedMesh::default() }
    }

    /// `get_areas` returns the [`DustingMesh::areas`] for a mask.
    pub fn into_dusting(self, get_areas: impl Fn(MaskKey) -> Vec2) -> DustingMesh {
        let (uvs, mask) = (self.uvs.iter().copied().map(Vec2::from).collect(), self.mask);
        DustingMesh { mesh: self.into_mesh(), uvs, mask, areas: mask.map_or(Vec2::ZERO, get_areas) }
    }
}

/// Encodes an array as one block of memory, which is many times faster than a sequence of numbers.
mod raw_bytes {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(values))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
    }
}
