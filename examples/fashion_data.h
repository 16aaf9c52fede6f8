// Reading Fashion-MNIST, and scoring a classifier on it.
#pragma once

#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <filesystem>

namespace tf = tideflow;

inline constexpr const char* kFashionFolder = "/usr/share/datasets/fashion-mnist";
inline constexpr std::int64_t kTestBatchSize = 200;

struct LabelledImages {
  tf::Tensor images;  // uint8[count, 28, 28]
  tf::Tensor labels;  // uint8[count]

  std::int64_t count() const { return labels.shape()[0]; }
};

inline LabelledImages load(const std::filesystem::path& folder, const std::string& part) {
  if (!is_directory(folder)) {
    throw tf::NotFoundError(fmt::format(
        "There is no folder {}. Install dataset-fashion-mnist, or pass --data.", folder.string()));
  }
  const auto read = [&](const std::string& name) {
    const std::filesystem::path unpacked = folder / name;
    return tf::io::read_idx(is_regular_file(unpacked) ? unpacked : folder / (name + ".gz"));
  };
  LabelledImages examples{read(part + "-images-idx3-ubyte"), read(part + "-labels-idx1-ubyte")};
  if (examples.images.rank() != 3 || examples.labels.rank() != 1 || examples.count() == 0 ||
      examples.images.shape()[0] != examples.count()) {
    throw tf::ShapeError(
        fmt::format("The {} files in {} hold images {} and labels {}, not one label "
                    "for each of some grey images.",
                    part, folder.string(), to_string(examples.images.shape()),
                    to_string(examples.labels.shape())));
  }
  return examples;
}

inline tf::Tensor as_input(const tf::Tensor& images) {
  return tf::cast(images[{tf::kEllipsis, tf::kNewAxis}], tf::float32) / 255;
}

/// 1 for each example whose highest logit is at its label, and 0 for the others.
inline tf::Tensor hits(const tf::Tensor& labels, const tf::Tensor& logits) {
  return tf::cast(tf::argmax(logits, -1) == tf::cast(labels, tf::int64), tf::float32);
}

inline double accuracy_on(const LabelledImages& examples, tf::Layer& model) {
  const auto count_hits = tf::function([&](const tf::Tensor& images, const tf::Tensor& labels) {
    return tf::reduce_sum(hits(labels, model(as_input(images))));
  });
  double total = 0;
  for (std::int64_t first = 0; first < examples.count(); first += kTestBatchSize) {
    const tf::Slice batch{first, first + kTestBatchSize};
    total += count_hits(examples.images[batch], examples.labels[batch]).item();
  }
  return total / static_cast<double>(examples.count());
}
