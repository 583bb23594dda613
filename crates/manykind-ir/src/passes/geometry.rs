//! Turns positions, neighbours and random numbers into integer arithmetic, once for every device.

use super::{optimise, rewrite};
use crate::philox::{PHASE_SHIFT, STEP_SHIFT};
use crate::{Builder, Edge, Function, Input, Inst, Memory, Model, Op, Scalar, Value};

/// The host wraps constant offsets up to this size. Each takes a kernel argument, and those are limited.
const REDUCED_BY_HOST: u32 = 32;

/// Removes every `Pos`, `Near`, `Inside`, `Random` and `Draw`. Element and row indices get the type `index`: `U64`, or `U32`
/// if all are below 2^31. A masked function stays masked.
pub fn lower_geometry(function: &Function, model: &Model, index: Scalar) -> Function {
    let lowered = rewrite(function, |builder, _, inst| Geometry { builder, model, index }.lower(inst));
    optimise(&lowered, &model.lookups)
}

pub(crate) struct Geometry<'a> {
    pub builder: &'a mut Builder,
    pub model: &'a Model,
    pub index: Scalar,
}

impl Geometry<'_> {
    pub fn lower(&mut self, inst: Inst) -> Value {
        match inst.op {
            Op::Input(Input::Index) => self.flat_index(Scalar::U64),
            Op::Input(Input::Pos(axis)) => self.pos(axis),
            Op::Near => self.near(inst.args()),
            Op::Inside => self.inside(inst.args()),
            Op::Random | Op::Draw => {
                let element = self.flat_index(Scalar::U64);
                self.draw_for(element, inst)
            }
            Op::Load(Memory::Other(_) | Memory::Column(_) | Memory::Labels) => {
                let element = self.builder.cast(inst.args()[1], self.index);
                self.builder.emit(inst.op, inst.ty, &[inst.args()[0], element])
            }
            _ => self.builder.inst(inst),
        }
    }

    fn flat_index(&mut self, ty: Scalar) -> Value {
        let index = self.builder.input(Input::Index, self.index);
        self.builder.cast(index, ty)
    }

    fn extent(&mut self, axis: usize, ty: Scalar) -> Value {
        let extent = self.builder.input(Input::Shape(axis), Scalar::I32);
        self.builder.cast(extent, ty)
    }

    fn quotient(&mut self, value: Value, axis: usize) -> Value {
        if self.index == Scalar::U64 {
            let extent = self.extent(axis, Scalar::U64);
            return self.builder.apply(Op::Div, &[value, extent]);
        }
        let b = &mut *self.builder;
        let magic = b.input(Input::DivisorMagic(axis), Scalar::U32);
        let shift = b.input(Input::DivisorShift(axis), Scalar::U32);
        let doubled = b.apply(Op::Add, &[value, value]);
        let high = b.apply(Op::MulHigh, &[doubled, magic]);
        b.apply(Op::Shr, &[high, shift])
    }

    fn pos(&mut self, axis: usize) -> Value {
        let mut rest = self.flat_index(self.index);
        for later in (axis + 1..self.model.edges.as_ref().map_or(0, Vec::len)).rev() {
            rest = self.quotient(rest, later);
        }
        if axis > 0 {
            let (quotient, extent) = (self.quotient(rest, axis), self.extent(axis, self.index));
            let whole = self.builder.apply(Op::Mul, &[quotient, extent]);
            rest = self.builder.apply(Op::Sub, &[rest, whole]);
        }
        self.builder.cast(rest, Scalar::I32)
    }

    /// The least and greatest offsets that stay on the axis, where `offset` could pass them.
    /// Comparing offsets with these cannot overflow, as adding them to the position could.
    fn room(&mut self, axis: usize, offset: Value) -> (Option<Value>, Option<Value>) {
        let known = self.builder.known(offset).map(|bits| bits as i32);
        let (pos, extent) = (self.pos(axis), self.extent(axis, Scalar::I32));
        let b = &mut *self.builder;
        let least = known.is_none_or(|offset| offset < 0).then(|| b.apply(Op::Neg, &[pos]));
        let greatest = known.is_none_or(|offset| offset > 0).then(|| {
            let last = b.apply_number(Op::Sub, extent, 1);
            b.apply(Op::Sub, &[last, pos])
        });
        (least, greatest)
    }

    fn near(&mut self, offsets: &[Value]) -> Value {
        let mut distance = self.builder.number(self.index, 0);
        for (axis, &offset) in offsets.iter().enumerate() {
            let moved = match self.model.edge(axis) {
                Edge::Clamp => self.clamped(axis, offset),
                Edge::Wrap => self.wrapped(axis, offset),
            };
            let extent = self.extent(axis, self.index);
            let moved = self.builder.cast(moved, self.index);
            let scaled = self.builder.apply(Op::Mul, &[distance, extent]);
            distance = self.builder.apply(Op::Add, &[scaled, moved]);
        }
        let index = self.flat_index(self.index);
        let near = self.builder.apply(Op::Add, &[index, distance]);
        self.builder.cast(near, Scalar::U64)
    }

    fn clamped(&mut self, axis: usize, offset: Value) -> Value {
        let (least, greatest) = self.room(axis, offset);
        let offset = least.map_or(offset, |least| self.builder.apply(Op::Max, &[offset, least]));
        greatest.map_or(offset, |greatest| self.builder.apply(Op::Min, &[offset, greatest]))
    }

    fn wrapped(&mut self, axis: usize, offset: Value) -> Value {
        let (least, greatest) = self.room(axis, offset);
        let extent = self.extent(axis, Scalar::I32);
        let offset = self.within_one_turn(axis, offset, extent);
        let b = &mut *self.builder;
        let mut moved = offset;
        if let Some(least) = least {
            let (is_past, turned) = (b.apply(Op::Lt, &[offset, least]), b.apply(Op::Add, &[offset, extent]));
            moved = b.apply(Op::Select, &[is_past, turned, moved]);
        }
        if let Some(greatest) = greatest {
            let (is_past, turned) =
                (b.apply(Op::Lt, &[greatest, offset]), b.apply(Op::Sub, &[offset, extent]));
            moved = b.apply(Op::Select, &[is_past, turned, moved]);
        }
        moved
    }

    /// Reduces `offset` to `-extent..=extent`, keeping its sign. The division is slow, so it is behind a branch.
    fn within_one_turn(&mut self, axis: usize, offset: Value, extent: Value) -> Value {
        let b = &mut *self.builder;
        match b.known(offset).map(|bits| bits as i32) {
            Some(-1..=1) => return offset,
            Some(known) if known.unsigned_abs() <= REDUCED_BY_HOST => {
                return b.input(Input::WrappedOffset(axis, known), Scalar::I32);
            }
            _ => {}
        }
        let reduced = b.local(Scalar::I32, 1);
        b.store(reduced, offset);
        let negated = b.apply(Op::Neg, &[extent]);
        let (below, above) = (b.apply(Op::Lt, &[offset, negated]), b.apply(Op::Lt, &[extent, offset]));
        let is_far = b.apply(Op::Or, &[below, above]);
        let is_any_far = b.apply(Op::Any, &[is_far]);
        b.open();
        let remainder = b.apply(Op::Rem, &[offset, extent]);
        b.store(reduced, remainder);
        b.close_if(is_any_far);
        b.load(reduced)
    }

    fn inside(&mut self, offsets: &[Value]) -> Value {
        let mut inside = self.builder.truth(true);
        for (axis, &offset) in offsets.iter().enumerate() {
            if self.model.edge(axis) == Edge::Clamp {
                let (least, greatest) = self.room(axis, offset);
                let pairs = [least.map(|least| [least, offset]), greatest.map(|greatest| [offset, greatest])];
                for pair in pairs.into_iter().flatten() {
                    let holds = self.builder.apply(Op::Le, &pair);
                    inside = self.builder.apply(Op::And, &[inside, holds]);
                }
            }
        }
        inside
    }

    /// An [`Op::Random`] or an [`Op::Draw`] of the element with this `u64` index.
    pub fn draw_for(&mut self, element: Value, inst: Inst) -> Value {
        if inst.op == Op::Random {
            self.random(element, inst.args()[0])
        } else {
            self.draw(element, inst.args())
        }
    }

    fn random(&mut self, element: Value, stream: Value) -> Value {
        let salt = self.builder.number(Scalar::U32, 0);
        let ([first, ..], b) = (self.philox(element, stream, salt), &mut *self.builder);
        let top = b.apply_number(Op::Shr, first, 8);
        let top = b.cast(top, Scalar::I32);
        let top = b.cast(top, Scalar::F32);
        b.apply_number(Op::Div, top, 1 << 24)
    }

    fn draw(&mut self, element: Value, args: &[Value]) -> Value {
        let b = &mut *self.builder;
        let step = b.input(Input::Step, Scalar::U64);
        let [_, late] = words(b, step);
        let parts = [(args[1], PHASE_SHIFT), (late, STEP_SHIFT)];
        let parts = parts.map(|(part, shift)| b.apply_number(Op::Shl, part, shift.into()));
        let salt = b.apply(Op::Or, &parts);
        let (block, b) = (self.philox(element, args[0], salt), &mut *self.builder);
        (1..block.len()).fold(block[0], |earlier, word| {
            let is_wanted = b.apply_number(Op::Eq, args[2], word as i128);
            b.apply(Op::Select, &[is_wanted, block[word], earlier])
        })
    }

    fn philox(&mut self, index: Value, last: Value, salt: Value) -> [Value; 4] {
        let b = &mut *self.builder;
        let (seed, step) = (b.input(Input::Seed, Scalar::U64), b.input(Input::Step, Scalar::U64));
        let [low, high] = words(b, index);
        let high = if self.index == Scalar::U32 { b.number(Scalar::U32, 0) } else { high };
        let mut counter = [low, b.apply(Op::Or, &[high, salt]), b.cast(step, Scalar::U32), last];
        let mut key = words(b, seed);
        for _ in 0..crate::philox::ROUNDS {
            let mut next = counter;
            for (half, source) in [(0, 1), (1, 0)] {
                let (word, multiplier) = (counter[2 * source], crate::philox::MULTIPLIERS[source].into());
                let high = b.apply_number(Op::MulHigh, word, multiplier);
                let mixed = b.apply(Op::Xor, &[high, counter[2 * half + 1]]);
                next[2 * half] = b.apply(Op::Xor, &[mixed, key[half]]);
                next[2 * half + 1] = b.apply_number(Op::Mul, word, multiplier);
                key[half] = b.apply_number(Op::Add, key[half], crate::philox::KEY_STEPS[half].into());
            }
            counter = next;
        }
        counter
    }
}

fn words(builder: &mut Builder, value: Value) -> [Value; 2] {
    let high = builder.apply_number(Op::Shr, value, 32);
    [value, high].map(|word| builder.cast(word, Scalar::U32))
}
