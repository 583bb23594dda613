//! Turns checked bodies into IR: calls are inlined, and values are split into scalars.

mod closures;
mod control;
mod derived;
mod expr;
mod faults;
mod globals;
mod host;
mod intrinsics;
mod iterate;
mod operators;
mod patterns;
mod place;
mod pointers;
mod shape;
mod slices;
mod tables;

pub use globals::Port;
pub use host::Host;
pub use place::{Place, Space};
pub use shape::Shape;

use std::rc::Rc;

use indexmap::IndexSet;
use manykind_ir::{
    Array, BranchSite, Builder, FaultSite, FieldId, Frame as Machine, Function, LocalId, Value,
};
use rustc_hash::FxHashMap;

use crate::diagnostic::{Result, Span, error};
use crate::items::{AdtId, Context, recursion};
use crate::limits;
use crate::tree::{Body, Expr, Instance, LabelId, Pattern};
use crate::ty::Ty;
use control::Exit;
use pointers::Deferred;

/// Inlining a call takes about as long as this many operations, even if it has none.
const CALL_OPERATIONS: usize = 4;
/// A function that is inlined into itself this often, each time for larger types, is taken to be recursive.
const MAX_GROWING: usize = 32;

/// The scalars of a value, in the order of its [`Shape`].
pub type Scalars = Vec<Value>;

/// What all functions of a model share.
#[derive(Default)]
pub struct Shared {
    pub lookups: IndexSet<Array>,
    pub faults: IndexSet<FaultSite>,
}

pub struct Lowered {
    pub function: Function,
    /// The source span of each load of [`Space::Hidden`]. The load's component is an index into this list.
    pub payload_reads: Vec<Span>,
    pub branches: Vec<BranchSite>,
}

/// The fields of other elements, which a `Site` reads.
#[derive(Clone, Copy, Default)]
pub struct Others {
    /// The first spaces of the shared fields and of the kind.
    pub shared: usize,
    pub kinds: usize,
}

pub struct Lowerer<'l, 'a> {
    cx: &'l Context<'a>,
    shared: &'l mut Shared,
    pub b: Builder,
    /// Where each leaf of each place lives.
    spaces: Vec<Space>,
    pub others: Others,
    /// The enum of kinds. Nothing can read the payloads of its inactive variants, so they are never stored.
    pub sparse: Option<AdtId>,
    /// The span of each read of a neighbour's payload. It is an error unless the value turns out to be unused.
    payload_reads: Vec<Span>,
    branches: Vec<BranchSite>,
    deferred: Vec<Deferred>,
    /// The values stored in each local that could be pointers.
    stored: FxHashMap<LocalId, Vec<Value>>,
    /// `Some` in `default` and `derive`.
    pub host: Option<Host>,
    /// Whether it is a control function, which can store to a table.
    pub is_control: bool,
    /// The count of the random words drawn so far, and the number of the phase.
    draws: Option<(LocalId, u32)>,
    /// The first load or store that cannot be done.
    refusal: Option<Box<crate::Diagnostic>>,
    frame: Frame,
    calls: Vec<Instance>,
    /// The functions among those that were reached through a pointer.
    pointees: Vec<usize>,
    /// The user's code that is being lowered; inside the library, the call into it.
    span: Span,
    loops: iterate::Budget,
    depth: usize,
}

/// One inlined call.
#[derive(Default)]
struct Frame {
    body: Option<Rc<Body>>,
    /// Whether it is a method of numbers in the library, whose loops need no budget.
    has_short_loops: bool,
    /// Whether it is the body of a constant, in which overflow is an error.
    traps_overflow: bool,
    /// In an iterator's `drive`, the `for` loop that takes its items.
    consumer: Option<Box<iterate::Consumer>>,
    /// Whether its faults are reported at the call.
    blames_caller: bool,
    locals: FxHashMap<crate::tree::LocalId, Place>,
    /// Where `break` leads, and `return` under `None`.
    exits: FxHashMap<Option<LabelId>, Exit>,
    turns: FxHashMap<LabelId, manykind_ir::Label>,
}

/// Evaluates a body without parameters.
pub fn constant(cx: &Context, body: Rc<Body>) -> Result<Rc<[u64]>> {
    let mut shared = Shared::default();
    let mut lowerer = Lowerer::new(cx, &mut shared, body.value.span);
    let mut frame =
        Frame { body: Some(body.clone()), traps_overflow: body.traps_overflow, ..Frame::default() };
    let value = lowerer.inline(&mut frame, &[], &body.value, Vec::new())?;
    Ok(lowerer.evaluate(&value)?.into())
}

/// For a constant or a default that has faulted or, without a fault, has taken too long.
pub fn evaluation_failed(span: Span, fault: Option<(&FaultSite, &[u64])>) -> Box<crate::Diagnostic> {
    let Some((site, shown)) = fault else {
        let message =
            format!("constants and defaults take more than {} steps to work out", limits::EVALUATION_STEPS);
        return error(span, message, "end this loop sooner, or load the values into a table");
    };
    let message = format!("evaluation of a constant failed: {}", site.describe(shown));
    error(site.span.clone(), message, "this runs when the model is read, and must not panic")
}

