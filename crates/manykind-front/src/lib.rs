//! Turns the Rust text of a model into IR: names, types, inlining and diagnostics.
//!
//! It knows nothing of plans or devices.

mod check;
mod diagnostic;
mod grammar;
mod items;
mod limits;
mod lower;
mod outline;
mod parse;
mod roles;
mod source;
mod tree;
mod ty;

pub use diagnostic::{Diagnostic, nearest};
pub use limits::SOURCE_BYTES;
pub use outline::{Item, outline};
pub use parse::without_shebang;
pub use source::{Location, Reader, Source, read_file};

use diagnostic::{Errors, error};
use items::{Context, Items};
use roles::Roles;

/// What a model can use of `std` and `manykind`, written in the model language itself.
const LIBRARY: &str = concat!(
    include_str!("../library/modules.rs"),
    include_str!("../library/option.rs"),
    include_str!("../library/result.rs"),
    include_str!("../library/slices.rs"),
    include_str!("../library/ranges.rs"),
    include_str!("../library/iterator.rs"),
    include_str!("../library/adaptors.rs"),
    include_str!("../library/floats.rs"),
    include_str!("../library/integers.rs"),
    include_str!("../library/overflow.rs"),
    include_str!("../library/wrapping.rs"),
    include_str!("../library/totals.rs"),
    include_str!("../library/random.rs"),
);

/// `source` is a whole model, without modules in other files.
pub fn compile(source: &str) -> Result<manykind_ir::Model, Box<Diagnostic>> {
    on_own_thread(|| translate(source))?
}

impl Source {
    pub fn compile(&self) -> Result<manykind_ir::Model, Box<Diagnostic>> {
        let mut errors = Errors::default();
        self.errors.iter().for_each(|cause| errors.add(cause.clone()));
        errors.check().and_then(|()| compile(self.text()))
    }
}

/// The thread gives a stack of known size, and frees the text that `proc-macro2` keeps per thread.
fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Box<Diagnostic>> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread
            .map_err(|cause| error(0..0, format!("cannot start a thread: {cause}"), "free some memory"))?;
        thread.join().map_err(|_| {
            error(0..0, "internal error while reading this model", "please report it, with the model")
        })
    })
}

fn translate(source: &str) -> Result<manykind_ir::Model, Box<Diagnostic>> {
    let (library, model) = (syn::parse_str(LIBRARY)?, parse::parse(source)?);
    let (items, mut errors) = Items::collect(&library, &model);
    let cx = Context::new(items);
    errors.attempt(|| grammar::check(&model, source));
    let refused = cx.check_declarations(&mut errors);
    cx.check_bodies(&mut errors);
    let roles = errors.attempt(|| Roles::find(&cx));
    errors.drop_consequences(|cause| items::follows_from(&refused, cause));
    errors.check()?;
    let roles = roles.unwrap_or_default();
    roles.check_uses(&cx)?;
    roles::assemble(&cx, &roles)
}
