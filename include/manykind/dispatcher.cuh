// Calls your `op` once for each element, by whichever method is fastest.
//
//   struct Step {
//     float4 *cells;
//     template <int K> __device__ void operator()(manykind::Kind<K>, size_t i) const { cells[i] = equation<K>(cells[i]); }
//   };
//
//   manykind::Dispatcher dispatch;
//   cudaError_t status = dispatch.by_label<11>(labels, n, Step{cells}, stream);
//
// As in any kernel, elements run in no particular order. `op` must not synchronise with other threads of its warp or block.

#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>

#include "detail/kernels.cuh"
#include "detail/learner.h"

namespace manykind {

// Keep one for each place of call: it holds scratch memory, and what it has learnt. It serves one GPU and one host thread
// at a time, and must outlive any graph that has captured its calls. Its destructor waits for the GPU.
//
// Calls do not wait. An element that has no kind is skipped, and then `wait`, or a later call in place of its own work,
// returns `cudaErrorInvalidValue`.
class Dispatcher : public detail::Status {
public:
  // `kind_of(i)` is from 0 to KINDS - 1, and may be called more than once. Calls `op(Kind<K>{}, i)`.
  template <int KINDS, class KindOf, class Op> cudaError_t by_kind(size_t n, KindOf kind_of, Op op, cudaStream_t stream = nullptr) {
    return call(detail::ByKind<KINDS, KindOf>{kind_of}, {}, n, op, stream);
  }

  // The same, from an array of integers or enums.
  template <int KINDS, class Label, class Op> cudaError_t by_label(const Label *labels, size_t n, Op op, cudaStream_t stream = nullptr) {
    if (!labels && n > 0) return refuse("the array of labels is null");
    return call(detail::ByKind<KINDS, detail::LabelAt<Label>>{{labels}}, {labels, labels + n}, n, op, stream);
  }

  // For an array of `cuda::std::variant`. Calls `op(alternative, i)`. See `Method::Staged` in docs/cuda.md for when
  // that reference is to a copy.
  template <class Variant, class Op> cudaError_t visit(Variant *variants, size_t n, Op op, cudaStream_t stream = nullptr) {
    if (!variants && n > 0) return refuse("the array of variants is null");
    return call(detail::Variants<Variant>{variants}, {variants, variants + n}, n, op, stream);
  }

  // For pointers to objects that were made on the device. Calls `op(Class &, i)`, or `op(Base &, i)` for a class that is
  // not listed. Mark the classes `final`, so that the compiler can inline their virtual functions.
  template <class... Classes, class Base, class Op> cudaError_t visit_as(Base *const *pointers, size_t n, Op op, cudaStream_t stream = nullptr) {
    static_assert(std::is_polymorphic_v<Base>, "a class is known by its vtable, so `Base` needs a virtual function");
    static_assert((std::is_base_of_v<Base, Classes> && ...), "each listed class must derive from `Base`");
    if (!pointers && n > 0) return refuse("the array of pointers is null");
    return call(detail::Objects<Base, Classes...>{pointers, nullptr}, {pointers, pointers + n}, n, op, stream);
  }

  // A promise that no element's kind changes until this is called again, so that sorted lists can be kept.
  void keep_kinds(bool are_kept) {
    if (are_kept != are_kinds_kept_)
      for (auto &entry : sites_) entry.second.is_stale = true;
    are_kinds_kept_ = are_kept, are_lists_sorted_ = false;
  }

  // `Method::Auto` undoes it. Where a method cannot be used, `Tiles` stands in, and `report` says why.
  void force(Method method) { forced_ = method; }

  // The method that a call like the last one would take, if it were not a trial.
  Method method() {
    read_timings();
    return site_ ? site_->learner.usable(forced_) : forced_;
  }

  // Whether calls like the last one have stopped being trials.
  bool has_settled() const { return site_ && site_->learner.has_settled(); }

  // For calls like the last one, each method's time beside the plain kernel's. Calls that have not ended are left out.
  std::string report() {
    read_timings();
    const std::string error = error_message().empty() ? "" : "last error: " + error_message() + "\n";
    if (!site_) return "no element has been dispatched\n" + error;
    return std::to_string(site_->n) + " elements:\n" + site_->learner.report(forced_, double(site_->n)) + error;
  }

private:
  using Stream = detail::Stream;
  // In a survey, each method takes so many of every 17 large tiles. That number is prime, so that no share is one
  // column of a grid. The methods that can lose most take least, and the first keeps the GPU busy while the others are queued.
  static constexpr std::pair<Method, detail::u32> SURVEY[detail::SURVEYED] = {
      {Method::LargeTiles, 8}, {Method::Staged, 4}, {Method::Tiles, 2}, {Method::Plain, 2}, {Method::Switch, 1}};
  static constexpr detail::u32 PERIOD = 17;
  // With fewer elements, a call is too short to pay for the launches of an interim choice.
  static constexpr size_t MANY_ELEMENTS = 1 << 21;
  // A grid has fewer than 2^31 blocks.
  static constexpr size_t MAX_ELEMENTS = size_t(1) << 38;

