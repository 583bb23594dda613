// Plays calls of known times to the C++ library's learner, which needs no CUDA.

#include <cstdlib>
#include <deque>
#include <manykind/detail/learner.h>

using manykind::Method;
using namespace manykind::detail;

#define REQUIRE(holds) ((holds) ? void() : (std::printf("line %d: %s\n", __LINE__, #holds), std::exit(1)))

struct Device {
  // In ms, by method.
  std::vector<double> times;
  // How many calls the host makes before it sees the end of one.
  size_t lead;
  double mix = 10;
  bool are_kinds_kept = false;
  // The ms for which the host is held up, once, before each launch but that of `LargeTiles`.
  float delay = 0;
  Learner learner = {};
  std::deque<std::pair<Trial, std::vector<Measure>>> running = {};

  // The ms that so many calls take.
  double call(int calls, Method forced = Method::Auto) {
    double total = 0;
    for (int count = 0; count < calls; count++) {
      const Trial trial = learner.next(forced, are_kinds_kept);
      std::vector<Measure> launches;
      for (const Method method : manykind::METHODS) {
        const double share = trial.method != Method::Auto ? method == trial.method : method == Method::Lists ? 0 : 0.2;
        if (share > 0) launches.push_back({learner.usable(method), share * 1e6, float(share * times[size_t(learner.usable(method))])});
      }
      for (Measure &launch : launches) total += launch.milliseconds += launch.method == Method::LargeTiles ? 0 : delay;
      delay = 0;
      running.emplace_back(trial, launches);
      for (; running.size() > lead; running.pop_front())
        if (running.front().first.is_timed) learner.record(running.front().first, running.front().second, mix);
    }
    return total;
  }
};

int main() {
  for (const size_t lead : {0, 1, 10}) {
    for (const Method best : manykind::METHODS) {
      Device device = {{9, 20, 1.5, 1.1, 1.3, 2}, lead};
      device.times[size_t(best)] = 1, device.are_kinds_kept = best == Method::Lists;
      REQUIRE(device.call(200) < 1.05 * 200);
      REQUIRE(device.learner.has_settled() && device.learner.best() == best);
    }

    Device held_up = {{0.2, 0.16, 0.24, 0.25, 0.29, 0.45}, lead};
    held_up.delay = 0.1f;
    held_up.call(200);
    REQUIRE(held_up.learner.best() == Method::Switch);

    Device long_code = {{80, 130, 3.5, 3, 9, 1.4}, lead};
    long_code.call(200);
    REQUIRE(long_code.learner.best() == Method::Lists);

    Device device = {{9, 20, 1.5, 1.1, 1, 2}, lead};
    device.learner.rule_out(Method::Staged, "not used");
    device.call(200);
    REQUIRE(device.learner.best() == Method::LargeTiles);
    REQUIRE(device.call(1, Method::Staged) == 1.5);

    // The elements come to be sorted. The chosen method's time stays, so only the mix can tell.
    device.times[size_t(Method::Plain)] = 0.5, device.mix = 1;
    device.call(200);
    REQUIRE(device.learner.has_settled() && device.learner.best() == Method::Plain);

    device.times[size_t(Method::Plain)] = 3;
    device.call(200);
    REQUIRE(device.learner.has_settled() && device.learner.best() == Method::LargeTiles);
    // Plain has had only a share of one call, less what a launch is taken to cost.
    REQUIRE(device.learner.report(Method::Auto, 1e6).find("LargeTiles    1.1000 ms   2.70 times as fast as Plain  <- chosen") != std::string::npos);
  }
}
