// Datasets of datasets, flattened.
#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/randomness.h"
#include "data/user_function.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

struct Interleaving {
  std::string_view op;
  std::shared_ptr<const UserFunction> function;
  Nest spec;
  InterleaveOptions options;
};

class InterleaveCursor final : public Cursor {
 public:
  InterleaveCursor(const Interleaving& plan, const Pass& pass)
      : plan_(plan), pass_(pass), input_(plan.function->input().open(input_pass(pass))) {}

  std::optional<Nest> next() override {
    while (Cursor* part = present_part()) {
      const std::optional<Nest> element = part->next();
      end_step(element.has_value());
      if (element) return conformed(plan_.op, plan_.spec, *element);
    }
    return std::nullopt;
  }

  std::int64_t skip(std::int64_t count) override {
    std::int64_t skipped = 0;
    while (Cursor* part = skipped < count ? present_part() : nullptr) {
      const std::int64_t wanted = plan_.options.cycle_length == 1 ? count - skipped : 1;
      const std::int64_t found = part->skip(wanted);
      end_step(found == wanted);
      skipped += found;
    }
    return skipped;
  }

 private:
  struct Part {
    Dataset dataset;
    CursorPointer cursor;
  };

  /// Whose turn it is. A free place in the cycle is filled first. Null at the end.
  Cursor* present_part() {
    while (input_ || open_count_ > 0) {
      poll_interrupt();
      if (turn_ == std::ssize(parts_)) parts_.emplace_back();
      if (parts_[turn_]) return parts_[turn_]->cursor.get();
      if (input_) {
        open_part();
      } else {
        end_turn();
      }
    }
    return nullptr;
  }

  void open_part() {
    const std::optional<Nest> element = input_->next();
    if (!element) return input_.reset();
    const std::int64_t position = opened_++;
    Dataset dataset = Dataset::from_nest((*plan_.function)(*element, pass_, position));
    CursorPointer cursor = dataset.source().open(input_pass(pass_, position + 1));
    parts_[turn_] = std::make_unique<Part>(Part{std::move(dataset), std::move(cursor)});
    ++open_count_;
  }

  void end_step(bool gave) {
    if (gave && ++given_in_turn_ < plan_.options.block_length) return;
    if (!gave) {
      parts_[turn_].reset();
      --open_count_;
    }
    end_turn();
  }

  void end_turn() {
    given_in_turn_ = 0;
    turn_ = (turn_ + 1) % (input_ ? plan_.options.cycle_length : std::ssize(parts_));
  }

  const Interleaving& plan_;
  Pass pass_;
  /// Null once it has ended.
  CursorPointer input_;
  std::int64_t opened_ = 0;
  std::vector<std::unique_ptr<Part>> parts_;
  std::int64_t open_count_ = 0;
  std::int64_t turn_ = 0;
  std::int64_t given_in_turn_ = 0;
};

Nest inner_spec(std::string_view op, const UserFunction& function) {
  const std::optional<Nest>& traced = function.traced_result();
  const Nest result = traced ? *traced : function.first_result(op);
  if (!Dataset::is_dataset(result)) {
    fail<DTypeError>(op, "the function must return a dataset, not {}.", to_string(result));
  }
  const Nest spec = Dataset::from_nest(result).element_spec();
  // Sizes that were seen for one element may have come from that element's own.
  const Tensors inputs = function.input().element_spec().flatten();
  const auto is_known = [](const Tensor& x) { return x.shape().is_known(); };
  const bool sizes_hold = traced || std::all_of(inputs.begin(), inputs.end(), is_known);
  return sizes_hold ? spec : with_unknown_sizes(spec);
}

Dataset interleaved(std::string_view op, const Dataset& input, const ElementFunction& function,
                    InterleaveOptions options) {
  constexpr std::int64_t kDefaultCycleLength = 16;
  if (options.cycle_length == kAutotune) options.cycle_length = kDefaultCycleLength;
  require_count(op, "cycle_length", options.cycle_length, 1);
  require_count(op, "block_length", options.block_length, 1);
  const auto opener = std::make_shared<const UserFunction>(function, input);
  const Interleaving plan{op, opener, inner_spec(op, *opener), options};
  return make_stage(plan.spec, kUnknownCardinality, opener->randomness(), [plan](const Pass& pass) {
    return std::make_unique<InterleaveCursor>(plan, pass);
  });
}

}  // namespace

Dataset Dataset::flat_map(const ElementFunction& function) const {
  return interleaved("flat_map", *this, function, {.cycle_length = 1});
}

Dataset Dataset::interleave(const ElementFunction& function,
                            const InterleaveOptions& options) const {
  return interleaved("interleave", *this, function, options);
}

}  // namespace tideflow::data
