// The assertions of `tf.debugging`, and what `tf.print` is made of.

#include "debugging.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <utility>
#include <vector>

#include "bindings.h"
#include "tideflow/ops/assertions.h"
#include "tideflow/ops/printing.h"

namespace tideflow::python {
namespace {

using debugging::AssertOptions;

AssertOptions assert_options(const OptionalName& message, OptionalInt summarize) {
  return {message.value_or(""), summarize.value_or(AssertOptions().summarize)};
}

template <auto kAssert>
void def_pair_assertion(nb::module_& m, const char* name, const char* doc) {
  def_op(
      m, name,
      +[](const Tensor& x, const Tensor& y, const OptionalName& message, OptionalInt summarize) {
        kAssert(x, y, assert_options(message, summarize));
      },
      doc, "x"_a, "y"_a, "message"_a = nb::none(), "summarize"_a = nb::none());
}

template <auto kAssert>
void def_sign_assertion(nb::module_& m, const char* name, const char* doc) {
  def_op(
      m, name,
      +[](const Tensor& x, const OptionalName& message, OptionalInt summarize) {
        kAssert(x, assert_options(message, summarize));
      },
      doc, "x"_a, "message"_a = nb::none(), "summarize"_a = nb::none());
}

template <class Wanted, auto kAssert>
void def_spec_assertion(nb::module_& m, const char* name, const char* doc, const char* tensor,
                        const char* wanted) {
  def_op(
      m, name,
      +[](const Tensor& x, const Wanted& value, const OptionalName& message) {
        kAssert(x, value, message.value_or(""));
      },
      doc, nb::arg(tensor), nb::arg(wanted), "message"_a = nb::none());
}

void bind_assertions(nb::module_& m) {
  def_pair_assertion<debugging::assert_equal>(m, "assert_equal", "Raises unless all x == y.");
  def_pair_assertion<debugging::assert_less>(m, "assert_less", "Raises unless all x < y.");
  def_pair_assertion<debugging::assert_less_equal>(m, "assert_less_equal",
                                                   "Raises unless all x <= y.");
  def_pair_assertion<debugging::assert_greater>(m, "assert_greater", "Raises unless all x > y.");
  def_pair_assertion<debugging::assert_greater_equal>(m, "assert_greater_equal",
                                                      "Raises unless all x >= y.");
  def_op(
      m, "assert_none_equal",
      +[](const Tensor& x, const Tensor& y, OptionalInt summarize, const OptionalName& message) {
        debugging::assert_none_equal(x, y, assert_options(message, summarize));
      },
      "Raises unless all x != y.", "x"_a, "y"_a, "summarize"_a = nb::none(),
      "message"_a = nb::none());
  def_op(
      m, "assert_near",
      +[](const Tensor& x, const Tensor& y, const OptionalTensor& rtol, const OptionalTensor& atol,
          const OptionalName& message, OptionalInt summarize) {
        debugging::assert_near(x, y, rtol.value_or(Tensor()), atol.value_or(Tensor()),
                               assert_options(message, summarize));
      },
      "Raises unless all |x - y| <= atol + rtol * |y|. Both default to ten times the epsilon.",
      "x"_a, "y"_a, "rtol"_a = nb::none(), "atol"_a = nb::none(), "message"_a = nb::none(),
      "summarize"_a = nb::none());

  def_sign_assertion<debugging::assert_positive>(m, "assert_positive", "Raises unless all x > 0.");
  def_sign_assertion<debugging::assert_negative>(m, "assert_negative", "Raises unless all x < 0.");
  def_sign_assertion<debugging::assert_non_positive>(m, "assert_non_positive",
                                                     "Raises unless all x <= 0.");
  def_sign_assertion<debugging::assert_non_negative>(m, "assert_non_negative",
                                                     "Raises unless all x >= 0.");

  def_spec_assertion<std::int64_t, debugging::assert_rank>(
      m, "assert_rank", "Raises unless `x` has this rank.", "x", "rank");
  def_spec_assertion<std::int64_t, debugging::assert_rank_at_least>(
      m, "assert_rank_at_least", "Raises if `x` has a lower rank.", "x", "rank");
  def_spec_assertion<Ints, debugging::assert_rank_in>(
      m, "assert_rank_in", "Raises unless `x` has one of these ranks.", "x", "ranks");
  def_spec_assertion<DType, debugging::assert_type>(
      m, "assert_type", "Raises TypeError unless the tensor has this dtype.", "tensor", "tf_type");
  def_op(
      m, "assert_scalar",
      +[](const Tensor& x, const OptionalName& message) {
        debugging::assert_rank(x, 0, message.value_or(""));
      },
      "Raises unless the tensor has rank 0.", "tensor"_a, "message"_a = nb::none());
  def_op(
      m, "assert_integer",
      +[](const Tensor& x, const OptionalName& message) {
        debugging::assert_integer(x, message.value_or(""));
      },
      "Raises TypeError unless `x` holds integers.", "x"_a, "message"_a = nb::none());
}

using NamedSizes = std::vector<debugging::ExpectedShape::Size>;

void assert_named_sizes(Like<Tensors> tensors, const std::vector<NamedSizes>& sizes,
                        const std::string& message) {
  std::vector<debugging::ExpectedShape> shapes;
  for (const Tensor& tensor : *tensors) shapes.push_back({tensor, sizes.at(shapes.size())});
  without_gil([&] { debugging::assert_shapes(shapes, message); });
}

void print_through(Like<Tensor> text, const std::string& end, bool to_stdout,
                   const nb::callable& write) {
  const auto call = [held = PythonValue::strong(write)](std::string_view line) {
    const HeldGil gil;
    held->object()(nb::bytes(line.data(), line.size()));
  };
  const Tensor line = *text;
  without_gil([&] { print_text(line, {.end = end, .to_stdout = to_stdout, .write = call}); });
}

}  // namespace

void bind_debugging(nb::module_ m) {
  bind_assertions(m);
  m.def("_assert_shapes", assert_named_sizes, "tensors"_a, "sizes"_a, "message"_a);
  m.def("_print_text", print_through, "text"_a, "end"_a, "to_stdout"_a, "write"_a);
  def_op(
      m, "_format",
      +[](const std::string& pattern, const Tensors& tensors, const std::string& placeholder,
          std::int64_t summarize) {
        return format_tensors(pattern, tensors, {summarize, placeholder});
      },
      "The pattern, filled in.", "pattern"_a, "tensors"_a, "placeholder"_a, "summarize"_a);
  def_op(
      m, "_assert",
      +[](const Tensor& condition, const std::string& pattern, const Tensors& tensors,
          const std::string& placeholder, std::int64_t summarize) {
        debugging::assert_true(condition, pattern, tensors, {summarize, placeholder});
      },
      "Raises with the pattern, filled in.", "condition"_a, "pattern"_a, "tensors"_a,
      "placeholder"_a, "summarize"_a);
}

}  // namespace tideflow::python
