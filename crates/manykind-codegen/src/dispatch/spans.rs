//! `spans`: threads follow the list that the GPU has sorted by kind within each span of the grid. The kinds of a
//! span run at about the same time, so the lines that they share are fetched once.

use manykind_ir::Invalid;
use manykind_plan::BIN_ALIGNMENT;

use crate::arguments::Argument;
use crate::entry::Walk;
use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (arms, index) = (kernel.arms()?, kernel.blueprint.index);
    kernel.entry(|kernel| {
        let [count, list, kinds] =
            [Argument::Count, Argument::BinList, Argument::BinKinds].map(|name| kernel.argument(name));
        kernel.out.lines(&format!(
            "if (thread >= {count}) return;
            const u32 kind = load_u8({kinds}, thread / {BIN_ALIGNMENT});
            if (load_{index}({list}, thread) == ~({index})0) return;"
        ));
        let walk = Walk { list: Some(list), ..kernel.whole_domain() };
        kernel.walk(walk, |kernel| kernel.switch("kind", &arms, |kind| kind, ""));
    });
    Ok(())
}
