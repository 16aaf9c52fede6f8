#include "tideflow/data/mixing.h"

#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/randomness.h"
#include "data/stage.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::data {
namespace {

struct Mixture {
  std::vector<Dataset> datasets;
  Dataset choices;
  Nest spec;
  bool stops_on_empty;
};

class ChoosingCursor final : public Cursor {
 public:
  ChoosingCursor(const Mixture& mixture, const Pass& pass)
      : mixture_(mixture), choices_(mixture.choices.source().open(input_pass(pass))) {
    for (const Dataset& dataset : mixture.datasets) {
      inputs_.push_back(dataset.source().open(input_pass(pass, std::ssize(inputs_) + 1)));
    }
  }

  std::optional<Nest> next() override {
    while (const std::optional<Nest> choice = choices_ ? choices_->next() : std::nullopt) {
      poll_interrupt();
      const auto index = choice->tensor().item<std::int64_t>();
      if (index < 0 || index >= std::ssize(inputs_)) {
        fail<IndexError>("choose_from_datasets", "the choice {} is outside [0, {}).", index,
                         inputs_.size());
      }
      CursorPointer& input = inputs_[index];
      if (const std::optional<Nest> element = input ? input->next() : std::nullopt) {
        return conformed("choose_from_datasets", mixture_.spec, *element);
      }
      input.reset();
      const bool is_any_left = std::ranges::any_of(inputs_, [](auto& left) { return !!left; });
      if (mixture_.stops_on_empty || !is_any_left) choices_.reset();
    }
    return std::nullopt;
  }

 private:
  const Mixture& mixture_;
  /// Each is null once it has run out.
  CursorPointer choices_;
  std::vector<CursorPointer> inputs_;
};

}  // namespace

Dataset choose_from_datasets(const std::vector<Dataset>& datasets, const Dataset& choices,
                             bool stops_on_empty) {
  return composed("choose_from_datasets", [&] {
    if (datasets.empty()) throw ValueError("there must be at least one dataset.");
    const TensorSpec& choice = choices.element_spec().tensor().spec();
    if (choice.shape.rank() != 0 || !is_integer(choice.dtype)) {
      throw DTypeError(fmt::format("the choices must be integer scalars, not {}.", choice));
    }
    Dataset all = datasets[0];
    for (std::size_t i = 1; i < datasets.size(); ++i) all = all.concatenate(datasets[i]);
    const Mixture mixture{datasets, choices, all.element_spec(), stops_on_empty};
    return make_stage(
        mixture.spec, kUnknownCardinality,
        merged(all.source().randomness(), choices.source().randomness()),
        [mixture](const Pass& pass) { return std::make_unique<ChoosingCursor>(mixture, pass); });
  });
}

Dataset sample_from_datasets(const std::vector<Dataset>& datasets, const SamplingOptions& options) {
  return composed("sample_from_datasets", [&] {
    std::vector<double> weights = options.weights;
    if (weights.empty()) weights.assign(datasets.size(), 1);
    const auto is_weight = [](double weight) { return weight >= 0; };
    if (weights.size() != datasets.size() || !std::ranges::all_of(weights, is_weight)) {
      throw ValueError("each dataset needs a weight that is not negative.");
    }
    // A dataset that is never drawn would never run out.
    std::vector<Dataset> drawn;
    std::vector<double> totals;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      drawn.push_back(datasets[i]);
      totals.push_back(weights[i] + (totals.empty() ? 0 : totals.back()));
    }
    if (drawn.empty()) throw ValueError("at least one dataset needs a positive weight.");
    const auto choose = [totals](const Tensor& draw) {
      constexpr double kDrawLimit = 0x1p32;
      return count_nonzero(constant(totals) <= cast(draw, float64) * (totals.back() / kDrawLimit));
    };
    const Dataset draws = Dataset::random(options.seed, options.rerandomize_each_iteration);
    return choose_from_datasets(drawn, draws.map(choose), options.stops_on_empty);
  });
}

}  // namespace tideflow::data
