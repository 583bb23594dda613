// Device memory, kernels and graphs.

#define MK_TRY(outcome) \
  if (Error failure = (outcome)) return failure
#define MK_CUDA(function, ...) MK_TRY(check(function(__VA_ARGS__), #function))

inline Error failed(Error::Code code, std::string message) {
  Error error;
  error.code = code;
  error.message = std::move(message);
  return error;
}

inline Error refused(std::string why) { return failed(Error::Code::Input, std::move(why)); }

inline Error check(cudaError_t status, const char *function) {
  if (status == cudaSuccess) return {};
  Error error = failed(Error::Code::Cuda, std::string(function) + ": " + cudaGetErrorString(status));
  error.cuda = status;
  return error;
}

constexpr u64 div_ceil(u64 count, u64 each) { return (count + each - 1) / each; }
constexpr u64 round_up(u64 count, u64 multiple) { return div_ceil(count, multiple) * multiple; }
constexpr u64 log2_ceil(u64 number) { return number > 1 ? 1 + log2_ceil(div_ceil(number, 2)) : 0; }

class Memory {
public:
  Error allocate(u64 bytes, cudaStream_t stream, int fill = 0) {
    *this = {};
    void *start = nullptr;
    MK_CUDA(cudaMalloc, &start, bytes + SLACK);
    start_.reset(static_cast<char *>(start));
    size_ = bytes;
    MK_CUDA(cudaMemsetAsync, start, fill, bytes + SLACK, stream);
    return {};
  }

  // CUDA has read pageable memory by the time that this returns.
  Error write(u64 offset, const void *from, u64 bytes, cudaStream_t stream) {
    if (bytes > 0) MK_CUDA(cudaMemcpyAsync, data() + offset, from, bytes, cudaMemcpyDefault, stream);
    return {};
  }

  Error read(void *to, u64 bytes, cudaStream_t stream, u64 offset = 0) const {
    MK_CUDA(cudaMemcpyAsync, to, data() + offset, bytes, cudaMemcpyDefault, stream);
    MK_CUDA(cudaStreamSynchronize, stream);
    return {};
  }

  // Makes room for `room` items, of which `items` are the first.
  template <class T> Error upload(const std::vector<T> &items, u64 room, cudaStream_t stream) {
    if (!start_ || size_ != room * sizeof(T)) MK_TRY(allocate(room * sizeof(T), stream));
    return write(0, items.data(), items.size() * sizeof(T), stream);
  }

  char *data() const { return start_.get(); }
  u64 address() const { return reinterpret_cast<u64>(data()); }
  u64 size() const { return size_; }

private:
  static constexpr u64 SLACK = 8;
  struct Free {
    void operator()(char *start) const { cudaFree(start); }
  };
  std::unique_ptr<char, Free> start_;
  u64 size_ = 0;
};

// Every kernel takes one struct of 64-bit words.
struct Kernel {
  void *function;
  unsigned block, shared_bytes;
};

template <class Words>
Error load(std::vector<Kernel> &kernels, void (*function)(Words), unsigned block, unsigned shared_bytes = 0) {
  MK_CUDA(cudaFuncSetAttribute, function, cudaFuncAttributeMaxDynamicSharedMemorySize, int(shared_bytes));
  kernels.push_back({reinterpret_cast<void *>(function), block, shared_bytes});
  return {};
}

// A launch, a copy or a fill.
struct Command {
  Kernel kernel = {};
  u64 blocks = 0;
  std::vector<u64> words;
  char *to = nullptr;
  const char *from = nullptr;
  int byte = 0;
  u64 bytes = 0;

  Error run(cudaStream_t stream) {
    void *arguments[] = {words.data()};
    if (from) return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
    if (to) return check(cudaMemsetAsync(to, byte, bytes, stream), "cudaMemsetAsync");
    MK_CUDA(cudaLaunchKernel, static_cast<const void *>(kernel.function), dim3(unsigned(blocks)), dim3(kernel.block),
            arguments, kernel.shared_bytes, stream);
    return {};
  }

  cudaError_t add_to(cudaGraph_t graph, const std::vector<cudaGraphNode_t> &after, cudaGraphNode_t &node) {
    const cudaGraphNode_t *const first = after.empty() ? nullptr : after.data();
    if (from) return cudaGraphAddMemcpyNode1D(&node, graph, first, after.size(), to, from, bytes, cudaMemcpyDefault);
    const cudaMemsetParams fill = {to, 0, unsigned(byte), 1, bytes, 1};
    if (to) return cudaGraphAddMemsetNode(&node, graph, first, after.size(), &fill);
    void *arguments[] = {words.data()};
    const cudaKernelNodeParams launch = {kernel.function, dim3(unsigned(blocks)), dim3(kernel.block), kernel.shared_bytes, arguments};
    return cudaGraphAddKernelNode(&node, graph, first, after.size(), &launch);
  }
};

