#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "file_datasets.h"
#include "tideflow/data/image_folder.h"

namespace tideflow::python {
namespace {

struct ImageFolderDataset : PythonDataset {
  data::ImageFolder folder;
};

/// The position of the argument's value among `names`.
std::uint8_t image_option(const char* argument, const std::string& value,
                          std::initializer_list<const char*> names) {
  std::string list;
  std::uint8_t position = 0;
  for (const char* name : names) {
    if (value == name) return position;
    list += (position++ == 0 ? "\"" : ", \"") + std::string(name) + '"';
  }
  throw ValueError("`" + std::string(argument) + "` must be one of " + list + ", not \"" + value +
                   "\".");
}

ImageFolderDataset open_image_folder(Like<io::Path> directory, Like<std::optional<Ints>> labels,
                                     const OptionalName& label_mode, nb::handle class_names,
                                     const std::string& color_mode, Like<OptionalInt> batch_size,
                                     Like<Ints> image_size, Like<bool> shuffle,
                                     Like<OptionalInt> seed, Like<double> validation_split,
                                     const std::string& subset, const std::string& interpolation,
                                     Like<bool> follow_links) {
  const Ints size = *image_size;
  if (size.size() != 2) throw ValueError("`image_size` must be a height and a width.");
  const data::ImageFolderOptions options{
      .label_mode = label_mode ? data::LabelMode{image_option("label_mode", *label_mode,
                                                              {"int", "categorical", "binary"})}
                               : data::LabelMode::none,
      .labels = *labels,
      .class_names = strings_from_python(class_names),
      .channels =
          Ints{1, 3, 4}[image_option("color_mode", color_mode, {"grayscale", "rgb", "rgba"})],
      .height = size[0],
      .width = size[1],
      .interpolation = image::ResizeMethod{image_option("interpolation", interpolation,
                                                        {"bilinear", "nearest"})},
      .batch_size = *batch_size,
      .shuffle = *shuffle,
      .seed = *seed,
      .validation_split = *validation_split,
      .subset = data::Subset{image_option("subset", subset, {"training", "validation"})},
      .follow_links = *follow_links};
  const io::Path path = *directory;
  const data::ImageFolder folder = without_gil([&] { return data::image_folder(path, options); });
  return {PythonDataset(folder.dataset), folder};
}

}  // namespace

void bind_image_folder(nb::module_& m) {
  using Folder = const ImageFolderDataset&;
  nb::class_<ImageFolderDataset, PythonDataset>(m, "ImageFolderDataset",
                                                "What `image_dataset_from_directory` returns.")
      .def_prop_ro("class_names",
                   [](Folder self) { return strings_to_python(self.folder.class_names); })
      .def_prop_ro("file_paths",
                   [](Folder self) { return strings_to_python(self.folder.file_paths); })
      .def_prop_ro("_file_count", [](Folder self) { return self.folder.file_count; });
  m.def("_image_folder", open_image_folder, "directory"_a, "labels"_a.none(), "label_mode"_a.none(),
        "class_names"_a.none(), "color_mode"_a, "batch_size"_a.none(), "image_size"_a, "shuffle"_a,
        "seed"_a.none(), "validation_split"_a, "subset"_a, "interpolation"_a, "follow_links"_a);
}

}  // namespace tideflow::python
