// Labelled images from a folder that has one subfolder for each class.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/data/dataset.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/images.h"

namespace tideflow::data {

enum class LabelMode : std::uint8_t {
  /// int32 scalars.
  integer,
  /// One-hot float32 vectors.
  categorical,
  /// float32[1], for two classes.
  binary,
  /// The elements are the images alone, from anywhere in the folder.
  none,
};

enum class Subset : std::uint8_t { training, validation };

struct ImageFolderOptions {
  LabelMode label_mode = LabelMode::integer;
  /// In place of the subfolders: a label for each image, in the order of their paths.
  std::optional<Ints> labels{};
  /// The subfolders to read, in the order of their labels. By default all, sorted.
  std::vector<std::string> class_names{};
  std::int64_t channels = 3;
  std::int64_t height = 256;
  std::int64_t width = 256;
  image::ResizeMethod interpolation = image::ResizeMethod::bilinear;
  /// Without it, the images come one by one.
  std::optional<std::int64_t> batch_size = 32;
  /// The validation subset is drawn at random, but keeps one order: that of its `file_paths`.
  bool shuffle = true;
  /// A split with `shuffle` needs it, so that the two subsets share no image.
  std::optional<std::int64_t> seed{};
  /// The fraction of the images that are for validation.
  double validation_split = 0;
  Subset subset = Subset::training;
  bool follow_links = false;
};

struct ImageFolder {
  /// Lists of images, with values in [0, 255], and labels.
  Dataset dataset;
  std::vector<std::string> class_names;
  /// Of this subset.
  std::vector<std::string> file_paths;
  /// Of both subsets.
  std::int64_t file_count;
};

/// Finds the files now, and decodes them as they are read. Hidden files and folders are left out.
/// Throws NotFoundError if there is no such folder, and ValueError if it has no images.
ImageFolder image_folder(const io::Path& directory, const ImageFolderOptions& options = {});

}  // namespace tideflow::data
