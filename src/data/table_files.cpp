// Files that hold tables. A batch of their rows is read as one block.

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "core/format.h"
#include "data/elements.h"
#include "data/stage.h"
#include "tideflow/data/files.h"
#include "tideflow/io/npy.h"

namespace tideflow::data {
namespace {

class BlockCursor : public Cursor {
 public:
  std::optional<Nest> next() final {
    const std::optional<Nest> block = next_batch(1);
    return block ? std::optional(row_of(*block, 0)) : std::nullopt;
  }
  std::optional<Nest> next_batch(std::int64_t size) final {
    Nest block = read_block(size);
    if (block.flatten()[0].shape()[0] == 0) return std::nullopt;
    return block;
  }

 private:
  /// Of no rows at the end.
  virtual Nest read_block(std::int64_t rows) = 0;
};

/// The one array of an .npy file, or the named arrays of an archive.
class ArrayCursor final : public BlockCursor {
 public:
  ArrayCursor(const io::Path& path, const std::vector<std::string>& names) : names_(names) {
    if (names.empty()) readers_.push_back(std::make_unique<io::NpyReader>(path));
    for (const std::string& name : names)
      readers_.push_back(std::make_unique<io::NpyReader>(path, name));
  }

  Nest whole_spec() const {
    return each_array([](const io::NpyReader& reader) { return placeholder(reader.spec()); });
  }
  std::int64_t skip(std::int64_t count) override {
    for (const auto& reader : readers_) count = reader->skip(count);
    return count;
  }

 private:
  Nest read_block(std::int64_t rows) override {
    return each_array([rows](io::NpyReader& reader) { return reader.read(rows); });
  }

  Nest each_array(const std::function<Tensor(io::NpyReader&)>& take) const {
    if (names_.empty()) return take(*readers_[0]);
    std::vector<std::pair<std::string, Nest>> entries;
    entries.reserve(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i)
      entries.emplace_back(names_[i], take(*readers_[i]));
    return Nest::dict(std::move(entries));
  }

  std::vector<std::string> names_;
  std::vector<std::unique_ptr<io::NpyReader>> readers_;
};

Dataset rows_of_arrays(const io::Path& path, const std::vector<std::string>& names) {
  const Nest whole = ArrayCursor(path, names).whole_spec();
  const auto open = [=](const Pass& /*pass*/) {
    auto cursor = std::make_unique<ArrayCursor>(path, names);
    if (std::ranges::equal(whole.flatten(), cursor->whole_spec().flatten(), {}, &Tensor::spec,
                           &Tensor::spec)) {
      return cursor;
    }
    throw DataLossError(
        fmt::format("\"{}\" has changed since its dataset was made.", path.string()));
  };
  return make_stage(row_spec(path.string(), whole), row_count(path.string(), whole), {}, open);
}

class CsvTableCursor final : public BlockCursor {
 public:
  CsvTableCursor(const io::Path& path, const io::CsvTableOptions& options)
      : reader(path, options) {}

  Nest read_block(std::int64_t rows) override {
    const auto [features, labels] = reader.read(rows);
    return labels.defined() ? Nest(Tensors{features, labels}) : Nest(features);
  }

  io::CsvTableReader reader;
};

}  // namespace

Dataset stream_npy(const io::Path& path) { return rows_of_arrays(path, {}); }

Dataset stream_npz(const io::Path& path, const std::vector<std::string>& names) {
  const std::vector<std::string> chosen = names.empty() ? io::npz_names(path) : names;
  if (chosen.empty()) throw ValueError(fmt::format("\"{}\" holds no arrays.", path.string()));
  return rows_of_arrays(path, chosen);
}

CsvStream stream_csv(const io::Path& path, const io::CsvTableOptions& options) {
  CsvTableCursor first(path, options);
  // Each pass then need not look for the classes again.
  io::CsvTableOptions settled = options;
  settled.classes = first.reader.classes();
  const Nest spec = row_spec("stream_csv", first.read_block(0));
  const auto open = [=](const Pass& /*pass*/) {
    return std::make_unique<CsvTableCursor>(path, settled);
  };
  return {make_stage(spec, kUnknownCardinality, {}, open), first.reader.columns(), settled.classes};
}

}  // namespace tideflow::data
