//! Passes on grids of many tiles, and samples within them, against those of a plan that takes one phase at a time.

use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};
use manykind::{Device, Measure, Model, Plan, Sample, Setup};

/// Each model's shape has tiles of every class. The fields are a shared one, and another.
const CASES: [(&str, &[usize], [&str; 2]); 2] = [
    (include_str!("../../../../models/fdtd.rs"), &[90, 1100], ["e", "Debye.polarisation"]),
    (include_str!("../../../../models/bioheat.rs"), &[21, 100, 101], ["temperature", "kind"]),
];

/// Rows that are multiples of four take other code on a GPU, and the awkward shapes have none.
const VOLUME: (&str, [usize; 3]) = (include_str!("../../../../tests/conformance/volume.rs"), [30, 45, 132]);

pub fn check(device: Device) -> Result<()> {
    let model = Model::parse("volume.rs", VOLUME.0)?;
    let state = |plan| {
        let mut simulation =
            Setup::new(&model).device(device).shape(&VOLUME.1).plan(plan).poison().start()?;
        simulation.step(7)?;
        simulation.read_all(&["heat", "flow", "age", "mark", "Probe.sum", "Probe.peak", "Source.phase"])
    };
    let wanted = state("switch/columns".parse()?)?;
    for plan in model.plans(device).into_iter().filter(is_marching) {
        ensure!(state(plan)? == wanted, "volume.rs has another state under {plan}");
    }
    check_totals(device)?;
    for (source, shape, fields) in CASES {
        let model = Model::parse("model.rs", source)?;
        let longest = model.plans(device).pop().filter(is_marching).context("no plan marches")?;
        let (setup, elements) =
            (Setup::new(&model).device(device).shape(shape), shape.iter().product::<usize>());
        let spread = |count: usize| {
            (0..count).map(move |nth| Measure::At((nth * elements / count + 91 * nth) % elements))
        };
        let probes = |count| spread(count).flat_map(|at| fields.map(|field| (field, at))).collect::<Vec<_>>();
        let with_sum = [probes(2), vec![(fields[0], Measure::Sum)]].concat();
        for (measures, every) in [(probes(12), 1), (probes(5), 3), (probes(900), 2), (with_sum, 5)] {
            let [found, wanted] = [longest, "switch/columns".parse()?]
                .map(|plan| samples(setup.clone().plan(plan), &measures, every));
            ensure!(found? == wanted?, "{fields:?} have other samples under {longest}, every {every} steps");
        }
    }
    Ok(())
}

/// The pass that a probe takes must not add to them.
fn check_totals(device: Device) -> Result<()> {
    const SOURCE: &str = "use manykind::prelude::*;
        pub enum Cell { Only }
        pub struct Shared { pub v: f32 }
        pub fn spread(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, t: &[Sum<u64>; 3]) {
            me.v = 0.5 * at.near([1, -1]).v + at.uniform::<f32>();
            t[0].add(1);
            t[1 + at.index() % 2].add(1);
        }";
    let setup = Setup::new(&Model::parse("counting.rs", SOURCE)?).device(device).shape(&[70, 300]);
    let mut simulation = setup.plan("select/columns/march4".parse()?).start()?;
    simulation.watch(&[("v", Measure::At(999))], NonZeroU64::MIN)?;
    simulation.step(10)?;
    ensure!(
        simulation.total("total")?.to_vec::<u64>()? == [210_000, 105_000, 105_000],
        "a pass adds too much"
    );
    Ok(())
}

pub fn is_marching(plan: &Plan) -> bool {
    plan.to_string().contains("/march")
}

/// The last is a measure of the final state.
fn samples(setup: Setup, measures: &[(&str, Measure)], every: u64) -> Result<Vec<Sample>> {
    let mut simulation = setup.start()?;
    simulation.watch(measures, NonZeroU64::new(every).context("no interval")?)?;
    [1, 21, 11].into_iter().try_for_each(|steps| simulation.step(steps))?;
    let samples =
        [simulation.take_samples(), vec![simulation.measure(&[(measures[0].0, Measure::Sum)])?]].concat();
    ensure!(samples.len() as u64 == 33 / every + 1, "samples are missing");
    Ok(samples)
}
