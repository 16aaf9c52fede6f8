#include "tideflow/data/iterator.h"

#include <mutex>
#include <string>
#include <utility>

#include "core/interrupt.h"
#include "data/host_elements.h"
#include "data/randomness.h"
#include "data/stage.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow::data {
namespace {

struct Position {
  Pass pass;
  std::int64_t delivered = 0;
  /// How often an exception came in place of an element.
  std::int64_t failures = 0;

  static Position in(const Variable& variable) {
    const Array value = variable.state()->load();
    const auto numbers = value.values<std::int64_t>();
    return {{numbers[0], numbers[1]}, numbers[2], numbers[3]};
  }
  Tensor tensor() const {
    return constant<std::int64_t>({pass.seed, pass.epoch, delivered, failures});
  }
  bool operator==(const Position&) const = default;
};

Pass begin_untraced_pass(const Dataset& dataset) {
  Iterator::require_untraced();
  return begin_pass(dataset.source().randomness());
}

/// Returns how many of the delivered elements there were. Skipping would not see the elements that
/// failed, nor the parts of batches that were lost with them, so after a failure all are made
/// again.
std::int64_t advance_to(Cursor& cursor, const Position& position) {
  if (position.failures == 0) return cursor.skip(position.delivered);
  Position reached;
  while (reached.delivered < position.delivered) {
    poll_interrupt();
    try {
      if (!cursor.next()) break;
      ++reached.delivered;
    } catch (const std::exception&) {
      if (++reached.failures > position.failures) throw;
    }
  }
  return reached.delivered;
}

}  // namespace

/// The variables are the truth, and the cursor only a way to reach it quickly: when they differ
/// from what it left in them, they were restored, and it is opened again.
class Iterator::Progress {
 public:
  Progress(Dataset dataset, const Position& start)
      : dataset_(std::move(dataset)),
        position_(start.tensor(), {.name = "position", .trainable = false}) {}

  std::optional<Nest> next() {
    const std::scoped_lock lock(mutex_);
    const EagerScope unrecorded;
    const Override uncounted(thread_state().variables_created, std::size_t{0});
    follow_variables();
    std::optional<Nest> element;
    try {
      if (cursor_) element = cursor_->next();
    } catch (const std::exception&) {
      count(reached_.failures);
      throw;
    }
    if (!element) {
      cursor_.reset();
      return std::nullopt;
    }
    count(reached_.delivered);
    return element;
  }

  const Dataset& dataset() const { return dataset_; }
  const Variable& position() const { return position_; }

 private:
  void count(std::int64_t& outcomes) {
    ++outcomes;
    position_.state()->store(reached_.tensor().array());
  }

  void follow_variables() {
    const Position wanted = Position::in(position_);
    const std::int64_t seeds = joint_seed(dataset_.source().randomness());
    if (seeds_ == seeds && reached_ == wanted) return;
    require_count("iterator", "the count of delivered elements", wanted.delivered, 0);
    seeds_.reset();
    cursor_.reset();
    cursor_ = dataset_.source().open(wanted.pass);
    const std::int64_t found = advance_to(*cursor_, wanted);
    if (found < wanted.delivered) {
      fail<ValueError>("iterator", "it was saved after {} elements, but the dataset has only {}.",
                       wanted.delivered, found);
    }
    seeds_ = seeds;
    reached_ = wanted;
  }

  Dataset dataset_;
  Variable position_;
  std::mutex mutex_;
  /// Null at the end.
  CursorPointer cursor_;
  Position reached_;
  /// Of the random stages, when the cursor was opened.
  std::optional<std::int64_t> seeds_;
};

Iterator::Iterator(const Dataset& dataset) : Iterator(dataset, begin_untraced_pass(dataset)) {}

Iterator::Iterator(const Dataset& dataset, const Pass& pass, std::int64_t delivered) {
  require_untraced();
  const Override uncounted(thread_state().variables_created, std::size_t{0});
  progress_ = std::make_shared<Progress>(dataset, Position{pass, delivered});
  add("position", progress_->position());
  const Variables& stages = dataset.source().randomness().stages;
  for (std::size_t i = 0; i < stages.size(); ++i) add("seeds/" + std::to_string(i), stages[i]);
}

std::optional<Nest> Iterator::next() {
  require_untraced();
  return progress_->next();
}

Nest Iterator::get_next() {
  const auto advance = [progress = progress_](const Tensors& /*none*/) {
    return required_element(progress->next());
  };
  if (executing_eagerly()) return advance({});
  return element_from_host("get_next", element_spec(), {}, advance);
}

void Iterator::require_untraced() {
  if (executing_eagerly()) return;
  throw StateError(
      "A dataset cannot be looped over while a function is traced, because the graph would keep "
      "this pass's elements for every call. Loop outside and compile the step, use reduce, or "
      "make the iterator outside and call get_next() or next() inside.");
}

const Nest& Iterator::element_spec() const { return progress_->dataset().element_spec(); }

Pass Iterator::pass() const { return Position::in(progress_->position()).pass; }

std::int64_t Iterator::delivered() const { return Position::in(progress_->position()).delivered; }

}  // namespace tideflow::data
