//! A plan as one CUDA C++ header that needs only the CUDA runtime.
//!
//! It holds the model's types, the same kernels as a run, and the fixed code of `include/header`, which runs the
//! printed launch plan.

mod derive;
mod glue;
mod launches;
mod names;
mod prologue;
mod totals;
mod types;
mod values;
mod view;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use manykind_ir::{Inputs, Invalid, Model, Type};
use manykind_plan::{Buffer, Config, KindStats, Plan, Schedule, Stage, Work};

use crate::dialect::Dialect;
use crate::writer::Writer;
use launches::{Kernels, braced};
use names::{Scope, may_be_a_macro, quoted};
use types::{Form, Types};
use values::Values;

const INCLUDES: [&str; 14] = [
    "cuda_runtime.h",
    "algorithm",
    "charconv",
    "cstddef",
    "cstdint",
    "cstring",
    "limits",
    "map",
    "memory",
    "string",
    "tuple",
    "type_traits",
    "utility",
    "vector",
];

const ENGINE_START: &str = "
namespace engine {

using model::Error;
using model::Setup;
using Kinds = model::Roles::KindsType;
using Shared = model::Roles::SharedType;
using Params = model::Roles::ParamsType;
";

pub struct Request<'a> {
    pub config: &'a Config,
    /// Of the likeliest map. Only the kinds in it get code.
    pub stats: &'a KindStats,
    /// The defaults of the header's `Setup`, and what `derive` makes of them. The shape may be empty.
    pub inputs: &'a Inputs,
    pub derived: &'a Inputs,
    /// For each of [`Inputs::settings`]: whether only `init` reads it, and whether the assertions of `init` do.
    pub is_only_for_init: Vec<bool>,
    pub is_checked: Vec<bool>,
    /// One that [`header_namespace`] leaves as it is.
    pub namespace: &'a str,
    /// The name of the maths mode.
    pub math: &'a str,
    /// The name of the model.
    pub file: &'a str,
    /// The file and the line of an offset in the model's text.
    pub locate: &'a dyn Fn(usize) -> (String, usize),
}

/// The nearest name to `wish` that a header's namespace can have.
pub fn header_namespace(wish: &str) -> String {
    let plain: String = wish.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    Scope::new("").claim(if plain.is_empty() { "model" } else { &plain })
}

pub fn header(request: &Request) -> Result<String, Invalid> {
    let Request { config, namespace, math, .. } = request;
    let schedule = Schedule::new(config, request.stats);
    let mut kernels = Kernels::default();
    let plan = kernels.add("plan", config, &schedule)?;
    // It finds the kinds for a plan that lists them, and repeats the assertions of `init`.
    let classify = (has_lists(config) || request.is_checked.contains(&true))
        .then(|| Schedule::once(Stage::over_grid(Work::Classify)))
        .map(|schedule| kernels.add("classify", &Config::new(config, Plan::PLAIN), &schedule))
        .transpose()?;
    let prologue = prologue::add(&mut kernels, config, request.derived)?;
    let types = Types::new(&config.model.schema);

    let (mut constants, mut glue) = (Writer::default(), Writer::default());
    glue::write_constants(&mut constants, request, &plan, kernels.entries.len());
    totals::write_table(&mut constants, config);
    glue::write_places(&mut glue, config, &types);
    glue::write_encoder(&mut glue, config, &types);
    glue::write_faults(&mut glue, request);
    derive::write(&mut glue, request);
    kernels.write(&mut glue, &plan, classify.as_ref(), prologue.as_ref());
    view::write_tables(&mut glue, config);
    let mut references = Writer::default();
    view::write_references(&mut references, &types);
    let body = [
        interface(request, &types),
        "\n// Generated code has unused functions and values, of which no compiler need warn.\n#pragma GCC system_header\n".to_owned(),
        enclose("kernels", &(Dialect::Cuda.preamble() + &kernels.text)),
        host_operations(&config.model),
        ENGINE_START.to_owned(),
        constants.finish() + "\n",
        include_str!("../../include/header/resources.cuh").to_owned(),
        glue.finish(),
        include_str!("../../include/header/view.cuh").to_owned(),
        references.finish(),
        include_str!("../../include/header/kernels.cuh").to_owned(),
        include_str!("../../include/header/engine.cuh").to_owned(),
        include_str!("../../include/header/simulation.cuh").to_owned(),
    ]
    .concat();

    // Two headers of one name then never share a symbol, if different files include them.
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    let unique = format!("manykind_{namespace}_{:08x}", hasher.finish() as u32);
    let hidden: Vec<&str> = types.all_names().into_iter().filter(|name| may_be_a_macro(name)).collect();
    let hide: String =
        hidden.iter().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")).collect();
    let restore: String = hidden.iter().map(|name| format!("#pragma pop_macro(\"{name}\")\n")).collect();
    let includes: String = INCLUDES.iter().map(|name| format!("#include <{name}>\n")).collect();
    let (file, plan, version) = (quoted(request.file), config.plan, env!("CARGO_PKG_VERSION"));
    let tables = if kernels.forces_tables { " --jump-table-density=0" } else { "" };
    Ok(format!(
        "// The model {file} under the plan {plan}, with {math} maths. Written by manykind {version}.
//
//   manykind::{namespace}::Setup setup;
//   manykind::{namespace}::Simulation simulation;
//   if (auto error = simulation.create(setup, labels, stream)) puts(error.message.c_str());
//
// For the same bits and code as `manykind run`, build with `nvcc -std=c++17 --fmad=false{tables}`,
// and without --use_fast_math or --ftz=true. The interface comes first, then the kernels, then the code that runs them.

#pragma once

{includes}{hide}
namespace {unique} {{
{body}
}}  // namespace {unique}
{restore}
namespace manykind {{
namespace {namespace} = ::{unique}::model;
}}
"
    ))
}

