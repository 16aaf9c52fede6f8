#include "tideflow/data/files.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "io/deflate.h"
#include "io/encoding.h"
#include "io/host_op.h"
#include "tideflow/io/tfrecord.h"
#include "tideflow/runtime/context.h"

namespace tideflow::data {
namespace {

/// Opens one file, and gives what yields its elements.
using FileOpener = std::function<Dataset::Generator(const io::Path&)>;

class FilesInTurn final : public Source {
 public:
  FilesInTurn(Nest spec, Paths paths, FileOpener opener)
      : Source(std::move(spec)), paths_(std::move(paths)), opener_(std::move(opener)) {}

  std::unique_ptr<Cursor> open(const Pass& /*pass*/) const override {
    return std::make_unique<Reading>(*this);
  }

 private:
  class Reading final : public Cursor {
   public:
    explicit Reading(const FilesInTurn& source) : source_(source) {}

    std::optional<Nest> next() override {
      while (file_ || opened_ < source_.paths_.size()) {
        if (!file_) file_ = source_.opener_(source_.paths_[opened_++]);
        try {
          if (std::optional<Nest> element = file_()) return element;
        } catch (const FileError&) {
          // Nothing after the damage can be trusted, so a reader that goes on gets the next file.
          file_ = nullptr;
          throw;
        }
        file_ = nullptr;
      }
      return std::nullopt;
    }

   private:
    const FilesInTurn& source_;
    std::size_t opened_ = 0;
    Dataset::Generator file_;
  };

  Paths paths_;
  FileOpener opener_;
};

/// Of a reader whose `next` gives strings.
template <class Reader, class... Options>
Dataset strings_of_files(const Paths& paths, const Options&... options) {
  const auto opener = [=](const io::Path& path) -> Dataset::Generator {
    return [reader = std::make_shared<Reader>(path, options...)]() -> std::optional<Nest> {
      std::optional<std::string> bytes = reader->next();
      if (!bytes) return std::nullopt;
      return Tensor(io::string_array(std::move(*bytes)));
    };
  };
  return Dataset(std::make_shared<FilesInTurn>(placeholder({{}, DType::string}), paths, opener));
}

class FixedLengthReader {
 public:
  FixedLengthReader(const io::Path& path, std::int64_t size, const FixedLengthOptions& options)
      : path_(path),
        size_(size),
        footer_size_(options.footer_bytes),
        stream_(io::open_unpacked(path, options.compression)) {
    const bool has_header = stream_.read(options.header_bytes).size() == options.header_bytes;
    ahead_ = stream_.read(footer_size_);
    if (has_header && ahead_.size() == footer_size_) return;
    throw DataLossError(
        fmt::format("\"{}\" is shorter than its header and footer.", path_.string()));
  }

  std::optional<std::string> next() {
    const std::string more = stream_.read(size_);
    if (more.empty()) return std::nullopt;
    if (more.size() < size_) {
      throw DataLossError(fmt::format("\"{}\" is cut short: its last record has {} bytes, not {}.",
                                      path_.string(), more.size(), size_));
    }
    ahead_ += more;
    std::string record = ahead_.substr(0, size_);
    ahead_.erase(0, size_);
    return record;
  }

