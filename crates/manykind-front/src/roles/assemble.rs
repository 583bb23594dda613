//! Builds the IR's model: its fields and parameters, and the functions of `init` and of a step.

use manykind_ir::{
    ColumnId, Control, Edge, FaultId, FaultSite, Field, FieldId, Function, Input, Inst, Memory, Model, Op,
    ParamId, Phase, Scalar, Stmt, TableId, walk, walk_mut,
};
use rustc_hash::FxHashSet;

use super::growth::Growth;
use super::layout::{Holds, Named, named_leaves};
use super::parameters::add_parameters;
use super::schema::schema;
use super::totals::{add_totals, refuse_get_beside_add};
use super::{Argument, Entry, Roles};
use crate::diagnostic::{Errors, Result, Span, bail, error};
use crate::items::Context;
use crate::limits;
use crate::lower::{Lowered, Lowerer, Others, Place, Shared, Space};

/// No other fault is without a place.
const STOP: FaultSite = FaultSite { span: 0..0, message: Vec::new() };

pub fn assemble(cx: &Context, roles: &Roles) -> Result<Model> {
    let kinds = &cx.items.adts[roles.kind_enum()];
    let model = Model {
        kind_type: kinds.name.clone(),
        kinds: kinds.variants.iter().map(|variant| variant.name.clone()).collect(),
        ..Model::default()
    };
    let params = named_leaves(cx, &roles.params_type(), "params", Holds::Tables)?;
    let mut assembler = Assembler { cx, roles, model, params, totals: Vec::new() };
    assembler.fields()?;
    add_parameters(cx, roles, &assembler.params, &mut assembler.model)?;
    assembler.defaults()?;

    let mut shared = Shared::default();
    let mut errors = Errors::default();
    assembler.totals = add_totals(cx, roles, &mut shared, &mut assembler.model)?;
    let mut lower = |entry, number| errors.attempt(|| assembler.function(entry, number, &mut shared));
    let init = lower(roles.init.as_ref(), 1).map(|init| init.function).unwrap_or_default();
    let phases = roles.phases.iter().zip(2..).filter(|_| !cx.is_spent());
    let phases: Vec<_> = phases.filter_map(|(phase, number)| lower(Some(phase), number)).collect();
    let controls = roles.controls.iter().filter(|_| !cx.is_spent());
    let controls: Vec<_> =
        controls.filter_map(|(entry, _)| errors.attempt(|| assembler.control(entry, &mut shared))).collect();
    errors.check()?;
    let mut model = Model {
        init,
        schema: schema(cx, roles)?,
        lookups: shared.lookups.into_iter().collect(),
        faults: shared.faults.into_iter().collect(),
        ..assembler.model
    };
    let mut growth = Growth::default();
    let init_span = roles.init.as_ref().map_or(kinds.span, |entry| cx.items.fns[entry.id].span);
    growth.specialise(&model, &model.init, [None], init_span)?;
    for (entry, Lowered { mut function, payload_reads, branches }) in roles.phases.iter().zip(phases) {
        let item = &cx.items.fns[entry.id];
        let by_kind = growth.specialise(&model, &function, (0..model.kinds.len()).map(Some), item.span)?;
        errors.attempt(|| refuse_reads(&model, &mut function, &by_kind, &payload_reads));
        errors.attempt(|| refuse_get_beside_add(&model, &by_kind, item.span));
        model.phases.push(Phase { name: item.name.clone(), function, by_kind, branches });
    }
    for (&(Entry { id, .. }, phases_before), function) in roles.controls.iter().zip(controls) {
        let optimised = growth.optimise(&model, &function, cx.items.fns[id].span)?;
        walk(&optimised.body, &mut |stmt| match *stmt {
            Stmt::Fault { fault, .. } if model.faults[fault.index()] == STOP => model.stop = Some(fault),
            _ => {}
        });
        model.controls.push(Control {
            name: cx.items.fns[id].name.clone(),
            function,
            optimised,
            phases_before,
        });
    }
    errors.check().map(|()| model)
}

struct Assembler<'r, 'a> {
    cx: &'r Context<'a>,
    roles: &'r Roles,
    model: Model,
    params: Vec<Named>,
    totals: Vec<Space>,
}

