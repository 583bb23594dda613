//! Places: where values live, and how they are loaded and stored.

use std::rc::Rc;

use manykind_ir::{
    Array, FieldId, Global, HostOp, LocalId, LookupId, Memory, Op, SHORT_ARRAY, Scalar, Stmt, TotalId, Value,
};

use super::shape::{Leaf, Shape};
use super::{Lowerer, Port, Scalars};
use crate::diagnostic::Result;
use crate::ty::Ty;

/// A null pointer, as in the payload of `None`. It stays out of range when a field's offset is added.
pub(super) const NOWHERE: u64 = 1 << 31;

/// Where one leaf of a place lives.
#[derive(Clone)]
pub enum Space {
    /// SSA values, which need no storage and never change.
    Values(Rc<[Value]>),
    Memory(Memory),
    /// A private field of another element.
    Hidden(FieldId),
    /// In `default` and `derive`: a column of the table that the place's row is in.
    Heap(usize),
    Total(TotalId, Port),
}

/// The address of a value. A reference is represented by these same three values.
#[derive(Clone, Copy)]
pub struct Place {
    /// The [`Space`] of the first leaf; the others follow it. Nearly always a constant.
    pub base: Value,
    /// The item's flat index, counted through all the arrays around it. An array has the offset of its first
    /// item, so a run of its items is a place too.
    pub offset: Value,
    /// The index of the element or table row that contains it, if any.
    pub row: Value,
    /// For a slice, whose first item the other parts are the address of.
    pub extent: Option<Extent>,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub len: Value,
    /// Whether its items are rows of a table, and not items of an array.
    pub in_table: Value,
}

impl Place {
    pub(super) fn behind(reference: &[Value]) -> Self {
        let extent =
            if let [_, _, _, len, in_table] = *reference { Some(Extent { len, in_table }) } else { None };
        Self { base: reference[0], offset: reference[1], row: reference[2], extent }
    }

    pub fn reference(self) -> Scalars {
        let extent = self.extent.into_iter().flat_map(|extent| [extent.len, extent.in_table]);
        [self.base, self.offset, self.row].into_iter().chain(extent).collect()
    }
}

impl Lowerer<'_, '_> {
    /// Adds spaces, and returns the index of the first.
    pub fn add_spaces(&mut self, spaces: impl IntoIterator<Item = Space>) -> usize {
        let first = self.spaces.len();
        self.spaces.extend(spaces);
        first
    }

    pub fn place_at(&mut self, first_space: usize) -> Place {
        Place {
            base: self.b.component(first_space),
            offset: self.b.component(0),
            row: self.b.number(Scalar::U64, 0),
            extent: None,
        }
    }

    pub fn new_place(&mut self, spaces: impl IntoIterator<Item = Space>) -> Place {
        let first = self.add_spaces(spaces);
        self.place_at(first)
    }

    /// Allocates a mutable place, without a value.
    pub(super) fn variable(&mut self, ty: &Ty) -> Result<Place> {
        let shape = self.shape(ty)?;
        self.spend(shape.leaves.len())?;
        let locals: Vec<_> =
            shape.leaves.iter().map(|leaf| self.b.local(leaf.scalar, leaf.count as u32)).collect();
        Ok(self.new_place(locals.into_iter().map(|local| Space::Memory(Memory::Local(local)))))
    }

    /// A place that holds `value`.
    pub(super) fn hold(&mut self, ty: &Ty, value: &[Value], mutable: bool) -> Result<Place> {
        if mutable {
            let place = self.variable(ty)?;
            return self.store(place, ty, value).map(|()| place);
        }
        let shape = self.shape(ty)?;
        let mut spaces = Vec::new();
        for (position, leaf) in shape.leaves.iter().enumerate() {
            let values = &value[shape.scalars_of(position..position + 1)];
            spaces.push(if leaf.is_state {
                self.copy_to_local(leaf.scalar, values)
            } else {
                Space::Values(values.into())
            });
        }
        Ok(self.new_place(spaces))
    }

