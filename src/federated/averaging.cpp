#include "tideflow/federated/averaging.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <mutex>
#include <set>
#include <utility>

#include "checkpoint/checkpoint_file.h"
#include "core/chief.h"
#include "data/randomness.h"
#include "federated/client_threads.h"
#include "federated/local_work.h"
#include "federated/value_impl.h"
#include "ops/random_keys.h"
#include "runtime/apply.h"
#include "runtime/variable_copies.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"
#include "train/argument_checks.h"
#include "train/model_training.h"
#include "train/step_logs.h"

namespace tideflow::federated {
namespace {

constexpr std::string_view kAveraging = "FederatedAveraging";

Ref<Optimizer> server_optimizer_from(const AveragingOptions& options) {
  if (options.server_optimizer && options.server_optimizer->object)
    return options.server_optimizer->object;
  return SGD({.learning_rate = 1.0});
}

void check_averaging(const Model& model, std::int64_t clients, const AveragingOptions& options) {
  if (!model.compiled())
    fail<StateError>(kAveraging, "compile the model first, with its loss and metrics.");
  require_at_least(kAveraging, "local_epochs", options.local_epochs);
  require_at_least(kAveraging, "batch_size", options.batch_size);
  require_at_least(kAveraging, "threads", options.threads);
  require_at_least(kAveraging, "clients_per_round", options.clients_per_round);
  if (options.clients_per_round > clients) {
    fail<ValueError>(kAveraging, "`clients_per_round` is {}, but there are {} clients.",
                     *options.clients_per_round, clients);
  }
  if (const double strength = options.proximal_strength;
      !(strength >= 0 && std::isfinite(strength))) {
    fail<ValueError>(kAveraging, "`proximal_strength` cannot be {}.", strength);
  }
}

Tensors values_of(const Variables& variables) { return {variables.begin(), variables.end()}; }

/// Without the optimizer and the metrics, which would only clutter a comparison.
void save_weights_alone(const Model& model, const io::Path& path) {
  std::set<std::shared_ptr<Variable::State>> weights;
  for (const Variable& weight : model.weights()) weights.insert(weight.state());
  StateDict state;
  for (const auto& [key, variable] : model.named_variables()) {
    if (weights.contains(variable.state())) state[key] = variable.state()->load();
  }
  write_checkpoint_file(path, {state});
}

}  // namespace

struct FederatedAveraging::Settings {
  Settings(Model& model, ClientData clients, AveragingOptions given)
      : clients(std::move(clients)),
        options(std::move(given)),
        work(model, options.batch_size, options.proximal_strength) {
    // A collector must see each reference to a module, and it sees only the members.
    options.client_optimizer.reset();
    options.server_optimizer.reset();
  }

  ClientData clients;
  AveragingOptions options;
  LocalWork work;
};

/// One round of training or of evaluation.
class FederatedAveraging::Round {
 public:
  Round(FederatedAveraging& owner, Phase phase, const ClientData& data)
      : owner_(owner),
        model_(owner.model_),
        settings_(*owner.settings_),
        phase_(phase),
        data_(data) {}

  RoundResult run(const std::optional<io::Path>& folder) {
    if (strategy_.job() != nullptr) strategy_.broadcast(owner_);
    const std::int64_t seed = owner_.seed_.value().item<std::int64_t>();
    const std::int64_t count =
        is_training() ? settings_.options.clients_per_round.value_or(data_.size()) : data_.size();
    const Ints clients = sample_clients(data_.size(), count, seed, owner_.round());
    build_model(clients, seed);
    settings_.work.anchor_weights();

    // Sampling draws at the round's number, so these two sequences keep below zero.
    const std::int64_t position = -2 * owner_.round() - (is_training() ? 1 : 2);
    const RandomScope of_round(RandomStream(data::draw_at(seed, position)));
    const Value ids = at_clients(clients, [](std::int64_t client) { return Nest::of(client); });
    const Value results =
        map([&](const Nest& id) { return run_client(from_nest<std::int64_t>(id.at(0)), folder); },
            {ids}, {settings_.options.threads, strategy_});
    distribute::reporting_failure(strategy_.job(), [&] {
      if (failure_to_save_) std::rethrow_exception(failure_to_save_);
    });
    RoundResult result = report(results);
    if (!is_training()) return result;
    update_server(mean(results.at("changes"), results.at("examples")).value().flatten());
    owner_.round_.assign(scalar(++result.round, int64));
    if (folder && is_chief_process()) save_weights_alone(model_, *folder / "server.safetensors");
    return result;
  }

 private:
  bool is_training() const { return phase_ == Phase::train; }

  /// Clients must find every variable in place, so one batch is tried before they start.
  void build_model(Ints clients, std::int64_t seed) {
    // A worker may be able to read only the data of its own clients.
    std::ranges::rotate(
        clients, clients.begin() + positions_of_worker(clients.size(), strategy_.job()).begin);
    const auto rehearse = [&](std::int64_t position) {
      const RandomScope for_initial_values{RandomStream(seed)};
      try {
        settings_.work.rehearse(phase_, data_.examples(clients[position]));
      } catch (const std::exception&) {
        return;  // The client will fail again when it runs, and is reported then.
      }
    };
    for (std::int64_t next = 0; next < std::ssize(clients) && !settings_.work.is_rehearsed(phase_);
         ++next) {
      run_as_clients({next, next + 1}, 1, rehearse);
    }
    weights_ = model_.weights();
    std::erase_if(weights_, [](const Variable& weight) { return !is_floating(weight.dtype()); });
    start_ = values_of(weights_);
    totals_ = variables_of_metrics(model_);
  }

