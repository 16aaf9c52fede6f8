#include "tideflow/runtime/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ostream>

namespace tideflow {
namespace {

std::vector<Profile::Total> totals(const Profile& profile, std::string Profile::Step::* key) {
  std::map<std::string, Profile::Total> by_name;
  for (const Profile::Step& step : profile.steps) {
    Profile::Total& total = by_name[step.*key];
    total.name = step.*key;
    total.steps += 1;
    total.seconds += step.seconds;
  }
  std::vector<Profile::Total> sorted;
  sorted.reserve(by_name.size());
  for (const auto& [name, total] : by_name) sorted.push_back(total);
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  return sorted;
}

std::string table(std::string_view title, const std::vector<Profile::Total>& rows, double seconds) {
  std::string text =
      fmt::format("\n{:>11} {:>6} {:>5}  {}\n", "us per call", "share", "steps", title);
  for (const Profile::Total& row : rows) {
    text += fmt::format("{:11.1f} {:5.1f}% {:5}  {}\n", row.seconds * 1e6,
                        seconds > 0 ? 100 * row.seconds / seconds : 0, row.steps,
                        row.name.empty() ? "(none)" : row.name);
  }
  return text;
}

}  // namespace

double Profile::seconds() const {
  double sum = 0;
  for (const Step& step : steps) sum += step.seconds;
  return sum;
}

std::vector<Profile::Total> Profile::by_op() const { return totals(*this, &Step::op); }

std::vector<Profile::Total> Profile::by_scope() const { return totals(*this, &Step::scope); }

std::string to_string(const Profile& profile) {
  const double seconds = profile.seconds();
  return fmt::format("{:.1f} us per call in {} steps, with an arena of {} bytes\n", seconds * 1e6,
                     profile.steps.size(), profile.arena_bytes) +
         table("op", profile.by_op(), seconds) + table("scope", profile.by_scope(), seconds);
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return stream << to_string(profile);
}

}  // namespace tideflow
