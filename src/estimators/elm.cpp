#include "tideflow/estimators/elm.h"

#include "estimators/examples.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/linalg.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::estimators {
namespace {

constexpr std::string_view kMachine = "ExtremeLearningMachine";

}  // namespace

Fields ExtremeLearningMachineOptions::fields() {
  return {{"hidden_units", hidden_units},
          {"num_classes", num_classes},
          {"outputs", outputs},
          {"activation", activation},
          {"l2", l2},
          {"seed", seed}};
}

ExtremeLearningMachine::ExtremeLearningMachine(ExtremeLearningMachineOptions options)
    : StockLayer(std::move(options)) {
  const Options& own = this->options();
  if (own.hidden_units < 1 || own.outputs < 1) {
    fail<ValueError>(kMachine, "hidden_units and outputs must be at least 1, but are {} and {}.",
                     own.hidden_units, own.outputs);
  }
  if (own.num_classes && (*own.num_classes < 2 || own.outputs != 1)) {
    fail<ValueError>(kMachine, "num_classes must be at least 2, and excludes `outputs`.");
  }
  require_zero_or_more(kMachine, "l2", own.l2);
}

void ExtremeLearningMachine::on_build(const InputSpecs& inputs) {
  require_table(kMachine, inputs.only(), kUnknown);
  const std::int64_t features = inputs.only().shape[1];
  const std::int64_t units = options().hidden_units;
  std::optional<RandomScope> seeded;
  if (options().seed) seeded.emplace(RandomStream(*options().seed));
  const auto fixed = [&](const char* name, const Shape& shape, const Initializer& initializer,
                         std::optional<DType> dtype = {}) {
    return add_weight(name, shape,
                      {.initializer = initializer, .dtype = dtype, .trainable = false});
  };
  mean_ = fixed("mean", {features}, "zeros");
  deviation_ = fixed("deviation", {features}, "ones");
  // Standardised features then give each unit an input of variance 1, where activations bend.
  hidden_kernel_ = fixed("hidden_kernel", {features, units}, "lecun_normal");
  hidden_bias_ = fixed("hidden_bias", {units}, initializers::random_normal(0, 1));
  output_kernel_ = fixed("output_kernel", {units + 1, width()}, "zeros");
  gram_ = fixed("gram", {units + 1, units + 1}, "zeros", float64);
  correlation_ = fixed("correlation", {units + 1, width()}, "zeros", float64);
}

Tensor ExtremeLearningMachine::target_matrix(const Tensor& targets, std::int64_t count) const {
  const std::int64_t columns = options().outputs;
  if (targets.shape() != Shape{count, columns} &&
      (columns > 1 || targets.shape() != Shape{count})) {
    fail<ShapeError>(kMachine, "{} examples need targets [{}, {}], but they are {}.", count, count,
                     columns, targets.spec());
  }
  Tensor table = reshape(cast(targets, float64), {count, columns});
  require_finite_rows(kMachine, "targets", table);
  if (!options().num_classes) return table;
  const Tensor matches = table == range(width(), float64);
  const Tensor strays = boolean_mask(table, logical_not(reduce_any(matches, 1)));
  if (strays.shape()[0] > 0) {
    fail<IndexError>(kMachine, "the label {} is not among the classes [0, {}).",
                     strays[0].item<double>(), width());
  }
  return cast(matches, float64);
}

Tensor ExtremeLearningMachine::hidden(const Tensor& features, const Tensor& mean,
                                      const Tensor& deviation) const {
  const Tensor x = (cast(features, dtype()) - mean) / deviation;
  const Tensor units = options().activation(matmul(x, hidden_kernel_) + hidden_bias_);
  return concat({units, ones({dim(x, 0), 1}, dtype())}, 1);
}

bool ExtremeLearningMachine::is_fitted() const {
  const EagerScope eager;
  // The column of ones counts the examples.
  return gram_.value()[{-1, -1}].item<double>() > 0;
}

void ExtremeLearningMachine::learn(const Tensor& features, const Tensor& targets, bool forgets) {
  const EagerScope eager;
  build_own_weights(features.spec());
  require_table(kMachine, features.spec(), mean_.shape()[0]);
  const Tensor x = cast(features, dtype());
  require_finite_rows(kMachine, "features", x);
  const Tensors wanted = row_blocks(target_matrix(targets, x.shape()[0]));

  Tensor mean = mean_;
  Tensor deviation = deviation_;
  Tensor gram = gram_;
  Tensor correlation = correlation_;
  if (forgets || !is_fitted()) {
    mean = reduce_mean(x, 0);
    deviation = where(reduce_max(x, 0) > reduce_min(x, 0), reduce_std(x, 0), 1);
    gram = zeros_like(gram);
    correlation = zeros_like(correlation);
  }
  const Tensors blocks = row_blocks(x);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Tensor h = cast(hidden(blocks[i], mean, deviation), float64);
    gram = gram + matmul(h, h, {.transpose_a = true});
    correlation = correlation + matmul(h, wanted[i], {.transpose_a = true});
  }
  // The bias goes unpenalised, so that shifting the targets only shifts the outputs.
  const Tensor penalties = pad(ones({options().hidden_units}, float64) * options().l2, {{0, 1}});
  const Tensor ridge = gram + diag(penalties);
  const Tensor solution =
      options().l2 > 0 ? linalg::solve(ridge, correlation) : linalg::lstsq(ridge, correlation);
  mean_.assign(mean);
  deviation_.assign(deviation);
  gram_.assign(gram);
  correlation_.assign(correlation);
  output_kernel_.assign(cast(solution, dtype()));
}

void ExtremeLearningMachine::fit(const Tensor& features, const Tensor& targets) {
  learn(features, targets, /*forgets=*/true);
}

void ExtremeLearningMachine::partial_fit(const Tensor& features, const Tensor& targets) {
  learn(features, targets, /*forgets=*/false);
}

Nest ExtremeLearningMachine::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& features = only_input(inputs, arguments);
  require_table(kMachine, features.spec(), mean_.shape()[0]);
  if (!is_fitted()) fail<StateError>(kMachine, "it has seen no examples. Call `fit` first.");
  return matmul(hidden(features, mean_, deviation_), output_kernel_);
}

Tensor ExtremeLearningMachine::predict(const Tensor& features) {
  const bool is_whole = features.is_symbolic() || features.rank() != 2;
  if (!is_whole) require_finite(kMachine, "features", cast(features, dtype()));
  Tensors parts;
  for (const Tensor& block : is_whole ? Tensors{features} : row_blocks(features)) {
    const Tensor scores = (*this)(block);
    parts.push_back(options().num_classes ? argmax(scores, 1) : scores);
  }
  return concat(parts, 0);
}

}  // namespace tideflow::estimators
