#include "data/slices.h"

#include <algorithm>

#include "data/elements.h"
#include "data/shuffle_buffer.h"

namespace tideflow::data {
namespace {

constexpr std::string_view kFromTensorSlices = "from_tensor_slices";

class RowCursor final : public Cursor {
 public:
  /// A buffer of one row keeps the order.
  RowCursor(const Nest& table, std::int64_t rows, std::int64_t buffer_size, std::int64_t seed)
      : table_(table), rows_(rows), is_ordered_(buffer_size == 1), buffer_(buffer_size, seed) {}

  std::optional<Nest> next() override {
    const std::optional<std::int64_t> row = next_row();
    if (!row) return std::nullopt;
    return row_of(table_, *row);
  }

  std::int64_t skip(std::int64_t count) override {
    if (is_ordered_) {
      count = std::min(count, rows_ - read_);
      read_ += count;
      return count;
    }
    std::int64_t skipped = 0;
    while (skipped < count && next_row()) ++skipped;
    return skipped;
  }

  std::optional<Nest> next_batch(std::int64_t size) override {
    Ints rows;
    rows.reserve(std::min(size, rows_));
    while (std::ssize(rows) < size) {
      const std::optional<std::int64_t> row = next_row();
      if (!row) break;
      rows.push_back(*row);
    }
    if (rows.empty()) return std::nullopt;
    return rows_of(table_, rows);
  }

 private:
  std::optional<std::int64_t> next_row() {
    const auto read = [&] { return read_ < rows_ ? std::optional(read_++) : std::nullopt; };
    return is_ordered_ ? read() : buffer_.draw(read);
  }

  const Nest& table_;
  std::int64_t rows_;
  std::int64_t read_ = 0;
  bool is_ordered_;
  ShuffleBuffer<std::int64_t> buffer_;
};

std::int64_t cardinality_of_rows(const Nest& table) {
  const std::int64_t rows = row_count(kFromTensorSlices, table);
  return rows == kUnknown ? kUnknownCardinality : rows;
}

}  // namespace

Slices::Slices(const Nest& table)
    : Source(row_spec(kFromTensorSlices, table), cardinality_of_rows(table)), table_(table) {}

CursorPointer Slices::open(const Pass& /*pass*/) const { return open_shuffled(1, 0); }

CursorPointer Slices::open_shuffled(std::int64_t buffer_size, std::int64_t seed) const {
  require_data(table_);
  return std::make_unique<RowCursor>(table_, cardinality(), buffer_size, seed);
}

Dataset Dataset::from_tensor_slices(const Nest& tensors) {
  const Nest table = as_element(tensors);
  require_tensors(kFromTensorSlices, table);
  return Dataset(std::make_shared<Slices>(table));
}

}  // namespace tideflow::data
