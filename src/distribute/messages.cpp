#include "distribute/messages.h"

#include <cstring>
#include <utility>
#include <variant>

#include "io/bytes.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"

namespace tideflow::distribute {
namespace {

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : bytes_(bytes) {}

  bool is_done() const { return bytes_.empty(); }
  std::int64_t number() { return io::number_at<std::int64_t>(take(sizeof(std::int64_t)).data()); }
  std::string_view take(std::size_t count) {
    if (count > bytes_.size()) {
      throw StateError("A worker's message is cut. Do all workers run the same Tideflow?");
    }
    return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
  }

 private:
  std::string_view bytes_;
};

enum class NestTag : std::uint8_t { none, flag, integer, real, text, tensor, list, dict };

Array tag_array(NestTag tag) { return scalar_array(static_cast<std::uint8_t>(tag)); }

struct StaticAsArrays {
  Arrays operator()(std::monostate /*none*/) const { return {tag_array(NestTag::none)}; }
  Arrays operator()(bool x) const { return {tag_array(NestTag::flag), scalar_array(x)}; }
  Arrays operator()(std::int64_t x) const { return {tag_array(NestTag::integer), scalar_array(x)}; }
  Arrays operator()(double x) const { return {tag_array(NestTag::real), scalar_array(x)}; }
  Arrays operator()(const std::string& x) const {
    return {tag_array(NestTag::text), text_array(x)};
  }
  Arrays operator()(const auto& other) const {
    throw DTypeError(fmt::format("Only tensors, numbers and text can go to another worker, not {}.",
                                 to_string(Nest::of(other))));
  }
};

void append_nest(const Nest& nest, Arrays& arrays) {
  if (nest.kind() == Nest::Kind::static_value) {
    for (Array& part : std::visit(StaticAsArrays(), nest.static_value())) arrays.push_back(part);
  } else if (nest.kind() == Nest::Kind::tensor) {
    arrays.insert(arrays.end(), {tag_array(NestTag::tensor), nest.tensor().array()});
  } else {
    const bool is_dict = nest.kind() == Nest::Kind::dict;
    arrays.push_back(tag_array(is_dict ? NestTag::dict : NestTag::list));
    arrays.push_back(scalar_array<std::int64_t>(std::ssize(nest.items())));
    for (const std::string& key : nest.keys()) arrays.push_back(text_array(key));
    for (const Nest& item : nest.items()) append_nest(item, arrays);
  }
}

Nest read_nest(Arrays::const_iterator& next) {
  const auto tag = static_cast<NestTag>((next++)->values<std::uint8_t>()[0]);
  if (tag == NestTag::none) return {};
  const Array& value = *next++;
  switch (tag) {
    case NestTag::flag: return Nest::of(value.values<bool>()[0]);
    case NestTag::integer: return Nest::of(number_in(value));
    case NestTag::real: return Nest::of(value.values<double>()[0]);
    case NestTag::text: return Nest::of(text_in(value));
    case NestTag::tensor: return Tensor(value);
    default: break;
  }
  const auto count = static_cast<std::size_t>(number_in(value));
  std::vector<std::string> keys;
  while (tag == NestTag::dict && keys.size() < count) keys.push_back(text_in(*next++));
  std::vector<Nest> items;
  while (items.size() < count) items.push_back(read_nest(next));
  if (tag == NestTag::list) return Nest::list(std::move(items));
  std::vector<std::pair<std::string, Nest>> entries;
  while (entries.size() < count) entries.emplace_back(keys[entries.size()], items[entries.size()]);
  return Nest::dict(std::move(entries));
}

}  // namespace

std::string pack_arrays(const Arrays& arrays) {
  std::string bytes;
  const auto add_number = [&](std::int64_t number) { bytes += io::bytes_of(number); };
  for (const Array& array : arrays) {
    bytes += static_cast<char>(array.dtype());
    add_number(array.shape().rank());
    for (const std::int64_t size : array.shape()) add_number(size);
    if (array.dtype() != DType::string) {
      bytes += io::bytes_of(array);
      continue;
    }
    for (const std::string& text : array.values<std::string>()) {
      add_number(std::ssize(text));
      bytes += text;
    }
  }
  return bytes;
}

Arrays unpack_arrays(std::string_view bytes) {
  Arrays arrays;
  for (MessageReader reader(bytes); !reader.is_done();) {
    const auto dtype = static_cast<DType>(reader.take(1)[0]);
    Ints sizes(reader.number());
    for (std::int64_t& size : sizes) size = reader.number();
    Array& array = arrays.emplace_back(TensorSpec{sizes, dtype});
    if (dtype == DType::string) {
      for (std::string& text : array.mutable_values<std::string>())
        text = reader.take(reader.number());
    } else if (const std::size_t count = array.spec().bytes(); count > 0) {
      std::memcpy(array.mutable_data(), reader.take(count).data(), count);
    }
  }
  return arrays;
}

Arrays nest_as_arrays(const Nest& nest) {
  Arrays arrays;
  append_nest(nest, arrays);
  return arrays;
}

Nest nest_from_arrays(const Arrays& arrays) {
  auto next = arrays.begin();
  return read_nest(next);
}

Nest in_containers_of(const Nest& like, const Nest& nest) {
  const std::size_t count = nest.items().size();
  if (count == 0 || like.items().size() != count || like.keys() != nest.keys()) return nest;
  std::vector<Nest> items;
  while (items.size() < count)
    items.push_back(in_containers_of(like.at(items.size()), nest.at(items.size())));
  return with_items(like, std::move(items));
}

void require_same_purpose(std::string_view member, const std::vector<std::string>& purposes) {
  for (std::size_t other = 1; other < purposes.size(); ++other) {
    if (purposes[other] == purposes[0]) continue;
    throw StateError(
        fmt::format("The {0}s have gone different ways: {0} 0 is {1}, but {0} {2} is {3}. All must "
                    "have the same model, and make the same calls on equally many batches.",
                    member, purposes[0], other, purposes[other]));
  }
}

}  // namespace tideflow::distribute
