#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>

#include "support/elementwise.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/random.h"

namespace tideflow::testing {
namespace {

using Float = std::numeric_limits<float>;

// Normal floats of every size and both signs, and more densely those where functions curve.
const std::vector<float>& sweep() {
  static const std::vector<float> values = [] {
    std::vector<float> all = {0, Float::max(), -Float::max(), 88.7228F, 88.7229F, -87.3365F};
    for (auto bits = std::bit_cast<std::uint32_t>(Float::min());
         bits < std::bit_cast<std::uint32_t>(Float::max()); bits += 100'003) {
      all.push_back(std::bit_cast<float>(bits));
      all.push_back(-std::bit_cast<float>(bits));
    }
    for (int i = -20'000; i <= 20'000; ++i) {
      all.push_back(static_cast<float>(i) * 0.00451F);
      all.push_back(static_cast<float>(i) * 0.000213F);
    }
    return all;
  }();
  return values;
}

// In units of the last place. Results too small to be normal may be flushed to zero.
double error_of(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (actual == rounded || (std::isnan(actual) && std::isnan(exact))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(rounded)) return kInfinity;
  if (std::abs(exact) < Float::min()) return std::abs(actual) <= Float::min() ? 0 : kInfinity;
  return std::abs(actual - exact) / std::ldexp(double{Float::epsilon()}, std::ilogb(exact));
}

::testing::AssertionResult is_within(double ulps, Tensor (*op)(const Tensor&),
                                     double (*exact)(double)) {
  const std::vector<float> results = op(constant(sweep())).to_vector<float>();
  double worst = 0;
  float worst_input = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double error = error_of(results[i], exact(sweep()[i]));
    if (error <= worst) continue;
    worst = error;
    worst_input = sweep()[i];
  }
  if (worst <= ulps) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "off by " << worst << " ulp at " << worst_input;
}

TEST(VectorRoutines, AreAccurateOverEveryMagnitude) {
  EXPECT_TRUE(is_within(1.5, exp, [](double x) { return std::exp(x); }));
  EXPECT_TRUE(is_within(2, expm1, [](double x) { return std::expm1(x); }));
  EXPECT_TRUE(is_within(1.5, log, [](double x) { return std::log(x); }));
  EXPECT_TRUE(is_within(2, log1p, [](double x) { return std::log1p(x); }));
  EXPECT_TRUE(is_within(3, erf, [](double x) { return std::erf(x); }));
  EXPECT_TRUE(is_within(0.5, sqrt, [](double x) { return std::sqrt(x); }));
  EXPECT_TRUE(is_within(1.5, rsqrt, [](double x) { return 1 / std::sqrt(x); }));
  EXPECT_TRUE(is_within(3, tanh, [](double x) { return std::tanh(x); }));
  EXPECT_TRUE(is_within(3, sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }));
  EXPECT_TRUE(
      is_within(3, softplus, [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }));
  EXPECT_TRUE(is_within(0, round, [](double x) { return std::nearbyint(x); }));
  EXPECT_TRUE(is_within(0, floor, [](double x) { return std::floor(x); }));
  EXPECT_TRUE(is_within(0, ceil, [](double x) { return std::ceil(x); }));
}

TEST(VectorRoutines, BoundedFunctionsStayInBounds) {
  const Tensor x = constant(sweep());
  const Tensor outside =
      (abs(tanh(x)) > 1) | (abs(erf(x)) > 1) | (sigmoid(x) > 1) | (sigmoid(x) < 0);
  EXPECT_TRUE(has_values(outside, std::vector<double>(sweep().size(), 0)));
}

TEST(VectorRoutines, OddFunctionsKeepTheSignOfZero) {
  const Tensor zeros = constant({0.0F, -0.0F});
  for (const auto op : {expm1, log1p, tanh, erf, round, sqrt}) {
    EXPECT_TRUE(identical(op(zeros).array(), zeros.array()));
  }
}

TEST(VectorRoutines, AResultDoesNotDependOnItsPosition) {
  const std::vector<float> values = random_tensor({150}, float32, 1, {0.1, 5}).to_vector<float>();
  for (const auto op : {exp, log, tanh, sigmoid, erf, rsqrt, square, sin}) {
    const std::vector<float> all = op(constant(values)).to_vector<float>();
    for (std::ptrdiff_t count = 1; count < 150; ++count) {
      const std::vector<float> part(values.end() - count, values.end());
      ASSERT_EQ(op(constant(part)).to_vector<float>(),
                std::vector<float>(all.end() - count, all.end()));
    }
  }
}

TEST(VectorRoutines, ADrawDoesNotDependOnHowManyAreMade) {
  const Tensor key = constant({12345, -678});
  const std::vector<float> all = random::stateless_uniform({200}, key).to_vector<float>();
  for (std::int64_t count = 1; count < 200; ++count) {
    ASSERT_EQ(random::stateless_uniform({count}, key).to_vector<float>(),
              std::vector<float>(all.begin(), all.begin() + count));
  }
}

// A copy of `x` that ends where memory that cannot be read begins.
Tensor at_end_of_page(const Tensor& x) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* memory =
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::shared_ptr<void> owner(memory, [page](void* start) { munmap(start, 2 * page); });
  std::byte* const end = static_cast<std::byte*>(memory) + page;
  EXPECT_EQ(mprotect(end, page, PROT_NONE), 0);
  std::memcpy(end - x.spec().bytes(), x.array().data(), x.spec().bytes());
  return Tensor(Array::borrow(x.spec(), end - x.spec().bytes(), owner));
}

TEST(VectorRoutines, ReadNothingPastTheEndOfAnInput) {
  for (std::int64_t count = 1; count <= 70; ++count) {
    const Tensor x = random_tensor({count});
    const Tensor mask = random_tensor({count}, boolean);
    const Tensor rows = random_tensor({3, count});
    EXPECT_TRUE(is_close(tanh(at_end_of_page(x)), tanh(x), 0));
    EXPECT_TRUE(is_close(where(at_end_of_page(mask), at_end_of_page(x), 1), where(mask, x, 1), 0));
    EXPECT_TRUE(is_close(at_end_of_page(rows) < at_end_of_page(x), rows < x, 0));
  }
}

}  // namespace
}  // namespace tideflow::testing