    /// Moves a place's SSA values into memory, so that it can be indexed at run time or borrowed from another scope.
    pub(super) fn addressable(&mut self, place: Place, ty: &Ty) -> Result<Place> {
        if place.extent.is_some() {
            return Ok(place);
        }
        let leaves = self.shape(ty)?.leaves.len();
        let spaces =
            self.b.known(place.base).and_then(|base| self.spaces.get(base as usize..base as usize + leaves));
        let spills = |space: &Space| matches!(space, Space::Values(values) if values.len() > 1 || values.iter().any(|&value| self.b.known(value).is_none()));
        let Some(spaces) = spaces.filter(|spaces| spaces.iter().any(spills)).map(<[Space]>::to_vec) else {
            return Ok(place);
        };
        let mut spilled = Vec::new();
        for space in spaces {
            spilled.push(match space {
                Space::Values(values) if !values.is_empty() => {
                    self.spend(values.len())?;
                    self.spill(values)
                }
                other => other,
            });
        }
        Ok(Place { base: self.new_place(spilled).base, ..place })
    }

    fn spill(&mut self, values: Rc<[Value]>) -> Space {
        let ty = self.b[values[0]].ty;
        match values.iter().map(|&value| self.b.known(value)).collect::<Option<Vec<u64>>>() {
            Some(bits) if bits.len() == 1 => Space::Values(values),
            Some(bits) => {
                let (lookup, _) = self.shared.lookups.insert_full(Array::from_bits(ty, &[bits.len()], bits));
                Space::Memory(Memory::Lookup(LookupId::new(lookup)))
            }
            None => self.copy_to_local(ty, &values),
        }
    }

    fn copy_to_local(&mut self, ty: Scalar, values: &[Value]) -> Space {
        let local = self.b.local(ty, values.len() as u32);
        for (position, &value) in values.iter().enumerate() {
            let component = self.b.component(position);
            self.store_local(local, component, value);
        }
        Space::Memory(Memory::Local(local))
    }

    pub(super) fn borrow(&mut self, place: Place, ty: &Ty) -> Result<Scalars> {
        Ok(self.addressable(place, ty)?.reference())
    }

    /// The place that the reference in `place` leads to.
    pub(super) fn follow(&mut self, place: Place, ty: &Ty) -> Result<Place> {
        Ok(Place::behind(&self.load(place, ty)?))
    }

    pub(super) fn skip_leaves(&mut self, place: Place, leaves: usize) -> Place {
        Place { base: self.b.apply_number(Op::Add, place.base, leaves as i128), ..place }
    }

    pub(super) fn field(&mut self, place: Place, ty: &Ty, variant: usize, field: usize) -> Result<Place> {
        self.nested(
            place,
            &self.cx.field_types(ty, variant)?[field],
            self.shape(ty)?.parts[variant][field].start,
        )
    }

    /// The value of type `part` that starts at this leaf of `place`.
    pub(super) fn nested(&mut self, place: Place, part: &Ty, leaf: usize) -> Result<Place> {
        let offset = self.b.apply_number(Op::Mul, place.offset, self.shape(part)?.items as i128);
        Ok(self.skip_leaves(Place { offset, ..place }, leaf))
    }

    /// Item `index`, which is in range, of the array in `place`.
    pub(super) fn item(&mut self, place: Place, ty: &Ty, index: Value) -> Result<Place> {
        let place = if self.b.known(index).is_some() { place } else { self.addressable(place, ty)? };
        self.skip_items(place, &ty.args[0], index)
    }

    pub(super) fn skip_items(&mut self, place: Place, item: &Ty, count: Value) -> Result<Place> {
        let index = self.b.cast(count, Scalar::U32);
        let skipped = self.b.apply_number(Op::Mul, index, self.shape(item)?.items as i128);
        Ok(Place { offset: self.b.apply(Op::Add, &[place.offset, skipped]), ..place })
    }

