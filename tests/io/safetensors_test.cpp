#include "tideflow/io/safetensors.h"

#include "support/expect.h"
#include "support/files.h"

namespace tideflow::testing {
namespace {

using namespace std::string_literals;

std::string file_of(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"data_offsets":[)" + offsets + R"(],"dtype":")" + dtype +
         R"(","shape":[)" + shape + "]}";
}

TEST(Safetensors, WritesTheLayoutOfTheFormat) {
  const TemporaryFolder folder;
  io::write_safetensors(folder / "x",
                        {{"a", constant({true}).array()}, {"b", Tensor(1.0F).array()}});
  std::string header =
      "{" + entry("a", "BOOL", "1", "4,5") + "," + entry("b", "F32", "", "0,4") + "}";
  header.resize(112, ' ');
  EXPECT_EQ(io::read_file(folder / "x"), file_of(header, "\0\0\x80\x3f\1"s));
}

TEST(Safetensors, KeepsEveryDtypeAndTheMetadata) {
  const TemporaryFolder folder;
  const std::map<std::string, Array> arrays{
      {"f64", constant({1.5, -0.0}, {2, 1}).array()},
      {"i32", constant({-7}).array()},
      {"i64 \"größe\"", constant({std::int64_t{1} << 40}).array()},
      {"u8", constant<std::uint8_t>({1, 2, 3}).array()},
      {"empty", constant(std::vector<float>(), {0, 3}).array()},
  };
  io::write_safetensors(folder / "new/x", arrays, {{"note", "two\nlines"}});
  const io::SafetensorsReader file(folder / "new/x");
  std::filesystem::remove(file.path());
  EXPECT_EQ(file.metadata().at("note"), "two\nlines");
  EXPECT_EQ(file.specs().size(), arrays.size());
  for (const auto& [name, array] : arrays) EXPECT_TRUE(identical(file.read(name), array)) << name;
  EXPECT_TRUE(throws<ValueError>([&] { file.read("absent"); }, {"absent"}));
}

TEST(Safetensors, RefusesWhatTheFormatCannotHold) {
  const TemporaryFolder folder;
  const auto writing = [&](const std::string& name, const Tensor& value) {
    return [=, &folder] { io::write_safetensors(folder / "x", {{name, value.array()}}); };
  };
  EXPECT_TRUE(throws<DTypeError>(writing("text", constant({"a"s})), {"text", "string"}));
  EXPECT_TRUE(throws<ValueError>(writing("\xff", 1), {"UTF-8"}));
  EXPECT_TRUE(throws<ValueError>(writing("__metadata__", 1), {"reserved"}));
  EXPECT_TRUE(folder.names().empty());
}

TEST(Safetensors, WidensNarrowNumbers) {
  const TemporaryFolder folder;
  const std::string entries = entry("a", "F16", "1", "0,2") + "," + entry("b", "BF16", "1", "2,4") +
                              "," + entry("c", "I8", "2", "4,6");
  const io::SafetensorsReader file(
      folder.write("narrow", file_of("{" + entries + "}", "\x80\x3e\x20\xc0\xff\x7f")));
  EXPECT_TRUE(has_values(Tensor(file.read("a")), {1.625}));
  EXPECT_TRUE(has_values(Tensor(file.read("b")), {-2.5}));
  EXPECT_TRUE(has_values(Tensor(file.read("c")), {-1, 127}));
  EXPECT_EQ(file.specs().at("c").dtype, int32);
}

TEST(Safetensors, RejectsHeadersThatDoNotMatchTheFile) {
  const TemporaryFolder folder;
  const auto reading = [&](const std::string& entries, const std::string& data) {
    folder.write("bad", file_of("{" + entries + "}", data));
    return [&] { io::SafetensorsReader(folder / "bad").read("a"); };
  };
  const auto rejects = [&](const std::string& entries, const std::string& data, const char* cause) {
    return throws<DataLossError>(reading(entries, data), {"bad", cause});
  };
  const std::string a = entry("a", "U8", "2", "0,2");
  EXPECT_TRUE(rejects(a, "1", "cut short"));
  EXPECT_TRUE(rejects(a, "123", "too long"));
  EXPECT_TRUE(rejects(a + "," + a, "12", "twice"));
  EXPECT_TRUE(rejects(a + "," + entry("b", "U8", "2", "1,3"), "123", "overlaps"));
  EXPECT_TRUE(rejects(entry("a", "U8", "1", "1,2"), "12", "gap"));
  EXPECT_TRUE(rejects(entry("a", "F32", "2", "0,2"), "12", "does not fit"));
  EXPECT_TRUE(rejects(entry("a", "U8", "4294967296,4294967296", "0,0"), "", "does not fit"));
  EXPECT_TRUE(rejects(entry("a", "U8", "1000000000000", "0,1000000000000"), "", "cut short"));
  EXPECT_TRUE(rejects(entry("a", "U8", "-1", "0,2"), "12", "valid"));
  EXPECT_TRUE(rejects(entry("a", "BOOL", "1", "0,1"), "\2", "neither 0 nor 1"));
  EXPECT_TRUE(rejects(R"("a":3)", "", "valid"));
  EXPECT_TRUE(rejects(R"("__metadata__":{"n":1})", "", "metadata"));
  EXPECT_TRUE(rejects("oops", "", "damaged"));
  EXPECT_TRUE(
      throws<DTypeError>(reading(entry("a", "F8_E5M2", "2", "0,2"), "12"), {"bad", "F8_E5M2"}));
}

}  // namespace
}  // namespace tideflow::testing
