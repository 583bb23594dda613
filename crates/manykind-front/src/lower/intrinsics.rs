//! The library's functions that have no body.

use manykind_ir::{Input, MAX_TABULATED_ROWS, MathFn, Memory, Op, Scalar, Value};

use super::{Lowerer, Place, Scalars};
use crate::diagnostic::{Result, bail, error};
use crate::items::{Operator, Owner};
use crate::tree::Instance;
use crate::ty::{Head, Ty};

impl Lowerer<'_, '_> {
    pub(super) fn intrinsic(&mut self, instance: &Instance, args: Vec<Scalars>) -> Result<Scalars> {
        let function = &self.cx.items.fns[instance.id];
        let (name, types) = (function.name.as_str(), &instance.types[..]);
        if let Owner::Trait(_) = function.owner {
            return self.built_in_method(name, types, args);
        }
        let flat = args.concat();
        // `Place` and `Site` have the number of axes last.
        let axes = if let Some(Head::Len(axes)) = types.last().map(|ty| ty.head) { axes } else { 0 };
        let scalar = types.last().and_then(Ty::scalar).unwrap_or(Scalar::Bool);
        let value = match name {
            "pos" => return Ok((0..axes).map(|axis| self.b.input(Input::Pos(axis), Scalar::I32)).collect()),
            "shape" => {
                return Ok((0..axes).map(|axis| self.b.input(Input::Shape(axis), Scalar::I32)).collect());
            }
            "label" => self.b.input(Input::Label, Scalar::U32),
            "label_at" => {
                let (first, element) = (self.b.component(0), self.checked_element(args[1][0], axes));
                self.b.emit(Op::Load(Memory::Labels), Scalar::U32, &[first, element])
            }
            "has_map" => self.b.input(Input::HasMap, Scalar::Bool),
            "index" => self.b.input(Input::Index, Scalar::U64),
            "step" => self.b.input(Input::Step, Scalar::U64),
            "random" => self.b.emit(Op::Random, Scalar::F32, &args[1]),
            "claim_words" => self.claim_words(flat[0]),
            "random_word" => self.random_word(flat[0], flat[1]),
            "at_row" => return Ok(Place { row: args[1][0], ..Place::behind(&args[0]) }.reference()),
            "inside" => self.b.emit(Op::Inside, Scalar::Bool, &args[1]),
            "near" | "near_kind" | "element" => {
                let row = if name == "element" {
                    self.checked_element(args[1][0], axes)
                } else {
                    self.b.emit(Op::Near, Scalar::U64, &args[1])
                };
                let fields =
                    self.place_at(if name == "near_kind" { self.others.kinds } else { self.others.shared });
                return Ok(Place { row, ..fields }.reference());
            }
            "new" => return self.build_table(&types[0], &[], None),
            "len" => self.sequence_len(Place::behind(&args[0]), &self.table_of(types))?,
            "resize_table" => {
                let table = self.table_in(Place::behind(&args[0]), &self.table_of(types))?;
                return self.resize(table, &types[0], args[1][0]).map(|()| Vec::new());
            }
            "item_of" => {
                let slice = types[0].clone().slice();
                return Ok(self.sequence_item(Place::behind(&args[0]), &slice, args[1][0])?.reference());
            }
            "part_of" => {
                return Ok(self
                    .subslice(Place::behind(&args[0]), &types[0], args[1][0], args[2][0])?
                    .reference());
            }
            "as_mutable" => return Ok(flat),
            "as_flattened" => {
                let len = self.b.number(
                    Scalar::U64,
                    types[1..]
                        .iter()
                        .map(|len| if let Head::Len(len) = len.head { len as i128 } else { 0 })
                        .product(),
                );
                return Ok([flat, vec![len, self.b.truth(false)]].concat());
            }
            "variant_of" if self.cx.items.is_enum(&types[0]) => {
                self.load_first(Place::behind(&args[0]), Scalar::U8)
            }
            "variant_of" => self.b.number(Scalar::U8, 0),
            "zeroed" => return self.zeros(&types[0]),
            "has_heap_for" => self.b.truth(self.host.is_some() && !self.shape(&types[0])?.has_tables()),
            "emit" => return self.emit(flat).map(|()| Vec::new()),
            "bits_of" => self.b.number(Scalar::U32, scalar.width().into()),
            "tabulate" => self.tabulate(scalar, &flat)?,
            "bitcast" => self.b.emit(Op::Bitcast, scalar, &flat),
            _ => {
                let op = operation(name).ok_or_else(|| {
                    error(self.span, format!("internal error: no intrinsic `{name}`"), "report this")
                })?;
                self.b.apply(op, &flat)
            }
        };
        Ok(vec![value])
    }

