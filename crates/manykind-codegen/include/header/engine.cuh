// Starts, steps and reads a run, whatever the model and the plan.

class View {
public:
  View() = default;
  explicit View(const Lent &state) : state_(state) {}

  __host__ __device__ std::size_t size() const { return state_.elements; }
  __device__ std::uint64_t step() const { return state_.step ? *state_.step : 0; }
  __device__ __forceinline__ ViewRef<Shared, 1> shared(std::size_t at) const { return ViewRef<Shared, 1>(cursor(at)); }
  __device__ __forceinline__ ElementRef element(std::size_t at) const { return ElementRef(cursor(at)); }

private:
  __device__ __forceinline__ Cursor cursor(std::size_t at) const { return {state_, at, 0, NO_MISUSE}; }

  Lent state_ = {};
};

class Engine : public Resources {
public:
  u64 next_step = 0;
  const char *stopped = nullptr;

  Error start(const Setup &setup, const std::uint32_t *given, cudaStream_t stream) {
    MK_TRY(open(setup, stream));
    if (given) {
      MK_TRY(labels.allocate(elements * sizeof *given, stream));
      MK_TRY(labels.write(0, given, labels.size(), stream));
    }
    if (HAS_LISTS) {
      MK_TRY(output.allocate(elements, stream));
      MK_TRY(run(add_classify, stream));
      MK_TRY(wait(stream));
    }
    MK_TRY(allocate_state(stream));
    MK_TRY(run(add_init, stream));
    has_run_init_ = true;
    MK_TRY(wait(stream));
    return prepare(setup, stream);
  }

  Error start_from(const Setup &setup, const Kinds *kinds, const Shared *shared, cudaStream_t stream) {
    if (!kinds) return refused("the array of kinds is null");
    MK_TRY(open(setup, stream));
    MK_TRY(output.allocate(elements, stream));
    MK_TRY(each_chunk(NOTE_KINDS, kinds, nullptr, nullptr, nullptr, stream));
    MK_TRY(allocate_state(stream));
    MK_TRY(send_views(stream));
    MK_TRY(each_chunk(IMPORT, kinds, shared, nullptr, nullptr, stream));
    return prepare(setup, stream);
  }

  Error step(u64 steps, cudaStream_t stream) {
    bool is_capturing = false;
    MK_TRY(check_running(stream, is_capturing));
    if (steps == 0 || (stopped && !is_capturing)) return {};
    if (is_capturing) {
      is_captured_ = true;
      if (view_changes_kinds_) MK_TRY(queue_after_view().add_to_capture(stream));
      return queue_of_steps(steps).add_to_capture(stream);
    }
    if (view_changes_kinds_) MK_TRY(replay(0, stream));
    while (steps > 0) {
      // Powers of two keep the graphs few. Two passes swap each buffer back, so the parity tells which are current.
      u64 length = 1;
      while (2 * length <= std::min(steps, LONGEST_GRAPH)) length *= 2;
      MK_TRY(replay(length, stream));
      if (has_odd_passes(length) && !is_captured_) {
        swap_buffers();
        is_odd_ = !is_odd_;
      }
      next_step += length;
      steps -= length;
    }
    return {};
  }

  Error wait(cudaStream_t stream) {
    MK_TRY(check_usable(stream));
    struct {
      u64 fault[FAULT_WORDS], misuse_step, misuse;
    } record;
    MK_TRY(faults.read(&record, sizeof record, stream));
    // Only the device knows how often the caller's graphs have run.
    if (is_captured_) MK_TRY(control.read(&next_step, sizeof next_step, stream, STEP_OFFSET));
    if (record.fault[0] != ~u64(0) && record.fault[1] % (u64(1) << FAULT_BITS) == STOP) {
      // The record stays, and keeps later steps from doing anything.
      stopped = PARTS[(record.fault[0] - 1) % std::size(PARTS)].name;
      next_step = (record.fault[0] - 1) / std::size(PARTS) + 1;
      MK_TRY(control.write(STEP_OFFSET, &next_step, sizeof next_step, stream));
    } else if (record.fault[0] != ~u64(0)) {
      fault_ = decode(record.fault);
    }
    if (record.misuse != ~u64(0) && (!fault_ || record.misuse_step <= fault_.step))
      fault_ = decode_misuse(record.misuse_step, record.misuse);
    if (fault_) next_step = fault_.step;
    return fault_;
  }

