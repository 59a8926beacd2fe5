// Four programs, each after its pragma.
#include <kclock/kclock.h>
#pragma seed zones
kernel void zones(global uint* out, uint n) {
  KC_BEGIN(
      "a"
      "\x62");
  for (int i = 0; i < n; i++)
    if (out[i]) break;
  barrier(1);
  KC_END("ab");
}
#pragma seed calls
int f(int a) __attribute__((const));
int f(int a) {
  return a ? (a)*2 : 0;
}
kernel void calls(global int* out) {
  out[0] = out && f(get_local_id(0));
  f(1);
}
#pragma seed jumps
kernel void jumps(int n) {
again:
  switch (n) {
    case 1:
      return;
    default:
      KC_MARK("m");
  }
  do n--;
  while (n > 4);
  if (n) goto again;
}
#pragma seed declarations
typedef union {
  int a;
} U;
global int state;
kernel void declarations(constant U* u) {
  local int t[2];
#pragma unroll 2
  while (u->a) t[(int)1] = *&state;
}
