#include "io/hdf5_transfer.h"

#include <cstdint>
#include <new>
#include <utility>

#include "io/bytes.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

enum class Hdf5Outcome : std::uint8_t { tree, damage, lack_of_memory };

class TreeSender {
 public:
  explicit TreeSender(const ChildProcess::Send& send) : send_(send) {}

  void failure(Hdf5Outcome outcome, std::string_view message) const {
    number(outcome);
    text(message);
  }

  void tree(Hdf5Tree tree) const {
    number(Hdf5Outcome::tree);
    number(tree.groups.size());
    for (const auto& [path, attributes] : tree.groups) {
      text(path);
      number(attributes.size());
      for (const auto& [name, value] : attributes) attribute(name, value);
    }
    number(tree.arrays.size());
    for (auto& [path, value] : tree.arrays) {
      text(path);
      // Each is freed once it has gone, so that the two processes do not both hold all.
      array(std::exchange(value, {}));
    }
  }

 private:
  void number(auto value) const { send_(bytes_of(static_cast<std::int64_t>(value))); }
  void text(std::string_view value) const {
    number(value.size());
    send_(value);
  }

  void attribute(const std::string& name, const Hdf5Attribute& value) const {
    text(name);
    const auto* list = std::get_if<std::vector<std::string>>(&value);
    number(list != nullptr);
    if (list == nullptr) return text(std::get<std::string>(value));
    number(list->size());
    for (const std::string& item : *list) text(item);
  }

  void array(const Array& value) const {
    text(name_of(value.dtype()));
    number(value.shape().rank());
    for (const std::int64_t size : value.shape()) number(size);
    if (value.dtype() != DType::string) return send_(bytes_of(value));
    for (const std::string& item : value.values<std::string>()) text(item);
  }

  const ChildProcess::Send& send_;
};

class TreeReceiver {
 public:
  explicit TreeReceiver(const ChildProcess& child) : child_(child) {}

  Hdf5Tree tree() const {
    const auto outcome = static_cast<Hdf5Outcome>(number());
    if (outcome == Hdf5Outcome::lack_of_memory) throw AllocationError(text());
    if (outcome != Hdf5Outcome::tree) throw ValueError(text());
    Hdf5Tree tree;
    for (std::int64_t groups = number(); groups > 0; --groups) {
      Hdf5Attributes& attributes = tree.groups[text()];
      for (std::int64_t left = number(); left > 0; --left) {
        Hdf5Attribute& value = attributes[text()];
        value = attribute();
      }
    }
    for (std::int64_t arrays = number(); arrays > 0; --arrays) {
      Array& value = tree.arrays[text()];
      value = array();
    }
    return tree;
  }

 private:
  void fill(void* destination, std::size_t bytes) const {
    if (child_.receive(destination, bytes)) return;
    throw ValueError("it is damaged: the HDF5 library crashes or hangs on it");
  }
  std::int64_t number() const {
    std::int64_t value = 0;
    fill(&value, sizeof value);
    return value;
  }
  std::string text() const {
    std::string value(number(), '\0');
    fill(value.data(), value.size());
    return value;
  }

  Hdf5Attribute attribute() const {
    if (const bool is_list = number() != 0; !is_list) return text();
    std::vector<std::string> list(number());
    for (std::string& item : list) item = text();
    return list;
  }

  Array array() const {
    const DType dtype = dtype_named(text());
    Ints sizes(number());
    for (std::int64_t& size : sizes) size = number();
    Array value({sizes, dtype});
    if (dtype == DType::string) {
      for (std::string& item : value.mutable_values<std::string>()) item = text();
    } else {
      fill(value.mutable_data(), value.spec().bytes());
    }
    return value;
  }

  const ChildProcess& child_;
};

}  // namespace

void send_hdf5_tree(const std::function<Hdf5Tree()>& read, const ChildProcess::Send& send) {
  const TreeSender sender(send);
  try {
    sender.tree(read());
  } catch (const AllocationError& error) {
    sender.failure(Hdf5Outcome::lack_of_memory, error.what());
  } catch (const std::bad_alloc&) {
    sender.failure(Hdf5Outcome::lack_of_memory, "there is too little memory.");
  } catch (const Error& error) {
    sender.failure(Hdf5Outcome::damage, error.what());
  }
}

Hdf5Tree receive_hdf5_tree(const ChildProcess& child) { return TreeReceiver(child).tree(); }

}  // namespace tideflow::io
