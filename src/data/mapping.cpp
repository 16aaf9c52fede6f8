// The transformations that call a function on each element.
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/randomness.h"
#include "data/user_function.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

class MapCursor final : public Cursor {
 public:
  MapCursor(const UserFunction& function, const Nest& spec, const Pass& pass)
      : function_(function),
        spec_(spec),
        pass_(pass),
        input_(function.input().open(input_pass(pass))) {}

  std::optional<Nest> next() override {
    const std::optional<Nest> element = input_->next();
    if (!element) return std::nullopt;
    Nest result = function_(*element, pass_, position_++);
    if (function_.is_compiled()) return result;
    return conformed("map", spec_, result);
  }
  std::int64_t skip(std::int64_t count) override {
    const std::int64_t skipped = input_->skip(count);
    position_ += skipped;
    return skipped;
  }

 private:
  const UserFunction& function_;
  const Nest& spec_;
  Pass pass_;
  CursorPointer input_;
  std::int64_t position_ = 0;
};

const Tensor& verdict_of(std::string_view op, const Nest& result) {
  if (result.kind() == Nest::Kind::tensor && result.tensor().spec() == TensorSpec{{}, boolean}) {
    return result.tensor();
  }
  fail<DTypeError>(op, "the predicate must return a bool scalar, not {}.", to_string(result));
}

class FilterCursor final : public Cursor {
 public:
  FilterCursor(std::string_view op, const UserFunction& predicate, bool stops, const Pass& pass)
      : op_(op),
        predicate_(predicate),
        stops_(stops),
        pass_(pass),
        input_(predicate.input().open(input_pass(pass))) {}

  std::optional<Nest> next() override {
    while (std::optional<Nest> element = input_ ? input_->next() : std::nullopt) {
      if (verdict_of(op_, predicate_(*element, pass_, position_++)).item<bool>()) return element;
      if (stops_) input_.reset();
      poll_interrupt();
    }
    return std::nullopt;
  }

 private:
  std::string_view op_;
  const UserFunction& predicate_;
  /// Whether the first element that fails ends the pass.
  bool stops_;
  Pass pass_;
  CursorPointer input_;
  std::int64_t position_ = 0;
};

Dataset filtered(std::string_view op, const Dataset& input, const ElementFunction& predicate,
                 bool stops) {
  const auto test = std::make_shared<const UserFunction>(predicate, input);
  if (const std::optional<Nest>& result = test->traced_result()) verdict_of(op, *result);
  return make_stage(input.element_spec(), kUnknownCardinality, test->randomness(),
                    [op, test, stops](const Pass& pass) {
                      return std::make_unique<FilterCursor>(op, *test, stops, pass);
                    });
}

}  // namespace

Dataset Dataset::map(const ElementFunction& function) const {
  const auto mapper = std::make_shared<const UserFunction>(function, *this);
  const std::optional<Nest>& traced = mapper->traced_result();
  const Nest spec = traced ? *traced : with_unknown_sizes(mapper->first_result("map"));
  return make_stage(spec, cardinality(), mapper->randomness(), [mapper, spec](const Pass& pass) {
    return std::make_unique<MapCursor>(*mapper, spec, pass);
  });
}

Dataset Dataset::filter(const ElementFunction& predicate) const {
  return filtered("filter", *this, predicate, /*stops=*/false);
}

Dataset Dataset::take_while(const ElementFunction& predicate) const {
  return filtered("take_while", *this, predicate, /*stops=*/true);
}

}  // namespace tideflow::data
