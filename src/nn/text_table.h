#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tideflow {

/// Cells of UTF-8 text in a frame. The first row is the heading.
struct TextTable {
  using Row = std::vector<std::string>;

  /// What each column needs for its longest line.
  std::vector<std::size_t> natural_widths() const;
  /// Text that is wider than its column wraps. A row is 3 characters per column and 1 more wider
  /// than the sum of `widths`.
  std::string draw(const std::vector<std::size_t>& widths) const;

  std::vector<Row> rows;
  /// The one column that is aligned to the right.
  std::size_t number_column = 0;
};

}  // namespace tideflow
