//! The shapes that press or clear snow, and the imprints that they leave in any sampled snow surface.
//!
//! A tread is far finer than the sites. So the same [`Indenters`] act twice: on the sites, for the depths and the
//! volume budget, and on the vertices of the refined mesh, for the shape. Lengths are in metres, and the constants are
//! tuned by eye.

mod box_index;
mod clods;
mod contact;
mod footprints;
mod imprints;
mod indenters;
mod patch;
mod path;
mod posed_mesh;
mod pressing;
mod proxy;
mod ruts;

pub use box_index::BoxIndex;
pub use contact::{Layer, SnowPoint};
pub use imprints::Imprints;
pub use indenters::{Indenters, ShapeContact};
pub use patch::{Cone, Patch};
pub use pressing::{Plasticity, SiteDeformation};
pub use proxy::{Proxy, ProxyShape, TimedPose, TrackKind, TrackParameters};