    /// `args` are the value, the ends of its range, and the spacing.
    fn tabulate(&mut self, ty: Scalar, args: &[Value]) -> Result<Value> {
        let numbers = args[1..].iter().map(|&arg| self.b.known(arg).map(|bits| ty.float(bits)));
        let Some(&[low, high, spacing]) = numbers.collect::<Option<Vec<_>>>().as_deref() else {
            let help =
                "write them as numbers or `const`s; a value outside the range still gives the right result";
            bail!(self.span, "the range and the spacing of `tabulate` must be constants", help);
        };
        let rows = ((high - low) / spacing).round();
        if !(spacing > 0.0 && (1.0..=MAX_TABULATED_ROWS.into()).contains(&rows)) {
            let message =
                format!("a table has 1 to {MAX_TABULATED_ROWS} rows, and this one would have {rows}");
            bail!(self.span, message, "give a rising range, and a spacing above 0 that divides it so");
        }
        // What runs once gains nothing from a table.
        if self.host.is_some() || self.is_control {
            return Ok(args[0]);
        }
        Ok(self.b.emit(Op::Tabulate { rows: rows as u32 }, ty, &[args[0], args[1], args[3]]))
    }

    fn table_of(&self, row: &[Ty]) -> Ty {
        Ty::new(Head::Adt(self.cx.items.library_adt("Vec")), row.iter().cloned())
    }

    fn checked_element(&mut self, index: Value, axes: usize) -> Value {
        let mut count = self.b.number(Scalar::U64, 1);
        for axis in 0..axes {
            let extent = self.b.input(Input::Shape(axis), Scalar::I32);
            let extent = self.b.cast(extent, Scalar::U64);
            count = self.b.apply(Op::Mul, &[count, extent]);
        }
        self.check_index(index, count);
        index
    }

    /// A method of a library trait, for a type that has no impl of the user's.
    fn built_in_method(&mut self, name: &str, types: &[Ty], mut args: Vec<Scalars>) -> Result<Scalars> {
        match (name, Operator::of_method(name)) {
            ("call", _) => self.call_value(Place::behind(&args[0]), &types[0], &types[1], &args[1]),
            ("default", _) => self.derived_default(&types[0]),
            (_, Some(Operator::Eq)) => {
                let places = [Place::behind(&args[0]), Place::behind(&args[1])];
                Ok(vec![self.compare(Operator::Eq, places, [&types[0], &types[1]])?])
            }
            (_, Some(operator)) if name.ends_with("_assign") => {
                self.update(operator, Place::behind(&args[0]), types, args[1].clone()).map(|()| Vec::new())
            }
            (_, Some(operator)) => Ok(vec![self.arithmetic(operator, types, &args)]),
            // The only remaining trait is `From`.
            _ => Ok(match (types[0].scalar(), args.remove(0)) {
                (Some(to), from) if types[1] == Ty::bool() && to.is_float() => {
                    let number = self.b.cast(from[0], Scalar::U8);
                    vec![self.b.cast(number, to)]
                }
                (Some(to), from) => vec![self.b.cast(from[0], to)],
                (None, same) => same,
            }),
        }
    }
}

fn operation(name: &str) -> Option<Op> {
    Some(match name {
        "abs" => Op::Abs,
        "sqrt" => Op::Sqrt,
        "floor" => Op::Floor,
        "ceil" => Op::Ceil,
        "trunc" => Op::Trunc,
        "round_ties_even" => Op::RoundEven,
        "mul_add" => Op::Fma,
        "min" | "lesser" => Op::Min,
        "max" => Op::Max,
        "ones_in" => Op::CountOnes,
        "zeros_above" => Op::LeadingZeros,
        _ => Op::Math(MathFn::from_rust_name(name)?),
    })
}
