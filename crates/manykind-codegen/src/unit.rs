//! Names kernels, lets jobs with the same code share one, and packs them into files that compile in parallel.

use std::collections::{BTreeSet, HashMap};
use std::mem::{Discriminant, discriminant};

use manykind_ir::{Invalid, LookupId, Model};
use manykind_plan::{Branching, Config, Domain, Job, TileClass, Tiling, Tuning, Work};
use rayon::prelude::*;

use crate::arguments::Argument;
use crate::by_lane::ByLane;
use crate::dialect::Dialect;
use crate::dispatch::virtual_call;
use crate::kernel::{Kernel, NAME, Needs};
use crate::writer::without_comments;

/// Starting a compiler costs about as much as compiling this many bytes, so smaller kernels share a file.
const UNIT_BYTES: usize = 24_000;

/// One file to compile.
pub struct Unit {
    pub source: String,
    /// Whether the compiler must make a jump table of each `switch`.
    pub forces_tables: bool,
}

/// How to launch one job.
#[derive(Clone)]
pub struct Entry {
    pub unit: usize,
    pub name: String,
    /// The words of the kernel's one struct parameter.
    pub arguments: Vec<Argument>,
    /// On the GPU: threads per block, and shared memory beyond what the code declares.
    pub block: usize,
    pub shared_bytes: usize,
    /// Whether the struct is too long for a parameter, so that the kernel takes its address in device memory.
    pub is_by_address: bool,
}

pub struct Sources {
    pub units: Vec<Unit>,
    /// One for each job, in their order.
    pub entries: Vec<Entry>,
    pub by_lane: BTreeSet<ByLane>,
}

/// The kernels of one unit.
struct Group<'a> {
    dialect: Dialect,
    /// `init`, regrouping and control functions have files of their own, which other plans then find in the cache.
    work: Discriminant<Work>,
    text: String,
    needs: Vec<&'a Needs>,
}

/// With `one_file`, kernels of one dialect go in one unit however large they are.
pub fn generate(config: &Config, jobs: &[Job], one_file: bool) -> Result<Sources, Invalid> {
    // An object's vtable lies in the file that made the object.
    let one_file = one_file || config.method().branching == Branching::Vtable;
    let kernels: Vec<_> = jobs.par_iter().map(|job| Kernel::write(config, job)).collect::<Result<_, _>>()?;
    let mut groups: Vec<Group> = Vec::new();
    let mut shared: HashMap<(Dialect, String), Entry> = HashMap::new();
    let mut entries = Vec::new();
    for (job, (text, needs)) in jobs.iter().zip(&kernels) {
        let is_beside_phases = matches!(job.work, Work::Merge(_) | Work::Control(_) | Work::Finish(_));
        let (dialect, work) =
            (needs.dialect, discriminant(if is_beside_phases { &Work::Hoist } else { &job.work }));
        let entry = shared.entry((dialect, without_comments(text))).or_insert_with(|| {
            let has_room = |group: &Group| {
                group.dialect == dialect
                    && (one_file
                        || group.work == work
                            && job.work != Work::Pass
                            && group.text.len() + text.len() <= UNIT_BYTES)
            };
            let unit = groups.iter().position(has_room).unwrap_or_else(|| {
                groups.push(Group { dialect, work, text: String::new(), needs: Vec::new() });
                groups.len() - 1
            });
            let name = name(&config.model, job);
            groups[unit].text += &format!("\n{}", text.replace(NAME, &name));
            groups[unit].needs.push(needs);
            let (arguments, block) =
                (needs.arguments.iter().copied().collect(), Tuning::of(config, job).block);
            Entry {
                unit,
                name,
                arguments,
                block,
                shared_bytes: needs.shared_bytes,
                is_by_address: needs.is_by_address(config),
            }
        });
        entries.push(entry.clone());
    }
    let units = groups.iter().map(|group| unit(config, jobs, group)).collect();
    Ok(Sources {
        units,
        entries,
        by_lane: kernels.iter().flat_map(|(_, needs)| &needs.by_lane).copied().collect(),
    })
}

/// The numbers make a name unique; the user's words, reduced to ASCII, make it readable in a profiler.
fn name(model: &Model, job: &Job) -> String {
    let plain = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).take(40).collect::<String>();
    match (job.work, job.domain) {
        (Work::Classify, _) => "mk_classify".to_owned(),
        (Work::Digest, Domain::Kind(kind)) => format!("mk_digest_{kind}"),
        (Work::Digest, _) => "mk_digest".to_owned(),
        (Work::Init, _) => "mk_init".to_owned(),
        (Work::Control(control), _) => {
            format!("mk_control{control}_{}", plain(&model.controls[control].name))
        }
        (Work::Finish(control), _) => format!("mk_finish{control}"),
        (Work::Merge(phase), _) => format!("mk_merge{phase}"),
        (Work::Tabulate(table), _) => format!("mk_tabulate{table}"),
        (Work::Hoist, _) => "mk_hoist".to_owned(),
        (Work::Survey, _) => "mk_survey".to_owned(),
        (Work::Pass, Domain::Tiles(Tiling { class: Some(TileClass::Special), .. })) => {
            "mk_pass_special".to_owned()
        }
        (Work::Pass, _) => "mk_pass".to_owned(),
        (Work::Regroup(pass), _) => format!("mk_{pass:?}").to_lowercase(),
        (Work::Phase(phase), Domain::Kind(kind) | Domain::Segment(kind)) => {
            format!("mk_{phase}_{}_{kind}_{}", plain(&model.phases[phase].name), plain(&model.kinds[kind]))
        }
        (Work::Phase(phase), _) => format!("mk_{phase}_{}", plain(&model.phases[phase].name)),
    }
}

fn unit(config: &Config, jobs: &[Job], group: &Group) -> Unit {
    let (model, branching, mut source) = (&config.model, config.method().branching, group.dialect.preamble());
    for header in group.needs.iter().flat_map(|needs| &needs.headers).collect::<BTreeSet<_>>() {
        source += &header.text(group.dialect);
    }
    for lookup in group.needs.iter().flat_map(|needs| &needs.lookups).collect::<BTreeSet<&LookupId>>() {
        let values = &model.lookups[lookup.index()];
        let bits: Vec<String> = (0..values.len()).map(|index| format!("{:#x}", values.bits(index))).collect();
        let rows: Vec<String> = bits.chunks(8).map(|row| row.join(", ")).collect();
        // Padded, because a vector reads narrow items as whole words, and a table a register at a time.
        source += &format!(
            "\nMK_CONSTANT {} lookup{}[{} + 15] = {{\n  {}}};\n",
            values.scalar().unsigned(),
            lookup.index(),
            values.len(),
            rows.join(",\n  ")
        );
    }
    if branching == Branching::Vtable {
        source += &virtual_call::classes(config, jobs);
    }
    Unit {
        source: source + &group.text,
        forces_tables: branching == Branching::JumpTable && group.text.contains("switch ("),
    }
}
