//! Every model of the repository, as trials for `libtest-mimic`.

mod budget;
mod checkout;
mod header;
mod marching;
mod maths;
mod one_shot;
mod random;
mod refusal;
mod scale;
mod shared;
mod watching;

use std::{
    env, fs,
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use anyhow::{Context, Result, anyhow};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use libtest_mimic::Trial;
use manykind::Device;
use serde::{Deserialize, Serialize};

use crate::{Case, generated::Generated};
use checkout::Checkout;
pub(crate) use marching::is_marching;

const RECORDING: &str = "conformance.postcard.gz";
const DEVICES: [Device; 3] = [Device::Reference, Device::Cpu, Device::Cuda];

/// Whether there is a GPU, or why not.
static GPU: LazyLock<Result<(), String>> =
    LazyLock::new(|| Device::Cuda.probe().map(drop).map_err(|error| error.to_string()));

/// Models and what is expected of them.
pub struct Suite(Source);

enum Source {
    Checkout(Checkout),
    Recording(Recording),
}

#[derive(Serialize, Deserialize)]
struct Recording {
    /// By name. `None` if its map was absent.
    cases: Vec<(String, Option<Case>)>,
    refused: Vec<File>,
    seeds: Range<u64>,
    /// One for each seed.
    generated: Vec<Case>,
}

impl Recording {
    fn write(&self, folder: &Path) -> Result<()> {
        let bytes = postcard::to_stdvec(self)?;
        let write = || {
            fs::create_dir_all(folder)?;
            let partial = folder.join(RECORDING).with_extension("partial");
            io::copy(
                &mut GzEncoder::new(bytes.as_slice(), Compression::default()),
                &mut fs::File::create(&partial)?,
            )?;
            fs::rename(partial, folder.join(RECORDING))
        };
        write().with_context(|| format!("cannot write into {}", folder.display()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct File {
    /// From the root of the repository.
    path: String,
    source: String,
}

impl File {
    fn stem(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".rs")
    }
}

impl Suite {
    /// The models of the checkout that this was built in. Its trials need rustc.
    pub fn of_checkout() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        Ok(Self(Source::Checkout(Checkout::open(&root)?)))
    }

    /// What [`Suite::record`] wrote. Its trials need neither rustc nor a checkout.
    pub fn of_recording(folder: &Path) -> Result<Self> {
        let path = folder.join(RECORDING);
        let read = || {
            let mut bytes = Vec::new();
            GzDecoder::new(fs::File::open(&path)?).read_to_end(&mut bytes)?;
            anyhow::Ok(postcard::from_bytes(&bytes)?)
        };
        Ok(Self(Source::Recording(read().with_context(|| format!("cannot read {}", path.display()))?)))
    }

    /// Writes the models, their scenarios and rustc's outcomes into `folder`, with the generated models of `seeds`.
    pub fn record(&self, folder: &Path, seeds: Range<u64>) -> Result<()> {
        let mut cases = Vec::new();
        for (number, (name, available)) in self.models().into_iter().enumerate() {
            let case =
                available.then(|| self.case(number)).transpose().with_context(|| format!("in {name}"))?;
            cases.push((name, case));
        }
        let generated = Generated::new(seeds.clone()).cases(self.checkout()?.oracle()?)?;
        Recording { cases, refused: self.refused().to_vec(), seeds, generated }.write(folder)
    }

    /// One trial for each model and device, one for each refused model, and a quick share of random ones.
    ///
    /// Without a GPU, the `cuda` trials are ignored and `nvrtc` trials compile their code instead.
    /// `MANYKIND_REQUIRE_GPU=1` makes them fail.
    /// `program` is this crate's, which the `mpi` trials start.
    pub fn trials(self, program: PathBuf) -> Vec<Trial> {
        let suite = Arc::new(self);
        let mut trials = suite.rustc_trials();
        for (number, file) in suite.refused().iter().enumerate() {
            let name = format!("refused::{}", file.stem());
            trials.push(suite.trial(name, move |suite| refusal::check(&suite.refused()[number])));
        }
        for (number, (name, available)) in suite.models().into_iter().enumerate() {
            for device in DEVICES {
                let check = move |suite: &Self| suite.case(number)?.check(device);
                let trial = suite.device_trial(device, &name, check);
                trials.push(if available { trial } else { trial.with_ignored_flag(true) });
            }
            if GPU.is_err() && available {
                let compiles = move |suite: &Self| suite.case(number)?.check_cuda_compiles();
                trials.push(suite.trial(format!("nvrtc::{name}"), compiles));
            }
        }
        for device in DEVICES {
            trials.push(suite.device_trial(device, "loop_budget", move |_| budget::check(device)));
            for (name, change) in [("watching_fixed", false), ("watching_changing", true)] {
                trials.push(suite.device_trial(device, name, move |_| watching::check(device, change)));
            }
        }
        for device in [Device::Cpu, Device::Cuda] {
            trials.push(suite.device_trial(device, "one_shot", move |_| one_shot::check(device)));
            trials.push(suite.device_trial(device, "watching_a_pass", move |_| marching::check(device)));
            trials.push(suite.device_trial(device, "maths_bounds", move |_| maths::bounds(device)));
            trials.push(suite.device_trial(device, "exact_quotients", move |_| maths::quotients(device)));
            let huge = suite.device_trial(device, "huge_grid", move |_| scale::huge_grid(device));
            trials.push(huge.with_ignored_flag(true));
            trials.push(suite.device_trial(device, "planner", move |_| scale::planner(device)));
            for (kinds, change) in [("fixed", false), ("changing", true)] {
                let (spans, most) = (format!("many_spans_{kinds}"), format!("most_kinds_{kinds}"));
                trials.push(suite.device_trial(device, &spans, move |_| scale::many_spans(device, change)));
                trials.push(suite.device_trial(device, &most, move |_| scale::most_kinds(device, change)));
            }
        }
        trials.push(suite.device_trial(Device::Cuda, "long_kind", |_| scale::long_kind(true)));
        if GPU.is_err() {
            trials.push(suite.trial("nvrtc::long_kind".into(), |_| scale::long_kind(false)));
        }
        trials.extend(suite.quick_random_trials());
        trials.extend(suite.checkout().map(|_| suite.shared_trials(&program)).unwrap_or_default());
        trials
    }

    fn device_trial(
        self: &Arc<Self>,
        device: Device,
        name: &str,
        run: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Trial {
        let obstacle = GPU.as_ref().err().filter(|_| device == Device::Cuda);
        let gpu_required = env::var_os("MANYKIND_REQUIRE_GPU").is_some_and(|value| value == "1");
        let trial = self.trial(format!("{device}::{name}"), move |suite| match obstacle {
            Some(reason) => Err(anyhow!("this trial needs a GPU: {reason}")),
            None => run(suite),
        });
        trial.with_ignored_flag(obstacle.is_some() && !gpu_required)
    }

    /// Trials of the model files themselves, which leave manykind out.
    fn rustc_trials(self: &Arc<Self>) -> Vec<Trial> {
        let Ok(checkout) = self.checkout() else { return Vec::new() };
        let mut trials = vec![self.trial("rustc::format".into(), |suite| suite.checkout()?.check_format())];
        for (number, (name, available)) in self.models().into_iter().enumerate() {
            let check = move |suite: &Self| suite.checkout()?.check_with_rustc(number);
            trials.push(self.trial(format!("rustc::{name}"), check).with_ignored_flag(!available));
        }
        for (number, file) in checkout.refused.iter().enumerate() {
            trials.push(self.trial(format!("rustc::refused::{}", file.stem()), move |suite| {
                refusal::check_with_rustc(&suite.refused()[number], suite.checkout()?.oracle()?)
            }));
        }
        trials
    }

    fn trial(
        self: &Arc<Self>,
        name: String,
        run: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Trial {
        let suite = self.clone();
        Trial::test(name, move || run(&suite).map_err(|error| format!("{error:#}").into()))
    }

    fn checkout(&self) -> Result<&Checkout> {
        match &self.0 {
            Source::Checkout(checkout) => Ok(checkout),
            Source::Recording(_) => Err(anyhow!("this needs a checkout, not a recording")),
        }
    }

    /// Each model's name, and whether it can run.
    fn models(&self) -> Vec<(String, bool)> {
        match &self.0 {
            Source::Checkout(checkout) => {
                checkout.models.iter().map(|entry| (entry.name.clone(), !entry.lacks_its_map())).collect()
            }
            Source::Recording(recording) => {
                recording.cases.iter().map(|(name, case)| (name.clone(), case.is_some())).collect()
            }
        }
    }

    fn case(&self, number: usize) -> Result<Case> {
        match &self.0 {
            Source::Checkout(checkout) => checkout.case(number),
            Source::Recording(recording) => {
                recording.cases[number].1.clone().context("its map was absent when the suite was recorded")
            }
        }
    }

    fn refused(&self) -> &[File] {
        match &self.0 {
            Source::Checkout(checkout) => &checkout.refused,
            Source::Recording(recording) => &recording.refused,
        }
    }
}
