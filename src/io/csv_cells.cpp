#include "io/csv_cells.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/dispatch.h"
#include "io/csv_rows.h"
#include "io/encoding.h"

namespace tideflow::io {
namespace {

/// Later versions of fast_float report a number that is out of range, but still give 0 or infinity.
template <class T>
bool parse_real(std::string_view text, T& value) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
  return stop == end && error != std::errc::invalid_argument;
}

template <class T>
bool parse_element(std::string_view text, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    const bool may_be_infinite = text.find_first_of("iI") != std::string_view::npos;
    return parse_real(text, value) && (may_be_infinite || !std::isinf(value));
  } else {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (stop == end) return error == std::errc();
    // Such as 12.0 or 1e3. Beyond 2^53 a double would already have lost digits.
    double real = 0;
    if (!parse_real(text, real) || real != std::trunc(real) || std::abs(real) >= 0x1p53) {
      return false;
    }
    value = static_cast<T>(static_cast<std::int64_t>(real));
    return std::in_range<T>(static_cast<std::int64_t>(real));
  }
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

/// `digits`, which have no sign, as a plain number. Empty unless their groups are of three.
std::string spelled_plainly(std::string_view digits, char decimal) {
  // A no-break space, a narrow one and an apostrophe stand between thousands in any convention.
  const std::array<std::string_view, 4> marks{decimal == '.' ? "," : ".", "\xc2\xa0",
                                              "\xe2\x80\xaf", "'"};
  std::string plain(digits.substr(0, leading_digits(digits)));
  digits.remove_prefix(plain.size());
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  bool is_grouped = false;
  for (const std::string_view mark : marks) {
    if (!may_group || is_grouped) break;
    while (digits.starts_with(mark) && leading_digits(digits.substr(mark.size())) == 3) {
      plain += digits.substr(mark.size(), 3);
      digits.remove_prefix(mark.size() + 3);
      is_grouped = true;
    }
  }
  if (is_grouped && digits.find_first_of("eE") != std::string_view::npos) return {};
  if (digits.starts_with(decimal)) {
    plain += '.';
    digits.remove_prefix(1);
  }
  if (digits.find_first_of(".,") != std::string_view::npos) return {};
  return plain += digits;
}

}  // namespace

NumberReadings number_readings(std::string_view cell) {
  constexpr std::string_view kTypographicMinus = "\xe2\x88\x92";
  cell = trimmed(cell);
  std::string sign;
  if (cell.starts_with(kTypographicMinus)) {
    sign = "-";
    cell.remove_prefix(kTypographicMinus.size());
  } else if (cell.starts_with('-') || cell.starts_with('+')) {
    sign = cell[0] == '-' ? "-" : "";
    cell.remove_prefix(1);
  }
  if (cell.starts_with('-')) return {};
  const auto reading = [&](char decimal) {
    const std::string plain = sign + spelled_plainly(cell, decimal);
    return is_plain_number(plain) ? plain : "";
  };
  return {reading('.'), reading(',')};
}

bool is_plain_number(std::string_view text) {
  double ignored = 0;
  return parse_real(text, ignored);
}

bool store_number(std::string_view number, Array& target, std::int64_t index) {
  return dispatch_numeric(target.dtype(), [&]<class T>() {
    return parse_element(number, static_cast<T*>(target.mutable_data())[index]);
  });
}

void store_scalar(const Array& value, Array& target, std::int64_t index) {
  dispatch(target.dtype(),
           [&]<class T>() { target.mutable_values<T>()[index] = value.values<T>()[0]; });
}

std::optional<bool> truth_of(std::string_view cell) {
  const std::string word = fold_case(trimmed(cell));
  if (word == "yes" || word == "true") return true;
  if (word == "no" || word == "false") return false;
  return std::nullopt;
}

bool says_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> kWords{"na",   "n/a", "#n/a", "nan",
                                                   "null", "?",   "--",   "<na>"};
  const std::string word = fold_case(trimmed(cell));
  const bool is_spreadsheet_error =
      word.starts_with('#') && (word.ends_with('!') || word.ends_with('?'));
  return is_spreadsheet_error || std::find(kWords.begin(), kWords.end(), word) != kWords.end();
}

Array default_of(const CsvField& field) {
  if (field.dtype == boolean) throw DTypeError("a CSV column cannot be read as bool. Use int32.");
  if (!field.default_value.defined()) return {};
  const Array& value = field.default_value.array();
  if (value.size() == 1) return value.converted(field.dtype);
  throw ShapeError(fmt::format("a column's default must be one value, but is {}.", value.spec()));
}

void require_delimiter(char delimiter) {
  if (delimiter != '"' && delimiter != '\r' && delimiter != '\n') return;
  throw ValueError("a quote or a line end cannot be the delimiter.");
}

}  // namespace tideflow::io
