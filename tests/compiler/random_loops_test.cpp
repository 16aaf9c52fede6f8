// Random programs with loops and branches must give the values, gradients and variables of their
// unrolled, eager versions. TIDEFLOW_LOOP_SEEDS=1000-5000 tries other and more programs.

#include <cstdlib>
#include <iostream>
#include <random>
#include <sstream>
#include <string>

#include "loop_machine_blocks.h"
#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr unsigned kUsualSeeds = 8;
#else
constexpr unsigned kUsualSeeds = 64;
#endif

enum class Way : std::uint8_t { unrolled, eager, tape_inside, tape_outside };

struct LoopCase {
  std::vector<Command> commands;
  int steps = 0;
  int batch = 0;
  int width = 0;
  int depth = 0;
  int threads = 1;
  bool is_regular = false;
  DType dtype = float64;
  bool has_unknown_sizes = false;
  bool takes_second_derivative = false;
};

/// Each program uses only some of the actions, so that rare ones meet, and so that many bodies are
/// plain enough for every pass.
std::vector<Command> random_commands(std::mt19937& bits, unsigned most) {
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(bits() % limit); };
  const auto block = static_cast<unsigned>(Action::while_loop);
  std::vector<Action> actions = {Action::product, Action::two_products, Action::gates};
  const unsigned rarity = 2 + below(8);
  for (unsigned action = 0; action <= static_cast<unsigned>(Action::recompute); ++action) {
    if (below(action < block ? rarity : 2) == 0) actions.push_back(static_cast<Action>(action));
  }
  std::vector<Command> commands(2 + below(most));
  for (Command& command : commands) {
    command = {actions[below(actions.size())], below(1U << 16U), below(1U << 16U), below(1U << 16U),
               1 + below(8)};
  }
  commands[below(2)].action = static_cast<Action>(block + below(2));
  return commands;
}

LoopCase random_case(unsigned seed) {
  std::mt19937 bits(seed);
  const auto one_of = [&](std::initializer_list<int> choices) {
    return choices.begin()[bits() % choices.size()];
  };
  // The batch split and the passes that merge steps leave small loops alone.
  const bool is_large = seed % 4 == 3;
  LoopCase test = {.commands = random_commands(bits, is_large ? 8 : 14),
                   .steps = is_large ? one_of({6, 9, 16}) : one_of({0, 1, 2, 3, 3, 4, 5}),
                   .batch = is_large ? one_of({1, 17, 32, 50}) : one_of({1, 2, 3, 5}),
                   .width = is_large ? one_of({32, 50, 67}) : one_of({2, 3, 5, 8}),
                   .depth = is_large ? one_of({1, 2}) : 3,
                   .threads = is_large ? one_of({1, 3, 3}) : one_of({1, 3}),
                   .is_regular = is_large && bits() % 8 != 0,
                   .dtype = one_of({0, 0, int{is_large}, 1}) == 0 ? float64 : float32,
                   .has_unknown_sizes = bits() % 3 == 0,
                   .takes_second_derivative = bits() % 4 == 0};
  if (is_large && seed < kUsualSeeds) {  // Just large enough, so that the usual run is quick.
    test.steps = 9;
    test.batch = 32;
    test.width = 32;
    test.depth = 1;
  }
  return test;
}

/// One way of running a case, with variables of its own.
class LoopRun {
 public:
  LoopRun(const LoopCase& test, Way way)
      : test_(test),
        way_(way),
        captured_(weights({test.width, test.width}, 0)),
        variables_{Variable(weights({test.width, test.width}, 1)),
                   Variable(weights({2 * test.width, 2 * test.width}, 2)),
                   Variable(weights({test.width}, 3))} {}

  /// The results and gradients of two calls in a row, and the variables after each.
  Tensors outcome() const {
    random::set_seed(1);
    const Function compiled = compile();
    Tensors outcome;
    for (const int call : {0, 1}) {
      const Tensors given = inputs(call);
      const auto run = [&](const Tensors& xs) { return compiled(xs).flatten(); };
      const Tensors results = way_ == Way::tape_inside    ? run(given)
                              : way_ == Way::tape_outside ? with_gradients(run, given)
                                                          : step(given);
      outcome.insert(outcome.end(), results.begin(), results.end());
      outcome.insert(outcome.end(), variables_.begin(), variables_.end());
    }
    return outcome;
  }

