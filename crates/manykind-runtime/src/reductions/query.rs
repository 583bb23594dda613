//! A list of measures, and the row of words that they are read from.

use std::collections::BTreeMap;
use std::sync::Arc;

use manykind_ir::{Model, Scalar, Slot, TotalId};

use super::tally::{self, TALLY_WORDS};
use super::{Measure, Sample, Value};

/// What is measured.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Slot(Slot),
    /// The number of a parameter, and one of its components.
    Parameter(usize, usize),
    /// With the flat index of one of its values.
    Total(TotalId, usize),
}

/// One reduction, which fills some words of a zeroed row. Several measures may read its result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reducer {
    /// 1 and the bits of this element's value, if it has one.
    Probe(usize),
    Tally,
    /// A count for each of this many variants.
    Counts(usize),
    /// What a probe gives, for each word of a parameter or a total.
    Words,
}

/// The steps done, and the words of a [`Query`] then.
pub type Row = (u64, Vec<u64>);

#[derive(Clone)]
pub struct Query {
    model: Arc<Model>,
    /// Each with the first of its words.
    measures: Vec<(Subject, Measure, usize)>,
    pub(super) reducers: BTreeMap<(Subject, Reducer), usize>,
    pub(super) row_words: usize,
}

impl Query {
    /// Each element and variant must exist.
    pub fn new(model: Arc<Model>, measures: &[(Subject, Measure)]) -> Self {
        let (mut reducers, mut row_words) = (BTreeMap::new(), 0);
        let mut place = |&(subject, measure): &(Subject, Measure)| {
            let (reducer, words) = match (subject, measure) {
                (Subject::Parameter(..), _) => (Reducer::Words, 2),
                (Subject::Total(id, _), _) => (Reducer::Words, 2 * model.totals[id.index()].width()),
                (_, Measure::At(element)) => (Reducer::Probe(element), 2),
                (Subject::Slot(slot), Measure::Count(_)) => {
                    let variants = model.field(slot.field).leaf.variants.as_ref().map_or(0, Vec::len);
                    (Reducer::Counts(variants), variants)
                }
                _ => (Reducer::Tally, TALLY_WORDS),
            };
            let column = reducers.entry((subject, reducer)).or_insert_with(|| {
                row_words += words;
                row_words - words
            });
            (subject, measure, *column)
        };
        let measures = measures.iter().map(&mut place).collect();
        Self { model, measures, reducers, row_words }
    }

    /// Makes `row` that of its own elements and those of `other`.
    pub(crate) fn merge(&self, row: &mut [u64], other: &[u64]) {
        for (&(subject, reducer), &column) in &self.reducers {
            let (own, other) = (&mut row[column..], &other[column..]);
            let (greatest, all) = match (subject, reducer) {
                (Subject::Total(id, _), _) => {
                    let total = &self.model.totals[id.index()];
                    let mut merged = probed(own, total.width());
                    total.merge(&mut merged, &probed(other, total.width()));
                    own.chunks_mut(2).zip(merged).for_each(|(pair, word)| pair[1] = word);
                    continue;
                }
                (_, Reducer::Probe(_) | Reducer::Words) => (2, 2),
                (_, Reducer::Tally) => (2, TALLY_WORDS),
                (_, Reducer::Counts(variants)) => (0, variants),
            };
            for (place, (own, &other)) in own.iter_mut().zip(other).take(all).enumerate() {
                *own = if place < greatest { other.max(*own) } else { own.wrapping_add(other) };
            }
        }
    }

    pub(crate) fn sample(&self, step: u64, row: &[u64]) -> Sample {
        let read = |&(subject, measure, column): &(Subject, Measure, usize)| {
            let words = &row[column..];
            let ty = match subject {
                Subject::Slot(slot) => self.model.slot_type(slot),
                Subject::Parameter(number, _) => return Some(value(self.model.setting(number).ty, words[1])),
                Subject::Total(id, index) => {
                    let total = &self.model.totals[id.index()];
                    let own = probed(words, total.width());
                    return total.value(index, &own).map(|bits| value(total.leaf.ty, bits));
                }
            };
            match measure {
                Measure::Sum => Some(tally::sum(words, ty)),
                Measure::Min => tally::extremes(words, ty).map(|ends| ends[0]),
                Measure::Max => tally::extremes(words, ty).map(|ends| ends[1]),
                Measure::Count(variant) => Some(Value::Integer(words[variant].into())),
                _ => (words[0] != 0).then(|| value(ty, words[1])),
            }
        };
        Sample { step, values: self.measures.iter().map(read).collect() }
    }
}

/// The values of the first probes in a row. Each follows a word that says whether it was found.
fn probed(words: &[u64], count: usize) -> Vec<u64> {
    words.chunks(2).take(count).map(|pair| pair[1]).collect()
}

fn value(ty: Scalar, bits: u64) -> Value {
    match (ty, ty.canonical(bits)) {
        (Scalar::F32, bits) => Value::F32(f32::from_bits(bits as u32)),
        (Scalar::F64, bits) => Value::F64(f64::from_bits(bits)),
        (_, bits) => Value::Integer(ty.integer(bits)),
    }
}
