#include "images.hpp"

#include <algorithm>

#include "driver.hpp"

namespace kclock {

// Never destroyed, since a program may unload its modules in an exit handler.
Images& images() {
  static Images* const all = new Images;
  return *all;
}

void Images::add(std::shared_ptr<const Image> image) {
  std::lock_guard lock(mutex_);
  owners_[image->handle()] = {image, image->context};
}

Images::Owner Images::ownerOf(void* handle) {
  std::lock_guard lock(mutex_);
  const auto found = owners_.find(handle);
  return found == owners_.end() ? Owner{} : found->second;
}

std::shared_ptr<const Image> Images::find(void* handle) {
  return ownerOf(handle).image;
}

template <typename Predicate>
void Images::removeIf(Predicate isGone) {
  std::lock_guard lock(mutex_);
  for (auto at = owners_.begin(); at != owners_.end();) at = isGone(at->second) ? owners_.erase(at) : ++at;
  for (auto at = entries_.begin(); at != entries_.end();)
    at = isGone(*at->second) ? entries_.erase(at) : ++at;
}

std::shared_ptr<const Image> Images::remove(void* handle) {
  const auto image = find(handle);
  if (!image || image->handle() != handle) return nullptr;
  removeIf([&](const auto& known) { return known.image == image; });
  return image;
}

void Images::removeAllIn(cu::Context context) {
  removeIf([&](const auto& known) { return known.context == context; });
}

void Images::addModule(cu::Module module, cu::Library library) {
  const Owner owner{find(library), currentContext()};
  std::lock_guard lock(mutex_);
  if (owner.image) owners_[module] = owner;
}

void Images::addEntry(void* handle, void* owner, const char* symbol) {
  const auto [image, context] = ownerOf(owner);
  std::lock_guard lock(mutex_);
  if (image) {
    entries_[handle] = std::make_shared<Entry>(Entry{image, symbol, context});
  } else {
    entries_.erase(handle);
  }
}

void Images::addFunction(cu::Function function, cu::Kernel kernel) {
  const auto entry = std::make_shared<Entry>(*entryOf(reinterpret_cast<cu::Function>(kernel)));
  entry->context = currentContext();
  std::lock_guard lock(mutex_);
  entries_[function] = entry;
}

std::shared_ptr<const Entry> Images::known(void* handle) {
  std::lock_guard lock(mutex_);
  const auto found = entries_.find(handle);
  return found == entries_.end() ? nullptr : found->second;
}

std::shared_ptr<const Entry> Images::entryOf(cu::Function function) {
  if (const auto entry = known(function)) return entry;
  const auto entry = std::make_shared<const Entry>(identify(function));
  std::lock_guard lock(mutex_);
  return entries_[function] = entry;
}

// For handles that the program got by a way that is not hooked, such as enumerating or reading a graph's
// node.
Entry Images::identify(cu::Function function) {
  static const auto unseen = new std::shared_ptr<const Image>(std::make_shared<Image>());
  const auto kernel = reinterpret_cast<cu::Kernel>(function);
  const OwnCalls calls;
  const char* symbol = "";
  cu::Module module = nullptr;
  cu::Library library = nullptr;
  Owner owner{};
  if (driver().cuFuncGetName(&symbol, function) == cu::success) {
    if (driver().cuFuncGetModule(&module, function) == cu::success) owner = ownerOf(module);
    if (module && !owner.image) owner = {libraryWith(module, symbol), currentContext()};
  } else if (driver().cuKernelGetName(&symbol, kernel) == cu::success) {
    if (driver().cuKernelGetLibrary(&library, kernel) == cu::success) owner = ownerOf(library);
  }
  return {owner.image ? owner.image : *unseen, symbol ? symbol : "", owner.context};
}

// Asking for a library's module loads it, so only those that have the kernel are asked.
std::shared_ptr<const Image> Images::libraryWith(cu::Module module, const std::string& symbol) {
  std::vector<std::shared_ptr<const Image>> candidates;
  {
    std::lock_guard lock(mutex_);
    for (const auto& [handle, owner] : owners_)
      if (handle == owner.image->library && owner.image->places.count(symbol))
        candidates.push_back(owner.image);
  }
  const auto found = std::find_if(candidates.begin(), candidates.end(), [&](const auto& image) {
    cu::Module own = nullptr;
    return driver().cuLibraryGetModule(&own, image->library) == cu::success && own == module;
  });
  return found == candidates.end() ? nullptr : *found;
}

}  // namespace kclock
