//! A GPU thread that takes several elements in turn.

use manykind_plan::{Dispatch, Domain};

use crate::arguments::Argument;
use crate::kernel::Kernel;

impl Kernel<'_> {
    fn turns(&self) -> usize {
        let is_sorted_at_once = self.blueprint.plan.dispatch == Dispatch::Tiles;
        if self.is_gpu() && !is_sorted_at_once { self.blueprint.tuning(self.job).each } else { 1 }
    }

    /// Whether each turn starts with its `kind`. They are all loaded at once, so that an idle element waits for nothing.
    pub fn has_kind_ahead(&self) -> bool {
        self.turns() > 1 && self.job.domain == Domain::Grid && self.own_region.is_none()
    }

    /// Runs `body` for each of the thread's turns, with the position in `thread`.
    pub fn each_turn(&mut self, body: impl FnOnce(&mut Self)) {
        let (index, block, turns) =
            (self.blueprint.index, self.blueprint.tuning(self.job).block, self.turns());
        if turns == 1 {
            self.out.line(format!("const {index} thread = ({index})blockIdx.x * {block} + threadIdx.x;"));
            return body(self);
        }
        self.out
            .line(format!("const {index} first = ({index})blockIdx.x * {} + threadIdx.x;", turns * block));
        if self.has_kind_ahead() {
            self.load_kinds(block, turns);
        }
        // A `return` leaves only the lambda.
        self.out.lines(&format!(
            "#pragma unroll 1
            for (u32 turn = 0; turn < {turns}; turn++) [&] {{
            const {index} thread = first + turn * {block};"
        ));
        if self.has_kind_ahead() {
            self.take_kind();
        }
        body(self);
        self.out.line("}();");
    }

    /// They share one variable, a byte each.
    fn load_kinds(&mut self, block: usize, turns: usize) {
        let ((tags, stride), count) = (self.tags(), self.argument(Argument::Count));
        let (index, bits) = (self.blueprint.index, (8 * turns).next_multiple_of(32));
        self.out.lines(&format!(
            "u{bits} kinds = 0;
            #pragma unroll
            for (u32 turn = 0; turn < {turns}; turn++) {{
            const u8 *const tag = (const u8 *)({tags} + (u64)first * {stride}) + turn * {};
            if (first + turn * {block} < ({index}){count}) kinds |= (u{bits})*tag << 8 * turn;
            }}",
            block * stride
        ));
    }

    fn take_kind(&mut self) {
        self.out.lines("const u32 kind = (u8)kinds;\nkinds >>= 8;");
        // An idle element then need not load the held packets.
        let kinds = self.blueprint.model.kinds.len();
        if self.job.kinds.len() < kinds && kinds <= 32 {
            let busy = self.job.kinds.iter().fold(0u32, |busy, kind| busy | 1 << kind);
            self.out.line(format!("if (!({busy:#x}u >> kind & 1)) return;"));
        }
    }
}
