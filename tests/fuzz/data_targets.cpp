// The formats that hold data.
#include <zlib.h>

#include "fuzz/targets.h"
#include "io/bytes.h"
#include "io/hdf5_heap.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

using namespace std::string_literals;

/// The bytes of the file that `write` makes.
template <class Write>
std::string written_by(const Write& write) {
  write(scratch() / "seed");
  return io::read_file(scratch() / "seed");
}

std::string gzipped(std::string_view bytes) {
  return written_by([&](const io::Path& path) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
  });
}

Tensor as_text(std::string_view input) { return Tensor(scalar_array(std::string(input))); }

Tensors one_of_each_dtype() {
  return {ones({2, 3}),
          ones({0, 2}, float64),
          range(Tensor(3)),
          ones({}, int64),
          ones({2, 2, 2}, uint8),
          constant({true, false}),
          constant(std::vector<std::string>{"tide", "flöw"})};
}

void read_numpy(std::string_view input) {
  const io::Path path = scratch().write("array", input);
  const auto in_parts = [&] {
    io::NpyReader reader(path);
    reader.read(1);
    reader.skip(1);
    reader.read(2);
  };
  read_in_each_way([&] { io::read_npz(path); }, [&] { io::read_npy(path); }, in_parts);
}

Inputs numpy_seeds() {
  Inputs seeds;
  for (const Tensor& x : one_of_each_dtype()) {
    seeds.push_back(written_by([&](const io::Path& path) { io::write_npy(path, x); }));
  }
  for (const bool compress : {false, true}) {
    seeds.push_back(written_by([&](const io::Path& path) {
      io::write_npz(path, {{"x", ones({2, 3})}, {"y", ones({2}, int64)}}, compress);
    }));
  }
  for (const std::string type : {">f2", "<i2", "|S2"}) {
    const std::string header = "{'descr': '" + type + "', 'fortran_order': True, 'shape': (3, 2)}";
    seeds.push_back("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header +
                    "abcdefghijkl");
  }
  return seeds;
}

Inputs idx_seeds() {
  const std::string matrix = "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s;
  return {matrix, gzipped(matrix), "\0\0\x0d\0\xbf\xc0\0\0"s};
}

void read_table(std::string_view input) {
  const io::Path path = scratch().write("table.csv", input);
  const auto by_rows = [&](const io::CsvFormat& format) {
    io::CsvReader reader(path, format, io::infer_csv_fields(path, format, {}, 5));
    while (reader.next()) {
    }
  };
  read_in_each_way(
      [&] { by_rows({}); },
      [&] {
        by_rows({.header = false, .skip_rows = 1, .use_quotes = false, .keep_empty_rows = true});
      },
      [&] { io::read_csv(path, {.label = -1, .default_value = 0}); },
      [&] { io::read_csv(path, {.label = "b", .dtype = int32, .format = {.na_values = {"NA"}}}); },
      [&] { io::decode_csv(as_text(input), {{0, int64}, {1, DType::string}, {2, float32}}); });
}

Inputs table_seeds() {
  return {"a,b,c\n1,2.5,cat\n3,,\"d\"\"og\"\n",
          "sep=;\r\nTitle\r\n\r\na;b\r\n1.234,5;yes\r\n-2;no\r\n",
          "\xef\xbb\xbf\ta\tb\n0\t1e-3\tNA\n1\t\"1,234.5\"\t7\n",
          "7,word,0.5",
          "\xff\xfe\x31\0|\0\x32\0\n\0"s,
          gzipped("1,2\n3,4\n")};
}

void read_text(std::string_view input) {
  const io::Path path = scratch().write("text", input);
  const auto by_lines = [&](const io::TextOptions& options) {
    for (io::LineReader reader(path, options); reader.next();) {
    }
  };
  const Tensor text = as_text(input);
  read_in_each_way([&] { by_lines({}); }, [&] { by_lines({.encoding = "utf-16le"}); },
                   [&] { strings::to_number(text); }, [&] { strings::to_number(text, int64); },
                   [&] { strings::characters(text); }, [&] { strings::split(text, ", "); },
                   [&] { einsum(input, {ones({2, 3, 3}), ones({3, 2})}); });
}

Inputs text_seeds() {
  return {"one\r\ntwö\n", "\xfe\xff\0a\0\n"s, gzipped("one\rtwo"), "-1.5e3", "...ij,jk->...ik"};
}

void read_records(std::string_view input) {
  const auto read_all = [path = scratch().write("records", input)](io::Compression compression) {
    for (io::TFRecordReader reader(path, compression); reader.next();) {
    }
  };
  const io::Path events = scratch() / "events";
  io::TFRecordWriter(events).write(input);
  read_in_each_way([&] { read_all(io::Compression::none); },
                   [&] { read_all(io::Compression::gzip); }, [&] { io::read_scalars(events); },
                   [&] { io::read_summary_events(events); });
}

Inputs record_seeds() {
  const summary::Writer writer(scratch() / "log");
  {
    const auto scope = writer.as_default(3);
    summary::scalar("loss", 0.5);
    summary::histogram("weights", range(Tensor(4.0F)));
    summary::image("digit", ones({1, 2, 2, 1}));
    summary::text("note", as_text("text"));
  }
  Inputs seeds = {io::read_file(writer.path())};
  seeds.push_back(gzipped(seeds[0]));
  for (io::TFRecordReader reader(writer.path()); const auto record = reader.next();) {
    seeds.push_back(*record);
  }
  const std::string values =
      io::Summary{{{.tag = "a", .simple_value = 1}, {.tag = "b", .histo = {{.bucket = {1, 2}}}}}}
          .serialize();
  seeds.push_back("\x2a"s + static_cast<char>(values.size()) + values);
  return seeds;
}

