//! Finds, in each file, the variables that the options and the annotations name.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::cell::constants;
use crate::error::{Error, Result, listed};
use crate::read::{System, Units, VariableId};
use crate::write::Title;
use crate::{Options, limits};

/// Terms of the Oxford metadata.
const VOLTAGE: &str = "membrane_voltage";
const STIMULUS: &str = "membrane_stimulus_current";

/// What is asked of one file. Variables are sources.
pub struct Choices {
    pub voltage: VariableId,
    pub stimulus: Role,
    /// Whether the file marks its own voltage.
    pub annotated: bool,
    pub exposed: Vec<VariableId>,
    /// Each with the name that it was asked for by. These need not be sources.
    pub measured: Vec<(String, VariableId)>,
    /// In the source's units.
    pub initial: BTreeMap<VariableId, f64>,
    pub substeps: Option<u32>,
}

/// Which variable is the voltage, or the stimulus.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Named(VariableId),
    /// The user says that there is none.
    Absent,
    Unknown,
}

/// Whether a flag can be given this source.
type Works<'a> = &'a dyn Fn(VariableId) -> bool;

/// One `[FILE:]NAME` of the options.
struct Request<'a> {
    flag: &'static str,
    /// The labels that it is confined to.
    files: Option<Vec<usize>>,
    name: &'a str,
    used: bool,
    /// The closest valid name in the files so far, and its edit distance.
    nearest: Option<(usize, String)>,
}

pub struct Requests<'a> {
    voltage: Vec<Request<'a>>,
    stimulus: Vec<Request<'a>>,
    expose: Vec<Request<'a>>,
    measure: Vec<Request<'a>>,
    initial: Vec<(Request<'a>, f64)>,
    substeps: Vec<Option<u32>>,
}

impl<'a> Requests<'a> {
    pub fn new(options: &'a Options, measured: &[&'a str], titles: &[Title]) -> Result<Self> {
        let all = |flag, texts: &'a [String]| -> Result<_> {
            texts.iter().map(|text| Request::new(flag, text, titles)).collect()
        };
        let initial = options.initial.iter().map(|(text, value)| match value.is_finite() {
            true => Ok((Request::new("--initial", text, titles)?, *value)),
            false => Err(Error::new(format!("--initial: the value of `{text}` is not finite"))),
        });
        Ok(Self {
            voltage: all("--voltage", &options.voltage)?,
            stimulus: all("--stimulus", &options.stimulus)?,
            expose: all("--expose", &options.expose)?,
            measure: measured
                .iter()
                .map(|text| Request::new("--measure", text, titles))
                .collect::<Result<_>>()?,
            initial: initial.collect::<Result<_>>()?,
            substeps: substeps(options, titles)?,
        })
    }

    pub fn choices(&mut self, label: usize, system: &System) -> Result<Choices> {
        let voltage = match role(&mut self.voltage, VOLTAGE, label, system, &|id| system.is_state(id))? {
            Role::Named(voltage) if system.is_state(voltage) => voltage,
            Role::Named(other) => {
                return Err(system.error(other, "has no derivative, so it cannot be the membrane voltage"));
            }
            _ => return Err(no_voltage(system)),
        };
        let is_no_state = |id| !system.is_state(id) && id != system.time;
        let stimulus = role(&mut self.stimulus, STIMULUS, label, system, &is_no_state)?;
        if let Role::Named(id) = stimulus
            && !is_no_state(id)
        {
            return Err(system.error(id, "is a state or time itself, so it cannot be the stimulus"));
        }
        let (annotated, substeps) = (!annotated(system, VOLTAGE).is_empty(), self.substeps[label]);
        let (exposed, measured, initial) = Default::default();
        let mut choices = Choices { voltage, stimulus, annotated, exposed, measured, initial, substeps };
        for request in &mut self.measure {
            let found = request.find(label, system, &|_| true)?;
            let is_new = choices.measured.iter().all(|own: &(String, _)| own.0 != request.name);
            choices.measured.extend(found.filter(|_| is_new).map(|id| (request.name.to_owned(), id)));
        }
        let can_be_set = |id| id != system.time && (system.definition(id).is_none() || system.is_state(id));
        for (request, value) in &mut self.initial {
            if let Some(id) = request.find(label, system, &can_be_set)? {
                let source = system.source(id);
                if !can_be_set(source) {
                    return Err(system.error(id, "is computed, so --initial cannot set it"));
                }
                choices.initial.insert(source, *value / system.factor(id));
            }
        }
        for request in &mut self.expose {
            let constants = LazyCell::new(|| constants(system, &choices));
            let found =
                request.find(label, system, &|id| constants.contains(&id))?.map(|id| system.source(id));
            choices.exposed.extend(found.filter(|id| !choices.exposed.contains(id)));
        }
        Ok(choices)
    }

    /// Refuses a name that no file had a use for.
    pub fn finish(self) -> Result<()> {
        let roles =
            self.voltage.iter().chain(&self.stimulus).map(|request| (request, " without an annotation"));
        let others =
            self.expose.iter().chain(&self.measure).chain(self.initial.iter().map(|(request, _)| request));
        match roles.chain(others.map(|request| (request, ""))).find(|(request, _)| !request.used) {
            Some((request @ Request { flag, name, .. }, which)) => Err(Error::new(format!(
                "{flag}: no file{which} has a variable `{name}`{}",
                request.suggestion()
            ))),
            None => Ok(()),
        }
    }
}

