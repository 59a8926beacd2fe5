// To be preloaded. It refuses things to kclock's shims, and to nothing else in the process: with NO_THREADS
// set, every thread; with NO_MEMORY_AT, the allocation of that number, and then it says so on standard error.

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace {

bool isInShim(void* address) {
  dl_find_object found;
  return _dl_find_object(address, &found) == 0 && std::strstr(found.dlfo_link_map->l_name, "libkclock_");
}

}  // namespace

extern "C" void* __libc_malloc(size_t size);

extern "C" void* malloc(size_t size) {
  static std::atomic<int> count;
  const char* doomed = std::getenv("NO_MEMORY_AT");
  if (!doomed || !isInShim(__builtin_return_address(0)) || ++count != std::atoi(doomed))
    return __libc_malloc(size);
  constexpr char note[] = "refused\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, note, sizeof note - 1);
  return nullptr;
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*),
                              void* argument) {
  if (std::getenv("NO_THREADS") && isInShim(__builtin_return_address(0))) return EAGAIN;
  const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return create(thread, attributes, work, argument);
}
