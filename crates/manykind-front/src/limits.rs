//! What a model may not exceed. docs/language.md states each.

pub const SOURCE_BYTES: usize = 16 << 20;
pub const BRACKET_DEPTH: usize = 128;
/// Tokens along one expression and all those around it, which bounds the depth of the syntax tree.
pub const EXPRESSION_TOKENS: usize = 10_000;
/// Constants, aliases and types that each need the next.
pub const DEFINITION_DEPTH: usize = 256;
pub const TYPE_NODES: u32 = 4096;
/// Scalars in one value.
pub const VALUE_SCALARS: usize = 1 << 16;
/// Scalars in one element's state.
pub const STATE_SCALARS: usize = 4096;
/// Values in one table's default.
pub const TABLE_VALUES: u64 = 1 << 27;
/// Expressions inside each other, counting through calls.
pub const EXPRESSION_DEPTH: usize = 8192;
/// Branches and loops inside each other, counting through calls. C compilers stop at 256.
pub const CONTROL_DEPTH: usize = 200;
/// Operations in one function once its calls are inlined.
pub const OPERATIONS: usize = 4_000_000;
/// Steps of the search for a value that a `match` misses.
pub const PATTERN_STEPS: usize = 2_000_000;
/// Ways in which the or-patterns of one guarded arm can bind.
pub const ALTERNATIVES: usize = 256;
/// Turns of one loop and the loops inside it, for one element.
pub const LOOP_TURNS: u32 = 1 << 24;
/// Nested `for` loops with constant bounds and at most this many turns in all need no budget of their own.
pub const FREE_TURNS: u64 = 1 << 16;
/// The stack on which a model is read. The limits above keep within it.
pub const STACK_BYTES: usize = 256 << 20;
