// Random draws.
//
// A draw is a pure function of a key: an int32 or int64 tensor of two elements. Element i of the
// result depends only on the key and on i, so it is the same on any number of threads. The
// `stateless_` functions take the key. The others take the next key of a stream each time they run,
// so a compiled function draws anew at every call, and draws just what eager code would.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// A sequence of keys. Copies are the same stream, and any thread may draw from it.
class RandomStream {
 public:
  explicit RandomStream(std::int64_t seed);
  /// A stream seeded by one draw from the current stream, so `random::set_seed` decides it too.
  static RandomStream split_from_current();

  /// The int64[2] key for one draw. Advances the stream.
  Tensor next_key() const;
  /// Starts again, as if it had been made with `seed`.
  void reset(std::int64_t seed) const;

  /// All its state: a non-trainable int64[2] that holds the seed and the number of keys taken.
  /// Saving and restoring this resumes the sequence.
  const Variable& state() const { return state_; }

 private:
  Variable state_;
};

/// Makes `stream` this thread's current stream while it lives. A compiled function draws from the
/// stream that is current when it is called, unless its own body installs one.
class RandomScope {
 public:
  explicit RandomScope(RandomStream stream);
  ~RandomScope();
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;

  const RandomStream& stream() const { return stream_; }

 private:
  friend class RandomSource;

  RandomStream stream_;
  bool traced_;
  const RandomScope* outer_;
};

/// Where a draw gets its key: the last argument of every random function.
class RandomSource {
 public:
  /// The current stream: the innermost `RandomScope`'s, or else the thread's default one.
  RandomSource() = default;
  RandomSource(RandomStream stream) : stream_(std::move(stream)) {}
  /// TensorFlow's op-level `seed`. The thread keeps one sequence for each such seed: successive
  /// draws differ, other draws do not disturb it, and it is the same in every run of the program,
  /// with or without `set_seed`, which restarts it. Under a `RandomScope` the seed is mixed into
  /// that stream's next key instead, so that the stream stays the only state to save.
  template <std::integral T>
  RandomSource(T seed) : seed_(static_cast<std::int64_t>(seed)) {}
  RandomSource(std::optional<std::int64_t> seed) : seed_(seed) {}

  /// The int64[2] key for one draw.
  Tensor next_key() const;
  /// The same, but under a strategy the key also says which rows of the batch this replica has. The
  /// replicas' draws are then the parts of what one replica would have drawn.
  Tensor next_key_for_rows() const;

 private:
  const RandomStream* known_stream() const;

  std::optional<RandomStream> stream_;
  std::optional<std::int64_t> seed_;
};

namespace random {

/// Restarts this thread's default stream and op-level sequences from `seed`. Until then, and after
/// `std::nullopt`, the default stream is seeded by the operating system.
void set_seed(std::optional<std::int64_t> seed);

struct UniformOptions {
  /// For floats the bounds may be tensors that broadcast with the shape, and get gradients. For
  /// integers they are scalars, and ValueError is thrown unless minval < maxval.
  Tensor minval = 0;
  /// Excluded, though a float may round up to it. Defaults to 1 for floats; integers need it.
  Tensor maxval{};
  /// A float, int32 or int64.
  DType dtype = float32;
};

Tensor uniform(const Dims& shape, const UniformOptions& options = {},
               const RandomSource& source = {});
Tensor stateless_uniform(const Dims& shape, const Tensor& key, const UniformOptions& options = {});

struct NormalOptions {
  /// Both broadcast with the shape, and get gradients.
  Tensor mean = 0;
  Tensor stddev = 1;
  DType dtype = float32;
};

Tensor normal(const Dims& shape, const NormalOptions& options = {},
              const RandomSource& source = {});
Tensor stateless_normal(const Dims& shape, const Tensor& key, const NormalOptions& options = {});

/// A normal draw, repeated until it lies within two `stddev` of the mean.
Tensor truncated_normal(const Dims& shape, const NormalOptions& options = {},
                        const RandomSource& source = {});
Tensor stateless_truncated_normal(const Dims& shape, const Tensor& key,
                                  const NormalOptions& options = {});

/// Maps logits [batch, classes] to int32 or int64 class numbers [batch, num_samples], drawn with
/// probabilities softmax(logits). Throws ValueError for a row that has NaN or infinity, or nothing
/// but minus infinity.
Tensor categorical(const Tensor& logits, const Dim& num_samples, DType dtype = int64,
                   const RandomSource& source = {});
Tensor stateless_categorical(const Tensor& logits, const Dim& num_samples, const Tensor& key,
                             DType dtype = int64);

/// `x` with its first axis in random order. A scalar is returned as it is.
Tensor shuffle(const Tensor& x, const RandomSource& source = {});
Tensor stateless_shuffle(const Tensor& x, const Tensor& key);

/// `count` keys made from one, as the rows of a matrix of its dtype.
Tensor split_key(const Tensor& key, const Dim& count = 2);

}  // namespace random

struct DropoutOptions {
  /// The shape of the mask, which broadcasts to x's: elements along an axis of size 1 are kept or
  /// dropped together. The default is x's shape.
  std::optional<Dims> noise_shape{};
};

/// Zeroes each element of the floats `x` with probability `rate`, and divides the others by
/// 1 - rate. Throws ValueError unless the scalar `rate` lies in [0, 1).
Tensor dropout(const Tensor& x, const Tensor& rate, const DropoutOptions& options = {},
               const RandomSource& source = {});
Tensor stateless_dropout(const Tensor& x, const Tensor& rate, const Tensor& key,
                         const DropoutOptions& options = {});

}  // namespace tideflow
