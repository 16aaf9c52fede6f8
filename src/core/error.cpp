#include "tideflow/core/error.h"

#include <fmt/core.h>

#include <cstdio>
#include <mutex>
#include <unordered_set>

namespace tideflow {
namespace {

struct Warnings {
  std::mutex mutex;
  WarningHandler handler;
  std::unordered_set<std::string> seen;
};

Warnings& warnings() {
  static Warnings instance;
  return instance;
}

}  // namespace

void Error::attribute_to(std::string_view op, std::string_view scope) {
  const std::string lead =
      scope.empty() ? fmt::format("{}: ", op) : fmt::format("{} in \"{}\": ", op, scope);
  message_.replace(0, lead_size_, lead);
  lead_size_ = lead.size();
}

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::lock_guard lock(warnings().mutex);
  return std::exchange(warnings().handler, std::move(handler));
}

void warn(const std::string& message) {
  std::unique_lock lock(warnings().mutex);
  const WarningHandler handler = warnings().handler;
  lock.unlock();  // The handler may wait for an interpreter lock, or warn in turn.
  if (handler) return handler(message);
  fmt::print(stderr, "tideflow: warning: {}\n", message);
}

void warn_once(const std::string& message) {
  std::unique_lock lock(warnings().mutex);
  const bool is_new = warnings().seen.insert(message).second;
  lock.unlock();
  if (is_new) warn(message);
}

}  // namespace tideflow
