#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "graph/attrs.h"
#include "tideflow/ops/printing.h"

namespace tideflow {

/// Text with places for arrays.
class TextPattern {
 public:
  /// Throws ValueError unless it has `count` placeholders.
  TextPattern(std::string pattern, std::size_t count, FormatOptions options);

  std::string filled_with(std::span<const Array> arrays) const;
  /// Its settings, for a saved graph.
  graph::Attrs recipe() const;

 private:
  std::string pattern_;
  FormatOptions options_;
  /// The text before each placeholder, and after the last.
  std::vector<std::string> pieces_;
};

}  // namespace tideflow
