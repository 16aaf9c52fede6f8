// What the text of one cell can mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tideflow/core/array.h"
#include "tideflow/io/csv.h"

namespace tideflow::io {

/// The ways to read a cell as a number. A reading is empty if the cell does not allow it, and is
/// otherwise spelled as a program would spell it.
struct NumberReadings {
  /// With a decimal point, and perhaps commas between thousands.
  std::string with_point;
  /// With a decimal comma, and perhaps points between thousands.
  std::string with_comma;

  const std::string& with(char decimal) const { return decimal == '.' ? with_point : with_comma; }
  bool is_number() const { return !with_point.empty() || !with_comma.empty(); }
  /// The decimal mark, if the cell can be read with only one.
  std::optional<char> proven_decimal() const {
    if (with_point.empty() == with_comma.empty()) return std::nullopt;
    return with_point.empty() ? ',' : '.';
  }
};

NumberReadings number_readings(std::string_view cell);

/// Whether it is a number as a program spells it.
bool is_plain_number(std::string_view text);

/// Puts a plain number into element `index` of `target`. False if the dtype cannot hold it: it is
/// too large, or is a fraction where an integer is wanted.
bool store_number(std::string_view number, Array& target, std::int64_t index);

/// Puts the scalar `value`, which has its dtype, into element `index` of `target`.
void store_scalar(const Array& value, Array& target, std::int64_t index);

/// For yes, no, true and false, in any letter case.
std::optional<bool> truth_of(std::string_view cell);

/// Whether it is one of the usual ways to say that a value is missing, such as "n/a".
bool says_missing(std::string_view cell);

/// The field's default in the field's dtype. Throws unless it is one value and the dtype is usable.
Array default_of(const CsvField& field);

void require_delimiter(char delimiter);

}  // namespace tideflow::io
