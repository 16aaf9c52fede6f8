#include "distribute/mirroring.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "distribute/messages.h"
#include "io/bytes.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"

namespace tideflow::distribute {
namespace {

/// By job id. Workers add to it only together, so it has one order on all.
std::vector<std::weak_ptr<Variable::State>>& mirrored_variables() {
  static std::vector<std::weak_ptr<Variable::State>> variables;
  return variables;
}

bool needs_mirroring(const Variable& variable) {
  return is_floating(variable.dtype()) || variable.aggregation() != Aggregation::first_replica;
}

void give_job_id(const Variable& variable) {
  if (variable.state()->job_id || !needs_mirroring(variable)) return;
  variable.state()->job_id = std::ssize(mirrored_variables());
  mirrored_variables().push_back(variable.state());
}

[[noreturn]] void refuse_models(std::string_view first, std::size_t worker,
                                std::string_view other) {
  throw ValueError(
      fmt::format("The workers have different models: worker 0 has {}, but worker {} has {}.",
                  first, worker, other));
}

/// In messages of limited size, so that a large model is never in memory twice.
void broadcast_in_parts(Job& job, Arrays& values) {
  constexpr std::size_t kPartBytes = std::size_t{16} << 20U;
  for (auto first = values.begin(); first != values.end();) {
    auto last = first;
    for (std::size_t bytes = 0; last != values.end() && bytes < kPartBytes; ++last) {
      bytes += last->spec().bytes();
    }
    first =
        std::ranges::copy(job.broadcast("copying the chief's variables", {first, last}), first).out;
  }
}

/// Only what is no matter of taste: a name or a seed may well differ between workers.
std::string settings_of(const Module& module) {
  std::string text;
  const Nest config = module.config();
  for (const std::string& key : config.keys()) {
    const Nest& value = config.at(key);
    const bool is_plain = value.kind() == Nest::Kind::static_value &&
                          !std::holds_alternative<Nest::Host>(value.static_value());
    if (is_plain && key != "name" && key != "seed")
      text += fmt::format(" {}={}", key, to_string(value));
  }
  return text;
}

Array outline_of_module(const Module& module, const std::map<std::string, Variable>& variables) {
  std::vector<std::string> lines;
  lines.reserve(variables.size());
  for (const auto& [key, variable] : variables) {
    lines.push_back(fmt::format("the {} variable \"{}\" of {}",
                                variable.trainable() ? "trainable" : "frozen", key,
                                variable.spec()));
  }
  for (const Ref<Module>& part : module.submodules()) {
    // An optimizer's rate, for one, is state, and the chief's wins.
    const std::string settings = part->is_part_of_parent() ? settings_of(*part) : "";
    lines.push_back(fmt::format("a {}{}", part->class_name(), settings));
  }
  return constant(lines).array();
}

void require_same_outline(Job& job, const Array& own) {
  const std::vector<Arrays> outlines = job.exchange("comparing models", {own});
  const std::span<const std::string> first = outlines[0][0].values<std::string>();
  for (std::size_t worker = 1; worker < outlines.size(); ++worker) {
    const std::span<const std::string> other = outlines[worker][0].values<std::string>();
    const auto [left, right] = std::ranges::mismatch(first, other);
    if (left == first.end() && right == other.end()) continue;
    refuse_models(left != first.end() ? *left : "nothing more", worker,
                  right != other.end() ? *right : "nothing more");
  }
}

class JobMirror final : public Mirror {
 public:
  explicit JobMirror(Job& job) : job_(job) {}

  void adopt(const Variable& variable) override {
    if (!needs_mirroring(variable)) return;
    const std::vector<Arrays> made =
        job_.exchange("creating a variable",
                      {text_array(to_string(variable.spec())), text_array(variable.name())});
    const auto described = [&](std::size_t worker) {
      return fmt::format("\"{}\" of {}", text_in(made[worker][1]), text_in(made[worker][0]));
    };
    for (std::size_t worker = 1; worker < made.size(); ++worker) {
      if (!identical(made[worker][0], made[0][0]))
        refuse_models(described(0), worker, described(worker));
    }
    mirror_values(job_, {variable});
  }

 private:
  Job& job_;
};

}  // namespace

Mirror& mirror_of(Job& job) {
  static JobMirror mirror(job);
  return mirror;
}

void mirror_module(Job& job, const Module& module) {
  const std::map<std::string, Variable> named = module.named_variables();
  require_same_outline(job, outline_of_module(module, named));
  Variables variables;
  for (const auto& [key, variable] : named) variables.push_back(variable);
  mirror_values(job, variables);
}

bool is_mirrored(const Module& module) {
  return std::ranges::all_of(module.named_variables(), [](const auto& entry) {
    const Variable& variable = entry.second;
    const bool matters =
        variable.trainable() || variable.aggregation() != Aggregation::first_replica;
    return !matters || !needs_mirroring(variable) || variable.state()->job_id;
  });
}

void mirror_values(Job& job, const Variables& variables) {
  Arrays values;
  for (const Variable& variable : variables) values.push_back(variable.state()->load());
  broadcast_in_parts(job, values);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables[i].state()->store(std::move(values[i]));
    give_job_id(variables[i]);
  }
}

StateDict state_from_chief(Job& job, const std::function<StateDict()>& read) {
  constexpr std::string_view kPurpose = "copying the chief's state";
  StateDict state = job.rank() == 0 ? reporting_failure(&job, read) : StateDict();
  Arrays keys;
  for (const auto& [key, value] : state) keys.push_back(text_array(key));
  for (const Array& key : job.broadcast(kPurpose, keys)) {
    Array& value = state[text_in(key)];
    value = job.broadcast(kPurpose, {value})[0];
  }
  return state;
}

void compare_batches(Job* job, const Nest& batch) {
  if (job == nullptr) return;
  // The start of each tensor shows another order or another shard, and costs nothing to read.
  constexpr std::size_t kSampleBytes = 1024;
  std::string sample;
  for (const Tensor& tensor : batch.flatten()) {
    const Array& array = tensor.array();
    sample += to_string(array.spec());
    if (array.dtype() != DType::string) {
      sample += io::bytes_of(array).substr(0, kSampleBytes);
    } else if (array.size() > 0) {
      sample += text_in(array);
    }
  }
  const Array own = scalar_array<std::int64_t>(std::hash<std::string>()(sample));
  const auto differs = [&](const Arrays& other) { return !identical(other[0], own); };
  if (std::ranges::none_of(job->exchange("reading a batch", {own}), differs) || job->rank() != 0)
    return;
  warn_once(
      "The workers were given different data. Each takes only its own rows of every batch, so some "
      "examples are never seen. Give all the same data and the same seeds for NumPy, or use "
      "`distribute_datasets_from_function`.");
}

std::int64_t job_id_of(const Variable::State& variable) {
  if (variable.job_id) return *variable.job_id;
  throw StateError(
      fmt::format("The variable \"{}\" was made outside the strategy's scope, so the workers have "
                  "not agreed on it. Create metrics, and build models, within `strategy.scope()`.",
                  variable.name()));
}

std::shared_ptr<Variable::State> variable_with_job_id(std::int64_t id) {
  return mirrored_variables().at(id).lock();
}

}  // namespace tideflow::distribute
