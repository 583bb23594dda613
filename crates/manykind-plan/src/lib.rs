//! Empty until its first code.
