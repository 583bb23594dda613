// As much of CUDA as an emitted header uses, on the CPU, for tests without a GPU. It lacks the estimates of fast.cuh.
//
// Calls take effect at once, unless they are captured. A block's threads are coroutines, and a graph runs in the oddest order that its edges allow.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cassert>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#define CUDART_VERSION 13000

struct dim3 {
  unsigned x;
  dim3(unsigned x = 1) : x(x) {}
};
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace mock {

inline void require(bool holds, const char *what) {
  if (!holds) std::fprintf(stderr, "mock CUDA: %s\n", what), std::abort();
}

enum class State { Ready, WaitsForWarp, WaitsForBlock, Done };
struct Thread {
  ucontext_t context;
  State state;
  unsigned offered;
  char stack[1 << 18];
};
inline Thread threads[1024];
inline ucontext_t scheduler;
inline std::function<void()> body;

inline void pause(State state) {
  threads[threadIdx.x].state = state;
  swapcontext(&threads[threadIdx.x].context, &scheduler);
}

inline bool release(unsigned first, unsigned count, State waiting) {
  const auto is = [](State state) { return [state](const Thread &thread) { return thread.state == state; }; };
  Thread *const begin = threads + first, *const end = threads + std::min(first + count, blockDim.x);
  const auto waiters = std::count_if(begin, end, is(waiting));
  if (waiters == 0 || waiters + std::count_if(begin, end, is(State::Done)) < end - begin) return false;
  for (Thread *thread = begin; thread < end; thread++)
    if (thread->state == waiting) thread->state = State::Ready;
  return true;
}

inline void run_block() {
  for (unsigned number = 0; number < blockDim.x; number++) {
    Thread &thread = threads[number];
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack, 0, sizeof thread.stack};
    thread.state = State::Ready;
    makecontext(&thread.context, [] { body(), pause(State::Done); }, 0);
  }
  for (bool goes_on = true; goes_on;) {
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
      if (threads[threadIdx.x].state == State::Ready) swapcontext(&scheduler, &threads[threadIdx.x].context);
    goes_on = release(0, blockDim.x, State::WaitsForBlock);
    for (unsigned first = 0; first < blockDim.x; first += 32) goes_on |= release(first, 32, State::WaitsForWarp);
  }
  for (unsigned number = 0; number < blockDim.x; number++) require(threads[number].state == State::Done, "deadlock");
}

// Each lane offers a word, and `look` sees those of its warp.
template <class Look> unsigned exchange(unsigned word, Look look) {
  threads[threadIdx.x].offered = word;
  pause(State::WaitsForWarp);
  const unsigned found = look(threads + threadIdx.x / 32 * 32);
  pause(State::WaitsForWarp);
  return found;
}

struct Kernel {
  // Copies the arguments, as CUDA does.
  std::function<std::function<void()>(void *)> bind;
  size_t shared_bytes;
};
inline std::map<const void *, Kernel> kernels;
inline std::map<const char *, size_t> allocations;
// Tests set these.
inline size_t free_bytes = size_t(1) << 32;

inline std::function<void()> launch(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes) {
  const Kernel &kernel = kernels.at(function);
  require(grid.x > 0 && block.x <= 1024 && shared_bytes <= kernel.shared_bytes, "invalid launch");
  return [=, bound = kernel.bind(arguments[0])] {
    body = bound, gridDim = grid, blockDim = block;
    for (blockIdx.x = grid.x; blockIdx.x-- > 0;) run_block();
  };
}

inline void check_bounds(const void *place, size_t bytes) {
  const char *const first = static_cast<const char *>(place);
  auto after = allocations.upper_bound(first);
  if (after-- == allocations.begin()) return;
  const char *const end = after->first + after->second;
  require(first >= end || first + bytes <= end, "past the end of an allocation");
}

// A pointer to one is its position in its graph.
struct Node;
struct Graph {
  std::vector<std::pair<std::function<void()>, std::vector<Node *>>> nodes;

