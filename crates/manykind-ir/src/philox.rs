//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), behind a model's random numbers.

pub const ROUNDS: usize = 10;
pub const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
pub const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// An index has 42 bits. A draw puts its phase and the step's high bits above them, so it is none of `random`'s numbers.
pub const PHASE_SHIFT: u32 = 10;
pub const STEP_SHIFT: u32 = 20;

pub fn random(seed: u64, index: u64, step: u64, stream: u32) -> f32 {
    (philox(seed, [index as u32, (index >> 32) as u32, step as u32, stream])[0] >> 8) as f32
        / (1 << 24) as f32
}

pub fn draw(seed: u64, index: u64, step: u64, [block, phase, word]: [u32; 3]) -> u32 {
    let salt = phase << PHASE_SHIFT | ((step >> 32) as u32) << STEP_SHIFT;
    philox(seed, [index as u32, (index >> 32) as u32 | salt, step as u32, block])[word as usize % 4]
}

fn philox(seed: u64, mut counter: [u32; 4]) -> [u32; 4] {
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..ROUNDS {
        let products = [0, 1].map(|half| u64::from(counter[2 * half]) * u64::from(MULTIPLIERS[half]));
        for half in 0..2 {
            let product = products[1 - half];
            counter[2 * half] = (product >> 32) as u32 ^ counter[2 * half + 1] ^ key[half];
            counter[2 * half + 1] = product as u32;
            key[half] = key[half].wrapping_add(KEY_STEPS[half]);
        }
    }
    counter
}
