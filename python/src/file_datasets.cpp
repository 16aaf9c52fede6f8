#include "file_datasets.h"

#include <nanobind/stl/string.h>

#include "tideflow/data/files.h"

namespace tideflow::python {
namespace {

using data::Dataset;
/// `buffer_size`, `num_parallel_reads` and `name`, which change no element.
using FileHint = nb::handle;

struct TextLineDataset : PythonDataset {};
struct TFRecordDataset : PythonDataset {};
struct FixedLengthRecordDataset : PythonDataset {};

void bind_record_datasets(nb::module_& m) {
  nb::class_<TextLineDataset, PythonDataset>(m, "TextLineDataset", "The lines of text files.")
      .def(
          "__init__",
          [](TextLineDataset* self, nb::handle filenames, nb::handle compression, FileHint,
             FileHint, FileHint, nb::handle encoding) {
            const io::TextOptions options = text_options(compression, encoding);
            new (self) TextLineDataset{dataset_over_files(
                filenames, [=](const Paths& paths) { return data::text_lines(paths, options); })};
          },
          "filenames"_a, "compression_type"_a = nb::none(), "buffer_size"_a = nb::none(),
          "num_parallel_reads"_a = nb::none(), "name"_a = nb::none(), nb::kw_only(),
          "encoding"_a = nb::none());

  nb::class_<TFRecordDataset, PythonDataset>(m, "TFRecordDataset", "The records of TFRecord files.")
      .def(
          "__init__",
          [](TFRecordDataset* self, nb::handle filenames, Like<io::Compression> type, FileHint,
             FileHint, FileHint) {
            new (self)
                TFRecordDataset{dataset_over_files(filenames, [type = *type](const Paths& paths) {
                  return data::tfrecords(paths, type);
                })};
          },
          "filenames"_a, "compression_type"_a = nb::none(), "buffer_size"_a = nb::none(),
          "num_parallel_reads"_a = nb::none(), "name"_a = nb::none());

  nb::class_<FixedLengthRecordDataset, PythonDataset>(m, "FixedLengthRecordDataset",
                                                      "Binary files, cut into records of one size.")
      .def(
          "__init__",
          [](FixedLengthRecordDataset* self, nb::handle filenames, Like<std::int64_t> record_bytes,
             Like<OptionalInt> header, Like<OptionalInt> footer, FileHint,
             Like<io::Compression> type, FileHint, FileHint) {
            const data::FixedLengthOptions options{(*header).value_or(0), (*footer).value_or(0),
                                                   *type};
            new (self) FixedLengthRecordDataset{
                dataset_over_files(filenames, [options, size = *record_bytes](const Paths& paths) {
                  return data::fixed_length_records(paths, size, options);
                })};
          },
          "filenames"_a, "record_bytes"_a, "header_bytes"_a = nb::none(),
          "footer_bytes"_a = nb::none(), "buffer_size"_a = nb::none(),
          "compression_type"_a = nb::none(), "num_parallel_reads"_a = nb::none(),
          "name"_a = nb::none());
}

}  // namespace

Paths From<Paths>::python(nb::handle object) {
  Paths paths;
  for (const nb::handle item : nb::module_::import_("tideflow._files").attr("each_path")(object)) {
    paths.push_back(from_python<io::Path>(item));
  }
  return paths;
}

PythonDataset dataset_over_files(nb::handle filenames,
                                 const std::function<Dataset(const Paths&)>& read) {
  if (!is_dataset(filenames)) return PythonDataset(read(from_python<Paths>(filenames)));
  const auto& names = nb::cast<const PythonDataset&>(filenames);
  return names.with(without_gil([&] {
    return names.dataset.flat_map([read](const Tensor& batch) {
      const std::vector<std::string> paths = batch.to_vector<std::string>();
      return read({paths.begin(), paths.end()}).to_nest();
    });
  }));
}

std::vector<std::string> strings_from_python(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return {from_python<std::string>(object)};
  std::vector<std::string> strings;
  for (const nb::handle item : object) strings.push_back(from_python<std::string>(item));
  return strings;
}

nb::typed<nb::list, nb::str> strings_to_python(const std::vector<std::string>& strings) {
  nb::list list;
  for (const std::string& text : strings) {
    list.append(nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace"));
  }
  return list;
}

io::TextOptions text_options(nb::handle compression_type, nb::handle encoding) {
  return {from_python<std::optional<io::Compression>>(compression_type),
          from_python<OptionalName>(encoding).value_or("")};
}

void bind_file_datasets(nb::module_ m) {
  bind_record_datasets(m);
  bind_csv(m);
  bind_image_folder(m);
  m.def(
      "stream_npy",
      [](Like<io::Path> filename) {
        const io::Path path = *filename;
        return PythonDataset(without_gil([&] { return data::stream_npy(path); }));
      },
      "path"_a, "The rows of the array in an .npy file, as a dataset.");
  m.def(
      "stream_npz",
      [](Like<io::Path> filename, nb::handle names) {
        const io::Path path = *filename;
        const std::vector<std::string> chosen = strings_from_python(names);
        return PythonDataset(without_gil([&] { return data::stream_npz(path, chosen); }));
      },
      "path"_a, "names"_a = nb::none(),
      "Dicts of one row of each array in an .npz file, or of those that are named, as a dataset.");
}

}  // namespace tideflow::python
