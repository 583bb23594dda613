// Chooses a method from the times of real calls. It knows nothing of CUDA.
//
// The first call is a survey, in which each method takes a share of the elements. Those that come close then get whole
// calls. So a hopeless method costs little, and a host that runs far ahead of the GPU needs only one call's times.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iterator>
#include <string>
#include <vector>

#include "../method.h"

namespace manykind::detail {

// What one call is to do. `Method::Auto` stands for a survey.
struct Trial {
  Method method = Method::Auto;
  bool is_timed = false;
  // Whether to find the mean number of kinds in a warp.
  bool counts_mix = false;
  // Whether `method` is a guess, since the survey's times have not come yet.
  bool is_guess = false;
};

struct Measure {
  Method method;
  double elements;
  float milliseconds = 0;
};

class Learner {
public:
  bool can_use(Method method) const { return !entry(method).why_not; }
  void rule_out(Method method, const char *why) { entry(method) = {why}; }
  bool has_settled() const { return settled_time_ > 0; }

  // Until a time is known, it is the method for long code, whose times are the last to come.
  Method best() const {
    Method found = usable(Method::LargeTiles);
    for (const Method method : METHODS)
      if (time(method) < time(found)) found = method;
    return found;
  }

  Method usable(Method method) const { return method == Method::Auto ? best() : can_use(method) ? method : Method::Tiles; }

  // Each timed trial must be passed to `record` later, in order.
  Trial next(Method forced, bool are_kinds_kept) {
    const Trial trial = forced != Method::Auto ? Trial{usable(forced), entry(usable(forced)).tries == 0}
                        : has_settled()        ? next_settled()
                                               : next_trial(are_kinds_kept);
    if (trial.is_timed) pending_++, entry(trial.method).tries += !trial.counts_mix;
    return trial;
  }

  // `launches` is empty if the call has failed.
  void record(const Trial &trial, const std::vector<Measure> &launches, double mix) {
    pending_--;
    for (const auto &[method, elements, milliseconds] : launches) {
      if (!can_use(method) || elements == 0) continue;
      Entry &own = entry(method);
      if (trial.method == Method::Auto) {
        const double estimate = std::max(milliseconds - USUAL_OVERHEAD, milliseconds / 2.0) / elements;
        if (estimate < own.estimate) own.estimate = estimate, own.least = (milliseconds - GREATEST_OVERHEAD) / elements;
        survey_time_ += milliseconds, survey_elements_ += elements, mix_ = mix;
      } else if (trial.counts_mix) {
        watch(milliseconds / elements, mix);
      } else {
        own.time = std::min(own.time, milliseconds / elements);
      }
    }
  }

  std::string report(Method forced, double elements) const {
    std::string text;
    for (const Method method : METHODS) {
      char line[200];
      const int length = std::snprintf(line, sizeof line, "  %-10s ", name(method));
      const double ratio = time(Method::Plain) / time(method);
      if (std::isinf(time(method))) std::snprintf(line + length, sizeof line - size_t(length), " %s", can_use(method) ? "not timed" : entry(method).why_not);
      else if (std::isinf(ratio) || method == Method::Plain) std::snprintf(line + length, sizeof line - size_t(length), "%9.4f ms", time(method) * elements);
      else std::snprintf(line + length, sizeof line - size_t(length), "%9.4f ms  %5.2f times as fast as Plain", time(method) * elements, ratio);
      text += line;
      if (time(method) < entry(method).time) text += "  (from a share of the elements)";
      if (method == usable(forced)) text += forced != Method::Auto ? "  <- forced" : has_settled() ? "  <- chosen" : "  <- best so far";
      text += "\n";
    }
    return text;
  }

private:
  // In ms: what launches and events add to the time of a share.
  static constexpr double USUAL_OVERHEAD = 0.005, GREATEST_OVERHEAD = 0.011;
  // In ms: the longest that the host is likely to be held up.
  static constexpr double LONGEST_DELAY = 2;
  // A method this close to the best is timed again, since one time can be off by that much.
  static constexpr double CLOSE = 1.2;
  static constexpr int MOST_TRIES = 3;
  // After settling, one call in so many is timed. A time or a mix that is off by this factor twice in a row is a drift.
  static constexpr int SHORTEST_INTERVAL = 16, LONGEST_INTERVAL = 1024;
  static constexpr double DRIFT = 1.3;