 private:
  io::Path path_;
  std::size_t size_;
  std::size_t footer_size_;
  io::ByteStream stream_;
  /// As many bytes as the footer has are held back, since a packed file does not say where it ends.
  std::string ahead_;
};

std::vector<io::CsvField> batch_fields(const io::Path& path, const CsvBatchOptions& options) {
  const bool is_typed = !options.types.empty();
  std::vector<io::CsvField> fields = io::infer_csv_fields(
      path, options.format, options.columns, is_typed ? 0 : options.rows_for_inference);
  if (is_typed && options.types.size() != fields.size()) {
    throw ValueError(fmt::format("\"{}\": {} columns are read, but there are defaults for {}.",
                                 path.string(), fields.size(), options.types.size()));
  }
  for (std::size_t i = 0; i < options.types.size(); ++i) {
    fields[i].dtype = options.types[i].dtype;
    fields[i].default_value = options.types[i].default_value;
  }
  return fields;
}

std::size_t label_position(const io::Path& path, const std::vector<std::string>& names,
                           const std::string& label) {
  auto found = std::find(names.begin(), names.end(), label);
  const auto is_alike = [&](const auto& name) {
    return io::fold_case(name) == io::fold_case(label);
  };
  if (found == names.end() && std::count_if(names.begin(), names.end(), is_alike) == 1) {
    found = std::find_if(names.begin(), names.end(), is_alike);
  }
  if (found != names.end()) return found - names.begin();
  throw ValueError(fmt::format(R"("{}": the label "{}" is not one of the columns that are read.)",
                               path.string(), label));
}

}  // namespace

Paths matching_paths(const Paths& patterns) {
  const EagerScope eager;
  Paths paths;
  for (const io::Path& pattern : patterns) {
    if (std::error_code ignored; std::filesystem::exists(pattern, ignored)) {
      paths.push_back(pattern);
      continue;
    }
    for (const Nest& match : Dataset::list_files({pattern.string()})) {
      paths.emplace_back(match.tensor().item<std::string>());
    }
  }
  return paths;
}

Dataset text_lines(const Paths& paths, const io::TextOptions& options) {
  return strings_of_files<io::LineReader>(paths, options);
}

Dataset tfrecords(const Paths& paths, io::Compression compression) {
  return strings_of_files<io::TFRecordReader>(paths, compression);
}

Dataset fixed_length_records(const Paths& paths, std::int64_t record_bytes,
                             const FixedLengthOptions& options) {
  if (record_bytes < 1 || options.header_bytes < 0 || options.footer_bytes < 0) {
    throw ValueError(
        "`record_bytes` must be positive, and `header_bytes` and `footer_bytes` not negative.");
  }
  return strings_of_files<FixedLengthReader>(paths, record_bytes, options);
}

Dataset csv_records(const Paths& paths, const std::vector<io::CsvField>& fields,
                    const io::CsvFormat& format, bool is_every_column) {
  Tensors spec;
  spec.reserve(fields.size());
  for (const io::CsvField& field : fields) spec.push_back(placeholder({{}, field.dtype}));
  const auto opener = [=](const io::Path& path) -> Dataset::Generator {
    auto reader = std::make_shared<io::CsvReader>(path, format, fields, is_every_column);
    return [reader]() -> std::optional<Nest> { return reader->next(); };
  };
  return Dataset(std::make_shared<FilesInTurn>(spec, paths, opener));
}

Dataset csv_batches(const Paths& paths, const CsvBatchOptions& options) {
  if (paths.empty()) throw ValueError("there must be at least one CSV file.");
  const std::vector<io::CsvField> fields = batch_fields(paths[0], options);
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const io::CsvField& field : fields) names.push_back(std::get<std::string>(field.column));
  const std::size_t label =
      options.label ? label_position(paths[0], names, *options.label) : names.size();

  const auto records_of = [fields, format = options.format](const Paths& files) {
    return csv_records(files, fields, format);
  };
  Dataset rows = records_of(paths);
  if (options.shuffle && paths.size() > 1) {
    rows =
        Dataset::from_tensor_slices(constant(std::vector<std::string>(paths.begin(), paths.end())))
            .shuffle(static_cast<std::int64_t>(paths.size()), {.seed = options.seed})
            .flat_map([records_of](const Tensor& path) {
              return records_of({path.item<std::string>()}).to_nest();
            });
  }
  if (options.shuffle) rows = rows.shuffle(options.shuffle_buffer_size, {.seed = options.seed});
  return rows.repeat(options.epochs.value_or(-1))
      .batch(options.batch_size, {.drop_remainder = !options.epochs})
      .map([names, label](const Nest& columns) {
        std::vector<std::pair<std::string, Nest>> entries;
        for (std::size_t i = 0; i < names.size(); ++i) {
          if (i != label) entries.emplace_back(names[i], columns.at(i));
        }
        const Nest features = Nest::dict(std::move(entries));
        return label < names.size() ? Nest::list({features, columns.at(label)}) : features;
      })
      .prefetch();
}

}  // namespace tideflow::data
