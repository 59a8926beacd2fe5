// What the layer knows of the program's objects of one kind, by their handles.
#pragma once

#include <map>
#include <memory>

#include "../channel/fork.hpp"
#include "api.hpp"

namespace kclock {

// An entry lives while the program has a reference or another entry points to it, as the object itself does:
// a program that was released can be had again from one of its kernels.
template <typename Handle, typename Entry>
class Registry {
 public:
  static Registry& all() { return lasting<Registry>(); }

  void add(Handle handle, std::shared_ptr<Entry> entry) {
    Item item{entry, entry, 1};
    const ForkLock lock;
    std::swap(items_[handle], item);
  }

  std::shared_ptr<Entry> find(Handle handle) {
    const ForkLock lock;
    const auto item = items_.find(handle);
    return item == items_.end() ? nullptr : item->second.known.lock();
  }

  void retain(Handle handle) {
    const ForkLock lock;
    const auto item = items_.find(handle);
    if (item != items_.end() && item->second.references++ == 0) item->second.held = item->second.known.lock();
  }

  // Call it before the driver's own, which frees the handle for another thread's next object.
  void release(Handle handle) {
    // The entry's destructor calls the driver, so it runs after the lock is gone.
    std::shared_ptr<Entry> last;
    const ForkLock lock;
    const auto item = items_.find(handle);
    if (item == items_.end() || --item->second.references != 0) return;
    last = std::move(item->second.held);
    if (last.use_count() <= 1) items_.erase(item);
  }

 private:
  struct Item {
    std::weak_ptr<Entry> known;
    std::shared_ptr<Entry> held;
    int references;
  };

  std::map<Handle, Item> items_;
};

}  // namespace kclock
