// Learns from pairs which of two Fashion-MNIST items ranks higher for a query item, as RankNet
// does. An item of the query's class should outrank one of another.
#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "fashion_data.h"

namespace {

/// Batches of ((query, first, second), whether the first ranks higher), drawn anew for each pass.
tf::data::Dataset comparisons(const LabelledImages& items) {
  const auto all = tf::data::Dataset::from_tensor_slices(tf::Tensors{items.images, items.labels});
  const auto drawn = [&] { return all.shuffle(items.count()).batch(1000); };
  return tf::data::Dataset::zip({drawn(), drawn(), drawn()}).map([](const tf::Nest& triples) {
    const auto matches = [&](int which) {
      return triples.at(which).at(1).tensor() == triples.at(0).at(1).tensor();
    };
    const tf::Tensor is_decided = matches(1) != matches(2);
    tf::Tensors images;
    for (const tf::Nest& part : triples.items()) {
      images.push_back(as_input(tf::boolean_mask(part.at(0), is_decided)));
    }
    return tf::Nest::list({images, tf::boolean_mask(matches(1), is_decided)});
  });
}

/// Scores both items by their nearness to the query under `tower`, and gives the difference.
tf::Model ranker(tf::Layer& tower, const tf::Shape& image) {
  const tf::Tensors inputs = {tf::Input(image), tf::Input(image), tf::Input(image)};
  const tf::Tensor query = tower(inputs[0]);
  const auto score = [&](const tf::Tensor& item) {
    return -tf::reduce_sum(tf::square(tower(item) - query), -1);
  };
  tf::Model model(inputs, score(inputs[1]) - score(inputs[2]));
  model.compile({.optimizer = tf::Adam(),
                 .loss = tf::losses::BinaryCrossentropy({.from_logits = true}),
                 .metrics = {tf::metrics::BinaryAccuracy({.name = "ordered", .threshold = 0})}});
  return model;
}

void train_ranker(const std::filesystem::path& data, std::int64_t epochs) {
  tf::random::set_seed(1);
  const LabelledImages train = load(data, "train");
  const tf::data::Dataset held_out = comparisons(load(data, "t10k")).repeat(5).cache();
  const tf::Shape image = as_input(train.images[0]).shape();

  tf::Sequential tower{tf::Flatten(), tf::Dense({.units = 256, .activation = tf::relu}),
                       tf::Dense({.units = 32})};
  tf::Model learned = ranker(tower, image);
  learned.fit(comparisons(train).prefetch(), {.epochs = epochs, .verbose = 2});

  tf::Flatten pixels;
  const auto share_ordered = [&](tf::Model& model) {
    return model.evaluate(held_out, {.verbose = 0}).at("ordered");
  };
  tf::Model baseline = ranker(pixels, image);
  fmt::print("held-out pairs in order {:.3f}, by the distance of pixels {:.3f}\n",
             share_ordered(learned), share_ordered(baseline));
}

}  // namespace

int main(int argc, char** argv) try {
  std::filesystem::path data = kFashionFolder;
  std::int64_t epochs = 30;
  CLI::App app("Trains a pairwise ranking net on Fashion-MNIST.");
  app.option_defaults()->always_capture_default();
  app.add_option("--data", data, "The folder of IDX files")->type_name("DIR");
  app.add_option("--epochs", epochs, "Passes over the items")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  train_ranker(data, epochs);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ranking: %s\n", error.what());
  return 1;
}