/// What `derive` and the readers of totals call, which is the CPU's code.
fn host_operations(model: &Model) -> String {
    let readers = if model.totals.is_empty() { String::new() } else { totals::readers(model) };
    if model.derive.is_none() && readers.is_empty() {
        readers
    } else {
        enclose("host", &(Dialect::C.preamble() + &readers))
    }
}

/// Whether the host lists the elements of each kind.
fn has_lists(config: &Config) -> bool {
    config.buffers().iter().any(|(buffer, _)| matches!(buffer, Buffer::List(_)))
}

/// All that a user needs to read.
fn interface(request: &Request, types: &Types) -> String {
    let (schema, inputs, mut out) = (types.schema, request.inputs, Writer::default());
    let [kinds, shared, params] = [&schema.kinds, &schema.shared, &schema.params].map(|ty| types.spell(ty));
    let mut values = Values::new(types, inputs);
    let (members, whole) = match &schema.params {
        ty @ Type::Declared(_) if types.named(ty).form == Form::Struct => {
            (values.fields(&types.named(ty).variants[0], 0), "{}".to_owned())
        }
        ty => (Vec::new(), values.value(ty, 0)),
    };
    types.write(&mut out, &members);
    out.lines(&format!(
        "\nstruct Setup {{
        // The last axis is contiguous.
        std::vector<std::size_t> shape = {};",
        braced(&inputs.shape)
    ));
    out.line(format!("{params} params = {whole};"));
    out.lines(&format!(
        "std::uint64_t seed = {}u;
        // The number of the first step, for a run that goes on from another.
        std::uint64_t first_step = 0;
        // What `Simulation::save` has noted of the totals, and of the parameters that change.
        std::vector<char> saved;
        // Whether a kernel may give an element another kind, through a view. Each call of `step` then has more to do.
        bool view_changes_kinds = false;\n}};\n\n",
        inputs.seed
    ));
    let fixed = include_str!("../../include/header/interface.cuh");
    let fixed = fixed.replace("$Kinds", &kinds).replace("$Shared", &shared).replace("$Params", &params);
    let types = out.finish();
    format!(
        "\nnamespace engine {{\nclass Engine;\nclass View;\n}}\n\nnamespace model {{\n{types}{fixed}\n}}  // namespace model\n"
    )
}

/// The code has no linkage, and leaves no macro behind, so any number of headers and files can hold it.
fn enclose(namespace: &str, text: &str) -> String {
    let defined = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
    let undefine: String =
        defined.collect::<BTreeSet<_>>().iter().map(|name| format!("#undef {name}\n")).collect();
    format!(
        "\nnamespace {namespace} {{\nnamespace {{\n\n{text}\n{undefine}\n}}  // namespace\n}}  // namespace {namespace}\n"
    )
}
