#include "io/hdf5.h"

#include "tideflow/core/error.h"

#ifdef TIDEFLOW_HAS_HDF5

#include <fmt/core.h>
#include <hdf5.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>

#include "io/bytes.h"
#include "io/hdf5_heap.h"
#include "io/hdf5_transfer.h"
#include "io/stream.h"

namespace tideflow::io {
namespace {

// The library first looks for a file of the name that an image is given. None can have this one.
constexpr const char* kImageName = "/dev/null/image";
// The library walks groups by recursion.
constexpr std::ptrdiff_t kDeepestGroup = 256;
// A sound file is read many times faster.
constexpr std::size_t kLeastSecondsToRead = 5;
constexpr std::size_t kLeastBytesInASecond = std::size_t{1} << 20U;
constexpr std::size_t kLargestChunk = std::size_t{1} << 30U;

/// Passes on a result of the library, unless it tells of a failure.
template <class T>
T checked(T result) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep_innermost = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    *static_cast<std::string*>(text) = error->desc != nullptr ? error->desc : "";
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_innermost, &cause);
  if (cause.starts_with("memory allocation failed")) throw std::bad_alloc();
  throw ValueError(fmt::format("it is cut short or damaged ({})", cause));
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Only one thread may use the library, which must not print its errors.
std::unique_lock<std::mutex> lock_hdf5() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// For an image that the library does not own.
H5FD_file_image_callbacks_t callbacks_for(void* image) {
  H5FD_file_image_callbacks_t callbacks{};
  callbacks.image_free = [](void*, H5FD_file_image_op_t, void*) { return herr_t{0}; };
  callbacks.udata_copy = [](void* same) { return same; };
  callbacks.udata_free = [](void*) { return herr_t{0}; };
  callbacks.udata = image;
  return callbacks;
}

/// Has the library read `bytes` where they lie, in place of making two copies.
void lend_image(hid_t access, std::string_view bytes) {
  H5FD_file_image_callbacks_t lender = callbacks_for(const_cast<char*>(bytes.data()));
  lender.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* image) { return image; };
  lender.image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) {
    return to;
  };
  checked(H5Pset_file_image_callbacks(access, &lender));
  checked(H5Pset_file_image(access, lender.udata, bytes.size()));
}