    /// The first scalar of a place: a number, or an enum's variant.
    pub(super) fn load_first(&mut self, place: Place, scalar: Scalar) -> Value {
        self.read(place, place.offset, super::shape::leaf(scalar, false))
    }

    pub(super) fn load(&mut self, place: Place, ty: &Ty) -> Result<Scalars> {
        let shape = self.shape(ty)?;
        self.spend(shape.scalars())?;
        let mut value = Vec::with_capacity(shape.scalars());
        for (position, &leaf) in shape.leaves.iter().enumerate() {
            let (place, components) = self.leaf_of(place, &shape, position);
            for scalar in self.load_leaf(place, &components, leaf) {
                value.push(self.unshare(leaf, scalar)?);
            }
        }
        Ok(value)
    }

    pub fn store(&mut self, place: Place, ty: &Ty, value: &[Value]) -> Result<()> {
        let shape = self.shape(ty)?;
        self.spend(shape.scalars())?;
        for (position, &leaf) in shape.leaves.iter().enumerate() {
            let is_unseen = leaf.payload.filter(|payload| Some(payload.of) == self.sparse).is_some_and(|payload| {
                let tag = position - payload.distance;
                matches!(value[shape.scalars_of(tag..tag + 1)], [tag] if self.b.known(tag).is_some_and(|tag| tag != payload.variant as u64))
            });
            if !is_unseen {
                let (place, components) = self.leaf_of(place, &shape, position);
                self.store_leaf(place, &components, &value[shape.scalars_of(position..position + 1)], leaf);
            }
        }
        Ok(())
    }

    /// Whether to copy a long array in a loop now. `reroll` cannot do it later if the pointer is chosen at run time.
    fn needs_loop(&self, place: Place, leaf: Leaf) -> bool {
        leaf.count > SHORT_ARRAY && !leaf.is_pointer && self.b.known(place.base).is_none()
    }

    fn load_leaf(&mut self, place: Place, components: &[Value], leaf: Leaf) -> Scalars {
        if !self.needs_loop(place, leaf) {
            return components.iter().map(|&component| self.read(place, component, leaf)).collect();
        }
        let (copy, (label, turn)) =
            (self.b.local(leaf.scalar, leaf.count as u32), self.b.open_count(leaf.count));
        let component = self.b.apply(Op::Add, &[turn, components[0]]);
        let value = self.read(place, component, leaf);
        self.store_local(copy, turn, value);
        self.b.close_loop(label);
        let item = |position| {
            let component = self.b.component(position);
            self.b.load_at(copy, component)
        };
        (0..leaf.count).map(item).collect()
    }

    /// A long list of constants is copied from a lookup.
    fn store_leaf(&mut self, place: Place, components: &[Value], values: &[Value], leaf: Leaf) {
        if let Some(host) = self.host.as_mut().filter(|_| leaf.is_pointer && !leaf.is_table) {
            host.pointers.extend(values);
        }
        let is_fill = values.iter().all(|&value| value == values[0]);
        let is_constant = values.iter().all(|&value| self.b.known(value).is_some());
        let is_list = leaf.count > SHORT_ARRAY && !leaf.is_pointer && is_constant && !is_fill;
        if !is_list && !self.needs_loop(place, leaf) {
            return components
                .iter()
                .zip(values)
                .for_each(|(&component, &value)| self.write(place, component, value));
        }
        let source = if is_fill { Space::Values([values[0]].into()) } else { self.spill(values.into()) };
        let (source, (label, turn)) = (self.new_place([source]), self.b.open_count(leaf.count));
        let (component, value) =
            (self.b.apply(Op::Add, &[turn, components[0]]), self.read(source, turn, leaf));
        self.write(place, component, value);
        self.b.close_loop(label);
    }

