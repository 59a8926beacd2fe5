// kclock: clocks, ids and named zones for GLSL compute shaders. MIT licence.
//
//   #extension GL_GOOGLE_include_directive : require
//   #include "kclock/kclock.glsl"
//
//   KC_BEGIN("load");
//   ...
//   KC_END("load");
//
// Compile with the flag that `kclock flags` prints. A name is a string literal. KC_END ends the oldest open zone
// of its name, and `return`, `break` and `continue` end the zones that they leave. KC_MARK("name") is an instant.
// KC_BEGIN_WITH and KC_MARK_WITH take a 32-bit payload after the name, such as a tile's number.
// KC_KEEP(value) keeps the work that makes a value from leaving its zone.
//
// A marker is a non-semantic instruction, which drivers ignore and kclock replaces with a probe. Modules that
// hold one need Vulkan 1.3 or VK_KHR_shader_non_semantic_info. Define KC_DISABLE to compile markers to nothing.

#ifndef KCLOCK_GLSL
#define KCLOCK_GLSL

#include "detail/clock/clock.glsl"
#include "detail/where/where.glsl"

// GLSL runs nothing at the end of a scope. The compiler's error shows this undeclared name.
#define KC_ZONE(name) shaders_have_no_KC_ZONE_so_write_KC_BEGIN_and_KC_END
#define KC_ZONE_WITH(name, payload) shaders_have_no_KC_ZONE_so_write_KC_BEGIN_WITH_and_KC_END

#ifdef KC_DISABLE

#define KC_BEGIN(name)
#define KC_END(name)
#define KC_MARK(name)
#define KC_KEEP(value)

// An array's length is a constant, so the payload is checked and never evaluated.
#define KC_BEGIN_WITH(name, payload) uint[1](uint(payload)).length()
#define KC_MARK_WITH(name, payload) uint[1](uint(payload)).length()

#else

#extension GL_EXT_debug_printf : require

// The numbers tell a marker from the shader's own debugPrintfEXT calls.
#define KC_BEGIN(name) debugPrintfEXT(name, 0x6b634247u)
#define KC_END(name) debugPrintfEXT(name, 0x6b63454eu)
#define KC_MARK(name) debugPrintfEXT(name, 0x6b634d4bu)
#define KC_KEEP(value) debugPrintfEXT("KC_KEEP", 0x6b634b50u, value)
#define KC_BEGIN_WITH(name, payload) debugPrintfEXT(name, 0x6b634247u, uint(payload))
#define KC_MARK_WITH(name, payload) debugPrintfEXT(name, 0x6b634d4bu, uint(payload))

#endif

#endif
