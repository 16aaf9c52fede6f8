// What the bindings of datasets over files share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "datasets.h"
#include "files.h"
#include "tideflow/io/text.h"

namespace tideflow::python {

/// `read` of the files that `filenames` names. If that is a dataset, each pass follows its order.
PythonDataset dataset_over_files(nb::handle filenames,
                                 const std::function<data::Dataset(const Paths&)>& read);

/// None gives none, and one string is a list of one.
std::vector<std::string> strings_from_python(nb::handle object);
/// Bytes that are not UTF-8 are shown as escapes.
nb::typed<nb::list, nb::str> strings_to_python(const std::vector<std::string>& strings);

/// None leaves it to the file whether it is gzipped.
io::TextOptions text_options(nb::handle compression_type, nb::handle encoding);

void bind_csv(nb::module_& m);
void bind_image_folder(nb::module_& m);

}  // namespace tideflow::python
