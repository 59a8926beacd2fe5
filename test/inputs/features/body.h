// The statements of a kernel, in any language, that tries each marker which its language has. The file that
// includes them defines `meet()`: a call that is not inlined, with a barrier in it if there are any.

#ifdef KC_KERNEL_AT
KC_KERNEL_AT("features", 5);
#endif

KC_BEGIN("begun");
KC_MARK("mark");
KC_END("begun");

#ifdef KC_ZONE
{ KC_ZONE("scoped"); }
#endif

#ifdef KC_BEGIN_WITH
KC_BEGIN_WITH("first", 7);
KC_BEGIN("second");
KC_END("first");
KC_END("second");
#endif

// More visits than the buffer has room for.
for (int turn = 0; turn < 1200; turn++) {
  KC_MARK("turn");
  meet();
}
