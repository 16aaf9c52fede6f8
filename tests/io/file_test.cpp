#include "tideflow/io/file.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;
using namespace std::string_literals;

/// Makes writes beyond a size fail, as on a full disk.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }
  SizeLimit(const SizeLimit&) = delete;
  SizeLimit& operator=(const SizeLimit&) = delete;

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST(File, ReadingSaysWhatIsWrong) {
  const TemporaryFolder folder;
  EXPECT_TRUE(throws<NotFoundError>([&] { io::read_file(folder / "absent"); }, {"absent"}));
  EXPECT_TRUE(throws<FileError>([&] { io::read_file(folder.path()); }, {"a folder"}));
  const io::InputFile file(folder.write("short", "abc"));
  std::string bytes(4, ' ');
  EXPECT_TRUE(throws<DataLossError>([&] { file.read(0, bytes.data(), 4); }, {"short", "cut"}));
}

TEST(AtomicWrite, ShowsTheOldFileUntilTheNewOneIsWhole) {
  const TemporaryFolder folder;
  const io::Path path = folder.write("file", "old");
  io::write_atomically(path, [&](io::OutputFile& file) {
    file.write("new");
    io::remove_abandoned_writes(folder.path());
    EXPECT_EQ(io::read_file(path), "old");
  });
  EXPECT_EQ(io::read_file(path), "new");
  EXPECT_THAT(folder.names(), ElementsAre("file"));
}

TEST(AtomicWrite, FollowsALinkAndRefusesAPipe) {
  const TemporaryFolder folder;
  const auto write = [](io::OutputFile& file) { file.write("new"); };
  std::filesystem::create_symlink(folder.write("target", "old"), folder / "link");
  io::write_atomically(folder / "link", write);
  EXPECT_EQ(io::read_file(folder / "target"), "new");
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(throws<FileError>([&] { io::write_atomically(folder / "pipe", write); },
                                {"pipe", "regular"}));
}

TEST(AtomicWrite, OnAFullDiskLeavesTheOldFileAndNoLitter) {
  const TemporaryFolder folder;
  const io::Path path = folder.write("file", "old");
  const auto overflow = [&] {
    const SizeLimit limit(5);
    io::write_atomically(path, [](io::OutputFile& file) { file.write("far too long"); });
  };
  EXPECT_TRUE(throws<FileError>(overflow, {"Cannot write", path.native()}));
  EXPECT_EQ(io::read_file(path), "old");
  EXPECT_THAT(folder.names(), ElementsAre("file"));
}

TEST(AtomicWriteDeathTest, WhatAKilledWriterLeavesCanBeRemoved) {
  const TemporaryFolder folder;
  const io::Path path = folder.write("file", "old");
  const auto die_half_way = [](io::OutputFile& file) {
    file.write("ne");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(io::write_atomically(path, die_half_way), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(io::read_file(path), "old");
  EXPECT_EQ(folder.names().size(), 2);
  io::remove_abandoned_writes(folder.path());
  EXPECT_THAT(folder.names(), ElementsAre("file"));
}

TEST(TFRecord, FramesARecordAsTensorFlowDoes) {
  EXPECT_EQ(io::crc32c("123456789"), 0xe3069283);
  const TemporaryFolder folder;
  io::TFRecordWriter(folder / "records").write("123456789");
  EXPECT_EQ(io::read_file(folder / "records"),
            "\x09\0\0\0\0\0\0\0\x37\xf9\x71\x39"s + "123456789\xe5\xb0\x8a\xc7");
}

TEST(TFRecord, NeverWritesAfterATornRecord) {
  const TemporaryFolder folder;
  io::TFRecordWriter writer(folder / "records");
  writer.write("record");
  const auto overflow = [&] {
    const SizeLimit limit(5);
    writer.flush();
  };
  EXPECT_TRUE(throws<FileError>(overflow, {"records"}));
  EXPECT_TRUE(throws<FileError>([&] { writer.write("next"); }, {"earlier write failed"}));
}

}  // namespace
}  // namespace tideflow::testing
