#include "compat/late.h"

#include <utility>

#include "graph/primitives.h"
#include "graph/resources.h"
#include "tideflow/compat/operations.h"

namespace tideflow::v1 {
namespace {

struct LateResource final : graph::Resource {
  explicit LateResource(LateCode code) : code(std::move(code)) {}
  const std::string& name() const override { return code.name; }

  LateCode code;
};

const LateCode& code_in(const graph::Attrs& attrs) {
  return dynamic_cast<const LateResource&>(*attrs.resource("code")).code;
}

const graph::OpDef kLate = {
    .name = "late",
    .effect = graph::Effect::calls_host,
    .infer = [](const graph::Signature& use) { return code_in(use.attrs).results; },
};

}  // namespace

Tensors add_late(LateCode code, const Tensors& inputs) {
  Graph::State& graph = Graph::State::current();
  const std::shared_ptr<graph::Resource> resource = std::make_shared<LateResource>(std::move(code));
  Tensors outputs;
  for (const graph::Value value : graph.add_node(kLate, inputs, {{"code", resource}})) {
    outputs.push_back(graph.symbol(value, {}));
  }
  return outputs;
}

const LateCode* late_code_of(const graph::Node& node) {
  return node.op == &kLate ? &code_in(node.attrs) : nullptr;
}

Operation late_effect(const std::string& name, const std::function<void(const Tensors&)>& body,
                      const Tensors& inputs) {
  if (!is_building_graph()) return effects_of([&] { body(inputs); }, name);
  const auto expand = [body](const Tensors& given, GradientTape& /*tape*/) {
    body(given);
    return Tensors();
  };
  return effects_of([&] { add_late({name, {}, expand, /*has_effects=*/true}, inputs); }, name);
}

bool has_effects(const graph::Node& node) {
  if (const LateCode* code = late_code_of(node)) return code->has_effects;
  bool found = false;
  for_each_within(node, [&](const graph::Node& part) {
    found = found || part.op->effect == graph::Effect::asserts ||
            part.op->effect == graph::Effect::writes_variable ||
            (part.op == &graph::kHostCall &&
             graph::host_function_of(part.attrs).access() != graph::VariableAccess::draws);
  });
  return found;
}

}  // namespace tideflow::v1
