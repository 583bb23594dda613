//! Small CellML files, imported and run in the interpreter.

mod bundled;
mod fibres;
mod files;
mod mathematics;
mod methods;
mod refusals;
mod stiff;
mod structure;
mod study;
mod text;
mod tissue;
