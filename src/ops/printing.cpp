#include "tideflow/ops/printing.h"

#include <iostream>

#include "ops/text_pattern.h"
#include "runtime/apply.h"

namespace tideflow {

Tensor format_tensors(const std::string& pattern, const Tensors& tensors,
                      const FormatOptions& options) {
  const TextPattern text =
      composed("format", [&] { return TextPattern(pattern, tensors.size(), options); });
  const auto body = [text](const Arrays& arrays) {
    return Arrays{scalar_array(text.filled_with(arrays))};
  };
  return call_host(
      {"format", {{{}, DType::string}}, graph::VariableAccess::reads, body, text.recipe()},
      tensors)[0];
}

void print(const std::string& pattern, const Tensors& tensors, const PrintOptions& options) {
  composed("print", [&] {
    print_text(format_tensors(pattern, tensors, {.summarize = options.summarize}), options);
  });
}

void print_text(const Tensor& text, const PrintOptions& options) {
  if (text.spec() != TensorSpec{{}, DType::string}) {
    fail<DTypeError>("print", "the text must be a string scalar, not {}.", text.spec());
  }
  const auto body = [options](const Arrays& arrays) {
    const std::string line = arrays[0].values<std::string>()[0] + options.end;
    if (options.write) {
      options.write(line);
    } else {
      (options.to_stdout ? std::cout : std::cerr) << line << std::flush;
    }
    return Arrays();
  };
  const graph::Attrs recipe{{"end", options.end}, {"to_stdout", options.to_stdout}};
  call_host({"print", {}, graph::VariableAccess::reads, body, recipe}, {text});
}

}  // namespace tideflow