    /// One leaf of a place, and the components of its space that belong to the place.
    fn leaf_of(&mut self, place: Place, shape: &Shape, position: usize) -> (Place, Vec<Value>) {
        let leaf = shape.leaves[position];
        let first = self.b.apply_number(Op::Mul, place.offset, (leaf.count / shape.items.max(1)) as i128);
        let components =
            (0..leaf.count).map(|component| self.b.apply_number(Op::Add, first, component as i128)).collect();
        (self.skip_leaves(place, position), components)
    }

    pub(super) fn zero(&mut self, leaf: Leaf) -> Value {
        self.b.constant(leaf.scalar, if leaf.is_pointer { NOWHERE } else { 0 })
    }

    pub fn zeros(&mut self, ty: &Ty) -> Result<Scalars> {
        let shape = self.shape(ty)?;
        self.spend(shape.scalars())?;
        Ok(shape.leaves.iter().flat_map(|&leaf| std::iter::repeat_n(self.zero(leaf), leaf.count)).collect())
    }

    pub(super) fn read(&mut self, place: Place, component: Value, leaf: Leaf) -> Value {
        let Some(base) = self.b.known(place.base) else { return self.defer_read(place, component, leaf) };
        let known = self.b.known(component).map(|component| component as usize);
        // An index can be out of range here only in code that never runs.
        let found = match self.spaces.get(base as usize).cloned() {
            Some(Space::Values(values)) => {
                values.get(known.unwrap_or(0)).copied().filter(|&value| self.b[value].ty == leaf.scalar)
            }
            Some(Space::Memory(Memory::Lookup(lookup))) => self.read_lookup(lookup, component, leaf.scalar),
            Some(Space::Total(id, port)) => self.read_port(id, port, [component, place.row], leaf.scalar),
            Some(Space::Memory(memory @ (Memory::Other(_) | Memory::Column(_) | Memory::Setting(_)))) => {
                Some(self.b.emit(Op::Load(memory), leaf.scalar, &[component, place.row]))
            }
            Some(Space::Memory(memory)) => Some(self.b.emit(Op::Load(memory), leaf.scalar, &[component])),
            Some(Space::Hidden(field)) => {
                let read = self.b.component(self.payload_reads.len());
                self.payload_reads.push(self.span);
                Some(self.b.emit(Op::Load(Memory::Other(field)), leaf.scalar, &[read, place.row]))
            }
            Some(Space::Heap(column)) => {
                Some(self.b.emit(Op::Host(HostOp::Load(column)), leaf.scalar, &[component, place.row]))
            }
            None => None,
        };
        let value = found.unwrap_or_else(|| self.zero(leaf));
        self.trace_read(base as usize, leaf, component, value)
    }

    pub(super) fn read_lookup(&mut self, lookup: LookupId, component: Value, ty: Scalar) -> Option<Value> {
        let Some(known) = self.b.known(component).map(|known| known as usize) else {
            return Some(self.b.emit(Op::Load(Memory::Lookup(lookup)), ty, &[component]));
        };
        let lookup = &self.shared.lookups[lookup.index()];
        (known < lookup.len()).then(|| self.b.constant(ty, lookup.bits(known)))
    }

    pub(super) fn write(&mut self, place: Place, component: Value, value: Value) {
        let Some(base) = self.b.known(place.base) else { return self.defer_write(place, component, value) };
        match self.spaces.get(base as usize) {
            Some(&Space::Memory(Memory::Local(local))) => self.store_local(local, component, value),
            Some(&Space::Heap(column)) => {
                self.b.emit(Op::Host(HostOp::Store(column)), Scalar::U32, &[component, place.row, value]);
            }
            Some(&Space::Memory(Memory::Setting(number))) => {
                self.b.update(Global::Setting(number), [component, place.row], value);
            }
            Some(&Space::Total(id, port)) => self.write_port(id, port, (place, component), value),
            // The checker lets nothing else be written.
            _ => {}
        }
    }

    pub(super) fn store_local(&mut self, local: LocalId, component: Value, value: Value) {
        if self.b[value].ty == Scalar::U32 {
            self.stored.entry(local).or_default().push(value);
        }
        self.b.push(Stmt::Store { local, component, value });
    }
}
