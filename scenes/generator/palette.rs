//! The materials of the scenes. Their warm colours contrast with snow.

/// A matt material.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Material {
    /// Its name in the MTL file.
    pub name: &'static str,
    /// sRGB as `0xRRGGBB`.
    colour: u32,
}

const fn define_material(name: &'static str, colour: u32) -> Material {
    Material { name, colour }
}

// Where there are several shades, each piece takes one at random.
pub const LOGS: [Material; 3] =
    [define_material("log_1", 0xb0753f), define_material("log_2", 0xa36936), define_material("log_3", 0xba824a)];
pub const PLANKS: [Material; 3] =
    [define_material("plank_1", 0xa9835a), define_material("plank_2", 0x9b7650), define_material("plank_3", 0xb48f66)];
pub const SHINGLES: [Material; 3] =
    [define_material("slate_1", 0x56656e), define_material("slate_2", 0x4c5a64), define_material("slate_3", 0x627079)];
pub const STONES: [Material; 3] =
    [define_material("stone_1", 0x97928a), define_material("stone_2", 0x7f7c79), define_material("stone_3", 0xaaa091)];
pub const NEEDLES: [Material; 3] = [
    define_material("needles_1", 0x35664a),
    define_material("needles_2", 0x2c5943),
    define_material("needles_3", 0x42734d),
];
pub const END_GRAIN: Material = define_material("end_grain", 0xe0bc85);
pub const BEAM: Material = define_material("beam", 0x6b4529);
pub const BARK: Material = define_material("bark", 0x6a5240);
pub const RED: Material = define_material("red", 0xb03a2e);
pub const CREAM: Material = define_material("cream", 0xeee3c8);
pub const LAMPLIGHT: Material = define_material("lamplight", 0xffcf6b);
pub const IRON: Material = define_material("iron", 0x303438);
pub const GRASS: Material = define_material("grass", 0x87934f);
pub const EARTH: Material = define_material("earth", 0x6f553f);

/// Returns the text of the material library.
pub fn to_mtl() -> String {
    let singles = [END_GRAIN, BEAM, BARK, RED, CREAM, LAMPLIGHT, IRON, GRASS, EARTH];
    let materials = [LOGS, PLANKS, SHINGLES, STONES, NEEDLES].into_iter().flatten().chain(singles);
    let entries: Vec<String> = materials
        .map(|Material { name, colour }| {
            // Importers take `Kd` as linear.
            let [_, red, green, blue] = colour.to_be_bytes().map(|byte| (f32::from(byte) / 255.0).powf(2.2));
            format!("newmtl {name}\nKd {red:.4} {green:.4} {blue:.4}\nKs 0.1 0.1 0.1\nNs 20\nillum 2\n")
        })
        .collect();
    entries.join("\n")
}
