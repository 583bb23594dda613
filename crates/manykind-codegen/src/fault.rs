//! The fault record that `record_fault` in scalar.h fills.

use manykind_ir::{Fault, FaultId, MAX_SHOWN, Model, Part};
use manykind_plan::Work;

/// The bits of each word below the element. They hold the number of any fault that the front end's limits allow.
pub const FAULT_BITS: u32 = 22;
pub const FAULT_RECORD_WORDS: usize = 2 + 4 * MAX_SHOWN;

/// A C expression that orders phases and control functions in time, given one for the step. That of a pass is for its first phase.
pub fn moment(model: &Model, work: Work, step: impl FnOnce() -> String) -> String {
    let parts = model.parts();
    let part = match work {
        Work::Phase(phase) => Part::Phase(phase),
        Work::Control(control) | Work::Finish(control) => Part::Control(control),
        Work::Pass => Part::Phase(0),
        _ => return "0".to_owned(),
    };
    format!("{} * {} + {}", step(), parts.len(), parts.iter().take_while(|&&own| own != part).count() + 1)
}

/// The record starts as all ones. A pass adds the grid's `elements` for each earlier phase, so that its first fault wins.
pub fn decode_fault(model: &Model, elements: usize, record: &[u64; FAULT_RECORD_WORDS]) -> Option<Fault> {
    let parts = model.parts().len() as u64;
    let shown =
        |value: usize| (0..4).map(|piece| (record[2 + 4 * value + piece] & 0xffff) << (16 * piece)).sum();
    (record[0] != u64::MAX).then(|| Fault {
        site: FaultId::new((record[1] % (1 << FAULT_BITS)) as usize),
        shown: std::array::from_fn(shown),
        element: (record[1] >> FAULT_BITS) as usize % elements.max(1),
        during: record[0].checked_sub(1).map(|moment| (moment / parts, (moment % parts) as usize)),
    })
}
