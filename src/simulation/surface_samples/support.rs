//! What thin snow needs to know of a support's material: its roughness, the relief in its maps, and its cut-outs.

use std::array;
use std::sync::OnceLock;

use glam::{UVec2, Vec2, Vec3, Vec4};

use crate::scene::{Alpha, DEFAULT_ROUGHNESS, MappedTexture, Material, Scene, Texture, UvTransform};

/// The directions in a map's image that can point uphill, with X to the right and Y to the top.
const UPHILL_DIRECTIONS: [Vec2; 4] = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y];
/// A face whose normal has a larger Y component (a slope under 25°) has no uphill direction. Tuned by eye.
const LEVEL_NORMAL_Y: f32 = 0.9;
/// The number of quantiles that represent the tilts in a normal map.
const TILT_QUANTILE_COUNT: usize = 32;
/// The quantiles are estimated from this many texels.
const TILT_SAMPLE_COUNT: usize = 4096;
/// The increments of the R2 low-discrepancy sequence (Roberts 2018), which does not alias with a regular pattern.
const R2_INCREMENTS: Vec2 = Vec2::new(0.754_877_7, 0.569_840_3);
/// The minimum alpha of a blended texel that carries snow. Tuned by eye.
const MIN_BLENDED_ALPHA: u8 = 96;
/// The number of cells along each side of the grid that locates a texture's holes.
const HOLE_GRID_SIZE: u32 = u64::BITS;

/// Identifies the pattern that a material's maps give thin snow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct MaskKey {
    material_index: u32,
    /// An index into `UPHILL_DIRECTIONS`, or `None` on a level face and without a normal map.
    uphill_index: Option<u8>,
}

impl MaskKey {
    /// The direction in the image that points uphill, with X to the right and Y to the top.
    pub fn get_uphill_direction(self) -> Option<Vec2> {
        self.uphill_index.map(|index| UPHILL_DIRECTIONS[usize::from(index)])
    }
}

/// The properties of one triangle's material.
#[derive(Clone, Copy)]
pub struct Support {
    /// The index of the placed triangle.
    pub triangle: u32,
    pub roughness: f32,
    /// Whether the triangle may have holes.
    pub is_cut_out: bool,
    /// `None` if no map of the material affects the triangle.
    pub mask: Option<MaskKey>,
}

/// The decodable maps of a material that share one mapping of the scene's texture coordinates.
pub struct SupportMaps<'a> {
    material: &'a Material,
    /// The map that defines the resolution and the wrap modes: the first of those below.
    pub primary: &'a Texture,
    opacity: Option<&'a Texture>,
    normals: Option<&'a Texture>,
    occlusion: Option<&'a Texture>,
    uv_transform: UvTransform,
    /// Bit `x` of row `y` is set if that cell of `opacity` contains a hole.
    hole_rows: [u64; HOLE_GRID_SIZE as usize],
    /// The fraction of the opaque texels in those cells: nearly 1 for needles, and far less for a leaf.
    porosity: f32,
    /// For each uphill direction, the quantiles of the angle in radians by which `normals` tilts a face towards it.
    tilts: [[f32; TILT_QUANTILE_COUNT]; UPHILL_DIRECTIONS.len()],
}

