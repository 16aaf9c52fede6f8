#include "io/object_graph.h"

#include <fmt/core.h>

#include "io/proto_message.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

// The field numbers of trackable_object_graph.proto.
namespace trackable {
constexpr std::uint32_t kObjects = 1;
constexpr std::uint32_t kChildren = 1, kAttributes = 2, kSlots = 3;
constexpr std::uint32_t kChildObject = 1, kChildName = 2;
constexpr std::uint32_t kAttributeName = 1, kVariableName = 2, kKey = 3;
constexpr std::uint32_t kSlotOwner = 1, kSlotName = 2, kSlotVariable = 3;
}  // namespace trackable

SavedObject decode_saved_object(const ProtoMessage& message, std::size_t object_count) {
  using namespace trackable;
  const auto position = [&](const ProtoMessage& reference, std::uint32_t field) {
    const auto number = static_cast<std::size_t>(reference.number(field));
    if (number >= object_count) throw ValueError("it refers to an object that it lacks");
    return number;
  };
  SavedObject object;
  for (const ProtoMessage& child : message.messages(kChildren)) {
    object.children.push_back({std::string(child.text(kChildName)), position(child, kChildObject)});
  }
  for (const ProtoMessage& slot : message.messages(kSlots)) {
    object.slots.push_back({std::string(slot.text(kSlotName)), position(slot, kSlotOwner),
                            position(slot, kSlotVariable)});
  }
  for (const ProtoMessage& attribute : message.messages(kAttributes)) {
    if (attribute.text(kAttributeName) == "VARIABLE_VALUE") {
      object.key = attribute.text(kKey);
      object.variable_name = attribute.text(kVariableName);
    } else if (attribute.text(kAttributeName) != "OBJECT_CONFIG_JSON") {
      object.has_other_state = true;
    }
  }
  return object;
}

}  // namespace

std::optional<std::size_t> SavedObject::child(std::string_view name) const {
  for (const Child& candidate : children) {
    if (candidate.name == name) return candidate.object;
  }
  return std::nullopt;
}

std::vector<SavedObject> read_object_graph(const TensorBundle& bundle) {
  if (!bundle.tensors().contains(kObjectGraphKey)) return {};
  const Array bytes = bundle.read(kObjectGraphKey);
  try {
    if (bytes.spec() != TensorSpec{{}, DType::string}) throw ValueError("it is not one string");
    const std::vector<ProtoMessage> messages =
        ProtoMessage(bytes.values<std::string>()[0]).messages(trackable::kObjects);
    std::vector<SavedObject> objects;
    objects.reserve(messages.size());
    for (const ProtoMessage& message : messages)
      objects.push_back(decode_saved_object(message, messages.size()));
    return objects;
  } catch (const ValueError& error) {
    throw DataLossError(fmt::format("The object graph of \"{}\" is damaged: {}.",
                                    bundle.prefix().string(), error.what()));
  }
}

}  // namespace tideflow::io
