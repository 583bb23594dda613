//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), behind a model's `random`.

pub const ROUNDS: usize = 10;
pub const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
pub const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

pub fn random(seed: u64, index: u64, step: u64, stream: u32) -> f32 {
    let mut counter = [index as u32, (index >> 32) as u32, step as u32, stream];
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
    (counter[0] >> 8) as f32 / (1 << 24) as f32
}
