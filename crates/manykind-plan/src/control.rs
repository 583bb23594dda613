//! The small block of device memory that changes between launches, so that a recorded graph need not.

use manykind_ir::{Inputs, Model, ParamId};

/// The step, the seed, and then the parameters.
#[derive(Clone, Debug)]
pub struct ControlBlock {
    /// The last entry is the block's size.
    offsets: Vec<usize>,
}

impl ControlBlock {
    pub const STEP: usize = 0;
    pub const SEED: usize = 8;

    pub fn new(model: &Model) -> Self {
        let mut offsets = vec![16];
        for param in &model.params {
            offsets.push((offsets[offsets.len() - 1] + param.default.bytes().len()).next_multiple_of(8));
        }
        Self { offsets }
    }

    pub fn offset(&self, param: ParamId) -> usize {
        self.offsets[param.index()]
    }

    pub fn encode(&self, inputs: &Inputs, step: u64) -> Vec<u8> {
        let mut bytes = [step.to_le_bytes(), inputs.seed.to_le_bytes()].concat();
        for (value, &end) in inputs.params.iter().zip(&self.offsets[1..]) {
            bytes.extend(value.bytes());
            bytes.resize(end, 0);
        }
        bytes
    }
}
