// What a device offers: kernels, bound once to an op's shapes and attributes and then run often.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/op.h"
#include "tideflow/core/array.h"

namespace tideflow::graph {

/// A use of an op that its shape rule has accepted. Every size is known. The references last only
/// while the kernel is being bound, so it copies what it needs.
struct KernelSpec : Signature {
  std::string_view op;
  std::span<const TensorSpec> outputs;
};

/// Row-major buffers. They are aligned only to their elements, and nothing beyond the last element
/// of any may be touched. Outputs start with arbitrary bytes (or empty strings).
struct KernelArgs {
  const void* const* inputs;
  void* const* outputs;
  /// `Kernel::scratch_bytes` of arbitrary bytes, aligned to a cache line.
  std::byte* scratch;

  template <class T>
  const T* input(std::size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* output(std::size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

struct Kernel {
  /// An output that may be given the buffer of an input of the same size in bytes.
  struct Overwrite {
    std::size_t input;
    std::size_t output;
  };

  /// Allocates nothing, and may be called from several threads at once. It throws only if its op
  /// `validates` or `asserts`, and then before it has written to an output that overwrites. The
  /// kernel of a `nested` op may throw at any point.
  std::function<void(const KernelArgs&)> run;
  std::size_t scratch_bytes = 0;
  std::vector<Overwrite> overwrites{};
};

class Device {
 public:
  virtual ~Device() = default;
  virtual Kernel bind(const KernelSpec& spec) const = 0;

  /// Kernels run only between these two calls, which set this thread's floating-point mode and put
  /// back the one that `enter` returned.
  virtual std::uint64_t enter() const = 0;
  virtual void leave(std::uint64_t saved) const = 0;
};

/// Lets this thread run a device's kernels while it lives.
class DeviceGuard {
 public:
  explicit DeviceGuard(const Device& device) : device_(device), saved_(device.enter()) {}
  ~DeviceGuard() { device_.leave(saved_); }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  const Device& device_;
  std::uint64_t saved_;
};

/// Whether running the op could have no result and no error, so that it needs no kernel.
bool is_vacuous(const OpDef& op, std::span<const TensorSpec> outputs);

/// Runs one op that has no effect on a resource, from its shape rule to its kernel. The trailing
/// `inputs` fill the dynamic sizes of `attrs`. Output 0 takes over `reusable`'s buffer, which must
/// be input 0's, if nothing else shares it and the kernel allows.
Arrays evaluate(const Device& device, const OpDef& op, std::span<const Array* const> inputs,
                const Attrs& attrs, Array* reusable = nullptr);

}  // namespace tideflow::graph
