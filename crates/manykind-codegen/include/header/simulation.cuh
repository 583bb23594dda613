// The public `Simulation`, which hands each call to its engine.

inline Error not_created() { return refused("the simulation has not been created"); }

// The old state stays until the new one is whole.
template <class Start> Error replace(std::unique_ptr<Engine> &engine, Start start) {
  if (engine && engine->is_lent())
    return refused("a view or a captured graph may still hold this simulation's memory: "
                   "create another, or assign `{}` to this one once they are done with");
  auto fresh = std::make_unique<Engine>();
  MK_TRY(start(*fresh));
  engine = std::move(fresh);
  return {};
}

#undef MK_TRY
#undef MK_CUDA

}  // namespace engine

inline model::Error model::Simulation::create(const Setup &setup, const std::uint32_t *labels, cudaStream_t stream) {
  return engine::replace(engine_, [&](engine::Engine &fresh) { return fresh.start(setup, labels, stream); });
}

inline model::Error model::Simulation::create_from(const Setup &setup, const engine::Kinds *kinds,
                                                   const engine::Shared *shared, cudaStream_t stream) {
  return engine::replace(engine_, [&](engine::Engine &fresh) { return fresh.start_from(setup, kinds, shared, stream); });
}

inline model::Error model::Simulation::step(std::uint64_t steps, cudaStream_t stream) {
  return engine_ ? engine_->step(steps, stream) : engine::not_created();
}

inline model::Error model::Simulation::wait(cudaStream_t stream) {
  return engine_ ? engine_->wait(stream) : engine::not_created();
}

inline model::Error model::Simulation::read(engine::Kinds *kinds, engine::Shared *shared, cudaStream_t stream) {
  return engine_ ? engine_->read(kinds, shared, stream) : engine::not_created();
}

inline model::Error model::Simulation::set(const engine::Params &params, cudaStream_t stream) {
  return engine_ ? engine_->set(params, stream) : engine::not_created();
}

inline model::Error model::Simulation::get(engine::Params &params, cudaStream_t stream) {
  return engine_ ? engine_->get(params, stream) : engine::not_created();
}

template <class T> model::Error model::Simulation::total(const std::string &name, std::vector<T> &values, cudaStream_t stream) {
  return engine_ ? engine_->total(name, values, stream) : engine::not_created();
}

inline model::Error model::Simulation::save(Setup &setup, cudaStream_t stream) {
  return engine_ ? engine_->save(setup, stream) : engine::not_created();
}

inline const char *model::Simulation::stopped() const { return engine_ ? engine_->stopped : nullptr; }

inline engine::View model::Simulation::view() { return engine_ ? engine_->view() : View(); }

inline std::size_t model::Simulation::size() const { return engine_ ? engine_->elements : 0; }

inline std::uint64_t model::Simulation::steps_done() const { return engine_ ? engine_->next_step : 0; }