  View view() {
    is_viewed_ = true;
    return View({reinterpret_cast<const RegionView *>(views_.data()), reinterpret_cast<const Index *>(ranks_.data()),
                 reinterpret_cast<const u64 *>(control.data() + STEP_OFFSET),
                 reinterpret_cast<unsigned long long *>(faults.data()) + FAULT_WORDS, elements, view_changes_kinds_});
  }

  // Whether the caller may hold its addresses.
  bool is_lent() const { return is_viewed_ || is_captured_; }

  Error read(Kinds *kinds, Shared *shared, cudaStream_t stream) {
    MK_TRY(wait(stream));
    return each_chunk(EXPORT, nullptr, nullptr, kinds, shared, stream);
  }

  Error set(const Params &params, cudaStream_t stream) {
    MK_TRY(check_usable(stream));
    Encoded given = encode(params), now;
    MK_TRY(fetch(now, stream));
    for (u64 setting = 0; setting < PARAMS + COLUMNS; setting++)
      if (SETTINGS[setting].changes && given.rows == given_.rows && !given.differs_from(now, setting))
        given.replace(setting, given_.bytes_of(setting));
    Encoded derived = given;
    MK_TRY(derive(derived));
    if (is_captured_ && derived.rows != rows)
      return refused("cannot change the length of a table: steps have been captured, and their graph holds it");
    bool needs_checks = false;
    for (u64 setting = 0; setting < PARAMS + COLUMNS; setting++) {
      if (SETTINGS[setting].is_only_for_init && given.differs_from(given_, setting))
        return refused(std::string("cannot change `") + SETTINGS[setting].name + "` here: only `init` reads it, and `init` does not run again");
      needs_checks |= SETTINGS[setting].is_checked && derived.differs_from(derived_, setting);
    }
    if (needs_checks && has_run_init_) MK_TRY(check_with_init(derived, now, stream));
    Encoded running = derived;
    for (u64 setting = 0; setting < PARAMS + COLUMNS; setting++)
      if (SETTINGS[setting].changes && !given.differs_from(given_, setting) && !derived.differs_from(derived_, setting))
        running.replace(setting, now.bytes_of(setting));
    MK_TRY(send(running, stream));
    MK_TRY(run(add_tabulate, stream));
    given_ = given;
    derived_ = std::move(derived);
    return std::exchange(stopped, nullptr) ? forget_fault(stream) : Error();
  }

  Error get(Params &params, cudaStream_t stream) {
    Encoded now;
    MK_TRY(fetch(now, stream));
    decode_changing(now, params);
    return {};
  }

  template <class T> Error total(const std::string &name, std::vector<T> &values, cudaStream_t stream) {
    u64 number = 0;
    while (number < TOTALS && name != TOTAL_TYPES[number].name) number++;
    if (number == TOTALS) return refused("no total is named `" + name + "`");
    MK_TRY(wait(stream));
    std::vector<unsigned long long> words(TOTAL_TYPES[number].words);
    MK_TRY(totals.read(words.data(), 8 * words.size(), stream, 8 * TOTAL_TYPES[number].start));
    values.clear();
    for (u64 value = 0; value < TOTAL_TYPES[number].values; value++) values.push_back(value_of<T>(number, words.data(), value));
    return {};
  }

  Error save(Setup &setup, cudaStream_t stream) {
    MK_TRY(wait(stream));
    std::vector<char> saved;
    for (const auto &[memory, offset, bytes] : running_parts()) {
      saved.resize(saved.size() + bytes);
      MK_TRY(memory->read(saved.data() + saved.size() - bytes, bytes, stream, offset));
    }
    setup.first_step = next_step;
    setup.saved = std::move(saved);
    return {};
  }

private:
  static constexpr bool IS_NARROW = sizeof(Index) == 4;

