#include "tideflow/ops/assertions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "ops/definition.h"
#include "ops/text_pattern.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::debugging {
namespace {

/// A placeholder that no user's message holds.
constexpr std::string_view kSlot = "\x1F";

std::string led_by(const std::string& message, const std::string& text) {
  return message.empty() ? text : message + "\n" + text;
}

/// `operands` are what the `claim` calls x and y.
void assert_claim(std::string_view op, std::string_view claim, const Tensors& operands,
                  const std::function<Tensor(const Tensors&)>& test, const AssertOptions& options) {
  composed(op, [&] {
    const Tensors adapted = adapt_literals(operands);
    std::string pattern = fmt::format("Condition {} did not hold.\nx = {}", claim, kSlot);
    if (operands.size() > 1) pattern += fmt::format("\ny = {}", kSlot);
    assert_true(test(adapted), led_by(options.message, pattern), adapted,
                {options.summarize, std::string(kSlot)});
  });
}

using Comparison = Tensor (*)(const Tensor&, const Tensor&);

auto of_pair(Comparison compare) {
  return [compare](const Tensors& operands) { return compare(operands[0], operands[1]); };
}

auto with_zero(Comparison compare) {
  return [compare](const Tensors& operands) { return compare(operands[0], 0); };
}

template <class E>
void require_of(std::string_view op, bool holds, const Tensor& x, const std::string& wanted,
                const std::string& message) {
  if (holds) return;
  fail<E>(op, "{}",
          led_by(message, fmt::format("The tensor must {}, but is {}.", wanted, x.spec())));
}

/// Compares each size with the number or the first size of that name.
class ShapeChecker {
 public:
  explicit ShapeChecker(std::string message) : message_(std::move(message)) {}

  void check(std::size_t index, const ExpectedShape& expected) {
    std::span<const ExpectedShape::Size> sizes = expected.sizes;
    const bool is_open = !sizes.empty() && sizes[0] == ExpectedShape::Size("*");
    if (is_open) sizes = sizes.subspan(1);
    Dims actual = dims(expected.tensor);
    const ExpectedShape::Size one = 1;
    if (actual.empty() && sizes.size() == 1) actual = {1};
    if (sizes.empty() && !is_open && actual.size() == 1) sizes = {&one, 1};
    const std::string tensor = fmt::format("tensor {} ({})", index, expected.tensor.spec());
    if (is_open ? actual.size() < sizes.size() : actual.size() != sizes.size()) {
      throw ShapeError(led_by(message_, fmt::format("{} must have rank {}{}.", tensor,
                                                    is_open ? "at least " : "", sizes.size())));
    }
    std::size_t axis = actual.size() - sizes.size();
    for (const ExpectedShape::Size& size : sizes) {
      check_size(fmt::format("axis {} of {}", axis, tensor), actual[axis], size);
      ++axis;
    }
  }

 private:
  struct Source {
    Dim size;
    std::string place;
  };

  void check_size(const std::string& place, const Dim& actual, const ExpectedShape::Size& size) {
    const auto* name = std::get_if<std::string>(&size);
    if (name == nullptr) return require_size(place, actual, std::get<std::int64_t>(size), "");
    if (*name == "*") throw ValueError("only the first size may stand for several axes.");
    if (*name == ".") return;
    const auto [entry, is_new] = named_.try_emplace(*name, Source{actual, place});
    if (is_new) return;
    require_size(place, actual, entry->second.size,
                 fmt::format(", which {} gave to \"{}\"", entry->second.place, *name));
  }

  void require_size(const std::string& place, const Dim& actual, const Dim& wanted,
                    const std::string& reason) const {
    const auto text = [&](const auto& first, const auto& second) {
      return led_by(message_, fmt::format("{} must have size {}{}, but has size {}.", place, first,
                                          reason, second));
    };
    if (!actual.is_known() || !wanted.is_known()) {
      const Tensors sizes = {to_tensor(wanted, int64), to_tensor(actual, int64)};
      assert_true(sizes[0] == sizes[1], text(kSlot, kSlot), sizes,
                  {.placeholder = std::string(kSlot)});
    } else if (actual.value() != wanted.value()) {
      throw ShapeError(text(wanted.value(), actual.value()));
    }
  }

  std::string message_;
  std::map<std::string, Source> named_;
};

}  // namespace

