// Where random keys come from. Taking one is a host call, so a graph keeps its draws in order, and
// finds the calling thread's stream each time that it runs.
#include <limits>
#include <mutex>
#include <random>
#include <unordered_map>
#include <utility>

#include "ops/random_keys.h"
#include "runtime/apply.h"
#include "runtime/open_graph.h"
#include "runtime/replica.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

/// A stream's state is also its next key.
struct Key {
  std::int64_t seed = 0;
  std::int64_t counter = 0;

  Array array() const {
    Array array({{2}, int64});
    array.mutable_values<std::int64_t>()[0] = seed;
    array.mutable_values<std::int64_t>()[1] = counter;
    return array;
  }

  Key advance() {
    const Key taken = *this;
    counter = static_cast<std::int64_t>(static_cast<std::uint64_t>(counter) + 1);
    return taken;
  }
};

}  // namespace

struct DefaultStreams {
  std::optional<std::int64_t> seed;
  std::mutex mutex;
  std::optional<Key> main;
  std::unordered_map<std::int64_t, Key> by_op_seed;
};

std::shared_ptr<DefaultStreams> make_default_streams(std::optional<std::int64_t> seed) {
  auto streams = std::make_shared<DefaultStreams>();
  streams->seed = seed;
  return streams;
}

std::shared_ptr<DefaultStreams>& borrowed_streams() {
  thread_local std::shared_ptr<DefaultStreams> streams;
  return streams;
}

namespace {

thread_local std::shared_ptr<DefaultStreams> own_streams = make_default_streams(std::nullopt);
thread_local const RandomScope* innermost_scope = nullptr;

std::int64_t seed_from_system() {
  std::random_device device;
  return std::uniform_int_distribution<std::int64_t>()(device);
}

/// A seed whose stream is unrelated to those of `a` and `b`. Philox does the scrambling, so the
/// result only has to differ for different small arguments; the factors are large and odd.
std::int64_t mix(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(a * 0x9E3779B97F4A7C15U + (b + 1) * 0xD1B54A32D192ED03U);
}

Key take_key(graph::VariableResource& variable) {
  const std::scoped_lock lock(variable.mutex());
  Array& value = variable.locked_value();
  Key state = {value.values<std::int64_t>()[0], value.values<std::int64_t>()[1]};
  const Key key = state.advance();
  value = state.array();
  return key;
}

Key take_key(graph::VariableResource& stream, std::optional<std::int64_t> op_seed) {
  Key key = take_key(stream);
  if (op_seed) key.seed = mix(key.seed, *op_seed);
  return key;
}

const std::shared_ptr<DefaultStreams>& default_streams() {
  return borrowed_streams() ? borrowed_streams() : own_streams;
}

Key take_default_key(std::optional<std::int64_t> op_seed) {
  DefaultStreams& streams = *default_streams();
  const std::scoped_lock lock(streams.mutex);
  if (op_seed) {
    const Key first = {.seed = mix(streams.seed.value_or(0), *op_seed)};
    return streams.by_op_seed.try_emplace(*op_seed, first).first->second.advance();
  }
  if (!streams.main) streams.main = {.seed = streams.seed ? *streams.seed : seed_from_system()};
  return streams.main->advance();
}

/// `stream` is null for the thread's default streams.
Array next_key_of(const std::shared_ptr<Variable::State>& stream,
                  std::optional<std::int64_t> op_seed) {
  const auto take = [&] {
    return (stream ? take_key(*stream, op_seed) : take_default_key(op_seed)).array();
  };
  Replica* replica = thread_state().replica;
  if (replica == nullptr) return take();
  const SharedState shared;
  if (stream) return replica->shared_key({stream, op_seed}, take);
  return replica->shared_key({default_streams(), op_seed}, take);
}

Array with_replica_rows(const Array& key) {
  const Replica* replica = thread_state().replica;
  const ReplicaRows rows = replica != nullptr ? replica->rows() : ReplicaRows();
  const std::span<const std::int64_t> words = key.values<std::int64_t>();
  return constant({words[0], words[1], rows.first, rows.count}, kKeyWithRows.shape).array();
}

Tensor key_from(const RandomStream* stream, std::optional<std::int64_t> op_seed,
                bool with_rows = false) {
  graph::Attrs recipe;
  if (with_rows) recipe.set("rows", true);
  if (stream != nullptr) recipe.set("variable", stream->state().state());
  if (op_seed) recipe.set("seed", *op_seed);
  return take_random_key(recipe);
}

}  // namespace

