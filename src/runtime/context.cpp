#include "tideflow/runtime/context.h"

#include <cctype>

#include "cpu/threads.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"

namespace tideflow {
namespace {

/// The "gpu" of "/job:worker/device:GPU:1", or nothing if the name is malformed.
std::string device_type(std::string_view name) {
  std::string text(name.substr(name.rfind('/') + 1));
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  constexpr std::string_view kPrefix = "device:";
  if (text.starts_with(kPrefix)) text.erase(0, kPrefix.size());

  const std::size_t colon = text.find(':');
  const std::string type = text.substr(0, colon);
  const std::string index = colon == std::string::npos ? "*" : text.substr(colon + 1);
  const bool has_index = index == "*" || (!index.empty() && index.find_first_not_of("0123456789") ==
                                                                std::string::npos);
  return has_index && (type == "cpu" || type == "gpu" || type == "tpu") ? type : "";
}

}  // namespace

ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

NameScope::NameScope(std::string_view name) : outer_(thread_state().scope) {
  if (!name.empty()) thread_state().scope = std::make_shared<const std::string>(scoped_name(name));
}

NameScope::~NameScope() { thread_state().scope = std::move(outer_); }

std::string scoped_name(std::string_view name) {
  const graph::Scope& scope = thread_state().scope;
  return scope ? fmt::format("{}/{}", *scope, name) : std::string(name);
}

struct EagerScope::Saved {
  Override<Destination> destination{thread_state().destination, {.is_fixed = true}};
};

EagerScope::EagerScope() : saved_(std::make_unique<Saved>()) {}

EagerScope::~EagerScope() = default;

bool executing_eagerly() { return thread_state().destination.trace == nullptr; }

DeviceScope::DeviceScope(std::string_view name) {
  if (name.empty()) return;
  const std::string type = device_type(name);
  if (type.empty()) {
    fail<ValueError>("device", R"("{}" is not a device name like "/cpu:0" or "/gpu:1".)", name);
  }
  if (type != "cpu") {
    warn_once(fmt::format("There is no device \"{}\", so its work runs on the CPU.", name));
  }
}

void enable_check_numerics(bool enabled) { thread_state().check_numerics = enabled; }

int num_threads() { return cpu::thread_count(); }

void set_num_threads(int count) {
  if (count < 1 || count > cpu::kMostThreads) {
    fail<ValueError>("set_num_threads", "the count must lie in [1, {}], but is {}.",
                     cpu::kMostThreads, count);
  }
  cpu::set_thread_count(count);
}

}  // namespace tideflow
