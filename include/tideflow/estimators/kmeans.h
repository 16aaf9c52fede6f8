#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow::estimators {

enum class Distance : std::uint8_t {
  /// The squared Euclidean distance.
  euclidean,
  /// One minus the cosine. Centres then have length 1.
  cosine,
};
Nest to_option(Distance value);
void read_option(const Nest& option, Distance& value);

struct KMeansOptions {
  Fields fields();

  /// At least 1.
  std::int64_t num_clusters = 0;
  Distance distance = Distance::euclidean;
  /// [num_clusters, features]. By default k-means++ chooses them among the points.
  Tensor initial_centers{};
  /// If it is given, each step moves the centres towards that many points, not towards all.
  std::optional<std::int64_t> batch_size{};
  /// The most passes over the points.
  std::int64_t max_iterations = 300;
  /// Stops when a pass lowers the loss by no more than this share.
  double tolerance = 1e-4;
  /// How often `fit` starts afresh. It keeps the best result.
  std::int64_t restarts = 1;
  /// By default the current random stream decides.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Clusters points [count, features]. As a layer it maps them to their distances from the centres,
/// [count, num_clusters]. Its state is "centers" and "counts".
///
///     tf::estimators::KMeans kmeans({.num_clusters = 8});
///     kmeans.fit(points);
///     tf::Tensor clusters = kmeans.predict(points);
class KMeans : public StockLayer<KMeansOptions> {
 public:
  explicit KMeans(KMeansOptions options);

  /// Starts afresh, and returns the loss. A cluster that falls empty moves to the farthest point.
  /// Throws ValueError, and changes nothing, if a point is not finite, or if there are fewer
  /// distinct points than centres to choose.
  double fit(const Tensor& points);
  /// One mini-batch step, for points that do not fit in memory. The first chooses the centres.
  void partial_fit(const Tensor& points);

  /// The int64 number of each point's nearest centre. These three throw StateError before a fit.
  Tensor predict(const Tensor& points);
  /// The sum of the distances from the nearest centres.
  double loss(const Tensor& points);
  /// [num_clusters, features]
  Tensor centers() const;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  /// Builds the layer, and gives the points as distances are measured between them.
  Tensor prepared(const Tensor& points);
  bool is_fitted() const;

  Variable centers_;
  /// How many points have moved each centre.
  Variable counts_;
};

}  // namespace tideflow::estimators
