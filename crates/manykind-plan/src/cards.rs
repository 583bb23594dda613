//! What each architecture allows a kernel, and a well-known GPU of each, to predict for when there is none at hand.

use crate::Hardware;

/// From NVIDIA's data sheets: the architecture, multiprocessors, hertz, bytes per second, and MiB of L2.
const CARDS: [(&str, u32, usize, f64, f64, usize); 7] = [
    ("T4", 75, 40, 1.59e9, 0.32e12, 4),
    ("A100", 80, 108, 1.41e9, 2.04e12, 40),
    ("RTX 3090", 86, 82, 1.70e9, 0.94e12, 6),
    ("RTX 4090", 89, 128, 2.52e9, 1.01e12, 72),
    ("H100", 90, 132, 1.98e9, 3.35e12, 50),
    ("B200", 100, 148, 1.96e9, 8.0e12, 126),
    ("RTX 5090", 120, 170, 2.41e9, 1.79e12, 96),
];

/// What a device, its driver and its compiler allow a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For one block, static and dynamic together.
    pub shared_bytes: usize,
    /// A kernel with more arguments than fit in this takes them by address.
    pub parameter_bytes: usize,
    /// Whether the compiler can be told to make one of a `switch`.
    pub has_jump_tables: bool,
    /// Those of a CPU, which share each launch.
    pub threads: usize,
}

impl Limits {
    pub const NONE: Self = Self {
        shared_bytes: usize::MAX,
        parameter_bytes: usize::MAX,
        has_jump_tables: true,
        threads: usize::MAX,
    };
    /// The shared memory that every GPU gives a block.
    pub const LEAST_SHARED_BYTES: usize = 48 << 10;
    /// Before Volta, and before CUDA 12.1.
    pub const FEW_PARAMETER_BYTES: usize = 4096;

    /// From the CUDA programming guide's table of compute capabilities. `arch` is like 90.
    pub fn of_card(arch: u32) -> Self {
        let shared_bytes = match arch {
            ..70 => Self::LEAST_SHARED_BYTES,
            70..75 => 96 << 10,
            75..80 => 64 << 10,
            80 | 87 => 163 << 10,
            90..120 => 227 << 10,
            _ => 99 << 10,
        };
        let parameter_bytes = if arch < 70 { Self::FEW_PARAMETER_BYTES } else { 32_764 };
        Self { shared_bytes, parameter_bytes, ..Self::NONE }
    }
}

/// 90 for `sm_90` or `sm_90a`. `None` if that is not an architecture.
pub fn arch_number(arch: &str) -> Option<u32> {
    let number = arch.strip_prefix("sm_").filter(|rest| !rest.starts_with('+'))?;
    number.strip_suffix(['a', 'f']).unwrap_or(number).parse().ok()
}

impl Hardware {
    /// The card that stands for an architecture such as `sm_90`, with its name. `None` if that is not one.
    pub fn of_arch(arch: &str) -> Option<(&'static str, Self)> {
        let number = arch_number(arch)?;
        let &(name, _, multiprocessors, hertz, bytes_per_second, cache) =
            CARDS.iter().rfind(|card| card.1 <= number).unwrap_or(&CARDS[0]);
        Some((name, Self::gpu(multiprocessors, hertz, bytes_per_second, cache << 20)))
    }
}
