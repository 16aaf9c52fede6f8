// The formats that hold weights: Tideflow's, TensorFlow's and ONNX.
#include <map>
#include <protozero/pbf_writer.hpp>

#include "fuzz/targets.h"
#include "io/bytes.h"
#include "io/masked_crc.h"
#include "io/object_graph.h"
#include "io/proto_message.h"
#include "io/sorted_table.h"
#include "io/tensor_encoding.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

using TableEntries = std::map<std::string, std::string>;

std::string tensorflows(const std::string& name) {
  return io::read_file(io::Path(TIDEFLOW_TESTS) / "checkpoint/files" / name);
}

void read_safetensors(std::string_view input) {
  // The length of the header is where a zero byte stands for it.
  const std::uint64_t length = std::min(input.find('\0'), input.size());
  std::string bytes(io::bytes_of(length));
  bytes.append(input.substr(0, length)).append(input.substr(std::min(length + 1, input.size())));
  read_in_each_way([&] { read_tensor_file(scratch().write("framed", bytes)); },
                   [&] { read_tensor_file(scratch().write("raw", input)); });
}

Inputs safetensors_seeds() {
  const io::Path path = scratch() / "seed";
  Inputs seeds;
  const auto add_seeds = [&] {
    std::string bytes = seeds.emplace_back(io::read_file(path));
    seeds.push_back(
        bytes.insert(8 + io::number_at<std::uint64_t>(bytes.data()), 1, '\0').substr(8));
  };
  Checkpoint({{"step", Variable(Tensor(7))}, {"w", Variable(ones({2, 2}))}}).write(path);
  add_seeds();
  io::write_safetensors(path, {{"a", ones({2}, boolean).array()}, {"b", ones({0, 3}).array()}});
  add_seeds();
  seeds.push_back(std::string(R"({"h":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}})") + '\0' +
                  "abcd");
  return seeds;
}

void read_lists(std::string_view input) {
  const auto read_as = [&](const char* name) {
    const TemporaryFolder folder;
    folder.write(name, input);
    all_checkpoints(folder.path());
  };
  read_in_each_way([&] { read_as("checkpoint"); }, [&] { read_as("checkpoints.txt"); });
}

Inputs list_seeds() {
  return {tensorflows("checkpoint"), "model_checkpoint_path: 'C:\\a\\303\\251' # note\ntime: 1.5\n",
          "a-1.safetensors\r\na-2.safetensors\n"};
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, number);
  return bytes;
}

std::string table_block(const TableEntries& entries) {
  std::string block;
  for (const auto& [key, value] : entries) {
    block.append(varint(0) + varint(key.size()) + varint(value.size())).append(key).append(value);
  }
  return block.append(4, '\0');
}

/// A sorted table whose entries are all in one block.
std::string table_around(std::string_view entries) {
  std::string table;
  const auto add_block = [&](std::string block) {
    const std::string handle = varint(table.size()) + varint(block.size());
    block += '\0';
    table.append(block).append(io::bytes_of(io::masked_crc(block)));
    return handle;
  };
  const std::string handle = add_block(std::string(entries));
  std::string footer = add_block(table_block({}));
  footer += add_block(table_block({{"\xff", handle}}));
  footer.resize(40);
  return table + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
}

void read_tensorflow_index(std::string_view input) {
  static const std::string data = tensorflows("names.data-00000-of-00001");
  scratch().write("names.data-00000-of-00001", data);
  read_in_each_way([&] { load_checkpoint(scratch().write("names.index", table_around(input))); },
                   [&] { load_checkpoint(scratch().write("names.index", input)); });
}

/// The entry of a tensor that is `size` bytes at `offset` in the only shard.
std::string bundle_entry(const TensorSpec& spec, std::size_t offset, std::size_t size,
                         std::uint32_t checksum) {
  std::string entry;
  protozero::pbf_writer message(entry);
  message.add_enum(1, io::proto_dtype(spec.dtype));
  message.add_message(2, io::encode_shape_proto(spec.shape));
  message.add_uint64(4, offset);
  message.add_uint64(5, size);
  message.add_fixed32(6, checksum);
  return entry;
}

