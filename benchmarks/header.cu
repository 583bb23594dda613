// One case of header.py, for any model. HEADER is its file, UNIQUE its outer namespace, and CASE this function's name.
//
// It runs from labels, moves the state through device arrays into a second simulation half-way, and writes a row for each
// element: its fields in the model's order, with every NaN as all ones. After a fault, it writes the message.
// First it holds views and captured steps to the same edits made through `read` and `create_from`.

#include <cstdio>

#include HEADER

namespace UNIQUE::engine {

using model::Simulation;

struct Rows {
  Kinds *kinds;
  Shared *shared;
  char *bytes;
  u64 count, width;
};

struct Appender {
  char *&end;

  template <class T> __device__ void operator()(T &field, Place) const {
    const char *const own = reinterpret_cast<const char *>(&field);
    for (unsigned byte = 0; byte < sizeof field; byte++) *end++ = field != field ? char(0xff) : own[byte];
  }
  template <class Class> __device__ void construct(Class *, unsigned) const {}
};

__global__ void write_rows(Rows rows) {
  const u64 element = u64(blockIdx.x) * 64 + threadIdx.x;
  char *end = rows.bytes + element * rows.width;
  if (element < rows.count) each_field(rows.kinds[element], rows.shared[element], Appender{end});
}

#define TRY(outcome) \
  if (Error failure = (outcome)) return failure

template <class Words> Error launch(void (*function)(Words), Words words, u64 threads, cudaStream_t stream) {
  void *arguments[] = {&words};
  // The mock learns a kernel's type from this.
  TRY(check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, 0), "cudaFuncSetAttribute"));
  return check(cudaLaunchKernel((const void *)function, dim3(unsigned(div_ceil(threads, 64))), dim3(64), arguments, 0, stream), "cudaLaunchKernel");
}

// The elements in the caller's types, on the device.
struct Arrays {
  Memory kinds_memory, shared_memory;
  u64 count = 0;

  Kinds *kinds() const { return reinterpret_cast<Kinds *>(kinds_memory.data()); }
  Shared *shared() const { return reinterpret_cast<Shared *>(shared_memory.data()); }

  Error allocate(u64 elements, cudaStream_t stream) {
    count = elements;
    TRY(kinds_memory.allocate(count * sizeof(Kinds), stream));
    return shared_memory.allocate(count * sizeof(Shared), stream);
  }

  Error read(Simulation &simulation, cudaStream_t stream) {
    if (!count) TRY(allocate(simulation.size(), stream));
    return simulation.read(kinds(), shared(), stream);
  }

  Error to_rows(u64 width, std::vector<char> &rows, cudaStream_t stream) const {
    Memory bytes;
    rows.resize(count * width);
    TRY(bytes.allocate(rows.size(), stream));
    TRY(launch(write_rows, Rows{kinds(), shared(), bytes.data(), count, width}, count, stream));
    return bytes.read(rows.data(), rows.size(), stream);
  }
};

struct Edit {
  View view;
  Kinds *kinds;
  Shared *shared;
  const Kinds *donor_kinds;
  const Shared *donor_shared;
  u64 count, step;
  bool changes_kinds;
};

// Some elements take the values that others had earlier.
template <class K, class S> __device__ void stir(K &&kinds, S &&shared, const Edit &edit, u64 element, u64 step) {
  const u64 other = (7 * element + step) % edit.count;
  if ((element + step) % 3 == 0) shared = edit.donor_shared[other];
  if ((element + step) % 5 == 0 && (edit.changes_kinds || kinds.kind == edit.donor_kinds[other].kind)) kinds = edit.donor_kinds[other];
}

__global__ void stir_arrays(Edit edit) {
  const u64 element = u64(blockIdx.x) * 64 + threadIdx.x;
  if (element < edit.count) stir(edit.kinds[element], edit.shared[element], edit, element, edit.step);
}

__global__ void stir_view(Edit edit) {
  const u64 element = u64(blockIdx.x) * 64 + threadIdx.x;
  if (element < edit.count) stir(edit.view.element(element), edit.view.shared(element), edit, element, edit.view.step());
}

__global__ void copy_view(Edit edit) {
  const u64 element = u64(blockIdx.x) * 64 + threadIdx.x;
  if (element < edit.count) edit.kinds[element] = edit.view.element(element), edit.shared[element] = edit.view.shared(element);
}

enum class Way { Arrays, View, Graph };

// `create_from` would undo the stop, and a view does not.
constexpr char STOPPED[] = "the model stops itself";

