// The kinds of option that several callbacks take.
#include <fmt/core.h>

#include <array>

#include "tideflow/core/error.h"
#include "tideflow/train/callbacks.h"

namespace tideflow {

Nest to_option(MonitorMode value) {
  return to_option(std::array{"auto", "min", "max"}.at(static_cast<std::size_t>(value)));
}

void read_option(const Nest& option, MonitorMode& value) {
  value = static_cast<MonitorMode>(read_choice(option, {"auto", "min", "max"}));
}

Nest to_option(Verbose value) { return to_option(value.is_on); }

void read_option(const Nest& option, Verbose& value) {
  const std::optional<double> level = logged_number(option);
  if (!level) return read_option(option, value.is_on);
  value = *level > 0;
}

Frequency::Frequency(std::int64_t batches) : batches_(batches) {
  if (batches < 1) throw ValueError(fmt::format("expected at least 1 batch, but got {}.", batches));
}

Nest to_option(Frequency value) {
  return value.batches() ? to_option(value.batches()) : to_option("epoch");
}

void read_option(const Nest& option, Frequency& value) {
  std::int64_t batches = 1;
  if (!std::holds_alternative<std::string>(option.static_value())) {
    read_option(option, batches);
  } else if (read_choice(option, {"epoch", "batch"}) == 0) {
    value = {};
    return;
  }
  value = batches;
}

}  // namespace tideflow