Inputs tensorflow_index_seeds() {
  using namespace std::string_literals;
  const std::string index = tensorflows("names.index");
  // A variable of two elements, each in a part of its own.
  const std::string data = tensorflows("names.data-00000-of-00001");
  TableEntries parted = {{"", "\x08\1"}, {"v", bundle_entry({{2}}, 0, 0, 0)}};
  for (const char part : {'\0', '\1'}) {
    parted["v"] += "\x3a\6\x0a\4\x08"s + part + "\x10\1";
    parted["\0v\0\1\1\1"s + static_cast<char>(0x80 + part) + '\x81'] =
        bundle_entry({{1}}, 4L * part, 4, io::masked_crc(data.substr(4L * part, 4)));
  }
  return {index, table_block(io::parse_sorted_table(index)), table_block(parted)};
}

/// A checkpoint with this object graph, and a value for each key that it names.
io::Path checkpoint_of_objects(std::string_view objects) {
  const std::string length(io::bytes_of(static_cast<std::uint32_t>(objects.size())));
  const std::string rest = std::string(io::bytes_of(io::masked_crc(length))).append(objects);
  std::string data = varint(objects.size()) + rest;
  TableEntries entries = {{"", "\x08\1"},
                          {io::kObjectGraphKey, bundle_entry({{}, DType::string}, 0, data.size(),
                                                             io::masked_crc(length + rest))}};
  for (const io::ProtoMessage& object : io::ProtoMessage(objects).messages(1)) {
    const std::string key(object.message(2).text(3));
    const auto has = [&](const char* word) { return key.find(word) != std::string::npos; };
    const TensorSpec spec = has("kernel") ? TensorSpec{{2, 2}}
                            : has("iter") || has("counter") || has("blocks/0")
                                ? TensorSpec{{}, int64}
                                : TensorSpec{};
    const std::string bytes(spec.bytes(), '\0');
    entries.emplace(key, bundle_entry(spec, data.size(), bytes.size(), io::masked_crc(bytes)));
    data += bytes;
  }
  scratch().write("objects.data-00000-of-00001", data);
  return scratch().write("objects.index", table_around(table_block(entries)));
}

void read_tensorflow_objects(std::string_view input) {
  const io::Path path = checkpoint_of_objects(input);
  Module net;
  net.add("kernel", Variable(zeros({2, 2})));
  Sequential model{Dense({.units = 2, .use_bias = false}), Dense({.units = 2, .use_bias = false})};
  if (input.size() % 2 == 0) model.build({kUnknown, 2});
  Adam optimizer;
  Checkpoint({{"net", net}, {"model", model}, {"optimizer", optimizer}})
      .restore(path, {.allow_missing = true, .allow_unused = true});
}

/// The ".objects" files are the object graphs that TensorFlow 2.22 saves for that model and
/// optimizer, under Keras 2 and Keras 3.
Inputs tensorflow_object_seeds() {
  const CheckpointReader reader(io::Path(TIDEFLOW_TESTS) / "checkpoint/files/objects-1");
  return {reader.read(io::kObjectGraphKey).values<std::string>()[0], tensorflows("keras2.objects"),
          tensorflows("keras3.objects")};
}

void read_onnx(std::string_view input) {
  const io::Path path = scratch().write("model.onnx", input);
  read_in_each_way([&] { io::summarize_onnx(path); }, [&] { io::read_onnx_weights(path); });
}

Inputs onnx_seeds() {
  const auto exported = [](Sequential model) {
    model(ones({1, 2, 2}));
    export_onnx(model, scratch() / "seed.onnx");
    return io::read_file(scratch() / "seed.onnx");
  };
  return {exported({Dense({.units = 2})}), exported({SimpleRNN({.units = 1})})};
}

}  // namespace

FuzzTargets checkpoint_targets() {
  return {{"safetensors", read_safetensors, safetensors_seeds},
          {"checkpoint_lists", read_lists, list_seeds},
          {"tensorflow_index", read_tensorflow_index, tensorflow_index_seeds},
          {"tensorflow_objects", read_tensorflow_objects, tensorflow_object_seeds},
          {"onnx", read_onnx, onnx_seeds}};
}

}  // namespace tideflow::testing
