//! Runs one step on a caller's arrays: where they are if they are on the GPU, and else on copies.

use std::sync::Arc;

use manykind_codegen::{CHECKED_PER_THREAD, check_variants};
use manykind_ir::{FieldId, Inputs};
use manykind_plan::{Buffer, Config, KindStats, Plan, Problem};

use crate::borrowed::{BorrowedArray, BorrowedMemory};
use crate::device::{Device, Kernels, Launch, Memory, Operation};
use crate::resources::Pass;
use crate::{Engine, Error, Planner, Result};

/// A plan that was chosen for one length says little about this many times that length, unless both are short.
const SCALE: usize = 8;
const SHORT: usize = 4096;

/// What the phases do with a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Use {
    pub is_needed: bool,
    pub is_written: bool,
}

impl Use {
    /// One for each field.
    pub fn all_in(problem: &Problem) -> Vec<Self> {
        let mut uses = vec![Self::default(); problem.model.fields.len()];
        uses[FieldId::KIND.index()].is_needed = true;
        for effects in problem.program.effects.iter().flatten() {
            for field in effects.reads.iter().map(|slot| &slot.field).chain(&effects.reads_from_others) {
                uses[field.index()].is_needed = true;
            }
            for slot in &effects.writes {
                uses[slot.field.index()] = Self { is_needed: true, is_written: true };
            }
        }
        uses
    }
}

/// How a plan is found.
pub enum Choice {
    Forced(Plan),
    Planned(Planner),
}

pub struct OneShotEngine {
    engine: Engine,
    planner: Option<Planner>,
    check_variants: Box<dyn Kernels>,
    /// One for each field, as are the engine's regions.
    fields: Vec<Field>,
    /// The greatest length so far.
    longest: usize,
    /// The control block on the device, unless the engine still needs a shape.
    control: Option<Vec<u8>>,
    /// Whether the tabulations have been filled for the present parameters.
    has_tables: bool,
    /// The words of each total after the last call that succeeded. A fault or a trial goes back to them.
    totals: Vec<Vec<u64>>,
}

struct Field {
    used: Use,
    /// What kernels need of the address of its array.
    alignment: u64,
    /// Where kernels find it during this call, and its bytes.
    address: u64,
    bytes: usize,
    /// The bytes of a copy, which kernels may read to its end.
    padded: usize,
    /// For an array that kernels cannot use where it is.
    copy: Option<Box<dyn Memory>>,
}

impl Field {
    fn new(config: &Config, id: FieldId, used: Use) -> Self {
        let packets = config.model.slots(id).map(|slot| config.storage.address(0, slot).packet.size);
        let checked = config.model.field(id).leaf.variants.as_ref().map(|_| CHECKED_PER_THREAD);
        let alignment = packets.chain(checked).fold(1, usize::max) as u64;
        Self { used, alignment, address: 0, bytes: 0, padded: 0, copy: None }
    }
}

/// The address of `memory`, which is allocated first if it has too few bytes.
fn reserve(device: &dyn Device, memory: &mut Option<Box<dyn Memory>>, bytes: usize) -> Result<u64> {
    let kept = match memory.take().filter(|kept| kept.size() >= bytes + crate::device::SLACK) {
        Some(kept) => kept,
        None => device.require_memory(bytes).and_then(|()| device.allocate(bytes, 0))?,
    };
    Ok(memory.insert(kept).address())
}

/// A number that is no variant is left for `check_variants` to find.
fn stats(device: &dyn Device, problem: &Problem, kinds: &BorrowedArray) -> Result<KindStats> {
    let (mut map, count) = (kinds.fetch(device)?, problem.model.kinds.len());
    map.iter_mut().for_each(|kind| *kind = usize::from(*kind).min(count - 1) as u8);
    Ok(KindStats::of(&map, count))
}

impl OneShotEngine {
    /// Compiles for calls like the one that has these kinds.
    pub fn new(
        device: Arc<dyn Device>,
        problem: &Problem,
        choice: Choice,
        (inputs, totals): (Inputs, Vec<Vec<u64>>),
        kinds: &BorrowedArray,
    ) -> Result<Self> {
        let (stats, check_variants) =
            (stats(&*device, problem, kinds)?, device.load(&check_variants(problem.target))?);
        let (mut engine, planner) = match choice {
            Choice::Forced(plan) => (Engine::empty(device, Config::new(problem, plan), inputs, stats)?, None),
            Choice::Planned(mut planner) => {
                (planner.start_empty(device, problem, inputs, stats)?, Some(planner))
            }
        };
        let uses = problem.model.field_ids().zip(Use::all_in(problem));
        let fields = uses.map(|(id, used)| Field::new(&engine.code().config, id, used)).collect();
        engine.set_totals(&totals)?;
        Ok(Self {
            engine,
            planner,
            check_variants,
            fields,
            longest: kinds.bytes(),
            control: None,
            has_tables: false,
            totals,
        })
    }

