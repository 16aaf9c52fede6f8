// Elementwise maths.

#include <initializer_list>

#include "bindings.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/special.h"
#include "tideflow/ops/trigonometry.h"

namespace tideflow::python {

void bind_math(nb::module_ m) {
  for (const UnaryOp& op : std::initializer_list<UnaryOp>{
           {"abs", abs, "|x|"},
           {"negative", negative, "-x"},
           {"sign", sign, "-1, 0 or 1, and NaN for NaN."},
           {"square", square, "x * x"},
           {"floor", floor, "Rounds down."},
           {"ceil", ceil, "Rounds up."},
           {"round", round, "Rounds halves to the even neighbour."},
           {"rint", round, "Rounds halves to the even neighbour."},
           {"reciprocal", reciprocal, "1 / x"},
           {"sqrt", sqrt, "The square root."},
           {"rsqrt", rsqrt, "1 / sqrt(x)"},
           {"exp", exp, "e to the power of x."},
           {"expm1", expm1, "exp(x) - 1, accurate near zero."},
           {"log", log, "The natural logarithm."},
           {"log1p", log1p, "log(1 + x), accurate near zero."},
           {"sin", sin, "The sine of radians."},
           {"cos", cos, "The cosine of radians."},
           {"tan", tan, "The tangent of radians."},
           {"atan", atan, "The inverse tangent."},
           {"asin", asin, "The inverse sine."},
           {"acos", acos, "The inverse cosine."},
           {"sinh", sinh, "The hyperbolic sine."},
           {"cosh", cosh, "The hyperbolic cosine."},
           {"asinh", asinh, "The inverse hyperbolic sine."},
           {"acosh", acosh, "The inverse hyperbolic cosine."},
           {"atanh", atanh, "The inverse hyperbolic tangent."},
           {"erf", erf, "The error function."},
           {"erfc", erfc, "1 - erf(x), accurate for a large x."},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"sigmoid", sigmoid, "1 / (1 + exp(-x))"},
           {"log_sigmoid", log_sigmoid, "log(sigmoid(x)), finite for a very negative x."},
           {"is_nan", is_nan, "Where the floats are NaN."},
           {"is_inf", is_inf, "Where the floats are infinite."},
           {"is_finite", is_finite, "Where the floats are neither NaN nor infinite."},
           {"logical_not", logical_not, "~x, of bools."},
       }) {
    def_op(m, op.name, op.function, op.doc, "x"_a);
  }

  for (const BinaryOp& op : std::initializer_list<BinaryOp>{
           {"add", add, "x + y"},
           {"subtract", subtract, "x - y"},
           {"multiply", multiply, "x * y"},
           {"divide", divide, "x / y. Integers give floats."},
           {"truediv", divide, "x / y. Integers give floats."},
           {"floordiv", floordiv, "x / y, rounded down."},
           {"floormod", floormod, "The remainder of `floordiv`, which has the sign of y."},
           {"mod", floormod, "The remainder of `floordiv`, which has the sign of y."},
           {"pow", pow, "x ** y"},
           {"maximum", maximum, "The larger of each pair, and NaN if either is."},
           {"minimum", minimum, "The smaller of each pair, and NaN if either is."},
           {"squared_difference", squared_difference, "(x - y) ** 2"},
           {"multiply_no_nan", multiply_no_nan, "x * y, but 0 where y is 0."},
           {"divide_no_nan", divide_no_nan, "x / y, but 0 where y is 0."},
           {"xlogy", xlogy, "x * log(y), but 0 where x is 0."},
           {"equal", equal, "x == y"},
           {"not_equal", not_equal, "x != y"},
           {"less", less, "x < y"},
           {"less_equal", less_equal, "x <= y"},
           {"greater", greater, "x > y"},
           {"greater_equal", greater_equal, "x >= y"},
           {"logical_and", logical_and, "x & y, of bools."},
           {"logical_or", logical_or, "x | y, of bools."},
           {"logical_xor", logical_xor, "x ^ y, of bools."},
       }) {
    def_op(m, op.name, op.function, op.doc, "x"_a, "y"_a);
  }

  def_op(m, "atan2", static_cast<Tensor (*)(const Tensor&, const Tensor&)>(atan2),
         "The angle of the point (x, y).", "y"_a, "x"_a);
  def_op(m, "add_n", add_n, "The sum of tensors of one shape.", "inputs"_a);
}

}  // namespace tideflow::python
