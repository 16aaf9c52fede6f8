#include "tideflow/estimators/kmeans.h"

#include <cmath>
#include <limits>

#include "estimators/examples.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"
#include "tideflow/runtime/context.h"

namespace tideflow::estimators {
namespace {

constexpr std::string_view kKMeans = "KMeans";

struct Assignment {
  /// For each point.
  Tensor clusters;
  Tensor distances;

  double loss() const { return reduce_sum(cast(distances, float64)).item<double>(); }
};

/// Centres, and the steps that move them. For the cosine, points have length 1.
struct Clustering {
  Distance distance;
  Tensor centers;
  Tensor counts;

  /// Between unit vectors, one minus the cosine is half the squared distance.
  Tensor from_squared(const Tensor& squared) const {
    return distance == Distance::cosine ? squared / 2 : squared;
  }

  Tensor distances(const Tensor& points) const {
    // Far from the origin the three terms would cancel, so it moves to the centres first.
    const Tensor origin = reduce_mean(centers, 0);
    const Tensor x = points - origin;
    const Tensor c = centers - origin;
    return from_squared(maximum(reduce_sum(square(x), 1, /*keepdims=*/true) -
                                    2 * matmul(x, c, {.transpose_b = true}) +
                                    reduce_sum(square(c), 1),
                                0));
  }

  Assignment assign(const Tensors& blocks) const {
    Tensors clusters;
    Tensors lengths;
    for (const Tensor& block : blocks) {
      clusters.push_back(argmin(distances(block), 1));
      lengths.push_back(reduce_sum(square(block - gather(centers, clusters.back())), 1));
    }
    return {concat(clusters, 0), from_squared(concat(lengths, 0))};
  }

  /// Makes each centre the mean of these points and of the `counts` before them.
  void absorb(const Tensor& points, const Tensor& clusters) {
    const Tensor offsets = cast(points - gather(centers, clusters), float64);
    counts = counts + unsorted_segment_sum(ones_like(clusters), clusters, dim(centers, 0));
    const Tensor shift = divide_no_nan(unsorted_segment_sum(offsets, clusters, dim(centers, 0)),
                                       expand_dims(cast(counts, float64), 1));
    centers = centers + cast(shift, centers.dtype());
  }

  void normalize() {
    if (distance == Distance::cosine) centers = l2_normalize(centers, 1);
  }

  void step_on_batch(const Tensor& batch) {
    absorb(batch, assign(row_blocks(batch)).clusters);
    normalize();
  }

  /// Lloyd's step.
  void step_on_all(const Tensors& blocks, const Assignment& assignment) {
    counts = zeros_like(counts);
    const Tensors clusters = row_blocks(assignment.clusters);
    for (std::size_t i = 0; i < blocks.size(); ++i) absorb(blocks[i], clusters[i]);
    normalize();
  }

