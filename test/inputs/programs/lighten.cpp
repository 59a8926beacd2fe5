// `lighten LIBLLVM PATTERN INPUT OUTPUT` copies a library of bitcode without the functions whose names have a
// match for PATTERN, unless others call them. An LLVM cannot read what a later one wrote, so LIBLLVM is
// the reader's own, or any library that depends on it.

#include <dlfcn.h>
#include <regex.h>

#include <cstdio>
#include <cstdlib>

namespace {

using Handle = void*;

Handle llvm;

void require(bool isDone, const char* step) {
  if (isDone) return;
  std::fprintf(stderr, "lighten: %s failed\n", step);
  std::exit(1);
}

// LLVM's C interface, which conda-forge's PoCL has without its headers.
template <typename Result = Handle, typename... Arguments>
Result call(const char* name, Arguments... arguments) {
  Handle function = dlsym(llvm, name);
  require(function, name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

Handle readModule(const char* file) {
  Handle buffer, module;
  char* message;
  require(!call<int>("LLVMCreateMemoryBufferWithContentsOfFile", file, &buffer, &message), "reading");
  require(!call<int>("LLVMParseBitcodeInContext2", call("LLVMContextCreate"), buffer, &module), "parsing");
  return module;
}

bool isSpare(Handle function, const regex_t& pattern) {
  constexpr int internalLinkage = 8;
  if (call("LLVMGetFirstUse", function)) return false;
  return call<int>("LLVMGetLinkage", function) == internalLinkage ||
         regexec(&pattern, call<const char*>("LLVMGetValueName", function), 0, nullptr, 0) == 0;
}

bool deleteSpareFunctions(Handle module, const regex_t& pattern) {
  bool hasDeleted = false;
  for (Handle next = call("LLVMGetFirstFunction", module); Handle function = next;) {
    next = call("LLVMGetNextFunction", function);
    if (!isSpare(function, pattern)) continue;
    call<void>("LLVMDeleteFunction", function);
    hasDeleted = true;
  }
  return hasDeleted;
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 5, "counting the arguments");
  llvm = dlopen(argv[1], RTLD_LAZY);
  require(llvm, "loading LLVM");
  regex_t pattern;
  require(regcomp(&pattern, argv[2], REG_EXTENDED | REG_NOSUB) == 0, "compiling the pattern");
  Handle module = readModule(argv[3]);
  while (deleteSpareFunctions(module, pattern)) continue;
  require(!call<int>("LLVMWriteBitcodeToFile", module, argv[4]), "writing");
}
