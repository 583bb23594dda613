//! The kernel that fills a tabulation, and the code that finds a value's row in one. tabulation.h does the arithmetic.

use std::collections::BTreeSet;
use std::mem::replace;

use manykind_ir::{Invalid, Tabulation, validate};
use manykind_plan::Work;

use crate::arguments::Argument;
use crate::body::Body;
use crate::dialect::{Dialect, Header, literal};
use crate::kernel::{Kernel, NAME};
use crate::{entry, routines};

/// Defines the function that computes a row, for each table that the job reads or fills.
pub fn write_functions(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (config, job) = (kernel.config, kernel.job);
    let tables = match job.work {
        Work::Tabulate(table) => BTreeSet::from([table]),
        Work::Phase(phase) => {
            job.kinds.iter().flat_map(|&kind| config.program.tables_read(phase, kind)).collect()
        }
        _ => return Ok(()),
    };
    let dialect = if kernel.is_gpu() { Dialect::Cuda } else { Dialect::C };
    let (dialect, is_masked) =
        (replace(&mut kernel.needs.dialect, dialect), replace(&mut kernel.is_masked, false));
    routines::write_for_rows(kernel, tables.iter().map(|&table| &config.program.tabulations[table].function));
    kernel.is_in_row = true;
    for table in tables {
        let Tabulation { ty, function, .. } = &config.program.tabulations[table];
        validate(&config.model, function)?;
        kernel.needs.headers.insert(Header::Tabulation);
        kernel.out.lines(&format!(
            "\nMK_CALLED void {NAME}_row{table}(const {NAME}_args *a, {ty} x, {ty} *values) {{"
        ));
        Body::new(kernel, function, 0).write([]);
        kernel.out.line("}");
    }
    (kernel.needs.dialect, kernel.is_masked, kernel.is_in_row) = (dialect, is_masked, false);
    Ok(())
}

pub fn write_fill(kernel: &mut Kernel, table: usize) -> Result<(), Invalid> {
    write_functions(kernel)?;
    let own @ &Tabulation { ty, rows, columns, .. } = &kernel.config.program.tabulations[table];
    let (entries, width) = (kernel.argument(Argument::Entries(table)), own.width());
    let at = |part: &str| {
        format!(
            "fma_{ty}(({ty})number + ({ty}){part}, {}, {})",
            literal(ty, own.spacing),
            literal(ty, own.low)
        )
    };
    entry::open(kernel);
    kernel.out.lines(&if kernel.is_gpu() {
        format!("const u32 number = blockIdx.x * blockDim.x + threadIdx.x;\nif (number < {rows}) {{")
    } else {
        "for (u32 number = begin; number < end; number++) {".to_owned()
    });
    kernel.out.lines(&format!(
        "Entry_{ty} *const row = (Entry_{ty} *){entries} + number * {width}, middle[{columns}];
        {NAME}_row{table}(a, {}, ({ty} *)row);
        {NAME}_row{table}(a, {}, ({ty} *)middle);
        {NAME}_row{table}(a, {}, ({ty} *)row + 1);
        finish_row_{ty}(row, middle, {columns});
        }}\n}}",
        at("0"),
        at("0.5"),
        at("1")
    ));
    Ok(())
}

/// Defines what [`entry_of`] reads, under names that start with `name`. `x` and `when` are in the kernel's own dialect.
pub fn find_row(kernel: &mut Kernel, table: usize, name: &str, [x, when]: [&str; 2]) {
    let own @ &Tabulation { ty, rows, .. } = &kernel.config.program.tabulations[table];
    let (entries, width, calls) = (kernel.argument(Argument::Entries(table)), own.width(), kernel.calls());
    let number = |bits| calls.spread(ty, &literal(ty, bits));
    let (offset, scale) =
        (calls.call("sub", ty, &[x, &number(own.low)]), ty.encode_float(1.0 / ty.float(own.spacing)));
    let place = calls.call("mul", ty, &[&offset, &number(scale)]);
    let compute = |x: &str, when: &str, spare: &str| {
        format!(
            "for (u32 column = 0; column < {width}; column++) {spare}[column].value = {spare}[column].rise = 0;
            if ({when}) {NAME}_row{table}(a, {x}, ({ty} *){spare});"
        )
    };
    kernel.out.lines(&if calls.is_vector() {
        format!(
            "v{ty} {name}[{width}];
            {{
            const v{ty} x = {x};
            const vbool is_missing = vand_bool({when}, vread_rows_{ty}({name}, {entries}, {rows}, {width}, {place}));
            if (__builtin_expect(vany_bool(is_missing), 0)) MK_EACH_LANE(is_missing) {{
            Entry_{ty} spare[{width}];
            {}
            for (u32 column = 0; column < {width}; column++) MK_LANE({name}[column], lane) = interpolate_{ty}(spare[column], 0);
            }}
            }}",
            compute("MK_LANE(x, lane)", "true", "spare"),
        )
    } else {
        format!(
            "{ty} {name}_part;
            Entry_{ty} {name}_spare[{width}];
            const Entry_{ty} *{name} = find_row_{ty}({entries}, {rows}, {width}, {place}, &{name}_part);
            if (!{name}) {{
            #pragma unroll 1
            {}
            {name} = {name}_spare;
            }}",
            compute(x, when, &format!("{name}_spare"))
        )
    });
}

/// The C expression for a column, in the row that [`find_row`] has called `name`.
pub fn entry_of(kernel: &Kernel, table: usize, name: &str, column: u32) -> String {
    match kernel.calls().is_vector() {
        true => format!("{name}[{column}]"),
        false => format!(
            "interpolate_{}({name}[{column}], {name}_part)",
            kernel.config.program.tabulations[table].ty
        ),
    }
}
