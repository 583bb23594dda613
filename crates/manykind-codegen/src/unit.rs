//! Names kernels, lets jobs with the same code share one, and packs them into files that compile in parallel.

use std::collections::{BTreeSet, HashMap};

use manykind_ir::{Invalid, LookupId, Model};
use manykind_plan::{Blueprint, Domain, Job, Work};
use rayon::prelude::*;

use crate::arguments::Argument;
use crate::by_lane::ByLane;
use crate::kernel::{Code, Kernel, NAME};

/// Starting a compiler costs about as much as compiling this many bytes, so smaller kernels share a file.
const UNIT_BYTES: usize = 24_000;

/// One file to compile.
pub struct Unit {
    pub source: String,
}

/// How to launch one job.
#[derive(Clone)]
pub struct Entry {
    pub unit: usize,
    pub name: String,
    /// The words of the kernel's one struct parameter.
    pub arguments: Vec<Argument>,
    /// Threads per block, on the GPU.
    pub block: usize,
}

impl Entry {
    pub fn uses_list(&self) -> bool {
        self.arguments.contains(&Argument::List)
    }
}

pub struct Sources {
    pub units: Vec<Unit>,
    /// One for each job, in their order.
    pub entries: Vec<Entry>,
    pub by_lane: BTreeSet<ByLane>,
}

/// With `one_file`, kernels of one dialect go in one unit however large they are.
pub fn generate(blueprint: &Blueprint, jobs: &[Job], one_file: bool) -> Result<Sources, Invalid> {
    let codes: Vec<Code> =
        jobs.par_iter().map(|job| Kernel::write(blueprint, job)).collect::<Result<_, _>>()?;
    let mut groups: Vec<Vec<(String, &Code)>> = Vec::new();
    let mut shared: HashMap<String, Entry> = HashMap::new();
    let mut entries = Vec::new();
    for (job, code) in jobs.iter().zip(&codes) {
        let without_comments = code.text.lines().filter_map(|line| line.split("//").next()).collect();
        let entry = shared.entry(without_comments).or_insert_with(|| {
            let has_room = |group: &Vec<(String, &Code)>| {
                let bytes: usize = group.iter().map(|(_, code)| code.text.len()).sum();
                group[0].1.dialect == code.dialect && (one_file || bytes + code.text.len() <= UNIT_BYTES)
            };
            let unit = groups.iter().position(has_room).unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            let name = name(&blueprint.model, job);
            groups[unit].push((name.clone(), code));
            Entry { unit, name, arguments: code.arguments.clone(), block: code.block }
        });
        entries.push(entry.clone());
    }
    let units = groups.iter().map(|group| unit(&blueprint.model, group)).collect();
    Ok(Sources { units, entries, by_lane: codes.iter().flat_map(|code| &code.by_lane).copied().collect() })
}

/// The numbers make a name unique; the user's words, reduced to ASCII, make it readable in a profiler.
fn name(model: &Model, job: &Job) -> String {
    let plain = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).take(40).collect::<String>();
    match (job.work, job.domain) {
        (Work::Classify, _) => "mk_classify".to_owned(),
        (Work::Init, _) => "mk_init".to_owned(),
        (Work::Phase(phase), Domain::Grid) => format!("mk_{phase}_{}", plain(&model.phases[phase].name)),
        (Work::Phase(phase), Domain::Kind(kind)) => {
            format!("mk_{phase}_{}_{kind}_{}", plain(&model.phases[phase].name), plain(&model.kinds[kind]))
        }
    }
}

fn unit(model: &Model, kernels: &[(String, &Code)]) -> Unit {
    let mut source = kernels[0].1.dialect.preamble();
    for lookup in kernels.iter().flat_map(|(_, code)| &code.lookups).collect::<BTreeSet<&LookupId>>() {
        let values = &model.lookups[lookup.index()];
        let bits: Vec<String> = (0..values.len()).map(|index| format!("{:#x}", values.bits(index))).collect();
        let rows: Vec<String> = bits.chunks(8).map(|row| row.join(", ")).collect();
        // Padded, because a vector gathers narrow items as whole words.
        source += &format!(
            "\nMK_CONSTANT {} lookup{}[{} + 3] = {{\n  {}}};\n",
            values.scalar().unsigned(),
            lookup.index(),
            values.len(),
            rows.join(",\n  ")
        );
    }
    for (name, code) in kernels {
        source += "\n";
        source += &code.text.replace(NAME, name);
    }
    Unit { source }
}
