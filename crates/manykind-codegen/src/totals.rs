//! The totals and the changing parameters in memory: how code reads them, adds to them, and merges their stripes.

use manykind_ir::exact_sum::DIGITS;
use manykind_ir::{Memory, ParamId, Scalar, Total, TotalId, TotalKind};
use manykind_plan::{TotalPlace, Work};

use crate::arguments::Argument;
use crate::dialect::Header;
use crate::entry;
use crate::expression::Calls;
use crate::kernel::Kernel;
use crate::partials::Partial;

fn about<'a>(kernel: &mut Kernel<'a>, id: TotalId) -> (&'a Total, &'a TotalPlace, String) {
    kernel.needs.headers.extend([Header::Sums, Header::Totals]);
    kernel.needs.headers.extend((!kernel.partials.is_empty()).then_some(Header::Partials));
    (
        &kernel.config.model.totals[id.index()],
        kernel.config.totals.place(id),
        kernel.argument(Argument::Totals),
    )
}

/// The address of the words of the value with this flat index.
pub fn own_words(kernel: &mut Kernel, id: TotalId, value: &str) -> String {
    let (total, place, block) = about(kernel, id);
    format!("{block} + {} + (u64)({value}) * {}", place.words.start, total.width())
}

/// The same in the thread's stripe.
pub fn stripe_words(kernel: &mut Kernel, id: TotalId, value: &str) -> String {
    let (total, TotalPlace { first_stripe, stripes, stride, .. }, block) = about(kernel, id);
    format!(
        "{block} + {first_stripe} + MK_STRIPE % {stripes} * {stride} + (u64)({value}) * {}",
        total.width()
    )
}

fn flat_index(total: &Total, [component, row]: [&str; 2]) -> String {
    if total.is_bins() {
        format!("(u64){component} * {} + {row}", total.rows())
    } else {
        component.to_owned()
    }
}

/// The flag that says that a component is as good as empty, in a control function that can set it.
fn flag(kernel: &mut Kernel, id: TotalId, component: &str) -> Option<String> {
    let Work::Control(control) = kernel.job.work else { return None };
    let (_, place, block) = about(kernel, id);
    let flags = place.flags.filter(|_| kernel.config.emptied_after(control).contains(&id))?;
    Some(format!("{block}[{flags} + {component}]"))
}

/// Empties a component. Each of several threads takes the words from `first` upwards, `stride` apart.
pub fn empty_now(kernel: &mut Kernel, id: TotalId, component: &str, [first, stride]: [&str; 2]) -> String {
    let total = about(kernel, id).0;
    let words = own_words(kernel, id, &flat_index(total, [component, "0"]));
    format!("empty_words({words}, {first}, {}, {stride})", total.rows() * total.width())
}

pub fn empty(kernel: &mut Kernel, id: TotalId, component: &str) -> String {
    flag(kernel, id, component)
        .map_or_else(|| empty_now(kernel, id, component, ["0", "1"]), |flag| flag + " = 1")
}

/// What a `Max` or a `Min` keeps the greatest of: a float, or the key of an integer.
pub fn rising(total: &Total, calls: Calls, value: &str) -> String {
    let (ty, is_min) = (total.leaf.ty, total.kind == TotalKind::Min);
    if ty.is_float() {
        return if is_min { calls.call("neg", ty, &[value]) } else { value.to_owned() };
    }
    calls.call(
        "xor",
        Scalar::U64,
        &[&calls.cast(ty, Scalar::U64, value), &calls.number(Scalar::U64, key_bits(total))],
    )
}

/// The bits in which an integer and its key differ.
fn key_bits(total: &Total) -> i128 {
    let sign = u64::from(total.leaf.ty.is_signed()) << 63;
    (if total.kind == TotalKind::Min { !sign } else { sign }).into()
}

/// The C expression that adds one scalar straight to memory.
pub fn add(kernel: &mut Kernel, id: TotalId, at: [&str; 2], value: &str) -> String {
    let ((total, place, _), calls) = (about(kernel, id), Calls::SCALAR);
    // What is handed in to a stripe does not carry, so nothing else may fill its words.
    let (config, work) = (kernel.config, kernel.job.work);
    let is_striped = !config.phases_of(work).is_empty()
        && place.stripes > 0
        && !(total.is_float_sum() && Partial::has_any(config, work, id));
    let words = if is_striped { stripe_words } else { own_words }(kernel, id, &flat_index(total, at));
    let (ty, rising) = (total.leaf.ty, rising(total, calls, value));
    let added = match total.kind {
        TotalKind::Sum if ty.is_float() => format!("add_float({words}, {value})"),
        TotalKind::Sum => format!("add_shared({words}, {})", calls.cast(ty, Scalar::U64, value)),
        TotalKind::Bins { .. } => format!("add_carrying({words}, 1, (i64){value})"),
        _ if ty.is_float() => format!("add_key({words}, key_of_f64({rising}))"),
        _ => format!("add_key({words}, {rising})"),
    };
    match flag(kernel, id, at[0]) {
        Some(flag) => {
            format!("{flag} ? {} : (void)0, {flag} = 0, {added}", empty_now(kernel, id, at[0], ["0", "1"]))
        }
        None => added,
    }
}

