// Prints what a table gives, before and after the parameter that it follows is changed.
#include <cstdio>

#include "headers.h"

int main() {
  using namespace manykind::tabulated;
  Simulation simulation;
  Setup setup;
  setup.shape = {50};
  std::vector<Shared> shared(50);
  if (simulation.create(setup)) return 1;
  for (const double width : {2.0, 0.5}) {
    setup.params.width = width;
    if (simulation.set(setup.params) || simulation.step(1) || simulation.read(nullptr, shared.data())) return 1;
    for (const Shared &own : shared) std::printf("%.17e\n", own.y);
  }
}
