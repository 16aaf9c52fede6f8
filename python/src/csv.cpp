#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "file_datasets.h"
#include "tideflow/data/files.h"

namespace tideflow::python {
namespace {

using io::CsvColumn;
using io::CsvField;
/// An argument that changes no element.
using CsvHint = nb::handle;

struct CsvDataset : PythonDataset {};
struct CsvTableDataset : PythonDataset {
  std::vector<std::string> columns;
  std::vector<std::string> classes;
};

std::optional<char> character_from(nb::handle object, const std::string& name) {
  const OptionalName text = from_python<OptionalName>(object);
  if (!text) return std::nullopt;
  if (text->size() != 1) throw ValueError("`" + name + "` must be one ASCII character.");
  return text->front();
}

/// The keywords that every reader takes, beside those that it names.
io::CsvFormat csv_format_from(const nb::kwargs& keywords) {
  io::CsvFormat format;
  for (const auto [key, value] : keywords) {
    const auto name = from_python<std::string>(key);
    if (name == "delimiter" || name == "field_delim") {
      format.delimiter = character_from(value, name);
    } else if (name == "decimal") {
      format.decimal = character_from(value, name);
    } else if (name == "header") {
      // pandas' header=0 means that there is one.
      if (!value.is_none() && !nb::isinstance<nb::bool_>(value))
        throw_expected("True or False as `header`", value);
      format.header = from_python<std::optional<bool>>(value);
    } else if (name == "skip_rows") {
      format.skip_rows = from_python<OptionalInt>(value);
    } else if (name == "column_names") {
      format.column_names = strings_from_python(value);
    } else if (name == "na_values" || name == "na_value") {
      for (std::string& word : strings_from_python(value))
        format.na_values.push_back(std::move(word));
    } else if (name == "use_quote_delim") {
      format.use_quotes = from_python<bool>(value);
    } else if (name == "keep_empty_rows") {
      format.keep_empty_rows = from_python<bool>(value);
    } else if (name != "compression_type" && name != "encoding") {
      throw DTypeError("Tideflow's CSV readers have no argument `" + name + "`.");
    }
  }
  format.text =
      text_options(keywords.attr("get")("compression_type"), keywords.attr("get")("encoding"));
  return format;
}

CsvColumn csv_column_from(nb::handle object) {
  if (nb::isinstance<nb::str>(object)) return from_python<std::string>(object);
  return from_python<std::int64_t>(object);
}

std::vector<CsvColumn> csv_columns_from(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return {csv_column_from(object)};
  std::vector<CsvColumn> columns;
  for (const nb::handle item : object) columns.push_back(csv_column_from(item));
  if (columns.empty()) throw ValueError("a list of columns cannot be empty. None takes them all.");
  return columns;
}

/// TensorFlow's `record_defaults`: a dtype or an empty tensor for a column that must be filled, and
/// otherwise its default.
std::vector<CsvField> csv_fields_from(nb::handle defaults, const std::vector<CsvColumn>& columns) {
  const nb::object dtype_class = nb::module_::import_("tideflow.dtypes").attr("DType");
  std::vector<CsvField> fields;
  for (const nb::handle item : defaults) {
    CsvField field{.column = static_cast<std::int64_t>(fields.size())};
    if (nb::isinstance(item, dtype_class)) {
      field.dtype = from_python<DType>(item);
    } else {
      const Tensor value = convert_to_tensor(item, std::nullopt);
      field.dtype = value.dtype();
      if (value.shape().size() != 0) field.default_value = value;
    }
    fields.push_back(field);
  }
  if (!columns.empty() && columns.size() != fields.size()) {
    throw ValueError("`record_defaults` must have one entry for each column that is read.");
  }
  for (std::size_t i = 0; i < columns.size(); ++i) fields[i].column = columns[i];
  return fields;
}

io::CsvTableOptions csv_table_options(nb::handle label, nb::handle columns, nb::handle defaults,
                                      Like<DType> dtype, Like<OptionalDType> label_dtype,
                                      nb::handle classes, const nb::kwargs& format) {
  io::CsvTableOptions options{.columns = csv_columns_from(columns),
                              .dtype = *dtype,
                              .label_dtype = *label_dtype,
                              .classes = strings_from_python(classes),
                              .format = csv_format_from(format)};
  if (!label.is_none()) options.label = csv_column_from(label);
  if (nb::isinstance<nb::dict>(defaults)) {
    for (const auto [column, value] : nb::borrow<nb::dict>(defaults)) {
      options.defaults[csv_column_from(column)] = from_python<double>(value);
    }
  } else {
    options.default_value = from_python<std::optional<double>>(defaults);
  }
  return options;
}

template <class Read>
void def_csv_table(nb::module_& m, const char* name, const Read& read, const char* doc) {
  m.def(
      name,
      [read](Like<io::Path> path, nb::handle label, nb::handle columns, nb::handle defaults,
             Like<DType> dtype, Like<OptionalDType> label_dtype, nb::handle classes,
             const nb::kwargs& format) {
        return read(*path, csv_table_options(label, columns, defaults, dtype, label_dtype, classes,
                                             format));
      },
      "path"_a, "label"_a = nb::none(), nb::kw_only(), "columns"_a = nb::none(),
      "defaults"_a = nb::none(), "dtype"_a = "float32", "label_dtype"_a = nb::none(),
      "classes"_a = nb::none(), "format"_a, doc);
}

void bind_csv_tables(nb::module_& m) {
  def_csv_table(
      m, "read_csv",
      [](const io::Path& path, const io::CsvTableOptions& options) -> Any {
        const io::CsvTable table = without_gil([&] { return io::read_csv(path, options); });
        const nb::object type = nb::module_::import_("tideflow._files").attr("CsvTable");
        nb::object pair = type(nb::make_tuple(table.features, table.labels));
        pair.attr("columns") = strings_to_python(table.columns);
        pair.attr("classes") = strings_to_python(table.classes);
        return pair;
      },
      "A table of numbers as `(features, labels)`. The pair also has `columns` and `classes`.\n\n"
      "`label` and `columns` are names or positions. `defaults` is a number for every empty "
      "feature, or a dict by column. Text labels become their positions in `classes`, which by "
      "default are the distinct labels, sorted. How the file is written is worked out, unless "
      "these say: delimiter, decimal, header, skip_rows, column_names, na_values, encoding, "
      "compression_type, use_quote_delim, keep_empty_rows.");
  nb::class_<CsvTableDataset, PythonDataset>(m, "CsvTableDataset", "What `stream_csv` returns.")
      .def_prop_ro("columns",
                   [](const CsvTableDataset& self) { return strings_to_python(self.columns); })
      .def_prop_ro("classes",
                   [](const CsvTableDataset& self) { return strings_to_python(self.classes); });
  def_csv_table(
      m, "stream_csv",
      [](const io::Path& path, const io::CsvTableOptions& options) {
        const data::CsvStream stream = without_gil([&] { return data::stream_csv(path, options); });
        return CsvTableDataset{PythonDataset(stream.rows), stream.columns, stream.classes};
      },
      "The rows of `read_csv` as a dataset, for a file of any size. The arguments are the same.");
}

/// The positions that are left of `count` more than there are in `excluded`.
std::vector<CsvColumn> columns_without(const Ints& excluded, std::size_t count) {
  std::vector<CsvColumn> columns;
  for (std::int64_t i = 0; i < count + excluded.size(); ++i) {
    if (std::find(excluded.begin(), excluded.end(), i) == excluded.end()) columns.emplace_back(i);
  }
  return columns;
}

void init_csv_dataset(CsvDataset* self, nb::handle filenames, nb::handle record_defaults,
                      nb::handle compression_type, CsvHint /*buffer_size*/, nb::handle header,
                      nb::handle field_delim, nb::handle use_quote_delim, nb::handle na_value,
                      nb::handle select_cols, CsvHint /*name*/,
                      Like<std::optional<Ints>> exclude_cols, const nb::kwargs& keywords) {
  keywords.attr("update")("compression_type"_a = compression_type, "header"_a = header,
                          "use_quote_delim"_a = use_quote_delim, "na_value"_a = na_value);
  if (!field_delim.is_none()) keywords["field_delim"] = field_delim;
  const io::CsvFormat format = csv_format_from(keywords);
  std::vector<CsvColumn> columns = csv_columns_from(select_cols);
  if (const std::optional<Ints> excluded = *exclude_cols) {
    if (!columns.empty()) throw ValueError("pass `select_cols` or `exclude_cols`, not both.");
    columns = columns_without(*excluded, nb::len(record_defaults));
  }
  const std::vector<CsvField> fields = csv_fields_from(record_defaults, columns);
  new (self) CsvDataset{dataset_over_files(filenames, [=](const Paths& paths) {
    return data::csv_records(paths, fields, format, columns.empty());
  })};
}

PythonDataset make_csv_dataset(Like<Paths> patterns, Like<std::int64_t> batch_size,
                               nb::handle column_names, nb::handle column_defaults,
                               Like<OptionalName> label_name, nb::handle select_columns,
                               nb::handle field_delim, nb::handle use_quote_delim,
                               nb::handle na_value, nb::handle header, Like<OptionalInt> num_epochs,
                               Like<bool> shuffle, Like<std::int64_t> shuffle_buffer_size,
                               Like<OptionalInt> shuffle_seed, CsvHint /*prefetch_buffer_size*/,
                               CsvHint /*num_parallel_reads*/, CsvHint /*sloppy*/,
                               Like<OptionalInt> num_rows_for_inference,
                               const nb::kwargs& keywords) {
  require_default(!from_python<bool>(keywords.attr("pop")("ignore_errors", false)),
                  "ignore_errors");
  keywords.attr("update")("column_names"_a = column_names, "header"_a = header,
                          "use_quote_delim"_a = use_quote_delim, "na_value"_a = na_value);
  if (!field_delim.is_none()) keywords["field_delim"] = field_delim;
  const data::CsvBatchOptions options{.batch_size = *batch_size,
                                      .columns = csv_columns_from(select_columns),
                                      .label = *label_name,
                                      .types = column_defaults.is_none()
                                                   ? std::vector<CsvField>()
                                                   : csv_fields_from(column_defaults, {}),
                                      .rows_for_inference = *num_rows_for_inference,
                                      .epochs = *num_epochs,
                                      .shuffle = *shuffle,
                                      .shuffle_buffer_size = *shuffle_buffer_size,
                                      .seed = *shuffle_seed,
                                      .format = csv_format_from(keywords)};
  const Paths given = *patterns;
  return PythonDataset(
      without_gil([&] { return data::csv_batches(data::matching_paths(given), options); }));
}

}  // namespace

void bind_csv(nb::module_& m) {
  bind_csv_tables(m);
  nb::class_<CsvDataset, PythonDataset>(m, "CsvDataset",
                                        "The rows of CSV files, as tuples of scalars.")
      .def("__init__", init_csv_dataset, "filenames"_a, "record_defaults"_a,
           "compression_type"_a = nb::none(), "buffer_size"_a = nb::none(),
           "header"_a.none() = false, "field_delim"_a = nb::none(), "use_quote_delim"_a = true,
           "na_value"_a = "", "select_cols"_a = nb::none(), "name"_a = nb::none(),
           "exclude_cols"_a = nb::none(), "format"_a);
  m.def("make_csv_dataset", make_csv_dataset, "file_pattern"_a, "batch_size"_a,
        "column_names"_a = nb::none(), "column_defaults"_a = nb::none(),
        "label_name"_a = nb::none(), "select_columns"_a = nb::none(), "field_delim"_a = nb::none(),
        "use_quote_delim"_a = true, "na_value"_a = "", "header"_a = true,
        "num_epochs"_a = nb::none(), "shuffle"_a = true, "shuffle_buffer_size"_a = 10'000,
        "shuffle_seed"_a = nb::none(), "prefetch_buffer_size"_a = nb::none(),
        "num_parallel_reads"_a = nb::none(), "sloppy"_a = false,
        "num_rows_for_inference"_a.none() = 100, "format"_a,
        "Batches of CSV rows, as dicts by column or as pairs of such a dict and the labels.");
  m.def(
      "decode_csv",
      [](Like<Tensor> records, nb::handle record_defaults, nb::handle field_delim,
         Like<bool> quotes, Like<std::string> na_value, nb::handle select_cols,
         const OptionalName& name) {
        const Tensor lines = *records;
        const auto fields = csv_fields_from(record_defaults, csv_columns_from(select_cols));
        const io::DecodeCsvOptions options{character_from(field_delim, "field_delim").value_or(','),
                                           *quotes, *na_value, select_cols.is_none()};
        const OpCall call(name);
        return io::decode_csv(lines, fields, options);
      },
      "records"_a, "record_defaults"_a, "field_delim"_a = ",", "use_quote_delim"_a = true,
      "na_value"_a = "", "select_cols"_a = nb::none(), "name"_a = nb::none(),
      "Splits lines of CSV into a tensor for each column.");
}

}  // namespace tideflow::python
