// Labels that are text.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv_file.h"

namespace tideflow::io {

/// The distinct texts of a column, sorted. None if it starts with a number. Throws ValueError where
/// two of them may or may not be one class.
std::vector<std::string> find_classes(CsvFile file, std::size_t column);

/// The positions of labels among `classes`, in any letter case unless that tells classes apart.
class ClassPositions {
 public:
  explicit ClassPositions(const std::vector<std::string>& classes = {});

  std::optional<std::size_t> find(std::string_view label) const;

 private:
  std::map<std::string, std::size_t, std::less<>> exact_;
  std::multimap<std::string, std::size_t> folded_;
};

}  // namespace tideflow::io