impl<'a> Request<'a> {
    fn new(flag: &'static str, text: &'a str, titles: &[Title]) -> Result<Self> {
        let (files, name) = match text.rsplit_once(':') {
            Some((file, name)) => (Some(labels(flag, file, titles)?), name),
            None => ((titles.len() == 1).then(|| vec![0]), text),
        };
        Ok(Self { flag, files, name: name.trim(), used: false, nearest: None })
    }

    fn concerns(&self, label: usize) -> bool {
        self.files.as_ref().is_none_or(|files| files.contains(&label))
    }

    fn suggestion(&self) -> String {
        self.nearest.as_ref().map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
    }

    /// Looks for a similar name among the variables whose source passes `works`.
    fn look_near(&mut self, system: &System, works: Works) {
        for id in system.ids() {
            let (declaration, path) = (system.declaration(id), system.path(id));
            let own = if self.name.contains('.') { &path } else { &declaration.name };
            for name in [own].into_iter().chain(&declaration.terms) {
                let is_nearer =
                    |distance: &usize| self.nearest.as_ref().is_none_or(|known| *distance < known.0);
                let Some(distance) = distance(self.name, name).filter(is_nearer) else { continue };
                if works(system.source(id)) {
                    let is_clear = matching(system, name).len() == 1;
                    self.nearest = Some((distance, if is_clear { name.clone() } else { path.clone() }));
                }
            }
        }
    }

    fn find(&mut self, label: usize, system: &System, works: Works) -> Result<Option<VariableId>> {
        if !self.concerns(label) {
            return Ok(None);
        }
        let Self { flag, name, .. } = *self;
        let found = matching(system, name);
        if found.is_empty() {
            self.look_near(system, works);
        }
        let model = &system.place;
        match found[..] {
            [] if self.files.is_some() => {
                Err(model.error(format!("{flag}: this model has no variable `{name}`{}", self.suggestion())))
            }
            [] => Ok(None),
            [id] => {
                self.used = true;
                Ok(Some(id))
            }
            _ => Err(model.error(format!("{flag}: `{name}` could be any of {}", paths(system, found)))),
        }
    }
}

fn matching(system: &System, name: &str) -> Vec<VariableId> {
    let found = distinct(system, |id| system.declaration(id).name == name || system.path(id) == name);
    if found.is_empty() { annotated(system, name) } else { found }
}

/// The edits from one name to another, if it is a likely slip. Case and underscores differ most from file to file,
/// and one name often only adds a suffix to the other.
fn distance(given: &str, known: &str) -> Option<usize> {
    const LONGEST_COMPARED: usize = 120;
    let [a, b] = [given, known].map(|name| name.to_lowercase().replace('_', ""));
    if a.len().max(b.len()) > LONGEST_COMPARED {
        return None;
    }
    let (edits, is_stem) = (strsim::osa_distance(&a, &b), a.starts_with(&b) || b.starts_with(&a));
    let is_likely = edits <= a.len() / 3 || is_stem && a.len().min(b.len()) >= 3;
    is_likely.then(|| LONGEST_COMPARED * edits + strsim::osa_distance(given, known))
}

