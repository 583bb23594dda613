//! A table of the work that depends on one value alone.

use std::cell::RefCell;

use crate::{Frame, Function, Input, Inputs, Memory, Op, ParamId, Scalar};

/// The most rows that a model may ask for.
pub const MAX_TABULATED_ROWS: u32 = 1 << 16;

/// Each entry is a value at the start of its row, and the rise to the next row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tabulation {
    pub ty: Scalar,
    /// The bits of where the first row starts, and of the distance between rows.
    pub low: u64,
    pub spacing: u64,
    pub rows: usize,
    pub columns: usize,
    /// Stores each column's value at [`Input::Abscissa`] to [`crate::Global::Entry`]. It rounds as `exact` does in
    /// every mode, so all devices fill the table with the same bits.
    pub function: Function,
}

impl Tabulation {
    /// The entries of a row, which is a whole number of pairs of 16-byte packets.
    pub fn width(&self) -> usize {
        self.columns.next_multiple_of(16 / self.ty.size())
    }

    pub fn bytes(&self) -> usize {
        self.rows * self.width() * 2 * self.ty.size()
    }

    /// Those that it follows.
    pub fn parameters(&self) -> impl Iterator<Item = ParamId> {
        let loads = self.function.computed().into_iter();
        loads.filter_map(|inst| if let Op::Load(Memory::Param(param)) = inst.op { Some(param) } else { None })
    }

    /// Each entry's value at the start of a row, computed on the host.
    pub fn values(&self, inputs: &Inputs, row: usize) -> Vec<f64> {
        let at =
            self.ty.encode_float((row as f64).mul_add(self.ty.float(self.spacing), self.ty.float(self.low)));
        let values = RefCell::new(vec![0.0; self.width()]);
        let answer = |op, [component, _, value]: [u64; 3]| match op {
            Op::Input(Input::Abscissa) => at,
            Op::Load(Memory::Param(param)) => inputs.params[param.index()].bits(component as usize),
            _ => {
                values.borrow_mut()[component as usize] = self.ty.float(value);
                0
            }
        };
        Frame::new(&self.function, &[]).run(&answer).ok();
        values.into_inner()
    }
}