  Node *add(std::function<void()> work, std::vector<Node *> after) {
    nodes.push_back({work, after});
    return reinterpret_cast<Node *>(nodes.size() - 1);
  }
};

// All streams are one. While it is captured, this is its graph, with the nodes that the next one follows.
inline Graph *capture = nullptr;
inline std::vector<Node *> capture_ends;

inline void enqueue(std::function<void()> work) {
  if (!capture) return work();
  capture_ends = {capture->add(work, capture_ends)};
}

inline void forbid_capture() { require(!capture, "this call is not permitted while a stream is being captured"); }

// `kernel * Chevrons(grid, block, 0, stream)(arguments)` stands for the launch that only nvcc can read.
template <class... Arguments> struct Call {
  dim3 grid, block;
  std::tuple<Arguments...> arguments;

  template <class Function> friend void operator*(Function *function, Call call) {
    enqueue([=] {
      body = [=] { std::apply(function, call.arguments); }, gridDim = call.grid, blockDim = call.block;
      for (blockIdx.x = call.grid.x; blockIdx.x-- > 0;) run_block();
    });
  }
};
struct Chevrons {
  dim3 grid, block;
  Chevrons(dim3 grid, dim3 block, size_t = 0, void * = nullptr) : grid(grid), block(block) {}
  template <class... Arguments> Call<Arguments...> operator()(Arguments... arguments) const { return {grid, block, {arguments...}}; }
};

// Inline PTX is told by the names of its operands, and these stand for those that are not in scope.
struct Absent {};
template <class T> constexpr bool is_there = !std::is_same_v<std::decay_t<T>, Absent>;

template <class Result, class A, class B, class When, class Fresh, class Old, class Place, class Bits>
void ptx(const char *text, const char *function, Result &result, A &a, B &b, When &when, Fresh &fresh, Old &old,
         Place &place, Bits &bits) {
  if constexpr (is_there<Result> && std::is_floating_point_v<B>) {
    const bool is_less = a < b || (a == b && std::signbit(a));
    result = a != a ? b : b != b ? a : is_less == (function[1] == 'i') ? a : b;
  } else if constexpr (is_there<When> && is_there<Fresh>) {
    if (when) old = fresh;
  } else if constexpr (is_there<When> && is_there<Bits>) {
    if (when) place = bits;
  } else {
    require(text[1] == '"' || text[1] == '/', text);
  }
}

