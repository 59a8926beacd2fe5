// Gives data to a function that C code is to call through a plain pointer. C++ cannot, so each closure is a
// page with a few instructions, which pass the address of what follows them as a sixth argument.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <new>

extern "C" __attribute__((visibility("hidden"))) const char kclockClosureCode[32];

// It is only ever copied. After its 32 bytes comes the address to go on at.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "kclockClosureCode:\n"
#if defined(__x86_64__)
    "lea kclockClosureCode + 32(%rip), %r9; jmp *(%r9)\n"
#elif defined(__aarch64__)
    "adr x5, . + 32; ldr x16, [x5]; br x16\n"
#else
    "auipc a5, 0; addi a5, a5, 32; ld t1, (a5); jr t1\n"
#endif
    ".zero 32\n"
    ".popsection");

namespace kclock {

// A function of five pointers or integers, which calls `action` with them. It is never freed. Null if the
// system gives no executable memory.
template <typename... Arguments, typename Action>
auto closureOf(const Action& action) -> void (*)(Arguments...) {
  static_assert(sizeof...(Arguments) == 5);
  struct Bound {
    void (*call)(Arguments..., const Bound*);
    Action action;
  };
  constexpr size_t size = sizeof kclockClosureCode + sizeof(Bound);
  void* const page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return nullptr;
  char* const code = static_cast<char*>(std::memcpy(page, kclockClosureCode, sizeof kclockClosureCode));
  new (code + sizeof kclockClosureCode)
      Bound{[](Arguments... given, const Bound* bound) { bound->action(given...); }, action};
  __builtin___clear_cache(code, code + size);
  if (mprotect(page, size, PROT_READ | PROT_EXEC) == 0) return reinterpret_cast<void (*)(Arguments...)>(page);
  munmap(page, size);
  return nullptr;
}

}  // namespace kclock
