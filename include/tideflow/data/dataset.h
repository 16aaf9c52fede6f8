// Input pipelines.
//
//     const auto examples = data::Dataset::from_tensor_slices(Tensors{images, labels});
//     for (const Nest& batch : examples.shuffle(1000).batch(32)) step(batch.at(0), batch.at(1));
#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/data/element_function.h"
#include "tideflow/data/iterator.h"
#include "tideflow/data/source.h"

namespace tideflow::data {

/// In place of a buffer size or a count of parallel calls, leaves the choice to the library.
inline constexpr std::int64_t kAutotune = -1;

struct ShuffleOptions {
  /// Shuffles of equal seed and buffer size permute alike. Without one, it is drawn from the
  /// current random stream, so `random::set_seed` decides it.
  std::optional<std::int64_t> seed{};
  bool reshuffle_each_iteration = true;
};

struct BatchOptions {
  /// Leaves out a last batch that is smaller, so the batch size is known in the spec.
  bool drop_remainder = false;
};

struct PaddedBatchOptions {
  /// One for each tensor of an element. An unknown size, as by default, is the batch's largest.
  std::optional<std::vector<Shape>> padded_shapes{};
  /// A scalar for each tensor, or one for all. An undefined one, as by default, is 0 or "".
  Tensors padding_values{};
  bool drop_remainder = false;
};

struct WindowOptions {
  /// From the start of one window to that of the next. The default is the window's size.
  std::optional<std::int64_t> shift{};
  /// From one element of a window to the next.
  std::int64_t stride = 1;
  bool drop_remainder = false;
};

struct InterleaveOptions {
  /// How many datasets are open at a time. The default does not depend on the machine.
  std::int64_t cycle_length = kAutotune;
  /// How many elements each gives in its turn.
  std::int64_t block_length = 1;
};

/// A sequence of elements, each a nest of tensors, that is computed as it is read. It is immutable,
/// and copies are cheap. Arguments that make no sense throw ValueError at once.
class Dataset {
 public:
  /// Gives the next element at each call, and nothing at the end.
  using Generator = std::function<std::optional<Nest>()>;

  explicit Dataset(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  /// The rows of `tensors`. Throws ShapeError unless their first sizes are equal.
  static Dataset from_tensor_slices(const Nest& tensors);
  /// One element.
  static Dataset from_tensors(const Nest& element);
  /// Calls `start` for each pass. An element that does not fit `element_spec` throws. Restoring an
  /// iterator replays the generator, which for that must give the same elements each time.
  static Dataset from_generator(std::function<Generator()> start, const Nest& element_spec);
  static Dataset range(std::int64_t stop) { return range(0, stop); }
  static Dataset range(std::int64_t start, std::int64_t stop, std::int64_t step = 1,
                       DType dtype = int64);
  /// A range without end.
  static Dataset counter(std::int64_t start = 0, std::int64_t step = 1, DType dtype = int64);
  /// Endless int64 scalars in [0, 2^32).
  static Dataset random(std::optional<std::int64_t> seed = {},
                        bool rerandomize_each_iteration = false);
  /// The paths that match any of the shell patterns, sorted. Throws NotFoundError if there are
  /// none.
  static Dataset list_files(const std::vector<std::string>& patterns);
  /// Lists of one element of each, until the shortest ends.
  static Dataset zip(const std::vector<Dataset>& datasets);
  /// The same for any nest whose leaves come from `to_nest()`.
  static Dataset zip_nest(const Nest& datasets);

  /// `function` is traced once, now, and runs compiled. If it needs the data of its arguments, it
  /// is called for each element instead, and now for the first, to learn dtypes and ranks. Its
  /// random draws depend only on the pass and the element's position.
  Dataset map(const ElementFunction& function) const;
  /// `predicate` is treated as by `map`, and returns a bool scalar.
  Dataset filter(const ElementFunction& predicate) const;
  Dataset take_while(const ElementFunction& predicate) const;
  /// The elements of the datasets that `function` returns. It is called for each element, and now.
  Dataset flat_map(const ElementFunction& function) const;
  Dataset interleave(const ElementFunction& function, const InterleaveOptions& options = {}) const;

  /// Draws each element from a buffer of the next `buffer_size`. `kUnknownCardinality` takes all.
  Dataset shuffle(std::int64_t buffer_size, const ShuffleOptions& options = {}) const;
  /// Stacks elements, which must have equal shapes.
  Dataset batch(std::int64_t batch_size, const BatchOptions& options = {}) const;
  /// Pads each axis at its end, and stacks.
  Dataset padded_batch(std::int64_t batch_size, const PaddedBatchOptions& options = {}) const;
  Dataset unbatch() const;
  /// Elements in which each tensor has become a dataset of `size` of its values: see `from_nest`.
  Dataset window(std::int64_t size, const WindowOptions& options = {}) const;

  /// For these three, a count of -1 means without limit. `take` and `skip` warn once after a
  /// shuffle that reshuffles, because parts that are split off so overlap.
  Dataset repeat(std::int64_t count = -1) const;
  Dataset take(std::int64_t count) const;
  Dataset skip(std::int64_t count) const;
  /// Every `num_shards`-th element, from `index` on.
  Dataset shard(std::int64_t num_shards, std::int64_t index) const;
  /// Structures, dtypes and ranks must agree.
  Dataset concatenate(const Dataset& other) const;
  /// Lists of an int64 count and an element.
  Dataset enumerate(std::int64_t start = 0) const;

  /// Keeps the elements of the first complete pass: in memory, or in a file that later runs reuse.
  Dataset cache(const std::string& filename = "") const;
  /// Makes up to `buffer_size` elements ahead, on a thread of its own.
  Dataset prefetch(std::int64_t buffer_size = kAutotune) const;

  /// Folds one pass into the state. `function` takes a state and an element, returns the next
  /// state, and is compiled. It may update variables, and create them on its first call.
  Nest reduce(const Nest& initial_state, const ElementFunction& function) const;
  /// Throws ValueError unless there is exactly one.
  Nest get_single_element() const;

  /// Shaped like an element, with a `placeholder` for each tensor. Any size may be unknown.
  const Nest& element_spec() const { return source_->element_spec(); }
  /// The number of elements, `kInfiniteCardinality` or `kUnknownCardinality`.
  std::int64_t cardinality() const { return source_->cardinality(); }
  const Source& source() const { return *source_; }

  LoopIterator begin() const { return LoopIterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  /// A dataset as a leaf of a nest, which is how windows are elements.
  Nest to_nest() const;
  static bool is_dataset(const Nest& nest);
  /// Throws DTypeError unless `is_dataset(nest)`.
  static Dataset from_nest(const Nest& nest);

 private:
  std::shared_ptr<const Source> source_;
};

}  // namespace tideflow::data
