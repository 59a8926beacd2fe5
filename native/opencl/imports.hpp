// Redirects the calls that one loaded library makes of a function. Preloading would redirect those of all.
#pragma once

#include <link.h>

#include <string_view>

namespace kclock {

// It does nothing if the library has no such import, or the system forbids the change.
void replaceImport(const link_map& library, std::string_view name, void* replacement);

}  // namespace kclock
