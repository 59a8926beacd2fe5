// Loading and unloading code, and taking handles from it.

#include "contexts.hpp"
#include "driver.hpp"
#include "hooks.hpp"
#include "loading.hpp"

namespace kclock::cu {
namespace {

bool isFollowed(Result result) {
  return result == success && isRecording();
}

// The handle is forgotten first, since another thread may get it again as soon as it is free.
template <typename Handle>
Result unloadWith(Result (*unload)(Handle), Handle handle) {
  const auto image = isRecording() ? images().remove(handle) : nullptr;
  if (image) forgetImage(*image);
  const Result result = unload(handle);
  if (image && result != success) images().add(image);
  if (image && result == success && image->original) unload(static_cast<Handle>(image->original));
  return result;
}

}  // namespace

Result cuModuleLoad(Module* module, const char* path) {
  const Result result = driver().cuModuleLoad(module, path);
  if (isFollowed(result)) *module = replace(*module, imageInFile(path), {});
  return result;
}

Result cuModuleLoadData(Module* module, const void* image) {
  const Result result = driver().cuModuleLoadData(module, image);
  if (isFollowed(result)) *module = replace(*module, imageAt(image), {});
  return result;
}

Result cuModuleLoadDataEx(Module* module, const void* image, unsigned count, JitOption* names,
                          void** values) {
  const LoadOptions options{{count, names, values}};
  const Result result = driver().cuModuleLoadDataEx(module, image, count, names, values);
  if (isFollowed(result)) *module = replace(*module, imageAt(image), options);
  return result;
}

Result cuModuleLoadFatBinary(Module* module, const void* image) {
  const Result result = driver().cuModuleLoadFatBinary(module, image);
  if (isFollowed(result)) *module = replace(*module, imageAt(image), {});
  return result;
}

Result cuLibraryLoadData(Library* library, const void* image, JitOption* jitNames, void** jitValues,
                         unsigned jitCount, LibraryOption* names, void** values, unsigned count) {
  const LoadOptions options{{jitCount, jitNames, jitValues}, names, values, count};
  const Result result =
      driver().cuLibraryLoadData(library, image, jitNames, jitValues, jitCount, names, values, count);
  if (isFollowed(result)) *library = replace(*library, imageAt(image), options);
  return result;
}

Result cuLibraryLoadFromFile(Library* library, const char* path, JitOption* jitNames, void** jitValues,
                             unsigned jitCount, LibraryOption* names, void** values, unsigned count) {
  const LoadOptions options{{jitCount, jitNames, jitValues}, names, values, count};
  const Result result =
      driver().cuLibraryLoadFromFile(library, path, jitNames, jitValues, jitCount, names, values, count);
  if (isFollowed(result)) *library = replace(*library, imageInFile(path), options);
  return result;
}

Result cuModuleUnload(Module module) {
  return unloadWith(driver().cuModuleUnload, module);
}

Result cuLibraryUnload(Library library) {
  return unloadWith(driver().cuLibraryUnload, library);
}

Result cuModuleGetFunction(Function* function, Module module, const char* symbol) {
  const Result result = driver().cuModuleGetFunction(function, module, symbol);
  if (isFollowed(result)) images().addEntry(*function, module, symbol);
  return result;
}

Result cuLibraryGetKernel(Kernel* kernel, Library library, const char* symbol) {
  const Result result = driver().cuLibraryGetKernel(kernel, library, symbol);
  if (isFollowed(result)) images().addEntry(*kernel, library, symbol);
  return result;
}

Result cuLibraryGetModule(Module* module, Library library) {
  const Result result = driver().cuLibraryGetModule(module, library);
  if (isFollowed(result)) images().addModule(*module, library);
  return result;
}

Result cuKernelGetFunction(Function* function, Kernel kernel) {
  const Result result = driver().cuKernelGetFunction(function, kernel);
  if (isFollowed(result)) images().addFunction(*function, kernel);
  return result;
}

// For our launcher, which compares the two: gives the module that `module` has replaced, under a debug name.
KCLOCK_EXPORT Module kclockOriginalOf(Module module, const char* debugName) {
  const auto image = images().find(module);
  if (!image || !image->original) return module;
  const Image original{static_cast<Module>(image->original), nullptr, image->context, image->number,
                       debugName};
  images().add(std::make_shared<Image>(original));
  return original.module;
}

}  // namespace kclock::cu
