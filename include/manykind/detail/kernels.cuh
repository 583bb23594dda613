// A kernel for each method.

#pragma once

#include <cmath>

#include "interim.cuh"
#include "lists.cuh"

namespace manykind::detail {

constexpr u32 THREADS = 256, ITEMS = 4, LARGE_THREADS = 1024, LARGE_TILE = LARGE_THREADS * ITEMS;
// A span's elements stay in L2 while its kinds run one after another.
constexpr u64 SPAN = 1 << 17;
constexpr u32 SAMPLED_WARPS = 128;

// The part of the elements that one launch takes: stretches of 2^shift units, with a gap after each. By default, it is all.
struct Share {
  u32 start = 0, shift = 0, gap = 0;

  // The same share, in units that are so many times as small.
  Share divided(u32 times) const { return {start * times, shift + u32(std::ilogb(times)), gap * times}; }

  // How many it has of the first `units`.
  size_t count(size_t units) const {
    const size_t stretch = size_t(1) << shift, rest = units - std::min<size_t>(units, start);
    return rest / (stretch + gap) * stretch + std::min(rest % (stretch + gap), stretch);
  }

  // If a unit is what one block takes.
  __device__ size_t own_block() const { return start + blockIdx.x + (blockIdx.x >> shift) * gap; }
};

template <class Source, class Op> struct Work {
  Source source;
  Op op;
  Mailbox *mailbox;
  size_t count;
  Share share = {};
  Gate gate = {};
  // For `in_lists`, where `count` is the length of the list.
  size_t first = 0;
  const u32 *list = nullptr;
  const u8 *list_kinds = nullptr;

  // In a mixed warp, a chain of `if`s keeps all warps moving through the code in one order, which spares the instruction cache.
  __device__ __forceinline__ void run_mixed(u32 kind, size_t i) {
    for_each_kind<Source::KINDS>([&](auto own) {
      if (kind == own.value) source.run(own, i, op);
    });
  }

  __device__ __forceinline__ void run_uniform(u32 kind, size_t i) {
    switch_kind<Source::KINDS>(kind, [&](auto own) { source.run(own, i, op); });
  }

  // For the thread's places in the tile at `start`. A place past the end gets no kind.
  template <u32 BLOCK, u32 COUNT> __device__ __forceinline__ void load_kinds(size_t start, u32 (&kinds)[COUNT]) {
    const size_t own = start + threadIdx.x;
    if (start + BLOCK * COUNT <= count) {
      // No branch or store comes between these loads, so they all wait at once.
      u32 greatest = 0;
#pragma unroll
      for (u32 item = 0; item < COUNT; item++) greatest = max(greatest, kinds[item] = source.kind(own + item * BLOCK));
      if (greatest < Source::KINDS) return;
    }
#pragma unroll 1
    for (size_t i = own; i < own + BLOCK * COUNT; i += BLOCK) {
      const u32 kind = i < count ? min(source.kind(i), u32(Source::KINDS)) : Source::KINDS;
      if (i < count && kind == Source::KINDS) report<Source>(mailbox, i);
#pragma unroll
      for (u32 item = 0; item < COUNT; item++) kinds[item] = item + 1 < COUNT ? kinds[item + 1] : kind;
    }
  }
};

template <class Source, class Op, bool SWITCHES> __global__ void __launch_bounds__(THREADS) in_order(Work<Source, Op> work) {
  const size_t i = work.share.own_block() * THREADS + threadIdx.x;
  if (i >= work.count || work.gate.is_shut()) return;
  const u32 kind = work.source.kind(i);
  if (kind >= Source::KINDS) return report<Source>(work.mailbox, i);
  if constexpr (SWITCHES) work.run_uniform(kind, i);
  else work.run_mixed(kind, i);
  // With a join of their own, the compiler can merge the kinds' stores into ones that the whole warp makes.
  asm volatile("");
}

// Calls `each(kind, place)` for the elements of a sorted tile. A warp has one kind.
template <u32 BLOCK, class Sorted, class Each> __device__ __forceinline__ void for_each_sorted(const Sorted &tile, Each each) {
  const u32 slots = tile.slots;
#pragma unroll 1
  for (u32 slot = threadIdx.x; slot < slots; slot += BLOCK) {
    const u32 kind = tile.warp_kinds[slot / 32], place = tile.order[slot];
    if (slot < tile.ends[kind]) each(kind, place);
  }
}

template <class Source, class Op, u32 BLOCK> __global__ void __launch_bounds__(BLOCK) in_tiles(Work<Source, Op> work) {
  __shared__ Tile<BLOCK, ITEMS, Source::KINDS> tile;
  if (work.gate.is_shut()) return;
  const size_t first = work.share.own_block() * (BLOCK * ITEMS);
  u32 kinds[ITEMS] = {};
  work.template load_kinds<BLOCK>(first, kinds);
  tile.sort(kinds);
  for_each_sorted<BLOCK>(tile, [&](u32 kind, u32 place) { work.run_uniform(kind, first + place); });
}

// As many as fit in the 48 KB that every GPU gives a block, or else 0.
template <class Source> constexpr u32 staged_items() {
  for (u32 items = ITEMS; Source::WORDS > 0 && items > 0; items /= 2)
    if (4 * (Source::WORDS + 1) * THREADS * items + sizeof(Tile<THREADS, ITEMS, Source::KINDS>) <= 48 << 10) return items;
  return 0;
}
template <class Source> constexpr u32 STAGED_ITEMS = staged_items<Source>();

// A copy of such an object would not be what its own pointers point to.
template <class T> __device__ __forceinline__ bool points_into_itself(const u32 (&words)[WORDS_OF<T>], const u32 *start) {
  bool found = false;
  if constexpr (alignof(T) >= 8) {
#pragma unroll
    for (u32 word = 0; word < WORDS_OF<T>; word += 2) found |= (u64(words[word + 1]) << 32 | words[word]) - u64(start) <= sizeof(T);
  }
  return found;
}

// Only the words that `op` changes go back, so whatever else writes to an object meanwhile is not undone.
template <class Source, class Op> __global__ void __launch_bounds__(THREADS) staged(Work<Source, Op> work) {
  constexpr u32 OWN_ITEMS = STAGED_ITEMS<Source>, SIZE = THREADS * OWN_ITEMS, WORDS = Source::WORDS, IN_PLACE = 1u << 31;
  __shared__ Tile<THREADS, OWN_ITEMS, Source::KINDS> tile;
  __shared__ u32 objects[WORDS][SIZE], changes[SIZE];
  if (work.gate.is_shut()) return;
  const size_t first = work.share.own_block() * SIZE;
  const u32 size = u32(min(work.count - first, size_t(SIZE)));
  u32 kinds[OWN_ITEMS] = {};
  Location locations[OWN_ITEMS];
  work.template load_kinds<THREADS>(first, kinds);
#pragma unroll
  for (u32 item = 0; item < OWN_ITEMS; item++) {
    const u32 place = tile.place(item);
    locations[item] = kinds[item] < Source::KINDS ? work.source.locate(first + place, kinds[item]) : Location{};
    changes[place] = 0;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      if (word < locations[item].words) start_copy(&objects[word][place], locations[item].start + word);
  }
  tile.sort(kinds);

  for_each_sorted<THREADS>(tile, [&](u32 kind, u32 place) {
    switch_kind<Source::KINDS>(kind, [&](auto own) {
      if constexpr (IS_STAGED<Source, decltype(own)::value>) {
        using Object = typename Source::template Object<decltype(own)::value>;
        u32 before[WORDS_OF<Object>], after[WORDS_OF<Object>], changed = 0;
#pragma unroll
        for (u32 word = 0; word < WORDS_OF<Object>; word++) before[word] = after[word] = objects[word][place];
        if (points_into_itself<Object>(before, work.source.locate(first + place, own.value).start)) {
          changes[place] = IN_PLACE;
          return;
        }
        use_as<Object>(after, [&](Object &object) { Source::run_on(own, object, first + place, work.op); });
#pragma unroll
        for (u32 word = 0; word < WORDS_OF<Object>; word++)
          if (after[word] != before[word]) objects[word][place] = after[word], changed |= 1u << word;
        changes[place] = changed;
      } else {
        work.source.run(own, first + place, work.op);
      }
    });
  });
  __syncthreads();

#pragma unroll
  for (u32 item = 0; item < OWN_ITEMS; item++) {
    const u32 changed = changes[tile.place(item)];
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      if (changed >> word & 1) locations[item].start[word] = objects[word][tile.place(item)];
  }
  if constexpr (alignof(typename Source::template Object<0>) >= 8) {
#pragma unroll 1
    for (u32 place = threadIdx.x; place < size; place += THREADS)
      if (changes[place] == IN_PLACE) work.run_mixed(work.source.kind(first + place), first + place);
  }
}

template <class Source, class Op> __global__ void __launch_bounds__(THREADS) in_lists(Work<Source, Op> work) {
  const u32 slot = blockIdx.x * THREADS + threadIdx.x;
  const u32 own = slot < work.count ? work.list[slot] : ~0u;
  if (own != ~0u) work.run_uniform(work.list_kinds[slot / SEGMENT_ALIGNMENT], work.first + own);
}

template <class Source> struct Sampling {
  Source source;
  size_t count;
  Mailbox *mailbox;
};

// Counts the kinds in some warps' worth of elements. It is one block.
template <class Source> __global__ void __launch_bounds__(LARGE_THREADS) sample_mix(Sampling<Source> work) {
  constexpr u32 WARPS = LARGE_THREADS / 32;
  u32 total = 0, kinds[SAMPLED_WARPS / WARPS];
#pragma unroll
  for (u32 item = 0; item < SAMPLED_WARPS / WARPS; item++) {
    const size_t i = div_ceil(work.count, 32) * (item * WARPS + threadIdx.x / 32) / SAMPLED_WARPS * 32 + threadIdx.x % 32;
    kinds[item] = min(work.source.kind(min(i, work.count - 1)), u32(Source::KINDS));
  }
#pragma unroll
  for (const u32 kind : kinds) total += __syncthreads_count(__ffs(__match_any_sync(~0u, kind)) - 1 == int(threadIdx.x % 32));
  if (threadIdx.x == 0) work.mailbox->kinds_in_sample = total;
}

}  // namespace manykind::detail
