//! What the mesher needs to repeat the deformation of the sites at a finer spacing.

use std::sync::Arc;

use super::contact::Layer;
use super::indenters::Indenters;
use super::pressing::Plasticity;

/// The vectors have one entry for each site.
#[derive(Clone)]
pub struct Imprints {
    pub stamps: Arc<Indenters>,
    pub plasticity: Plasticity,
    /// The layer of each site that a stamp or a bank may reach.
    pub layers: Vec<Option<Layer>>,
    /// The spacing of vertices that resolves the deformation, or infinity.
    pub vertex_spacings: Vec<f32>,
    /// From 0 on fallen snow to 1 on thrown snow.
    pub rubble_weights: Vec<f32>,
}
