#include "tideflow/data/substrings.h"

#include <string>

#include "ops/definition.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::strings {
namespace {

Arrays cut_substrings(const Arrays& in) {
  Array out(in[0].spec());
  for (std::int64_t i = 0; i < out.size(); ++i) {
    const std::string& text = in[0].values<std::string>()[i];
    const std::int64_t position = in[1].values<std::int64_t>()[i];
    const std::int64_t size = std::ssize(text);
    if (position < -size || position > size) {
      throw IndexError(fmt::format("substr: \"{}\" has no position {}.", text, position));
    }
    out.mutable_values<std::string>()[i] =
        text.substr(position < 0 ? position + size : position, in[2].values<std::int64_t>()[i]);
  }
  return {out};
}

}  // namespace

Tensor substr(const Tensor& text, const Tensor& position, const Tensor& length) {
  const Tensors operands = composed("substr", [&] {
    if (text.dtype() != DType::string) {
      throw DTypeError(fmt::format("it takes strings, but was given {}.", text.spec()));
    }
    require_index_dtype(position.spec(), "pos");
    require_index_dtype(length.spec(), "len");
    const Dims size = broadcast_dims(dims(text), broadcast_dims(dims(position), dims(length)));
    return Tensors{broadcast_to(text, size), broadcast_to(cast(position, int64), size),
                   broadcast_to(cast(length, int64), size)};
  });
  return call_host({"substr",
                    {operands[0].spec()},
                    graph::VariableAccess::reads,
                    cut_substrings,
                    graph::Attrs()},
                   operands)[0];
}

}  // namespace tideflow::strings
