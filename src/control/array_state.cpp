#include "control/array_state.h"

#include <exception>

#include "control/ragged_array.h"
#include "graph/primitives.h"
#include "ops/rows.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using State = TensorArray::State;

thread_local ElementGuesses* open_guesses = nullptr;

std::string unknown_shape_message(const std::string& label) {
  return fmt::format(
      "{} is read before anything is written to it, so the shape of its elements is not known. "
      "Give it an element_shape.",
      label);
}

/// The items stacked, with a block of zeros for each gap between them.
Tensor stack_items(const State& state) {
  const Dims element = state.element_dims();
  Tensors blocks;
  std::int64_t next = 0;
  const auto skip_to = [&](std::int64_t index) {
    if (index > next)
      blocks.push_back(zeros(stacked_dims(index - next, element), state.family->dtype));
  };
  for (const auto& [index, item] : state.items.entries()) {
    if (!item.shape().is_compatible_with(state.model.shape())) {
      throw ShapeError(fmt::format(
          "{} holds both {} and {}. Elements may differ only in their first size if the array is "
          "stacked, used at a computed index, or carried by a compiled loop.",
          state.family->label, state.model.spec(), item.spec()));
    }
    skip_to(index);
    blocks.push_back(expand_dims(item, 0));
    next = index + 1;
  }
  skip_to(state.item_count);
  return blocks.empty() ? zeros(stacked_dims(0, element), state.family->dtype) : concat(blocks, 0);
}

}  // namespace

State::Receipt::~Receipt() {
  const std::shared_ptr<const State> kept = is_used ? nullptr : source.lock();
  if (!kept || std::uncaught_exceptions() > 0 || kept->family->has_warned.exchange(true)) return;
  try {
    warn(fmt::format(
        "The result of a write to {} was discarded, so the write is lost. An array never changes: "
        "use `array = array.write(index, value)`.",
        kept->family->label));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
  }
}

Dims State::element_dims() const {
  if (is_shaped && is_dense()) return row_dims(rows);
  if (is_shaped) return model.defined() ? dims(model) : Dims(*family->element_shape);
  ElementGuesses::make(*family);
  Dims guess;
  for (const std::int64_t size : family->element_shape.value_or(Shape())) {
    // A size that the trace cannot see fits any other.
    guess.push_back(size != kUnknown ? Dim(size)
                                     : Dim(apply(graph::kDimension, {as_dense().rows},
                                                 {{"axis", std::int64_t{1}}})));
  }
  return guess;
}

State State::as_dense() const {
  if (is_dense()) return {family, is_shaped, rows, spans};
  for (const auto& [index, item] : items.entries()) {
    if (needs_spans(*this, item.shape())) return as_ragged(*this, row_dims(item));
  }
  return {family, is_shaped,
          is_shaped ? stack_items(*this) : zeros({item_count, 0}, family->dtype)};
}

State State::as_shaped(const Dims& element) const {
  if (is_shaped) return as_dense();
  return {family, true, zeros(stacked_dims(size(), element), family->dtype)};
}

State State::as_listed() const {
  if (!is_dense()) return {family, is_shaped, {}, {}, items, item_count, model};
  State listed{.family = family, .is_shaped = is_shaped, .item_count = size().value()};
  if (!is_shaped) return listed;
  listed.model =
      zeros(is_ragged() ? stacked_dims(0, row_dims(rows)) : row_dims(rows), family->dtype);
  std::int64_t index = 0;
  for (const Tensor& item : tideflow::unstack(is_ragged() ? spans : rows)) {
    listed.items.set(index++, is_ragged() ? joined_pieces(*this, expand_dims(item, 0)) : item);
  }
  return listed;
}

State State::made_of(const Tensors& parts) const {
  return {family, is_shaped, parts[0], parts.size() > 1 ? parts[1] : Tensor()};
}

void ElementGuesses::around(const std::function<void()>& trace) {
  outer_ = open_guesses;
  const Override<ElementGuesses*> open(open_guesses, this);
  try {
    trace();
  } catch (const std::exception& error) {
    if (guessed_.empty()) throw;
    throw ShapeError(
        fmt::format("{}\nA guess led to this: {}", unknown_shape_message(guessed_), error.what()));
  }
}

void ElementGuesses::require_none() const {
  if (guessed_.empty()) return;
  if (outer_ == nullptr) throw ShapeError(unknown_shape_message(guessed_));
  outer_->guessed_ = guessed_;
}

bool ElementGuesses::any() {
  const ElementGuesses* guesses = open_guesses;
  while (guesses != nullptr && guesses->guessed_.empty()) guesses = guesses->outer_;
  return guesses != nullptr;
}

void ElementGuesses::make(const ArrayFamily& family) {
  if (open_guesses == nullptr) throw ShapeError(unknown_shape_message(family.label));
  if (open_guesses->guessed_.empty()) open_guesses->guessed_ = family.label;
}

}  // namespace tideflow
