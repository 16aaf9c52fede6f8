#include "tideflow/io/npy.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/dispatch.h"
#include "io/limits.h"
#include "io/npy_format.h"
#include "io/zip.h"

namespace tideflow::io {
namespace {

constexpr std::string_view kNpyExtension = ".npy";
/// The rows of an array in Fortran order lie scattered over the whole file, so many are gathered
/// in one pass.
constexpr std::int64_t kFortranBlockBytes = 1 << 26;

/// Where in a row of this shape the `index`-th element in Fortran order belongs.
std::int64_t place_in_row(const Shape& shape, std::int64_t index) {
  std::int64_t place = 0;
  for (int axis = 1; axis < shape.rank(); ++axis) {
    place = place * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return place;
}

}  // namespace

class NpyReader::State {
 public:
  State(Path path, std::optional<std::string> member)
      : path_(std::move(path)), member_(std::move(member)) {
    explained([&] { open(); });
    const Shape& shape = header_.spec.shape;
    rows_ = shape.rank() == 0 ? 1 : shape[0];
    row_size_ = rows_ == 0 ? 0 : shape.size() / rows_;
  }

  const TensorSpec& spec() const { return header_.spec; }

  Array read(std::int64_t count) {
    count = std::clamp<std::int64_t>(count, 0, rows_ - position_);
    Array result = rows_like(count);
    explained([&] {
      if (!is_scattered()) {
        take(result.size(), result, 0, 1);
        if (position_ + count == rows_) verify_checksum();
      } else if (count == rows_) {
        gather(0, result);
      } else {
        copy_from_blocks(result);
      }
    });
    position_ += count;
    return result;
  }

  std::int64_t skip(std::int64_t count) {
    count = std::clamp<std::int64_t>(count, 0, rows_ - position_);
    if (!is_scattered()) stream_->skip(count * row_size_ * header_.element_size);
    position_ += count;
    return count;
  }

 private:
  template <class Work>
  void explained(const Work& work) const {
    try {
      work();
    } catch (const ValueError& error) {
      throw DataLossError(fmt::format("Cannot read {}\"{}\" as .npy: {}.",
                                      member_ ? '"' + *member_ + "\" in " : "", path_.string(),
                                      error.what()));
    }
  }

  void open() {
    ZipMember opened = member_ ? open_zip_member(path_, *member_)
                               : ZipMember{ByteStream(path_), InputFile(path_).size()};
    stream_ = std::move(opened.bytes);
    NpyHeader header = read_npy_header(*stream_, opened.size);
    if (header_.size > 0 && header.spec != header_.spec) throw ValueError("it has changed");
    header_ = std::move(header);
  }

  bool is_scattered() const { return header_.is_fortran && row_size_ > 1; }
  /// An archive compares its checksum only when it is asked for more than it has.
  void verify_checksum() {
    // Damage may unpack to more bytes than the array has.
    while (member_ && !stream_->peek().empty()) stream_->consume(stream_->peek().size());
  }

  Array rows_like(std::int64_t count) const {
    Ints sizes = header_.spec.shape.sizes();
    if (sizes.empty()) sizes.emplace_back();
    sizes[0] = count;
    const TensorSpec spec{sizes, header_.spec.dtype};
    require_memory_for(path_, std::max(spec.bytes(), spec.shape.size() * header_.element_size));
    return Array(spec);
  }

  /// Decodes the stream's next `count` elements into every `stride`-th of `target`.
  void take(std::int64_t count, Array& target, std::int64_t first, std::int64_t stride) {
    const std::int64_t most = std::max<std::int64_t>(1, kChunkSize / header_.element_size);
    for (std::int64_t done = 0; done < count; done += most) {
      const std::uint64_t size = std::min(most, count - done) * header_.element_size;
      std::string bytes = stream_->read(size);
      if (bytes.size() < size) throw ValueError("it is cut short");
      decode_npy_elements(header_, std::move(bytes), target, first + done * stride, stride);
    }
  }

