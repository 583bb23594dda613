//! How pictures say when: by the model's time if it has one, and else by the step.

use manykind::{Model, Simulation};

const UNITS: [(f64, &str); 9] = [
    (1e-15, "fs"),
    (1e-12, "ps"),
    (1e-9, "ns"),
    (1e-6, "µs"),
    (1e-3, "ms"),
    (1.0, "s"),
    (60.0, "min"),
    (3600.0, "h"),
    (86400.0, "d"),
];

fn unit(model: &Model) -> Option<String> {
    let seconds = model.time_unit()?;
    let named = UNITS.into_iter().find(|unit| (unit.0 / seconds - 1.0).abs() < 1e-9);
    Some(named.map_or_else(|| format!("x {seconds:e} s"), |unit| unit.1.to_owned()))
}

pub fn caption(simulation: &Simulation) -> String {
    let Some(time) = simulation.time() else { return format!("step {}", simulation.steps_done()) };
    let rounded: f64 = format!("{time:.5e}").parse().unwrap_or(time);
    let number = if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    };
    unit(simulation.model()).map_or_else(|| format!("time {number}"), |unit| format!("{number} {unit}"))
}

pub fn time_axis(model: &Model) -> String {
    unit(model).map_or_else(|| "time".to_owned(), |unit| format!("time ({unit})"))
}
