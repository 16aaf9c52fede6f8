#include <atomic>
#include <thread>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/checkpoint/checkpoint.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;

/// Two variables that are always saved equal.
struct Saver {
  explicit Saver(const std::filesystem::path& directory, std::optional<int> max_to_keep = 2)
      : manager(Checkpoint({{"a", a}, {"b", b}}), directory, {.max_to_keep = max_to_keep}) {}

  std::string save(int value, std::optional<std::int64_t> number = {}) {
    a.assign(value);
    b.assign(value);
    return manager.save(number).filename();
  }
  int restore() {
    manager.restore_or_initialize();
    EXPECT_TRUE(is_close(a, b));
    return a.value().item<int>();
  }

  Variable a{Tensor(0)};
  Variable b{Tensor(0)};
  CheckpointManager manager;
};

TEST(CheckpointManager, KeepsTheNewestAndGoesOnCountingInANewProcess) {
  const TemporaryFolder folder;
  for (int value = 1; value <= 10; ++value) Saver(folder.path()).save(value);
  EXPECT_THAT(folder.names(),
              ElementsAre("checkpoints.txt", "ckpt-10.safetensors", "ckpt-9.safetensors"));
  EXPECT_EQ(latest_checkpoint(folder.path()), folder / "ckpt-10.safetensors");
  EXPECT_EQ(Saver(folder.path()).restore(), 10);
}

TEST(CheckpointManager, TheLatestIsTheLastSavedWhateverItsNumber) {
  const TemporaryFolder folder;
  Saver saver(folder.path(), 1);
  saver.save(1, 500);
  EXPECT_EQ(saver.save(2, 100), "ckpt-100.safetensors");
  EXPECT_THAT(saver.manager.checkpoints(), ElementsAre(folder / "ckpt-100.safetensors"));
}

TEST(CheckpointManager, FindsNothingInAnAbsentFolderAndNeverAPartialFile) {
  const TemporaryFolder folder;
  EXPECT_EQ(latest_checkpoint(folder / "absent"), std::nullopt);
  folder.write(".tideflow-partial-0123456789abcdef", "half");
  Saver saver(folder.path());
  EXPECT_EQ(saver.manager.restore_or_initialize(), std::nullopt);
  saver.save(1);
  EXPECT_THAT(folder.names(), ElementsAre("checkpoints.txt", "ckpt-1.safetensors"));
}

TEST(CheckpointManager, SurvivesAMoveAndTheLossOfItsIndex) {
  const TemporaryFolder folder;
  Saver saver(folder / "here", std::nullopt);
  for (const int value : {8, 9, 10}) saver.save(value, value);
  std::filesystem::rename(folder / "here", folder / "there");
  Saver moved(folder / "there");
  EXPECT_EQ(moved.restore(), 10);
  std::filesystem::remove(folder / "there/checkpoints.txt");
  EXPECT_EQ(moved.manager.checkpoints().size(), 3);
  EXPECT_EQ(moved.restore(), 10);
}

TEST(CheckpointManager, DeletesOnlyItsOwnFiles) {
  const TemporaryFolder folder;
  Saver saver(folder / "run", 1);
  const auto best = saver.manager.checkpoint()->save(folder / "run/best");
  saver.save(1);
  saver.save(2);
  EXPECT_TRUE(exists(best));

  const auto outside = folder.write("ckpt-0.safetensors", "");
  folder.write("run/checkpoints.txt", "../ckpt-0.safetensors\n");
  EXPECT_TRUE(throws<DataLossError>([&] { saver.save(3); }, {"checkpoints.txt", "damaged"}));
  EXPECT_TRUE(exists(outside));
}

TEST(CheckpointManager, ReadersNeverFailBesideAWriterThatKeepsOne) {
  const TemporaryFolder folder;
  Saver writer(folder.path(), 1);
  writer.save(1);
  std::atomic<bool> writing = true;
  const auto read = [&] {
    Saver reader(folder.path());
    for (int last = 1; writing;) {
      ASSERT_TRUE(reader.manager.restore_or_initialize().has_value());
      const int value = reader.restore();
      ASSERT_GE(value, std::exchange(last, value));
    }
  };
  std::thread first(read);
  std::thread second(read);
  for (int value = 2; value <= 100; ++value) writer.save(value);
  writing = false;
  first.join();
  second.join();
}

TEST(CheckpointManager, RejectsBadOptions) {
  const TemporaryFolder folder;
  EXPECT_TRUE(throws<ValueError>([&] { Saver(folder.path(), 0); }, {"max_to_keep"}));
  EXPECT_TRUE(throws<ValueError>([&] { Saver(folder.path()).save(1, -1); }, {"-1"}));
}

}  // namespace
}  // namespace tideflow::testing
