#include "agents/distributions.h"

#include <cmath>
#include <numbers>

#include "agents/space_impl.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"

namespace tideflow::agents {
namespace {

/// Of a normal distribution, at `deviations` times its standard deviation from its mean.
Tensor log_normal_density(const Tensor& deviations, const Tensor& log_stddev) {
  return -0.5 * square(deviations) - log_stddev - 0.5 * std::log(2 * std::numbers::pi);
}

}  // namespace

SquashedDraw draw_squashed(const Tensor& outputs) {
  const Tensors halves = split(outputs, 2, 1);
  const Tensor log_stddev = clip_by_value(halves[1], -20, 2);
  const Tensor noise = random::normal(dims(log_stddev));
  const Tensor x = halves[0] + exp(log_stddev) * noise;
  // log(1 - tanh(x)^2), in a form that stays finite where tanh rounds to 1.
  const Tensor log_slope = 2 * (std::numbers::ln2 - x - softplus(-2 * x));
  return {tanh(x), reduce_sum(log_normal_density(noise, log_stddev) - log_slope, 1)};
}

ActionDistribution::ActionDistribution(const Space& space, const Tensor& outputs,
                                       const Tensor& log_stddev) {
  std::int64_t next_output = 0;
  std::int64_t next_stddev = 0;
  const auto add_part = [&](Space::Kind kind, std::int64_t size) {
    Part& part = parts_.emplace_back(Part{kind, slice(outputs, {0, next_output}, {-1, size})});
    sizes_.push_back(size);
    next_output += size;
    if (kind != Space::Kind::box) return;
    part.log_stddev = slice(log_stddev, {next_stddev}, {size});
    next_stddev += size;
  };
  for (const Space& leaf : space.leaves()) {
    const Space::Impl& elements = leaf.impl();
    if (!elements.is_one_hot()) add_part(leaf.kind(), leaf.flat_size());
    for (std::size_t i = 0; elements.is_one_hot() && i < elements.low.size(); ++i) {
      add_part(Space::Kind::discrete, elements.choices(i));
    }
  }
}

std::int64_t ActionDistribution::box_elements(const Space& space) {
  std::int64_t count = 0;
  for (const Space& leaf : space.leaves()) {
    if (leaf.kind() == Space::Kind::box) count += leaf.flat_size();
  }
  return count;
}

Tensor ActionDistribution::sample() const {
  Tensors draws;
  for (const auto& [kind, outputs, log_stddev] : parts_) {
    if (kind == Space::Kind::box) {
      draws.push_back(outputs + exp(log_stddev) * random::normal(dims(outputs)));
    } else if (kind == Space::Kind::multi_binary) {
      draws.push_back(2 * cast(random::uniform(dims(outputs)) < sigmoid(outputs), float32) - 1);
    } else {
      draws.push_back(one_hot(squeeze(random::categorical(outputs, 1), {1}), dim(outputs, 1)));
    }
  }
  return concat(draws, 1);
}

Tensor ActionDistribution::log_probability(const Tensor& actions) const {
  Tensors terms = split(actions, Dims(sizes_), 1);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto& [kind, outputs, log_stddev] = parts_[i];
    if (kind == Space::Kind::box) {
      terms[i] = log_normal_density((terms[i] - outputs) * exp(-log_stddev), log_stddev);
    } else if (kind == Space::Kind::multi_binary) {
      terms[i] = log_sigmoid(terms[i] * outputs);
    } else {
      terms[i] = terms[i] * log_softmax(outputs);
    }
  }
  return reduce_sum(concat(terms, 1), 1);
}

Tensor ActionDistribution::entropy() const {
  Tensors terms;
  for (const auto& [kind, outputs, log_stddev] : parts_) {
    if (kind == Space::Kind::box) {
      terms.push_back(-log_normal_density(ones_like(outputs), log_stddev));
    } else if (kind == Space::Kind::multi_binary) {
      terms.push_back(softplus(outputs) - outputs * sigmoid(outputs));
    } else {
      terms.push_back(-softmax(outputs) * log_softmax(outputs));
    }
  }
  return reduce_sum(concat(terms, 1), 1);
}

}  // namespace tideflow::agents
