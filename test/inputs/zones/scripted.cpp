// Passes the markers that each argument spells, in a launch of its own, on a virtual clock of 1 GHz. Every
// character takes a nanosecond. A capital begins a zone, its small letter ends it, and brackets are scopes.

__thread unsigned long long virtual_now = 1;
#define __builtin_ia32_rdtsc() virtual_now

#include <kclock/kclock.h>

namespace {

void follow(KC_CONTEXT, const char*& script) {
  while (*script) {
    const char letter = *script++;
    virtual_now++;
    if (letter == 'A') KC_BEGIN("a");
    if (letter == 'B') KC_BEGIN("b");
    if (letter == 'C') KC_BEGIN("c");
    if (letter == 'a') KC_END("a");
    if (letter == 'b') KC_END("b");
    if (letter == 'c') KC_END("c");
    if (letter == ')') return;
    if (letter == '(') {
      KC_ZONE("scope");
      follow(kc_context, script);
    }
  }
}

}  // namespace

int main(int count, char** scripts) {
  kc_detail_program_hertz = 1'000'000'000;
  KC_SESSION();
  for (int index = 1; index < count; index++) {
    {
      KC_KERNEL("scripted");
      const char* script = scripts[index];
      follow(kc_context, script);
    }
    KC_LAUNCH();
  }
}
