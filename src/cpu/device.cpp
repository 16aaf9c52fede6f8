#include "cpu/device.h"

#include <unordered_map>

#include "cpu/kernels.h"
#include "tideflow/core/error.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tideflow::cpu {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kFlushDenormals = 0x8040;  // MXCSR: flush to zero, denormals are zero
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushDenormals = 1U << 24U;  // FPCR: flush to zero
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushDenormals = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

class Cpu final : public graph::Device {
 public:
  Cpu() {
    for (const auto family :
         {elementwise_kernels, fused_kernels, reduction_kernels, scan_kernels, softmax_kernels,
          matmul_kernels, packed_kernels, convolution_kernels, pooling_kernels, movement_kernels,
          indexing_kernels, position_kernels, sorting_kernels, random_kernels, check_kernels,
          factorization_kernels}) {
      for (const KernelEntry& entry : family()) kernels_.emplace(entry.op, entry.bind);
    }
  }

  Kernel bind(const KernelSpec& spec) const override {
    const auto found = kernels_.find(spec.op);
    if (found == kernels_.end()) throw ValueError("the CPU has no kernel for this op.");
    return found->second(spec);
  }

  // Denormal numbers are many times slower, and decaying optimizer state is full of them.
  std::uint64_t enter() const override {
    const std::uint64_t saved = float_mode();
    set_float_mode(saved | kFlushDenormals);
    return saved;
  }

  void leave(std::uint64_t saved) const override { set_float_mode(saved); }

 private:
  std::unordered_map<std::string_view, decltype(KernelEntry::bind)> kernels_;
};

}  // namespace

const graph::Device& device() {
  static const Cpu cpu;
  return cpu;
}

}  // namespace tideflow::cpu
