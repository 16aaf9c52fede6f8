#include <fmt/format.h>

#include "commands.h"
#include "output.h"
#include "tideflow/interop/conversion.h"

namespace tideflow::cli {

void convert(const ConvertArguments& arguments, bool as_json) {
  convert_file(arguments.source, arguments.target,
               {.model = arguments.model,
                .weights_only = arguments.weights_only,
                .compile = !arguments.is_uncompiled});
  as_json ? fmt::print("{}", json_text({{"file", arguments.target}}))
          : fmt::print("Wrote {}\n", printable(arguments.target));
}

}  // namespace tideflow::cli
