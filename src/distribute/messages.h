// Values as the bytes that workers send each other. All workers run the same build, so this is no
// file format and has no version.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow::distribute {

std::string pack_arrays(const Arrays& arrays);
Arrays unpack_arrays(std::string_view bytes);

/// Lists, dicts, tensors, numbers, text and None. Throws DTypeError for any other leaf.
Arrays nest_as_arrays(const Nest& nest);
Nest nest_from_arrays(const Arrays& arrays);
/// A host's types, such as that of a tuple, do not travel. This takes those of `like` where it
/// fits.
Nest in_containers_of(const Nest& like, const Nest& nest);

inline Array text_array(std::string_view text) { return scalar_array(std::string(text)); }
inline const std::string& text_in(const Array& array) { return array.values<std::string>()[0]; }
inline std::int64_t number_in(const Array& array) { return array.values<std::int64_t>()[0]; }

/// Throws StateError unless all of the workers or replicas, as `member` says, are doing one thing.
void require_same_purpose(std::string_view member, const std::vector<std::string>& purposes);

}  // namespace tideflow::distribute