// The graph is captured after an odd number of steps, has an odd number, and has one more between its launches.
Error stirred(Way way, Setup setup, const std::uint32_t *labels, u64 width, std::vector<char> &rows, cudaStream_t stream) {
  Simulation simulation;
  Arrays donor, state;
  TRY(simulation.create(setup, labels, stream));
  TRY(donor.read(simulation, stream));
  TRY(state.allocate(donor.count, stream));
  Edit edit = {way == Way::Arrays ? View() : simulation.view(), state.kinds(), state.shared(), donor.kinds(), donor.shared(),
               donor.count, 0, setup.view_changes_kinds};
  const auto step_and_stir = [&](u64 steps) -> Error {
    TRY(simulation.step(steps, stream));
    if (way != Way::Arrays) return launch(stir_view, edit, edit.count, stream);
    TRY(state.read(simulation, stream));
    if (simulation.stopped()) return refused(STOPPED);
    TRY(simulation.save(setup, stream));
    edit.step = setup.first_step;
    TRY(launch(stir_arrays, edit, edit.count, stream));
    return simulation.create_from(setup, state.kinds(), state.shared(), stream);
  };
  const auto round = [&]() -> Error {
    TRY(step_and_stir(1));
    return step_and_stir(2);
  };

  TRY(step_and_stir(1));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  if (way == Way::Graph) {
    TRY(check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture"));
    const Error outcome = round();
    const bool are_refused = simulation.wait(stream).code == Error::Code::Input &&
                             simulation.set(setup.params, stream).code == Error::Code::Input;
    TRY(check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture"));
    TRY(outcome);
    if (!are_refused) return refused("`wait` or `set` was not refused under capture");
    TRY(check(cudaGraphInstantiateWithFlags(&runnable, graph, 0), "cudaGraphInstantiate"));
  }
  for (u64 between = 0; between < 3; between++) {
    TRY(runnable ? check(cudaGraphLaunch(runnable, stream), "cudaGraphLaunch") : round());
    TRY(simulation.step(between, stream));
  }
  if (runnable) cudaGraphExecDestroy(runnable), cudaGraphDestroy(graph);
  TRY(simulation.wait(stream));
  if (simulation.steps_done() != 13) return refused("the steps were miscounted");
  TRY(way == Way::Arrays ? state.read(simulation, stream) : launch(copy_view, edit, edit.count, stream));
  return state.to_rows(width, rows, stream);
}

Error check_views(const char *name, const std::uint32_t *labels, cudaStream_t stream) {
  // Other kinds may turn up than in the run, so a row has room for any.
  const u64 width = sizeof(Kinds) + sizeof(Shared);
  Setup setup;
  for (int changes_kinds = 0; changes_kinds < (HAS_LISTS ? 1 : 2); changes_kinds++) {
    setup.view_changes_kinds = changes_kinds;
    std::vector<char> expected;
    const Error fault = stirred(Way::Arrays, setup, labels, width, expected, stream);
    if (fault.message == STOPPED) return std::printf("skip %s: views, since %s\n", name, STOPPED), Error();
    if (fault && fault.code != Error::Code::Fault) return fault;
    for (const Way way : {Way::View, Way::Graph}) {
      std::vector<char> found;
      const Error error = stirred(way, setup, labels, width, found, stream);
      if (error.message != fault.message || found != expected)
        return refused(std::string(way == Way::View ? "a view" : "a graph") + " differs from arrays: " + error.message);
    }
    std::printf("ok   %s: a view and a graph%s give the same %s\n", name, changes_kinds ? " that change kinds" : "", fault ? "fault" : "bits");
  }
  return {};
}

Error simulate(const std::vector<std::uint32_t> &labels, u64 steps, u64 width, std::vector<char> &rows, cudaStream_t stream) {
  Setup setup;
  Simulation first, second;
  TRY(first.create(setup, labels.data(), stream));
  TRY(first.step(steps / 2, stream));
  Arrays state;
  TRY(state.read(first, stream));

  if (first.stopped()) return state.to_rows(width, rows, stream);
  TRY(first.save(setup, stream));
  TRY(second.create_from(setup, state.kinds(), state.shared(), stream));
  TRY(second.step(1, stream));
  TRY(second.step(steps - steps / 2 - 1, stream));
  TRY(state.read(second, stream));
  return state.to_rows(width, rows, stream);
}

}  // namespace UNIQUE::engine

void CASE(const char *labels_file, unsigned long long steps, unsigned long long width, const char *result_file) {
  std::vector<std::uint32_t> labels;
  std::FILE *file = std::fopen(labels_file, "rb");
  for (std::uint32_t label; std::fread(&label, sizeof label, 1, file) == 1;) labels.push_back(label);
  std::fclose(file);

  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  std::vector<char> rows;
  auto error = UNIQUE::engine::check_views(__func__, labels.data(), stream);
  if (!error) error = UNIQUE::engine::simulate(labels, steps, width, rows, stream);
  if (error) rows.assign(error.message.begin(), error.message.end());
  file = std::fopen(result_file, "wb");
  std::fwrite(rows.data(), 1, rows.size(), file);
  std::fclose(file);
}
