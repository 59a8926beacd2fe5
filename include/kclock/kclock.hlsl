// kclock: named zones for HLSL compute shaders that are compiled to SPIR-V. MIT licence.
//
//   #include "kclock/kclock.hlsl"
//
//   KC_BEGIN("load");
//   ...
//   KC_END("load");
//
// The rules are those of kclock.glsl. Define KC_DISABLE to compile markers to nothing, as a build for Direct3D must.

#ifndef KCLOCK_HLSL
#define KCLOCK_HLSL

#ifdef KC_DISABLE

#define KC_BEGIN(name)
#define KC_END(name)
#define KC_MARK(name)
#define KC_KEEP(value)

#else

// The numbers tell a marker from the shader's own printf calls.
#define KC_BEGIN(name) printf(name, 0x6b634247u)
#define KC_END(name) printf(name, 0x6b63454eu)
#define KC_MARK(name) printf(name, 0x6b634d4bu)
#define KC_KEEP(value) printf("KC_KEEP", 0x6b634b50u, value)

#endif

#endif
