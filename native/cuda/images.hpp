// The program's modules and libraries, and which kernel of which of them a handle means.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "../channel/channel.hpp"
#include "api.hpp"

namespace kclock {

struct Image {
  // Exactly one is set: the handle that the program has.
  cu::Module module = nullptr;
  cu::Library library = nullptr;
  // The context of a module.
  cu::Context context = nullptr;
  // By which kclock knows what was loaded, and why. Zero for an image that it never saw.
  uint32_t number = 0;
  // Only our own launcher gives one.
  std::string debugName;
  // The kernels with probes, by symbol, with their places in the switchboard.
  std::map<std::string, uint32_t> places;
  // What the program asked for, if it has a replacement. Unloading it sooner could make the driver wait for
  // the device, or spoil a stream capture.
  void* original = nullptr;
  // Replacements that were loaded and found wanting. They stay for the same reason.
  std::vector<void*> rejected;
  // A library may read its code until it is unloaded.
  std::vector<std::string> codes;

  void* handle() const { return module ? static_cast<void*>(module) : library; }
};

struct Entry {
  std::shared_ptr<const Image> image;
  std::string symbol;
  // That of a function. A library's kernel has none.
  cu::Context context;
};

class Images {
 public:
  void add(std::shared_ptr<const Image> image);
  std::shared_ptr<const Image> find(void* handle);
  // Gives the image that the handle was, if any.
  std::shared_ptr<const Image> remove(void* handle);
  // Its modules and functions, those of libraries too, whose handles the driver may now give to others.
  void removeAllIn(cu::Context context);

  // A library has a module in each context.
  void addModule(cu::Module module, cu::Library library);
  // `owner` is a module or a library, and `handle` a function or a kernel.
  void addEntry(void* handle, void* owner, const char* symbol);
  void addFunction(cu::Function function, cu::Kernel kernel);

  // Takes a kernel as well, as launches do. Never null.
  std::shared_ptr<const Entry> entryOf(cu::Function function);

 private:
  // What a module's or a library's handle means.
  struct Owner {
    std::shared_ptr<const Image> image;
    cu::Context context;
  };

  Owner ownerOf(void* handle);
  std::shared_ptr<const Entry> known(void* handle);
  Entry identify(cu::Function function);
  std::shared_ptr<const Image> libraryWith(cu::Module module, const std::string& symbol);
  template <typename Predicate>
  void removeIf(Predicate isGone);

  std::mutex mutex_;
  std::unordered_map<void*, Owner> owners_;
  std::unordered_map<void*, std::shared_ptr<const Entry>> entries_;
};

Images& images();

}  // namespace kclock
