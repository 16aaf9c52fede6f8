#include "tideflow/ops/debugging.h"

#include <string>
#include <utility>

#include "ops/definition.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

Tensor checked(const Tensor& x, std::string message, std::string origin);

const OpDef kCheckNumerics = {
    .name = "check_numerics",
    .effect = Effect::asserts,
    .infer = [](const Signature& s) -> Specs {
      require_floating(s.input(0));
      return {s.input(0)};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {checked(b.upstream(), b.attrs().text("message"),
                      "the gradient of " + b.attrs().text("origin"))};
    },
};

Tensor checked(const Tensor& x, std::string message, std::string origin) {
  return apply(kCheckNumerics, {x},
               {{"message", std::move(message)}, {"origin", std::move(origin)}});
}

}  // namespace

Tensor check_numerics(const Tensor& x, std::string_view message) {
  return checked(x, std::string(message), describe_origin(x));
}

graph::SavedOps debugging_ops() { return {{&kCheckNumerics, 1}}; }

}  // namespace tideflow