// Commands with their addresses filled in. Stages run one after another, and the commands of a stage side by side.
struct Queue {
  std::vector<std::vector<Command>> stages;
  // The steps before the pass that is being added, and its own.
  u64 step_offset = 0, steps = 1;

  void stage() { stages.emplace_back(); }

  // A kind that the map lacks has no launch.
  void launch(Kernel kernel, u64 threads, std::vector<u64> words) {
    if (threads > 0) stages.back().push_back({kernel, div_ceil(threads, kernel.block), std::move(words)});
  }

  void fill(const Memory &to, int byte, u64 bytes) { stages.push_back({{{}, 0, {}, to.data(), nullptr, byte, bytes}}); }
  void copy(const Memory &to, const Memory &from, u64 bytes) { stages.push_back({{{}, 0, {}, to.data(), from.data(), 0, bytes}}); }

  // The commands come after the nodes in `last`, which becomes those that end them.
  Error add_to(cudaGraph_t graph, std::vector<cudaGraphNode_t> &last) {
    for (auto &stage : stages) {
      // One node between two wide stages saves an edge from each launch to each.
      if (last.size() > 1 && stage.size() > 1) {
        cudaGraphNode_t join = nullptr;
        MK_CUDA(cudaGraphAddEmptyNode, &join, graph, last.data(), last.size());
        last = {join};
      }
      std::vector<cudaGraphNode_t> own;
      for (Command &command : stage) MK_TRY(check(command.add_to(graph, last, own.emplace_back()), "cudaGraphAddNode"));
      if (!own.empty()) last = own;
    }
    return {};
  }

  // Launches on the stream would be captured too, but in a row, where these nodes run side by side.
  Error add_to_capture(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    const cudaGraphNode_t *ends = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION >= 13000
    // A plain edge waits for all that any other would.
    const cudaGraphEdgeData *edges = nullptr;
    MK_CUDA(cudaStreamGetCaptureInfo, stream, &status, nullptr, &graph, &ends, &edges, &count);
#elif CUDART_VERSION >= 12000
    MK_CUDA(cudaStreamGetCaptureInfo, stream, &status, nullptr, &graph, &ends, &count);
#else
    MK_CUDA(cudaStreamGetCaptureInfo_v2, stream, &status, nullptr, &graph, &ends, &count);
#endif
    if (status != cudaStreamCaptureStatusActive) return check(cudaErrorStreamCaptureInvalidated, "cudaStreamGetCaptureInfo");
    std::vector<cudaGraphNode_t> last(ends, ends + count);
    MK_TRY(add_to(graph, last));
    if (last.empty()) return {};
#if CUDART_VERSION >= 13000
    MK_CUDA(cudaStreamUpdateCaptureDependencies, stream, last.data(), nullptr, last.size(), cudaStreamSetCaptureDependencies);
#else
    MK_CUDA(cudaStreamUpdateCaptureDependencies, stream, last.data(), last.size(), cudaStreamSetCaptureDependencies);
#endif
    return {};
  }

  Error run(cudaStream_t stream) {
    for (auto &stage : stages)
      for (Command &command : stage) MK_TRY(command.run(stream));
    return {};
  }
};

class Graph {
public:
  Error record(Queue queue) {
    cudaGraph_t graph = nullptr;
    MK_CUDA(cudaGraphCreate, &graph, 0);
    const Error outcome = instantiate(graph, queue);
    cudaGraphDestroy(graph);
    return outcome;
  }

  bool is_recorded() const { return bool(runnable_); }
  Error replay(cudaStream_t stream) const { return check(cudaGraphLaunch(runnable_.get(), stream), "cudaGraphLaunch"); }

private:
  Error instantiate(cudaGraph_t graph, Queue &queue) {
    std::vector<cudaGraphNode_t> last;
    MK_TRY(queue.add_to(graph, last));
    cudaGraphExec_t runnable = nullptr;
    MK_CUDA(cudaGraphInstantiateWithFlags, &runnable, graph, 0);
    runnable_.reset(runnable);
    return {};
  }

  struct Destroy {
    void operator()(cudaGraphExec_t runnable) const { cudaGraphExecDestroy(runnable); }
  };
  std::unique_ptr<std::remove_pointer_t<cudaGraphExec_t>, Destroy> runnable_;
};

// The parameters as kernels read them.
struct Encoded {
  std::vector<char> control = std::vector<char>(HOISTED_OFFSET);
  std::vector<std::vector<char>> columns = std::vector<std::vector<char>>(COLUMNS);
  std::vector<u64> rows;

