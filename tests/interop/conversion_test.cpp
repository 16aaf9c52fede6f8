#include "support/expect.h"
#include "support/files.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

TEST(ConvertFile, TakesWeightsOutOfAModelAndPutsThemIntoAnother) {
  const TemporaryFolder folder;
  const Tensor x = ones({1, 3});
  Sequential model{Dense({.units = 2})};
  Sequential blank{Dense({.units = 2})};
  const Tensor expected = model(x);
  blank(x);
  model.save(folder / "model.safetensors");
  blank.save(folder / "blank.safetensors");

  convert_file(folder / "model.safetensors", folder / "weights.npz");
  const TensorFile weights = read_tensor_file(folder / "weights.npz");
  EXPECT_EQ(weights.format, FileFormat::npz);
  EXPECT_TRUE(identical(weights.tensors.at("layers/0/kernel"), model.get_weights()[0].array()));
  EXPECT_TRUE(throws<ValueError>([&] { convert_file(weights.path, folder / "lone.onnx"); },
                                 {"weights.npz", "needs their model"}));

  convert_file(weights.path, folder / "joined.safetensors",
               {.model = folder / "blank.safetensors"});
  EXPECT_TRUE(is_close((*load_model(folder / "joined.safetensors"))(x), expected));
}

}  // namespace
}  // namespace tideflow::testing