  std::string graph() const { return compile().graph(inputs(0)); }
  std::string optimized_graph() const { return compile().optimized_graph(inputs(0)); }

 private:
  using Forward = std::function<Tensors(const Tensors&)>;

  Tensor noise(const Dims& shape, int seed) const {
    return random::stateless_normal(shape, constant({seed, 7}), {.dtype = test_.dtype});
  }
  Tensor weights(const Dims& shape, int seed) const {
    return noise(shape, seed) * (0.8 / std::sqrt(shape[0].value()));
  }

  /// Two values, a matrix and a sequence, which have gradients; then masks and ids.
  Tensors inputs(int call) const {
    const int more = test_.has_unknown_sizes ? call : 0;
    const int steps = test_.steps == 0 ? 0 : test_.steps + more;
    const int batch = test_.batch + more;
    const int seed = 10 * (call + 1);
    return {noise({batch, test_.width}, seed),
            noise({batch, test_.width}, seed + 1),
            weights({test_.width, test_.width}, seed + 2),
            noise({steps, batch, test_.width}, seed + 3),
            noise({steps, batch}, seed + 4) > -0.5,
            cast(abs(noise({steps, batch}, seed + 5)) * 100, int32) % test_.width};
  }

  Function compile() const {
    FunctionOptions options;
    if (test_.has_unknown_sizes) {
      const TensorSpec value{{kUnknown, test_.width}, test_.dtype};
      options.input_signature = {value,
                                 value,
                                 {{test_.width, test_.width}, test_.dtype},
                                 {{kUnknown, kUnknown, test_.width}, test_.dtype},
                                 {{kUnknown, kUnknown}, boolean},
                                 {{kUnknown, kUnknown}, int32}};
    }
    const auto body = [this](const Nest& xs) -> Nest {
      return way_ == Way::tape_outside ? forward(xs.flatten()) : step(xs.flatten());
    };
    return Function(body, options);
  }

  /// A loss, and some of the values.
  Tensors forward(const Tensors& xs) const {
    LoopMachine machine{.flow = ControlFlow(way_ == Way::unrolled),
                        .has_steps = test_.steps > 0,
                        .is_regular = test_.is_regular,
                        .depth_left = test_.depth,
                        .values = {xs[0], xs[1]},
                        .sequences = {xs[3]},
                        .masks = xs[4],
                        .ids = xs[5],
                        .matrices = {xs[2], captured_},
                        .kernel = variables_[0],
                        .wide_kernel = variables_[1],
                        .bias = variables_[2]};
    machine.start();
    machine.run(test_.commands);
    Tensors results = {scalar(0, test_.dtype), machine.sequences.back()};
    for (auto i = std::ssize(machine.values) - 1; i >= 2; i -= 3) {
      results[0] += reduce_sum(sin(machine.values[i]));
      results.push_back(machine.values[i]);
    }
    return results;
  }

  Tensors step(const Tensors& xs) const {
    return with_gradients([this](const Tensors& given) { return forward(given); }, xs);
  }

  Tensors with_gradients(const Forward& run, const Tensors& xs) const {
    Tensors sources = {xs[0], xs[1], xs[2], xs[3], captured_};
    const auto watch = [&](GradientTape& tape) {
      for (const Tensor& source : {xs[0], xs[1], xs[2], xs[3], captured_}) tape.watch(source);
    };
    for (const Variable& variable : variables_) sources.push_back(as_source(variable));
    const GradientOptions zeros{.unconnected_gradients = Unconnected::zero};

    std::optional<GradientTape> outer;
    if (test_.takes_second_derivative) watch(outer.emplace());
    GradientTape tape;
    watch(tape);
    Tensors results = run(xs);
    const Tensors gradients = tape.gradient(results[0], sources, zeros);
    results.insert(results.end(), gradients.begin(), gradients.end());
    if (!outer) return results;

    Tensor penalty = results[0];
    for (const Tensor& gradient : gradients) penalty += reduce_mean(square(gradient));
    const Tensors second = outer->gradient(penalty, sources, zeros);
    results.insert(results.end(), second.begin(), second.end());
    return results;
  }

  const LoopCase& test_;
  Way way_;
  Tensor captured_;
  Variables variables_;
};

