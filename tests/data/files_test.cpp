// The file formats through the C++ API. Python's tests have the many spellings of each.

#include "tideflow/data/files.h"

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/data/image_folder.h"
#include "tideflow/io/example.h"
#include "tideflow/io/file_ops.h"
#include "tideflow/io/image.h"
#include "tideflow/io/npy.h"
#include "tideflow/io/tensor_proto.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::testing {
namespace {

using namespace std::string_literals;

Tensor bytes_tensor(const std::string& bytes) { return Tensor(scalar_array(bytes)); }

Nest first_of(const data::Dataset& dataset) { return *dataset.begin(); }

/// Reads `bytes` cut at every place, and with every byte changed. Each must give a result or one of
/// Tideflow's errors, which is most telling under the sanitizers. Returns how many cuts passed.
int readable_cuts(const std::string& bytes, const std::function<void(const std::string&)>& read) {
  const auto passes = [&](const std::string& damaged) {
    try {
      read(damaged);
    } catch (const Error&) {
      return false;
    }
    return true;
  };
  int count = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 0x55;
    passes(changed);
    count += passes(bytes.substr(0, at)) ? 1 : 0;
  }
  return count;
}

TEST(CsvFiles, ReadASpreadsheetWholeOrByRows) {
  const TemporaryFolder folder;
  const auto path = folder.write(
      "a.csv", "\xef\xbb\xbfStaff;;\r\n\r\nAge;Pay;Left\r\n34;1.200,5;yes\r\n51;;no\r\n");
  const io::CsvTableOptions options{.label = "left", .defaults = {{"pay", -1}}};
  const io::CsvTable table = io::read_csv(path, options);
  EXPECT_TRUE(is_close(table.features, constant({34.0F, 1200.5F, 51.0F, -1.0F}, {2, 2})));
  EXPECT_TRUE(has_values(table.labels, {1, 0}));
  EXPECT_THAT(table.columns, ::testing::ElementsAre("Age", "Pay"));
  EXPECT_TRUE(
      is_close(first_of(data::stream_csv(path, options).rows.batch(5)).at(0), table.features));

  const Nest batch =
      first_of(data::csv_batches({path}, {.label = "Left", .epochs = 1, .shuffle = false}));
  EXPECT_TRUE(is_close(batch.at(0).at("Age"), constant({34, 51})));
  EXPECT_TRUE(throws<ValueError>([&] { io::read_csv(path, {.label = -1}); },
                                 {"a.csv", "line 5", "column 2", "default"}));
}

TEST(RecordFiles, HoldExamples) {
  const TemporaryFolder folder;
  io::TFRecordWriter(folder / "records", {.compression = io::Compression::gzip})
      .write(io::encode_example({{"x", std::vector{1.5F, 2.0F}}}));
  const auto parse = [](const Tensor& record) {
    return io::parse_example(record,
                             {{"x", io::FixedLenFeature{.shape = {2}}},
                              {"n", io::FixedLenFeature{.dtype = int64, .default_value = 7}}});
  };
  const Nest parsed =
      first_of(data::tfrecords({folder / "records"}, io::Compression::gzip).map(parse));
  EXPECT_TRUE(has_values(parsed.at("x"), {1.5, 2}));
  EXPECT_TRUE(has_values(parsed.at("n"), {7}));
}

TEST(RecordFiles, AcceptNumbersThatAreNotPacked) {
  const io::Example example =
      io::decode_example("\x0a\x0d\x0a\x0b\x0a\x01n\x12\x06\x1a\x04\x08\x03\x08\x04");
  EXPECT_EQ(std::get<Ints>(example.at("n")), (Ints{3, 4}));
}

TEST(ImageFiles, AreLabelledByTheirFolders) {
  const TemporaryFolder folder;
  const Tensor png = io::encode_png(constant<std::uint8_t>({10, 30}, {1, 2, 1}));
  for (const char* name : {"cat/1.png", "dog/1.png"})
    io::write_file(bytes_tensor(folder / name), png);
  const data::ImageFolder images =
      data::image_folder(folder.path(), {.channels = 1, .height = 1, .width = 1, .shuffle = false});
  EXPECT_THAT(images.class_names, ::testing::ElementsAre("cat", "dog"));
  EXPECT_TRUE(has_values(first_of(images.dataset).at(0), {20, 20}));
  EXPECT_TRUE(has_values(first_of(images.dataset).at(1), {0, 1}));
}

TEST(DamagedFiles, AreErrorsAndNeverCrash) {
  const TemporaryFolder folder;
  const auto saved = [&](const std::string& bytes) { return folder.write("damaged", bytes); };
  const Tensor pixels = constant(std::vector<std::uint8_t>(12, 99), {2, 2, 3});

  const auto decode = [](const std::string& bytes) { io::decode_image(bytes_tensor(bytes)); };
  EXPECT_EQ(readable_cuts(io::encode_png(pixels).item<std::string>(), decode), 0);
  // A JPEG has all its pixels without the two bytes of its last marker.
  EXPECT_LE(readable_cuts(io::encode_jpeg(pixels).item<std::string>(), decode), 2);

  io::write_npy(folder / "a.npy", pixels);
  EXPECT_EQ(readable_cuts(io::read_file(folder / "a.npy"),
                          [&](const auto& bytes) { io::read_npy(saved(bytes)); }),
            0);
  io::write_npz(folder / "a.npz", {{"x", pixels}}, true);
  EXPECT_EQ(readable_cuts(io::read_file(folder / "a.npz"),
                          [&](const auto& bytes) { io::read_npz(saved(bytes)); }),
            0);
  EXPECT_EQ(readable_cuts(io::serialize_tensor(pixels).item<std::string>(),
                          [](const auto& bytes) { io::parse_tensor(bytes_tensor(bytes), uint8); }),
            0);

  // Nothing at all is an empty example, and a file of no records.
  const std::string example = io::encode_example({{"s", std::vector{"ab"s}}, {"n", Ints{300}}});
  EXPECT_EQ(readable_cuts(example, io::decode_example), 1);
  io::TFRecordWriter(folder / "records").write(example);
  EXPECT_EQ(readable_cuts(io::read_file(folder / "records"),
                          [&](const auto& bytes) { io::TFRecordReader(saved(bytes)).next(); }),
            1);

  // Text has no checksum, so a cut is noticed unless it falls within or after the last number.
  EXPECT_EQ(readable_cuts("T\n\na;\"b\"\n\"1,5\";25\n",
                          [&](const auto& bytes) { io::read_csv(saved(bytes), {.label = "b"}); }),
            2);
}

}  // namespace
}  // namespace tideflow::testing