impl<'a> SupportMaps<'a> {
    fn new(material: &'a Material) -> Option<Self> {
        let has_holes = |texture: &&Texture| {
            material.alpha != Alpha::Opaque && material.is_transparent(texture.find_min_alpha(), 1.0)
        };
        let opacity = material.opacity.as_deref().filter(has_holes).map(|map| (map, material.opacity_transform));
        let unpack_map = |map: &'a Option<MappedTexture>| map.as_ref().map(|map| (&*map.texture, map.uv_transform));
        let maps = [opacity, unpack_map(&material.normal_texture), unpack_map(&material.occlusion_texture)]
            .map(|map| map.filter(|(texture, _)| texture.pixels().is_some()));
        let (primary, uv_transform) = maps.into_iter().flatten().next()?;
        let [opacity, normals, occlusion] =
            maps.map(|map| map.filter(|&(_, transform)| transform == uv_transform).map(|(texture, _)| texture));
        let (hole_rows, tilts) = ([0; _], [[0.0; _]; _]);
        let mut maps =
            Self { material, primary, opacity, normals, occlusion, uv_transform, hole_rows, porosity: 0.0, tilts };
        maps.tilts = UPHILL_DIRECTIONS.map(|direction| maps.compute_tilt_quantiles(direction));
        if let Some(image) = opacity.and_then(Texture::pixels) {
            let mut hole_count = 0;
            for (x, y, _) in image.enumerate_pixels().filter(|(.., texel)| material.is_transparent(texel[3], 1.0)) {
                hole_count += 1_u32;
                let [columns, rows] = [(x, image.width()), (y, image.height())].map(|(index, count)| {
                    index * HOLE_GRID_SIZE / count..((index + 1) * HOLE_GRID_SIZE).div_ceil(count)
                });
                let row_bits = u64::MAX >> (HOLE_GRID_SIZE - columns.len() as u32) << columns.start;
                rows.for_each(|row| maps.hole_rows[row as usize] |= row_bits);
            }
            let solid_cell_count: u32 = maps.hole_rows.iter().map(|row| row.count_zeros()).sum();
            let opaque_fraction = 1.0 - hole_count as f32 / (image.width() * image.height()) as f32;
            let solid_fraction = solid_cell_count as f32 / HOLE_GRID_SIZE.pow(2) as f32;
            maps.porosity = 1.0 - solid_fraction / opaque_fraction.max(f32::EPSILON);
        }
        Some(maps)
    }

    pub fn has_relief(&self) -> bool {
        self.normals.or(self.occlusion).is_some()
    }

    /// Whether the opacity map has a hole anywhere within `texel` of an image that has `size`.
    pub fn has_hole_in_texel(&self, texel: UVec2, size: UVec2) -> bool {
        self.opacity.and_then(Texture::pixels).is_some_and(|image| {
            let [columns, mut rows] = [(0, image.width()), (1, image.height())].map(|(axis, count)| {
                texel[axis] * count / size[axis]..((texel[axis] + 1) * count).div_ceil(size[axis])
            });
            rows.any(|y| columns.clone().any(|x| self.is_hole(image.get_pixel(x, y)[3])))
        })
    }

    /// Whether a texel with `alpha` is too transparent to carry snow. The soft edge of a blended leaf is.
    fn is_hole(&self, alpha: u8) -> bool {
        self.material.is_transparent(alpha, 1.0) || self.material.alpha == Alpha::Blend && alpha < MIN_BLENDED_ALPHA
    }

    /// Returns the sines of the normal map's tilt towards the image's right and top, at the image coordinates `uv`.
    pub fn sample_tilt(&self, uv: Vec2) -> Vec2 {
        self.normals.map_or(Vec2::ZERO, |map| {
            let [x, y, z, _] = map.sample(uv.into()).map(|channel| f32::from(channel) / 127.5 - 1.0);
            (Vec2::new(x, y) * self.material.normal_scale).extend(z.max(0.0)).normalize_or(Vec3::Z).truncate()
        })
    }

    /// Returns the fraction of ambient light that the occlusion map blocks at the image coordinates `uv`.
    pub fn sample_occlusion(&self, uv: Vec2) -> f32 {
        let sample_map = |map: &Texture| 1.0 - f32::from(map.sample(uv.into())[0]) / 255.0;
        self.occlusion.map_or(0.0, sample_map) * self.material.occlusion_strength
    }

    fn compute_tilt_quantiles(&self, direction: Vec2) -> [f32; TILT_QUANTILE_COUNT] {
        let sample_sine = |index| self.sample_tilt((R2_INCREMENTS * index as f32).fract()).dot(direction);
        let mut sines: Vec<f32> = (0..TILT_SAMPLE_COUNT).map(sample_sine).collect();
        sines.sort_unstable_by(f32::total_cmp);
        array::from_fn(|index| sines[(2 * index + 1) * TILT_SAMPLE_COUNT / (2 * TILT_QUANTILE_COUNT)].asin())
    }

    /// Whether the bounding box of the image coordinates `uvs` may contain a hole.
    fn overlaps_hole(&self, [a, b, c]: [Vec2; 3]) -> bool {
        let (min, max) = (a.min(b).min(c), a.max(b).max(c));
        if self.opacity.is_none() || min.floor() != max.floor() {
            return self.opacity.is_some();
        }
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let [start, end] = [min, max].map(|uv| self.primary.wrap[axis].to_texel_index(uv[axis], HOLE_GRID_SIZE));
            [start.min(end), start.max(end)]
        });
        let column_bits = u64::MAX >> (HOLE_GRID_SIZE - 1 - (right - left)) << left;
        self.hole_rows[top as usize..=bottom as usize].iter().any(|row| row & column_bits != 0)
    }
}

