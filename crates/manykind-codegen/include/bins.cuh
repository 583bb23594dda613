// A counting sort of the grid by kind, span by span, in three launches of 256 threads a block.
// The order within a kind varies from run to run, which no result can show.

// One kind's part of the list, in one span. `total` is zero between sorts.
struct Bin {
  u64 total, cursor, start, end;
};

// SPAN is 0 for one span as long as the grid. In the list, padding is all ones.
template <class Index, u32 KINDS, u64 SPAN> struct Sort {
  static constexpr u32 THREADS = 256, EACH = MK_BIN_CHUNK / THREADS;
  const char *tags;
  u64 stride, count;
  Bin *bins;
  char *list;
  // The kind of each MK_BIN_ALIGNMENT slots of the list.
  u8 *list_kinds;

  MK_INLINE u64 padded(u64 count) { return (count + MK_BIN_ALIGNMENT - 1) / MK_BIN_ALIGNMENT * MK_BIN_ALIGNMENT; }
  __device__ u64 element(u32 turn) const { return (u64)blockIdx.x * MK_BIN_CHUNK + turn * THREADS + threadIdx.x; }
  __device__ Bin &own_bin() const { return bins[(SPAN ? element(0) / SPAN : 0) * KINDS + threadIdx.x]; }

  // Numbers the block's elements within each kind. It returns how many have the kind `threadIdx.x`.
  __device__ __forceinline__ u32 rank(u32 (&kinds)[EACH], u32 (&ranks)[EACH]) const {
    __shared__ u32 counts[THREADS];
    counts[threadIdx.x] = 0;
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++)
      if (element(turn) < count) kinds[turn] = (u8)tags[element(turn) * stride];
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++)
      if (element(turn) < count) ranks[turn] = atomicAdd(&counts[kinds[turn]], 1);
    __syncthreads();
    return counts[threadIdx.x];
  }

  __device__ __forceinline__ void count_bins() const {
    u32 kinds[EACH], ranks[EACH];
    if (const u32 found = rank(kinds, ranks)) atomicAdd(&own_bin().total, found);
  }

  // A block for each span.
  __device__ __forceinline__ void scan_bins() const {
    __shared__ u64 totals[KINDS];
    Bin *const own = bins + (u64)blockIdx.x * KINDS;
    if (threadIdx.x < KINDS) totals[threadIdx.x] = own[threadIdx.x].total;
    __syncthreads();
    const u64 first = blockIdx.x * (SPAN + KINDS * MK_BIN_ALIGNMENT);
    const u64 elements = SPAN ? min_u64(count - blockIdx.x * SPAN, SPAN) : count;
    u64 start = first;
    for (u32 kind = 0; kind < KINDS; kind++) {
      const u64 end = start + totals[kind], next = start + padded(totals[kind]);
      if (threadIdx.x == kind) own[kind] = {0, start, start, end};
      if (end + threadIdx.x < next) ((Index *)list)[end + threadIdx.x] = ~(Index)0;
      start = next;
    }
    for (u64 slot = start + threadIdx.x; slot < first + padded(elements) + KINDS * MK_BIN_ALIGNMENT; slot += THREADS)
      ((Index *)list)[slot] = ~(Index)0;
  }

  __device__ __forceinline__ void place_bins() const {
    __shared__ Index firsts[THREADS];
    u32 kinds[EACH], ranks[EACH];
    if (const u32 found = rank(kinds, ranks)) firsts[threadIdx.x] = atomicAdd(&own_bin().cursor, found);
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) {
      if (element(turn) < count) {
        const Index slot = firsts[kinds[turn]] + ranks[turn];
        ((Index *)list)[slot] = element(turn);
        if (slot % MK_BIN_ALIGNMENT == 0) list_kinds[slot / MK_BIN_ALIGNMENT] = kinds[turn];
      }
    }
  }
};