/// Has the library write into `bytes`. Its own copy of an open file would have a wrong checksum.
void catch_image(hid_t access, std::string& bytes) {
  static constexpr auto kResize = [](void*, std::size_t size, H5FD_file_image_op_t,
                                     void* image) -> void* {
    try {
      static_cast<std::string*>(image)->resize(size);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
    return static_cast<std::string*>(image)->data();
  };
  H5FD_file_image_callbacks_t catcher = callbacks_for(&bytes);
  catcher.image_realloc = kResize;
  catcher.image_malloc = [](std::size_t size, H5FD_file_image_op_t op, void* image) {
    return kResize(nullptr, size, op, image);
  };
  checked(H5Pset_file_image_callbacks(access, &catcher));
}

hid_t hdf5_type_of(DType dtype) {
  switch (dtype) {
    case float32: return H5T_NATIVE_FLOAT;
    case float64: return H5T_NATIVE_DOUBLE;
    case int32: return H5T_NATIVE_INT32;
    case int64: return H5T_NATIVE_INT64;
    default: return H5T_NATIVE_UINT8;
  }
}

/// Reading a text of variable length as this gives its place in the file, for `heap_text`.
hid_t heap_reference_type() {
  static const hid_t type = [] {
    const auto leave_as_is = [](hid_t from, hid_t to, H5T_cdata_t* step, std::size_t, std::size_t,
                                std::size_t, void*, void*, hid_t) -> herr_t {
      const bool is_refused =
          step->command == H5T_CONV_INIT && H5Tget_size(from) != H5Tget_size(to);
      return is_refused ? -1 : 0;
    };
    const hid_t raw = checked(H5Tcreate(H5T_OPAQUE, kHeapReferenceSize));
    const Handle text(H5Tcreate(H5T_STRING, H5T_VARIABLE));
    checked(H5Tregister(H5T_PERS_SOFT, "heap reference", text, raw, leave_as_is));
    return raw;
  }();
  return type;
}

class Hdf5Reader {
 public:
  explicit Hdf5Reader(std::string_view bytes)
      : bytes_(bytes), budget_(bytes.size() * kMostDeflated) {}

  Hdf5Tree read(hid_t file) {
    Hdf5Tree tree;
    tree.groups[""] = attributes(Handle(H5Gopen2(file, "/", H5P_DEFAULT)));
    for (const std::string& path : paths(file)) {
      const Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
      if (H5Iget_type(object) == H5I_GROUP) tree.groups[path] = attributes(object);
      if (H5Iget_type(object) == H5I_DATASET) tree.arrays[path] = dataset(object, path);
    }
    return tree;
  }

 private:
  static std::vector<std::string> paths(hid_t file) {
    struct Walk {
      std::vector<std::string> paths;
      const char* objection = nullptr;
    } walk;
    const auto note = [](hid_t, const char* name, const H5L_info_t* link, void* data) -> herr_t {
      Walk& walk = *static_cast<Walk*>(data);
      const std::string& path = walk.paths.emplace_back(name);
      if (link->type != H5L_TYPE_HARD) walk.objection = "is a link, which may lead to another file";
      if (std::ranges::count(path, '/') > kDeepestGroup) walk.objection = "is nested too deeply";
      return walk.objection != nullptr ? 1 : 0;
    };
    // Asked to sort them, the library would crash on a wrong checksum.
    checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note, &walk));
    if (walk.objection == nullptr) return walk.paths;
    throw ValueError(fmt::format("\"{}\" {}", walk.paths.back(), walk.objection));
  }

  /// The sizes of something that takes `stored` bytes of the file.
  Ints believable_sizes(hid_t space, hid_t type, std::uint64_t stored, std::uint64_t packing,
                        const std::string& name) {
    std::vector<hsize_t> extents(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
    Ints sizes(extents.begin(), extents.end());
    if (H5Sget_simple_extent_type(space) == H5S_NULL) sizes = {0};
    const auto bytes = claimed_bytes(sizes, std::max<std::size_t>(H5Tget_size(type), 1));
    if (!bytes || stored > bytes_.size() || *bytes > stored * packing || *bytes > budget_) {
      throw ValueError(fmt::format("\"{}\" claims more data than the file holds", name));
    }
    budget_ -= *bytes;
    return sizes;
  }

  /// `read` fills a buffer with elements of the type that it is given.
  template <class Read>
  std::vector<std::string> texts(hid_t type, std::size_t count, const Read& read) {
    std::vector<std::string> found;
    if (count == 0) return found;
    if (checked(H5Tis_variable_str(type)) > 0) {
      std::string references(count * kHeapReferenceSize, '\0');
      checked(read(heap_reference_type(), references.data()));
      for (std::size_t at = 0; at < references.size(); at += kHeapReferenceSize) {
        const std::string_view text = heap_text(bytes_, references.substr(at, kHeapReferenceSize));
        if (text.size() > budget_) throw ValueError("its texts are longer than the file can hold");
        budget_ -= text.size();
        found.emplace_back(text);
      }
      return found;
    }
    const std::size_t width = H5Tget_size(type);
    std::string padded(count * width, '\0');
    checked(read(type, padded.data()));
    for (std::size_t i = 0; i < count; ++i)
      found.emplace_back(padded.substr(i * width, width).c_str());
    return found;
  }

  Hdf5Attributes attributes(hid_t object) {
    std::vector<std::string> names;
    const auto note = [](hid_t, const char* name, const H5A_info_t*, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return herr_t{0};
    };
    checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names));
    Hdf5Attributes found;
    for (const std::string& name : names) {
      const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
      const Handle type(H5Aget_type(attribute));
      const Shape shape = believable_sizes(Handle(H5Aget_space(attribute)), type,
                                           H5Aget_storage_size(attribute), 1, name);
      // h5py writes an empty list as one of floats.
      if (H5Tget_class(type) != H5T_STRING && shape.size() > 0) continue;
      const auto read = [&](hid_t as, void* buffer) { return H5Aread(attribute, as, buffer); };
      const std::vector<std::string> all = texts(type, shape.size(), read);
      found[name] = shape.rank() == 0 ? Hdf5Attribute(all[0]) : Hdf5Attribute(all);
    }
    return found;
  }

  /// Refuses data that lies elsewhere, and a filter for which the library would load a plug-in.
  static bool is_compressed(hid_t dataset, const std::string& path) {
    const Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_VIRTUAL || checked(H5Pget_external_count(creation)) > 0) {
      throw ValueError(fmt::format("the data of \"{}\" lies in another file", path));
    }
    bool is_deflated = false;
    for (int i = 0; i < checked(H5Pget_nfilters(creation)); ++i) {
      const H5Z_filter_t filter =
          H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      is_deflated = is_deflated || filter == H5Z_FILTER_DEFLATE;
      if (filter < H5Z_FILTER_DEFLATE || filter > H5Z_FILTER_FLETCHER32) {
        throw ValueError(fmt::format("\"{}\" is compressed with something other than gzip", path));
      }
    }
    return is_deflated;
  }

  Array dataset(hid_t dataset, const std::string& path) {
    const std::uint64_t packing = is_compressed(dataset, path) ? kMostDeflated : 1;
    const Handle type(H5Dget_type(dataset));
    const Shape shape = believable_sizes(Handle(H5Dget_space(dataset)), type,
                                         H5Dget_storage_size(dataset), packing, path);
    const auto read = [&](hid_t as, void* buffer) {
      return shape.size() == 0 ? 0 : H5Dread(dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
    };
    const H5T_class_t kind = H5Tget_class(type);
    const std::size_t width = H5Tget_size(type);
    if (kind == H5T_STRING) {
      Array strings({shape, DType::string});
      std::ranges::move(texts(type, shape.size(), read),
                        strings.mutable_values<std::string>().begin());
      return strings;
    }
    if (kind == H5T_OPAQUE && width == 2 &&
        attributes(dataset)["dtype"] == Hdf5Attribute("bfloat16")) {
      std::vector<std::uint16_t> halves(shape.size());
      checked(read(type, halves.data()));
      Array wide({shape, float32});
      std::ranges::transform(halves, wide.mutable_values<float>().begin(),
                             [](std::uint32_t half) { return std::bit_cast<float>(half << 16U); });
      return wide;
    }
    const bool is_bool = kind == H5T_ENUM && width == 1;
    if (!is_bool && ((kind != H5T_FLOAT && kind != H5T_INTEGER) || width > sizeof(double) ||
                     H5Tget_precision(type) + H5Tget_offset(type) > width * 8)) {
      throw ValueError(fmt::format("\"{}\" holds neither numbers nor text", path));
    }
    const bool is_signed = kind == H5T_INTEGER && H5Tget_sign(type) != H5T_SGN_NONE;
    const DType whole = is_signed ? (width <= 4 ? int32 : int64) : (width == 1 ? uint8 : int64);
    Array numbers({shape, is_bool               ? boolean
                          : kind == H5T_INTEGER ? whole
                          : width <= 4          ? float32
                                                : float64});
    checked(read(hdf5_type_of(numbers.dtype()), numbers.mutable_data()));
    for (std::int64_t i = 0; is_bool && i < numbers.size(); ++i) {
      auto& byte = static_cast<std::uint8_t*>(numbers.mutable_data())[i];
      byte = std::min<std::uint8_t>(byte, 1);
    }
    return numbers;
  }

  std::string_view bytes_;
  /// Many names may lead to the same data.
  std::uint64_t budget_;
};

