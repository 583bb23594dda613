//! The reference interpreter. It runs the IR before specialisation, and knows no plan.

mod frame;
mod globals;
mod lockstep;
mod loops;
mod world;

pub use frame::{Frame, Stop};
pub use lockstep::{BranchTally, Lockstep, MAX_LANES, Scene, Tally};
pub use loops::{Loops, Path};

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::{Array, Fault, FieldId, Function, Inputs, Memory, Model, Op, Part, Slot};
use globals::{Totals, on_setting, on_total};
use world::World;

/// Elements per task.
const CHUNK: usize = 256;

pub struct Interpreter {
    model: Arc<Model>,
    /// Every slot of every kind, element after element.
    state: Vec<u64>,
    /// Where each field starts within an element; the last entry is the element's size.
    starts: Vec<usize>,
    pub totals: Totals,
}

impl Interpreter {
    /// The bytes that it needs for each element.
    pub fn element_bytes(model: &Model) -> usize {
        2 * 8 * model.fields.iter().map(|field| field.leaf.components()).sum::<usize>()
    }

    pub fn new(model: Arc<Model>, inputs: &Inputs, labels: Option<&[u32]>) -> Result<Self, Fault> {
        let mut starts = vec![0];
        for field in &model.fields {
            starts.push(starts[starts.len() - 1] + field.leaf.components());
        }
        let state = vec![0; inputs.elements() * starts[model.fields.len()]];
        let totals = model.totals.iter().map(|total| vec![0; total.words()]).collect();
        let mut interpreter = Self { model: model.clone(), state, starts, totals };
        interpreter.run(&model.init, inputs, labels, None)?;
        Ok(interpreter)
    }

    /// Runs step number `step`.
    pub fn step(&mut self, inputs: &mut Inputs, step: u64) -> Result<(), Fault> {
        let model = self.model.clone();
        model.parts().into_iter().enumerate().try_for_each(|(place, part)| match part {
            Part::Phase(phase) => self.run(&model.phases[phase].function, inputs, None, Some((step, place))),
            Part::Control(control) => (self.control(&model.controls[control].function, inputs))
                .map_err(|(site, shown)| Fault { site, shown, element: 0, during: Some((step, place)) }),
        })
    }

    fn control(&mut self, function: &Function, inputs: &mut Inputs) -> Result<(), Stop> {
        let (model, state) = (&*self.model, RefCell::new((&mut self.totals, inputs)));
        Frame::new(function, &model.lookups).run(&|op, args| {
            let (totals, inputs) = &mut *state.borrow_mut();
            let changing = on_total(model, totals, op, args).or_else(|| on_setting(model, inputs, op, args));
            changing.unwrap_or_else(|| {
                World { model, inputs, labels: None, step: 0, before: |_, _| 0 }.answer(0, op, args)
            })
        })
    }

    /// The components of `field`, for each element that has it, in grid order.
    pub fn read(&self, field: FieldId) -> Array {
        let about = self.model.field(field);
        let elements =
            self.state.chunks(self.stride()).filter(|element| about.belongs_to(element[0] as usize));
        let slots = self.starts[field.index()]..self.starts[field.index() + 1];
        let values: Vec<u64> = elements.flat_map(|element| &element[slots.clone()]).copied().collect();
        Array::from_bits(
            about.leaf.ty,
            &[values.len()],
            values.into_iter().map(|bits| about.leaf.ty.canonical(bits)),
        )
    }

    /// The reverse of [`Interpreter::read`].
    pub fn write(&mut self, field: FieldId, values: &Array) {
        let (about, stride) = (self.model.field(field), self.stride());
        let elements = self.state.chunks_mut(stride).filter(|element| about.belongs_to(element[0] as usize));
        let slots = self.starts[field.index()]..self.starts[field.index() + 1];
        for (index, slot) in elements.flat_map(|element| &mut element[slots.clone()]).enumerate() {
            *slot = values.bits(index);
        }
    }

    fn stride(&self) -> usize {
        self.starts[self.model.fields.len()]
    }

    fn run(
        &mut self,
        function: &Function,
        inputs: &Inputs,
        labels: Option<&[u32]>,
        during: Option<(u64, usize)>,
    ) -> Result<(), Fault> {
        let (model, stride, before) = (&*self.model, self.stride(), self.state.clone());
        let step = during.map_or(u64::MAX, |(step, _)| step);
        let before = |slot: Slot, element: usize| {
            before[element * stride + self.starts[slot.field.index()] + slot.component as usize]
        };
        let world = World { model, inputs, labels, step, before };
        let totals = Mutex::new(&mut self.totals);
        let answer = |element, op, args| match op {
            Op::Update(_) | Op::Load(Memory::Total(_)) => {
                on_total(model, &mut totals.lock().unwrap_or_else(PoisonError::into_inner), op, args)
                    .unwrap_or(0)
            }
            _ => world.answer(element, op, args),
        };
        let chunks = self.state.par_chunks_mut(stride * CHUNK).enumerate();
        let first_fault = chunks.find_map_first(|(chunk, elements)| {
            let mut frame = Frame::new(function, &model.lookups);
            elements.chunks_mut(stride).zip(chunk * CHUNK..).find_map(|(state, element)| {
                frame.memory[..stride].copy_from_slice(state);
                let outcome = frame.run(&|op, args| answer(element, op, args));
                state.copy_from_slice(&frame.memory[..stride]);
                outcome.err().map(|(site, shown)| Fault { site, shown, element, during })
            })
        });
        first_fault.map_or(Ok(()), Err)
    }
}
