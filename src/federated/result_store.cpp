#include "federated/result_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "data/nest_leaves.h"
#include "runtime/apply.h"

namespace tideflow::federated {

class ResultStore::File {
 public:
  File() {
    std::string name = std::filesystem::temp_directory_path() / "tideflow-clients-XXXXXX";
    descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) refuse();
    ::unlink(name.c_str());
  }
  ~File() { ::close(descriptor_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  void write(const Array& array, std::size_t offset) const {
    transfer(::pwrite, static_cast<const char*>(array.data()), array.spec().bytes(), offset);
  }
  Array read(const TensorSpec& spec, std::size_t offset) const {
    Array array(spec);
    transfer(::pread, static_cast<char*>(array.mutable_data()), spec.bytes(), offset);
    return array;
  }

 private:
  template <class Call, class Byte>
  void transfer(Call call, Byte* bytes, std::size_t count, std::size_t offset) const {
    for (std::size_t done = 0; done < count;) {
      const ssize_t moved =
          call(descriptor_, bytes + done, count - done, static_cast<off_t>(offset + done));
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) refuse();
      done += moved;
    }
  }

  [[noreturn]] static void refuse() {
    const std::string cause = std::generic_category().message(errno);
    throw FileError(
        fmt::format("Cannot keep the clients' results in {}: {}. TMPDIR chooses the folder.",
                    std::filesystem::temp_directory_path().string(), cause));
  }

  int descriptor_ = -1;
};

namespace {

constexpr std::size_t kMemoryBudget = std::size_t{32} << 20U;
// A smaller tensor takes little more memory than the note of its place would.
constexpr std::size_t kSmallestFiled = 1024;

struct FiledTensor final : HostValue {
  FiledTensor(std::shared_ptr<const ResultStore::File> file, TensorSpec spec, std::size_t offset)
      : file(std::move(file)), spec(std::move(spec)), offset(offset) {}

  bool equals(const HostValue& other) const override { return &other == this; }
  std::string describe() const override { return to_string(spec); }

  std::shared_ptr<const ResultStore::File> file;
  TensorSpec spec;
  std::size_t offset;
};

}  // namespace

Nest ResultStore::keep(const Nest& nest) {
  return data::map_leaves(nest, [&](const Nest& leaf) {
    if (leaf.kind() != Nest::Kind::tensor || leaf.tensor().dtype() == DType::string) return leaf;
    const Array& array = leaf.tensor().array();
    const std::size_t bytes = array.spec().bytes();
    std::unique_lock lock(mutex_);
    if (bytes < kSmallestFiled || bytes_in_memory_ + bytes <= kMemoryBudget) {
      bytes_in_memory_ += bytes;
      return leaf;
    }
    if (!file_) file_ = std::make_shared<File>();
    const auto filed = std::make_shared<const FiledTensor>(file_, array.spec(), bytes_in_file_);
    bytes_in_file_ += bytes;
    lock.unlock();
    filed->file->write(array, filed->offset);
    return Nest::of(filed);
  });
}

Nest ResultStore::loaded(const Nest& nest) {
  return data::map_leaves(nest, [](const Nest& leaf) -> Nest {
    const auto* filed = data::host_value_as<FiledTensor>(leaf);
    if (filed == nullptr) return leaf;
    return Tensor(filed->file->read(filed->spec, filed->offset));
  });
}

}  // namespace tideflow::federated
