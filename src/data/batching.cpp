// From elements to batches, and back.
#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/stage.h"
#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::data {
namespace {

constexpr std::string_view kPaddedBatch = "padded_batch";

/// Reads up to so many elements as one.
using ReadBatch = std::function<std::optional<Nest>(Cursor&, std::int64_t)>;

class BatchCursor final : public Cursor {
 public:
  BatchCursor(CursorPointer input, std::int64_t size, bool drop_remainder, const ReadBatch& read)
      : input_(std::move(input)), size_(size), drop_remainder_(drop_remainder), read_(read) {}

  std::optional<Nest> next() override {
    std::optional<Nest> batch = read_(*input_, size_);
    if (batch && drop_remainder_ && row_count("batch", *batch) < size_) return std::nullopt;
    return batch;
  }
  std::int64_t skip(std::int64_t count) override {
    const std::int64_t skipped = input_->skip(capped_product(count, size_));
    return drop_remainder_ ? skipped / size_ : divide_up(skipped, size_);
  }

 private:
  CursorPointer input_;
  std::int64_t size_;
  bool drop_remainder_;
  const ReadBatch& read_;
};

Dataset batches_of(std::string_view op, const Dataset& input, const Nest& row, std::int64_t size,
                   bool drop_remainder, ReadBatch read) {
  require_count(op, "batch_size", size, 1);
  require_tensors(op, row);
  std::int64_t count = input.cardinality();
  if (count > 0) count = drop_remainder ? count / size : divide_up(count, size);
  return make_stage(
      batch_spec(row, drop_remainder ? size : kUnknown), count, input.source().randomness(),
      [input, size, drop_remainder, read = std::move(read)](const Pass& pass) {
        return std::make_unique<BatchCursor>(input.source().open(pass), size, drop_remainder, read);
      });
}

/// How one tensor of the elements is padded.
struct PaddedColumn {
  Shape shape;
  Tensor value;

  void pad_all(std::vector<Tensors>& rows, std::size_t column) const {
    Ints sizes = shape.sizes();
    for (const Tensors& row : rows) {
      const Shape& own = row[column].shape();
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] == kUnknown) sizes[axis] = std::max(sizes[axis], own[axis]);
        if (own[axis] <= sizes[axis]) continue;
        fail<ShapeError>(kPaddedBatch, "an element of the shape {} does not fit in {}.", own,
                         shape);
      }
    }
    for (Tensors& row : rows) {
      Tensor& x = row[column];
      if (x.shape().sizes() == sizes) continue;
      std::vector<PadWidth> widths;
      widths.reserve(sizes.size());
      for (int axis = 0; axis < x.rank(); ++axis) {
        widths.push_back({.after = sizes[axis] - x.shape()[axis]});
      }
      x = pad(x, widths, {.constant_values = value});
    }
  }
};

std::vector<PaddedColumn> padded_columns(const Tensors& specs, const PaddedBatchOptions& options) {
  const Tensors& values = options.padding_values;
  if (options.padded_shapes && options.padded_shapes->size() != specs.size()) {
    fail<ValueError>(kPaddedBatch, "there are {} padded_shapes for {} tensors.",
                     options.padded_shapes->size(), specs.size());
  }
  if (values.size() > 1 && values.size() != specs.size()) {
    fail<ValueError>(kPaddedBatch, "there are {} padding_values for {} tensors.", values.size(),
                     specs.size());
  }
  std::vector<PaddedColumn> columns;
  for (const Tensor& x : specs) {
    const std::size_t index = columns.size();
    const Shape& shape = options.padded_shapes ? (*options.padded_shapes)[index] : x.shape();
    if (shape.rank() != x.rank()) {
      fail<ShapeError>(kPaddedBatch, "cannot pad {} to the shape {}.", x.spec(), shape);
    }
    Tensor value = values.empty() ? Tensor() : values[index % values.size()];
    if (value.defined()) {
      value = composed(kPaddedBatch, [&] { return value.adapted_to(x.dtype()); });
      if (value.spec() != TensorSpec{{}, x.dtype()}) {
        fail<DTypeError>(kPaddedBatch, "the padding value of {} must be a {} scalar, not {}.",
                         x.spec(), x.dtype(), value.spec());
      }
    }
    columns.push_back({shape, std::move(value)});
  }
  return columns;
}

std::optional<Nest> pad_and_stack(std::vector<Nest> elements,
                                  const std::vector<PaddedColumn>& columns) {
  if (elements.empty()) return std::nullopt;
  std::vector<Tensors> rows;
  rows.reserve(elements.size());
  for (const Nest& element : elements) rows.push_back(element.flatten());
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].pad_all(rows, i);
  for (std::size_t i = 0; i < rows.size(); ++i) elements[i] = elements[i].with_tensors(rows[i]);
  return stack_elements(elements);
}

class UnbatchCursor final : public Cursor {
 public:
  explicit UnbatchCursor(CursorPointer input) : input_(std::move(input)) {}

  std::optional<Nest> next() override {
    while (row_ == rows_) {
      poll_interrupt();
      std::optional<Nest> batch = input_->next();
      if (!batch) return std::nullopt;
      rows_ = row_count("unbatch", *batch);
      row_ = 0;
      batch_ = std::move(*batch);
    }
    return row_of(batch_, row_++);
  }

 private:
  CursorPointer input_;
  Nest batch_;
  std::int64_t rows_ = 0;
  std::int64_t row_ = 0;
};

}  // namespace

Dataset Dataset::batch(std::int64_t batch_size, const BatchOptions& options) const {
  return batches_of("batch", *this, element_spec(), batch_size, options.drop_remainder,
                    &Cursor::next_batch);
}

Dataset Dataset::padded_batch(std::int64_t batch_size, const PaddedBatchOptions& options) const {
  const std::vector<PaddedColumn> columns = padded_columns(element_spec().flatten(), options);
  auto column = columns.begin();
  const Nest row = element_spec().map(
      [&](const Tensor& x) { return placeholder({(column++)->shape, x.dtype()}); });
  return batches_of(kPaddedBatch, *this, row, batch_size, options.drop_remainder,
                    [columns](Cursor& input, std::int64_t size) {
                      return pad_and_stack(read_elements(input, size), columns);
                    });
}

Dataset Dataset::unbatch() const {
  require_tensors("unbatch", element_spec());
  const std::int64_t rows = row_count("unbatch", element_spec());
  std::int64_t count = cardinality();
  if (count > 0) count = rows == kUnknown ? kUnknownCardinality : capped_product(count, rows);
  return make_stage(row_spec("unbatch", element_spec()), count, source().randomness(),
                    [input = *this](const Pass& pass) {
                      return std::make_unique<UnbatchCursor>(input.source().open(pass));
                    });
}

}  // namespace tideflow::data