/// Texts of fixed length lie beside their names, where a checksum covers them.
void write_hdf5_attribute(hid_t object, const std::string& name, const Hdf5Attribute& value) {
  const auto* list = std::get_if<std::vector<std::string>>(&value);
  const auto texts = list != nullptr ? *list : std::vector{std::get<std::string>(value)};
  std::size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::string padded;
  for (const std::string& text : texts) padded.append(text).append(width - text.size(), '\0');
  const hsize_t count = texts.size();
  const Handle space(H5Screate_simple(list != nullptr ? 1 : 0, &count, nullptr));
  const Handle type(H5Tcreate(H5T_STRING, width));
  checked(H5Tset_strpad(type, H5T_STR_NULLPAD));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (count > 0) checked(H5Awrite(attribute, type, padded.data()));
}

void write_hdf5_array(hid_t file, hid_t linking, const std::string& path, const Array& array) {
  if (array.dtype() == DType::string) {
    throw DTypeError(fmt::format("Cannot save \"{}\", since it holds strings.", path));
  }
  const std::vector<hsize_t> extents(array.shape().begin(), array.shape().end());
  const Handle space(H5Screate_simple(array.shape().rank(), extents.data(), nullptr));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_obj_track_times(creation, false));
  // Only chunks have checksums.
  if (!extents.empty() && array.size() > 0 && array.spec().bytes() <= kLargestChunk) {
    checked(H5Pset_chunk(creation, array.shape().rank(), extents.data()));
    checked(H5Pset_fletcher32(creation));
  }
  const bool is_bool = array.dtype() == boolean;
  const Handle type(is_bool ? H5Tenum_create(H5T_NATIVE_INT8)
                            : H5Tcopy(hdf5_type_of(array.dtype())));
  for (std::int8_t value = 0; is_bool && value < 2; ++value) {
    checked(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
  }
  const Handle dataset(H5Dcreate2(file, path.c_str(), type, space, linking, creation, H5P_DEFAULT));
  if (array.size() > 0)
    checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.data()));
}