  // The caller's array, if there is one.
  struct Array {
    const void *begin, *end;
  };

  // Calls of one `op` on about the same number of elements.
  struct Site {
    detail::Learner learner;
    size_t n = 0;
    bool is_stale = true;
    int pending = 0;
    // For `visit_as`. It is known to be filled once a call has ended.
    detail::Scratch vtables;
    bool has_ended_call = false;
    // Only the first survey makes an interim choice, and only later calls on its stream are sure to find it made.
    detail::Scratch interim;
    detail::Stamping surveyed = {};
    std::optional<unsigned long long> interim_stream;
  };

  struct Timing {
    Site *site;
    detail::Trial trial;
    // Each launch lies between two events.
    std::vector<detail::Measure> launches;
    std::vector<detail::Event> events;
  };

  template <class Source, class Op> cudaError_t call(Source source, Array array, size_t n, const Op &op, cudaStream_t handle) {
    static_assert(Source::KINDS >= 1 && Source::KINDS <= detail::MAX_KINDS, "there must be from 1 to 255 kinds");
    if (n > MAX_ELEMENTS) return refuse("there are more than 2^38 elements; is the number negative?");
    const detail::RelaxedCapture relaxed;
    Stream stream = {handle, false};
    MANYKIND_TRY(begin(stream));
    if (n == 0) return cudaSuccess;
    read_timings();
    Site &site = *(site_ = &sites_[{reinterpret_cast<const void *>(detail::in_lists<Source, Op>), std::ilogb(double(n))}]);
    site.n = n;
    if (site.is_stale && site.pending == 0) MANYKIND_TRY(checked(start_learning<Source, Op>(site)));
    if (Source::WORDS > 0 && site.learner.can_use(Method::Staged) && holds_pointer_into(op, array)) {
      site.learner.rule_out(Method::Staged, "not used: `op` holds a pointer into the array");
      site.interim_stream.reset();
    }
    MANYKIND_TRY(checked(find_vtables(source, site, stream)));

    const detail::Work<Source, Op> work = {source, op, mailbox(), n};
    detail::Trial trial = stream.is_capturing ? detail::Trial{site.learner.usable(forced_)} : site.learner.next(forced_, are_kinds_kept_);
    if (trial.method == Method::Lists && !allocate_lists<Source>(array, n, stream)) {
      site.learner.rule_out(Method::Lists, "not used: there is no memory for its lists");
      if (trial.is_timed) site.learner.record(trial, {}, 0);
      trial = {site.learner.usable(forced_)};
    } else if (site.learner.has_settled() && sites_.size() == 1 && trial.method != Method::Lists && lists_.data()) {
      MANYKIND_TRY(checked(lists_.free(stream)));
    }
    // Lists that are kept cost nothing after this call, so their sort is not timed.
    if (trial.method == Method::Lists && are_kinds_kept_) MANYKIND_TRY(checked(sort(work, stream)));
    if (trial.is_guess && site.interim_stream && site.interim_stream == id_of(stream)) return checked(run_interim(site, work, stream));
    if (!trial.is_timed) return checked(run(trial.method, work, stream));
    Timing timing = {&site, trial, {}, {}};
    const cudaError_t status = run_timed(timing, work, stream);
    if (status == cudaSuccess) timings_.push_back(std::move(timing)), site.pending++;
    else site.learner.record(trial, {}, 0);
    return checked(status);
  }

