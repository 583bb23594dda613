// A counting sort of one tile in shared memory, with each kind padded to whole warps.

extern __shared__ __align__(16) char stage[];

// Copies from global to shared memory. `Tile::sort` waits for it.
template <class T> MK_INLINE void start_copy(T *to, const T *from) {
#if __CUDA_ARCH__ >= 800
  const u32 shared = __cvta_generic_to_shared(to);
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
  } else if constexpr (sizeof(T) >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from), "n"(sizeof(T)) : "memory");
  } else
#endif
    *to = *from;
}

template <u32 THREADS, u32 EACH, u32 KINDS> struct Tile {
  // The place in the tile of the element in each slot.
  u16 order[THREADS * EACH + 32 * KINDS];
  u8 warp_kinds[THREADS * EACH / 32 + KINDS];
  // Each kind's slots. `ends` first holds the counts.
  u32 starts[KINDS], ends[KINDS];
  u32 slots;

  __device__ __forceinline__ void sort(const char *tags, u32 stride, u32 size) {
    u32 kinds[EACH], ranks[EACH];
    for (u32 kind = threadIdx.x; kind < KINDS; kind += THREADS) ends[kind] = 0;
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++)
      if (turn * THREADS + threadIdx.x < size) kinds[turn] = (u8)tags[(turn * THREADS + threadIdx.x) * stride];
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++)
      if (turn * THREADS + threadIdx.x < size) ranks[turn] = atomicAdd(&ends[kinds[turn]], 1);
    __syncthreads();
    if (threadIdx.x < 32) scan();
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) {
      if (turn * THREADS + threadIdx.x < size) {
        const u32 slot = starts[kinds[turn]] + ranks[turn];
        order[slot] = turn * THREADS + threadIdx.x;
        if (slot % 32 == 0) warp_kinds[slot / 32] = kinds[turn];
      }
    }
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
  }

  // One warp turns the counts into bounds.
  __device__ __forceinline__ void scan() {
    u32 before = 0;
    for (u32 kind = threadIdx.x; kind < (KINDS + 31) / 32 * 32; kind += 32) {
      const u32 count = kind < KINDS ? ends[kind] : 0, padded = (count + 31) / 32 * 32;
      u32 sum = padded;
#pragma unroll
      for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 earlier = __shfl_up_sync(~0u, sum, distance);
        if (threadIdx.x >= distance) sum += earlier;
      }
      if (kind < KINDS) starts[kind] = before + sum - padded, ends[kind] = before + sum - padded + count;
      before += __shfl_sync(~0u, sum, 31);
    }
    if (threadIdx.x == 0) slots = before;
  }
};
