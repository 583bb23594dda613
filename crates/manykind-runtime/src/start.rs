//! The beginning of a run, from which an engine can be started under any plan.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use manykind_codegen::DIGEST_WORDS;
use manykind_ir::{Array, FieldId, Inputs, Scalar};
use manykind_plan::{Buffer, Config, KindStats, Plan, Problem, Schedule, Stage, Target, Work};
use rayon::prelude::*;

use crate::device::{Device, Memory};
use crate::resources::{Resources, upload};
use crate::{Code, Engine, Result, fields, require_host_memory};

const LIST_CHUNK: usize = 1 << 18;

pub struct Start {
    pub device: Arc<dyn Device>,
    pub problem: Problem,
    /// Each element's kind after `init`.
    pub map: Vec<u8>,
    pub stats: KindStats,
    /// Written after `init`.
    pub loads: Vec<(FieldId, Arc<Array>)>,
    /// The words of each total, unless they start empty.
    pub totals: Vec<Vec<u64>>,
    /// Whether storage starts as NaN, so that a read of what nothing wrote shows.
    pub poison: bool,
    inputs: Inputs,
    labels: Option<Arc<dyn Memory>>,
}

/// Runs as much of `init` as tells each element's kind, or faults.
pub fn find_kinds(
    device: &dyn Device,
    problem: &Problem,
    inputs: &Inputs,
    labels: Option<&[u32]>,
) -> Result<Vec<u8>> {
    device.require_memory(inputs.elements().saturating_add(labels.map_or(0, size_of_val)))?;
    classify(device, problem, inputs, upload_labels(device, labels)?)
}

fn upload_labels(device: &dyn Device, labels: Option<&[u32]>) -> Result<Option<Arc<dyn Memory>>> {
    Ok(labels.map(|labels| upload(device, bytemuck::cast_slice(labels))).transpose()?.map(Arc::from))
}

fn classify(
    device: &dyn Device,
    problem: &Problem,
    inputs: &Inputs,
    labels: Option<Arc<dyn Memory>>,
) -> Result<Vec<u8>> {
    let code = Code::new(
        device,
        Config::new(problem, Plan::PLAIN),
        &Schedule::once(Stage::over_grid(Work::Classify)),
    )?;
    let mut resources =
        Resources::new(device, &code.config, inputs.clone(), KindStats::scattered(Vec::new()))?;
    resources.labels = labels;
    resources.provide(device, &code.plan.init_buffers, 0)?;
    code.run(&code.plan.init, &mut resources)?;
    let mut map = vec![0; inputs.elements()];
    resources.buffers[&Buffer::Output].read(0, &mut map).map(|()| map)
}

impl Start {
    /// Finds each element's kind.
    pub fn new(
        device: Arc<dyn Device>,
        problem: Problem,
        inputs: Inputs,
        labels: Option<&[u32]>,
    ) -> Result<Self> {
        let (elements, kinds) = (inputs.elements(), problem.model.kinds.len());
        let bytes_of =
            |kind| problem.model.slots_of(kind).map(|slot| problem.model.slot_type(slot).size()).sum();
        let least: usize = (0..kinds).map(bytes_of).min().unwrap_or(0);
        // Finding the kinds takes a byte for each element on the device, and the host keeps a copy of them.
        let each = least.max(1) + usize::from(device.target() == Target::Cpu);
        device.require_memory(each.saturating_mul(elements).saturating_add(labels.map_or(0, size_of_val)))?;
        require_host_memory(elements)?;

        let labels = upload_labels(&*device, labels)?;
        let map = classify(&*device, &problem, &inputs, labels.clone())?;
        Ok(Self {
            stats: KindStats::of(&map, kinds),
            map,
            loads: Vec::new(),
            totals: Vec::new(),
            poison: false,
            device,
            problem,
            inputs,
            labels,
        })
    }

    pub fn compile(&self, config: Config) -> Result<Code> {
        let schedule = Schedule::new(&config, &self.stats);
        Code::new(&*self.device, config, &schedule)
    }

