#pragma once

#include <memory>
#include <string>

#include "graph/resources.h"

namespace tideflow::saved_model {

/// The library's own host function of this name and recipe, for arguments of these specs. None of
/// them touches a file. Throws ValueError if there is none.
std::shared_ptr<graph::Resource> host_function_from(const std::string& name,
                                                    const graph::Attrs& recipe,
                                                    const graph::Specs& arguments);

}  // namespace tideflow::saved_model