  template <class Source, class Op> static cudaError_t start_learning(Site &site) {
    site.learner = {}, site.is_stale = false;
    cudaFuncAttributes plain, other;
    MANYKIND_TRY(cudaFuncGetAttributes(&plain, detail::in_order<Source, Op, false>));
    MANYKIND_TRY(detail::preload(detail::in_order<Source, Op, true>, detail::in_tiles<Source, Op, detail::THREADS>));
    MANYKIND_TRY(cudaFuncGetAttributes(&other, detail::in_tiles<Source, Op, detail::LARGE_THREADS>));
    if (other.maxThreadsPerBlock < int(detail::LARGE_THREADS)) site.learner.rule_out(Method::LargeTiles, "not used: `op` needs too many registers");
    if constexpr (detail::STAGED_ITEMS<Source> > 0) {
      MANYKIND_TRY(cudaFuncGetAttributes(&other, detail::staged<Source, Op>));
      // A copy stays in registers unless its address is used, and then `op` could tell it from the original.
      if (other.localSizeBytes > plain.localSizeBytes) site.learner.rule_out(Method::Staged, "not used: `op` needs the object's address");
    } else {
      site.learner.rule_out(Method::Staged, "not used: there are no objects that it can copy");
    }
    return cudaSuccess;
  }

  // With such a pointer, `op` could reach its object under a second name, which a copy would not follow.
  template <class Op> static bool holds_pointer_into(const Op &op, Array array) {
    for (size_t offset = 0; alignof(Op) >= sizeof(size_t) && offset < sizeof op; offset += sizeof(size_t)) {
      size_t word;
      std::memcpy(&word, reinterpret_cast<const char *>(&op) + offset, sizeof word);
      if (word >= reinterpret_cast<size_t>(array.begin) && word < reinterpret_cast<size_t>(array.end)) return true;
    }
    return false;
  }

  template <class Source> static cudaError_t find_vtables(Source &, Site &, Stream) { return cudaSuccess; }

  template <class... Types> static cudaError_t find_vtables(detail::Objects<Types...> &source, Site &site, Stream stream) {
    if (!site.vtables.data()) MANYKIND_TRY(site.vtables.replace(sizeof *source.vtables, {stream.handle, true}));
    source.vtables = reinterpret_cast<decltype(source.vtables)>(site.vtables.data());
    return site.has_ended_call ? cudaSuccess : detail::launch(detail::find_vtables<detail::Objects<Types...>>, 1, detail::THREADS, source, stream.handle);
  }

  template <class Source> using Part = detail::Part<Source::KINDS, detail::SPAN>;

  template <class Source> bool allocate_lists(Array array, size_t n, Stream stream) {
    const auto key = std::make_tuple(reinterpret_cast<const void *>(detail::write_tags<Source>), array.begin, n);
    if (lists_.data() && key == lists_key_) return true;
    lists_key_ = key, are_lists_sorted_ = false;
    const cudaError_t status = lists_.replace(Part<Source>::bytes(n, 0), stream);
    detail::forget(status);
    return status == cudaSuccess;
  }

  template <class Source, class Op> cudaError_t sort(const detail::Work<Source, Op> &work, Stream stream) {
    MANYKIND_TRY(lists_.acquire(stream));
    if (are_lists_sorted_) return cudaSuccess;
    // A sort that is only recorded has not happened.
    are_lists_sorted_ = are_kinds_kept_ && !stream.is_capturing;
    return Part<Source>::for_each(lists_.data(), work.count, 0, [&](const Part<Source> &part) {
      return detail::sort(work.source, part, work.mailbox, stream.handle);
    });
  }

  // `share` is in large tiles.
  template <class Source, class Op> cudaError_t run(Method method, detail::Work<Source, Op> work, Stream stream, detail::Share share = {}) {
    using namespace detail;
    const auto over_share = [&](auto kernel, u32 threads, u32 items) {
      work.share = share.divided(LARGE_TILE / (threads * items));
      return launch(kernel, work.share.count(div_ceil(work.count, threads * items)), threads, work, stream.handle);
    };
    switch (method) {
      case Method::Plain:
        return over_share(in_order<Source, Op, false>, THREADS, 1);
      case Method::Switch:
        return over_share(in_order<Source, Op, true>, THREADS, 1);
      case Method::LargeTiles:
        return over_share(in_tiles<Source, Op, LARGE_THREADS>, LARGE_THREADS, ITEMS);
      case Method::Lists:
        if (!are_kinds_kept_) MANYKIND_TRY(sort(work, stream));
        MANYKIND_TRY(Part<Source>::for_each(lists_.data(), work.count, 0, [&](const Part<Source> &part) {
          work.first = part.first, work.count = part.slots, work.list = part.list, work.list_kinds = part.list_kinds;
          return over_share(in_lists<Source, Op>, THREADS, 1);
        }));
        return lists_.release(stream);
      case Method::Staged:
        if constexpr (STAGED_ITEMS<Source> > 0) return over_share(staged<Source, Op>, THREADS, STAGED_ITEMS<Source>);
        [[fallthrough]];
      default:
        return over_share(in_tiles<Source, Op, THREADS>, THREADS, ITEMS);
    }
  }