/// Sums may be reordered, so an error is measured against the largest element of its tensor.
std::string difference(const Tensors& actual, const Tensors& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Tensor elements =
        concat({reshape(abs(expected[i]), {-1}), ones({1}, expected[i].dtype())}, 0);
    const Tensor scale = reduce_max(elements);
    const ::testing::AssertionResult same =
        is_close(actual[i] / scale, expected[i] / scale, scale.dtype() == float64 ? 1e-10 : 1e-3);
    if (!same) return "result " + std::to_string(i) + ": " + same.message();
  }
  return "";
}

/// What goes wrong, if anything.
std::string failure_of(const LoopCase& test, Way way, const Tensors& expected) {
  try {
    return difference(LoopRun(test, way).outcome(), expected);
  } catch (const std::exception& error) {
    return std::string("it throws: ") + error.what();
  }
}

/// Drops commands and settings for as long as the case still fails, and describes what is left.
std::string reduced_failure(LoopCase test, Way way) {
  const auto failure = [&](const LoopCase& tried) {
    return failure_of(tried, way, LoopRun(tried, Way::unrolled).outcome());
  };
  const auto simplify = [&](const std::function<void(LoopCase&)>& change) {
    LoopCase simpler = test;
    change(simpler);
    if (!failure(simpler).empty()) test = simpler;
  };
  simplify([](LoopCase& c) { c.takes_second_derivative = false; });
  simplify([](LoopCase& c) { c.has_unknown_sizes = false; });
  for (auto i = std::ssize(test.commands) - 1; i >= 0; --i) {
    simplify([&](LoopCase& c) { c.commands.erase(c.commands.begin() + i); });
  }

  std::ostringstream text;
  text << failure(test) << "\nsteps " << test.steps << ", batch " << test.batch << ", width "
       << test.width << ", threads " << test.threads << ", " << name_of(test.dtype)
       << (test.has_unknown_sizes ? ", unknown sizes" : "")
       << (test.takes_second_derivative ? ", second derivative" : "") << "\ncommands:";
  for (const Command& c : test.commands) {
    text << " {" << static_cast<int>(c.action) << ", " << c.first << ", " << c.second << ", "
         << c.setting << ", " << c.body_length << "}";
  }
  try {
    text << "\nthe forward graph:\n" << LoopRun(test, Way::tape_outside).graph();
  } catch (const Error&) {
    text << "cannot be traced";
  }
  return text.str();
}

class RandomLoops : public ::testing::TestWithParam<unsigned> {
 protected:
  ~RandomLoops() override { set_num_threads(threads_before_); }

 private:
  int threads_before_ = num_threads();
  /// Random programs drop the results of writes.
  CapturedWarnings warnings_;
};

TEST_P(RandomLoops, EqualTheirUnrolledVersions) {
  const LoopCase test = random_case(GetParam());
  set_num_threads(test.threads);
  const Tensors expected = LoopRun(test, Way::unrolled).outcome();
  for (const auto& [way, name] :
       {std::pair(Way::eager, "eagerly"), std::pair(Way::tape_inside, "with the tape inside"),
        std::pair(Way::tape_outside, "with the tape outside")}) {
    ASSERT_TRUE(failure_of(test, way, expected).empty())
        << name << ", " << reduced_failure(test, way);
  }
}

TEST_F(RandomLoops, LargeOnesAreSplitAndPacked) {
  set_num_threads(3);
  std::string graphs;
  for (unsigned seed = 3; seed < kUsualSeeds; seed += 4) {
    const LoopCase test = random_case(seed);
    graphs += LoopRun(test, Way::tape_inside).optimized_graph();
  }
  EXPECT_NE(graphs.find("parallel("), std::string::npos);
  EXPECT_NE(graphs.find("packed_matmul("), std::string::npos);
}

auto loop_seeds() {
  unsigned first = 0;
  unsigned last = kUsualSeeds - 1;
  if (const char* range = std::getenv("TIDEFLOW_LOOP_SEEDS")) {
    char dash = 0;
    std::istringstream text(range);
    if (!(text >> first >> dash >> last)) last = first;
  }
  return ::testing::Range(first, last + 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLoops, loop_seeds(), ::testing::PrintToStringParamName());

#ifndef __SANITIZE_ADDRESS__
// Rare cases: gradients of loops that take no steps, and of some results, with unknown sizes.
INSTANTIATE_TEST_SUITE_P(Rare, RandomLoops, ::testing::Values(68U, 132U, 188U, 1118U, 2017U),
                         ::testing::PrintToStringParamName());
#endif

}  // namespace
}  // namespace tideflow::testing
