#include "tideflow/runtime/config.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <typeindex>
#include <unordered_map>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

class ModuleObject final : public Object {
 public:
  explicit ModuleObject(Module& module) : module_(module) {}
  Module* module() const override { return module_.get(); }
  std::string describe() const override { return module_->class_name(); }

 private:
  Ref<Module> module_;
};

template <class T>
const T* plain(const Nest& option) {
  if (option.kind() != Nest::Kind::static_value) return nullptr;
  return std::get_if<T>(&option.static_value());
}

bool is_concrete_scalar(const Nest& option) {
  return option.kind() == Nest::Kind::tensor && option.tensor().rank() == 0 &&
         !option.tensor().is_symbolic();
}

/// Appends the leaves of nested lists, which must have this shape from `axis` on.
void collect_leaves(const Nest& option, const Ints& shape, std::size_t axis,
                    std::vector<Nest>& leaves) {
  if (axis == shape.size()) return leaves.push_back(option);
  if (option.kind() != Nest::Kind::list || std::ssize(option.items()) != shape[axis]) {
    refuse_option("lists of equal length", option);
  }
  for (const Nest& item : option.items()) collect_leaves(item, shape, axis + 1, leaves);
}

template <class T>
Tensor tensor_of_leaves(const std::vector<Nest>& leaves, const Ints& shape) {
  std::vector<T> values(leaves.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) read_option(leaves[i], values[i]);
  return constant(values, shape);
}

std::string unqualified_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  std::string name = demangled ? demangled.get() : type.name();
  int depth = 0;
  std::erase_if(name, [&](char c) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    return depth > 0 || c == '>';
  });
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

Nest Object::call(const std::vector<Nest>& /*arguments*/, const Config& /*named*/) const {
  throw ValueError(fmt::format("{} cannot be called here.", describe()));
}

std::shared_ptr<const Object> object_of(const Nest& value) {
  const auto* host = plain<Nest::Host>(value);
  return host != nullptr ? std::dynamic_pointer_cast<const Object>(*host) : nullptr;
}

Nest to_option(bool value) { return Nest::of(value); }
Nest to_option(std::int64_t value) { return Nest::of(value); }
Nest to_option(double value) { return Nest::of(value); }
Nest to_option(const std::string& value) { return Nest::of(value); }
Nest to_option(const char* value) { return Nest::of(std::string(value)); }
Nest to_option(DType value) { return Nest::of(std::string(name_of(value))); }
Nest to_option(const Tensor& value) { return value; }
Nest to_option(const Nest& value) { return value; }
Nest to_option(Module& value) { return Nest::of(std::make_shared<const ModuleObject>(value)); }

Nest to_option(const Shape& value) {
  std::vector<Nest> sizes;
  for (const std::int64_t size : value) sizes.push_back(size == kUnknown ? Nest() : Nest::of(size));
  return Nest::list(std::move(sizes));
}

Nest to_option(const ClassConfig& value) {
  return Nest::dict({{"class_name", to_option(value.class_name)}, {"config", value.config}});
}

void refuse_option(std::string_view what, const Nest& option) {
  throw DTypeError(fmt::format("expected {}, but got {}.", what, to_string(option)));
}

void read_option(const Nest& option, bool& value) {
  if (const auto* flag = plain<bool>(option)) {
    value = *flag;
  } else if (const auto* number = plain<std::int64_t>(option); number && (*number | 1) == 1) {
    value = *number == 1;
  } else {
    refuse_option("true or false", option);
  }
}

void read_option(const Nest& option, std::int64_t& value) {
  if (const auto* number = plain<std::int64_t>(option)) {
    value = *number;
  } else if (is_concrete_scalar(option) && is_integer(option.tensor().dtype())) {
    value = option.tensor().item<std::int64_t>();
  } else if (const auto* real = plain<double>(option)) {
    throw DTypeError(fmt::format("expected an integer, but got the float {}.", *real));
  } else {
    refuse_option("an integer", option);
  }
}

void read_option(const Nest& option, double& value) {
  if (const auto* real = plain<double>(option)) {
    value = *real;
  } else if (const auto* integer = plain<std::int64_t>(option)) {
    value = static_cast<double>(*integer);
  } else if (is_concrete_scalar(option) && is_numeric(option.tensor().dtype())) {
    value = option.tensor().item<double>();
  } else {
    refuse_option("a number", option);
  }
}

void read_option(const Nest& option, std::string& value) {
  const auto* text = plain<std::string>(option);
  if (text == nullptr) refuse_option("a string", option);
  value = *text;
}

void read_option(const Nest& option, DType& value) {
  const auto* name = plain<std::string>(option);
  if (name == nullptr) refuse_option("a dtype", option);
  value = dtype_named(*name);
}

void read_option(const Nest& option, Tensor& value) {
  if (option.is_none() || option.kind() == Nest::Kind::tensor) {
    value = option.is_none() ? Tensor() : option.tensor();
    return;
  }
  if (const auto* flag = plain<bool>(option)) {
    value = *flag;
    return;
  }
  Ints shape;
  for (const Nest* part = &option; part->kind() == Nest::Kind::list; part = part->items().data()) {
    shape.push_back(std::ssize(part->items()));
    if (part->items().empty()) break;
  }
  std::vector<Nest> leaves;
  collect_leaves(option, shape, 0, leaves);
  if (std::ranges::any_of(leaves, plain<std::string>)) {
    value = tensor_of_leaves<std::string>(leaves, shape);
  } else if (std::ranges::all_of(leaves, plain<std::int64_t>)) {
    const Tensor exact = tensor_of_leaves<std::int64_t>(leaves, shape);
    const auto fits = [](std::int64_t number) { return std::in_range<std::int32_t>(number); };
    value = Tensor::literal(
        exact.array(), std::ranges::all_of(exact.values<std::int64_t>(), fits) ? int32 : int64);
  } else {
    value = Tensor::literal(tensor_of_leaves<double>(leaves, shape).array(), float32);
  }
}

