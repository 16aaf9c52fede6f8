// Elementwise maths.
//
// Operands broadcast by NumPy's rules, or the op throws ShapeError. They must share a dtype, or it
// throws DTypeError; a plain number takes the dtype of the tensor that it meets. Integers wrap on
// overflow, and denormal floats count as zero.
//
// A zero upstream gradient stays zero even where a derivative is infinite or NaN, so the branch
// that `where` did not choose cannot spoil a gradient.
#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow {

// Arithmetic, on floats and integers.

Tensor add(const Tensor& x, const Tensor& y);
Tensor subtract(const Tensor& x, const Tensor& y);
Tensor multiply(const Tensor& x, const Tensor& y);
/// True division: int32 and int64 give float64, and uint8 gives float32.
Tensor divide(const Tensor& x, const Tensor& y);
/// x / y rounded down. Throws ValueError if an integer is divided by zero. Has no gradient.
Tensor floordiv(const Tensor& x, const Tensor& y);
/// The remainder of `floordiv`, which has the sign of y. It fails likewise.
Tensor floormod(const Tensor& x, const Tensor& y);
/// Throws ValueError if an integer is raised to a negative power.
Tensor pow(const Tensor& x, const Tensor& y);
/// NaN if either is. At a tie the gradient goes to x.
Tensor maximum(const Tensor& x, const Tensor& y);
Tensor minimum(const Tensor& x, const Tensor& y);
/// (x - y)²
Tensor squared_difference(const Tensor& x, const Tensor& y);
/// The sum of one or more tensors of one shape; they do not broadcast.
Tensor add_n(const Tensors& terms);
/// `x` limited to [low, high]. The bounds must broadcast to x's shape. A NaN stays.
Tensor clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high);

Tensor negative(const Tensor& x);
Tensor abs(const Tensor& x);
/// -1, 0 or 1, and NaN for NaN.
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
/// Rounding leaves integers as they are, and has no gradient.
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

// On floats only.

/// x * y, but 0 where y is 0, even if x is infinite or NaN.
Tensor multiply_no_nan(const Tensor& x, const Tensor& y);
/// x / y, but 0 where y is 0.
Tensor divide_no_nan(const Tensor& x, const Tensor& y);
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x)
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
/// exp(x) - 1, accurate near zero.
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
/// log(1 + x), accurate near zero.
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor atan(const Tensor& x);
/// The angle of the point (x, y), in [-π, π].
Tensor atan2(const Tensor& y, const Tensor& x);
Tensor erf(const Tensor& x);

// Tests, which give bool.

/// These three take floats.
Tensor is_nan(const Tensor& x);
Tensor is_inf(const Tensor& x);
Tensor is_finite(const Tensor& x);
/// These two take any dtype, strings included.
Tensor equal(const Tensor& x, const Tensor& y);
Tensor not_equal(const Tensor& x, const Tensor& y);
/// These four take numbers, and are false if either is NaN.
Tensor less(const Tensor& x, const Tensor& y);
Tensor less_equal(const Tensor& x, const Tensor& y);
Tensor greater(const Tensor& x, const Tensor& y);
Tensor greater_equal(const Tensor& x, const Tensor& y);

// On bool only.

Tensor logical_and(const Tensor& x, const Tensor& y);
Tensor logical_or(const Tensor& x, const Tensor& y);
Tensor logical_xor(const Tensor& x, const Tensor& y);
Tensor logical_not(const Tensor& x);

/// `x` where the bool `condition` holds, and `y` elsewhere. They may have any dtype.
Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y);

/// Converts between any dtypes but string. A float becomes an integer by dropping its fraction; one
/// out of range gives the nearest limit, and NaN gives 0. An integer wraps into a narrower one.
/// Anything but zero is true. Gradients flow between floats.
Tensor cast(const Tensor& x, DType dtype);

inline Tensor operator+(const Tensor& x, const Tensor& y) { return add(x, y); }
inline Tensor operator-(const Tensor& x, const Tensor& y) { return subtract(x, y); }
inline Tensor operator*(const Tensor& x, const Tensor& y) { return multiply(x, y); }
inline Tensor operator/(const Tensor& x, const Tensor& y) { return divide(x, y); }
inline Tensor operator%(const Tensor& x, const Tensor& y) { return floormod(x, y); }
inline Tensor operator-(const Tensor& x) { return negative(x); }

/// These make `x` name a new tensor; its copies keep the old value.
inline Tensor& operator+=(Tensor& x, const Tensor& y) { return x = x + y; }
inline Tensor& operator-=(Tensor& x, const Tensor& y) { return x = x - y; }
inline Tensor& operator*=(Tensor& x, const Tensor& y) { return x = x * y; }
inline Tensor& operator/=(Tensor& x, const Tensor& y) { return x = x / y; }

inline Tensor operator==(const Tensor& x, const Tensor& y) { return equal(x, y); }
inline Tensor operator!=(const Tensor& x, const Tensor& y) { return not_equal(x, y); }
inline Tensor operator<(const Tensor& x, const Tensor& y) { return less(x, y); }
inline Tensor operator<=(const Tensor& x, const Tensor& y) { return less_equal(x, y); }
inline Tensor operator>(const Tensor& x, const Tensor& y) { return greater(x, y); }
inline Tensor operator>=(const Tensor& x, const Tensor& y) { return greater_equal(x, y); }

inline Tensor operator&(const Tensor& x, const Tensor& y) { return logical_and(x, y); }
inline Tensor operator|(const Tensor& x, const Tensor& y) { return logical_or(x, y); }
inline Tensor operator^(const Tensor& x, const Tensor& y) { return logical_xor(x, y); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

}  // namespace tideflow
