#include "runtime/retracing.h"

#include <fmt/format.h>

#include <algorithm>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

// So many traces within so many calls, as in TensorFlow, or so many in all.
constexpr std::size_t kFrequentTraces = 5;
constexpr std::uint64_t kRecentCalls = 10;
constexpr std::size_t kManyTraces = 16;

/// Describes each innermost part in which two arguments differ.
void list_changes(const std::string& name, const Nest& before, const Nest& now,
                  std::vector<std::string>& changes) {
  if (before.has_structure_of(now) &&
      std::ranges::equal(before.flatten(), now.flatten(), {}, &Tensor::spec, &Tensor::spec)) {
    return;
  }
  const std::size_t listed = changes.size();
  if (before.items().size() == now.items().size() && before.keys() == now.keys()) {
    for (std::size_t i = 0; i < now.items().size(); ++i) {
      const std::string key = now.keys().empty() ? std::to_string(i) : '"' + now.keys()[i] + '"';
      list_changes(fmt::format("{}[{}]", name, key), before.at(i), now.at(i), changes);
    }
  }
  if (changes.size() > listed) return;
  const std::string first = to_string(before);
  const std::string second = to_string(now);
  changes.push_back(first == second || has_expired(before)
                        ? fmt::format("argument {} is a new object, {}", name, second)
                        : fmt::format("argument {} was {} and is now {}", name, first, second));
}

}  // namespace

bool has_expired(const Nest& nest) {
  const auto* host = std::get_if<Nest::Host>(&nest.static_value());
  return (host != nullptr && *host && (*host)->expired()) ||
         std::any_of(nest.items().begin(), nest.items().end(), has_expired);
}

void RetracingWatch::count_retrace(const std::string& function, const Nest& before,
                                   const Nest& now) {
  if (has_warned_) return;
  traced_at_.push_back(calls_);
  const std::size_t count = traced_at_.size();
  const bool is_frequent =
      count >= kFrequentTraces &&
      traced_at_.back() - traced_at_[count - kFrequentTraces] < kRecentCalls &&
      traced_at_.back() >= kFrequentTraces;  // Not for graphs that are made ahead of any call.
  if (!is_frequent && count < kManyTraces) return;
  has_warned_ = true;
  warn(fmt::format(
      "{} keeps retracing, which is slow. It has been traced {} times, lately because {}. Pass "
      "numbers that change as tensors, and use input_signature or reduce_retracing for sizes that "
      "do.",
      function, count, cause(before, now)));
}

std::string RetracingWatch::cause(const Nest& before, const Nest& now) const {
  std::vector<std::string> changes;
  if (now.kind() == Nest::Kind::list && before.items().size() == now.items().size()) {
    for (std::size_t i = 0; i < now.items().size(); ++i) {
      const std::string name = i < names_.size() ? '`' + names_[i] + '`' : std::to_string(i);
      list_changes(name, before.at(i), now.at(i), changes);
    }
  } else {
    list_changes("list", before, now, changes);
  }
  if (changes.empty()) return "its name scope, its masks or the inherited `training` changed";
  return fmt::to_string(fmt::join(changes, ", and "));
}

}  // namespace tideflow
