//! The packets that the dispatch method loads before the arms, and stores after them.

use manykind_plan::Held;

use super::mover;
use crate::kernel::{Kernel, NAME};

pub fn held_struct(name: &str, held: &[Held]) -> String {
    let member = |(number, held): (usize, &Held)| {
        format!("{} packet{number};\n", mover(held.packet.size, held.packet.is_packed))
    };
    format!("\nstruct {name} {{\n{}}};", held.iter().enumerate().map(member).collect::<String>())
}

impl Kernel<'_> {
    /// The element's own copy of the held packet with this number.
    pub fn in_memory(&mut self, number: usize, is_written: bool) -> String {
        let packet = self.held[number].packet;
        format!(
            "*({} *)({})",
            mover(packet.size, packet.is_packed),
            self.address(packet, "element", is_written)
        )
    }

    /// Loads the held packets from the element's own place before `inside`, and stores them there after it.
    pub fn around_held(&mut self, inside: impl FnOnce(&mut Self)) {
        self.load_held(|kernel, number| kernel.in_memory(number, false));
        inside(self);
        self.store_held(|kernel, number| kernel.in_memory(number, true));
    }

    /// Defines `held`, from the `place` of each packet's number.
    pub fn load_held(&mut self, mut place: impl FnMut(&mut Self, usize) -> String) {
        let places: Vec<String> = (0..self.held.len()).map(|number| place(self, number)).collect();
        if !places.is_empty() {
            self.out.line(format!("{NAME}_held held = {{{}}};", places.join(", ")));
            self.out.line("MK_LOADS_END;");
        }
    }

    pub fn store_held(&mut self, mut place: impl FnMut(&mut Self, usize) -> String) {
        for number in 0..self.held.len() {
            if self.held[number].is_stored {
                let place = place(self, number);
                self.out.line(format!("{place} = held.packet{number};"));
            }
        }
    }
}
