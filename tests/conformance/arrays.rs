//! Array fields indexed at run time: one's own, a neighbour's, and copies of them.
use manykind::prelude::*;

#[derive(Clone, Copy)]
pub struct Bin {
    count: u16,
    sums: [f32; 2],
}

pub enum Cell {
    Histogram { bins: [Bin; 4] },
    Matrix([[i32; 3]; 3]),
    Sorter([u8; 40]),
}

pub struct Shared {
    flow: [f32; 5],
    ports: [[u8; 2]; 3],
}

fn transposed(mut m: [[i32; 3]; 3]) -> [[i32; 3]; 3] {
    for i in 0..m.len() {
        for j in 0..i {
            (m[i][j], m[j][i]) = (m[j][i], m[i][j]);
        }
    }
    m
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    let k = (at.random(0) * 60.0) as usize;
    let other = at.near([[0, 1], [1, 0], [0, -1], [-1, 0]][k % 4]);
    me.flow[k % 5] += other.flow[other.ports[k % 3][k % 2] as usize % 5] * 0.5 + 1.0;
    me.ports[k % 3] = [k as u8, other.ports[2][0] + 1];
    match cell {
        Cell::Histogram { bins } => {
            let before = *bins;
            let bin = &mut bins[k / 15];
            bin.count += 1 + before[k % 4].count;
            bin.sums[k % 2] += me.flow[4 - k % 5];
            bins[k % 3] = Bin { count: bins[3].count, ..before[k / 15] };
        }
        Cell::Matrix(m) => {
            m[k % 3][k / 20] += k as i32;
            let flipped = transposed(*m);
            m[k / 20] = flipped[k % 3];
            me.flow[0] += (flipped == *m) as u8 as f32;
        }
        Cell::Sorter(list) => {
            let mut slot = 0;
            while slot + 1 < list.len() && list[slot + 1] < k as u8 {
                list[slot] = list[slot + 1];
                slot += 1;
            }
            list[slot] = k as u8;
        }
    }
}
