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
    Slot slot{entry, entry, 1};
    const ForkLock lock;
    std::swap(slots_[handle], slot);
  }

  std::shared_ptr<Entry> find(Handle handle) {
    const ForkLock lock;
    const auto slot = slots_.find(handle);
    return slot == slots_.end() ? nullptr : slot->second.known.lock();
  }

  void retain(Handle handle) {
    const ForkLock lock;
    const auto slot = slots_.find(handle);
    if (slot != slots_.end() && slot->second.references++ == 0) slot->second.held = slot->second.known.lock();
  }

  // Call it before the driver's own, which frees the handle for another thread's next object.
  void release(Handle handle) {
    // The entry's destructor calls the driver, so it runs after the lock is gone.
    std::shared_ptr<Entry> last;
    const ForkLock lock;
    const auto slot = slots_.find(handle);
    if (slot == slots_.end() || --slot->second.references != 0) return;
    last = std::move(slot->second.held);
    if (last.use_count() <= 1) slots_.erase(slot);
  }

 private:
  struct Slot {
    std::weak_ptr<Entry> known;
    std::shared_ptr<Entry> held;
    int references;
  };

  std::map<Handle, Slot> slots_;
};

}  // namespace kclock
