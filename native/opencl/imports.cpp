#include "imports.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace kclock {
namespace {

// An entry of the library's dynamic section, or 0.
uintptr_t dynamicValue(const link_map& library, int tag) {
  for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

// Only on some processors does the dynamic linker turn the section's offsets into addresses.
template <typename Row>
const Row* dynamicTable(const link_map& library, int tag) {
  const uintptr_t value = dynamicValue(library, tag);
  return reinterpret_cast<const Row*>(value < library.l_addr ? library.l_addr + value : value);
}

// The page stays writable, since the dynamic linker may still have other imports to fill in there.
void overwrite(uintptr_t address, void* value) {
  void* const page = reinterpret_cast<void*>(address - address % getpagesize());
  if (mprotect(page, 1, PROT_READ | PROT_WRITE) == 0) *reinterpret_cast<void**>(address) = value;
}

}  // namespace

void replaceImport(const link_map& library, std::string_view name, void* replacement) {
  const Elf64_Sym* const symbols = dynamicTable<Elf64_Sym>(library, DT_SYMTAB);
  const char* const names = dynamicTable<char>(library, DT_STRTAB);
  // The second table has it if the library was compiled with -fno-plt.
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    const Elf64_Rela* const relocations = dynamicTable<Elf64_Rela>(library, table);
    const size_t count = dynamicValue(library, size) / sizeof(Elf64_Rela);
    for (size_t at = 0; at < count; at++) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocations[at].r_info)];
      if (names + symbol.st_name == name) overwrite(library.l_addr + relocations[at].r_offset, replacement);
    }
  }
}

}  // namespace kclock
