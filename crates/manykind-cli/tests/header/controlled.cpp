// Prints what models with totals and control functions have come to, as the test prints it of a run.
#include <cstdio>
#include <cstdlib>

#include "headers.h"

#define MUST(call) \
  if (auto error = (call)) std::fputs(error.message.c_str(), stderr), std::exit(1)

template <class T> void print(T value) {
  unsigned long long bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::printf("%llu ", bits);
}

// Takes `first` steps, and then goes on in another simulation.
template <class Roles, class Simulation, class Setup>
std::vector<typename Roles::SharedType> run(Simulation &second, Setup &setup, unsigned kinds, unsigned first, unsigned more) {
  Simulation simulation;
  std::vector<std::uint32_t> labels(301);
  for (unsigned at = 0; at < labels.size(); at++) labels[at] = at * at / 7 % kinds;
  std::vector<typename Roles::KindsType> elements(labels.size());
  std::vector<typename Roles::SharedType> shared(labels.size());
  MUST(simulation.create(setup, labels.data()));
  MUST(simulation.step(first));
  MUST(simulation.set(setup.params));
  MUST(simulation.read(elements.data(), shared.data()));
  MUST(simulation.save(setup));
  MUST(second.create_from(setup, elements.data(), shared.data()));
  MUST(second.step(more));
  MUST(second.read(nullptr, shared.data()));
  MUST(second.get(setup.params));
  return shared;
}

template <class T, class Simulation> void print_total(Simulation &simulation, const char *name) {
  std::vector<T> values;
  MUST(simulation.total(name, values));
  for (const T value : values) print(value);
}

int main() {
  {
    using namespace manykind::control;
    Simulation simulation;
    Setup setup;
    setup.shape = {7, 43};
    for (const Shared &own : run<Roles>(simulation, setup, 3, 3, 50)) print(own.v);
    print(setup.params.dt);
    for (const Row &row : setup.params.rows) print(row.gain);
    std::printf("\n%s %d\n", simulation.stopped(), int(simulation.steps_done()));
    MUST(simulation.set(setup.params));
    MUST(simulation.step(2));
    MUST(simulation.get(setup.params));
    std::printf("%d %u\n", simulation.stopped() != nullptr, setup.params.step);
  }
  {
    using namespace manykind::totals;
    Simulation simulation;
    Setup setup;
    setup.shape = {301};
    run<Roles>(simulation, setup, 4, 2, 3);
    for (const double own : setup.params.wide.items) print(own);
    print(setup.params.narrow);
    for (const char *name : {"ever", "by_digit"}) print_total<double>(simulation, name);
    print_total<float>(simulation, "peak");
    print_total<std::uint64_t>(simulation, "ends.unsigned.1");
    std::puts("");
  }
  using namespace manykind::bins;
  Simulation simulation;
  Setup setup;
  setup.shape = {301};
  run<Roles>(simulation, setup, 3, 2, 4);
  for (const char *name : {"few", "mesh", "past_64_bits"}) print_total<double>(simulation, name);
}
