// Checks for ops that are computed in blocks, on several threads, and with epilogues.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "support/expect.h"

namespace tideflow::testing {

/// Whole numbers from -4 to 4. Sums of their products are exact in any order, even in float32.
/// They end where an unreadable page starts, so a kernel that reads past them crashes.
Tensor small_integers(const Shape& shape, DType dtype, std::uint64_t seed);

/// Whether `compute` gives exactly `expected` on one thread, and on several.
::testing::AssertionResult equals_on_any_threads(const std::function<Tensor()>& compute,
                                                 const Tensor& expected);

/// Whether, in a compiled function, elementwise work on `product` of random operands shares one
/// kernel with the op named `op`, and gives the bits that it gives eagerly.
::testing::AssertionResult carries_an_epilogue(
    std::string_view op, const std::function<Tensor(const Tensor&, const Tensor&)>& product,
    const Shape& a_shape, const Shape& b_shape);

}  // namespace tideflow::testing
