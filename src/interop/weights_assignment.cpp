#include "interop/weights_assignment.h"

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow {

bool WeightsAssignment::fits(const Variable& variable, const Array& value) {
  const DType dtype = variable.dtype();
  return value.shape() == variable.shape() &&
         (value.dtype() == dtype || (is_floating(dtype) && is_floating(value.dtype())) ||
          (dtype == int64 && is_integer(value.dtype())));
}

void WeightsAssignment::add(const Variable& variable, const Array& value,
                            const std::string& source) {
  if (!fits(variable, value)) {
    return object(fmt::format("\"{}\" is {}, but \"{}\" in the file is {}", variable.name(),
                              variable.spec(), source, value.spec()));
  }
  add([variable, exact = value.converted(variable.dtype())] { variable.assign(Tensor(exact)); });
}

void WeightsAssignment::commit(bool skip_mismatch) const {
  if (!problems_.empty() && !skip_mismatch) {
    throw ValueError(
        fmt::format("The weights in \"{}\" do not fit the model, so none were loaded:{}",
                    path_.string(), as_lines(problems_)));
  }
  // A warning may be made to throw, so it comes first.
  if (!problems_.empty()) {
    warn(fmt::format("Some weights in \"{}\" do not fit the model, and are skipped:{}",
                     path_.string(), as_lines(problems_)));
  }
  for (const std::string& remark : remarks_) {
    if (!skip_mismatch) warn(fmt::format("\"{}\": {}", path_.string(), remark));
  }
  for (const auto& change : changes_) change();
}

std::string as_lines(const std::vector<std::string>& items) {
  constexpr std::size_t kMostShown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), kMostShown); ++i) text += "\n  " + items[i];
  if (items.size() > kMostShown) text += fmt::format("\n  and {} more", items.size() - kMostShown);
  return text;
}

}  // namespace tideflow
