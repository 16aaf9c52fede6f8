// TensorFlow 2.19 wrote the files. "names" is from `SaveV2`, and "objects-1" from
// `Checkpoint(net=net).save`, with `net.kernel` = [[1, 2], [3, 4]] and `net.blocks` = [int64 5].
#include "support/expect.h"
#include "support/files.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/creation.h"

namespace tideflow::testing {
namespace {

std::filesystem::path tensorflow_files() { return TIDEFLOW_TEST_FILES; }

struct SavedNet : Module {
  Variable kernel = add("kernel", Variable(zeros({2, 2})));
  Variable block = add("blocks/0", Variable(zeros({}, int64)));
};

TEST(TensorFlowCheckpoint, GivesItsValuesByName) {
  const StateDict values = load_checkpoint(tensorflow_files() / "names");
  EXPECT_TRUE(has_values(Tensor(values.at("dense/bias")), {0.5, -1}));
  EXPECT_TRUE(is_close(Tensor(values.at("half")), Tensor(1.5F)));
  EXPECT_EQ(Tensor(values.at("word")).item<std::string>(), "tide");

  const CheckpointReader reader(tensorflow_files() / "names.index");
  EXPECT_EQ(reader.entries().at("half").stored_as, "float16");
  EXPECT_TRUE(throws<NotFoundError>([&] { reader.read("dense"); }, {"names", "\"dense\""}));
}

TEST(TensorFlowCheckpoint, RestoresTheLatestOfAFolderByItsObjects) {
  SavedNet net;
  Checkpoint checkpoint({{"net", net}});
  checkpoint.restore(latest_checkpoint(tensorflow_files()).value());
  EXPECT_TRUE(has_values(net.kernel, {1, 2, 3, 4}));
  EXPECT_TRUE(has_values(net.block, {5}));
  EXPECT_EQ(checkpoint.save_counter(), 1);
}

TEST(TensorFlowCheckpoint, ADamagedShardIsNamedAndChangesNothing) {
  const TemporaryFolder folder;
  copy(tensorflow_files(), folder.path());
  const std::string shard = "objects-1.data-00000-of-00001";
  std::string bytes = io::read_file(folder / shard);
  bytes[bytes.find(std::string("\5\0\0\0\0\0\0\0", 8))] = 6;
  folder.write(shard, bytes);

  SavedNet net;
  Checkpoint checkpoint({{"net", net}});
  EXPECT_TRUE(throws<DataLossError>([&] { checkpoint.restore(folder / "objects-1"); },
                                    {shard, "net/blocks/0", "checksum"}));
  EXPECT_TRUE(has_values(net.kernel, {0, 0, 0, 0}));
}

TEST(CheckpointReader, TakesTensorFlowsSpellingOfItsOwnKeys) {
  const TemporaryFolder folder;
  Checkpoint({{"step", Variable(Tensor(7))}}).write(folder / "own");
  const CheckpointReader reader(folder / "own");
  EXPECT_TRUE(has_values(Tensor(reader.read("step/.ATTRIBUTES/VARIABLE_VALUE")), {7}));
  EXPECT_FALSE(reader.contains("other/.ATTRIBUTES/VARIABLE_VALUE"));
}

}  // namespace
}  // namespace tideflow::testing