  void move_empty_clusters(const Tensor& points, const Assignment& assignment) {
    const Tensor empty = where(counts == 0);
    if (empty.shape()[0] == 0 || empty.shape()[0] > points.shape()[0]) return;
    const Tensor farthest = top_k(assignment.distances, dim(empty, 0)).indices;
    centers = tensor_scatter_nd_update(centers, empty, gather(points, farthest));
  }
};

/// Greedy k-means++: of a few points drawn by their squared distance, it takes the best.
Tensor plus_plus_centers(const Tensor& points, std::int64_t count, const RandomStream& stream) {
  const auto trials = static_cast<std::int64_t>(2 + std::log(static_cast<double>(count)));
  const Tensors blocks = row_blocks(points);
  const auto squared_distances_from = [&](const Tensor& point) {
    Tensors parts;
    for (const Tensor& block : blocks) parts.push_back(reduce_sum(square(block - point), 1));
    return cast(concat(parts, 0), float64);
  };
  const Tensor first = random::uniform({}, {.maxval = points.shape()[0], .dtype = int64}, stream);
  Tensors chosen = {gather(points, first)};
  Tensor nearest = squared_distances_from(chosen[0]);
  while (std::ssize(chosen) < count) {
    if (reduce_max(nearest).item<double>() == 0) {
      fail<ValueError>(kKMeans, "{} clusters need as many distinct points, but there are only {}.",
                       count, chosen.size());
    }
    const Tensor drawn = random::categorical(expand_dims(log(nearest), 0), trials, int64, stream);
    const Tensors candidates = unstack(gather(points, drawn[0]));
    Tensors outcomes;
    for (const Tensor& x : candidates)
      outcomes.push_back(minimum(nearest, squared_distances_from(x)));
    const auto best = argmin(reduce_sum(stack(outcomes), 1)).item<std::int64_t>();
    chosen.push_back(candidates[best]);
    nearest = outcomes[best];
  }
  return stack(chosen);
}

Clustering first_clustering(const KMeansOptions& options, const Tensor& points,
                            const RandomStream& stream) {
  const Tensor& given = options.initial_centers;
  Clustering clustering{options.distance,
                        given.defined() ? cast(given, points.dtype())
                                        : plus_plus_centers(points, options.num_clusters, stream),
                        zeros({options.num_clusters}, int64)};
  clustering.normalize();
  return clustering;
}

/// Returns the loss.
double converge(const KMeansOptions& options, const Tensor& points, const RandomStream& stream,
                Clustering& clustering) {
  const Tensors blocks = row_blocks(points);
  Assignment assignment = clustering.assign(blocks);
  for (std::int64_t pass = 0; pass < options.max_iterations; ++pass) {
    if (options.batch_size) {
      const Tensor order = random::shuffle(range(dim(points, 0)), stream);
      for (const Tensor& rows : row_blocks(order, *options.batch_size)) {
        clustering.step_on_batch(gather(points, rows));
      }
    } else {
      clustering.step_on_all(blocks, assignment);
    }
    clustering.move_empty_clusters(points, assignment);
    const double before = assignment.loss();
    assignment = clustering.assign(blocks);
    if (before - assignment.loss() <= options.tolerance * before) break;
  }
  return assignment.loss();
}

RandomStream stream_for(const KMeansOptions& options) {
  return options.seed ? RandomStream(*options.seed) : RandomStream::split_from_current();
}

}  // namespace

Nest to_option(Distance value) {
  return tideflow::to_option(value == Distance::cosine ? "cosine" : "euclidean");
}

void read_option(const Nest& option, Distance& value) {
  value = static_cast<Distance>(read_choice(option, {"euclidean", "cosine"}));
}

Fields KMeansOptions::fields() {
  return {required("num_clusters", num_clusters),
          {"distance", distance},
          {"initial_centers", initial_centers},
          {"batch_size", batch_size},
          {"max_iterations", max_iterations},
          {"tolerance", tolerance},
          {"restarts", restarts},
          {"seed", seed}};
}

KMeans::KMeans(KMeansOptions options) : StockLayer(std::move(options)) {
  const KMeansOptions& own = this->options();
  require_count(kKMeans, "num_clusters", own.num_clusters);
  require_count(kKMeans, "batch_size", own.batch_size.value_or(1));
  require_count(kKMeans, "max_iterations", own.max_iterations);
  require_count(kKMeans, "restarts", own.restarts);
  require_zero_or_more(kKMeans, "tolerance", own.tolerance);
  if (!own.initial_centers.defined()) return;
  if (own.initial_centers.rank() != 2 || own.initial_centers.shape()[0] != own.num_clusters) {
    fail<ShapeError>(kKMeans, "initial_centers must be [{}, features], but is {}.",
                     own.num_clusters, own.initial_centers.spec());
  }
  require_finite_rows(kKMeans, "initial_centers", cast(own.initial_centers, float64));
}

void KMeans::on_build(const InputSpecs& inputs) {
  const Tensor& given = options().initial_centers;
  require_table(kKMeans, inputs.only(), given.defined() ? given.shape()[1] : kUnknown);
  centers_ = add_weight("centers", {options().num_clusters, inputs.only().shape[1]},
                        {.initializer = initializers::zeros(), .trainable = false});
  counts_ = add_weight("counts", {options().num_clusters}, {.dtype = int64});
}

Tensor KMeans::prepared(const Tensor& points) {
  build_own_weights(points.spec());
  require_table(kKMeans, points.spec(), centers_.shape()[1]);
  const Tensor x = cast(points, dtype());
  return options().distance == Distance::cosine ? l2_normalize(x, 1) : x;
}

bool KMeans::is_fitted() const {
  const EagerScope eager;
  return built() && reduce_sum(counts_).item<std::int64_t>() > 0;
}

double KMeans::fit(const Tensor& points) {
  const EagerScope eager;
  const Tensor x = prepared(points);
  require_finite_rows(kKMeans, "points", x);
  const RandomStream stream = stream_for(options());
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t attempt = 0; attempt < options().restarts; ++attempt) {
    Clustering clustering = first_clustering(options(), x, stream);
    const double loss = converge(options(), x, stream, clustering);
    if (attempt > 0 && loss >= least) continue;
    least = loss;
    centers_.assign(clustering.centers);
    counts_.assign(clustering.counts);
  }
  return least;
}

void KMeans::partial_fit(const Tensor& points) {
  const EagerScope eager;
  const Tensor x = prepared(points);
  require_finite_rows(kKMeans, "points", x);
  Clustering clustering = is_fitted() ? Clustering{options().distance, centers_, counts_}
                                      : first_clustering(options(), x, stream_for(options()));
  clustering.step_on_batch(x);
  centers_.assign(clustering.centers);
  counts_.assign(clustering.counts);
}

Tensor KMeans::centers() const {
  if (!built() && holds_restored_values()) {
    fail<StateError>(kKMeans, "the restored centres wait for `build` or a first call.");
  }
  if (!is_fitted()) fail<StateError>(kKMeans, "there are no centres yet. Call `fit` first.");
  return centers_;
}

Nest KMeans::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x = prepared(only_input(inputs, arguments));
  return Clustering{options().distance, centers()}.distances(x);
}

Tensor KMeans::predict(const Tensor& points) {
  if (points.is_symbolic()) return argmin((*this)(points), 1);
  const Tensor x = prepared(points);
  require_finite(kKMeans, "points", x);
  return Clustering{options().distance, centers()}.assign(row_blocks(x)).clusters;
}

double KMeans::loss(const Tensor& points) {
  const Tensor x = prepared(points);
  require_finite(kKMeans, "points", x);
  return Clustering{options().distance, centers()}.assign(row_blocks(x)).loss();
}

}  // namespace tideflow::estimators
