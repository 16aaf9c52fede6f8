// Products, norms, parts of matrices, and grids.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/grids.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/norms.h"

namespace tideflow::python {
namespace {

/// A number of axes, or the axes of each operand.
struct Contraction {
  OptionalInt count;
  Ints a_axes{};
  Ints b_axes{};
};

/// A number, or a name for the Euclidean norm.
struct Order {
  std::optional<double> value;
};

}  // namespace

TIDEFLOW_ARGUMENT(Contraction, "int | collections.abc.Sequence[tideflow.types.IntsLike]");
TIDEFLOW_ARGUMENT(Order, "float | str");

Contraction From<Contraction>::python(nb::handle object) {
  const nb::list parts = elements_of(object);
  if (parts.size() == 1 && object.is(parts[0])) return {from_python<std::int64_t>(object)};
  if (parts.size() != 2) throw_expected("`axes` to be a number or a pair", object);
  return {std::nullopt, from_python<Ints>(parts[0]), from_python<Ints>(parts[1])};
}

Order From<Order>::python(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) return {from_python<double>(object)};
  const auto name = from_python<std::string>(object);
  if (name == "euclidean" || name == "fro") return {};
  throw ValueError("`ord` must be a number, \"euclidean\" or \"fro\", not \"" + name + "\".");
}

namespace {

void bind_matrices(nb::module_& m) {
  def_op(m, "matrix_transpose", matrix_transpose, "Swaps the last two axes.", "a"_a);
  def_op(
      m, "diag",
      +[](const Tensor& diagonal, std::int64_t k, std::int64_t rows, std::int64_t columns,
          double padding_value) {
        require_default(k == 0, "k");
        require_default(rows == -1, "num_rows");
        require_default(columns == -1, "num_cols");
        require_default(padding_value == 0, "padding_value");
        return diag(diagonal);
      },
      "Maps [..., n] to [..., n, n], with zeros off the diagonal.", "diagonal"_a, "k"_a = 0,
      "num_rows"_a = -1, "num_cols"_a = -1, "padding_value"_a = 0);
  def_op(
      m, "diag_part",
      +[](const Tensor& input, std::int64_t k, double padding_value) {
        require_default(k == 0, "k");
        require_default(padding_value == 0, "padding_value");
        return diag_part(input);
      },
      "The main diagonal of each matrix.", "input"_a, "k"_a = 0, "padding_value"_a = 0);
  def_op(m, "trace", trace, "The sum of the main diagonal of each matrix.", "x"_a);
  def_op(m, "band_part", band_part,
         "Keeps so many diagonals below and above the main one, or all if negative.", "input"_a,
         "num_lower"_a, "num_upper"_a);
}

void bind_meshgrid(nb::module_& m) {
  m.def(
      "meshgrid",
      [](const nb::args& args, Like<std::string> indexing, Like<OptionalName> name) {
        const std::string order = *indexing;
        if (order != "xy" && order != "ij") {
          throw ValueError(R"(`indexing` must be "xy" or "ij", not ")" + order + "\".");
        }
        const auto coordinates = from_python<Tensors>(args);
        const OpCall call(*name);
        return meshgrid(coordinates, order == "xy" ? GridIndexing::xy : GridIndexing::ij);
      },
      "args"_a, "indexing"_a = "xy", "name"_a = nb::none(),
      "Each vector, repeated along the axes of the others. \"xy\" swaps the first two axes.");
}

}  // namespace

void bind_linalg(nb::module_ m) {
  // The adjoint of a real matrix is its transpose.
  def_op(
      m, "matmul",
      +[](const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b, bool adjoint_a,
          bool adjoint_b) {
        return matmul(a, b, {transpose_a || adjoint_a, transpose_b || adjoint_b});
      },
      "Maps [..., m, k] and [..., k, n] to [..., m, n]. The leading axes broadcast.", "a"_a, "b"_a,
      "transpose_a"_a = false, "transpose_b"_a = false, "adjoint_a"_a = false,
      "adjoint_b"_a = false);
  def_op(
      m, "matvec",
      +[](const Tensor& a, const Tensor& b, bool transpose_a) {
        return matvec(a, b, {transpose_a});
      },
      "Maps [..., m, k] and [..., k] to [..., m].", "a"_a, "b"_a, "transpose_a"_a = false);
  def_op(
      m, "tensordot",
      +[](const Tensor& a, const Tensor& b, const Contraction& axes) {
        return axes.count ? tensordot(a, b, *axes.count)
                          : tensordot(a, b, axes.a_axes, axes.b_axes);
      },
      "Sums products over paired axes, or over the last `axes` of a and the first of b.", "a"_a,
      "b"_a, "axes"_a);
  m.def(
      "einsum",
      [](Like<std::string> equation, const nb::args& inputs, Like<OptionalName> name) {
        const auto op = +[](const std::string& text, const Tensors& x) { return einsum(text, x); };
        return BoundOp<Tensor, const std::string&, const Tensors&>{op}(equation, {inputs}, name);
      },
      "equation"_a, "inputs"_a, "name"_a = nb::none(),
      "Einstein summation: `einsum(\"bqd,bkd->bqk\", queries, keys)`.");
  bind_matrices(m);
  bind_meshgrid(m);

  def_op(
      m, "norm",
      +[](const Tensor& x, Order ord, const Axes& axis, bool keepdims) {
        return norm(x, {.ord = ord.value, .axis = axis, .keepdims = keepdims});
      },
      "A vector norm, or for a pair of axes a matrix norm. Its gradient at zero is zero.",
      "tensor"_a, "ord"_a = "euclidean", "axis"_a = nb::none(), "keepdims"_a = nb::none());
  def_op(m, "l2_normalize", l2_normalize, "x / sqrt(max(sum(x ** 2), epsilon))", "x"_a,
         "axis"_a = nb::none(), "epsilon"_a = 1e-12);
  def_op(m, "global_norm", global_norm, "The norm of all the tensors together, skipping None.",
         "t_list"_a);
  def_op(m, "clip_by_norm", clip_by_norm, "Scales `t` down where its norm exceeds `clip_norm`.",
         "t"_a, "clip_norm"_a, "axes"_a = nb::none());
  def_op(
      m, "clip_by_global_norm",
      +[](const Tensors& tensors, const Tensor& clip_norm, const OptionalTensor& use_norm) {
        const auto clipped = clip_by_global_norm(tensors, clip_norm, use_norm.value_or(Tensor()));
        return std::pair(clipped.tensors, clipped.global_norm);
      },
      "The tensors scaled by one factor, and their global norm before that.", "t_list"_a,
      "clip_norm"_a, "use_norm"_a = nb::none());
}

}  // namespace tideflow::python