impl Assembler<'_, '_> {
    fn fields(&mut self) -> Result<()> {
        let (cx, span) = (self.cx, self.cx.items.adts[self.roles.kind_enum()].span);
        let mut private = named_leaves(cx, &(self.roles.kind_type(), span), "", Holds::Nothing)?;
        let mut kind = private.remove(0);
        kind.leaf.name = "kind".to_owned();
        let shared = named_leaves(cx, &self.roles.shared_type(), "shared", Holds::Nothing)?;
        let shape = cx.shape(&self.roles.kind_type(), span)?;
        let owners = shape.leaves[1..].iter().map(|leaf| leaf.payload.map(|payload| payload.variant));

        let mut names = FxHashSet::default();
        for (named, owner) in
            [kind].into_iter().chain(shared).map(|named| (named, None)).chain(private.into_iter().zip(owners))
        {
            let name = &named.leaf.name;
            if !names.insert(name.clone()) || name.starts_with("kind.") {
                let first = name.split('.').next().unwrap_or(name);
                bail!(
                    named.span,
                    "a shared field cannot be named `{first}`",
                    "rename it: results use that name for something else"
                );
            }
            self.model.fields.push(Field { leaf: named.leaf, owner });
        }
        match (0..self.model.kinds.len())
            .find(|&kind| self.model.slots_of(kind).count() > limits::STATE_SCALARS)
        {
            Some(kind) => {
                let message = format!(
                    "an element of kind `{}` holds more than {} numbers",
                    self.model.kinds[kind],
                    limits::STATE_SCALARS
                );
                Err(error(span, message, "spread the data over more elements"))
            }
            None => Ok(()),
        }
    }

    fn defaults(&mut self) -> Result<()> {
        let [shape, steps, edges, allows_nan, background, no_data, time_unit, length_unit] = self
            .roles
            .defaults
            .map(|id| id.map(|id| self.cx.constant(&self.cx.generic_instance(id))).transpose());
        let (shape, edges) = (shape?, edges?);
        if let (Some(id), Some(shape)) = (self.roles.defaults[0], &shape)
            && shape.iter().any(|extent| !(1..1 << 31).contains(extent))
        {
            bail!(
                self.cx.items.fns[id].span,
                "each axis of `SHAPE` must be from 1 to 2^31 - 1",
                "change the shape"
            );
        }
        let edge = |axis: usize| {
            if edges.as_ref().is_some_and(|edges| edges[axis] == 1) { Edge::Wrap } else { Edge::Clamp }
        };
        self.model.edges = self.roles.axes().map(|axes| (0..axes).map(edge).collect());
        self.model.shape = shape.map(|shape| shape.iter().map(|&extent| extent as usize).collect());
        self.model.steps = steps?.map(|steps| steps[0]);
        self.model.allows_nan = allows_nan?.is_some_and(|allows| allows[0] != 0);
        self.model.background = background?.map(|label| label[0] as u32);
        self.model.no_data = no_data?.map_or_else(Vec::new, |bits| bits.to_vec());
        self.model.time_unit = time_unit?.map(|bits| bits[0]);
        self.model.length_unit = length_unit?.map(|bits| bits[0]);
        Ok(())
    }

    /// Lowers a phase or `init`; `None` is the `init` that a model has if it writes none. `number` sets its draws apart.
    fn function(&self, entry: Option<&Entry>, number: u32, shared: &mut Shared) -> Result<Lowered> {
        let (cx, model, kinds) = (self.cx, &self.model, self.roles.kind_enum());
        let span = entry.map_or(cx.items.adts[kinds].span, |entry| cx.items.fns[entry.id].span);
        let mut lowerer = Lowerer::new(cx, shared, span);
        for field in &model.fields {
            lowerer.b.local(field.leaf.ty, field.leaf.components() as u32);
        }
        let (common, mut private): (Vec<FieldId>, Vec<FieldId>) =
            model.field_ids().skip(1).partition(|&field| model.field(field).owner.is_none());
        private.insert(0, FieldId::KIND);
        let own = |field: &FieldId| Space::Memory(Memory::Local(field.local()));
        let other = |&field: &FieldId| Space::of_others(field, model.field(field).owner.is_some());
        let (kind_place, shared_place) =
            (lowerer.new_place(private.iter().map(own)), lowerer.new_place(common.iter().map(own)));
        lowerer.others = Others {
            shared: lowerer.add_spaces(common.iter().map(other)),
            kinds: lowerer.add_spaces(private.iter().map(other)),
        };
        let (shared_type, shared_span) = self.roles.shared_type();
        let holds_kinds =
            common.iter().any(|&field| model.field(field).leaf.variants.as_ref() == Some(&model.kinds));
        lowerer.sparse = (!holds_kinds).then_some(kinds);

        lowerer.start_draws(number);
        let (params, totals) = (self.params_place(&mut lowerer), lowerer.new_place(self.totals.clone()));
        let result = match entry {
            Some(entry) => {
                let place = |argument: &Argument| match argument {
                    Argument::Kind => kind_place,
                    Argument::Shared => shared_place,
                    // A site has no scalars, so any place will do for it.
                    Argument::Site | Argument::Params => params,
                    Argument::Totals => totals,
                };
                lowerer.call(
                    &cx.generic_instance(entry.id),
                    entry.arguments.iter().map(|argument| place(argument).reference()).collect(),
                )?
            }
            None => self.kind_from_label(&mut lowerer)?,
        };
        if let Some((kind, given)) =
            result.split_at_checked(cx.shape(&self.roles.kind_type(), span)?.scalars())
        {
            lowerer.store(kind_place, &self.roles.kind_type(), kind)?;
            let is_given = given.len() == cx.shape(&shared_type, shared_span)?.scalars();
            let value = if is_given { given.to_vec() } else { lowerer.zeros(&shared_type)? };
            lowerer.store(shared_place, &shared_type, &value)?;
        }
        lowerer.finish()
    }

