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

// HLSL runs nothing at the end of a scope. The compiler's error shows this undeclared name.
#define KC_ZONE(name) shaders_have_no_KC_ZONE_so_write_KC_BEGIN_and_KC_END
#define KC_ZONE_WITH(name, payload) shaders_have_no_KC_ZONE_so_write_KC_BEGIN_WITH_and_KC_END

#ifdef KC_DISABLE

#define KC_BEGIN(name)
#define KC_END(name)
#define KC_MARK(name)
#define KC_KEEP(value)

// The payload is checked and never evaluated. The first branch keeps a user's `else` with their own `if`.
#define KC_BEGIN_WITH(name, payload) if (true) {} else (uint)(payload)
#define KC_MARK_WITH(name, payload) if (true) {} else (uint)(payload)

#else

// The numbers tell a marker from the shader's own printf calls.
#define KC_BEGIN(name) printf(name, 0x6b634247u)
#define KC_END(name) printf(name, 0x6b63454eu)
#define KC_MARK(name) printf(name, 0x6b634d4bu)
#define KC_KEEP(value) printf("KC_KEEP", 0x6b634b50u, value)
#define KC_BEGIN_WITH(name, payload) printf(name, 0x6b634247u, uint(payload))
#define KC_MARK_WITH(name, payload) printf(name, 0x6b634d4bu, uint(payload))

#endif

#endif