impl<'l, 'a> Lowerer<'l, 'a> {
    pub fn new(cx: &'l Context<'a>, shared: &'l mut Shared, span: Span) -> Self {
        let mut b = Builder::default();
        // The body is a nested list, so that code inserted into it later cannot reuse values defined further on.
        b.open();
        Self {
            cx,
            shared,
            b,
            spaces: Vec::new(),
            others: Others::default(),
            sparse: None,
            payload_reads: Vec::new(),
            branches: Vec::new(),
            deferred: Vec::new(),
            stored: FxHashMap::default(),
            host: None,
            is_control: false,
            draws: None,
            refusal: None,
            frame: Frame::default(),
            calls: Vec::new(),
            pointees: Vec::new(),
            span,
            loops: iterate::Budget::default(),
            depth: 0,
        }
    }

    pub fn finish(mut self) -> Result<Lowered> {
        let lowered =
            Lowered { function: self.complete(), payload_reads: self.payload_reads, branches: self.branches };
        self.refusal.map_or(Ok(lowered), Err)
    }

    fn complete(&mut self) -> Function {
        let mut body = self.b.close();
        self.resolve_pointers(&mut body);
        Function { body, ..std::mem::take(&mut self.b).finish() }
    }

    /// Runs the code so far, and returns the bits of `value`.
    pub fn evaluate(&mut self, value: &[Value]) -> Result<Vec<u64>> {
        let results: Vec<LocalId> = value.iter().map(|&scalar| self.b.local(self.b[scalar].ty, 1)).collect();
        results.iter().zip(value).for_each(|(&local, &scalar)| self.b.store(local, scalar));
        let function = self.complete();
        let lookups: Vec<Array> = self.shared.lookups.iter().cloned().collect();
        let mut machine = Machine::new(&function, &lookups);
        let mut left = limits::EVALUATION_STEPS - self.cx.evaluation_steps.get();
        let outcome = machine.run_within(&mut left, &|_, _| 0);
        self.cx.evaluation_steps.set(limits::EVALUATION_STEPS - left);
        match outcome {
            Some(Ok(())) => Ok(results.iter().map(|&local| machine.local(local)[0]).collect()),
            Some(Err((fault, shown))) => {
                Err(evaluation_failed(self.span, Some((&self.shared.faults[fault.index()], &shown))))
            }
            None => Err(evaluation_failed(self.span, None)),
        }
    }

    fn shape(&self, ty: &Ty) -> Result<Rc<Shape>> {
        self.cx.shape(ty, self.span)
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        if self.b.depth() > limits::CONTROL_DEPTH || self.depth > limits::EXPRESSION_DEPTH {
            let help = "flatten the branches, or shorten the chain of calls";
            return Err(error(self.span, "this is nested too deeply once its calls are inlined", help));
        }
        self.cx.spend(work, self.span)
    }

    /// A frame for a function's body, or for one of its closures.
    fn frame_of(&self, instance: &Instance) -> Result<(Frame, Rc<Body>)> {
        let function = &self.cx.items.fns[instance.id];
        let is_library = self.cx.items.is_library(function.module);
        let body = self.cx.body(instance).map_err(|cause| match is_library {
            // An error inside a library template is reported at the user's call.
            true => error(self.span, cause.message, cause.help),
            false => cause,
        })?;
        let frame = Frame {
            body: Some(body.clone()),
            traps_overflow: body.traps_overflow,
            has_short_loops: self.cx.items.is_of_numbers(instance.id),
            blames_caller: is_library || function.tracks_caller,
            ..Frame::default()
        };
        Ok((frame, body))
    }

    pub fn call(&mut self, instance: &Instance, args: Vec<Scalars>) -> Result<Scalars> {
        self.spend(CALL_OPERATIONS)?;
        let instance = self.cx.implementation(instance)?;
        let function = &self.cx.items.fns[instance.id];
        if !function.has_body() {
            return self.intrinsic(&instance, args);
        }
        // A function can lead to itself for other types, but then it must get smaller ones to end.
        let size = |instance: &Instance| instance.types.iter().map(|ty| ty.nodes).sum::<u32>();
        let same = self.calls.iter().filter(|outer| outer.id == instance.id);
        let growing = same.clone().filter(|outer| size(outer) < size(&instance)).count();
        if !self.cx.items.is_library(function.module)
            && (same.clone().any(|outer| *outer == instance) || growing > MAX_GROWING)
        {
            return Err(recursion(self.span));
        }
        let (mut frame, body) = self.frame_of(&instance)?;
        self.calls.push(instance);
        let result = self.inline(&mut frame, &body.params, &body.value, args);
        self.calls.pop();
        result
    }

    fn inline(
        &mut self,
        frame: &mut Frame,
        params: &[Pattern],
        value: &Expr,
        args: Vec<Scalars>,
    ) -> Result<Scalars> {
        std::mem::swap(&mut self.frame, frame);
        let result = self.with_exit(None, &value.ty, |lowerer| {
            for (pattern, value) in params.iter().zip(args) {
                lowerer.bind_value(pattern, value)?;
            }
            lowerer.expr(value)
        });
        std::mem::swap(&mut self.frame, frame);
        result
    }
}

impl Space {
    /// A field of other elements. Only a shared one may be read.
    pub fn of_others(field: FieldId, is_private: bool) -> Self {
        if is_private { Self::Hidden(field) } else { Self::Memory(manykind_ir::Memory::Other(field)) }
    }
}
