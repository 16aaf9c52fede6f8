// Trains a small convolutional network to tell ten kinds of clothing apart.
//
// Stop it with Ctrl-C and run it again: it goes on from the same batch, and ends with the very
// weights that it would have had. Watch it with `tensorboard --logdir runs`.
#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "fashion_data.h"

namespace {

constexpr std::int64_t kSeed = 1;
constexpr std::int64_t kBatchSize = 64;
constexpr std::int64_t kStepsBetweenSaves = 500;
constexpr double kPeakLearningRate = 3e-3;
constexpr int kExitInterrupted = 130;

volatile std::sig_atomic_t interrupted = 0;

struct Settings {
  std::filesystem::path data = kFashionFolder;
  std::filesystem::path run_dir = "runs/fashion_mnist";
  int epochs = 5;
};

tf::Sequential make_model() {
  return {
      tf::Conv2D(
          {.filters = 32, .kernel_size = 3, .padding = tf::Padding::same, .activation = tf::relu}),
      tf::MaxPooling2D(),
      tf::Conv2D(
          {.filters = 64, .kernel_size = 3, .padding = tf::Padding::same, .activation = tf::relu}),
      tf::MaxPooling2D(),
      tf::Flatten(),
      tf::Dense({.units = 128, .activation = tf::relu}),
      tf::Dropout({.rate = 0.3}),
      tf::Dense({.units = 10}),
  };
}

int run(const Settings& settings) {
  const LabelledImages train = load(settings.data, "train");
  const LabelledImages test = load(settings.data, "t10k");
  const std::int64_t batches = (train.count() + kBatchSize - 1) / kBatchSize;
  const std::int64_t total_steps = settings.epochs * batches;

  // The first weights and every dropout mask come from this stream.
  const tf::RandomStream random(kSeed);
  const tf::RandomScope random_scope(random);
  tf::Sequential model = make_model();
  model.build({tf::kUnknown, train.images.shape()[1], train.images.shape()[2], 1});
  tf::Adam optimizer;
  const tf::Variable& step = optimizer.iterations();

  tf::Checkpoint checkpoint(
      {{"model", model}, {"optimizer", optimizer}, {"random", random.state()}});
  tf::CheckpointManager manager(checkpoint, settings.run_dir / "checkpoints", {.max_to_keep = 2});
  if (const auto restored = manager.restore_or_initialize()) {
    fmt::print(stderr, "Resuming from {}\n", restored->string());
  }
  const auto logging = tf::summary::create_file_writer(settings.run_dir).as_default();
  const auto save = [&] {
    tf::summary::flush();
    return manager.save();
  };

  const auto train_step = tf::function([&](const tf::Tensor& images, const tf::Tensor& labels) {
    tf::GradientTape tape;
    const tf::Tensor logits = model(as_input(images), {.training = true});
    const tf::Tensor loss = tf::reduce_mean(tf::sparse_cross_entropy(labels, logits));

    const tf::Tensor progress = tf::cast(step, tf::float32) / total_steps;
    optimizer.learning_rate().assign(kPeakLearningRate * (1 - progress));
    optimizer.minimize(loss, model.trainable_variables(), tape);

    const tf::Tensor accuracy = tf::reduce_mean(hits(labels, logits));
    tf::summary::scalar("train/loss", loss, step);
    tf::summary::scalar("train/accuracy", accuracy, step);
    return std::pair(loss, accuracy);
  });

  // The step count alone says where a run is, because each epoch's order follows from its number.
  const auto steps_done = [&] { return step.value().item<std::int64_t>(); };
  while (steps_done() < total_steps) {
    const std::int64_t epoch = steps_done() / batches;
    const std::int64_t first = steps_done() % batches;
    const tf::Tensor order =
        tf::random::stateless_shuffle(tf::range(train.count()), tf::constant({-kSeed, epoch}));

    tf::ProgressBar bar(batches, {.label = fmt::format("epoch {}/{}", epoch + 1, settings.epochs),
                                  .initial = first});
    double loss_sum = 0;
    double accuracy_sum = 0;
    for (std::int64_t batch = first; batch < batches; ++batch) {
      if (interrupted != 0) {
        bar.finish();
        fmt::print(stderr, "Saved {}. Run the same command again to go on.\n", save().string());
        return kExitInterrupted;
      }
      if (batch > first && batch % kStepsBetweenSaves == 0) save();

      const tf::Tensor rows = order[tf::Slice{batch * kBatchSize, (batch + 1) * kBatchSize}];
      const auto [loss, accuracy] = train_step(train.images[rows], train.labels[rows]);
      loss_sum += loss.item();
      accuracy_sum += accuracy.item();
      const auto seen = static_cast<double>(batch + 1 - first);
      bar.update(batch + 1, {{"loss", loss_sum / seen}, {"accuracy", accuracy_sum / seen}});
    }
    bar.finish();
    tf::summary::scalar("test/accuracy", accuracy_on(test, model), step);
    save();
  }

  fmt::print("test accuracy {:.4f}\n", accuracy_on(test, model));
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app("Trains a small CNN on Fashion-MNIST. Run it again to resume.");
  app.option_defaults()->always_capture_default();
  app.add_option("--data", settings.data, "The folder of IDX files")->type_name("DIR");
  app.add_option("--run-dir", settings.run_dir, "Where logs and checkpoints go")->type_name("DIR");
  app.add_option("--epochs", settings.epochs, "Passes over the data")->check(CLI::Range(1, 10'000));
  CLI11_PARSE(app, argc, argv);

  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  return run(settings);
} catch (const std::exception& error) {
  std::fprintf(stderr, "fashion_mnist: %s\n", error.what());
  return 1;
}
