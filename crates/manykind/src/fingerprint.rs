//! The fingerprint that identifies a model when a run is resumed. It hashes the source, so a new compiler leaves it unchanged.

use std::collections::{BTreeMap, BTreeSet};

use manykind_front::{Item, outline};
use manykind_ir::{HostOp, Leaf, Op};

use crate::{Error, Model};

/// Separates the subject of a line from its value.
const SEPARATOR: &str = " = ";
const PHASE_ORDER: &str = "the order of phases";
const HASH_DIGITS: usize = 16;
const MAX_LISTED: usize = 6;
/// Lines about these say something that a user can read. The others hold a hash.
const READABLE: [&str; 6] = ["kind ", "field ", "parameter ", "table ", "total ", PHASE_ORDER];

impl Model {
    /// A line for each kind, field, parameter and item of the source. Comments and formatting leave it unchanged, as do
    /// `SHAPE`, `STEPS`, `ALLOW_NAN` and `BACKGROUND` unless the code uses them, and a `derive` that only asserts.
    pub fn fingerprint(&self) -> Vec<String> {
        let lines = self.traits(&outline(self.source()));
        lines.into_iter().map(|(subject, detail)| format!("{subject}{SEPARATOR}{detail}")).collect()
    }

    /// Names the differences from the model that had the fingerprint `saved`, if there are any.
    pub(crate) fn check_fingerprint(&self, saved: &[String]) -> Result<(), Error> {
        let items = outline(self.source());
        let own = self.traits(&items);
        let saved: Vec<(&str, &str)> = saved.iter().filter_map(|line| line.rsplit_once(SEPARATOR)).collect();
        let then: BTreeMap<&str, &str> = saved.iter().copied().collect();
        let now: BTreeMap<&str, &str> = own.iter().map(|line| (&*line.0, &*line.1)).collect();

        let added = own.iter().map(|line| &*line.0).filter(|subject| !then.contains_key(subject));
        let mut differing: Vec<&str> = saved.iter().map(|line| line.0).chain(added).collect();
        differing.retain(|subject| then.get(subject) != now.get(subject));
        if differing.is_empty() {
            return Ok(());
        }
        // A change to the state changes the code too, and is the more useful one to report.
        let is_readable = |subject: &str| READABLE.iter().any(|start| subject.starts_with(start));
        if differing.iter().any(|&subject| is_readable(subject) && subject != PHASE_ORDER) {
            differing.retain(|subject| is_readable(subject));
        }
        let describe = |&subject: &&str| match (then.get(subject), now.get(subject)) {
            (None, _) => format!("{subject} is new"),
            (_, None) => format!("{subject} is gone"),
            (Some(then), Some(now)) if is_readable(subject) => {
                format!("{subject} was {then}, and is now {now}")
            }
            _ if subject.starts_with("phase ") => format!("the equations of {subject} have changed"),
            _ => format!("{subject} has changed{}", self.consequence(subject, &items)),
        };
        let mut lines: Vec<String> = differing.iter().take(MAX_LISTED).map(describe).collect();
        lines.extend(
            (differing.len() > MAX_LISTED).then(|| format!("and {} more", differing.len() - MAX_LISTED)),
        );
        Err(Error::Input(format!(
            "it was saved by a different model:\n  {}\n  = help: use the model as it was, or start afresh and load the saved fields into it",
            lines.join("\n  ")
        )))
    }

    fn traits(&self, items: &[Item]) -> Vec<(String, String)> {
        let ir = self.ir();
        let typed = |what: &str, leaf: &Leaf| {
            let ty = leaf
                .axes
                .iter()
                .rev()
                .fold(leaf.ty.to_string(), |inner, length| format!("[{inner}; {length}]"));
            (format!("{what} `{}`", leaf.name), ty)
        };
        let kinds = ir.kinds.iter().enumerate();
        let mut lines: Vec<_> =
            kinds.map(|(number, kind)| (format!("kind `{kind}`"), format!("number {number}"))).collect();
        lines.extend(ir.fields.iter().skip(1).map(|field| typed("field", &field.leaf)));
        lines.extend(ir.params.iter().map(|param| typed("parameter", &param.leaf)));
        lines.extend(ir.columns.iter().map(|column| typed("table", &column.leaf)));
        lines.extend(ir.totals.iter().map(|own| (format!("total `{}`", own.leaf.name), own.type_name())));
        lines.push((PHASE_ORDER.to_owned(), format!("`{}`", self.step_order().join("`, `"))));

        let only_asserts = ir.derive.as_ref().is_some_and(|derive| {
            !derive.function.computed().iter().any(|inst| matches!(inst.op, Op::Host(HostOp::Store(_))))
        });
        let is_only_a_default = |item: &Item| {
            let is_check = item.name == "derive" && item.within.is_empty() && only_asserts;
            let is_default = ["SHAPE", "STEPS", "ALLOW_NAN", "BACKGROUND"].contains(&item.name.as_str());
            is_check
                || is_default && items.iter().filter(|other| other.words.contains(&item.name)).count() == 1
        };
        let mut texts: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for item in items.iter().filter(|item| !is_only_a_default(item)) {
            texts.entry(self.subject(item)).or_default().insert(item.words.join(" "));
        }
        let hash = |texts| {
            blake3::hash(Vec::from_iter(texts).join("\n").as_bytes()).to_hex()[..HASH_DIGITS].to_owned()
        };
        lines.extend(texts.into_iter().map(|(subject, texts)| (subject, hash(texts))));
        lines
    }

    fn is_phase(&self, item: &Item) -> bool {
        item.keyword == "fn" && item.within.is_empty() && self.phases().contains(&item.name.as_str())
    }

    fn subject(&self, item: &Item) -> String {
        let own = match item.keyword {
            _ if self.is_phase(item) => format!("phase `{}`", item.name),
            "use" => "the list of imports".to_owned(),
            keyword => format!("`{keyword} {}`", item.name),
        };
        item.within.iter().fold(own, |subject, head| format!("{subject} in `{head}`"))
    }

    /// The phases that lead to an item by name, as the end of a sentence.
    fn consequence(&self, subject: &str, items: &[Item]) -> String {
        let mut callees: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
        for item in items.iter().filter(|item| !self.is_phase(item)) {
            callees.entry(&item.name).or_default().push(item);
        }
        let uses_it = |phase: &&Item| {
            let (mut unseen, mut pending) = (callees.clone(), vec![*phase]);
            while let Some(item) = pending.pop() {
                if self.subject(item) == subject {
                    return true;
                }
                pending.extend(item.words.iter().filter_map(|word| unseen.remove(word.as_str())).flatten());
            }
            false
        };
        let phases = items.iter().filter(|item| self.is_phase(item)).filter(uses_it);
        match phases.map(|phase| self.subject(phase)).collect::<Vec<_>>().join(" and ") {
            phases if phases.is_empty() => phases,
            phases => format!(", and with it the equations of {phases}"),
        }
    }
}
