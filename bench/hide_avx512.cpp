// Preloaded, this makes the processor deny that it has AVX-512 and AMX, to every library at once.
// Their own switches are not enough: JAX's products ignore XLA's.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

// The bits of CPUID's leaf 7 that announce them.
constexpr unsigned kWideInEbx = 0xdc230000;
constexpr unsigned kWideInEcx = 0x00005842;
constexpr unsigned kWideInEdx = 0x03c0010c;
constexpr unsigned kWideInSecondEax = 0x00200020;
constexpr unsigned kWideInSecondEdx = 0x00080100;

bool allow_cpuid(bool allowed) {
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed ? 1 : 0) == 0;
}

void answer_cpuid(int /*signal*/, siginfo_t* fault, void* context) {
  auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the register holds an address.
  const auto* instruction = reinterpret_cast<const void*>(registers[REG_RIP]);
  if (fault->si_code != SI_KERNEL || std::memcmp(instruction, "\x0f\xa2", 2) != 0) {
    static_cast<void>(std::signal(SIGSEGV, SIG_DFL));  // A real fault, which now happens again.
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    ebx &= ~kWideInEbx;
    ecx &= ~kWideInEcx;
    edx &= ~kWideInEdx;
  } else if (leaf == 7 && subleaf == 1) {
    eax &= ~kWideInSecondEax;
    edx &= ~kWideInSecondEdx;
  }
  registers[REG_RAX] = eax;
  registers[REG_RBX] = ebx;
  registers[REG_RCX] = ecx;
  registers[REG_RDX] = edx;
  registers[REG_RIP] += 2;
}

[[gnu::constructor]] void trap_cpuid() {
  struct sigaction action = {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) != 0 || !allow_cpuid(false)) {
    std::perror("Hiding AVX-512 needs `cpuid_fault` among the flags of /proc/cpuinfo");
    _exit(1);
  }
}

}  // namespace