/// Returns the size of the file.
std::size_t write_hdf5_tree(hid_t file, const Hdf5Tree& tree) {
  const Handle linking(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(linking, 1));
  checked(H5Pset_char_encoding(linking, H5T_CSET_UTF8));
  // A group comes before those inside it, since its path is the start of theirs.
  for (const auto& [path, attributes] : tree.groups) {
    const Handle group(path.empty()
                           ? H5Gopen2(file, "/", H5P_DEFAULT)
                           : H5Gcreate2(file, path.c_str(), linking, H5P_DEFAULT, H5P_DEFAULT));
    for (const auto& [name, value] : attributes) write_hdf5_attribute(group, name, value);
  }
  for (const auto& [path, array] : tree.arrays) write_hdf5_array(file, linking, path, array);
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
  return checked(H5Fget_file_image(file, nullptr, 0));
}

}  // namespace

Hdf5Tree decode_hdf5(std::string_view bytes) {
  if (!bytes.starts_with(kHdf5Signature)) throw ValueError("it is no HDF5 file");
  const auto read = [bytes] {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_fapl_core(access, kChunkSize, /*backing_store=*/false));
    lend_image(access, bytes);
    return Hdf5Reader(bytes).read(Handle(H5Fopen(kImageName, H5F_ACC_RDONLY, access)));
  };
  auto lock = lock_hdf5();
  // The library trusts the structure of a file, which in most files has no checksums.
  const auto child = ChildProcess::start(
      [&](const ChildProcess::Send& send) { send_hdf5_tree(read, send); },
      std::chrono::seconds(kLeastSecondsToRead + bytes.size() / kLeastBytesInASecond));
  if (!child) return read();
  lock.unlock();  // Waiting runs the host's signal handlers, which may save a model.
  return receive_hdf5_tree(*child);
}

std::string encode_hdf5(const Hdf5Tree& tree) {
  constexpr std::size_t kGrowth = std::size_t{1} << 22U;
  std::string bytes;
  const auto lock = lock_hdf5();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, kGrowth, /*backing_store=*/false));
  // From this version on, a file's structure has checksums.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  catch_image(access, bytes);
  const std::size_t size =
      write_hdf5_tree(Handle(H5Fcreate(kImageName, H5F_ACC_TRUNC, H5P_DEFAULT, access)), tree);
  bytes.resize(size);
  return bytes;
}

}  // namespace tideflow::io

#else

namespace tideflow::io {
namespace {

[[noreturn]] void miss_hdf5() {
  throw StateError(
      "Keras's files need HDF5, which this Tideflow was built without. Install the package "
      "libhdf5-dev, and build it again.");
}

}  // namespace

Hdf5Tree decode_hdf5(std::string_view /*bytes*/) { miss_hdf5(); }
std::string encode_hdf5(const Hdf5Tree& /*tree*/) { miss_hdf5(); }

}  // namespace tideflow::io

#endif