  Error send(const Encoded &encoded, cudaStream_t stream) {
    for (u64 column = 0; column < COLUMNS; column++)
      if (IS_NARROW && encoded.columns[column].size() / COLUMN_TYPES[column].scalar_bytes >= u64(1) << 31)
        return refused("a table has 2^31 values or more, and this header has 32-bit indices");
    // Graphs hold the address and the length of each table.
    if (encoded.rows != rows) {
      MK_CUDA(cudaStreamSynchronize, stream);
      graphs_.clear();
      rows.clear();
    }
    // An empty table still gets a row, which lanes that are masked off read.
    for (u64 column = 0; column < COLUMNS; column++) {
      const std::vector<char> &bytes = encoded.columns[column];
      const u64 room = std::max<u64>(bytes.size(), COLUMN_TYPES[column].row_bytes);
      if (Error failure = columns[column].upload(bytes, room, stream)) return fault_ = failure;
    }
    rows = encoded.rows;
    MK_TRY(control.write(PARAMS_OFFSET, encoded.control.data() + PARAMS_OFFSET, HOISTED_OFFSET - PARAMS_OFFSET, stream));
    return run(add_prologue, stream);
  }

  // Where a setting lies on the device: its memory, offset and bytes.
  std::tuple<Memory *, u64, u64> place_of(u64 setting) {
    if (setting >= PARAMS) return {&columns[setting - PARAMS], 0, derived_.columns[setting - PARAMS].size()};
    return {&control, PARAM_TYPES[setting].offset, PARAM_TYPES[setting].size * PARAM_TYPES[setting].width};
  }

  // The same for all that steps change, apart from the elements.
  std::vector<std::tuple<Memory *, u64, u64>> running_parts() {
    std::vector<std::tuple<Memory *, u64, u64>> parts;
    for (u64 setting = 0; setting < PARAMS + COLUMNS; setting++)
      if (SETTINGS[setting].changes) parts.push_back(place_of(setting));
    for (u64 total = 0; total < TOTALS; total++) parts.push_back({&totals, 8 * TOTAL_TYPES[total].start, 8 * TOTAL_TYPES[total].words});
    return parts;
  }

  Error restore(const std::vector<char> &saved, cudaStream_t stream) {
    u64 done = 0;
    for (const auto &[memory, offset, bytes] : running_parts()) {
      if (done + bytes <= saved.size()) MK_TRY(memory->write(offset, saved.data() + done, bytes, stream));
      done += bytes;
    }
    return saved.empty() || done == saved.size() ? Error() : refused("`Setup::saved` is from another model, or from tables of other lengths");
  }

  // The parameters as control functions have left them.
  Error fetch(Encoded &now, cudaStream_t stream) {
    now = derived_;
    MK_TRY(HAS_CONTROLS ? wait(stream) : Error());
    for (u64 setting = 0; setting < PARAMS + COLUMNS; setting++) {
      if (!SETTINGS[setting].changes) continue;
      const auto [memory, offset, size] = place_of(setting);
      std::vector<char> bytes(size);
      MK_TRY(memory->read(bytes.data(), size, stream, offset));
      now.replace(setting, bytes);
    }
    return {};
  }

  Error forget_fault(cudaStream_t stream) {
    MK_CUDA(cudaMemsetAsync, faults.data(), 0xff, 8 * FAULT_WORDS, stream);
    return {};
  }

  // Runs as much of `init` as can fault. If it does, the parameters go back to `old`.
  Error check_with_init(const Encoded &encoded, const Encoded &old, cudaStream_t stream) {
    MK_TRY(wait(stream));
    MK_TRY(output.allocate(elements, stream));
    MK_TRY(send(encoded, stream));
    u64 record[FAULT_WORDS], earlier[FAULT_WORDS], ones = ~u64(0);
    MK_TRY(faults.read(earlier, sizeof earlier, stream));
    MK_TRY(forget_fault(stream));
    MK_TRY(control.write(STEP_OFFSET, &ones, sizeof next_step, stream));
    MK_TRY(run(add_classify, stream));
    MK_TRY(control.write(STEP_OFFSET, &next_step, sizeof next_step, stream));
    MK_TRY(faults.read(record, sizeof record, stream));
    output = {};
    MK_TRY(faults.write(0, earlier, sizeof earlier, stream));
    if (record[0] == ones) return {};
    MK_TRY(send(old, stream));
    Error error = decode(record);
    error.code = Error::Code::Input;
    return error;
  }

