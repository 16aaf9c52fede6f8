// Classifies Fashion-MNIST with two-dimensional LSTMs, which sweep an image from each corner.
#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "fashion_data.h"

namespace {

constexpr std::int64_t kBatchSize = 64;
constexpr double kPeakLearningRate = 1e-2;

int train_grid_lstm(const std::filesystem::path& data, std::int64_t steps) {
  const LabelledImages train = load(data, "train");
  const LabelledImages test = load(data, "t10k");

  tf::random::set_seed(1);
  tf::Sequential model{
      tf::MDLSTM({.units = 20, .window = 2}),  // [batch, 14, 14, 20]
      tf::MDLSTM({.units = 25, .window = 2}),  // [batch, 7, 7, 25]
      tf::Flatten(),
      tf::Dense({.units = 10}),
  };
  tf::Adam optimizer({.global_clipnorm = 1.0});

  const auto train_step = tf::function([&](const tf::Tensor& images, const tf::Tensor& labels) {
    tf::GradientTape tape;
    const tf::Tensor loss =
        tf::reduce_mean(tf::sparse_cross_entropy(labels, model(as_input(images))));
    const tf::Tensor progress = tf::cast(optimizer.iterations(), tf::float32) / steps;
    optimizer.learning_rate().assign(kPeakLearningRate * (1 - progress));
    optimizer.minimize(loss, model.trainable_variables(), tape);
    return loss;
  });

  tf::ProgressBar bar(steps, {.label = "training"});
  for (std::int64_t step = 1; step <= steps; ++step) {
    const tf::Tensor rows =
        tf::random::uniform({kBatchSize}, {.maxval = train.count(), .dtype = tf::int32});
    bar.update(step, {{"loss", train_step(train.images[rows], train.labels[rows]).item()}});
  }
  bar.finish();

  fmt::print("test accuracy {:.4f}\n", accuracy_on(test, model));
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  std::filesystem::path data = kFashionFolder;
  std::int64_t steps = 2000;
  CLI::App app("Trains two-dimensional LSTMs on Fashion-MNIST.");
  app.option_defaults()->always_capture_default();
  app.add_option("--data", data, "The folder of IDX files")->type_name("DIR");
  app.add_option("--steps", steps, "Batches to train on")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  return train_grid_lstm(data, steps);
} catch (const std::exception& error) {
  std::fprintf(stderr, "grid_lstm: %s\n", error.what());
  return 1;
}
