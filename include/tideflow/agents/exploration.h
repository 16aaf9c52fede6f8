// Ways to stray from the best known action. They work in compiled functions, and draw from the
// current random stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/runtime/module.h"

namespace tideflow::agents {

/// A level moves in a line from `start` to its final value over the first `steps` steps.
struct Decay {
  double start = 1;
  std::int64_t steps = 10'000;
};

class Exploration : public Module {
 public:
  /// Maps Q-values [batch, choices] to int64 choices [batch], or actions in [-1, 1] to others.
  /// `step` is the number of steps so far.
  virtual Tensor operator()(const Tensor& best, const Tensor& step) = 0;
  /// Whether it is for Q-values.
  virtual bool chooses() const = 0;
  /// Called as an episode begins.
  virtual void reset() {}

  /// A float32 scalar, which agents log under `level_name()`.
  Tensor level(const Tensor& step) const;
  const std::string& level_name() const { return level_name_; }

 protected:
  /// Throws ValueError unless the levels lie in [0, most].
  Exploration(std::string level_name, double level, const std::optional<Decay>& decay, double most);

 private:
  std::string level_name_;
  double level_;
  std::optional<Decay> decay_;
};

/// Any choice with probability `epsilon`, and otherwise the best.
class EpsilonGreedy : public Exploration {
 public:
  explicit EpsilonGreedy(double epsilon, const std::optional<Decay>& decay = {});
  Tensor operator()(const Tensor& best, const Tensor& step) override;
  bool chooses() const override { return true; }
};

/// Chooses by `softmax(q / temperature)`.
class Boltzmann : public Exploration {
 public:
  explicit Boltzmann(double temperature, const std::optional<Decay>& decay = {});
  Tensor operator()(const Tensor& best, const Tensor& step) override;
  bool chooses() const override { return true; }
};

/// Adds independent noise, and clips to [-1, 1].
class GaussianNoise : public Exploration {
 public:
  explicit GaussianNoise(double stddev, const std::optional<Decay>& decay = {});
  Tensor operator()(const Tensor& best, const Tensor& step) override;
  bool chooses() const override { return false; }
};

struct OrnsteinUhlenbeckOptions {
  double theta = 0.15;
  double dt = 1;
  std::optional<Decay> decay{};
};

/// Adds noise that drifts, `x += -theta * x * dt + stddev * sqrt(dt) * normal`, and clips to
/// [-1, 1]. The first call creates "noise", which is zero as each episode begins.
class OrnsteinUhlenbeck : public Exploration {
 public:
  explicit OrnsteinUhlenbeck(double stddev, const OrnsteinUhlenbeckOptions& options = {});
  Tensor operator()(const Tensor& best, const Tensor& step) override;
  bool chooses() const override { return false; }
  void reset() override;

 protected:
  bool awaits_variables() const override { return !noise_.defined(); }

 private:
  double theta_;
  double dt_;
  Variable noise_;
};

}  // namespace tideflow::agents
