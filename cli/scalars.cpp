#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "output.h"
#include "tideflow/core/error.h"
#include "tideflow/io/events.h"

namespace tideflow::cli {

void scalars(const ScalarsOptions& options, bool as_json) {
  std::vector<io::ScalarSeries> all = io::read_scalars(options.path);
  for (const std::string& tag : options.tags) {
    if (std::ranges::count(all, tag, &io::ScalarSeries::tag) > 0) continue;
    throw ValueError(fmt::format("\"{}\" has no scalar with the tag \"{}\".", options.path, tag));
  }
  std::erase_if(all, [&](const io::ScalarSeries& series) {
    return !options.tags.empty() && std::ranges::count(options.tags, series.tag) == 0;
  });

  Json rows = Json::array();
  if (!as_json) fmt::print("run,tag,step,value,wall_time\n");
  for (const auto& [run, tag, points] : all) {
    for (const io::LoggedPoint& point : points) {
      const double value = point.value.value();
      if (as_json) {
        rows.push_back({{"run", run},
                        {"tag", tag},
                        {"step", point.step},
                        {"value", value},
                        {"wall_time", point.time}});
        continue;
      }
      // Most are float32, whose shortest digits are fewer.
      const auto narrow = static_cast<float>(value);
      fmt::print("{},{},{},{},{:.3f}\n", csv_text(run), csv_text(tag), point.step,
                 narrow == value ? fmt::to_string(narrow) : fmt::to_string(value), point.time);
    }
  }
  if (as_json) fmt::print("{}", json_text(rows));
}

}  // namespace tideflow::cli
