// Replicas on the threads of one process.
#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "core/dispatch.h"
#include "core/interrupt.h"
#include "cpu/threads.h"
#include "distribute/running_replica.h"
#include "distribute/team.h"
#include "ops/random_keys.h"
#include "summary/settings.h"

namespace tideflow::distribute {
namespace {

/// What the replicas of one call have in common.
struct Commons {
  explicit Commons(int size) : team(size) {}

  Team team;
  /// Guards the rest.
  std::mutex mutex;
  std::map<Replica::StreamId, Arrays> keys;
  std::vector<std::shared_ptr<Variable::State>> variables;
};

class ThreadReplica final : public RunningReplica {
 public:
  ThreadReplica(int id, const LocalRows& rows, Commons& commons)
      : RunningReplica(id, rows, VariableCopies::Of::all), commons_(commons) {}

  Array shared_key(const StreamId& stream, const std::function<Array()>& take) override {
    const std::scoped_lock lock(commons_.mutex);
    Arrays& keys = commons_.keys[stream];
    std::size_t& taken = keys_taken_[stream];
    if (taken == keys.size()) keys.push_back(take());
    return keys[taken++];
  }

  void run_beside_others(const std::function<void()>& program) override {
    const bool had_turn = commons_.team.give_turn(id());
    program();
    if (had_turn) commons_.team.take_turn(id());
  }

  std::vector<Arrays> exchange(std::string_view purpose, const Arrays& own) override {
    return commons_.team.exchange(id(), purpose, own);
  }

  std::int64_t start_sum(Array values) override {
    open_sums_[sums_begun_] = std::move(values);
    return sums_begun_++;
  }

  /// Each replica adds up one stretch of the elements, in the buffer of the first.
  Array finish_sum(std::int64_t ticket) override {
    constexpr std::string_view kPurpose = "summing gradients";
    const std::vector<Arrays> parts = exchange(kPurpose, {open_sums_.extract(ticket).mapped()});
    Array total = parts[0][0];
    const cpu::Range own = cpu::share(total.size(), id(), static_cast<int>(parts.size()));
    dispatch_floating(total.dtype(), [&]<class T>() {
      T* sums = total.mutable_values<T>().data();
      for (std::size_t other = 1; other < parts.size(); ++other) {
        const T* terms = parts[other][0].values<T>().data();
        for (std::int64_t i = own.begin; i < own.end; ++i) sums[i] += terms[i];
      }
    });
    exchange(kPurpose, {});
    return total;
  }

 private:
  std::int64_t id_of(Variable::State& variable) override {
    const std::scoped_lock lock(commons_.mutex);
    auto& known = commons_.variables;
    const auto id = std::ranges::find(known, variable.shared_from_this()) - known.begin();
    if (id == std::ssize(known)) known.push_back(variable.shared_from_this());
    return id;
  }
  std::shared_ptr<Variable::State> variable_with(std::int64_t id) override {
    const std::scoped_lock lock(commons_.mutex);
    return commons_.variables[id];
  }

  Commons& commons_;
  std::map<StreamId, std::size_t> keys_taken_;
  std::map<std::int64_t, Array> open_sums_;
  std::int64_t sums_begun_ = 0;
};

/// The settings of the calling thread that code on a replica would see if it ran there.
class CallersSettings {
 public:
  void adopt() const {
    ThreadState& own = thread_state();
    own.scope = state_.scope;
    own.training = state_.training;
    own.check_numerics = state_.check_numerics;
    streams_.adopt();
    summary::ambient_settings() = summaries_;
  }

 private:
  ThreadState state_ = thread_state();
  CurrentStreams streams_;
  summary::Settings summaries_ = summary::ambient_settings();
};

/// A variable takes the first replica's value. The others keep theirs for the next run, as workers
/// do, unless they are sure to be the same.
void commit_changes(const std::vector<RunningReplica::Changes>& changes) {
  std::map<std::shared_ptr<Variable::State>, Arrays> differing;
  for (std::size_t replica = 0; replica < changes.size(); ++replica) {
    for (const auto& [variable, value] : changes[replica]) {
      if (variable->is_optimized || variable->aggregation != Aggregation::first_replica) {
        if (replica == 0) variable->store(value);
        continue;
      }
      Arrays& values = differing[variable];
      while (values.size() < changes.size())
        values.push_back(variable->value_on_replica(values.size()));
      values[replica] = value;
    }
  }
  for (auto& [variable, values] : differing) {
    variable->store(values[0]);
    variable->by_replica = std::move(values);
  }
}

}  // namespace

void run_as_threads(const LocalRows& rows, const ReplicaWork& work) {
  const int count = static_cast<int>(rows.size());
  const int threads_each = std::max(cpu::thread_count() / count, 1);
  Commons commons(count);
  Team& team = commons.team;
  std::vector<RunningReplica::Changes> changes(count);
  const auto serve = [&](int id) noexcept {
    try {
      const CancellationScope cancellable(team.has_failed());
      const cpu::ThreadShare share(threads_each);
      const Override<std::size_t> lane(thread_state().lane, id);
      ThreadReplica replica(id, rows, commons);
      team.take_turn(id);
      work(id);
      changes[id] = replica.finish();
      team.give_turn(id);
    } catch (...) {
      team.fail(std::current_exception());
    }
  };

  const CallersSettings settings;
  std::vector<std::thread> others;
  try {
    for (int id = 1; id < count; ++id) {
      others.emplace_back([&, id] {
        settings.adopt();
        serve(id);
      });
    }
    serve(0);
  } catch (...) {
    team.fail(std::current_exception());
  }
  for (std::thread& thread : others) thread.join();
  team.throw_if_failed();
  commit_changes(changes);
}

}  // namespace tideflow::distribute