void read_message(std::string_view input) {
  const Tensor bytes = as_text(input);
  const auto as_example = [&] {
    io::parse_example(stack({bytes, bytes}),
                      {{"ids", io::VarLenFeature{int64}},
                       {"name", io::FixedLenFeature{{}, DType::string, as_text("")}},
                       {"points", io::FixedLenSequenceFeature{{2}}}});
  };
  read_in_each_way(
      as_example, [&] { io::parse_tensor(bytes, float32); },
      [&] { io::parse_tensor(bytes, boolean); }, [&] { io::parse_tensor(bytes, DType::string); });
}

Inputs message_seeds() {
  Inputs seeds = {io::encode_example({{"ids", Ints{3, -1}},
                                      {"name", std::vector<std::string>{"tide"}},
                                      {"points", std::vector<float>{1, 2, 3, 4}}})};
  for (const Tensor& x : {ones({2, 3}), constant({true, false}), as_text("tide")}) {
    seeds.push_back(io::serialize_tensor(x).item<std::string>());
  }
  return seeds;
}

/// Each chunk of a PNG is its length, its type, its data and a checksum of the last two.
std::string with_png_checksums(std::string bytes) {
  for (std::size_t at = 8; bytes.starts_with("\x89PNG") && at + 12 <= bytes.size();) {
    const std::size_t end = at + 8 + io::big_endian_at<std::uint32_t>(&bytes[at]);
    if (end + 4 > bytes.size()) break;
    const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[at + 4]), end - at - 4);
    for (int i = 0; i < 4; ++i) bytes[end + i] = static_cast<char>(sum >> (24 - 8 * i));
    at = end + 4;
  }
  return bytes;
}

void read_image(std::string_view input) {
  const Tensor bytes = as_text(with_png_checksums(std::string(input)));
  const auto channels = static_cast<std::int64_t>(1 + input.size() % 4);
  read_in_each_way([&] { io::decode_image(bytes); },
                   [&] { io::decode_image(bytes, {channels, float32, /*ratio=*/2}); });
}

Inputs image_seeds() {
  Inputs seeds;
  for (const std::int64_t channels : {1, 2, 3, 4}) {
    const Tensor image = cast(reshape(range(15 * channels), {3, 5, channels}), uint8);
    seeds.push_back(io::encode_png(image, 0).item<std::string>());
    if (channels % 2 == 0) continue;
    for (const bool progressive : {false, true}) {
      seeds.push_back(io::encode_jpeg(image, {.progressive = progressive}).item<std::string>());
    }
  }
  return seeds;
}

data::Dataset cached_pairs() {
  const Tensors columns = {ones({2, 3}), constant(std::vector<std::string>{"tide", "flow"})};
  return data::Dataset::from_tensor_slices(columns).cache(scratch() / "pairs");
}

/// A block of a cache is its length, its checksum and its bytes.
std::string first_cache_block(std::string_view bytes) {
  return std::string(bytes.substr(0, 16 + io::number_at<std::uint64_t>(bytes.data())));
}

std::string sound_cache() {
  std::filesystem::remove(scratch() / "pairs.cache");
  for ([[maybe_unused]] const Nest& element : cached_pairs()) {
  }
  return io::read_file(scratch() / "pairs.cache");
}

void read_cache(std::string_view input) {
  static const std::string description = first_cache_block(sound_cache());
  const std::uint64_t checksum = io::crc32c(input);
  std::string bytes = description;
  bytes.append(io::bytes_of(input.size())).append(io::bytes_of(checksum)).append(input);
  scratch().write("pairs.cache", bytes.append(16, '\0'));
  for ([[maybe_unused]] const Nest& element : cached_pairs()) {
  }
}

Inputs cache_seeds() {
  const std::string bytes = sound_cache();
  return {first_cache_block(bytes.substr(first_cache_block(bytes).size())).substr(16)};
}

/// The rest of an HDF5 file is the library's to parse. The input starts with a text's reference.
void read_hdf5_heap(std::string_view input) {
  if (input.size() < io::kHeapReferenceSize) return;
  as_text(io::heap_text(input, input.substr(0, io::kHeapReferenceSize)));
}

Inputs hdf5_heap_seeds() {
  return {
      "\4\0\0\0\x10\0\0\0\0\0\0\0\1\0\0\0GCOL\1\0\0\0\x28\0\0\0\0\0\0\0"
      "\1\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0tide\0\0\0\0"s};
}

}  // namespace

FuzzTargets data_targets() {
  const auto read_idx = [](std::string_view input) { io::read_idx(scratch().write("idx", input)); };
  return {{"numpy", read_numpy, numpy_seeds},
          {"idx", read_idx, idx_seeds},
          {"csv", read_table, table_seeds},
          {"text", read_text, text_seeds},
          {"records", read_records, record_seeds},
          {"example", read_message, message_seeds},
          {"image", read_image, image_seeds},
          {"cache", read_cache, cache_seeds},
          {"hdf5_heap", read_hdf5_heap, hdf5_heap_seeds}};
}

}  // namespace tideflow::testing
