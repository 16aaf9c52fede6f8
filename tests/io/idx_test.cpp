#include "tideflow/io/idx.h"

#include <zlib.h>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/io/file.h"

namespace tideflow::testing {
namespace {

using namespace std::string_literals;

class Idx : public ::testing::Test {
 protected:
  Tensor read(const std::string& bytes) const { return io::read_idx(folder.write("x.idx", bytes)); }

  ::testing::AssertionResult rejects(const std::string& bytes, std::string_view cause) const {
    return throws<DataLossError>([&] { read(bytes); }, {"x.idx", cause});
  }

  std::string gzipped(const std::string& bytes) const {
    gzFile file = gzopen((folder / "packed").c_str(), "wb");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
    return io::read_file(folder / "packed");
  }

  TemporaryFolder folder;
  std::string matrix = "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s;
};

TEST_F(Idx, ReadsPlainAndGzippedFiles) {
  const Tensor expected = constant<std::uint8_t>({1, 2, 3, 4, 5, 255}, {2, 3});
  EXPECT_TRUE(is_close(read(matrix), expected));
  EXPECT_TRUE(is_close(read(gzipped(matrix)), expected));
}

TEST_F(Idx, ReadsEveryTypeBigEndian) {
  EXPECT_TRUE(is_close(read("\0\0\x09\1\0\0\0\2\x7f\x80"s), constant({127, -128})));
  EXPECT_TRUE(is_close(read("\0\0\x0b\1\0\0\0\2\1\2\xff\xfe"s), constant({258, -2})));
  EXPECT_TRUE(is_close(read("\0\0\x0c\0\0\1\0\2"s), scalar(65538, int32)));
  EXPECT_TRUE(is_close(read("\0\0\x0d\0\xbf\xc0\0\0"s), scalar(-1.5, float32)));
  EXPECT_TRUE(is_close(read("\0\0\x0e\0\x40\4\0\0\0\0\0\0"s), scalar(2.5, float64)));
  EXPECT_EQ(read("\0\0\x08\2\0\0\0\0\0\0\0\7"s).shape(), Shape({0, 7}));
}

TEST_F(Idx, RejectsAFileCutAnywhere) {
  EXPECT_TRUE(rejects("", "empty"));
  for (const std::string& whole : {matrix, gzipped(matrix)}) {
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_TRUE(rejects(whole.substr(0, size), "cut short")) << size;
    }
  }
}

TEST_F(Idx, RejectsOtherFiles) {
  EXPECT_TRUE(throws<NotFoundError>([&] { io::read_idx(folder / "absent.gz"); }, {"absent.gz"}));
  EXPECT_TRUE(rejects(matrix + "x", "longer"));
  EXPECT_TRUE(rejects("label,pixel\n", "another format"));
  EXPECT_TRUE(rejects("<html>", "download"));
  EXPECT_TRUE(rejects(gzipped(gzipped(matrix)), "twice"));
  std::string wrong_checksum = gzipped(matrix);
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  EXPECT_TRUE(rejects(wrong_checksum, "damaged"));
}

TEST_F(Idx, AllocatesNothingForAClaimedSize) {
  EXPECT_TRUE(rejects("\0\0\x08\2\xff\xff\xff\xff\0\1\0\0"s, "the file has 12"));
  EXPECT_TRUE(rejects("\0\0\x0e\3"s + std::string(12, '\xff'), "impossible"));
}

}  // namespace
}  // namespace tideflow::testing
