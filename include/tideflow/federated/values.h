// Values that live at the server or at the clients, and the steps of federated algorithms.
//
//     const auto trained = federated::map(train, {federated::broadcast(weights), data});
//     weights = federated::mean(trained.at("weights"), trained.at("examples"));
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/data/dataset.h"
#include "tideflow/distribute/strategy.h"
#include "tideflow/runtime/nest.h"

namespace tideflow::federated {

enum class Placement : std::uint8_t { server, clients };

/// A client that has been dropped, and why.
struct Failure {
  std::int64_t client;
  std::string reason;
};

/// One nest at the server, or one at each client. It is immutable, and copies are cheap.
class Value {
 public:
  struct Impl;
  explicit Value(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  Placement placement() const;
  /// Throws ValueError unless it is at the server. `collect` brings the clients' values there.
  Nest value() const;

  /// The ids of the clients that have a value. There are none for a broadcast, which all have.
  Ints clients() const;
  /// The clients that were dropped on the way to this value.
  std::vector<Failure> failures() const;

  /// That part of each nest, at the same place.
  Value at(std::size_t index) const;
  Value at(const std::string& key) const;

  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

Value at_server(const Nest& value);
/// For the clients 0, 1 and so on.
Value at_clients(std::vector<Nest> values);
/// For these clients, whose ids must differ. A value is made when it is needed, on the thread and
/// in the process of its client, and is not kept.
Value at_clients(Ints clients, std::function<Nest(std::int64_t client)> make);

/// The server's value, at every client.
Value broadcast(const Value& value);

struct MapOptions {
  /// How many clients a process runs at once. By default `num_threads()`.
  std::optional<int> threads{};
  /// If it has several workers, each runs some of the clients.
  distribute::Strategy strategy = distribute::Strategy::current();
};

/// Applies `function` where `arguments` are. It takes a list with one nest for each of them.
///
/// Each client has one thread, a random stream that depends on its id, and its own copy of every
/// variable, which is dropped when it returns. So clients may all train one model with one compiled
/// step, and the results are the same on any number of threads and workers.
///
/// A client that throws, or returns a NaN or an infinity, is dropped with a warning. If all are,
/// the first failure is thrown. Results beyond 32 MB wait in a temporary file.
Value map(const std::function<Nest(const Nest& arguments)>& function,
          const std::vector<Value>& arguments, const MapOptions& options = {});

// These take values at the clients to the server. They leave out clients that were dropped, and add
// in float64 in the order of the clients.

Value sum(const Value& values);
/// `weights` are scalars. Throws ValueError if one is negative, or all are 0.
Value mean(const Value& values, const std::optional<Value>& weights = {});
/// A list, in the order of `values.clients()`.
Value collect(const Value& values);

/// Folds `function`, which takes a state and an element, over a dataset. It is compiled, and may
/// train a model. An empty dataset gives `zero`.
inline Nest sequence_reduce(const data::Dataset& sequence, const Nest& zero,
                            const data::ElementFunction& function) {
  return sequence.reduce(zero, function);
}

}  // namespace tideflow::federated
