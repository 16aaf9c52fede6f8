#include "graph/primitives.h"

#include "graph/graph.h"
#include "graph/resources.h"

namespace tideflow::graph {

const OpDef kConstant = {
    .name = "constant",
    .infer = [](const Signature& s) -> Specs { return {s.attrs.array("value").spec()}; },
};

const OpDef kDimension = {
    .name = "dimension",
    .infer = [](const Signature& s) -> Specs {
      normalize_axis(s.attrs.integer("axis"), s.shape(0).rank());
      return {{{}, int64}};
    },
};

const OpDef kReadVariable = {
    .name = "read_variable",
    .effect = Effect::reads_variable,
    .infer = [](const Signature& s) -> Specs { return {variable_of(s.attrs).spec()}; },
};

const OpDef kAssignVariable = {
    .name = "assign_variable",
    .effect = Effect::writes_variable,
    .infer = [](const Signature& s) -> Specs {
      variable_of(s.attrs).require_assignable(s.input(0));
      return {};
    },
};

const OpDef kHostCall = {
    .name = "host_call",
    .effect = Effect::calls_host,
    .infer = [](const Signature& s) { return host_function_of(s.attrs).results(); },
};

const OpDef kFused = {
    .name = "fused",
    .infer =
        [](const Signature& s) {
          const Graph& body = *s.attrs.region("body");
          Specs outputs;
          for (const Value result : body.results()) outputs.push_back(body.spec(result));
          return outputs;
        },
};

}  // namespace tideflow::graph
