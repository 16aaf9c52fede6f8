// Shared ownership of modules, in a form that a host language's garbage collector can take over.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace tideflow {

/// An object that counts the `Ref`s to it. It may live in three ways:
/// - made by `make_ref`, it is deleted with its last `Ref`;
/// - as a local or a member, it must outlive its `Ref`s, and ends the program if it does not;
/// - handed to a host, each `Ref` holds one count of the host's object.
class Counted {
 public:
  /// How a host counts references to its objects.
  struct Host {
    void (*retain)(void* object) noexcept;
    void (*release)(void* object) noexcept;
  };

  Counted() = default;
  Counted(const Counted&) = delete;
  /// The references stay with `other`.
  Counted(Counted&& /*other*/) noexcept {}
  Counted& operator=(const Counted&) = delete;
  Counted& operator=(Counted&&) = delete;
  virtual ~Counted();

  void retain() const noexcept;
  void release() const noexcept;

  /// From now on the host's `object` owns this, and takes over the present references.
  void hand_to(const Host& host, void* object) noexcept;
  /// Null unless it was handed to a host.
  void* host_object() const noexcept { return host_object_.load(std::memory_order_acquire); }

 private:
  template <class T, class... Arguments>
  friend auto make_ref(Arguments&&... arguments);

  mutable std::atomic<std::int64_t> count_ = 0;
  bool owned_by_refs_ = false;
  const Host* host_ = nullptr;
  std::atomic<void*> host_object_ = nullptr;
};

template <class T>
class Ref;

template <class T, class... Arguments>
auto make_ref(Arguments&&... arguments) {
  T* object = new T(std::forward<Arguments>(arguments)...);
  static_cast<Counted*>(object)->owned_by_refs_ = true;
  return Ref<T>(*object);
}

/// A counted reference. Functions take one so that callers can pass either a temporary, which moves
/// to the heap, or an object of their own, which is shared.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T& object) : object_(&object) { object_->retain(); }
  template <std::derived_from<T> U>
    requires(!std::is_reference_v<U>)
  Ref(U&& temporary) : Ref(make_ref<U>(std::forward<U>(temporary))) {}
  template <std::derived_from<T> U>
  Ref(const Ref<U>& other) : object_(other.get()) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

}  // namespace tideflow
