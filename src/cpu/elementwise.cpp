// The kernel of one elementwise op on its own.
#include <algorithm>
#include <array>
#include <string>

#include "core/memory.h"
#include "cpu/kernels.h"
#include "cpu/tile_compiler.h"

namespace tideflow::cpu {
namespace {

// `equal`, `not_equal` or `where`. Strings cannot be copied as bytes, so they have no routines.
Kernel bind_for_strings(const KernelSpec& spec) {
  const Shape& shape = spec.outputs.front().shape;
  std::vector<InputView> views;
  for (const TensorSpec* input : spec.inputs) {
    views.push_back(InputView::broadcast(input->shape, shape));
  }
  return {[shape, views, selects = spec.op == "where",
           when_equal = spec.op == "equal"](const KernelArgs& args) {
    const std::int64_t count = shape.size();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto text = [&](std::size_t input) -> const std::string& {
        return args.input<std::string>(input)[views[input].locate(shape, i)];
      };
      if (selects) {
        args.output<std::string>()[i] =
            text(args.input<bool>(0)[views[0].locate(shape, i)] ? 1 : 2);
      } else {
        args.output<bool>()[i] = (text(0) == text(1)) == when_equal;
      }
    }
  }};
}

// One call of a routine, for small work whose inputs are whole or scalar. That is most eager ops,
// for which compiling a tile program would take longer than running it.
class DirectCall {
 public:
  static bool suits(const KernelSpec& spec, const Routine& routine) {
    const std::int64_t count = spec.outputs.front().shape.size();
    return count <= kCostPerWorker / routine.cost &&
           std::all_of(spec.inputs.begin(), spec.inputs.end(), [&](const TensorSpec* input) {
             return input->shape.size() == count || input->shape.size() == 1;
           });
  }

  DirectCall(const KernelSpec& spec, const Routine& routine)
      : run_(routine.run), count_(spec.outputs.front().shape.size()), arity_(spec.inputs.size()) {
    for (std::size_t i = 0; i < arity_; ++i) {
      inputs_[i] = {spec.dtype(i), spec.shape(i).size() != count_};
    }
  }

  std::vector<Kernel::Overwrite> overwrites(DType result) const {
    std::vector<Kernel::Overwrite> pairs;
    for (std::size_t i = 0; i < arity_; ++i) {
      if (inputs_[i].repeats || size_of(inputs_[i].dtype) != size_of(result)) continue;
      pairs.push_back({i, 0});
    }
    return pairs;
  }

  void operator()(const KernelArgs& args) const {
    using Splat = std::array<std::byte, kSplatSize * sizeof(double)>;
    alignas(kAlignment) std::array<Splat, kMaxInputs> splats;
    std::array<Operand, kMaxInputs> inputs;
    const Operand result = Operand::matrix(args.outputs[0], count_);
    Operands operands = {&result};
    for (std::size_t i = 0; i < arity_; ++i) {
      inputs[i] = inputs_[i].repeats
                      ? Operand::splat(args.inputs[i], inputs_[i].dtype, splats[i].data())
                      : Operand::matrix(args.inputs[i], count_);
      operands[1 + i] = &inputs[i];
    }
    run_(operands, 1, count_);
  }

 private:
  struct Input {
    DType dtype;
    bool repeats;
  };

  decltype(Routine::run) run_;
  std::int64_t count_;
  std::size_t arity_;
  std::array<Input, kMaxInputs> inputs_{};
};

Kernel bind_elementwise(const KernelSpec& spec) {
  const TensorSpec& result = spec.outputs.front();
  const DType last_input = spec.inputs.back()->dtype;
  if (result.shape.size() == 0) return {[](const KernelArgs& /*args*/) {}};
  if (last_input == DType::string) return bind_for_strings(spec);

  const Routine routine = find_routine(spec.op, last_input, result.dtype);
  if (DirectCall::suits(spec, routine)) {
    const DirectCall call(spec, routine);
    if (routine.throws) return {call};
    return {.run = call, .overwrites = call.overwrites(result.dtype)};
  }

  Expression expression{spec.inputs, result.shape};
  std::vector<std::size_t> operands(spec.inputs.size());
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = expression.broadcast(i);
  expression.results = {{expression.compute(spec.op, std::move(operands), result.dtype)}};
  return bind_program(compile_tiles(expression));
}

}  // namespace

KernelFamily elementwise_kernels() {
  KernelFamily family;
  for (const std::string_view op : routine_names()) family.push_back({op, bind_elementwise});
  return family;
}

}  // namespace tideflow::cpu
