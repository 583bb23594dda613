pub enum Cell { Only } //~ phase