    fn control(&self, entry: &Entry, shared: &mut Shared) -> Result<Function> {
        let fault = FaultId::new(shared.faults.insert_full(STOP).0);
        let mut lowerer = Lowerer::new(self.cx, shared, self.cx.items.fns[entry.id].span);
        lowerer.is_control = true;
        let (params, totals) = (self.params_place(&mut lowerer), lowerer.new_place(self.totals.clone()));
        let place =
            |&argument: &Argument| if argument == Argument::Totals { totals } else { params }.reference();
        let arguments = entry.arguments.iter().map(place).collect();
        for flow in lowerer.call(&self.cx.generic_instance(entry.id), arguments)? {
            let condition = lowerer.b.apply_number(Op::Ne, flow, 0);
            let then = vec![Stmt::Fault { fault, shown: Vec::new() }];
            lowerer.b.push(Stmt::If { condition, then, otherwise: Vec::new() });
        }
        Ok(lowerer.finish()?.function)
    }

    fn params_place(&self, lowerer: &mut Lowerer) -> Place {
        let (mut params, mut tables, mut columns) = (0.., 0.., 0..);
        let (mut spaces, plain, can_change) = (Vec::new(), self.model.params.len(), lowerer.is_control);
        let space = |fixed, setting| Space::Memory(if can_change { Memory::Setting(setting) } else { fixed });
        for named in &self.params {
            let Some(leaves) = &named.columns else {
                spaces.extend(params.next().map(|param| space(Memory::Param(ParamId::new(param)), param)));
                continue;
            };
            let rows =
                tables.next().map(|table| lowerer.b.input(Input::Rows(TableId::new(table)), Scalar::U64));
            let own = columns
                .by_ref()
                .take(leaves.len())
                .map(|column| space(Memory::Column(ColumnId::new(column)), plain + column));
            let header =
                lowerer.add_spaces([Space::Values(rows.into_iter().collect())].into_iter().chain(own));
            spaces.push(Space::Values([lowerer.b.component(header)].into()));
        }
        lowerer.new_place(spaces)
    }

    fn kind_from_label(&self, lowerer: &mut Lowerer) -> Result<Vec<manykind_ir::Value>> {
        let (label, count) = (lowerer.b.input(Input::Label, Scalar::U32), self.model.kinds.len());
        let is_known = lowerer.b.apply_number(Op::Lt, label, count as i128);
        lowerer.fault_unless(
            is_known,
            &format!("label {{}} has no kind: without an `init`, the labels are 0 to {}", count - 1),
            &[label],
        );
        let mut value = lowerer.zeros(&self.roles.kind_type())?;
        value[0] = lowerer.b.cast(label, Scalar::U8);
        Ok(value)
    }
}

/// Refuses code that uses a neighbour's payload. Copying the whole enum loads it too, so dead loads are allowed.
fn refuse_reads(model: &Model, function: &mut Function, by_kind: &[Function], spans: &[Span]) -> Result<()> {
    if spans.is_empty() {
        return Ok(());
    }
    let reads_payload =
        |inst: &Inst| matches!(inst.op, Op::Load(Memory::Other(field)) if model.field(field).owner.is_some());
    for specialised in by_kind {
        if let Some(read) = specialised.computed().into_iter().find(|inst| reads_payload(inst)) {
            let span = spans[specialised.constant(read.args()[0]).unwrap_or(0) as usize];
            bail!(
                span,
                "a neighbour's payload is private: `near_kind` tells only its kind",
                "move the value into the shared fields, and read it with `near`"
            );
        }
    }
    let Function { insts, body, .. } = function;
    let is_kept = |stmt: &Stmt| !matches!(stmt, Stmt::Let(value) if reads_payload(&insts[value.index()]));
    body.retain(is_kept);
    walk_mut(body, &mut |stmt| stmt.bodies_mut().for_each(|inner| inner.retain(is_kept)));
    insts
        .iter_mut()
        .filter(|inst| reads_payload(inst))
        .for_each(|inst| *inst = Inst::new(Op::Const(0), inst.ty, &[]));
    Ok(())
}