  // Times are for one element.
  struct Entry {
    const char *why_not = nullptr;
    double time = INFINITY;
    int tries = 0;
    // From the survey: the likely time, and the least that it could be.
    double estimate = INFINITY, least = 0;
  };

  Entry &entry(Method method) { return entries_[int(method)]; }
  const Entry &entry(Method method) const { return entries_[int(method)]; }
  double time(Method method) const { return std::isinf(entry(method).time) ? entry(method).estimate : entry(method).time; }

  bool is_close(Method method, bool are_kinds_kept) const {
    // Lists cost more to make than tiles do. Unless they are kept, they can win only where larger tiles are much faster.
    // A share is too short for small tiles to drift apart in the code, so a far slower plain kernel counts as a sign too.
    if (method == Method::Lists && entry(method).tries == 0)
      return are_kinds_kept || std::max(time(Method::Tiles), time(Method::Plain) / 3) > 1.5 * time(Method::LargeTiles);
    return (std::isinf(entry(method).time) ? entry(method).least : entry(method).time) <= CLOSE * time(best());
  }

  Trial next_trial(bool are_kinds_kept) {
    if ((is_surveying_ &= pending_ > 0)) return {best(), false, false, true};
    // A host that is held up between two launches makes a share look slow, so a survey that costs little is done twice.
    if (surveys_ == 0 || (surveys_ == 1 && survey_time_ < 3 * time(best()) * survey_elements_ + LONGEST_DELAY))
      return surveys_++, is_surveying_ = true, Trial{Method::Auto, true, true};
    for (int round = 0; round < MOST_TRIES; round++) {
      for (const Method method : METHODS)
        if (can_use(method) && entry(method).tries == round && is_close(method, are_kinds_kept)) return {method, true};
      // Only those that stay close get the next round.
      if (round == 0 && pending_ > 0 && entry(best()).tries < 2) return {best()};
    }
    if (pending_ > 0 || std::isinf(time(best()))) return {best()};
    // A search that ends where the last one did was wasted, so the next waits longer.
    interval_ = best() == last_choice_ ? std::min(2 * interval_, LONGEST_INTERVAL) : SHORTEST_INTERVAL;
    last_choice_ = best(), settled_time_ = time(best()), calls_ = 0;
    return {best()};
  }

  Trial next_settled() {
    const bool is_due = pending_ == 0 && (++calls_ >= interval_ || drifts_ > 0);
    if (is_due) calls_ = 0;
    return {best(), is_due, is_due};
  }

  void watch(double own_time, double mix) {
    const auto differs = [](double a, double b) { return a > DRIFT * b || b > DRIFT * a; };
    drifts_ = differs(own_time, settled_time_) || differs(mix, mix_) ? drifts_ + 1 : 0;
    if (drifts_ < 2) return;
    // The choice stands until the new survey has ended.
    for (Entry &own : entries_) own = {own.why_not};
    entry(last_choice_).estimate = own_time, settled_time_ = 0, drifts_ = 0;
    surveys_ = 0, survey_time_ = survey_elements_ = 0;
  }

  // The last is that of `Method::Auto`, and is not used.
  Entry entries_[std::size(METHODS) + 1];
  double settled_time_ = 0, mix_ = 0, survey_time_ = 0, survey_elements_ = 0;
  bool is_surveying_ = false;
  Method last_choice_ = Method::Auto;
  int surveys_ = 0, pending_ = 0, calls_ = 0, drifts_ = 0, interval_ = SHORTEST_INTERVAL;
};

}  // namespace manykind::detail
