//! `element` on a random graph, and following links through other elements.
use manykind::prelude::*;

pub enum Node {
    Averager { links: [usize; 3] },
    Jumper,
    Fixed,
}

pub struct Shared {
    value: f64,
    parent: u32,
}

pub fn init(at: &Place<2>) -> (Node, Shared) {
    let [rows, columns] = at.shape();
    let count = (rows * columns) as usize;
    let mut links = [count - 1; 3];
    for stream in 0..2 {
        links[stream] = (at.random(stream as u32) * 1e6) as usize % count;
    }
    let node = match at.label() {
        0 => Node::Averager { links },
        1 => Node::Jumper,
        _ => Node::Fixed,
    };
    (node, Shared { value: at.index() as f64, parent: links[0] as u32 })
}

pub fn step(node: &Node, me: &mut Shared, at: &Site<Node, Shared, 2>) {
    match node {
        Node::Averager { links } => {
            me.value = 0.0;
            for &link in links {
                me.value += at.element(link).value / 4.0;
            }
            me.value += at.element(at.index()).value / 4.0;
        }
        Node::Jumper => me.parent = at.element(at.element(me.parent as usize).parent as usize).parent,
        Node::Fixed => {}
    }
}
