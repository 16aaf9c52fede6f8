// What an environment shows and takes, with Gymnasium's names.
//
// A value is a tensor, or for a `Tuple` or a `Dict` a list or a dict of values. Spaces work on
// single values that have data, so not in compiled functions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/config.h"

namespace tideflow::agents {

/// A set of values. The classes below only construct one, so it may be copied as a `Space`.
class Space {
 public:
  enum class Kind : std::uint8_t { box, discrete, multi_binary, multi_discrete, tuple, dict };
  struct Impl;

  Kind kind() const;
  /// Of a `Tuple` or a `Dict`. Otherwise they are empty.
  const std::vector<Space>& parts() const;
  const std::vector<std::string>& keys() const;
  /// The spaces without parts, depth first.
  std::vector<Space> leaves() const;

  /// Of a value, and its least and greatest elements. They throw StateError if there are parts.
  const TensorSpec& spec() const;
  Tensor low() const;
  Tensor high() const;
  /// Whether all bounds are finite.
  bool is_bounded() const;

  /// The length of a flat value: one number for each element of a box and each bit, and one for
  /// each choice of a discrete element.
  std::int64_t flat_size() const;
  /// A float32 vector, in which discrete elements are one-hot. Boxes may exceed their bounds.
  /// Throws ValueError, naming the part, for any other misfit and for a NaN or an infinity.
  Tensor flatten(const Nest& value) const;
  /// The inverse. Any finite vector gives a value of the space: boxes are clipped, a bit is set if
  /// its number is positive, and the largest number of a discrete element wins.
  Nest unflatten(const Tensor& flat) const;
  /// The same for a network's outputs, where -1 and 1 stand for the bounds of a box, if it has
  /// both.
  Nest from_outputs(const Tensor& outputs) const;

  bool contains(const Nest& value) const;
  /// Uniform between finite bounds.
  Nest sample(const RandomSource& source = {}) const;

  /// For a host whose own space has a dtype that tensors lack: its name, such as "float16", is kept
  /// with this one, also in a policy's file. By default it is empty.
  Space with_host_dtype(std::string name) const;
  const std::string& host_dtype() const;

  Config config() const;
  static Space from_config(const Config& config);
  bool operator==(const Space& other) const;

  const Impl& impl() const { return *impl_; }

 protected:
  explicit Space(Impl impl);

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Numbers between bounds, which may be infinite.
struct Box : Space {
  /// The bounds broadcast to `shape`, or without one against each other. Throws ValueError unless
  /// `low <= high`.
  Box(const Tensor& low, const Tensor& high, DType dtype = float32);
  Box(const Tensor& low, const Tensor& high, const Shape& shape, DType dtype = float32);
};

/// One of the `n` integers from `start` on, as an int64 scalar.
struct Discrete : Space {
  explicit Discrete(std::int64_t n, std::int64_t start = 0);
};

/// Bits, as int32.
struct MultiBinary : Space {
  explicit MultiBinary(std::int64_t n) : MultiBinary(Shape{n}) {}
  explicit MultiBinary(const Shape& shape);
};

/// Several `Discrete`s, as an int64 tensor in the shape of `nvec`.
struct MultiDiscrete : Space {
  explicit MultiDiscrete(std::initializer_list<std::int64_t> nvec) : MultiDiscrete(Ints(nvec)) {}
  explicit MultiDiscrete(const Ints& nvec) : MultiDiscrete(constant(nvec), 0) {}
  MultiDiscrete(const Tensor& nvec, const Tensor& start);
};

struct Tuple : Space {
  explicit Tuple(std::vector<Space> parts);
};

/// It keeps the order of `entries`. Values may have theirs in any order.
struct Dict : Space {
  explicit Dict(const std::vector<std::pair<std::string, Space>>& entries);
};

/// Such as "Tuple(Box(-1, 1, float32[3]), MultiBinary([2]))".
std::string to_string(const Space& space);

}  // namespace tideflow::agents