    /// Allocates, and runs `init`.
    pub fn engine(&self, code: Code) -> Result<Engine> {
        self.device.require_memory(code.config.memory(&self.stats))?;
        let mut resources =
            Resources::new(&*self.device, &code.config, self.inputs.clone(), self.stats.clone())?;
        resources.labels.clone_from(&self.labels);
        self.run_init(&code, &mut resources)?;
        resources.labels = None;
        let mut engine = Engine::new(self.device.clone(), code, resources);
        engine.prepare()?;
        engine.set_totals(&self.totals)?;
        fields::write(
            &mut engine,
            &Vec::from_iter(self.loads.iter().map(|(field, values)| (*field, &**values))),
        )?;
        Ok(engine)
    }

    /// One number for the state of an engine that this has started. Equal states have equal ones, whatever their plans.
    pub fn digest(&self, engine: &mut Engine) -> Result<u64> {
        let (config, mut words) = (engine.code.config.clone(), [0u64; DIGEST_WORDS]);
        let schedule = Schedule::once(Stage::over_state(&config, Work::Digest, &self.stats));
        let summed = self.run_init(&Code::new(&*self.device, config, &schedule)?, &mut engine.resources);
        let read = summed.and_then(|()| {
            engine.resources.buffers[&Buffer::Output].read(0, bytemuck::cast_slice_mut(&mut words))
        });
        engine.resources.keep_only(&engine.code.plan.step_buffers);
        read.and(engine.resources.fetch_settings(&engine.code.config))?;
        let changing =
            Vec::from_iter(engine.resources.changing.iter().map(|&own| engine.resources.inputs.setting(own)));
        let shared = BuildHasherDefault::<DefaultHasher>::default().hash_one((changing, engine.totals()?));
        Ok(words.into_iter().fold(shared, u64::wrapping_add))
    }

    fn run_init(&self, code: &Code, resources: &mut Resources) -> Result<()> {
        let new =
            resources.provide(&*self.device, &code.plan.init_buffers, if self.poison { 0xff } else { 0 })?;
        let wanted =
            Vec::from_iter((0..self.stats.counts.len()).map(|kind| new.contains(&Buffer::List(kind))));
        if wanted.contains(&true) {
            for (kind, list) in
                self.lists(code.config.index, &wanted)?.iter().enumerate().filter(|own| wanted[own.0])
            {
                resources.write(Buffer::List(kind), 0, list)?;
            }
        }
        code.run(&code.plan.init, resources)
    }

    /// The grid indices of each wanted kind. On the device they are padded with index 0, so any lane may follow a list.
    fn lists(&self, index: Scalar, wanted: &[bool]) -> Result<Vec<Vec<u8>>> {
        let size = index.size();
        let sizes = self
            .stats
            .counts
            .iter()
            .zip(wanted)
            .map(|(count, &is_wanted)| count * size * usize::from(is_wanted));
        require_host_memory(sizes.clone().sum())?;
        let mut lists: Vec<Vec<u8>> = sizes.map(|bytes| vec![0; bytes]).collect();
        // Each chunk of the map fills its own part of each list.
        let mut rests: Vec<&mut [u8]> = lists.iter_mut().map(Vec::as_mut_slice).collect();
        let mut parts: Vec<Vec<_>> = Vec::new();
        for before in KindStats::before_each_chunk(&self.map, wanted.len(), LIST_CHUNK).iter().rev() {
            let own = rests.iter_mut().zip(before).map(|(rest, before)| rest.split_off_mut(before * size..));
            parts.push(own.map(|part| part.unwrap_or_default().chunks_exact_mut(size)).collect());
        }
        parts.reverse();
        self.map.par_chunks(LIST_CHUNK).zip(parts).enumerate().for_each(|(chunk, (kinds, mut parts))| {
            for (element, &kind) in (chunk * LIST_CHUNK..).zip(kinds) {
                parts[usize::from(kind)]
                    .next()
                    .into_iter()
                    .for_each(|item| index.write(item, element as u64));
            }
        });
        Ok(lists)
    }
}