  /// Fills `target` with the rows from `first` on, in one pass over a file in Fortran order.
  void gather(std::int64_t first, Array& target) {
    const std::int64_t count = target.shape()[0];
    open();
    for (std::int64_t index = 0; index < row_size_; ++index) {
      stream_->skip(first * header_.element_size);
      take(count, target, place_in_row(header_.spec.shape, index), row_size_);
      stream_->skip((rows_ - first - count) * header_.element_size);
    }
    verify_checksum();
  }

  void copy_from_blocks(Array& target) {
    const std::int64_t count = target.shape()[0];
    if (count == 0) return;
    if (!block_.defined() || position_ + count > block_start_ + block_.shape()[0]) {
      const std::int64_t fitting = kFortranBlockBytes / (row_size_ * header_.element_size);
      block_ = rows_like(std::min(std::max(count, fitting), rows_ - position_));
      block_start_ = position_;
      gather(block_start_, block_);
    }
    dispatch(target.dtype(), [&]<class T>() {
      std::copy_n(block_.values<T>().data() + (position_ - block_start_) * row_size_, target.size(),
                  target.mutable_values<T>().data());
    });
  }

  Path path_;
  std::optional<std::string> member_;
  std::optional<ByteStream> stream_;
  NpyHeader header_;
  std::int64_t rows_ = 0;
  std::int64_t row_size_ = 0;
  std::int64_t position_ = 0;
  Array block_;
  std::int64_t block_start_ = 0;
};

NpyReader::NpyReader(const Path& path) : state_(std::make_unique<State>(path, std::nullopt)) {}

NpyReader::NpyReader(const Path& path, const std::string& name) {
  const std::vector<std::string> names = npz_names(path);
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    std::string list;
    for (const std::string& known : names) list += fmt::format(" \"{}\"", known);
    throw NotFoundError(fmt::format("\"{}\" has no array \"{}\". It has{}.", path.string(), name,
                                    list.empty() ? " none" : list));
  }
  state_ = std::make_unique<State>(path, name + std::string(kNpyExtension));
}

NpyReader::~NpyReader() = default;

const TensorSpec& NpyReader::spec() const { return state_->spec(); }
Tensor NpyReader::read(std::int64_t rows) { return Tensor(state_->read(rows)); }
std::int64_t NpyReader::skip(std::int64_t rows) { return state_->skip(rows); }

namespace {

Tensor whole_array(NpyReader reader) {
  const Shape& shape = reader.spec().shape;
  return Tensor(reader.read(shape.rank() == 0 ? 1 : shape[0]).array().reshaped(shape));
}

}  // namespace

Tensor read_npy(const Path& path) { return whole_array(NpyReader(path)); }

std::map<std::string, Tensor> read_npz(const Path& path, const std::vector<std::string>& names) {
  std::map<std::string, Tensor> tensors;
  for (const std::string& name : names.empty() ? npz_names(path) : names) {
    tensors.emplace(name, whole_array(NpyReader(path, name)));
  }
  return tensors;
}

std::vector<std::string> npz_names(const Path& path) {
  std::vector<std::string> names = zip_names(path);
  for (std::string& name : names) {
    if (!name.ends_with(kNpyExtension)) {
      throw DataLossError(fmt::format(
          R"(Cannot read "{}" as .npz: it holds "{}", which is no array.)", path.string(), name));
    }
    name.resize(name.size() - kNpyExtension.size());
  }
  return names;
}

void write_npy(const Path& path, const Tensor& tensor) {
  const std::string bytes = encode_npy(tensor.array());
  write_atomically(path, [&](OutputFile& file) { file.write(bytes); });
}

void write_npz(const Path& path, const std::map<std::string, Tensor>& tensors, bool compress) {
  if (tensors.empty()) throw ValueError("an .npz file needs at least one array.");
  std::map<std::string, std::string> members;
  for (const auto& [name, tensor] : tensors) {
    members.emplace(name + std::string(kNpyExtension), encode_npy(tensor.array()));
  }
  write_zip(path, members, compress);
}

}  // namespace tideflow::io
