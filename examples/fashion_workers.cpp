// Trains a network on Fashion-MNIST with a loop of its own, on as many workers as it is started
// with: `mpirun -n 2 fashion_workers`. Run it again, on any number, and it goes on from the last
// epoch.
#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "fashion_data.h"

namespace {

constexpr std::int64_t kSeed = 1;
/// Of all workers together.
constexpr std::int64_t kBatchSize = 128;

struct Settings {
  std::filesystem::path data = kFashionFolder;
  std::filesystem::path run_dir = "runs/fashion_workers_cpp";
  int epochs = 5;
};

void run(const Settings& settings) {
  const tf::distribute::MultiWorkerMirroredStrategy strategy;
  const auto scope = strategy.scope();
  const tf::RandomStream random(kSeed);
  const tf::RandomScope random_scope(random);

  const LabelledImages train = load(settings.data, "train");
  const tf::data::Dataset batches = strategy.distribute_dataset(
      tf::data::Dataset::from_tensor_slices(tf::Tensors{train.images, train.labels})
          .shuffle(train.count())
          .batch(kBatchSize));

  tf::Sequential model{tf::Flatten(), tf::Dense({.units = 256, .activation = tf::relu}),
                       tf::Dropout({.rate = 0.2}), tf::Dense({.units = 10})};
  tf::Adam optimizer;
  tf::metrics::Mean mean_loss;
  const tf::Variable epoch(0);
  const tf::Function step([&](const tf::Nest& batch) {
    tf::GradientTape tape;
    const tf::Tensor logits = model(as_input(batch.at(0)), {.training = true});
    const tf::Tensor losses = tf::sparse_cross_entropy(tf::cast(batch.at(1), tf::int32), logits);
    optimizer.minimize(tf::compute_average_loss(losses), model.trainable_variables(), tape);
    mean_loss.accumulate(losses);
    return tf::Nest();
  });

  tf::Checkpoint checkpoint(
      {{"model", model}, {"optimizer", optimizer}, {"epoch", epoch}, {"random", random.state()}});
  tf::CheckpointManager manager(checkpoint, settings.run_dir, {.max_to_keep = 2});
  manager.restore_or_initialize();
  for (int done = epoch.value().item<int>(); done < settings.epochs; ++done) {
    mean_loss.reset_state();
    for (tf::data::Iterator pass(batches, {.seed = done}); const auto batch = pass.next();) {
      strategy.run(step, *batch);
    }
    epoch.assign(done + 1);
    manager.save();
    if (strategy.is_chief())
      fmt::print("epoch {}: loss {:.4f}\n", done + 1, mean_loss.result().tensor().item());
  }

  const double accuracy = accuracy_on(load(settings.data, "t10k"), model);
  if (strategy.is_chief())
    fmt::print("test accuracy {:.4f} on {} workers\n", accuracy, strategy.num_workers());
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app("Trains on Fashion-MNIST, alone or under mpirun. Run it again to resume.");
  app.option_defaults()->always_capture_default();
  app.add_option("--data", settings.data, "The folder of IDX files")->type_name("DIR");
  app.add_option("--run-dir", settings.run_dir, "Where checkpoints go")->type_name("DIR");
  app.add_option("--epochs", settings.epochs, "Passes over the data")->check(CLI::Range(1, 10'000));
  CLI11_PARSE(app, argc, argv);
  run(settings);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fashion_workers: %s\n", error.what());
  return 1;
}