void assert_true(const Tensor& condition, const std::string& pattern, const Tensors& data,
                 const FormatOptions& options) {
  if (condition.dtype() != boolean) {
    fail<DTypeError>("assert", "the condition must be bool, but is {}.", condition.spec());
  }
  const TextPattern text =
      composed("assert", [&] { return TextPattern(pattern, data.size(), options); });
  const auto body = [text](const Arrays& arrays) {
    if (std::ranges::all_of(arrays[0].values<bool>(), std::identity())) return Arrays();
    throw ValueError(text.filled_with(std::span(arrays).subspan(1)));
  };
  Tensors arguments = {condition};
  arguments.insert(arguments.end(), data.begin(), data.end());
  call_host({"assert", {}, graph::VariableAccess::reads, body, text.recipe()}, arguments);
}

void assert_equal(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_equal", "x == y", {x, y}, of_pair(equal), options);
}

void assert_none_equal(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_none_equal", "x != y", {x, y}, of_pair(not_equal), options);
}

void assert_less(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_less", "x < y", {x, y}, of_pair(less), options);
}

void assert_less_equal(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_less_equal", "x <= y", {x, y}, of_pair(less_equal), options);
}

void assert_greater(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_greater", "x > y", {x, y}, of_pair(greater), options);
}

void assert_greater_equal(const Tensor& x, const Tensor& y, const AssertOptions& options) {
  assert_claim("assert_greater_equal", "x >= y", {x, y}, of_pair(greater_equal), options);
}

void assert_near(const Tensor& x, const Tensor& y, const Tensor& rtol, const Tensor& atol,
                 const AssertOptions& options) {
  const auto are_near = [&](const Tensors& pair) {
    require_floating(pair[0].spec());
    const auto or_default = [&](const Tensor& given) {
      return given.defined() ? given : Tensor(10 * machine_epsilon(pair[0].dtype()));
    };
    return abs(pair[0] - pair[1]) <= or_default(rtol) * abs(pair[1]) + or_default(atol);
  };
  assert_claim("assert_near", "|x - y| <= atol + rtol * |y|", {x, y}, are_near, options);
}

void assert_positive(const Tensor& x, const AssertOptions& options) {
  assert_claim("assert_positive", "x > 0", {x}, with_zero(greater), options);
}

void assert_negative(const Tensor& x, const AssertOptions& options) {
  assert_claim("assert_negative", "x < 0", {x}, with_zero(less), options);
}

void assert_non_positive(const Tensor& x, const AssertOptions& options) {
  assert_claim("assert_non_positive", "x <= 0", {x}, with_zero(less_equal), options);
}

void assert_non_negative(const Tensor& x, const AssertOptions& options) {
  assert_claim("assert_non_negative", "x >= 0", {x}, with_zero(greater_equal), options);
}

void assert_rank(const Tensor& x, std::int64_t rank, const std::string& message) {
  require_of<ShapeError>("assert_rank", x.rank() == rank, x, fmt::format("have rank {}", rank),
                         message);
}

void assert_rank_at_least(const Tensor& x, std::int64_t rank, const std::string& message) {
  require_of<ShapeError>("assert_rank_at_least", x.rank() >= rank, x,
                         fmt::format("have rank at least {}", rank), message);
}

void assert_rank_in(const Tensor& x, const Ints& ranks, const std::string& message) {
  require_of<ShapeError>("assert_rank_in", std::ranges::count(ranks, x.rank()) > 0, x,
                         fmt::format("have rank in ({})", fmt::join(ranks, ", ")), message);
}

void assert_type(const Tensor& x, DType dtype, const std::string& message) {
  require_of<DTypeError>("assert_type", x.dtype() == dtype, x, fmt::format("be of type {}", dtype),
                         message);
}

void assert_integer(const Tensor& x, const std::string& message) {
  require_of<DTypeError>("assert_integer", is_integer(x.dtype()), x, "be of an integer type",
                         message);
}

void assert_shapes(const std::vector<ExpectedShape>& shapes, const std::string& message) {
  composed("assert_shapes", [&] {
    ShapeChecker checker(message);
    for (std::size_t i = 0; i < shapes.size(); ++i) checker.check(i, shapes[i]);
  });
}

}  // namespace tideflow::debugging
