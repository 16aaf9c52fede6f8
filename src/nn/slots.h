#pragma once

#include <string_view>

#include "tideflow/runtime/module.h"

namespace tideflow {

/// The slot that `keeper` has created or restored for `owner`. Undefined if there is none yet.
inline Variable existing_slot(const Module& keeper, const Variable& owner, std::string_view name) {
  for (const Member& member : keeper.Module::members()) {
    const auto* slot = std::get_if<Slot>(&member.value);
    if (slot != nullptr && slot->owner.is(owner) && member.name == name) return slot->value;
  }
  return {};
}

}  // namespace tideflow
