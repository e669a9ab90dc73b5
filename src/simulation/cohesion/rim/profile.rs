//! The per-site fields of the rims, and the depth profile that they define.

/// The shape of the rims.
pub struct Rim {
    /// The diffusion length L of the inset equation at each site, in metres.
    pub diffusion_lengths: Vec<f32>,
    /// The inset u at each site: 0 where the snow ends, and 1 far from any drop edge.
    pub insets: Vec<f32>,
    /// `(thickness / snow.depth)²` at each site. Thin snow is rounded over a shorter distance.
    pub squared_depth_ratios: Vec<f32>,
    /// The height above the support of the smoothed bed on which the rim is rounded, in metres: positive in a gutter,
    /// negative on a bump.
    pub bed_offsets: Vec<f32>,
    /// The relative overhang of the rim at each site, around 1. It varies along an eave in proportion to the relief.
    pub overhang_factors: Vec<f32>,
    /// The volume of the snow on a narrow rail, divided by the volume under its profile. The rest is in the bulge.
    pub bulge_ratio: f32,
}

impl Rim {
    /// Returns the height of the profile at `site`, as a fraction of the unrounded depth.
    pub fn compute_depth_fraction(&self, site: usize) -> f32 {
        compute_rim_profile(self.insets[site], self.squared_depth_ratios[site])
    }

    /// Returns the fraction of its unrounded depth that `site` retains, under the profile and in the bulge.
    pub fn compute_retained_fraction(&self, site: usize) -> f32 {
        compute_rim_profile(self.insets[site], self.squared_depth_ratios[site] / self.bulge_ratio.powi(2))
    }

    /// Returns the retained fraction divided by the profile, from 1 to `bulge_ratio`. The inset must be positive.
    pub fn compute_bulge_factor(&self, site: usize) -> f32 {
        self.compute_retained_fraction(site) / self.compute_depth_fraction(site)
    }
}

/// Returns the fraction of the unrounded depth that remains at `inset`. It is √inset at a `squared_depth_ratio` of 1.
pub fn compute_rim_profile(inset: f32, squared_depth_ratio: f32) -> f32 {
    let inset = inset.max(0.0);
    (inset / (inset + (1.0 - inset) * squared_depth_ratio)).sqrt()
}