/// One value of a parameter or of a table, as the unsigned integer that it is stored as.
pub fn setting(kernel: &mut Kernel, number: usize, [component, row]: [&str; 2]) -> String {
    let (config, leaf) = (kernel.config, kernel.config.model.setting(number));
    let start = match number.checked_sub(config.model.params.len()) {
        Some(column) => kernel.argument(Argument::Column(manykind_ir::ColumnId::new(column))),
        None => format!(
            "{} + {}",
            kernel.argument(Argument::Control),
            config.control.offset(ParamId::new(number))
        ),
    };
    format!("(({} *)({start}))[{row} * {} + {component}]", leaf.ty.unsigned(), leaf.components())
}

/// The C expression for one scalar of a total or a setting.
pub fn load(kernel: &mut Kernel, memory: Memory, at: [&str; 2]) -> String {
    let calls = Calls::SCALAR;
    let id = match memory {
        Memory::Total(id) | Memory::IsSome(id) => id,
        Memory::Setting(number) => {
            return calls.of_bits(kernel.config.model.setting(number).ty, &setting(kernel, number, at));
        }
        _ => return String::new(),
    };
    let total = about(kernel, id).0;
    let words = own_words(kernel, id, &flat_index(total, at));
    match (memory, &total.kind) {
        (Memory::IsSome(_), TotalKind::Max | TotalKind::Min) => format!("({words})[1] != 0"),
        (Memory::IsSome(_), _) => "true".to_owned(),
        _ => {
            flag(kernel, id, at[0]).map_or_else(String::new, |flag| flag + " ? 0 : ")
                + &read(total, &words, "0")
        }
    }
}

/// The C expression for what [`Total::read`] gives, or else for `empty`.
pub fn read(total: &Total, words: &str, empty: &str) -> String {
    let (ty, calls) = (total.leaf.ty, Calls::SCALAR);
    let extreme = match total.kind {
        TotalKind::Sum if ty.is_float() => {
            return format!("({ty})rounded_sum({words}, {})", ty == Scalar::F32);
        }
        TotalKind::Sum => return calls.cast(Scalar::U64, ty, &format!("*({words})")),
        TotalKind::Bins { .. } => return format!("quanta_in({words})"),
        _ if ty.is_float() => rising(total, calls, &format!("({ty})f64_of_key(*({words}))")),
        _ => calls.cast(
            Scalar::U64,
            ty,
            &format!("*({words}) ^ {}", calls.number(Scalar::U64, key_bits(total))),
        ),
    };
    format!("({words})[1] ? {extreme} : {empty}")
}

/// Each position is one word of a stripe.
pub fn write_merge(kernel: &mut Kernel, phase: usize) {
    entry::open(kernel);
    kernel.out.line(if kernel.is_gpu() {
        "for (u32 position = blockIdx.x * blockDim.x + threadIdx.x, end = position + 1; position < end; position++) {"
    } else {
        "for (u32 position = begin; position < end; position++) {"
    });
    let mut start = 0;
    for id in kernel.config.striped_totals(phase) {
        let (total, TotalPlace { words, first_stripe, stripes, stride, .. }, block) = about(kernel, id);
        let word = format!("(position - {start})");
        let both = format!(
            "{block} + {} + {word}, {block} + {first_stripe} + {word}, {stripes}, {stride}",
            words.start
        );
        let call = match total.kind {
            TotalKind::Max | TotalKind::Min => format!("merge_most({both})"),
            TotalKind::Bins { .. } => format!("merge_sum({both}, 1 - {word} % 2)"),
            _ if total.is_float_sum() => {
                format!("merge_sum({both}, {word} % {} < {} ? 2 : 0)", total.width(), DIGITS - 2)
            }
            TotalKind::Sum => format!("merge_sum({both}, 0)"),
        };
        kernel.out.line(format!("if ({word} < {}) {call};", words.len()));
        start += stride;
    }
    kernel.out.lines("}\n}");
}