  Nest run_client(std::int64_t client, const std::optional<io::Path>& folder) {
    const auto [examples, own_logs] = settings_.work.run(
        phase_, data_.examples(client), is_training() ? settings_.options.local_epochs : 1);
    if (examples == 0) throw ValueError("it has no examples.");
    if (folder) save_client(*folder / fmt::format("client-{}.safetensors", client));
    // A weight that no client has changed then stays the same to the last bit, even an infinity.
    Tensors changes;
    for (std::size_t i = 0; is_training() && i < weights_.size(); ++i) {
      changes.push_back(where(equal(weights_[i], start_[i]), 0, weights_[i] - start_[i]));
    }
    return Nest::dict({{"changes", changes},
                       {"examples", scalar(examples, int64)},
                       {"totals", values_of(totals_)},
                       {"own_logs", own_logs}});
  }

  /// A full disk is no fault of the client's, and dropping it would change the result.
  void save_client(const io::Path& path) {
    try {
      save_weights_alone(model_, path);
    } catch (const FileError&) {
      const std::scoped_lock lock(mutex_);
      failure_to_save_ = std::current_exception();
    }
  }

  void update_server(const Tensors& changes) const {
    const Variables trainable = model_.trainable_weights();
    Tensors gradients;
    Variables trained;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      if (std::ranges::any_of(trainable,
                              [&](const Variable& other) { return other.is(weights_[i]); })) {
        gradients.push_back(-changes[i]);
        trained.push_back(weights_[i]);
      } else {
        weights_[i].assign(start_[i] + changes[i]);
      }
    }
    if (!trained.empty()) owner_.server_optimizer_.apply_gradients(gradients, trained);
  }

  Logs logs_for(const Nest& totals, const Nest& own_logs) const {
    if (!own_logs.is_none()) return logs_of_step(own_logs);
    const VariableCopies leaving_the_model_alone;
    for (std::size_t i = 0; i < totals_.size(); ++i) totals_[i].assign(totals.at(i));
    return in_order_of_metrics(model_, logs_of_step(model_.get_metrics_result()));
  }

  RoundResult report(const Value& results) const {
    const Value examples = results.at("examples");
    const Value totals = results.at("totals");
    const Value own_logs = results.at("own_logs");
    RoundResult result{.round = owner_.round(), .failures = results.failures()};
    const Nest all_totals = sum(totals).value();
    result.metrics = logs_for(all_totals, mean(own_logs, examples).value());
    const std::array each = {collect(examples).value(), collect(totals).value(),
                             collect(own_logs).value()};
    for (const std::int64_t client : results.clients()) {
      const std::size_t i = result.clients.size();
      result.clients.push_back({client, each[0].at(i).tensor().item<std::int64_t>(),
                                logs_for(each[1].at(i), each[2].at(i))});
    }
    return result;
  }

  const EagerWork now_{kAveraging};
  const EagerScope unrecorded_;
  FederatedAveraging& owner_;
  Model& model_;
  Settings& settings_;
  Phase phase_;
  const ClientData& data_;
  distribute::Strategy strategy_ = model_.distribute_strategy();
  /// The model's floating-point weights, and the server's values of them.
  Variables weights_;
  Tensors start_;
  Variables totals_;
  std::mutex mutex_;
  std::exception_ptr failure_to_save_;
};

FederatedAveraging::FederatedAveraging(const Ref<Model>& model, ClientData clients,
                                       const AveragingOptions& options)
    : model_(add("model", model)),
      server_optimizer_(add("server_optimizer", server_optimizer_from(options))) {
  check_averaging(model_, clients.size(), options);
  const bool replaces = options.client_optimizer && options.client_optimizer->object;
  const Optimizer* of_clients =
      replaces ? options.client_optimizer->object.get() : model_.optimizer();
  if (of_clients == &server_optimizer_)
    fail<ValueError>(kAveraging, "the server needs an optimizer of its own.");
  if (replaces) model_.set_optimizer(*options.client_optimizer);
  const Tensor seed = scalar(options.seed ? *options.seed : draw_seed(), int64);
  round_ = add("round", Variable(scalar(0, int64), {.name = "round", .trainable = false}));
  seed_ = add("seed", Variable(seed, {.name = "seed", .trainable = false}));
  settings_ = std::make_shared<Settings>(model_, std::move(clients), options);
}

RoundResult FederatedAveraging::next_round(
    const std::optional<std::filesystem::path>& save_models_to) {
  // Now, so that a folder that cannot be made is not taken for a failure of every client.
  if (save_models_to) io::make_directories(*save_models_to);
  return Round(*this, Phase::train, settings_->clients).run(save_models_to);
}

RoundResult FederatedAveraging::evaluate(const ClientData& clients) {
  return Round(*this, Phase::test, clients).run(std::nullopt);
}

std::int64_t FederatedAveraging::round() const {
  return round_.state()->load().values<std::int64_t>()[0];
}

}  // namespace tideflow::federated
