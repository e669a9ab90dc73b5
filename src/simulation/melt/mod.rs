//! A thaw melts the settled snow, by the air temperature and by the sun, and so do warm objects. Meltwater freezes into icicles.

mod bough_icicles;
mod field;
mod icicles;
mod meltwater;
mod patches;
mod rate;
mod sun;
mod warmth;
mod wells;

pub use field::MeltField;
pub use icicles::{Icicle, IcicleParameters};
pub use rate::{LAPSE_RATE, Thaw};
pub use sun::SunPath;
pub use warmth::WarmObjects;
