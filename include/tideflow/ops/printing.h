// Tensors as text, in TensorFlow's form. In a compiled function these run at every call, in order
// with its other effects, inside loops and branches too.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct FormatOptions {
  /// How many elements to show at each end of an axis. -1 shows all.
  std::int64_t summarize = 3;
  std::string placeholder = "{}";
};

/// A string scalar: `pattern` with each placeholder replaced by a tensor, such as "[1 2.5 3]".
/// Throws ValueError unless there are as many tensors as placeholders.
Tensor format_tensors(const std::string& pattern, const Tensors& tensors,
                      const FormatOptions& options = {});

struct PrintOptions {
  /// As in `FormatOptions`.
  std::int64_t summarize = 3;
  std::string end = "\n";
  /// Otherwise it goes to standard error.
  bool to_stdout = false;
  /// Takes the text in place of the stream. A saved graph cannot keep it, and uses the stream.
  std::function<void(std::string_view text)> write{};
};

/// `print("step {}: loss {}", {step, loss})`
void print(const std::string& pattern, const Tensors& tensors = {},
           const PrintOptions& options = {});
/// Prints a string scalar as it is.
void print_text(const Tensor& text, const PrintOptions& options = {});

}  // namespace tideflow