void read_option(const Nest& option, Shape& value) {
  Ints sizes;
  for (const Nest& item : items_of(option)) {
    sizes.push_back(kUnknown);
    if (!item.is_none()) read_option(item, sizes.back());
  }
  value = sizes;
}

void read_option(const Nest& option, Nest& value) { value = option; }

ClassConfig class_config_of(const Nest& option) {
  const Nest* class_name = plain<std::string>(option) ? &option : option.find("class_name");
  if (class_name == nullptr) refuse_option("a function, a name or a config", option);
  ClassConfig result;
  read_option(*class_name, result.class_name);
  if (const Nest* config = option.find("config")) result.config = *config;
  return result;
}

std::size_t read_choice(const Nest& option, std::initializer_list<std::string_view> choices) {
  const auto* text = plain<std::string>(option);
  const auto* found = text ? std::find(choices.begin(), choices.end(), *text) : choices.end();
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  throw ValueError(fmt::format("expected one of \"{}\", but got {}.", fmt::join(choices, "\", \""),
                               to_string(option)));
}

std::vector<Nest> items_of(const Nest& option) {
  if (option.kind() == Nest::Kind::list) return option.items();
  if (option.kind() != Nest::Kind::tensor || option.tensor().rank() != 1) return {option};
  return plain_option(option.tensor()).items();
}

Nest plain_option(const Tensor& value) {
  const Nest list = value.dtype() == DType::string ? to_option(value.to_vector<std::string>())
                    : is_floating(value.dtype())   ? to_option(value.to_vector<double>())
                                                   : to_option(value.to_vector<std::int64_t>());
  return value.rank() == 0 ? list.at(0) : list;
}

Field Field::only(std::string_view name, Nest value) { return {name, std::move(value), nullptr}; }

void Field::set(const Nest& option) const {
  if (member_ == nullptr) {
    if (option.is_none() || option.has_structure_of(only_)) return;
    throw ValueError(fmt::format("Tideflow supports only the default value of `{}`, not {}.", name,
                                 to_string(option)));
  }
  try {
    set_(member_, option);
  } catch (const DTypeError& error) {
    throw DTypeError(fmt::format("`{}`: {}", name, error.what()));
  } catch (const ValueError& error) {
    throw ValueError(fmt::format("`{}`: {}", name, error.what()));
  }
}

Config config_of(const Fields& fields) {
  std::vector<std::pair<std::string, Nest>> entries;
  for (const Field& field : fields) entries.emplace_back(field.name, field.get());
  return Nest::dict(std::move(entries));
}

void read_config(std::string_view owner, const Config& config, const Fields& fields) {
  if (config.kind() != Nest::Kind::dict) {
    throw DTypeError(fmt::format("The config of {} is {}, not a dict.", owner, to_string(config)));
  }
  for (const std::string& key : config.keys()) {
    const auto has_name = [&](const Field& field) { return field.name == key; };
    if (std::any_of(fields.begin(), fields.end(), has_name)) continue;
    throw DTypeError(fmt::format("{} does not take the argument `{}`.", owner, key));
  }
  for (const Field& field : fields) {
    const Nest* given = config.find(field.name);
    if (given == nullptr && field.is_required) {
      throw DTypeError(fmt::format("{} needs the argument `{}`.", owner, field.name));
    }
    try {
      if (given != nullptr) field.set(*given);
    } catch (Error& error) {
      error.attribute_to(owner, "");
      throw;
    }
  }
}

Config merged(const Config& earlier, const Config& later) {
  std::vector<std::pair<std::string, Nest>> entries;
  for (const std::string& key : earlier.keys()) {
    if (later.find(key) == nullptr) entries.emplace_back(key, earlier.at(key));
  }
  for (const std::string& key : later.keys()) entries.emplace_back(key, later.at(key));
  return Nest::dict(std::move(entries));
}

std::string snake_case(std::string_view class_name) {
  const auto is_lower = [&](std::size_t i) {
    return i < class_name.size() && class_name[i] >= 'a' && class_name[i] <= 'z';
  };
  std::string snake;
  for (std::size_t i = 0; i < class_name.size(); ++i) {
    const char c = class_name[i];
    const bool is_upper = c >= 'A' && c <= 'Z';
    if (is_upper && i > 0 && (is_lower(i - 1) || is_lower(i + 1))) snake += '_';
    snake += is_upper ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return snake;
}

std::string Module::class_name() const {
  // A layer that has no name asks at each call.
  thread_local std::unordered_map<std::type_index, std::string> names;
  const auto [entry, is_new] = names.try_emplace(typeid(*this));
  if (is_new) entry->second = unqualified_name(typeid(*this));
  return entry->second;
}

std::string Module::default_name() const { return snake_case(class_name()); }

}  // namespace tideflow