template <class To, class From> To bits_of(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace mock

inline mock::Absent result, a, b, when, fresh, old, place, bits;
#define asm(...) mock::ptx(#__VA_ARGS__, __func__, result, a, b, when, fresh, old, place, bits)
#define volatile(...) (""); asm(__VA_ARGS__)

// A header's `extern __shared__` array is this one.
extern "C" {
alignas(16) inline __attribute__((used)) thread_local char stage[1 << 17];
}
#define extern extern "C"
#define __shared__ thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__

#define MOCK_FLOAT(T, letter, suffix)                   \
  inline T __##letter##add_rn(T x, T y) { return x + y; } \
  inline T __##letter##sub_rn(T x, T y) { return x - y; } \
  inline T __##letter##mul_rn(T x, T y) { return x * y; } \
  inline T __##letter##div_rn(T x, T y) { return x / y; } \
  inline T __##letter##sqrt_rn(T x) { return std::sqrt(x); } \
  inline T __fma##suffix##_rn(T x, T y, T z) { return std::fma(x, y, z); }
MOCK_FLOAT(float, f, f)
MOCK_FLOAT(double, d, )
#define __float_as_uint mock::bits_of<unsigned, float>
#define __uint_as_float mock::bits_of<float, unsigned>
#define __double_as_longlong mock::bits_of<long long, double>
#define __longlong_as_double mock::bits_of<double, long long>
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
template <class T> T __ldg(const T *from) { return *from; }
// Only the form that takes one byte of the first word.
inline unsigned __byte_perm(unsigned word, unsigned, unsigned selector) { return word >> 8 * (selector % 4) & 255; }
template <class T> T min(T x, T y) { return std::min(x, y); }
template <class T, class U> T atomicAdd(T *word, U value) { return (*word += value) - value; }
template <class T> T atomicMin(T *word, T value) { return std::exchange(*word, std::min(*word, value)); }
template <class T> T atomicMax(T *word, T value) { return std::exchange(*word, std::max(*word, value)); }
inline void __syncthreads() { mock::pause(mock::State::WaitsForBlock); }
inline void __syncwarp() { mock::pause(mock::State::WaitsForWarp); }
inline unsigned __shfl_sync(unsigned, unsigned word, unsigned lane) {
  return mock::exchange(word, [=](mock::Thread *warp) { return warp[lane % 32].offered; });
}
inline unsigned __shfl_down_sync(unsigned mask, unsigned word, unsigned distance) {
  return __shfl_sync(mask, word, threadIdx.x % 32 + distance < 32 ? threadIdx.x + distance : threadIdx.x);
}
inline unsigned long long __shfl_xor_sync(unsigned mask, unsigned long long word, unsigned distance) {
  const unsigned long long high = __shfl_sync(mask, word >> 32, threadIdx.x ^ distance);
  return high << 32 | __shfl_sync(mask, word, threadIdx.x ^ distance);
}
inline unsigned __ballot_sync(unsigned, bool holds) {
  return mock::exchange(holds, [](mock::Thread *warp) {
    unsigned votes = 0;
    for (unsigned lane = 0; lane < 32; lane++) votes |= warp[lane].offered << lane;
    return votes;
  });
}
inline int __ffs(unsigned word) { return __builtin_ffs(word); }
inline unsigned __shfl_up_sync(unsigned mask, unsigned word, unsigned distance) {
  return __shfl_sync(mask, word, threadIdx.x % 32 < distance ? threadIdx.x : threadIdx.x - distance);
}
inline bool __any_sync(unsigned, bool holds) {
  const auto is_set = [](const mock::Thread &lane) { return lane.offered; };
  return mock::exchange(holds, [=](mock::Thread *warp) { return std::any_of(warp, warp + 32, is_set); });
}

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorStreamCaptureInvalidated };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum { cudaMemcpyDefault, cudaFuncAttributeMaxDynamicSharedMemorySize, cudaStreamNonBlocking };
enum { cudaStreamCaptureModeGlobal, cudaStreamSetCaptureDependencies };
using cudaStream_t = struct Stream *;
using cudaGraph_t = mock::Graph *;
using cudaGraphExec_t = mock::Graph *;
using cudaGraphNode_t = mock::Node *;
struct cudaGraphEdgeData;
struct cudaKernelNodeParams {
  void *func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void **kernelParams;
};
struct cudaMemsetParams {
  void *dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};

inline const char *cudaGetErrorString(cudaError_t) { return "out of memory"; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int) { return *stream = nullptr, cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return mock::forbid_capture(), cudaSuccess; }
inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
  return *status = cudaStreamCaptureStatus(mock::capture != nullptr), cudaSuccess;
}
inline cudaError_t cudaStreamBeginCapture(cudaStream_t, int) {
  return mock::forbid_capture(), mock::capture = new mock::Graph, mock::capture_ends.clear(), cudaSuccess;
}
inline cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph) {
  return *graph = std::exchange(mock::capture, nullptr), cudaSuccess;
}
inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status, void *, cudaGraph_t *graph,
                                            const cudaGraphNode_t **ends, const cudaGraphEdgeData **, size_t *count) {
  *graph = mock::capture, *ends = mock::capture_ends.data(), *count = mock::capture_ends.size();
  return cudaStreamIsCapturing(stream, status);
}
inline cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t *ends, const cudaGraphEdgeData *,
                                                       size_t count, int) {
  return mock::capture_ends.assign(ends, ends + count), cudaSuccess;
}

