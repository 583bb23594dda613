// What a call returns. It is true if the call failed.
struct Error {
  enum class Code {
    None,
    Input,  // The call was refused, and changed nothing.
    Cuda,   // A call of the CUDA runtime failed with `cuda`.
    Fault,  // The model, or the misuse of a view, stopped the run, which cannot go on.
  };
  Code code = Code::None;
  std::string message;
  cudaError_t cuda = cudaSuccess;

  // Of several faults, the one with the lowest step, phase and element.
  int line = 0;               // In the model's file, from 1.
  const char *phase = "";     // Its name, a control function's, "init", "derive" or "view".
  std::uint64_t step = 0;     // The steps completed before it.
  std::uint64_t element = 0;  // The flat index.

  explicit operator bool() const { return code != Code::None; }
};

// A state on the device that was current when it was created, which must be current for every call.
//
// Arrays have an item for each element, in C order, and may be in host, device or managed memory. Each call works on
// the stream that it is given. Calls on different streams must be ordered by the caller.
class Simulation {
public:
  // The state, for a kernel of yours that runs between steps. Pass it by value. It has:
  //   size()       the number of elements
  //   step()       the number of the next step
  //   shared(at)   an element's shared fields, and
  //   element(at)  its `kind` and its payloads. Both are used as references to the structs would be.
  using View = engine::View;

  // Runs the model's `init`, and waits for it. Without labels, there is no map.
  [[nodiscard]] Error create(const Setup &setup, const std::uint32_t *labels = nullptr, cudaStream_t stream = nullptr);

  // Takes the elements as they are given, and waits for them. Without `shared`, those fields are zero.
  [[nodiscard]] Error create_from(const Setup &setup, const $Kinds *kinds, const $Shared *shared = nullptr,
                                  cudaStream_t stream = nullptr);

  // Queues this many steps, and does not wait. `wait` and `read` report a fault among them.
  // On a stream that is being captured, it adds them to the graph, which can be launched any number of times.
  [[nodiscard]] Error step(std::uint64_t steps = 1, cudaStream_t stream = nullptr);

  [[nodiscard]] Error wait(cudaStream_t stream = nullptr);

  // Copies the elements out, and waits for that. Either array may be null.
  [[nodiscard]] Error read($Kinds *kinds, $Shared *shared = nullptr, cudaStream_t stream = nullptr);

  // Changes the parameters for the steps that are queued after it. `derive` runs, and so do the assertions of `init`.
  // One that a control function changes keeps its value, unless it is given as neither that nor what it was last given.
  // A run that has `stopped` goes on again.
  [[nodiscard]] Error set(const $Params &params, cudaStream_t stream = nullptr);

  // Waits, and overwrites those of `params` that control functions change with their present values.
  [[nodiscard]] Error get($Params &params, cudaStream_t stream = nullptr);

  // Waits, and gives what a total holds, in C order. An empty `Max` is the least value of its type.
  template <class T> [[nodiscard]] Error total(const std::string &name, std::vector<T> &values, cudaStream_t stream = nullptr);

  // Waits, and notes the step, the totals and the parameters that change. With this `setup` and the elements that `read`
  // gives, `create_from` goes on with the same bits.
  [[nodiscard]] Error save(Setup &setup, cudaStream_t stream = nullptr);

  // The control function that has returned `Flow::Stop`, as of the last call that waited, or null. Later steps do nothing.
  const char *stopped() const;

  // It stays right through any steps, until the simulation is destroyed. Before `create`, it has no elements.
  View view();

  // The number of elements; 0 until it has been created.
  std::size_t size() const;

  // The number of the next step to be queued, or of the one that faulted. Those of your graphs count from the next `wait` or `read`.
  std::uint64_t steps_done() const;

private:
  std::unique_ptr<engine::Engine> engine_;
};

// The model's types, for code that serves any header.
struct Roles {
  using KindsType = $Kinds;
  using SharedType = $Shared;
  using ParamsType = $Params;
};