    /// Whether its code can index that many elements, and its plan was chosen with such a number in mind.
    pub fn suits(&self, elements: usize) -> bool {
        let config = &self.engine.code().config;
        let index =
            || Config::new(&Problem { largest: elements, ..config.problem.clone() }, config.plan).index;
        elements <= self.longest
            || (self.planner.is_none() || elements <= SCALE * self.engine.stats().elements().max(SHORT))
                && index().size() <= config.index.size()
    }

    pub fn plan(&self) -> Plan {
        self.engine.code().config.plan
    }

    /// Changes the parameters and tables. Each call has a shape of its own.
    pub fn set_inputs(&mut self, inputs: Inputs) -> Result<()> {
        self.control = None;
        let shape = self.engine.resources.inputs.shape.clone();
        self.engine.replace_inputs(Inputs { shape, ..inputs }).map(|is_stale| self.has_tables &= !is_stale)
    }

    /// The inputs and the words of each total, as the last call that succeeded has left them.
    pub fn globals(&self) -> (&Inputs, &[Vec<u64>]) {
        (&self.engine.resources.inputs, &self.totals)
    }

    fn restore_globals(&mut self) -> Result<()> {
        let Engine { code, resources, .. } = &mut self.engine;
        resources.forget_fault()?;
        resources.ignore_stop(&code.config, false)?;
        resources.restore_settings(&code.config)?;
        self.engine.set_totals(&self.totals)
    }

    /// Runs the step with this number, and waits for it. `borrowed` has a place for each field. It gives the place
    /// among the step's parts of a control function that has returned `Flow::Stop`.
    ///
    /// A fault outside any step is a number that is no variant of its enum: the site is the field, and the value is
    /// shown. No array has changed then. After another fault, those that were used in place hold part of a step.
    pub fn call(
        &mut self,
        borrowed: &[Option<BorrowedArray>],
        shape: &[usize],
        step: u64,
    ) -> Result<Option<usize>> {
        let outcome = self.try_call(borrowed, shape, step);
        self.engine.resources.free_regions();
        if outcome.is_err() {
            // Nothing may still be using the arrays once the caller has them back.
            self.engine.device.finish().and(self.restore_globals())?;
        }
        outcome
    }

    fn try_call(
        &mut self,
        borrowed: &[Option<BorrowedArray>],
        shape: &[usize],
        step: u64,
    ) -> Result<Option<usize>> {
        let (device, elements) = (self.engine.device.clone(), shape.iter().product());
        if !self.suits(elements) || borrowed.len() != self.fields.len() {
            return Err(Error::Device("internal error: the call does not suit its code".to_owned()));
        }
        self.longest = self.longest.max(elements);
        BorrowedArray::wait_for(&*device, borrowed.iter().flatten())?;
        self.take_in(borrowed, elements)?;
        self.check_variants()?;
        if let Some(kinds) = &borrowed[FieldId::KIND.index()]
            && self.planner.as_ref().is_some_and(|planner| planner.is_due(step))
            && elements * SCALE >= self.longest
        {
            self.review(kinds, shape, step)?;
        }
        self.reshape(shape)?;
        self.lend();
        let Engine { code, resources, .. } = &mut self.engine;
        // SAFETY: the addresses have just been taken from `resources`, and the next line waits for the work. The step's
        // number is an argument, so nothing need be sent first.
        unsafe {
            code.kernels.launch(resources.bind(&code.plan.step, Pass { step_offset: step, ..Pass::FIRST }))
        }?;
        let stopped = match resources.wait() {
            Err(Error::Fault(fault))
                if fault.during.is_some() && Some(fault.site) == code.config.model.stop =>
            {
                resources.forget_fault().map(|()| fault.during.map(|during| during.1))?
            }
            outcome => outcome.map(|()| None)?,
        };
        resources.fetch_settings(&code.config)?;
        self.totals = self.engine.totals()?;
        self.give_back(borrowed).map(|()| stopped)
    }

