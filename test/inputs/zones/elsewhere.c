// A library with zones of its own.

#include <kclock/kclock.h>

void helper(KC_CONTEXT) {
  KC_MARK("in the library");
}

void plug_in(void) {
  KC_SESSION();
  KC_KERNEL("plug-in");
  KC_MARK("plugged");
}
