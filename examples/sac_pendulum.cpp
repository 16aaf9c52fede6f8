// Trains SAC to swing a pendulum up, exports its policy, and runs that. Kill it and run it again
// with the same --folder to carry on.
#include <fmt/core.h>
#include <tideflow/tideflow.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <vector>

namespace {

namespace agents = tideflow::agents;

double mean(const std::vector<double>& returns) {
  return std::reduce(returns.begin(), returns.end()) / static_cast<double>(returns.size());
}

void train(const std::filesystem::path& folder, std::int64_t steps, std::int64_t seed) {
  agents::SAC agent(agents::Pendulum(), {.seed = seed});
  agent.learn(steps, {.log_dir = folder / "logs",
                      .checkpoint_dir = folder / "checkpoints",
                      .checkpoint_every = 2000,
                      .eval_every = 2000,
                      .export_path = folder / "policy.safetensors"});

  const agents::Policy policy = agents::load_policy(folder / "policy.safetensors");
  fmt::print("the policy of step {}: return {:.1f}, at random {:.1f}\n", policy.step(),
             mean(agents::evaluate(agents::Pendulum(), policy, 100)),
             mean(agents::evaluate_random(agents::Pendulum(), 100)));
}

}  // namespace

int main(int argc, char** argv) try {
  std::filesystem::path folder = "runs/sac_pendulum";
  std::int64_t steps = 20'000;
  std::int64_t seed = 0;
  CLI::App app("Trains SAC on Pendulum.");
  app.option_defaults()->always_capture_default();
  app.add_option("--folder", folder, "For logs, checkpoints and the policy")->type_name("DIR");
  app.add_option("--steps", steps, "Steps in the environment")->check(CLI::PositiveNumber);
  app.add_option("--seed", seed, "Decides every random choice");
  CLI11_PARSE(app, argc, argv);
  train(folder, steps, seed);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sac_pendulum: %s\n", error.what());
  return 1;
}
