#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "commands.h"
#include "output.h"
#include "tideflow/core/error.h"
#include "tideflow/interop/tensor_files.h"
#include "tideflow/interop/weights_files.h"
#include "tideflow/ops/math.h"

namespace tideflow::cli {
namespace {

/// A NaN is at no distance from another, and infinitely far from any number.
double largest_difference(const Array& a, const Array& b) {
  const Tensor first = cast(Tensor(a), float64);
  const Tensor second = cast(Tensor(b), float64);
  const double* other = second.values<double>().data();
  double largest = 0;
  for (const double x : first.values<double>()) {
    const double y = *other++;
    if (std::isnan(x) != std::isnan(y)) return std::numeric_limits<double>::infinity();
    if (x != y && !std::isnan(x)) largest = std::max(largest, std::abs(x - y));
  }
  return largest;
}

/// Null if there is none.
Json difference_at(const std::string& key, const StateDict& first, const StateDict& second,
                   double tolerance) {
  if (!second.contains(key)) return {{"key", key}, {"difference", "only in the first"}};
  if (!first.contains(key)) return {{"key", key}, {"difference", "only in the second"}};
  const Array& a = first.at(key);
  const Array& b = second.at(key);
  if (a.spec() != b.spec()) {
    return {{"key", key}, {"difference", to_string(a.spec()) + " and " + to_string(b.spec())}};
  }
  if (identical(a, b)) return nullptr;
  if (a.dtype() == DType::string) return {{"key", key}, {"difference", "in its text"}};
  const double largest = largest_difference(a, b);
  if (tolerance > 0 && largest <= tolerance) return nullptr;
  return {
      {"key", key}, {"difference", fmt::format("by up to {:.6g}", largest)}, {"largest", largest}};
}

/// Each format names weights in its own way. So beside a model of another kind, a file's weights
/// go by a model's keys.
StateDict comparable_tensors(const TensorFile& file, const TensorFile& other) {
  if (file.format == other.format && file.holds_model == other.holds_model) return file.tensors;
  if (file.format == FileFormat::tideflow && other.format == file.format) return file.tensors;
  if (!file.holds_model && !other.holds_model) return file.tensors;
  try {
    const Ref<Model> model = load_model((file.holds_model ? file : other).path,
                                        {.compile = false, .prefer_config = true});
    if (!file.holds_model) load_weights(*model, file);
    return weights_by_key(*model);
  } catch (const DataLossError&) {
    throw;
  } catch (const Error& error) {
    warn(fmt::format("The tensors of \"{}\" keep their own names. {}", file.path.string(),
                     error.what()));
    return file.tensors;
  }
}

}  // namespace

bool diff(const DiffOptions& options, bool as_json) {
  const TensorFile first_file = read_tensor_file(options.first);
  const TensorFile second_file = read_tensor_file(options.second);
  const StateDict first = comparable_tensors(first_file, second_file);
  const StateDict second = comparable_tensors(second_file, first_file);
  std::set<std::string> keys;
  for (const StateDict* state : {&first, &second}) {
    for (const auto& [key, array] : *state) keys.insert(key);
  }
  Json differences = Json::array();
  std::vector<Row> rows;
  for (const std::string& key : keys) {
    const Json found = difference_at(key, first, second, options.tolerance);
    if (found.is_null()) continue;
    differences.push_back(found);
    rows.push_back({key, found.at("difference").get<std::string>()});
  }
  if (as_json) {
    fmt::print("{}", json_text({{"tensors", keys.size()}, {"differences", differences}}));
  } else {
    print_table(rows);
    fmt::print("{} of {} tensors differ.\n", rows.size(), keys.size());
  }
  return rows.empty();
}

}  // namespace tideflow::cli
