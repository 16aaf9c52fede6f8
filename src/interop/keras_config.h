// A model's config, between the JSON of Keras's files and what `model_from_config` takes.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "tideflow/train/model.h"
#include "train/model_json.h"

namespace tideflow::keras {

using Json = OrderedJson;

/// Python's JSON, which has `NaN` and `Infinity`. Parsing throws as the library does.
Json parse_json(std::string_view text);
std::string dump_json(Json json);

/// Whether it is Keras's form of an object, with a class and a config.
bool is_entry(const Json& json);
/// Empty unless it is an entry.
std::string class_of(const Json& json);
/// Whether an entry is of a class that is not Keras's own, if it says.
bool is_custom(const Json& entry);
/// Whether a class is `RNN`, one of its stock subclasses, or `Bidirectional`.
bool is_recurrent(const std::string& class_name);
/// Whether it has the "layers" of a functional or a sequential model.
bool lists_layers(const Json& entry);
Json entry_for(const Json& module, const std::string& class_name, Json config);

/// Stands for a class or a function that no name can bring back.
inline constexpr const char* kUnnamed = "<unnamed>";
/// For each class and function of the user's own, the names that it may be known by.
std::set<std::vector<std::string>> custom_names(const Json& json);

/// In Tideflow's own file of a model of stock parts, the bytes of its entry.
inline constexpr const char* kConfigKey = "__model__/config";

// Reading.

/// Brings a model's entry from any version of Keras into the form of Tideflow's own configs. Throws
/// ValueError for what Tideflow lacks, and for stored code.
void upgrade_model(Json& entry, const std::string& version);
/// The part of that for the calls of a functional model's config.
void upgrade_calls(Json& config, const std::string& version);
/// The same for a compile config or a legacy training config. It gives the arguments of `compile`.
Json upgraded_compile_arguments(Json config, const Json& model);
/// A function's entry, or its bare name, as a name if it is a stock one and else as an entry.
Json upgraded_function(const Json& function, bool (*is_stock)(const std::string& name));
void compile_from(Model& model, const Config& arguments);

// Writing.

/// A model's entry. If a part has no config, it is one of the class `kUnnamed`.
Json describe_model(const Model& model);
/// Null unless the model is compiled.
Json describe_compilation(const Model& model);
/// Turns what only Tideflow reads into Keras's forms. Returns the name of an op that has none.
std::string translate_for_keras(Json& json);
/// The part of that for the ops of a functional model's config.
std::string translate_ops(Json& config);

}  // namespace tideflow::keras
