// `tf.federated`.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "callbacks.h"
#include "datasets.h"
#include "model_data.h"
#include "models.h"
#include "nests.h"
#include "tideflow/federated/averaging.h"

namespace tideflow::python {
namespace {

using federated::ClientData;
using federated::FederatedAveraging;
using federated::Value;

nb::object federated_result(const char* type) {
  return nb::module_::import_("tideflow.federated").attr(type);
}

nb::dict failures_to_python(const std::vector<federated::Failure>& failures) {
  nb::dict reasons;
  for (const auto& [client, reason] : failures) {
    reasons[nb::int_(client)] =
        nb::bytes(reason.data(), reason.size()).attr("decode")("utf-8", "replace");
  }
  return reasons;
}

Any round_to_python(const federated::RoundResult& result) {
  nb::dict clients;
  for (const auto& [client, examples, metrics] : result.clients) {
    clients[nb::int_(client)] = federated_result("ClientResult")(examples, logs_to_python(metrics));
  }
  return federated_result("RoundResult")(result.round, logs_to_python(result.metrics), clients,
                                         failures_to_python(result.failures));
}

const Value& placed_value(nb::handle object) {
  if (!nb::isinstance<Value>(object))
    throw_expected("a value from `at_server` or `at_clients`", object);
  return nb::cast<const Value&>(object);
}

Value value_at_clients(nb::handle values, nb::handle clients) {
  const bool is_made = PyCallable_Check(values.ptr()) != 0;
  if (is_made == clients.is_none()) {
    throw ValueError(
        "`at_clients` takes a list or a dict of values, or a function and the `clients` to call it "
        "for.");
  }
  if (PyDict_Check(values.ptr())) {
    const Nest listed = nest_from_python(nb::borrow<nb::dict>(values).values(), Leaves::values);
    const auto ids = from_python<Ints>(nb::list(values));
    return federated::at_clients(ids, [=](std::int64_t client) {
      return listed.at(std::ranges::find(ids, client) - ids.begin());
    });
  }
  if (!is_made)
    return federated::at_clients(nest_from_python(nb::list(values), Leaves::values).items());
  const nb::object ids =
      PyLong_Check(clients.ptr()) ? nb::builtins()["range"](clients) : nb::borrow(clients);
  return federated::at_clients(from_python<Ints>(ids),
                               [make = PythonValue::strong(values)](std::int64_t client) {
                                 const HeldGil gil;
                                 return nest_from_python(make->object()(client), Leaves::values);
                               });
}

void refuse_modules(nb::handle result) {
  for (const nb::handle leaf : nb::module_::import_("tideflow.nest").attr("flatten")(result)) {
    if (!nb::isinstance<Module>(leaf)) continue;
    throw DTypeError(
        "A client's variables end with it, so it cannot return a model. Return `model.weights`.");
  }
}

Value map_values(const nb::callable& function, const nb::args& values, std::optional<int> threads) {
  std::vector<Value> arguments;
  for (const nb::handle value : values) arguments.push_back(placed_value(value));
  const auto call = [&](const Nest& own) {
    const HeldGil gil;
    const nb::object result = function(*nest_to_python(own));
    refuse_modules(result);
    return nest_from_python(result, Leaves::values);
  };
  return without_gil([&] { return federated::map(call, arguments, {.threads = threads}); });
}

auto on_placed_value(Value (*aggregate)(const Value&)) {
  return [aggregate](nb::handle value) {
    const Value& placed = placed_value(value);
    return without_gil([&] { return aggregate(placed); });
  };
}

void bind_placed_values(nb::module_& m) {
  nb::enum_<federated::Placement>(m, "Placement")
      .value("SERVER", federated::Placement::server)
      .value("CLIENTS", federated::Placement::clients);
  nb::class_<Value>(m, "Value", "One nest of tensors at the server, or one at each client.")
      .def_prop_ro("placement", &Value::placement)
      .def_prop_ro(
          "value", [](const Value& self) -> Any { return nest_to_python(self.value()); },
          "What the server has.")
      .def_prop_ro("clients", &Value::clients, "The ids of those that have a value.")
      .def_prop_ro(
          "failures",
          [](const Value& self) -> nb::typed<nb::dict, int, nb::str> {
            return failures_to_python(self.failures());
          },
          "For each client that was dropped on the way to this value, why.")
      .def("__getitem__", nb::overload_cast<std::size_t>(&Value::at, nb::const_), "index"_a,
           "That part of each nest, at the same place.")
      .def("__getitem__", nb::overload_cast<const std::string&>(&Value::at, nb::const_), "key"_a)
      .def("__iter__",
           [](const Value& /*self*/) {
             throw DTypeError("A placed value cannot be unpacked. Index it: `value[0]`.");
           })
      .def("__repr__", [](const Value& self) {
        if (self.placement() == federated::Placement::server)
          return "<" + to_string(self.value()) + " at the server>";
        const std::size_t count = self.clients().size();
        return "<a value at " + (count > 0 ? std::to_string(count) : "all") + " clients>";
      });

  m.def(
      "at_server",
      [](nb::handle value) {
        return federated::at_server(nest_from_python(value, Leaves::values));
      },
      "value"_a.none(), "Places a value at the server. Variables are read now.");
  m.def("at_clients", value_at_clients, "values"_a, "clients"_a = nb::none(),
        "Places one value at each client: from a list, a dict by id, or a function of the id. That "
        "is called when a value is needed, for `clients`: their ids or their number.");
  m.def("broadcast", on_placed_value(federated::broadcast), "value"_a,
        "The server's value, at every client.");
  m.def("map", map_values, "fn"_a, "values"_a, "threads"_a = nb::none(),
        "Calls `fn(*values)` where the values are. Each client has its own copy of every variable. "
        "One that raises or returns NaN is dropped with a warning.");
  m.def("sum", on_placed_value(federated::sum), "value"_a,
        "The sum over the clients, at the server.");
  m.def("collect", on_placed_value(federated::collect), "value"_a,
        "A list of the clients' values, at the server.");
  m.def(
      "mean",
      [](nb::handle value, nb::handle weight) {
        const Value& placed = placed_value(value);
        const auto weights = weight.is_none() ? std::nullopt : std::optional(placed_value(weight));
        return without_gil([&] { return federated::mean(placed, weights); });
      },
      "value"_a, "weight"_a = nb::none(), "The weighted mean over the clients, at the server.");
}

void bind_partitions(nb::module_& m) {
  m.def("iid_partition", federated::iid_partition, "examples"_a, "clients"_a, "seed"_a = 0,
        "The numbers of each client's examples, at random.");
  m.def(
      "shard_partition",
      [](Like<Tensor> labels, std::int64_t clients, std::int64_t shards, std::int64_t seed) {
        return federated::shard_partition(*labels, clients, shards, seed);
      },
      "labels"_a, "clients"_a, "shards_per_client"_a = 2, "seed"_a = 0,
      "The same, in shards of examples sorted by label, so that a client sees few classes.");
  m.def(
      "dirichlet_partition",
      [](Like<Tensor> labels, std::int64_t clients, double alpha, std::int64_t seed) {
        return federated::dirichlet_partition(*labels, clients, alpha, seed);
      },
      "labels"_a, "clients"_a, "alpha"_a, "seed"_a = 0,
      "The same, with each class in Dirichlet proportions. A small `alpha` gives it to few "
      "clients.");
  m.def("sample_clients", federated::sample_clients, "clients"_a, "count"_a, "seed"_a, "round"_a,
        "`count` different ids below `clients`, which depend only on the arguments.");
}

Batch arrays_of_client(nb::handle data) {
  if (!is_list_or_tuple(data)) {
    throw_expected("a dataset of batches, or a tuple (x, y) of arrays", data);
  }
  std::vector<Nest> parts;
  for (const nb::handle part : data) parts.push_back(arrays_from_python(part, float32));
  return Batch::unpack(Nest::list(std::move(parts)));
}

Examples examples_of_client(nb::handle data) {
  if (is_dataset(data)) return dataset_from_python(data);
  const Batch batch = arrays_of_client(data);
  return {batch.x, batch.y, batch.sample_weight};
}

Any examples_to_python(const Examples& examples) {
  if (const auto* dataset = std::get_if<data::Dataset>(&examples.source()))
    return dataset_to_python(*dataset);
  const auto& batch = std::get<Batch>(examples.source());
  return batch.y.is_none() ? nb::make_tuple(nest_to_python(batch.x))
                           : nb::tuple(nest_to_python(batch.pack()));
}

void bind_client_data(nb::module_& m) {
  nb::class_<ClientData>(
      m, "ClientData",
      "The examples of each client: a tuple (x, y) of arrays, or a dataset of batches.")
      .def(
          "__init__",
          [](ClientData* self, const nb::iterable& clients) {
            std::vector<Examples> all;
            for (const nb::handle data : clients) all.push_back(examples_of_client(data));
            new (self) ClientData(std::move(all));
          },
          "clients"_a)
      .def_static(
          "from_partition",
          [](nb::handle data, const nb::iterable& partition) {
            federated::Partition rows;
            for (const nb::handle own : partition) rows.push_back(from_python<Ints>(own));
            return ClientData(arrays_of_client(data), std::move(rows));
          },
          "data"_a, "partition"_a,
          "Each client has some rows of the arrays `data`, copied only while it runs.")
      .def_static(
          "from_function",
          [](std::int64_t clients, const nb::callable& load) {
            return ClientData(clients, [held = PythonValue::strong(load)](std::int64_t client) {
              const HeldGil gil;
              return examples_of_client(held->object()(client));
            });
          },
          "clients"_a, "load"_a, "`load(client)` is called each time that a client runs.")
      .def("__len__", &ClientData::size)
      .def(
          "__getitem__",
          [](const ClientData& self, std::int64_t client) {
            return examples_to_python(without_gil([&] { return self.examples(client); }));
          },
          "client"_a);
}

ClientData client_data_from_python(nb::handle clients) {
  return nb::cast<ClientData>(
      nb::isinstance<ClientData>(clients) ? nb::borrow(clients) : nb::type<ClientData>()(clients));
}

void bind_averaging(nb::module_& m) {
  nb::class_<FederatedAveraging, Module>(
      m, "FederatedAveraging", module_slots(/*with_refs=*/true),
      "Federated averaging of a compiled model, which holds the server's weights.")
      .def(
          "__init__",
          [](FederatedAveraging* self, Model& model, nb::handle clients,
             nb::handle client_optimizer, nb::handle server_optimizer,
             OptionalInt clients_per_round, std::int64_t local_epochs, std::int64_t batch_size,
             double proximal_strength, OptionalInt seed, std::optional<int> threads) {
            new (self) FederatedAveraging(
                model, client_data_from_python(clients),
                {optimizer_from_python(client_optimizer), optimizer_from_python(server_optimizer),
                 clients_per_round, local_epochs, batch_size, proximal_strength, seed, threads});
          },
          "model"_a, "clients"_a, nb::kw_only(), "client_optimizer"_a = nb::none(),
          "server_optimizer"_a = nb::none(), "clients_per_round"_a = nb::none(),
          "local_epochs"_a = 1, "batch_size"_a = 32, "proximal_strength"_a = 0.0,
          "seed"_a = nb::none(), "threads"_a = nb::none())
      .def(
          "next_round",
          [](FederatedAveraging& self, const std::optional<std::filesystem::path>& folder) {
            return round_to_python(without_gil([&] { return self.next_round(folder); }));
          },
          "save_models_to"_a = nb::none(),
          "Trains the round's clients and updates the model. A folder gets each client's weights "
          "and the server's.")
      .def(
          "evaluate",
          [](FederatedAveraging& self, nb::handle clients) {
            const ClientData data = client_data_from_python(clients);
            return round_to_python(without_gil([&] { return self.evaluate(data); }));
          },
          "clients"_a, "The model's metrics on each of `clients`, and on all together.")
      .def_prop_ro("round", &FederatedAveraging::round, "How many have been completed.")
      .def_prop_ro(
          "model",
          [](const FederatedAveraging& self) -> Any { return module_to_python(self.model()); })
      .def_prop_ro("server_optimizer", [](const FederatedAveraging& self) -> Any {
        return module_to_python(self.server_optimizer());
      });
}

}  // namespace

void bind_federated(nb::module_ m) {
  bind_placed_values(m);
  bind_partitions(m);
  bind_client_data(m);
  bind_averaging(m);
}

}  // namespace tideflow::python
