//! The fields of a finished run, one column for each name.

use std::io::{self, Write};

#[derive(Default)]
pub struct Table {
    columns: Vec<Column>,
    /// The column that gets the next value.
    pub(crate) cursor: usize,
    /// Whether the columns declared next have a row only for each element of the kind that their name starts with.
    pub(crate) is_packed: bool,
    /// What their names start with, if they are not fields.
    prefix: String,
}

struct Column {
    name: String,
    scalar: &'static str,
    is_packed: bool,
    axes: Vec<usize>,
    bytes: Vec<u8>,
}

impl Table {
    pub(crate) fn declare(&mut self, name: &str, scalar: &'static str, axes: &[usize]) {
        let (name, axes) = (format!("{}{name}", self.prefix), axes.to_vec());
        self.columns.push(Column { name, scalar, is_packed: self.is_packed, axes, bytes: Vec::new() });
    }

    /// It gives the number of the next column.
    pub(crate) fn start_globals(&mut self, prefix: &str) -> usize {
        self.prefix = prefix.to_owned();
        self.columns.len()
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.columns[self.cursor].bytes.extend_from_slice(bytes);
        self.cursor += 1;
    }

    /// Writes a line for each column, `NAME SCALAR BYTES AXIS..`, and its bytes after it.
    pub(crate) fn write(&self, shape: &[usize], kinds: &[&str], out: &mut dyn Write) -> io::Result<()> {
        for Column { name, scalar, is_packed, axes, bytes } in &self.columns {
            let leading = if *is_packed {
                let kind = kinds.iter().position(|kind| name.split('.').next() == Some(kind));
                &[self.columns[0].bytes.iter().filter(|&&number| Some(number.into()) == kind).count()]
            } else {
                shape
            };
            write!(out, "{name} {scalar} {}", bytes.len())?;
            if name.starts_with('@') {
                write!(out, " {}", bytes.len() * 8 / scalar[1..].parse().unwrap_or(8))?;
            } else {
                leading.iter().chain(axes).try_for_each(|axis| write!(out, " {axis}"))?;
            }
            writeln!(out)?;
            out.write_all(bytes)?;
        }
        Ok(())
    }
}
