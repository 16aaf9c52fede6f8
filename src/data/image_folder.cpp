#include "tideflow/data/image_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "io/encoding.h"
#include "tideflow/io/image.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::data {
namespace {

namespace fs = std::filesystem;

struct ImageIndex {
  std::vector<std::string> class_names;
  std::vector<std::string> paths;
  Ints labels;
};

std::vector<fs::directory_entry> visible_entries(const io::Path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) {
    std::string message = fmt::format("Cannot list \"{}\": {}.", folder.string(), error.message());
    if (error == std::errc::no_such_file_or_directory) throw NotFoundError(std::move(message));
    throw FileError(std::move(message));
  }
  std::erase_if(entries, [](const fs::directory_entry& entry) {
    return entry.path().filename().string().starts_with('.');
  });
  std::sort(entries.begin(), entries.end());
  return entries;
}

/// A folder's own images, and then those of its subfolders.
void collect_images(const io::Path& folder, bool follow_links, std::vector<std::string>& paths) {
  // Formats that cannot be decoded are listed too: an error is better than a smaller data set.
  const std::set<std::string> extensions{".png", ".jpg", ".jpeg", ".bmp", ".gif"};
  std::vector<io::Path> subfolders;
  for (const fs::directory_entry& entry : visible_entries(folder)) {
    if (std::error_code ignored; entry.is_directory(ignored)) {
      if (follow_links || !entry.is_symlink(ignored)) subfolders.push_back(entry.path());
    } else if (extensions.contains(io::fold_case(entry.path().extension().string()))) {
      paths.push_back(entry.path().string());
    }
  }
  for (const io::Path& subfolder : subfolders) collect_images(subfolder, follow_links, paths);
}

ImageIndex index_by_subfolder(const io::Path& directory, const ImageFolderOptions& options) {
  ImageIndex index{.class_names = options.class_names};
  for (const fs::directory_entry& entry : visible_entries(directory)) {
    if (std::error_code ignored; options.class_names.empty() && entry.is_directory(ignored)) {
      index.class_names.push_back(entry.path().filename().string());
    }
  }
  for (std::size_t label = 0; label < index.class_names.size(); ++label) {
    collect_images(directory / index.class_names[label], options.follow_links, index.paths);
    index.labels.resize(index.paths.size(), static_cast<std::int64_t>(label));
  }
  return index;
}

ImageIndex index_images(const io::Path& directory, const ImageFolderOptions& options) {
  if (options.label_mode != LabelMode::none && !options.labels) {
    return index_by_subfolder(directory, options);
  }
  if (!options.class_names.empty()) throw ValueError("`class_names` is only for inferred labels.");
  ImageIndex index;
  collect_images(directory, options.follow_links, index.paths);
  index.labels = options.labels.value_or(Ints(index.paths.size()));
  if (index.labels.size() != index.paths.size()) {
    throw ValueError(fmt::format("there are {} `labels` for the {} images in \"{}\".",
                                 index.labels.size(), index.paths.size(), directory.string()));
  }
  if (!options.labels) return index;
  for (const std::int64_t label : std::set(index.labels.begin(), index.labels.end())) {
    index.class_names.push_back(std::to_string(label));
  }
  return index;
}

/// The positions of the images of the subset.
Ints chosen_images(std::int64_t count, const ImageFolderOptions& options) {
  const double split = options.validation_split;
  if (std::clamp(split, 0.0, 1.0) != split || split == 1) {
    throw ValueError(fmt::format("`validation_split` must lie in [0, 1), but is {}.", split));
  }
  Ints order(count);
  std::iota(order.begin(), order.end(), 0);
  if (split > 0 && options.shuffle) {
    if (!options.seed)
      throw ValueError("a shuffled split needs a `seed`, or its subsets would overlap.");
    const Tensor key = constant(Ints{*options.seed, 0});
    order = random::stateless_shuffle(constant(order), key).to_vector<std::int64_t>();
  }
  const auto boundary = order.end() - static_cast<std::int64_t>(split * static_cast<double>(count));
  return options.subset == Subset::training ? Ints(order.begin(), boundary)
                                            : Ints(boundary, order.end());
}

void check_image_labels(const Ints& labels, LabelMode mode, std::int64_t classes) {
  if (mode == LabelMode::binary && classes != 2) {
    throw ValueError(fmt::format("binary labels need two classes, but there are {}.", classes));
  }
  const auto is_outside = [&](std::int64_t label) { return label < 0 || label >= classes; };
  if (mode != LabelMode::integer && std::any_of(labels.begin(), labels.end(), is_outside)) {
    throw ValueError(
        fmt::format("the `labels` of {} classes must lie in [0, {}).", classes, classes));
  }
}

}  // namespace

ImageFolder image_folder(const io::Path& directory, const ImageFolderOptions& options) {
  const EagerScope eager;
  const ImageIndex index = index_images(directory, options);
  const auto count = static_cast<std::int64_t>(index.paths.size());
  const auto classes = static_cast<std::int64_t>(index.class_names.size());
  std::vector<std::string> paths;
  Ints labels;
  for (const std::int64_t position : chosen_images(count, options)) {
    paths.push_back(index.paths[position]);
    labels.push_back(index.labels[position]);
  }
  if (paths.empty()) {
    throw ValueError(fmt::format(
        "\"{}\" has no images {}.", directory.string(),
        count > 0 ? "for this subset"
                  : "where they are looked for: inferred labels need a subfolder for each class"));
  }
  if (options.label_mode != LabelMode::none)
    check_image_labels(labels, options.label_mode, classes);

  Dataset dataset = Dataset::from_tensor_slices(Tensors{constant(paths), constant(labels)});
  if (options.shuffle && options.subset == Subset::training)
    dataset = dataset.shuffle(dataset.cardinality(), {.seed = options.seed});
  dataset = dataset.map([options, classes](const Tensor& path, const Tensor& label) -> Nest {
    const Tensor pixels =
        image::resize(io::read_image(path, {.channels = options.channels}),
                      {options.height, options.width}, {.method = options.interpolation});
    switch (options.label_mode) {
      case LabelMode::integer: return Tensors{pixels, cast(label, int32)};
      case LabelMode::categorical: return Tensors{pixels, one_hot(label, classes)};
      case LabelMode::binary: return Tensors{pixels, reshape(cast(label, float32), {1})};
      case LabelMode::none: break;
    }
    return pixels;
  });
  if (options.batch_size) dataset = dataset.batch(*options.batch_size);
  return {dataset.prefetch(), index.class_names, std::move(paths), count};
}

}  // namespace tideflow::data