  template <class T> void put(u64 offset, T value) { std::memcpy(&control[offset], &value, sizeof value); }

  // Settings are the parameters, and then the columns.
  std::vector<char> bytes_of(u64 setting) const {
    if (setting >= PARAMS) return columns[setting - PARAMS];
    const auto &type = PARAM_TYPES[setting];
    return {control.data() + type.offset, control.data() + type.offset + type.size * type.width};
  }

  void replace(u64 setting, const std::vector<char> &bytes) {
    if (setting >= PARAMS) columns[setting - PARAMS] = bytes;
    else std::copy(bytes.begin(), bytes.end(), control.data() + PARAM_TYPES[setting].offset);
  }

  bool differs_from(const Encoded &other, u64 setting) const { return bytes_of(setting) != other.bytes_of(setting); }

  template <class T> void append(u64 column, T value) {
    const char *const bytes = reinterpret_cast<const char *>(&value);
    columns[column].insert(columns[column].end(), bytes, bytes + sizeof value);
  }
};

template <class T> void take(T &value, const char *items, u64 item) { std::memcpy(&value, items + item * sizeof value, sizeof value); }

// Each with its bytes.
using Buffers = std::map<Memory *, u64>;

// What the launch plan's formulas refer to.
struct Resources {
  std::vector<Kernel> kernels;
  std::vector<std::size_t> shape;
  u64 elements = 0;
  std::vector<u64> counts = std::vector<u64>(KINDS), rows;
  Memory control, faults, totals, labels, output, segments, sorted_list, sorted_kinds, tiles;
  std::vector<Memory> lists = std::vector<Memory>(KINDS), columns = std::vector<Memory>(COLUMNS);
  std::map<u64, Memory> entries;
  Memory regions[std::size(REGIONS)], seconds[std::size(REGIONS)];

  u64 padded_counts(std::initializer_list<int> kinds, u64 multiple) const {
    u64 sum = 0;
    for (const int kind : kinds) sum += round_up(counts[kind], multiple);
    return sum;
  }
};

// A number in the message of a fault. `style` is its letter in a Rust format string, or a space.
template <class T> std::string show(u64 bits, char style, int precision) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  std::string text(400 + std::max(precision, 0), ' ');
  char *const first = text.data(), *const last = first + text.size();
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_floating_point_v<T>) {
    if (value != value) return "NaN";
    const auto format = style == 'e' || style == 'E' ? std::chars_format::scientific : std::chars_format::fixed;
    text.resize((precision < 0 ? std::to_chars(first, last, value, format)
                               : std::to_chars(first, last, value, format, precision)).ptr - first);
  } else {
    const int base = style == 'x' || style == 'X' ? 16 : style == 'o' ? 8 : style == 'b' ? 2 : 10;
    text.resize((base == 10 ? std::to_chars(first, last, value) : std::to_chars(first, last, bits, base)).ptr - first);
  }
  if (style == 'X' || style == 'E')
    for (char &letter : text) letter -= letter >= 'a' && letter <= 'f' ? 'a' - 'A' : 0;
  return text;
}

// Where a field lies: its region, the bytes of an element's earlier packets, its packet's size, and its offset in that.
struct Place {
  unsigned region, offset, size, within;
};

// A region as views, and the kernels that move elements, see it.
struct RegionView {
  Region region;
  u64 capacity;
  // The buffer that has the state, and the other if there is one.
  char *data, *second;

  __device__ __forceinline__ u64 locate(Place place, u64 position) const {
    const u64 group = region.group;
    if (group == 0) return place.offset * capacity + position * place.size + place.within;
    const u64 lane = position & (group - 1);
    return (position - lane) * region.bytes + place.offset * group + lane * place.size + place.within;
  }
};

// Moves the fields of one element into the plan's layout, or out of it.
template <bool IS_IMPORT> struct Mover {
  const RegionView *views;
  // Its index in the grid, and among its kind.
  u64 element, rank;

  __device__ __noinline__ u64 locate(Place place) const {
    const RegionView &home = views[place.region];
    return home.locate(place, home.region.pool < 0 ? element : rank);
  }

  template <class T> __device__ void operator()(T &field, Place place) const {
    T &stored = *reinterpret_cast<T *>(views[place.region].data + locate(place));
    if constexpr (IS_IMPORT) stored = field;
    else field = stored;
  }

  // Gives an object its vtable.
  template <class Class> __device__ void construct(Class *, unsigned region) const {
    if constexpr (IS_IMPORT) new (views[region].data + locate({region, 0, 0, 0})) Class;
  }
};
