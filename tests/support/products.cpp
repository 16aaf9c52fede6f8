#include "support/products.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include "support/nd_array.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ~ThreadCount() { set_num_threads(previous_); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int previous_ = num_threads();
};

AssertionResult is_equal(const Tensor& actual, const Tensor& expected) {
  if (identical(actual.array(), expected.array())) return AssertionSuccess();
  return is_close(actual, expected, 0);
}

Array before_unreadable_page(const Array& array) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t bytes = array.spec().bytes();
  const std::size_t readable = (bytes / page + 1) * page;
  void* memory = mmap(nullptr, readable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> owner(memory, [=](void* start) { munmap(start, readable + page); });
  if (mprotect(memory, readable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  void* data = static_cast<std::byte*>(memory) + readable - bytes;
  std::memcpy(data, array.data(), bytes);
  return Array::borrow(array.spec(), data, owner);
}

}  // namespace

Tensor small_integers(const Shape& shape, DType dtype, std::uint64_t seed) {
  return Tensor(
      before_unreadable_page(random_tensor(shape, int32, seed, {-4, 5}).array().converted(dtype)));
}

AssertionResult equals_on_any_threads(const std::function<Tensor()>& compute,
                                      const Tensor& expected) {
  for (const int threads : {1, 2, 6}) {
    const ThreadCount scope(threads);
    AssertionResult result = is_equal(compute(), expected);
    if (!result) return result << " on " << threads << " threads";
  }
  return AssertionSuccess();
}

AssertionResult carries_an_epilogue(
    std::string_view op, const std::function<Tensor(const Tensor&, const Tensor&)>& product,
    const Shape& a_shape, const Shape& b_shape) {
  const ThreadCount scope(4);
  const Tensor a = random_tensor(a_shape, float32, 1);
  const Tensor b = random_tensor(b_shape, float32, 2);
  const Shape shape = product(a, b).shape();
  // With these, a block that is given the wrong place gives the wrong numbers.
  const Tensor bias = random_tensor({shape[-1]}, float32, 3);
  const Tensor floor = random_tensor(shape, float32, 4);
  const auto body = [&](const Tensor& x, const Tensor& y) {
    return maximum(product(x, y) + bias, floor);
  };
  const auto compiled = function(body);

  const std::string operands = " for " + to_string(a_shape) + " and " + to_string(b_shape);
  AssertionResult result = is_equal(compiled(a, b), body(a, b));
  if (!result) return result << operands;
  const Profile profile = compiled.profile(a, b, 1);
  const bool is_fused =
      std::any_of(profile.steps.begin(), profile.steps.end(),
                  [&](const auto& step) { return step.op.starts_with(std::string(op) + "+"); });
  if (is_fused) return AssertionSuccess();
  return AssertionFailure() << "nothing rides on " << op << operands << ":\n"
                            << compiled.optimized_graph(a, b);
}

}  // namespace tideflow::testing
