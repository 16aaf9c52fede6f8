#include "tideflow/train/logs.h"

#include <fmt/core.h>

#include "tideflow/core/error.h"

namespace tideflow {

std::optional<double> logged_number(const Nest& value) {
  if (value.kind() == Nest::Kind::tensor) {
    const Tensor& tensor = value.tensor();
    if (tensor.dtype() == DType::string || tensor.shape().size() != 1) return std::nullopt;
    return tensor.item<double>();
  }
  const Nest::Static& leaf = value.static_value();
  if (const auto* whole = std::get_if<std::int64_t>(&leaf)) return static_cast<double>(*whole);
  if (const auto* number = std::get_if<double>(&leaf)) return *number;
  return std::nullopt;
}

void Logs::set(std::string_view name, Nest value) {
  if (value.kind() == Nest::Kind::tensor && value.tensor().rank() == 0) {
    if (const std::optional<double> number = logged_number(value)) value = Nest::of(*number);
  }
  for (Entry& entry : entries_) {
    if (entry.first != name) continue;
    entry.second = std::move(value);
    return;
  }
  entries_.emplace_back(name, std::move(value));
}

const Nest* Logs::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

double Logs::at(std::string_view name) const {
  const Nest* value = find(name);
  if (value == nullptr) {
    throw ValueError(fmt::format("The logs have no \"{}\". They have: {}.", name, names()));
  }
  if (const std::optional<double> number = logged_number(*value)) return *number;
  throw ValueError(
      fmt::format("\"{}\" in the logs is {}, and not one number.", name, to_string(*value)));
}

std::string Logs::names() const {
  std::string text;
  for (const Entry& entry : entries_) text += (text.empty() ? "" : ", ") + entry.first;
  return text;
}

}  // namespace tideflow