// Poison follows each allocation, and must be whole when it is freed.
constexpr size_t MOCK_GUARD = 4096;
inline cudaError_t cudaMalloc(void **start, size_t bytes) {
  mock::forbid_capture();
  if (bytes > mock::free_bytes) return cudaErrorMemoryAllocation;
  *start = std::memset(std::malloc(bytes + MOCK_GUARD), 0xa5, bytes + MOCK_GUARD);
  mock::allocations[static_cast<char *>(*start)] = bytes;
  return cudaSuccess;
}
inline cudaError_t cudaFree(void *start) {
  mock::forbid_capture();
  const char *const end = static_cast<char *>(start) + mock::allocations.at(static_cast<char *>(start));
  mock::require(std::count(end, end + MOCK_GUARD, char(0xa5)) == MOCK_GUARD, "a kernel wrote past an allocation");
  mock::allocations.erase(static_cast<char *>(start));
  return std::free(start), cudaSuccess;
}
inline cudaError_t cudaMemsetAsync(void *to, int fill, size_t bytes, cudaStream_t) {
  return mock::check_bounds(to, bytes), mock::enqueue([=] { std::memset(to, fill, bytes); }), cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t) {
  mock::check_bounds(to, bytes), mock::check_bounds(from, bytes);
  return mock::enqueue([=] { std::memcpy(to, from, bytes); }), cudaSuccess;
}

// Only here is a kernel's type known.
template <class Words> cudaError_t cudaFuncSetAttribute(void (*function)(Words), int, int shared_bytes) {
  const auto bind = [=](void *words) { return [=, own = *static_cast<Words *>(words)] { function(own); }; };
  mock::kernels[reinterpret_cast<void *>(function)] = {bind, size_t(shared_bytes)};
  return cudaSuccess;
}
inline cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                    cudaStream_t) {
  return mock::enqueue(mock::launch(function, grid, block, arguments, shared_bytes)), cudaSuccess;
}

inline cudaError_t cudaGraphCreate(cudaGraph_t *graph, int) { return *graph = new mock::Graph, cudaSuccess; }
inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *copy, cudaGraph_t graph, int) {
  return *copy = new mock::Graph(*graph), cudaSuccess;
}
inline cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count) {
  return *node = graph->add([] {}, {std::reverse_iterator(after + count), std::reverse_iterator(after)}), cudaSuccess;
}
inline cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                          size_t count, const cudaKernelNodeParams *own) {
  cudaGraphAddEmptyNode(node, graph, after, count);
  graph->nodes.back().first = mock::launch(own->func, own->gridDim, own->blockDim, own->kernelParams, own->sharedMemBytes);
  return cudaSuccess;
}
inline cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                          size_t count, const cudaMemsetParams *own) {
  mock::require(own->elementSize == 1 && own->width > 0 && own->height == 1, "invalid fill");
  cudaGraphAddEmptyNode(node, graph, after, count);
  graph->nodes.back().first = [fill = *own] { cudaMemsetAsync(fill.dst, fill.value, fill.width, nullptr); };
  return cudaSuccess;
}
inline cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                            size_t count, void *to, const void *from, size_t bytes, int kind) {
  cudaGraphAddEmptyNode(node, graph, after, count);
  graph->nodes.back().first = [=] { cudaMemcpyAsync(to, from, bytes, kind, nullptr); };
  return cudaSuccess;
}
inline cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  mock::forbid_capture();
  std::vector<bool> is_done(graph->nodes.size());
  const std::function<void(size_t)> finish = [&](size_t node) {
    if (is_done[node]) return;
    for (mock::Node *earlier : graph->nodes[node].second) finish(reinterpret_cast<size_t>(earlier));
    graph->nodes[node].first();
    is_done[node] = true;
  };
  for (size_t node = is_done.size(); node-- > 0;) finish(node);
  return cudaSuccess;
}
