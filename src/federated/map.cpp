// Running a function at each client, and dropping those that fail.
#include <algorithm>
#include <cmath>
#include <exception>
#include <mutex>
#include <utility>

#include "data/nest_leaves.h"
#include "data/randomness.h"
#include "distribute/messages.h"
#include "federated/client_threads.h"
#include "federated/result_store.h"
#include "federated/value_impl.h"
#include "graph/resources.h"
#include "ops/random_keys.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/context.h"
#include "train/argument_checks.h"

namespace tideflow::federated {
namespace {

constexpr std::string_view kMap = "federated.map";

using Reasons = std::map<std::size_t, std::string>;

/// Throws NumericsError for a number that would spoil every sum.
void require_finite_result(const Nest& result) {
  const auto is_sound_tensor = [](const Tensor& x) {
    return !is_floating(x.dtype()) || reduce_all(is_finite(x)).item<bool>();
  };
  const auto is_sound_number = [](const Nest& leaf) {
    const auto* number = std::get_if<double>(&leaf.static_value());
    return number == nullptr || std::isfinite(*number);
  };
  if (std::ranges::all_of(result.flatten(), is_sound_tensor) &&
      std::ranges::all_of(data::leaves_of(result), is_sound_number)) {
    return;
  }
  throw NumericsError("it returned a NaN or an infinity.");
}

/// A host's message may begin with a traceback, whose lines are indented.
std::string without_traceback(std::string_view message) {
  if (!message.starts_with("Traceback")) return std::string(message);
  do {
    message.remove_prefix(std::min(message.find('\n'), message.size() - 1) + 1);
  } while (message.starts_with(' '));
  return std::string(message);
}

/// The chief's. Throws ValueError if the workers differ in their clients.
std::int64_t seed_for_clients(const Value::Impl& layout) {
  const std::int64_t seed = draw_seed();
  if (layout.job == nullptr) return seed;
  std::int64_t digest = 0;
  for (const std::int64_t client : layout.clients) digest = data::draw_at(digest, client);
  const std::vector<Arrays> said =
      layout.job->exchange("starting its clients", {scalar_array(seed), scalar_array(digest)});
  for (std::size_t worker = 1; worker < said.size(); ++worker) {
    if (identical(said[worker][1], said[0][1])) continue;
    fail<ValueError>(kMap,
                     "workers 0 and {} name different clients. All must name them all, as "
                     "`sample_clients` does for one seed.",
                     worker);
  }
  return distribute::number_in(said[0][0]);
}

Reasons reasons_of_all_workers(distribute::Job& job, const Reasons& own) {
  Arrays message;
  for (const auto& [position, reason] : own) {
    message.insert(message.end(),
                   {scalar_array<std::int64_t>(position), distribute::text_array(reason)});
  }
  Reasons all;
  for (const Arrays& said : job.exchange("reporting on its clients", message)) {
    for (std::size_t i = 0; i < said.size(); i += 2)
      all[distribute::number_in(said[i])] = distribute::text_in(said[i + 1]);
  }
  return all;
}

void warn_of_dropped(const Ints& clients, const Reasons& reasons) {
  constexpr std::size_t kMostListed = 5;
  std::string lines;
  std::size_t listed = 0;
  for (const auto& [position, reason] : reasons) {
    if (listed++ < kMostListed)
      lines += fmt::format("\n  client {}: {}", clients[position], reason);
  }
  warn(fmt::format("{} of {} clients {} dropped:{}{}", reasons.size(), clients.size(),
                   reasons.size() == 1 ? "is" : "are", lines,
                   listed > kMostListed ? "\n  ..." : ""));
}

Nest arguments_at(const std::vector<Value>& arguments, std::size_t position) {
  std::vector<Nest> items;
  items.reserve(arguments.size());
  for (const Value& argument : arguments) items.push_back(argument.impl().read(position));
  return Nest::list(std::move(items));
}

/// What this process's clients have given.
struct Outcomes {
  std::mutex mutex;
  std::map<std::size_t, Nest> results;
  Reasons reasons;
  /// That of the lowest position, unless that client only returned NaN.
  std::exception_ptr first_exception;
};

void run_own_clients(const std::function<Nest(const Nest&)>& function,
                     const std::vector<Value>& arguments, const Value::Impl& layout, int threads,
                     Outcomes& outcomes) {
  const std::int64_t seed = seed_for_clients(layout);
  ResultStore store;
  const auto run_client = [&](std::size_t position) {
    if (layout.failures.contains(position)) return;
    ThreadState& state = thread_state();
    state.client_start = next_id();
    state.client_seed = data::draw_at(seed, layout.clients[position]);
    random::set_seed(state.client_seed);
    Nest result;
    bool has_returned = false;
    try {
      result = function(arguments_at(arguments, position));
      has_returned = true;
      result = with_variables_read(result);  // Only the client sees its own copies.
      require_finite_result(result);
    } catch (const std::exception& error) {
      std::string reason = without_traceback(error.what());
      std::exception_ptr thrown = has_returned ? nullptr : std::current_exception();
      const std::scoped_lock lock(outcomes.mutex);
      outcomes.reasons[position] = std::move(reason);
      // The one that this replaces may belong to a host, and is freed after the lock.
      if (outcomes.reasons.begin()->first == position) std::swap(outcomes.first_exception, thrown);
      return;
    }
    result = store.keep(result);
    const std::scoped_lock lock(outcomes.mutex);
    outcomes.results[position] = std::move(result);
  };
  run_as_clients(positions_of_worker(layout.clients.size(), layout.job), threads, run_client);
}

}  // namespace

Value map(const std::function<Nest(const Nest&)>& function, const std::vector<Value>& arguments,
          const MapOptions& options) {
  if (!executing_eagerly())
    fail<StateError>(kMap, "it cannot be traced. Compile the function that it runs.");
  if (arguments.empty()) fail<ValueError>(kMap, "it needs a value, to say where to run.");
  const int threads = options.threads.value_or(num_threads());
  require_at_least(kMap, "threads", threads);
  if (std::ranges::all_of(arguments,
                          [](const Value& x) { return x.placement() == Placement::server; })) {
    return at_server(function(arguments_at(arguments, 0)));
  }
  if (graph::VariableView::present() != nullptr)
    fail<StateError>(kMap, "a client or a replica cannot have clients of its own.");

  const EagerScope unrecorded;
  Value::Impl mapped = joint_layout(kMap, arguments);
  if (mapped.job == nullptr) mapped.job = options.strategy.job();
  const auto outcomes = std::make_shared<Outcomes>();
  distribute::reporting_failure(
      mapped.job, [&] { run_own_clients(function, arguments, mapped, threads, *outcomes); });
  const std::exception_ptr first_exception = std::exchange(outcomes->first_exception, nullptr);
  const Reasons reasons = mapped.job != nullptr
                              ? reasons_of_all_workers(*mapped.job, outcomes->reasons)
                              : outcomes->reasons;
  mapped.failures.insert(reasons.begin(), reasons.end());

  if (mapped.failures.size() == mapped.clients.size()) {
    // Workers must all throw alike, and only one has the exception itself.
    if (first_exception && mapped.job == nullptr) std::rethrow_exception(first_exception);
    const auto& [position, reason] = *mapped.failures.begin();
    fail<ValueError>(kMap, "every client has failed. Client {}: {}", mapped.clients[position],
                     reason);
  }
  if (!reasons.empty() && (mapped.job == nullptr || mapped.job->rank() == 0))
    warn_of_dropped(mapped.clients, reasons);
  mapped.stored = [outcomes](std::size_t position) { return outcomes->results.at(position); };
  return Value(std::make_shared<const Value::Impl>(std::move(mapped)));
}

}  // namespace tideflow::federated
