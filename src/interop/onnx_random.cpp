// Draws from a random stream. ONNX defines no generator, so a runtime draws other numbers.
#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

Term drawn(const Use& use, const char* type, DType dtype) {
  if (!use[0].name.empty()) {
    throw Unsupported{"its numbers follow from a given seed, and no runtime would draw the same"};
  }
  return op(type, {filled(use.size_vector("shape"), 0, dtype)});
}

Term uniform_draw(const Use& use, DType dtype) { return drawn(use, "RandomUniformLike", dtype); }

Term normal_rule(const Use& use) {
  if (use.attrs().flag("truncated")) throw Unsupported{"ONNX has no truncated normal distribution"};
  return drawn(use, "RandomNormalLike", use.output().dtype);
}

Term integers_rule(const Use& use) {
  return use[1] + as(use[1].dtype, uniform_draw(use, float64) * as(float64, use[2] - use[1]));
}

}  // namespace

Rules random_rules() {
  return {
      {"dropout_mask",
       [](const Use& x) { return compare("GreaterOrEqual", uniform_draw(x, x[1].dtype), x[1]); }},
      {"random_integers", integers_rule},
      {"random_normal", normal_rule},
      {"random_uniform", [](const Use& x) { return uniform_draw(x, x.output().dtype); }},
  };
}

}  // namespace tideflow::onnx
