//! What the header's fixed code must be told of one model and plan: its sizes, its fields' places, and its faults.

use manykind_ir::{FaultId, FaultSite, FieldId, Notation, ParamId, Part, Piece, Slot};
use manykind_plan::{Address, Buffer, Config, ControlBlock, Expr, Layout, Operator, Packet, capacity_of};

use super::launches::{braced, print};
use super::names::quoted;
use super::types::{Types, scalar_name};
use super::values::Leaf;
use super::{Request, has_lists};
use crate::LaunchPlan;
use crate::fault::{FAULT_BITS, FAULT_RECORD_WORDS};
use crate::launch_plan::Command;
use crate::writer::Writer;

pub fn write_constants(out: &mut Writer, request: &Request, plan: &LaunchPlan, kernels: usize) {
    let (config, model, control) = (request.config, &request.config.model, &request.config.control);
    let numbers = [
        ("KINDS", model.kinds.len()),
        ("AXES", model.edges.as_ref().map_or(0, Vec::len)),
        ("PARAMS", model.params.len()),
        ("COLUMNS", model.columns.len()),
        ("TOTALS", model.totals.len()),
        ("TOTAL_WORDS", config.totals.words),
        // No fault has this number if the model cannot stop.
        ("STOP", model.stop.map_or(model.faults.len(), FaultId::index)),
        ("STEP_OFFSET", ControlBlock::STEP),
        ("SEED_OFFSET", ControlBlock::SEED),
        ("PARAMS_OFFSET", ControlBlock::SEED + 8),
        ("HOISTED_OFFSET", control.hoisted_offset(0)),
        // The prologue's element has its kind after the results.
        ("CONTROL_BYTES", control.hoisted_offset(config.program.hoisted.work().1.len() + 1)),
        ("FAULT_BITS", FAULT_BITS as usize),
        ("FAULT_WORDS", FAULT_RECORD_WORDS),
        ("PLAN_KERNELS", kernels),
        ("STEPS_PER_PASS", plan.steps_per_pass as usize),
        ("LONGEST_GRAPH", plan.longest_recording(0) as usize),
    ];
    let truths = [
        ("HAS_POOLS", config.plan.layout == Layout::Pools),
        ("HAS_LISTS", has_lists(config)),
        ("HAS_CHECKS", request.is_checked.contains(&true)),
        ("HAS_CONTROLS", !model.controls.is_empty()),
        ("HAS_OBJECTS", config.plan.layout == Layout::Objects),
    ];
    out.lines(&format!("using u64 = std::uint64_t;\nusing Index = {};\n\n", scalar_name(config.index)));
    numbers.iter().for_each(|(name, number)| out.line(format!("constexpr u64 {name} = {number};")));
    truths.iter().for_each(|(name, truth)| out.line(format!("constexpr bool {name} = {truth};")));
    let part = |part| format!("{{{}, {}}}", quoted(model.part_name(part)), matches!(part, Part::Control(_)));
    let parts = braced(model.parts().into_iter().map(part));
    out.line(format!("constexpr struct {{ const char *name; bool is_control; }} PARTS[] = {parts};"));
    let param = |(number, param): (usize, &manykind_ir::Param)| {
        braced([control.offset(ParamId::new(number)), param.leaf.ty.size(), param.leaf.components()])
    };
    out.line(format!(
        "constexpr struct {{ u64 offset, size, width; }} PARAM_TYPES[PARAMS + 1] = {};",
        braced(model.params.iter().enumerate().map(param))
    ));
    let column = |manykind_ir::Column { leaf, table, .. }: &manykind_ir::Column| {
        braced([leaf.ty.size(), leaf.ty.size() * leaf.components(), table.index()])
    };
    out.line(format!(
        "constexpr struct {{ u64 scalar_bytes, row_bytes, table; }} COLUMN_TYPES[COLUMNS + 1] = {};",
        braced(model.columns.iter().map(column))
    ));
    let changing = model.changing();
    let setting = |(number, (only, checked)): (usize, (&bool, &bool))| {
        format!(
            "{{{}, {only}, {checked}, {}}}",
            quoted(&model.setting(number).name),
            changing.contains(&number)
        )
    };
    out.line(format!(
        "constexpr struct {{ const char *name; bool is_only_for_init, is_checked, changes; }} SETTINGS[PARAMS + COLUMNS + 1] = {};",
        braced(request.is_only_for_init.iter().zip(&request.is_checked).enumerate().map(setting))
    ));
    out.lines(
        "\n// One allocation, with `bytes` for each element of the grid, or of the kind `pool` if that is not negative.
        // The packets of `group` elements lie side by side, or those of all if it is 0.
        // If it `alternates`, a pass leaves the state in the other of its two buffers.
        struct Region {\nunsigned bytes, group;\nint pool;\nbool alternates;\n};\nconstexpr Region REGIONS[] = {",
    );
    for (number, region) in config.storage.regions.iter().enumerate() {
        let (group, pool) = (region.group.unwrap_or(0), region.pool.map_or(-1, |kind| kind as isize));
        let swaps = |own: &&Command| matches!(own, Command::Swap(one, _) if *one == Buffer::Region(number));
        let alternates = plan.step.iter().filter(swaps).count() % 2 == 1;
        out.line(format!("{{{}, {group}, {pool}, {alternates}}},", region.bytes));
    }
    out.line("};");
}

pub fn write_places(out: &mut Writer, config: &Config, types: &Types) {
    let (model, storage) = (&config.model, &config.storage);
    let of = |value, ty| types.leaves(ty).into_iter().map(move |leaf| (value, leaf));
    let mut kinds = of("kinds", &model.schema.kinds);
    let leaves: Vec<_> =
        kinds.next().into_iter().chain(of("shared", &model.schema.shared)).chain(kinds).collect();
    let write = |out: &mut Writer, Slot { field, component }, Address { packet, within }| {
        let (value, leaf) = &leaves[FieldId::index(field)];
        if !model.is_long(field) {
            let place = braced([packet.region, packet.offset, packet.size, within]);
            out.line(format!("move({value}{}, {place});", leaf.paths()[component as usize]));
        } else if component == 0 {
            let (about, Packet { region, offset, size, .. }) = (&model.field(field).leaf, packet);
            out.line(format!("for (unsigned item = 0; item < {}; item++) {{", about.components()));
            let path = leaf.path_of("item", &about.axes);
            out.lines(&format!(
                "move({value}{path}, {{{region}, {offset} + item * {size}, {size}, 0}});\n}}"
            ));
        }
    };
    out.lines(
        "\ntemplate <class Move> static __device__ void each_field(Kinds &kinds, Shared &shared, const Move &move) {",
    );
    // Fields come in the model's order, so a pool's shared ones take those after them into each case.
    let is_common =
        |&slot: &Slot| model.field(slot.field).owner.is_none() && storage.common_address(slot).is_some();
    let common = model.slots_of(0).take_while(is_common).count();
    model.slots_of(0).take(common).for_each(|slot| write(out, slot, storage.address(0, slot)));
    out.line("switch (kinds.kind) {");
    for (kind, variant) in types.named(&model.schema.kinds).variants.iter().enumerate() {
        out.line(format!("case Kinds::Kind::{}: {{", variant.name));
        if config.plan.layout == Layout::Objects {
            let region = storage.regions.len() - 1;
            out.line(format!("move.construct((kernels::plan::mk_kind{kind} *)nullptr, {region});"));
        }
        for slot in model.slots_of(kind).skip(common) {
            write(out, slot, storage.address(kind, slot));
        }
        out.line("} break;");
    }
    out.lines("}\n}");
}

pub fn write_encoder(out: &mut Writer, config: &Config, types: &Types) {
    let indices = capacity_of(Expr::ELEMENTS).apply(Operator::Mul, config.widest_row);
    out.lines(&format!("\ninline u64 indices_needed(const Resources &r) {{ return {}; }}", print(&indices)));
    out.lines("\ninline Encoded encode(const Params &params) {\nEncoded encoded;");
    let (mut params, mut columns) = (config.model.params.iter().enumerate(), 0..);
    for leaf in types.leaves(&config.model.schema.params) {
        if let Leaf::Table(path, row) = &leaf {
            out.line(format!("encoded.rows.push_back(params{path}.size());"));
            out.line(format!("for (const auto &row : params{path}) {{"));
            for (leaf, column) in row.iter().zip(&mut columns) {
                leaf.paths()
                    .iter()
                    .for_each(|path| out.line(format!("encoded.append({column}, row{path});")));
            }
            out.line("}");
        } else if let Some((number, param)) = params.next() {
            let start = config.control.offset(ParamId::new(number));
            for (path, offset) in leaf.paths().iter().zip((start..).step_by(param.leaf.ty.size())) {
                out.line(format!("encoded.put({offset}, params{path});"));
            }
        }
    }
    out.lines("return encoded;\n}");
    write_decoder(out, config, types);
}

/// The reverse, for the settings that control functions change.
fn write_decoder(out: &mut Writer, config: &Config, types: &Types) {
    let (model, changing) = (&config.model, config.model.changing());
    out.line("inline void decode_changing([[maybe_unused]] const Encoded &encoded, [[maybe_unused]] Params &params) {");
    let (mut params, mut columns, mut tables) = (0.., 0.., 0..);
    for leaf in types.leaves(&model.schema.params) {
        if let Leaf::Table(path, row) = &leaf {
            let (table, own) = (tables.next().unwrap_or(0), Vec::from_iter(row.iter().zip(&mut columns)));
            for (leaf, column) in
                own.into_iter().filter(|own| changing.contains(&(model.params.len() + own.1)))
            {
                out.line(format!("params{path}.resize(encoded.rows[{table}]);"));
                out.line(format!("for (u64 at = 0; at < encoded.rows[{table}]; at++) {{"));
                out.line(format!("decltype(params{path})::value_type row = params{path}[at];"));
                for (item, path) in leaf.paths().iter().enumerate() {
                    out.line(format!(
                        "take(row{path}, encoded.columns[{column}].data(), at * {} + {item});",
                        leaf.paths().len()
                    ));
                }
                out.lines(&format!("params{path}[at] = row;\n}}"));
            }
        } else if let Some(number) = params.next().filter(|number| changing.contains(number)) {
            let start = config.control.offset(ParamId::new(number));
            for (item, path) in leaf.paths().iter().enumerate() {
                out.line(format!("take(params{path}, encoded.control.data() + {start}, {item});"));
            }
        }
    }
    out.line("}");
}

pub fn write_faults(out: &mut Writer, request: &Request) {
    out.lines(
        "\n// A fault's file, line and message.
        inline std::tuple<std::string, int, std::string> describe_fault(u64 fault, const u64 *shown) {\nswitch (fault) {",
    );
    for (number, site) in request.config.model.faults.iter().enumerate() {
        out.line(format!("case {number}: return {{{}, {}}};", place(request, site), message(site)));
    }
    out.lines("}\nreturn {};\n}");
}

/// The file and the line of a fault, as two arguments.
pub fn place(request: &Request, site: &FaultSite) -> String {
    let (file, line) = (request.locate)(site.span.start);
    format!("{}, {line}", quoted(&file))
}

/// A C++ expression, which takes its values from `shown`.
pub fn message(site: &FaultSite) -> String {
    site.message.iter().fold("std::string()".to_owned(), |text, own| format!("{text} + {}", piece(own)))
}

fn piece(piece: &Piece) -> String {
    let (position, ty, style) = match *piece {
        Piece::Text(ref text) => return quoted(text),
        Piece::Value { position, ty, style } => (position, ty, style),
    };
    let (letter, prefix) = match style.notation {
        Notation::Display | Notation::Debug => (' ', ""),
        Notation::LowerExp => ('e', ""),
        Notation::UpperExp => ('E', ""),
        Notation::LowerHex => ('x', "\"0x\" + "),
        Notation::UpperHex => ('X', "\"0x\" + "),
        Notation::Octal => ('o', "\"0o\" + "),
        Notation::Binary => ('b', "\"0b\" + "),
    };
    let (prefix, precision) =
        (if style.has_prefix { prefix } else { "" }, style.precision.map_or(-1, |digits| digits as i64));
    format!("{prefix}show<{}>(shown[{position}], '{letter}', {precision})", scalar_name(ty))
}
