//! Trials of generated models and of mutants, one for each seed.

use std::{ops::Range, sync::Arc};

use anyhow::{Context, Result, anyhow};
use libtest_mimic::Trial;
use manykind::Device;
use manykind_modelgen::{FIRST_GENERIC, FIRST_STENCIL, FIRST_TABULATE, FIRST_TOTALS, generate, mutate};

use super::{DEVICES, GPU, Source, Suite};
use crate::{
    Case,
    generated::{self, Generated},
    mutants,
};

/// How many generated models the ordinary suite has. A device that compiles them takes only the first few.
const QUICK_SEEDS: u64 = 96;
const QUICK_COMPILED: u64 = 12;
const QUICK_STENCILS: u64 = 12;
const QUICK_GENERIC: u64 = 16;
const QUICK_TOTALS: u64 = 6;
const QUICK_TABULATE: u64 = 4;
const QUICK_NVRTC: usize = 3;
const QUICK_MUTANTS: u64 = 200;

impl Suite {
    /// A long run of generated models. With `shrink`, the first failure of each sort is made small.
    pub fn generated_trials(self, seeds: Range<u64>, device: Device, shrink: bool) -> Vec<Trial> {
        let (suite, models) = (Arc::new(self), Arc::new(Generated::new(seeds.clone())));
        seeds.map(|seed| suite.generated_trial(models.clone(), seed, device, shrink)).collect()
    }

    /// A long run of mutants.
    pub fn mutant_trials(self, seeds: Range<u64>) -> Vec<Trial> {
        let suite = Arc::new(self);
        seeds.map(|seed| suite.mutant_trial(seed)).collect()
    }

    /// From a recording, every device gets all that was recorded.
    pub(super) fn quick_random_trials(self: &Arc<Self>) -> Vec<Trial> {
        let (all, compiled, mutants) = match &self.0 {
            Source::Checkout(_) => (0..QUICK_SEEDS, 0..QUICK_COMPILED, QUICK_MUTANTS),
            Source::Recording(recording) => (recording.seeds.clone(), recording.seeds.clone(), 0),
        };
        let (models, mut trials) = (Arc::new(Generated::new(all.clone())), Vec::new());
        for device in DEVICES {
            let seeds = if device == Device::Reference { all.clone() } else { compiled.clone() };
            trials.extend(seeds.map(|seed| self.generated_trial(models.clone(), seed, device, true)));
        }
        for seed in all.take(QUICK_NVRTC).filter(|_| GPU.is_err()) {
            let models = models.clone();
            let compiles = move |suite: &Self| suite.generated_case(&models, seed)?.check_cuda_compiles();
            trials.push(self.trial(format!("nvrtc::generated::{seed}"), compiles));
        }
        if let Source::Checkout(_) = self.0 {
            let families = [
                (FIRST_STENCIL..FIRST_STENCIL + QUICK_STENCILS, [Device::Cpu, Device::Cuda]),
                (FIRST_GENERIC..FIRST_GENERIC + QUICK_GENERIC, [Device::Reference, Device::Cuda]),
                (FIRST_TOTALS..FIRST_TOTALS + QUICK_TOTALS, [Device::Cpu, Device::Cuda]),
                (FIRST_TABULATE..FIRST_TABULATE + QUICK_TABULATE, [Device::Cpu, Device::Cuda]),
            ];
            for (seeds, devices) in families {
                let models = Arc::new(Generated::new(seeds.clone()));
                for device in devices {
                    trials.extend(
                        seeds.clone().map(|seed| self.generated_trial(models.clone(), seed, device, true)),
                    );
                }
            }
        }
        trials.extend((0..mutants).map(|seed| self.mutant_trial(seed)));
        trials
    }

    fn generated_trial(
        self: &Arc<Self>,
        models: Arc<Generated>,
        seed: u64,
        device: Device,
        shrink: bool,
    ) -> Trial {
        self.device_trial(device, &format!("generated::{seed}"), move |suite| {
            let Err(mut error) = generated::check(&suite.generated_case(&models, seed)?, seed, device) else {
                return Ok(());
            };
            if shrink && let Ok(checkout) = suite.checkout() {
                error = models.shrunk(checkout.oracle()?, &generate(seed), error);
            }
            Err(generated::with_command(error, seed, device))
        })
    }

    fn generated_case(&self, models: &Generated, seed: u64) -> Result<Case> {
        match &self.0 {
            Source::Checkout(checkout) => models.case(checkout.oracle()?, seed),
            Source::Recording(recording) => {
                Ok(recording.generated[(seed - recording.seeds.start) as usize].clone())
            }
        }
    }

    /// Even seeds mutate a generated model, and odd ones a model of the repository.
    fn mutant_trial(self: &Arc<Self>, seed: u64) -> Trial {
        self.trial(format!("mutants::{seed}"), move |suite| {
            let checkout = suite.checkout()?;
            let (origin, mutant) = if seed.is_multiple_of(2) {
                (format!("generated model {seed}"), mutate(&generate(seed).source, seed))
            } else {
                // `syn` alone cannot read a few patterns, so a model that has one is skipped for the next.
                let entries =
                    checkout.models.iter().cycle().skip((seed / 2) as usize % checkout.models.len());
                let mutants = entries.map(|entry| (entry.name.clone(), mutate(&entry.file.source, seed)));
                mutants.take(checkout.models.len()).find(|(_, mutant)| mutant.is_some()).unwrap_or_default()
            };
            let mutant = mutant.with_context(|| format!("{origin} has no mutant"))?;
            mutants::check(checkout.oracle()?, &mutant.source).map_err(|error| {
                anyhow!(
                    "{origin}, {}\n{error:#}\n\nto repeat it:\n    \
                     cargo run -p manykind-conformance -- mutants --seeds {seed}",
                    mutant.description
                )
            })
        })
    }
}
