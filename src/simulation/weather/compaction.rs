//! Snow settles by the metamorphism of its crystals and under its own weight (Anderson 1976), as one layer:
//!
//! (1/ρ) dρ/dt = c₁ exp(c₂ T − c₃ max(ρ − ρ₀, 0)) + σ / (η₀ exp(−c₄ T + c₅ ρ)),
//!
//! with the density ρ, the temperature T ≤ 0 °C and the stress σ at half the depth.
//! The constants are those of the Community Land Model.

/// c₁ in 1/s, c₂ in 1/K, c₃ in m³/kg and ρ₀ in kg/m³.
const METAMORPHISM_RATE: f64 = 2.778e-6;
const METAMORPHISM_PER_KELVIN: f64 = 0.04;
const METAMORPHISM_PER_DENSITY: f64 = 0.046;
const METAMORPHISM_DENSITY: f64 = 100.0;
/// η₀ in Pa·s, c₄ in 1/K and c₅ in m³/kg.
const VISCOSITY: f64 = 9e5 * GRAVITY;
const VISCOSITY_PER_KELVIN: f64 = 0.08;
const VISCOSITY_PER_DENSITY: f64 = 0.023;
/// In m/s².
const GRAVITY: f64 = 9.81;
/// The limit on the relative increase of the density in one explicit time step.
const MAX_STEP_STRAIN: f64 = 0.03;
/// In kg/m³. Denser snow is firn.
const MAX_DENSITY: f64 = 600.0;

/// Returns the density in kg/m³ of snow with `areal_mass` in kg/m², after `duration` seconds at `temperature` in °C.
pub fn compute_compacted_density(mut density: f64, areal_mass: f64, temperature: f64, mut duration: f64) -> f64 {
    let temperature = temperature.min(0.0);
    let metamorphism_rate = METAMORPHISM_RATE * (METAMORPHISM_PER_KELVIN * temperature).exp();
    let creep_rate = 0.5 * areal_mass * GRAVITY / VISCOSITY * (VISCOSITY_PER_KELVIN * temperature).exp();
    while duration > 0.0 && density < MAX_DENSITY {
        let rate = metamorphism_rate * (-METAMORPHISM_PER_DENSITY * (density - METAMORPHISM_DENSITY).max(0.0)).exp()
            + creep_rate * (-VISCOSITY_PER_DENSITY * density).exp();
        let time_step = duration.min(MAX_STEP_STRAIN / rate);
        density *= 1.0 + rate * time_step;
        duration -= time_step;
    }
    density
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: f64 = 86_400.0;

    #[test]
    fn light_snow_settles_by_one_percent_an_hour() {
        let density = compute_compacted_density(60.0, 0.0, 0.0, DAY);
        // The explicit steps lose half of the squared strain each.
        assert!((density / (60.0 * 0.24_f64.exp()) - 1.0).abs() < 0.005, "{density}");
    }

    #[test]
    fn one_long_step_equals_many_short_ones() {
        let long_step = compute_compacted_density(100.0, 300.0, -5.0, 60.0 * DAY);
        let short_steps = (0..1440).fold(100.0, |density, _| compute_compacted_density(density, 300.0, -5.0, 3600.0));
        // An explicit step overshoots by up to half of its strain.
        assert!((long_step / short_steps - 1.0).abs() < 0.015, "{long_step} and {short_steps}");
        // Seasonal snowpacks have such densities in midwinter.
        assert!((250.0..400.0).contains(&long_step), "{long_step}");
    }
}
