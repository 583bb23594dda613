//! Times plans on the user's own data.

use std::time::Instant;

use crate::{Device, Error, Model, Plan, Setup, Simulation};

/// A sample is at least this long, so that the wait for the device does not show in it.
const SAMPLE_SECONDS: f64 = 0.004;
const MAX_SAMPLE_STEPS: u64 = 1024;
const SAMPLES: usize = 7;
/// A slow plan gets only [`FEWEST_SAMPLES`] once it has taken this long.
const PATIENCE_SECONDS: f64 = 0.5;
const FEWEST_SAMPLES: usize = 3;

/// Reads and writes 16 bytes an element, and does next to nothing else.
const COPY: &str = "
    pub enum Word { Four([u32; 4]) }
    pub fn copy(Word::Four(words): &mut Word) {
        for word in words { *word ^= 1; }
    }";
const COPY_BYTES: usize = 32;
/// A smaller copy would time its launch, and a larger one only take more memory.
const COPY_ELEMENTS: (usize, usize) = (1 << 16, 1 << 26);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bench {
    pub device: Device,
    pub device_description: String,
    pub elements: usize,
    /// The bytes of state that a step must read and write, without indices or padding.
    pub live_bytes: usize,
    /// The seconds that a copy kernel takes to move that many.
    pub floor: f64,
    /// The fastest first.
    pub timings: Vec<Timing>,
}

/// Seconds per step, over several samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    pub plan: Plan,
    pub median: f64,
    pub least: f64,
    pub greatest: f64,
    /// The bytes of device memory that the state and its index lists take.
    pub memory: usize,
}

impl Setup {
    /// Times each of `plans`, or every legal plan if it is empty. `starting` is told of each before it starts.
    ///
    /// Each first runs `steps` steps, and must then have the same bits as the others.
    pub fn bench(self, plans: &[Plan], steps: u64, mut starting: impl FnMut(Plan)) -> Result<Bench, Error> {
        let (device, opened) = self.open_device(&mut Vec::new())?;
        let device_description = opened.ok_or_else(no_plans)?.description();
        let setup = self.device(device);
        let plans = if plans.is_empty() { setup.model().plans(device) } else { plans.to_vec() };
        let (mut timings, mut first) = (Vec::new(), None);
        let (mut elements, mut live_bytes) = (0, 0);
        for plan in plans {
            starting(plan);
            let mut simulation = setup.clone().plan(plan).start()?;
            simulation.step(steps)?;
            let engine = simulation.engine().ok_or_else(no_plans)?;
            let (digest, memory) = (engine.digest()?, engine.memory());
            let (other, expected) = *first.get_or_insert((plan, digest));
            if digest != expected {
                return Err(Error::Device(format!(
                    "internal error: after {steps} steps, the plans `{plan}` and `{other}` have different results"
                )));
            }
            (elements, live_bytes) =
                (engine.census().elements(), engine.blueprint().live_bytes(engine.census()));
            let [least, median, greatest] = sample(&mut simulation)?;
            timings.push(Timing { plan, median, least, greatest, memory });
        }
        timings.sort_by(|a, b| a.median.total_cmp(&b.median));
        let floor = copy_seconds(&setup, live_bytes)?;
        Ok(Bench { device, device_description, elements, live_bytes, floor, timings })
    }
}

fn no_plans() -> Error {
    Error::Input("the interpreter has no plans to time: use the device `cuda` or `cpu`".to_owned())
}

fn seconds_per_step(simulation: &mut Simulation, steps: u64) -> Result<f64, Error> {
    let start = Instant::now();
    simulation.step(steps)?;
    Ok(start.elapsed().as_secs_f64() / steps as f64)
}

/// The least, median and greatest seconds per step.
fn sample(simulation: &mut Simulation) -> Result<[f64; 3], Error> {
    // These runs also record the steps, and warm the caches.
    let mut steps = 2;
    while seconds_per_step(simulation, steps)? * (steps as f64) < SAMPLE_SECONDS && steps < MAX_SAMPLE_STEPS {
        steps *= 2;
    }
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len()
        < if start.elapsed().as_secs_f64() < PATIENCE_SECONDS { SAMPLES } else { FEWEST_SAMPLES }
    {
        samples.push(seconds_per_step(simulation, steps)?);
    }
    samples.sort_by(f64::total_cmp);
    Ok([0, samples.len() / 2, samples.len() - 1].map(|rank| samples[rank]))
}

/// The copy is as large as the model's traffic, so both fit the same caches.
fn copy_seconds(like: &Setup, bytes: usize) -> Result<f64, Error> {
    let elements = (bytes / COPY_BYTES).clamp(COPY_ELEMENTS.0, COPY_ELEMENTS.1);
    let copy = like.beside(&Model::parse("copy.rs", COPY)?).shape(&[elements]).plan("kernels/pools".parse()?);
    let [_, median, _] = sample(&mut copy.start()?)?;
    Ok(median * bytes as f64 / (elements * COPY_BYTES) as f64)
}
