//! Copies of small tables and of parameters in a GPU block's shared memory, where an item's address takes one instruction.

use manykind_ir::{Function, Memory, Op, Scalar};

use crate::arguments::Argument;
use crate::dialect::register_type;
use crate::kernel::{Kernel, NAME};

const MAX_BYTES: usize = 4 << 10;
const MAX_SCALARS: usize = 64;

/// In code with branches, the compiler loads a parameter at each use. From global memory, it would then wait behind
/// the loads of the next plane.
pub fn declare_scalars(kernel: &mut Kernel) {
    kernel.out.line(format!("__shared__ u64 {NAME}_scalars[{MAX_SCALARS}];"));
    kernel.scalars = Some(Vec::new());
}

/// What to write in place of `source`, which loads a parameter.
pub fn keep_scalar(kernel: &mut Kernel, ty: Scalar, source: String) -> String {
    let Some(scalars) = kernel.scalars.as_mut().filter(|kept| kept.len() < MAX_SCALARS) else {
        return source;
    };
    let scalar = (register_type(ty), source);
    let number = scalars.iter().position(|own| *own == scalar).unwrap_or(scalars.len());
    scalars.extend((number == scalars.len()).then_some(scalar));
    place(register_type(ty), number)
}

fn place(ty: Scalar, number: usize) -> String {
    format!("*({ty} *)&{NAME}_scalars[{number}]")
}

/// Declares a copy of each table that `functions` index by a value that varies, while there is room.
pub fn declare<'a>(kernel: &mut Kernel, functions: impl Iterator<Item = &'a Function>) {
    let mut room = MAX_BYTES;
    for function in functions {
        for inst in function.computed() {
            let Op::Load(memory) = inst.op else { continue };
            let Some((ty, len)) = extent(kernel, memory) else { continue };
            let (ty, number) = (register_type(ty), kernel.tables.len());
            if function.constant(inst.args()[0]).is_none()
                && !kernel.tables.contains(&memory)
                && len * ty.size() <= room
            {
                kernel.out.line(format!("__shared__ {ty} {NAME}_table{number}[{len}];"));
                kernel.tables.push(memory);
                room -= len * ty.size();
            }
        }
    }
}

/// The type and number of its items, if `memory` is a table of fixed length.
pub fn extent(kernel: &Kernel, memory: Memory) -> Option<(Scalar, usize)> {
    let values = match memory {
        Memory::Param(param) => &kernel.config.model.params[param.index()].default,
        Memory::Lookup(lookup) => &kernel.config.model.lookups[lookup.index()],
        _ => return None,
    };
    Some((values.scalar(), values.len()))
}

/// The whole block must get here.
pub fn fill(kernel: &mut Kernel) {
    for (number, memory) in kernel.tables.clone().into_iter().enumerate() {
        let Some((ty, len)) = extent(kernel, memory) else { continue };
        let array = match memory {
            Memory::Param(param) => {
                format!("{} + {}", kernel.argument(Argument::Control), kernel.config.control.offset(param))
            }
            Memory::Lookup(lookup) => {
                kernel.needs.lookups.insert(lookup);
                format!("lookup{}", lookup.index())
            }
            _ => continue,
        };
        kernel.out.line(format!(
            "for (u32 item = threadIdx.x; item < {len}; item += blockDim.x) {NAME}_table{number}[item] = load_{ty}({array}, item);"
        ));
    }
    let scalars = kernel.scalars.take().unwrap_or_default();
    for (number, (ty, source)) in scalars.iter().enumerate() {
        kernel.out.line(format!("if (threadIdx.x == 0) {} = {source};", place(*ty, number)));
    }
    kernel.out.lines(if kernel.tables.is_empty() && scalars.is_empty() { "" } else { "__syncthreads();" });
}
