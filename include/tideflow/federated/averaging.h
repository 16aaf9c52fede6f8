#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "tideflow/federated/client_data.h"
#include "tideflow/federated/values.h"
#include "tideflow/train/model.h"

namespace tideflow::federated {

struct AveragingOptions {
  /// Replaces the one that the model was compiled with. Either starts afresh at each client.
  std::optional<OptimizerChoice> client_optimizer{};
  /// Its gradient is the server's weights less the mean of the clients'. By default SGD at a rate
  /// of 1, which takes that mean.
  std::optional<OptimizerChoice> server_optimizer{};
  /// By default all.
  std::optional<std::int64_t> clients_per_round{};
  std::int64_t local_epochs = 1;
  /// For clients whose examples are tensors, which are also shuffled.
  std::int64_t batch_size = 32;
  /// FedProx: clients minimise their loss plus `proximal_strength / 2` times their squared distance
  /// from the server's weights. The metrics leave that out.
  double proximal_strength = 0;
  /// Decides the sampling, the shuffles and dropout. By default it is drawn.
  std::optional<std::int64_t> seed{};
  /// As in `MapOptions`. Clients run under the model's strategy.
  std::optional<int> threads{};
};

struct ClientResult {
  std::int64_t client;
  std::int64_t examples;
  Logs metrics;
};

struct RoundResult {
  /// How many rounds have been completed.
  std::int64_t round = 0;
  /// Over the examples of all `clients`.
  Logs metrics{};
  std::vector<ClientResult> clients{};
  std::vector<Failure> failures{};
};

/// Federated averaging of a compiled model, which holds the server's weights. Clients count by
/// their examples. Statistics such as those of batch normalization are averaged alike, and frozen
/// weights stay as they are.
///
/// Its state is "model", "server_optimizer", "round" and "seed", so a `Checkpoint` of it resumes
/// exactly, on any number of threads or workers.
class FederatedAveraging : public Module {
 public:
  /// Throws StateError unless the model is compiled, and ValueError for an option out of range.
  FederatedAveraging(const Ref<Model>& model, ClientData clients,
                     const AveragingOptions& options = {});

  /// Trains the round's clients, and updates the model. A client that throws or returns NaN is left
  /// out. If all are, it throws and nothing changes.
  ///
  /// With a folder, it writes there "client-<id>.safetensors" for each client, and the new weights
  /// as "server.safetensors".
  RoundResult next_round(const std::optional<std::filesystem::path>& save_models_to = {});
  /// The model's metrics on each of `clients`, and on all together.
  RoundResult evaluate(const ClientData& clients);

  std::int64_t round() const;
  Model& model() const { return model_; }
  Optimizer& server_optimizer() const { return server_optimizer_; }

 private:
  struct Settings;
  class Round;

  Model& model_;
  Optimizer& server_optimizer_;
  Variable round_;
  Variable seed_;
  std::shared_ptr<Settings> settings_;
};

}  // namespace tideflow::federated
