// What an exported file holds. The Python tests run such files in ONNX Runtime.
#include "support/expect.h"
#include "support/files.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

TEST(ExportOnnx, AModelKeepsItsWeightsItsLoopAndFreeSizes) {
  const TemporaryFolder folder;
  Sequential model{GRU({.units = 3}), Dense({.units = 2})};
  model(ones({2, 5, 4}));
  export_onnx(model, folder / "model.onnx", {.input_names = {"frames"}});

  const io::OnnxSummary summary = io::summarize_onnx(folder / "model.onnx");
  EXPECT_EQ(summary.inputs.at(0).name, "frames");
  EXPECT_EQ(summary.inputs.at(0).sizes, (Ints{kUnknown, kUnknown, 4}));
  EXPECT_EQ(summary.outputs.at(0).sizes, (Ints{kUnknown, 2}));
  EXPECT_EQ(summary.ops.at("Loop"), 1);
  const StateDict weights = io::read_onnx_weights(folder / "model.onnx");
  EXPECT_EQ(weights.size(), model.weights().size());
  for (const auto& [key, value] : weights) EXPECT_TRUE(identical(value, model.state().at(key)));
}

TEST(ExportOnnx, AFunctionNeedsASignatureOrOneTrace) {
  const TemporaryFolder folder;
  const auto squash = function([](const Tensor& x) { return tanh(x); });
  EXPECT_TRUE(throws<StateError>([&] { export_onnx(squash, folder / "f.onnx"); },
                                 {"0 traces", "input_signature"}));
  export_onnx(squash, folder / "f.onnx", {.input_signature = TensorSpec{{kUnknown, 8}}});
  EXPECT_EQ(io::summarize_onnx(folder / "f.onnx").ops.at("Tanh"), 1);
}

TEST(ExportOnnx, AFileThatIsCutAnywhereIsNamed) {
  const TemporaryFolder folder;
  Sequential model{Dense({.units = 2})};
  model(ones({1, 2}));
  export_onnx(model, folder / "whole.onnx");
  const std::string whole = io::read_file(folder / "whole.onnx");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const auto cut = folder.write("cut.onnx", whole.substr(0, size));
    EXPECT_TRUE(throws<DataLossError>([&] { io::read_onnx_weights(cut); }, {"cut.onnx"})) << size;
  }
}

}  // namespace
}  // namespace tideflow::testing