  Error check_running(cudaStream_t stream, bool &is_capturing) const {
    MK_TRY(fault_);
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    MK_CUDA(cudaStreamIsCapturing, stream, &status);
    is_capturing = status != cudaStreamCaptureStatusNone;
    return {};
  }

  Error check_usable(cudaStream_t stream) const {
    bool is_capturing = false;
    MK_TRY(check_running(stream, is_capturing));
    return is_capturing ? refused("the stream is being captured, and only `step` can be: this call needs the host") : Error();
  }

  Error take_shape(const std::vector<std::size_t> &given) {
    if (AXES ? given.size() != AXES : given.empty() || given.size() > 3)
      return refused("the shape has " + std::to_string(given.size()) + " axes, but the model has " +
                     (AXES ? std::to_string(AXES) : "1, 2 or 3"));
    shape = given;
    elements = 1;
    for (const u64 extent : shape) {
      if (extent == 0 || extent >= u64(1) << 31) return refused("each axis of the shape must be from 1 to 2^31 - 1");
      if (extent >= div_ceil(u64(1) << (64 - FAULT_BITS), elements)) return refused("the shape has too many elements");
      elements *= extent;
    }
    if (!IS_NARROW || indices_needed(*this) < u64(1) << 31) return {};
    return refused("the shape is too large for this header's 32-bit indices: emit it again with that --shape");
  }

  Error open(const Setup &setup, cudaStream_t stream) {
    MK_TRY(take_shape(setup.shape));
    view_changes_kinds_ = setup.view_changes_kinds;
    if (view_changes_kinds_ && HAS_LISTS)
      return refused("`view_changes_kinds` is set, but this plan lists each kind's elements once and for all: "
                     "emit the header with another, such as tiles/packets");
    MK_TRY(check_usable(stream));
    MK_TRY(load_all(kernels));
    MK_TRY(faults.allocate(8 * (FAULT_WORDS + 2), stream, 0xff));
    if (TOTALS > 0 || HAS_CONTROLS) MK_TRY(totals.allocate(8 * TOTAL_WORDS, stream));
    // In `init`, the step is all ones.
    MK_TRY(control.allocate(CONTROL_BYTES, stream, 0xff));
    const u64 seed = setup.seed;
    MK_TRY(control.write(SEED_OFFSET, &seed, sizeof seed, stream));
    derived_ = given_ = encode(setup.params);
    MK_TRY(derive(derived_));
    return send(derived_, stream);
  }

  using Commands = void (*)(Resources &, Queue &);

  Queue queue_of(Commands add) {
    Queue queue;
    add(*this, queue);
    return queue;
  }

  Error run(Commands add, cudaStream_t stream) { return queue_of(add).run(stream); }

  static Error provide(const Buffers &buffers, cudaStream_t stream) {
    for (const auto &[memory, bytes] : buffers)
      if (!memory->data()) MK_TRY(memory->allocate(bytes, stream));
    return {};
  }

  // If `output` has the kinds, it counts them first, and fills the lists that the plan needs.
  Error allocate_state(cudaStream_t stream) {
    std::vector<unsigned char> kinds(output.size());
    if (output.data()) MK_TRY(output.read(kinds.data(), elements, stream));
    output = {};
    std::vector<std::vector<Index>> members(KINDS);
    std::vector<Index> ranks(HAS_POOLS ? elements : 0);
    for (u64 element = 0; element < kinds.size(); element++) {
      const u64 kind = kinds[element];
      if (kind >= KINDS)
        return refused("element " + std::to_string(element) + " has the kind " + std::to_string(kind) +
                       ", but the kinds are 0 to " + std::to_string(KINDS - 1));
      if (HAS_LISTS) members[kind].push_back(Index(element));
      if (HAS_POOLS) ranks[element] = Index(counts[kind]);
      counts[kind]++;
    }
    MK_TRY(provide(init_buffers(*this), stream));
    for (u64 kind = 0; kind < KINDS; kind++)
      if (lists[kind].data()) MK_TRY(lists[kind].write(0, members[kind].data(), counts[kind] * sizeof(Index), stream));
    return HAS_POOLS ? ranks_.upload(ranks, elements, stream) : Error();
  }

