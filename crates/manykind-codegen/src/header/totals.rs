//! How a header reads the totals, on the host.

use manykind_ir::{Model, Scalar, TotalId, TotalKind};
use manykind_plan::Config;

use super::launches::braced;
use super::names::quoted;
use crate::dialect::{Dialect, Header, literal};
use crate::totals::read;
use crate::writer::Writer;

/// Code for the namespace `host`. `value_of` is the value with a flat index, in one total's words.
pub fn readers(model: &Model) -> String {
    let mut out = Writer::default();
    out.lines("\ntemplate <class T> T value_of(u64 total, const u64 *words, u64 value) {\nswitch (total) {");
    for (number, total) in model.totals.iter().enumerate() {
        let (ty, words) = (total.leaf.ty, format!("words + value * {}", total.width()));
        let mut value = read(total, &words, &literal(ty, total.empty()));
        out.line(format!("case {number}: {{"));
        if let TotalKind::Bins { quanta, .. } = &total.kind {
            let quanta = braced((0..quanta.len()).map(|item| literal(Scalar::F64, quanta.bits(item))));
            out.line(format!("static const f64 quanta[] = {quanta};"));
            value = format!("mul_f64({value}, quanta[value / {}])", total.rows());
        }
        out.lines(&format!("return T({value});\n}}"));
    }
    out.lines("}\nreturn T();\n}");
    [Header::Sums.text(Dialect::C), Header::Totals.text(Dialect::C), out.finish()].concat()
}

pub fn write_table(out: &mut Writer, config: &Config) {
    let row = |(number, total): (usize, &manykind_ir::Total)| {
        let words = &config.totals.place(TotalId::new(number)).words;
        format!(
            "{{{}, {}, {}, {}}}",
            quoted(&total.leaf.name),
            words.start,
            words.len(),
            words.len() / total.width()
        )
    };
    out.line(format!(
        "constexpr struct {{ const char *name; u64 start, words, values; }} TOTAL_TYPES[TOTALS + 1] = {};",
        braced(config.model.totals.iter().enumerate().map(row))
    ));
    if config.model.totals.is_empty() {
        out.line("template <class T> T value_of(u64, const unsigned long long *, u64) { return T(); }");
    } else {
        out.line("using host::value_of;");
    }
}
