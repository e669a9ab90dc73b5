//! The volume budget. Each process adds the flux that it computed at a boundary of the snowpack, and no term is
//! derived from the others, so the residual measures conservation errors.
//!
//! A tile books only the fluxes at the sites of its core, so each is multiplied by `Site::budget_weight`.

/// The volumes that crossed the boundary of the snowpack, in m³.
#[derive(Clone, Copy, Debug, Default)]
pub struct VolumeBudget {
    /// Inflow from the sky.
    pub snowfall: f64,
    /// Inflow by wind transport from beyond the scene.
    pub blown_in: f64,
    /// Outflow from the scene, by avalanches and by wind transport.
    pub left_scene: f64,
    /// Loss in a thaw, on bare surfaces, and in crevices with no capacity and no outlet.
    pub melted: f64,
    /// The fresh volume minus the compacted volume of the snow that rests.
    pub compaction: f64,
}

impl VolumeBudget {
    pub fn inflow(&self) -> f64 {
        self.snowfall + self.blown_in
    }

    /// Returns the inflow that neither `stored_volume` nor the outflows account for. It is negative if volume was created.
    pub fn compute_residual(&self, stored_volume: f64) -> f64 {
        self.inflow() - stored_volume - self.melted - self.left_scene - self.compaction
    }
}
