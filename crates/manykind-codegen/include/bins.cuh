// A counting sort of the grid by kind, span by span, in three launches of 256 threads a block.
// The order within a kind varies from run to run, which no result can show.

// One kind's part of the list, in one span. `total` is zero between sorts.
struct Bin {
  u64 total, cursor, start, end;
};

// Adds one to a counter in shared memory for each lane of a full warp, and returns what the lane found there.
// Lanes that want the same counter take turns, so a run of one kind sends only its last, which knows its length.
MK_INLINE u32 take_rank(u32 *counts, u32 kind) {
  const u32 lane = threadIdx.x % 32;
  const u32 ends = __ballot_sync(~0u, kind != __shfl_down_sync(~0u, kind, 1)) | 1u << 31;
  const u32 before = lane + __clz(ends & ((1u << lane) - 1)) - 32;
  const u32 start = ends >> lane & 1 ? atomicAdd(&counts[kind], before + 1) : 0;
  return __shfl_sync(~0u, start, lane + __ffs(ends >> lane) - 1) + before;
}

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
  MK_INLINE u64 first() { return (u64)blockIdx.x * MK_BIN_CHUNK; }
  MK_INLINE u32 place(u32 turn) { return turn * THREADS + threadIdx.x; }
  __device__ u32 size() const { return min_u64(count - first(), MK_BIN_CHUNK); }
  __device__ Bin &own_bin() const { return bins[(SPAN ? first() / SPAN : 0) * KINDS + threadIdx.x]; }

  // Places past the grid's end count as one more kind.
  __device__ __forceinline__ void load(u32 (&kinds)[EACH]) const {
    const char *const own = tags + first() * stride;
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) kinds[turn] = place(turn) < size() ? (u8)own[place(turn) * (u32)stride] : KINDS;
  }

  __device__ __forceinline__ void count_bins() const {
    __shared__ u32 counts[THREADS + 1];
    counts[threadIdx.x] = 0;
    u32 kinds[EACH];
    // Counting needs no order, so a thread can take its sixteen kinds in one load.
    if (stride == 1 && size() == MK_BIN_CHUNK) {
      const uint4 packet = ((const uint4 *)(tags + first()))[threadIdx.x];
      const u32 words[] = {packet.x, packet.y, packet.z, packet.w};
#pragma unroll
      for (u32 turn = 0; turn < EACH; turn++) kinds[turn] = (u8)(words[turn / 4] >> turn % 4 * 8);
    } else {
      load(kinds);
    }
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) atomicAdd(&counts[kinds[turn]], 1);
    __syncthreads();
    if (threadIdx.x < KINDS && counts[threadIdx.x]) atomicAdd(&own_bin().total, counts[threadIdx.x]);
  }

  // A block for each span.
  __device__ __forceinline__ void scan_bins() const {
    __shared__ u64 totals[KINDS];
    Bin *const own = bins + (u64)blockIdx.x * KINDS;
    if (threadIdx.x < KINDS) totals[threadIdx.x] = own[threadIdx.x].total;
    __syncthreads();
    const u64 base = blockIdx.x * (SPAN + KINDS * MK_BIN_ALIGNMENT);
    const u64 elements = SPAN ? min_u64(count - blockIdx.x * SPAN, SPAN) : count;
    u64 start = base;
    for (u32 kind = 0; kind < KINDS; kind++) {
      const u64 end = start + totals[kind], next = start + padded(totals[kind]);
      if (threadIdx.x == kind) own[kind] = {0, start, start, end};
      if (end + threadIdx.x < next) ((Index *)list)[end + threadIdx.x] = ~(Index)0;
      start = next;
    }
    for (u64 slot = start + threadIdx.x; slot < base + padded(elements) + KINDS * MK_BIN_ALIGNMENT; slot += THREADS)
      ((Index *)list)[slot] = ~(Index)0;
  }

  // The block sorts its chunk in shared memory first, so that it writes whole lines of the list.
  __device__ __forceinline__ void place_bins() const {
    __shared__ u32 counts[THREADS + 1], starts[THREADS], sorted[MK_BIN_CHUNK], filled;
    __shared__ Index shifts[THREADS];
    u32 kinds[EACH], ranks[EACH];
    counts[threadIdx.x] = 0;
    if (threadIdx.x == 0) filled = 0;
    load(kinds);
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) ranks[turn] = take_rank(counts, kinds[turn]);
    __syncthreads();
    if (const u32 found = threadIdx.x < KINDS ? counts[threadIdx.x] : 0) {
      starts[threadIdx.x] = atomicAdd(&filled, found);
      shifts[threadIdx.x] = atomicAdd(&own_bin().cursor, found) - starts[threadIdx.x];
    }
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++)
      if (kinds[turn] < KINDS) sorted[starts[kinds[turn]] + ranks[turn]] = kinds[turn] << 16 | place(turn);
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < EACH; turn++) {
      if (place(turn) < size()) {
        const u32 entry = sorted[place(turn)], kind = entry >> 16;
        const Index slot = shifts[kind] + place(turn);
        ((Index *)list)[slot] = first() + (u16)entry;
        if (slot % MK_BIN_ALIGNMENT == 0) list_kinds[slot / MK_BIN_ALIGNMENT] = kind;
      }
    }
  }
};
