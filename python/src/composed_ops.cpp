
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <utility>

#include "bindings.h"
#include "tideflow/ops/formulas.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/rearranging.h"
#include "tideflow/ops/spectra.h"

namespace tideflow::python {
namespace {

void bind_formulas(nb::module_ m) {
  for (const UnaryOp& op : std::initializer_list<UnaryOp>{
           {"reciprocal_no_nan", reciprocal_no_nan, "1 / x, but 0 where x is 0."},
           {"lgamma", lgamma, "The logarithm of the size of the gamma function."},
           {"digamma", digamma, "The derivative of `lgamma`."},
           {"lbeta", lbeta, "The logarithm of the beta function of the last axis."},
           {"invert_permutation", invert_permutation, "The vector y with y[x[i]] = i."},
       }) {
    def_op(m, op.name, op.function, op.doc, "x"_a);
  }
  for (const BinaryOp& op : std::initializer_list<BinaryOp>{
           {"realdiv", divide, "x / y"},
           {"xdivy", xdivy, "x / y, but 0 where x is 0."},
           {"xlog1py", xlog1py, "x * log(1 + y), but 0 where x is 0."},
           {"truncatediv", truncatediv, "x / y, rounded towards zero."},
           {"truncatemod", truncatemod, "The remainder of `truncatediv`, with the sign of x."},
       }) {
    def_op(m, op.name, op.function, op.doc, "x"_a, "y"_a);
  }
  def_op(m, "scalar_mul", multiply, "scalar * x", "scalar"_a, "x"_a);
  def_op(m, "polyval", polyval, "A polynomial, the highest power's coefficient first.", "coeffs"_a,
         "x"_a);
  def_op(m, "zero_fraction", zero_fraction, "The share of the elements that are zero.", "value"_a);
}

void bind_rearranging(nb::module_ m) {
  def_op(m, "saturate_cast", saturate_cast,
         "`cast`, but what does not fit gives the nearest limit.", "value"_a, "dtype"_a);
  def_op(m, "dynamic_partition", dynamic_partition,
         "Result i has the parts of `data` whose entry in `partitions` is i.", "data"_a,
         "partitions"_a, "num_partitions"_a);
  def_op(m, "dynamic_stitch", dynamic_stitch, "Row `indices[m][i]` of the result is `data[m][i]`.",
         "indices"_a, "data"_a);
  def_op(m, "unravel_index", unravel_index, "The coordinates of flat positions in a shape.",
         "indices"_a, "dims"_a);
  def_op(m, "histogram_fixed_width", histogram_fixed_width,
         "How many values fall into each of `nbins` equal parts of a range.", "values"_a,
         "value_range"_a, "nbins"_a = 100, "dtype"_a = int32);
}

template <auto kMove>
Tensor move_blocks(const Tensor& images, std::int64_t block_size, const std::string& data_format) {
  require_default(data_format == "NHWC", "data_format");
  return kMove(images, block_size);
}

void bind_network_formulas(nb::module_ m) {
  def_op(m, "space_to_depth", move_blocks<space_to_depth>, "Moves blocks of pixels into channels.",
         "input"_a, "block_size"_a, "data_format"_a = "NHWC");
  def_op(m, "depth_to_space", move_blocks<depth_to_space>, "Moves channels into blocks of pixels.",
         "input"_a, "block_size"_a, "data_format"_a = "NHWC");
  def_op(m, "log_poisson_loss", log_poisson_loss, "exp(log_input) - targets * log_input",
         "targets"_a, "log_input"_a, "compute_full_loss"_a = false);
  def_op(
      m, "local_response_normalization",
      +[](const Tensor& x, std::int64_t radius, double bias, double alpha, double beta) {
        return local_response_normalization(x, {radius, bias, alpha, beta});
      },
      "Divides by a power of the sum of squares of the nearby channels.", "input"_a,
      "depth_radius"_a = 5, "bias"_a = 1, "alpha"_a = 1, "beta"_a = 0.5);
}

void bind_spectra(nb::module_ m) {
  def_op(m, "cross", cross, "The cross product along the last axis.", "a"_a, "b"_a);
  def_op(m, "set_diag", set_diag, "The matrices with another main diagonal.", "input"_a,
         "diagonal"_a);
  def_op(
      m, "eigh",
      +[](const Tensor& matrix) {
        const linalg::Eigensystem system = linalg::eigh(matrix);
        return std::pair(system.values, system.vectors);
      },
      "The rising eigenvalues of symmetric matrices, and their eigenvectors as columns.",
      "tensor"_a);
  def_op(m, "eigvalsh", linalg::eigvalsh, "The rising eigenvalues of symmetric matrices.",
         "tensor"_a);
  def_op(
      m, "matrix_rank",
      +[](const Tensor& matrix, const OptionalTensor& tolerance, bool /*validate_args*/) {
        return linalg::matrix_rank(matrix, tolerance.value_or(Tensor()));
      },
      "How many singular values exceed `tol`. The arguments are always validated.", "a"_a,
      "tol"_a = nb::none(), "validate_args"_a = false);
}

}  // namespace

void bind_composed_ops(nb::module_ core) {
  core.def(
      "broadcast_shapes", [](Like<Shape> a, Like<Shape> b) { return broadcast_shapes(*a, *b); },
      "a"_a, "b"_a);
  bind_formulas(core.def_submodule("math"));
  bind_rearranging(core.def_submodule("arrays"));
  bind_network_formulas(core.def_submodule("nn"));
  bind_spectra(core.def_submodule("factorizations"));
}

}  // namespace tideflow::python
