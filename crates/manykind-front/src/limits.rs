//! The limits on a model's size. docs/language.md states each.

use crate::diagnostic::{Result, Span, error};

pub const SOURCE_BYTES: usize = 4 << 20;
pub const TOKENS: usize = 500_000;
/// Bytes in one name or number.
pub const WORD_BYTES: usize = 1024;
pub const PHASES: usize = 256;
pub const IMPLS: usize = 2048;
pub const TRAITS: usize = 256;
/// Names and globs in all `use` items, and the globs alone.
pub const IMPORTS: usize = 4096;
pub const GLOBS: usize = 512;
/// The fields of one struct or variant, or the items of one `impl` or trait.
pub const MEMBERS: usize = 4096;
/// The arms of one `match`, or the exits of one loop or function. The optimiser merges its state from each.
pub const EXITS: usize = 2048;
pub const BRACKET_DEPTH: usize = 128;
/// Tokens along one expression and all those around it, which bounds the depth of the syntax tree.
pub const EXPRESSION_TOKENS: usize = 10_000;
/// The length of a chain of constants, aliases and types that each depend on the next.
pub const DEFINITION_DEPTH: usize = 256;
pub const TYPE_NODES: u32 = 4096;
/// The generic parameters of one item, and its bounds with their supertraits.
pub const GENERICS: usize = 64;
pub const BOUNDS: usize = 1024;
/// Impls whose bounds each need the next, and the bounds of impls tried in the whole model.
pub const TRAIT_DEPTH: usize = 128;
pub const TRAIT_STEPS: usize = 1_000_000;
/// Files in one model, where one that is used twice counts twice.
pub const FILES: usize = 1024;
/// Errors reported in one run.
pub const ERRORS: usize = 50;
/// Scalars in one value.
pub const VALUE_SCALARS: usize = 1 << 16;
/// Scalars in one element's state.
pub const STATE_SCALARS: usize = 4096;
/// Values in the defaults of all tables.
pub const TABLE_VALUES: usize = 1 << 24;
/// Values in all totals.
pub const BINS: usize = 1 << 28;
/// Expressions inside each other, counting through calls.
pub const EXPRESSION_DEPTH: usize = 8192;
/// Branches and loops inside each other, counting through calls. C compilers stop at 256.
pub const CONTROL_DEPTH: usize = 200;
/// Operations in the whole model once its calls are inlined.
pub const OPERATIONS: usize = 2_000_000;
/// The size of one kind's code in one phase once its loops are unrolled, and that of all together.
/// Each item of a local array counts as one, so the first also keeps a kernel within its thread's stack.
pub const KIND_CODE: usize = 250_000;
pub const ALL_CODE: usize = 2_000_000;
/// Operations run to work out all constants and defaults.
pub const EVALUATION_STEPS: u64 = 50_000_000;
/// Steps of the search for a value that a `match` misses.
pub const PATTERN_STEPS: usize = 2_000_000;
/// Ways in which the or-patterns of one guarded arm can bind.
pub const ALTERNATIVES: usize = 256;
/// Turns of one loop and the loops inside it, for one element.
pub const LOOP_TURNS: u32 = 1 << 24;
/// Nested `for` loops with constant bounds and at most this many turns in all need no budget of their own.
pub const FREE_TURNS: u64 = 1 << 16;
/// The stack size of the front end's thread. The limits above keep recursion within it.
pub const STACK_BYTES: usize = 256 << 20;

/// Returns an error at `span` if there are already `most` of `what`.
pub fn admit(count: usize, most: usize, what: &str, span: impl Into<Span>, help: &str) -> Result<()> {
    if count < most { Ok(()) } else { Err(error(span, format!("there are more than {most} {what}"), help)) }
}
