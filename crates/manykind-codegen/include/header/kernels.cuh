// The kernels of every header, which move elements in and out and keep views up to date.

constexpr unsigned CHUNK_BLOCK = 256;
// The caller's arrays pass through device memory of about this size.
constexpr u64 CHUNK_BYTES = 32 << 20;

// Some elements in a row, in the caller's types.
struct Chunk {
  u64 first, count;
  Kinds *kinds;
  Shared *shared;
  const RegionView *views;
  const Index *ranks;
  unsigned char *map;
};

struct Advance {
  u64 *step, steps;
  // The regions, and how many of them to look at for buffers that have swapped.
  RegionView *views;
  u64 swapped;
};

struct Objects {
  const RegionView *views;
  u64 count;
};

// Gives an object its vtable, and leaves its fields.
struct Constructor : Mover<true> {
  template <class T> __device__ void operator()(T &, Place) const {}
};

enum { NOTE_KINDS = PLAN_KERNELS, IMPORT, EXPORT, ADVANCE, CONSTRUCT };

namespace {

__global__ void mk_note_kinds(Chunk chunk) {
  const u64 own = u64(blockIdx.x) * CHUNK_BLOCK + threadIdx.x;
  if (own < chunk.count) chunk.map[chunk.first + own] = static_cast<unsigned char>(chunk.kinds[own].kind);
}

template <bool IS_IMPORT> __global__ void mk_move(Chunk chunk) {
  const u64 own = u64(blockIdx.x) * CHUNK_BLOCK + threadIdx.x, element = chunk.first + own;
  if (own >= chunk.count) return;
  const Mover<IS_IMPORT> mover = {chunk.views, element, chunk.ranks ? chunk.ranks[element] : element};
  each_field(chunk.kinds[own], chunk.shared[own], mover);
}

// The step's number and the current buffers are noted on the device, so that graphs and views serve as they are.
__global__ void mk_advance(Advance advance) {
  *advance.step += advance.steps;
  for (RegionView *view = advance.views; view < advance.views + advance.swapped; view++) {
    char *const old = view->data;
    if (view->region.alternates) view->data = view->second, view->second = old;
  }
}

// A view cannot do this itself: its kernel may be in another file, which has other vtables.
__global__ void mk_construct(Objects objects) {
  const u64 element = u64(blockIdx.x) * CHUNK_BLOCK + threadIdx.x;
  if (!HAS_OBJECTS || element >= objects.count) return;
  Kinds kinds;
  Shared shared;
  kinds.kind = Kinds::Kind(Cursor{{objects.views}, element}.kind());
  each_field(kinds, shared, Constructor{{objects.views, element, element}});
}

// Each file that includes this header has kernels of its own. A run keeps those of one file, as its vtables lie there.
inline Error load_all(std::vector<Kernel> &kernels) {
  MK_TRY(load_plan(kernels));
  MK_TRY(load(kernels, mk_note_kinds, CHUNK_BLOCK));
  MK_TRY(load(kernels, mk_move<true>, CHUNK_BLOCK));
  MK_TRY(load(kernels, mk_move<false>, CHUNK_BLOCK));
  MK_TRY(load(kernels, mk_advance, 1));
  return load(kernels, mk_construct, CHUNK_BLOCK);
}

}  // namespace