  // What is left to do once the state has its first values.
  Error prepare(const Setup &setup, cudaStream_t stream) {
    if (!HAS_CHECKS) labels = {};
    const Buffers needed = step_buffers(*this);
    for (Memory &list : lists)
      if (!needed.count(&list)) list = {};
    MK_TRY(provide(needed, stream));
    MK_TRY(send_views(stream));
    MK_TRY(restore(setup.saved, stream));
    next_step = setup.first_step;
    MK_TRY(control.write(STEP_OFFSET, &next_step, sizeof next_step, stream));
    MK_TRY(run(add_tabulate, stream));
    Graph graph;
    MK_TRY(graph.record(queue_of(add_prepare)));
    MK_TRY(graph.replay(stream));
    return wait(stream);
  }

  // From here on, `mk_advance` keeps them up to date.
  Error send_views(cudaStream_t stream) {
    std::vector<RegionView> views;
    for (const Region &region : REGIONS) {
      const Memory &memory = regions[views.size()];
      views.push_back({region, memory.size() / std::max(region.bytes, 1u), memory.data(), seconds[views.size()].data()});
    }
    return views_.upload(views, views.size(), stream);
  }

  static bool has_odd_passes(u64 steps) { return div_ceil(steps, STEPS_PER_PASS) % 2 == 1; }

  // What one pass does to their order.
  void swap_buffers() {
    for (u64 region = 0; region < std::size(REGIONS); region++)
      if (REGIONS[region].alternates) std::swap(regions[region], seconds[region]);
  }

  // No steps stands for the work that follows a view.
  Error replay(u64 steps, cudaStream_t stream) {
    Graph &graph = graphs_[{steps, is_odd_, is_captured_}];
    if (!graph.is_recorded()) MK_TRY(graph.record(steps ? queue_of_steps(steps) : queue_after_view()));
    return graph.replay(stream);
  }

  // Makes the second buffers, the sorted lists and the vtables agree with the kinds.
  Queue queue_after_view() {
    Queue queue = queue_of(add_prepare);
    queue.stage();
    if (HAS_OBJECTS) queue.launch(kernels[CONSTRUCT], elements, {views_.address(), elements});
    return queue;
  }

  // It leaves the buffers in their order.
  Queue queue_of_steps(u64 steps) {
    Queue queue;
    for (; queue.step_offset < steps; queue.step_offset += queue.steps) {
      queue.steps = std::min(steps - queue.step_offset, STEPS_PER_PASS);
      add_step(*this, queue);
    }
    u64 swapped = 0;
    if (has_odd_passes(steps)) {
      swap_buffers();
      // The caller's graph may run next, and expects the state where it was when that was captured.
      for (u64 region = 0; region < std::size(REGIONS); region++) {
        if (!REGIONS[region].alternates) continue;
        if (is_captured_) queue.copy(regions[region], seconds[region], regions[region].size());
        else swapped = region + 1;
      }
    }
    queue.stage();
    queue.launch(kernels[ADVANCE], 1, {control.address() + STEP_OFFSET, steps, views_.address(), swapped});
    return queue;
  }