Tensor take_random_key(const graph::Attrs& recipe) {
  const TensorSpec key_spec{{2}, int64};
  const bool has_stream = recipe.contains("variable");
  if (has_stream) graph::variable_of(recipe).require_assignable(key_spec);
  const auto seed = recipe.contains("seed") ? std::optional(recipe.integer("seed")) : std::nullopt;
  const bool with_rows = recipe.contains("rows");
  auto body = [own = has_stream ? variable_from(recipe).state() : nullptr, seed,
               with_rows](const Arrays& /*none*/) -> Arrays {
    const bool is_scoped = !own && innermost_scope != nullptr;
    const Array key =
        next_key_of(is_scoped ? innermost_scope->stream().state().state() : own, seed);
    return {with_rows ? with_replica_rows(key) : key};
  };
  return call_host({"next_random_key",
                    {with_rows ? kKeyWithRows : key_spec},
                    graph::VariableAccess::draws,
                    std::move(body),
                    recipe},
                   {})[0];
}

CurrentStreams::CurrentStreams() : scope_(innermost_scope), defaults_(default_streams()) {}

void CurrentStreams::adopt() const {
  innermost_scope = scope_;
  borrowed_streams() = defaults_;
}

RandomStream::RandomStream(std::int64_t seed)
    : state_(Tensor(Key{.seed = seed}.array()), {.name = "random_stream", .trainable = false}) {
  state_.state()->counts_draws = true;
}

std::int64_t draw_seed(const RandomSource& source) {
  const EagerScope eager;
  const random::UniformOptions any{.maxval = std::numeric_limits<std::int64_t>::max(),
                                   .dtype = int64};
  return random::stateless_uniform({}, source.next_key(), any).item<std::int64_t>();
}

RandomStream RandomStream::split_from_current() { return RandomStream(draw_seed()); }

Tensor RandomStream::next_key() const { return key_from(this, std::nullopt); }

void RandomStream::reset(std::int64_t seed) const {
  auto body = [state = state_.state(), seed](const Arrays& /*none*/) {
    state->store(Key{.seed = seed}.array());
    return Arrays();
  };
  call_host({"reset_random_stream", {}, graph::VariableAccess::writes, std::move(body)}, {});
}

RandomScope::RandomScope(RandomStream stream)
    : stream_(std::move(stream)),
      traced_(!executing_eagerly()),
      outer_(std::exchange(innermost_scope, this)) {}

RandomScope::~RandomScope() { innermost_scope = outer_; }

const RandomStream* RandomSource::known_stream() const {
  if (stream_) return &*stream_;
  // A scope inside the traced code will be gone when the graph runs.
  const bool is_traced = innermost_scope != nullptr && innermost_scope->traced_;
  return is_traced ? &innermost_scope->stream_ : nullptr;
}

Tensor RandomSource::next_key() const { return key_from(known_stream(), seed_); }

Tensor RandomSource::next_key_for_rows() const {
  return key_from(known_stream(), seed_, thread_state().replication.count > 1);
}

void random::set_seed(std::optional<std::int64_t> seed) {
  if (OpenGraph* graph = OpenGraph::being_built()) graph->seed = seed;
  const OutsideGraph outside;
  auto body = [seed](const Arrays& /*none*/) {
    own_streams = make_default_streams(seed);
    return Arrays();
  };
  call_host({"set_seed", {}, graph::VariableAccess::writes, std::move(body)}, {});
}

}  // namespace tideflow
