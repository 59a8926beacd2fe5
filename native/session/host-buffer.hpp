// A buffer in the program's own memory. It is shared with kclock, which reads what is left in it if the
// program dies. So no signal handler is needed, and the program's own stay as they are.
#pragma once

#include <string>

#include "layout.hpp"

namespace kclock {

// The memory, as a file without a place on any disk. It can be opened until this is destroyed.
class SharedFile {
 public:
  explicit SharedFile(bool isWanted);
  SharedFile(const SharedFile&) = delete;
  ~SharedFile();

  const std::string& name() const { return name_; }
  // Empty if there is no such file.
  std::string path() const;
  // Private memory if the file cannot be used, and null if there is none of that either.
  void* map(size_t bytes) const;

 private:
  std::string name_;
  int descriptor_ = -1;
};

// Gives the layout its address, or leaves that 0. A forked child's buffer takes the place of the `earlier`
// one, since all the program's libraries know that address. It is never freed.
void openHostBuffer(Layout& layout, const SharedFile& file, uint64_t earlier);

// In a forked child, at once: makes every such buffer private and empty. The streams that were running are
// the parent's to report, and do nothing from then on.
void leaveHostBuffersToParent();
// Whether a forked child has yet to open it.
bool isForked(uint64_t address);
// Nobody will read it, so no more streams enter.
void abandonHostBuffer(uint64_t address);

// Drains the buffer at that address, or opens it in a forked child. library.cpp has it.
void makeRoom(uint64_t address);

}  // namespace kclock