  // Runs a kernel on one chunk of the grid after another, and copies whichever arrays are given in before it and out after.
  Error each_chunk(int kernel, const Kinds *kinds_in, const Shared *shared_in, Kinds *kinds_out, Shared *shared_out,
                     cudaStream_t stream) {
    const u64 longest = std::min(elements, div_ceil(CHUNK_BYTES, sizeof(Kinds) + sizeof(Shared)));
    if (!kinds_.data()) MK_TRY(kinds_.allocate(longest * sizeof(Kinds), stream));
    if (!shared_.data()) MK_TRY(shared_.allocate(longest * sizeof(Shared), stream));
    for (u64 first = 0; first < elements; first += longest) {
      const u64 count = std::min(longest, elements - first);
      if (kinds_in) MK_TRY(kinds_.write(0, kinds_in + first, count * sizeof(Kinds), stream));
      if (shared_in) MK_TRY(shared_.write(0, shared_in + first, count * sizeof(Shared), stream));
      // Otherwise the bytes that a kind does not use would be another element's.
      if (kinds_out) MK_CUDA(cudaMemsetAsync, kinds_.data(), 0, count * sizeof(Kinds), stream);
      Command launch = {kernels[kernel], div_ceil(count, CHUNK_BLOCK),
                       {first, count, kinds_.address(), shared_.address(), views_.address(), ranks_.address(), output.address()}};
      MK_TRY(launch.run(stream));
      if (kinds_out) MK_TRY(kinds_.read(kinds_out + first, count * sizeof(Kinds), stream));
      if (shared_out) MK_TRY(shared_.read(shared_out + first, count * sizeof(Shared), stream));
    }
    return {};
  }

  // The reverse of the kernels' `record_fault`.
  Error decode(const u64 (&record)[FAULT_WORDS]) const {
    u64 shown[(FAULT_WORDS - 2) / 4] = {};
    for (u64 piece = 0; piece < FAULT_WORDS - 2; piece++) shown[piece / 4] |= (record[2 + piece] & 0xffff) << 16 * (piece % 4);
    const auto [file, line, what] = describe_fault(record[1] % (u64(1) << FAULT_BITS), shown);
    Error error = failed(Error::Code::Fault, file + ":" + std::to_string(line) + ": the model stopped ");
    error.line = line;
    error.element = (record[1] >> FAULT_BITS) % elements;
    if (record[0] == 0) {
      error.phase = "init";
      error.message += "in `init`";
    } else {
      const auto &part = PARTS[(record[0] - 1) % std::size(PARTS)];
      error.phase = part.name;
      error.step = (record[0] - 1) / std::size(PARTS);
      error.message += "at step " + std::to_string(error.step) + (part.is_control ? ", in the control function `" : ", in phase `") + error.phase + "`";
      if (part.is_control) return error.message += ": " + what, error;
    }
    std::string position;
    for (u64 axis = shape.size(), rest = error.element; axis-- > 0; rest /= shape[axis])
      position = (axis ? ", " : "") + std::to_string(rest % shape[axis]) + position;
    error.message += ", at element " + std::to_string(error.element) + " [" + position + "]: " + what;
    return error;
  }

  // The reverse of `Cursor::report`.
  Error decode_misuse(u64 step, u64 word) const {
    const u64 element = word >> FAULT_BITS, field = word % (u64(1) << FAULT_BITS) >> MISUSE_BITS;
    const std::string used = std::string("`") + FIELDS[field].name + "` was used";
    const std::string causes[] = {
        "",
        used + ", but the grid has " + std::to_string(elements) + " elements",
        used + " with an index past the end of its array",
        used + ", but the element is of another kind",
        "it was given a kind that the model does not have",
        "it was given another kind, but `Setup::view_changes_kinds` is not set",
    };
    Error error = failed(Error::Code::Fault, "a kernel misused a view before step " + std::to_string(step) + ", at element " +
                                                 std::to_string(element) + ": " + causes[word % (1 << MISUSE_BITS)]);
    error.phase = "view";
    error.step = step;
    error.element = element;
    return error;
  }

  // What has ended the run.
  Error fault_;
  // The parameters in use, before and after `derive`.
  Encoded given_, derived_;
  bool has_run_init_ = false;
  // Each element's position in its pool.
  Memory ranks_;
  Memory views_, kinds_, shared_;
  bool view_changes_kinds_ = false, is_viewed_ = false, is_captured_ = false, is_odd_ = false;
  std::map<std::tuple<u64, bool, bool>, Graph> graphs_;
};
