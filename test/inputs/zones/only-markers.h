// Included first, it takes the recorder out of a program, and so leaves markers.

#include <kclock/kclock.h>

#undef KC_KERNEL
#undef KC_SESSION
#undef KC_LAUNCH
#define KC_KERNEL(name)
#define KC_SESSION()
#define KC_LAUNCH()
