// The commands. Each prints to standard output, and throws on any failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tideflow::cli {

void inspect(const std::string& path, bool as_json);

struct DiffOptions {
  std::string first;
  std::string second;
  /// With 0 the bits must be equal.
  double tolerance = 0;
};
/// Whether they are the same.
bool diff(const DiffOptions& options, bool as_json);

struct ConvertArguments {
  std::string source;
  std::string target;
  std::optional<std::string> model;
  bool weights_only = false;
  bool is_uncompiled = false;
};
void convert(const ConvertArguments& arguments, bool as_json);

/// Where examples come from.
struct DataOptions {
  std::string path;
  /// A column of a CSV, an array of an .npz, or beside any other file a second one.
  std::optional<std::string> label;
  /// The columns of a CSV or the arrays of an .npz that are the model's inputs.
  std::vector<std::string> inputs;
  /// The texts that a CSV's labels 0, 1, ... stand for.
  std::vector<std::string> classes;
  std::optional<double> divide_by;
  std::int64_t batch_size = 32;
};

struct PredictOptions {
  std::string model;
  DataOptions data;
  std::optional<std::string> output;
};
void predict(const PredictOptions& options, bool as_json);

struct TrainOptions {
  std::string model;
  DataOptions data;
  std::string run;
  std::optional<std::string> output;
  std::int64_t epochs = 1;
  double validation_split = 0;
  std::int64_t backup_every = 1000;
  std::optional<std::int64_t> seed;
  std::optional<std::string> loss;
  std::string optimizer = "adam";
  std::vector<std::string> metrics;
  std::optional<double> learning_rate;
};
void train(const TrainOptions& options, bool as_json);

struct ScalarsOptions {
  std::string path;
  std::vector<std::string> tags;
};
void scalars(const ScalarsOptions& options, bool as_json);

}  // namespace tideflow::cli
