#include "tideflow/compat/iterator.h"

#include <algorithm>
#include <mutex>

#include "compat/late.h"
#include "compat/session_state.h"
#include "data/host_elements.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/runtime/config.h"

namespace tideflow::v1 {
namespace {

constexpr std::string_view kIterators = "iterators";

}  // namespace

struct Iterator::State {
  std::shared_ptr<data::Iterator> start(const data::Dataset& dataset) const {
    const EagerScope eager;
    data::combine_tensors(
        "Iterator", element_spec, dataset.element_spec(),
        [](const Tensor& wanted, const Tensor& given) {
          if (wanted.dtype() == given.dtype() && wanted.shape().is_compatible_with(given.shape())) {
            return wanted;
          }
          fail<ValueError>("Iterator", "it gives {}, but the dataset has {}.", wanted.spec(),
                           given.spec());
        });
    auto place = std::make_shared<data::Iterator>(dataset);
    PresentRun::required("Iterator").session.set_local(this, place);
    return place;
  }

  Nest next() const {
    const EagerScope eager;
    Session::State& session = PresentRun::required("get_next").session;
    std::shared_ptr<data::Iterator> place;
    {
      const std::scoped_lock lock(starting);
      place = std::static_pointer_cast<data::Iterator>(session.local(this));
      if (!place && dataset) place = start(*dataset);
    }
    if (!place) fail<StateError>("get_next", "the iterator has no dataset. Run its initializer.");
    return data::combine_tensors("get_next", element_spec, place->get_next(),
                                 [](const Tensor& /*spec*/, const Tensor& x) { return x; });
  }

  /// Of an iterator in the running session's graph.
  static std::shared_ptr<const State> with_handle(const std::string& handle) {
    for (const Nest& item : PresentRun::required("get_next").session.graph.collection(kIterators)) {
      const auto* state = held<std::shared_ptr<const State>>(item);
      if (state != nullptr && (*state)->own_handle == handle) return *state;
    }
    fail<ValueError>("get_next", "\"{}\" is not the string_handle of an iterator.", handle);
  }

  Nest element_spec;
  std::optional<data::Dataset> dataset{};
  /// Of one that stands for another.
  Tensor handle{};
  std::string own_handle = fmt::format("iterator {}", next_id());
  mutable std::mutex starting{};
};

Iterator::Iterator(const data::Dataset& dataset)
    : state_(new State{dataset.element_spec(), dataset}) {}

Iterator Iterator::from_structure(const Nest& element_spec) {
  return from_string_handle({}, element_spec);
}

Iterator Iterator::from_string_handle(const Tensor& handle, const Nest& element_spec) {
  return Iterator(std::shared_ptr<const State>(new State{element_spec, {}, handle}));
}

Nest Iterator::get_next() const {
  const ImplicitGraph implicit(state_->handle);
  if (!is_inside_graph()) {
    fail<StateError>("get_next", "this iterator is for graphs. Eager code loops over the dataset.");
  }
  Tensors handle;
  if (state_->handle.defined()) handle.push_back(state_->handle);
  return data::element_from_host(
      "get_next", state_->element_spec, handle, [state = state_](const Tensors& given) {
        if (given.empty()) return state->next();
        return data::combine_tensors("get_next", state->element_spec,
                                     State::with_handle(given[0].item<std::string>())->next(),
                                     [](const Tensor& /*spec*/, const Tensor& x) { return x; });
      });
}

Operation Iterator::initializer() const {
  if (state_->dataset) return make_initializer(*state_->dataset);
  fail<StateError>("initializer", "the iterator has no dataset of its own. Use make_initializer.");
}

Operation Iterator::make_initializer(const data::Dataset& dataset) const {
  return make_initializer({}, [dataset](const Tensors& /*none*/) { return dataset; });
}

Operation Iterator::make_initializer(const Tensors& inputs, const Recipe& recipe) const {
  const ImplicitGraph implicit(inputs);
  const auto start = [state = state_, recipe](const Tensors& values) {
    // The dataset outlasts the run, and so must not share a buffer with the feeds.
    Tensors own;
    for (const Tensor& value : values) own.emplace_back(value.array().clone());
    state->start(recipe(own));
    return Tensors();
  };
  const auto add_call = [start](const Tensors& given) {
    host_function("make_initializer", start, given, {});
  };
  constexpr std::string_view kName = "MakeIterator";
  if (std::ranges::any_of(inputs, has_open_rank)) {
    return late_effect(std::string(kName), add_call, inputs);
  }
  return effects_of([&] { add_call(inputs); }, kName);
}

Tensor Iterator::string_handle() const {
  const ImplicitGraph implicit;
  get_default_graph().add_to_collection(kIterators, hold(state_));
  return named(Tensor(scalar_array(state_->own_handle)), "IteratorToStringHandle");
}

const Nest& Iterator::element_spec() const { return state_->element_spec; }

}  // namespace tideflow::v1
