#include "nn/named_arguments.h"

#include "runtime/apply.h"

namespace tideflow {

Nest take_argument(CallArguments& arguments, std::string_view name) {
  const Nest* found = arguments.find(name);
  Nest value = found != nullptr ? *found : Nest();
  std::erase_if(arguments.named, [&](const auto& argument) { return argument.first == name; });
  return value;
}

Tensor take_tensor_argument(std::string_view layer, CallArguments& arguments,
                            std::string_view name) {
  const Nest value = take_argument(arguments, name);
  if (value.is_none()) return {};
  if (value.kind() == Nest::Kind::tensor) return value.tensor();
  fail<ValueError>(layer, "{} must be a tensor, but is {}.", name, to_string(value));
}

bool take_flag_argument(std::string_view layer, CallArguments& arguments, std::string_view name) {
  const Nest value = take_argument(arguments, name);
  if (value.is_none()) return false;
  if (const bool* flag = std::get_if<bool>(&value.static_value())) return *flag;
  fail<ValueError>(layer, "{} must be true or false, but is {}.", name, to_string(value));
}

}  // namespace tideflow
