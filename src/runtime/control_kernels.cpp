#include "runtime/control_kernels.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "core/interrupt.h"
#include "core/memory.h"
#include "cpu/lookahead.h"
#include "runtime/sealed_graph.h"

namespace tideflow {
namespace {

using graph::Kernel;
using graph::KernelArgs;

bool may_overwrite(const SealedGraph& graph, std::size_t parameter, std::size_t result) {
  return std::any_of(graph.overwrites().begin(), graph.overwrites().end(),
                     [&](auto pair) { return pair.input == parameter && pair.output == result; });
}

/// A step copies nothing but values that are wanted twice: rows are read and written where they
/// lie, and a carry changes in place, or else takes turns between two buffers.
class LoopKernel {
 public:
  LoopKernel(const graph::Loop& loop, const graph::Device& device)
      : loop_(loop), body_(loop.body, device), scratch_bytes_(body_.scratch_bytes()) {
    const graph::Graph& body = *loop.body;
    for (const graph::Value value : body.parameters()) {
      parameter_bytes_.push_back(body.spec(value).bytes());
    }
    for (const graph::Value value : body.results())
      result_bytes_.push_back(body.spec(value).bytes());
    spare_offsets_.resize(loop.carries);
    for (std::size_t i = 0; i < loop.carries; ++i) {
      if (may_overwrite(body_, i, i)) continue;
      spare_offsets_[i] =
          std::exchange(scratch_bytes_, scratch_bytes_ + align_up(result_bytes_[i]));
    }
  }

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  void run(const KernelArgs& args) const {
    void** parameters = body_.open(args.scratch);
    void** results = parameters + parameter_bytes_.size();
    for (std::size_t i = 0; i < parameter_bytes_.size(); ++i) {
      parameters[i] = const_cast<void*>(args.inputs[i]);
    }
    for (std::int64_t step = 0; step < loop_.steps; ++step) {
      if (loop_.conditional && !*static_cast<const bool*>(parameters[0])) break;
      poll_interrupt();
      point_at_row(args, loop_.reversed ? loop_.steps - 1 - step : step, parameters, results);
      for (std::size_t i = 0; i < loop_.carries; ++i) {
        const std::optional<std::size_t>& spare = spare_offsets_[i];
        results[i] = spare && step % 2 == 0 ? args.scratch + *spare : args.outputs[i];
      }
      if (step + 1 < loop_.steps) expect_next_rows(parameters, results);
      body_.run(args.scratch);
      std::copy_n(results, loop_.carries, parameters);
    }
    for (std::size_t i = 0; i < loop_.carries; ++i) {
      if (parameters[i] == args.outputs[i] || result_bytes_[i] == 0) continue;
      std::memcpy(args.outputs[i], parameters[i], result_bytes_[i]);
    }
  }

 private:
  void point_at_row(const KernelArgs& args, std::size_t row, void** parameters,
                    void** results) const {
    for (std::size_t i = loop_.carries; i < loop_.carries + loop_.sliced; ++i) {
      parameters[i] = const_cast<std::byte*>(args.input<std::byte>(i)) + row * parameter_bytes_[i];
    }
    for (std::size_t i = loop_.carries; i < result_bytes_.size(); ++i) {
      results[i] = args.output<std::byte>(i) + row * result_bytes_[i];
    }
  }

  /// Rows come from far away, and backwards no hardware foresees them.
  void expect_next_rows(void* const* parameters, void* const* results) const {
    cpu::Lookahead& lookahead = cpu::Lookahead::of_this_thread();
    const auto expect = [&](const void* row, std::size_t bytes) {
      const auto* start = static_cast<const std::byte*>(row);
      lookahead.expect(loop_.reversed ? start - bytes : start + bytes, bytes);
    };
    lookahead.clear();
    for (std::size_t i = loop_.carries; i < loop_.carries + loop_.sliced; ++i) {
      expect(parameters[i], parameter_bytes_[i]);
    }
    for (std::size_t i = loop_.carries; i < result_bytes_.size(); ++i) {
      expect(results[i], result_bytes_[i]);
    }
  }

  graph::Loop loop_;
  SealedGraph body_;
  std::size_t scratch_bytes_;
  std::vector<std::size_t> parameter_bytes_;
  std::vector<std::size_t> result_bytes_;
  /// By carry: where its second buffer is, if it needs one.
  std::vector<std::optional<std::size_t>> spare_offsets_;
};

class BranchKernel {
 public:
  BranchKernel(const graph::Branch& branch, const graph::Device& device)
      : branch_(branch), operand_count_(branch.arms[0].body->parameters().size()) {
    for (const TensorSpec& spec : branch.output_specs()) output_bytes_.push_back(spec.bytes());
    for (const graph::Branch::Arm& arm : branch.arms) {
      bodies_.emplace_back(arm.body, device);
      std::vector<std::size_t>& absent = absent_.emplace_back();
      for (std::size_t i = 0; i < output_bytes_.size(); ++i) {
        if (!arm.result_for(i) && output_bytes_[i] > 0) absent.push_back(i);
      }
    }
  }

  std::size_t scratch_bytes() const {
    std::size_t bytes = 0;
    for (const SealedGraph& body : bodies_) bytes = std::max(bytes, body.scratch_bytes());
    return bytes;
  }

  /// Those that every arm allows.
  std::vector<Kernel::Overwrite> overwrites() const {
    std::vector<Kernel::Overwrite> pairs;
    for (const Kernel::Overwrite first : bodies_[0].overwrites()) {
      const auto output = static_cast<std::size_t>(branch_.arms[0].outputs[first.output]);
      bool is_allowed = true;
      for (std::size_t arm = 1; is_allowed && arm < bodies_.size(); ++arm) {
        const std::optional<std::size_t> result = branch_.arms[arm].result_for(output);
        is_allowed = result && may_overwrite(bodies_[arm], first.input, *result);
      }
      if (is_allowed) pairs.push_back({first.input + 1, output});
    }
    return pairs;
  }

  void run(const KernelArgs& args) const {
    const std::size_t arm = branch_.chosen(args.inputs[0]);
    void** next = bodies_[arm].open(args.scratch);
    for (std::size_t i = 1; i <= operand_count_; ++i) *next++ = const_cast<void*>(args.inputs[i]);
    for (const std::int64_t output : branch_.arms[arm].outputs) *next++ = args.outputs[output];
    bodies_[arm].run(args.scratch);
    for (const std::size_t i : absent_[arm]) std::memset(args.outputs[i], 0, output_bytes_[i]);
  }

 private:
  graph::Branch branch_;
  std::size_t operand_count_;
  std::vector<SealedGraph> bodies_;
  std::vector<std::size_t> output_bytes_;
  /// By arm: the outputs that it leaves out.
  std::vector<std::vector<std::size_t>> absent_;
};

}  // namespace

Kernel bind_loop(const graph::Loop& loop, const graph::Device& device) {
  const auto bound = std::make_shared<const LoopKernel>(loop, device);
  Kernel kernel{[bound](const KernelArgs& args) { bound->run(args); }, bound->scratch_bytes()};
  for (std::size_t i = 0; i < loop.carries; ++i) kernel.overwrites.push_back({i, i});
  return kernel;
}

Kernel bind_branch(const graph::Branch& branch, const graph::Device& device) {
  const auto bound = std::make_shared<const BranchKernel>(branch, device);
  return {[bound](const KernelArgs& args) { bound->run(args); }, bound->scratch_bytes(),
          bound->overwrites()};
}

}  // namespace tideflow