  template <class Source, class Op> cudaError_t run_timed(Timing &timing, detail::Work<Source, Op> work, Stream stream) {
    using namespace detail;
    const auto run_share = [&](Method method, Share share) {
      timing.launches.push_back({method, double(share.divided(LARGE_TILE).count(work.count))});
      MANYKIND_TRY(run(method, work, stream, share));
      return record(timing.events.emplace_back(), stream.handle);
    };
    Site &site = *timing.site;
    Stamping stamping = {};
    const auto take_stamp = [&] { return stamping.interim ? launch(stamp<Stamping>, 1, 1, stamping, stream.handle) : cudaSuccess; };
    if (timing.trial.method == Method::Auto) {
      site.interim_stream.reset();
      if (work.count >= MANY_ELEMENTS && !site.interim.data()) {
        MANYKIND_TRY(site.interim.replace(sizeof(Interim), {stream.handle, true}));
        stamping.interim = reinterpret_cast<Interim *>(site.interim.data());
      }
    } else if (timing.trial.method == Method::Lists) {
      MANYKIND_TRY((preload_sort<Source, SPAN>()));
      MANYKIND_TRY(preload(in_lists<Source, Op>));
    }
    if (timing.trial.counts_mix) MANYKIND_TRY(launch(sample_mix<Source>, 1, LARGE_THREADS, {work.source, work.count, work.mailbox}, stream.handle));
    MANYKIND_TRY(take_stamp());
    MANYKIND_TRY(record(timing.events.emplace_back(), stream.handle));
    if (timing.trial.method != Method::Auto) return run_share(timing.trial.method, {});
    u32 start = 0;
    for (const auto &[method, tiles] : SURVEY) {
      MANYKIND_TRY(run_share(site.learner.usable(method), {start, u32(std::ilogb(tiles)), PERIOD - tiles}));
      stamping.methods[stamping.share] = timing.launches.back().method;
      stamping.elements[stamping.share++] = is_likely(method) ? float(timing.launches.back().elements) : 0;
      MANYKIND_TRY(take_stamp());
      start += tiles;
    }
    if (stamping.interim) site.interim_stream = id_of(stream), site.surveyed = stamping;
    return cudaSuccess;
  }

  // Where `Plain` wins, `Switch` is seldom far behind.
  static bool is_likely(Method method) { return method != Method::Plain; }

  template <class Source, class Op> cudaError_t run_interim(const Site &site, detail::Work<Source, Op> work, Stream stream) {
    for (const Method method : METHODS) {
      if (!is_likely(method) || !std::count(site.surveyed.methods, std::end(site.surveyed.methods), method)) continue;
      work.gate = {site.surveyed.interim, method};
      MANYKIND_TRY(run(method, work, stream));
    }
    return cudaSuccess;
  }

  // A handle may stand for another stream in each thread.
  static std::optional<unsigned long long> id_of(Stream stream) {
    unsigned long long id = 0;
    const cudaError_t status = cudaStreamGetId(stream.handle, &id);
    detail::forget(status);
    return status == cudaSuccess ? std::optional(id) : std::nullopt;
  }

  // Gives the learners the calls that have ended.
  void read_timings() {
    const detail::RelaxedCapture relaxed;
    for (; !timings_.empty(); timings_.pop_front()) {
      auto &[site, trial, launches, events] = timings_.front();
      const cudaError_t status = cudaEventQuery(events.back().get());
      if (status == cudaErrorNotReady) return detail::forget(status);
      if (status != cudaSuccess) launches.clear();
      for (size_t own = 0; own < launches.size(); own++) cudaEventElapsedTime(&launches[own].milliseconds, events[own].get(), events[own + 1].get());
      site->learner.record(trial, launches, mailbox()->kinds_in_sample / double(detail::SAMPLED_WARPS));
      site->pending--, site->has_ended_call = true;
    }
  }

  Method forced_ = Method::Auto;
  // By a kernel of the `op`, and the logarithm of the number of elements.
  std::map<std::pair<const void *, int>, Site> sites_;
  Site *site_ = nullptr;
  std::deque<Timing> timings_;
  detail::Scratch lists_;
  // What the lists were allocated for: the type of source, its array and its length.
  std::tuple<const void *, const void *, size_t> lists_key_;
  bool are_kinds_kept_ = false, are_lists_sorted_ = false;
};

}  // namespace manykind
