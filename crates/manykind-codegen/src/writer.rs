//! Indented lines of C.

/// Code that differs only in the names of fields and kinds is then equal.
pub fn without_comments(text: &str) -> String {
    text.lines().filter_map(|line| line.split("//").next()).collect()
}

#[derive(Default)]
pub struct Writer {
    text: String,
    depth: usize,
}

impl Writer {
    /// A line that starts with `}` or ends with `{` changes the indentation.
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.depth -= usize::from(line.starts_with('}'));
        self.text.extend(std::iter::repeat_n("  ", if line.is_empty() { 0 } else { self.depth }));
        self.text.push_str(line);
        self.text.push('\n');
        self.depth += usize::from(line.ends_with('{'));
    }

    pub fn lines(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(line.trim_start()));
    }

    pub fn finish(self) -> String {
        self.text
    }
}