/// A name meant for this file wins over its annotation, and that over a name meant for any file.
fn role(requests: &mut [Request], term: &str, label: usize, system: &System, works: Works) -> Result<Role> {
    let annotated = annotated(system, term);
    for confined in [true, false] {
        if let (false, &[id]) = (confined, &annotated[..]) {
            return Ok(Role::Named(system.source(id)));
        }
        let mut candidates: Vec<_> =
            requests.iter_mut().filter(|it| it.files.is_some() == confined && it.concerns(label)).collect();
        candidates.sort_by_key(|request| request.name == "none");
        for request in candidates {
            if request.name == "none" {
                request.used = true;
                return Ok(Role::Absent);
            }
            if let Some(id) = request.find(label, system, works)? {
                return Ok(Role::Named(system.source(id)));
            }
        }
    }
    match annotated.first() {
        Some(&first) => Err(system.error(
            first,
            format!(
                "is one of several marked `{term}`: {}; name one with its flag",
                paths(system, annotated)
            ),
        )),
        None => Ok(Role::Unknown),
    }
}

/// RDF wins over a bare id, and the model's own file over those that it imports.
fn annotated(system: &System, term: &str) -> Vec<VariableId> {
    let by_rdf = |id| system.declaration(id).terms.iter().any(|found| found == term);
    let by_id = |id| system.declaration(id).id.as_deref() == Some(term);
    let tests: [(bool, &dyn Fn(VariableId) -> bool); 4] =
        [(false, &by_rdf), (false, &by_id), (true, &by_rdf), (true, &by_id)];
    tests
        .into_iter()
        .map(|(imported, test)| distinct(system, |id| system.instance(id).imported == imported && test(id)))
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// One variable that passes the test from each connected set: its source, if that passes.
fn distinct(system: &System, test: impl Fn(VariableId) -> bool) -> Vec<VariableId> {
    let mut found: Vec<_> = system.ids().filter(|&id| test(id)).collect();
    found.sort_by_key(|&id| system.source(id) != id);
    let mut sources = BTreeSet::new();
    found.retain(|&id| sources.insert(system.source(id)));
    found
}

fn paths(system: &System, ids: Vec<VariableId>) -> String {
    listed(ids.into_iter().map(|id| system.path(id)))
}

fn no_voltage(system: &System) -> Error {
    let in_volts = |&id: &VariableId| {
        let units = system.declaration(id).units.as_ref();
        units.is_ok_and(|units| units.factor_to(&Units::millivolt()).is_some())
    };
    let likely: Vec<_> = system.states.iter().copied().filter(in_volts).collect();
    let (which, likely) = if likely.is_empty() { ("", system.states.clone()) } else { (" in volts", likely) };
    system.place.error(format!(
        "<model>: no variable is annotated as the membrane voltage; name it with --voltage, and any stimulus \
         current with --stimulus. The states{which} are {}",
        paths(system, likely)
    ))
}

fn labels(flag: &str, file: &str, titles: &[Title]) -> Result<Vec<usize>> {
    let mut labels: Vec<_> = (0..titles.len()).filter(|&label| titles[label].answers_to(file)).collect();
    if labels.is_empty() {
        labels.extend(file.parse().ok().filter(|&label: &usize| label < titles.len()));
    }
    if labels.is_empty() {
        let kinds = listed(titles.iter().map(|title| title.kind.clone()));
        return Err(Error::new(format!(
            "{flag}: `{file}` is no file, kind or label here; the kinds are {kinds}"
        )));
    }
    Ok(labels)
}

fn substeps(options: &Options, titles: &[Title]) -> Result<Vec<Option<u32>>> {
    let for_all = options.substeps.iter().rfind(|(file, _)| file.is_none()).map(|&(_, count)| count);
    let mut counts = vec![for_all; titles.len()];
    for (file, count) in &options.substeps {
        if !(1..=limits::SUBSTEPS).contains(count) {
            return Err(Error::new(format!("--substeps: expected 1 to {}, not {count}", limits::SUBSTEPS)));
        }
        if let Some(file) = file {
            labels("--substeps", file, titles)?.into_iter().for_each(|label| counts[label] = Some(*count));
        }
    }
    Ok(counts)
}
