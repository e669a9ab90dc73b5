//! The textures of the default material, as files. Generating them would take a tenth of a small run.
//!
//! The test compares each file with its generator. With `SNOWLAY_UPDATE_TEXTURES` set, it rewrites the files.

use std::sync::{Arc, LazyLock};

type Png = LazyLock<Arc<[u8]>>;

pub(super) static PORES: Png = Png::new(|| include_bytes!("default_textures/pores.png")[..].into());
pub(super) static GRAIN: Png = Png::new(|| include_bytes!("default_textures/grain.png")[..].into());
pub(super) static FACET_MASK: Png = Png::new(|| include_bytes!("default_textures/facet_mask.png")[..].into());
pub(super) static FACET_NORMALS: Png = Png::new(|| include_bytes!("default_textures/facet_normals.png")[..].into());
pub(super) static SPECKLE_MASK: Png = Png::new(|| include_bytes!("default_textures/speckle_mask.png")[..].into());
pub(super) static SPECKLE_NORMALS: Png = Png::new(|| include_bytes!("default_textures/speckle_normals.png")[..].into());

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::meshing::materials::{generate_textures, get_look, masks};
    use crate::settings::Preset;

    #[test]
    fn files_match_their_generators() {
        let textures = generate_textures(&get_look(Preset::Snow));
        let ([facet_mask, facet_normals], [speckle_mask, speckle_normals]) =
            (textures.facets.unwrap(), masks::generate_speckle_pngs());
        for (name, stored, generated) in [
            ("pores", &PORES, textures.mottle.unwrap()),
            ("grain", &GRAIN, textures.grain),
            ("facet_mask", &FACET_MASK, facet_mask),
            ("facet_normals", &FACET_NORMALS, facet_normals),
            ("speckle_mask", &SPECKLE_MASK, speckle_mask),
            ("speckle_normals", &SPECKLE_NORMALS, speckle_normals),
        ] {
            if std::env::var_os("SNOWLAY_UPDATE_TEXTURES").is_some() {
                let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/meshing/materials/default_textures");
                std::fs::write(directory.join(name).with_extension("png"), &generated).unwrap();
            }
            let [stored, generated] = [&**stored, &generated].map(|png| image::load_from_memory(png).unwrap());
            let [stored, generated] = [stored.as_bytes(), generated.as_bytes()];
            // Another platform's sine may round a normal to the next of its levels, which are 2 apart.
            let is_equal =
                stored.len() == generated.len() && stored.iter().zip(generated).all(|(a, &b)| a.abs_diff(b) <= 2);
            assert!(is_equal, "{name}.png differs from its generator");
        }
    }
}
