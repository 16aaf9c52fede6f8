#include "tideflow/nn/cell.h"

#include "nn/masking.h"
#include "nn/named_arguments.h"
#include "nn/recurrent.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr const char* kStates = "states";

/// Large and odd, so that the masks of one key meet none of a nearby seed.
constexpr std::uint64_t kMaskStride = 0xC2B2AE3D27D4EB4FU;

thread_local const SequenceScope* innermost_sequence = nullptr;

/// Appends the tensors of `state` in the order that `like` has them in. False if they do not fit.
bool collect_like(const Nest& like, const Nest& state, Tensors& tensors) {
  const bool are_dicts = like.kind() == Nest::Kind::dict && state.kind() == Nest::Kind::dict;
  if (are_dicts || (!like.items().empty() && like.items().size() == state.items().size())) {
    for (std::size_t i = 0; i < like.items().size(); ++i) {
      const Nest* item = are_dicts ? state.find(like.keys()[i]) : &state.at(i);
      if (item == nullptr || !collect_like(like.at(i), *item, tensors)) return false;
    }
    return like.items().size() == state.items().size();
  }
  const Tensors leaves = state.flatten();
  tensors.insert(tensors.end(), leaves.begin(), leaves.end());
  return leaves.size() == like.flatten().size();
}

}  // namespace

CellResult Cell::operator()(const Nest& inputs, const Nest& state, const CallArguments& arguments) {
  CallArguments with_state = arguments;
  with_state.named.emplace_back(kStates, state);
  const Nest result = Layer::operator()(inputs, with_state);
  if (result.kind() != Nest::Kind::list || result.items().size() != 2) {
    fail<ValueError>(name(), "a cell must return its output and its next state, but returned {}.",
                     to_string(result));
  }
  return {result.at(0), arranged_like(state, result.at(1))};
}

Nest Cell::call(const Nest& inputs, const CallArguments& arguments) {
  const Nest* state = arguments.find(kStates);
  CallArguments others = arguments;
  take_argument(others, kStates);
  const CellResult result = step(
      inputs, state != nullptr ? *state : initial_state(batch_size_of(inputs, name()), dtype()),
      others);
  return Nest::list({result.output, result.state});
}

Nest Cell::fit_state(const Nest& given, const Dim& batch) {
  const Nest expected = initial_state(batch, dtype());
  const Tensors wanted = expected.flatten();
  std::size_t index = 0;
  return arranged_like(expected, given).map([&](const Tensor& part) {
    const TensorSpec& spec = wanted[index++].spec();
    if (!part.shape().is_compatible_with(spec.shape)) {
      fail<ShapeError>(name(), "the initial state is {}, but for these inputs it must be {}.",
                       to_string(given), to_string(expected));
    }
    const Tensor adapted = part.adapted_to(spec.dtype);
    const bool are_floats = is_floating(adapted.dtype()) && is_floating(spec.dtype);
    // Until the cell is built its dtype may be a guess.
    return are_floats && built() ? cast(adapted, spec.dtype) : adapted;
  });
}

Nest to_option(const Ref<Cell>& value) { return value ? to_option(value->as_argument()) : Nest(); }

Nest Cell::map_hidden(const Nest& state,
                      const std::function<Tensor(const Tensor&)>& replace) const {
  return state.map([&](const Tensor& x) { return is_floating(x.dtype()) ? replace(x) : x; });
}

// Only a key is drawn before the loop, since no shape is known there. The mask depends on nothing
// else, so the compiler moves it out of the loop.
Tensor Cell::sequence_dropout(const Tensor& x, double rate, std::int64_t which) const {
  if (rate == 0) return x;
  const auto offset = static_cast<std::int64_t>(kMaskStride * static_cast<std::uint64_t>(which));
  for (const SequenceScope* scope = innermost_sequence; scope != nullptr; scope = scope->outer_) {
    for (const auto& [cell, key] : scope->keys_) {
      if (cell != this) continue;
      Ints shift(key.shape().size());
      shift[0] = offset;
      return stateless_dropout(x, rate, key + constant(shift, key.shape()));
    }
  }
  return dropout(x, rate, {}, mask_source().value_or(RandomSource()));
}

SequenceScope::SequenceScope(const Module& cells, const CallArguments& arguments)
    : outer_(innermost_sequence) {
  const auto draw_for = [&](const Module& module) {
    const auto* cell = dynamic_cast<const Cell*>(&module);
    if (cell == nullptr) return;
    if (const auto source = cell->mask_source()) {
      keys_.emplace_back(cell, source->next_key_for_rows());
    }
  };
  if (arguments.training.value_or(thread_state().training.value_or(false))) {
    draw_for(cells);
    for (const Ref<Module>& module : cells.submodules()) draw_for(*module);
  }
  innermost_sequence = this;
}

SequenceScope::~SequenceScope() { innermost_sequence = outer_; }

Nest arranged_like(const Nest& like, const Nest& state) {
  if (state.has_structure_of(like)) return state;
  if (Tensors tensors; collect_like(like, state, tensors)) return like.with_tensors(tensors);
  throw ValueError(fmt::format("The cell's state is {}, which cannot be made of {}.",
                               to_string(like), to_string(state)));
}

Nest where_rows(const Tensor& mask, const Nest& next, const Nest& before) {
  const Tensors twins = arranged_like(next, before).flatten();
  std::size_t index = 0;
  return next.map([&](const Tensor& part) {
    const Tensor& twin = twins[index++];
    // A part that changed its spec is left for the loop to report: broadcasting would hide it.
    const bool fits = part.dtype() == twin.dtype() && part.shape().is_compatible_with(twin.shape());
    if (!fits || part.id() == twin.id()) return part;
    if (part.rank() < mask.rank()) {
      throw ShapeError(fmt::format(
          "With a mask, every output and state of a cell must be [batch, ...], but one is {}.",
          part.spec()));
    }
    return where(with_trailing_axes(mask, part.rank()), part, twin);
  });
}

}  // namespace tideflow
