//! What an import may not exceed. docs/cellml.md states each.

/// A model has 256 kinds at most, and one is empty space.
pub const KINDS: usize = 255;
pub const FILE_BYTES: u64 = 16 << 20;
/// What a file's entities could expand to.
pub const ENTITY_BYTES: usize = 64 << 20;
/// The longest chain of imports, or of units defined by other units.
pub const NESTING: usize = 64;
/// MathML elements inside each other.
pub const MATH_DEPTH: usize = 256;
/// Components, variables, connections and MathML elements in one model, with its imports written out.
pub const PARTS: usize = 500_000;
/// The longest chain of dependent operations, counting through variables.
pub const CHAIN: usize = 4000;
pub const STATES: usize = 1000;
pub const SUBSTEPS: u32 = 10_000;
/// The beats whose activations a cell keeps, and the electrodes of an ECG.
pub const ACTIVATIONS: usize = 1000;
pub const ELECTRODES: usize = 32;
/// The period of pacing, in ms.
pub const PACE: std::ops::RangeInclusive<f64> = 10.0..=100_000.0;
/// The operations that the trials of one cell may take: about two minutes of work.
pub const TRIAL_OPERATIONS: u64 = 30_000_000_000;
/// The stack on which files are translated. The limits above keep within it.
pub const STACK_BYTES: usize = 64 << 20;