    /// Finds where kernels will see each array. The CPU's vectors run past an array's end, so it copies them all.
    fn take_in(&mut self, borrowed: &[Option<BorrowedArray>], elements: usize) -> Result<()> {
        let (device, regions) = (&*self.engine.device, &self.engine.code().config.storage.regions);
        let all = self.fields.iter_mut().zip(borrowed).zip(regions);
        for ((field, array), region) in all.filter(|((field, _), _)| field.used.is_needed) {
            (field.bytes, field.padded) =
                (region.bytes * elements, region.size().evaluate(&|_| elements as u64) as usize);
            let fits = |array: &&BorrowedArray| {
                array.bytes() == field.bytes && (array.is_writable() || !field.used.is_written)
            };
            let Some(array) = array.as_ref().filter(fits) else {
                return Err(Error::Device("internal error: an array does not fit its field".to_owned()));
            };
            if array.gpu().is_some() && array.address().is_multiple_of(field.alignment) {
                field.address = array.address();
            } else {
                field.address = reserve(device, &mut field.copy, field.padded)?;
                // SAFETY: both hold that many bytes, and `call` waits for the device before the borrow ends.
                unsafe { device.copy(field.address, array.address(), field.bytes) }?;
            }
        }
        Ok(())
    }

    /// Kernels index by a variant's number, so none may be out of range.
    fn check_variants(&self) -> Result<()> {
        let (model, faults) =
            (&self.engine.code().config.model, self.engine.resources.address(Buffer::Faults));
        let launch = |(number, (field, about)): (usize, (&Field, &manykind_ir::Field))| {
            let variants = about.leaf.variants.as_ref().filter(|_| field.bytes > 0)?.len();
            let words = vec![field.address, field.bytes as u64, variants as u64, number as u64, faults];
            Some(Launch { entry: 0, words, count: field.bytes.div_ceil(CHECKED_PER_THREAD) })
        };
        let launches = self.fields.iter().zip(&model.fields).enumerate().filter_map(launch).collect();
        // SAFETY: these are the words of `VariantCheck`. `take_in` has found each array, at the alignment that it needs.
        unsafe { self.check_variants.launch(vec![Operation::Launch(launches)]) }
    }

    /// Makes the engine ready for a call of this shape. After a call of the same, there is nothing to do.
    fn reshape(&mut self, shape: &[usize]) -> Result<()> {
        if self.control.is_some() && self.engine.resources.inputs.shape == shape {
            return Ok(());
        }
        let (sent, resources) = (self.control.take(), &mut self.engine.resources);
        resources.inputs.shape = shape.to_vec();
        let control = self.engine.code.config.control.encode(&resources.inputs, 0);
        if sent.as_ref() != Some(&control) {
            resources.write(Buffer::Control, 0, &control)?;
        }
        self.engine.provide_for_steps()?;
        let Engine { code, resources, .. } = &mut self.engine;
        let commands =
            [&code.plan.prepare[..], if self.has_tables { &[] } else { &code.plan.tabulate }].concat();
        // SAFETY: the addresses have just been taken from `resources`, and `call` waits for the device.
        unsafe { code.kernels.launch(resources.bind(&commands, Pass::FIRST)) }?;
        (self.control, self.has_tables) = (Some(control), true);
        Ok(())
    }

    fn lend(&mut self) {
        for (number, field) in self.fields.iter().enumerate() {
            // SAFETY: `take_in` has found the array, and `call` frees the regions before the borrow ends.
            let memory = unsafe {
                BorrowedMemory::boxed(&self.engine.device, field.address, field.bytes, field.padded)
            };
            self.engine.resources.buffers.insert(Buffer::Region(number), memory);
        }
    }

    /// Lets the planner choose again. Its trials run on duplicates of the arrays.
    fn review(&mut self, kinds: &BorrowedArray, shape: &[usize], step: u64) -> Result<()> {
        self.engine.resources.wait()?;
        let stats = stats(&*self.engine.device, &self.engine.code.config, kinds)?;
        self.reshape(shape)?;
        self.lend();
        if let Some(planner) = &mut self.planner {
            // If there is no room for the duplicates, the plan that the engine is left with will do.
            planner.review(&mut self.engine, &stats, step).ok();
        }
        self.control = None;
        self.engine.forget_recordings();
        self.restore_globals()
    }

    fn give_back(&self, borrowed: &[Option<BorrowedArray>]) -> Result<()> {
        let (device, mut has_copied) = (&self.engine.device, false);
        for (field, array) in self.fields.iter().zip(borrowed).filter(|(field, _)| field.used.is_written) {
            if let Some(array) = array.as_ref().filter(|array| array.address() != field.address) {
                // SAFETY: `take_in` has seen that the array is writable and holds that many bytes, as its copy does.
                unsafe { device.copy(array.address(), field.address, field.bytes) }?;
                has_copied = true;
            }
        }
        if has_copied { device.finish() } else { Ok(()) }
    }
}
