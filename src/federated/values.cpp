#include "tideflow/federated/values.h"

#include <numeric>
#include <set>
#include <utility>

#include "data/nest_leaves.h"
#include "federated/result_store.h"
#include "federated/value_impl.h"
#include "runtime/apply.h"

namespace tideflow::federated {
namespace {

template <class Key>
Value part_of_value(const Value& whole, const Key& key) {
  Value::Impl part = whole.impl();
  part.stored = [whole, key](std::size_t position) {
    const Nest nest = whole.impl().stored(position);
    return nest.at(key);
  };
  return Value(std::make_shared<const Value::Impl>(std::move(part)));
}

}  // namespace

Nest with_variables_read(const Nest& nest) {
  return data::map_leaves(nest, [](const Nest& leaf) -> Nest {
    const auto* variable = std::get_if<Variable>(&leaf.static_value());
    return variable != nullptr ? Nest(variable->value()) : leaf;
  });
}

Nest Value::Impl::read(std::size_t position) const { return ResultStore::loaded(stored(position)); }

cpu::Range positions_of_worker(std::size_t clients, const distribute::Job* job) {
  const auto count = static_cast<std::int64_t>(clients);
  return job != nullptr ? cpu::share(count, job->rank(), job->size()) : cpu::Range{0, count};
}

Value::Impl joint_layout(std::string_view op, const std::vector<Value>& values) {
  Value::Impl layout{.placement = Placement::clients};
  for (const Value& value : values) {
    const Value::Impl& own = value.impl();
    if (own.placement == Placement::server) {
      fail<ValueError>(
          op, "it needs values at the clients, but one is at the server. Broadcast it first.");
    }
    if (!own.is_per_client()) continue;
    if (layout.is_per_client() && layout.clients != own.clients) {
      fail<ValueError>(op, "its values are at different clients: {} of them, and {}.",
                       layout.clients.size(), own.clients.size());
    }
    layout.clients = own.clients;
    layout.failures.insert(own.failures.begin(), own.failures.end());
    if (own.job != nullptr) layout.job = own.job;
  }
  if (layout.is_per_client()) return layout;
  fail<ValueError>(
      op,
      "a broadcast does not say which clients there are. Give it a value from `at_clients` too.");
}

Placement Value::placement() const { return impl_->placement; }

Nest Value::value() const {
  if (placement() == Placement::server) return impl_->read(0);
  throw ValueError(
      "The value is at the clients. Bring it to the server with `mean`, `sum` or `collect`.");
}

Ints Value::clients() const {
  Ints left;
  for (std::size_t position = 0; position < impl_->clients.size(); ++position) {
    if (!impl_->failures.contains(position)) left.push_back(impl_->clients[position]);
  }
  return left;
}

std::vector<Failure> Value::failures() const {
  std::vector<Failure> failures;
  failures.reserve(impl_->failures.size());
  for (const auto& [position, reason] : impl_->failures)
    failures.push_back({impl_->clients[position], reason});
  return failures;
}

Value Value::at(std::size_t index) const { return part_of_value(*this, index); }

Value Value::at(const std::string& key) const { return part_of_value(*this, key); }

Value at_server(const Nest& value) {
  return Value(std::make_shared<const Value::Impl>(
      Value::Impl{.stored = [read = with_variables_read(value)](std::size_t) { return read; }}));
}

Value at_clients(std::vector<Nest> values) {
  Ints clients(values.size());
  std::iota(clients.begin(), clients.end(), 0);
  for (Nest& value : values) value = with_variables_read(value);
  return at_clients(std::move(clients),
                    [values = std::move(values)](std::int64_t client) { return values[client]; });
}

Value at_clients(Ints clients, std::function<Nest(std::int64_t)> make) {
  if (clients.empty()) fail<ValueError>("at_clients", "there must be a client.");
  std::set<std::int64_t> seen;
  for (const std::int64_t client : clients) {
    if (!seen.insert(client).second)
      fail<ValueError>("at_clients", "client {} is listed twice.", client);
  }
  auto stored = [clients, make = std::move(make)](std::size_t position) {
    return make(clients[position]);
  };
  return Value(std::make_shared<const Value::Impl>(Value::Impl{.placement = Placement::clients,
                                                               .clients = std::move(clients),
                                                               .stored = std::move(stored)}));
}

Value broadcast(const Value& value) {
  if (value.placement() != Placement::server) {
    fail<ValueError>("broadcast", "it takes a value at the server, but this is at the clients.");
  }
  Value::Impl everywhere = value.impl();
  everywhere.placement = Placement::clients;
  return Value(std::make_shared<const Value::Impl>(std::move(everywhere)));
}

}  // namespace tideflow::federated