/// The maps of a scene's materials. Each is decoded on first use.
pub struct Supports<'a> {
    scene: &'a Scene,
    maps: Vec<OnceLock<Option<Box<SupportMaps<'a>>>>>,
}

impl<'a> Supports<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, maps: scene.materials.iter().map(|_| OnceLock::new()).collect() }
    }

    fn find_maps(&self, material_index: usize) -> Option<&SupportMaps<'a>> {
        let material = self.scene.materials.get(material_index).filter(|_| !self.scene.uvs.is_empty())?;
        self.maps[material_index].get_or_init(|| SupportMaps::new(material).map(Box::new)).as_deref()
    }

    pub(super) fn has_normal_maps(&self) -> bool {
        self.scene.materials.iter().any(|material| material.normal_texture.is_some())
    }

    pub fn get_maps(&self, key: MaskKey) -> &SupportMaps<'a> {
        self.find_maps(key.material_index as usize).expect("a mask key is created only for a material with maps")
    }

    /// Returns the quantiles of the angle in radians by which the normal map of `support` reduces its slope.
    pub(super) fn get_tilts(&self, support: Support) -> &[f32] {
        let find_tilts = |key: MaskKey| Some(self.get_maps(key).tilts[usize::from(key.uphill_index?)].as_slice());
        support.mask.and_then(find_tilts).unwrap_or(&[0.0])
    }

    /// Returns the fraction of a cut-out's opaque area that is next to a hole, or `None` for any other `support`.
    pub(super) fn get_porosity(&self, support: Support) -> Option<f32> {
        support.mask.filter(|_| support.is_cut_out).map(|key| self.get_maps(key).porosity)
    }

    /// Describes the placed `triangle` with `corners` and `normal`. If it has a mask, the second result holds the image
    /// coordinates of the corners.
    pub fn describe_triangle(
        &self,
        material_index: Option<usize>,
        triangle: u32,
        corners: [Vec3; 3],
        normal: Vec3,
    ) -> (Support, [Vec2; 3]) {
        // With a texture, the factor is usually 1 and does not describe the surface.
        let roughness = material_index
            .map(|index| &self.scene.materials[index])
            .filter(|material| material.metallic_roughness_texture.is_none())
            .map_or(DEFAULT_ROUGHNESS, |material| material.roughness);
        let unmapped = (Support { triangle, roughness, is_cut_out: false, mask: None }, [Vec2::ZERO; 3]);
        let Some((index, maps)) = material_index.and_then(|index| Some((index, self.find_maps(index)?))) else {
            return unmapped;
        };
        let vertices = self.scene.get_vertices(triangle as usize);
        let uvs = vertices.map(|vertex| Vec2::from(maps.uv_transform.apply(self.scene.uvs[vertex as usize])));
        let uv_area = (uvs[1] - uvs[0]).perp_dot(uvs[2] - uvs[0]);
        let is_cut_out = uv_area.is_finite() && maps.overlaps_hole(uvs);
        if !is_cut_out && !(uv_area.is_normal() && maps.has_relief()) {
            return unmapped;
        }
        let has_uphill = maps.normals.is_some() && normal.y < LEVEL_NORMAL_Y;
        let uphill_index = has_uphill.then(|| find_uphill_index(corners, uvs));
        (
            Support {
                triangle,
                roughness,
                is_cut_out,
                mask: Some(MaskKey { material_index: index as u32, uphill_index }),
            },
            uvs,
        )
    }
}

/// Returns the index of the direction in `UPHILL_DIRECTIONS` that rises most steeply on a triangle.
fn find_uphill_index([a, b, c]: [Vec3; 3], uvs: [Vec2; 3]) -> u8 {
    let (first_edge, second_edge) = (uvs[1] - uvs[0], uvs[2] - uvs[0]);
    let compute_rise = |b_weight: f32, c_weight: f32| ((b - a) * b_weight + (c - a) * c_weight).normalize_or_zero().y;
    // V increases towards the bottom of the image.
    let uphill = Vec2::new(compute_rise(second_edge.y, -first_edge.y), compute_rise(second_edge.x, -first_edge.x))
        * first_edge.perp_dot(second_edge).signum();
    Vec4::from_array(UPHILL_DIRECTIONS.map(|direction| direction.dot(uphill))).max_position() as u8
}
