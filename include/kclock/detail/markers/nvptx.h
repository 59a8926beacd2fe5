// A marker in PTX declares registers whose names hold its place and its name. src/languages/ptx/markers.ts
// has the grammar.
//
// The texts are spelt in numbers. Written as they are, `%` and quotes would break the assembly, and ptxas
// takes only ASCII. Passed by address, they would be data in the module, and instructions under -G.
//
// The assembly does not clobber memory, which would change the kernel even when nothing records it.

#ifndef KCLOCK_DETAIL_MARKERS_NVPTX_H
#define KCLOCK_DETAIL_MARKERS_NVPTX_H

#include "../platform.h"

// Assembly cannot expand a parameter pack, so each text has a fixed number of words. An operand is printed
// with a sign, so a word has only seven bytes.
enum { kc_detail_word_bytes = 7, kc_detail_file_words = 30, kc_detail_name_words = 50 };

// clang-format off
#define KC_DETAIL_TEN(each, tens, text)                                                               \
  each(tens##0, text) each(tens##1, text) each(tens##2, text) each(tens##3, text) each(tens##4, text) \
  each(tens##5, text) each(tens##6, text) each(tens##7, text) each(tens##8, text) each(tens##9, text)
#define KC_DETAIL_FILE_WORDS(each, text) \
  KC_DETAIL_TEN(each, , text) KC_DETAIL_TEN(each, 1, text) KC_DETAIL_TEN(each, 2, text)
#define KC_DETAIL_NAME_WORDS(each, text)                                                 \
  KC_DETAIL_TEN(each, 3, text) KC_DETAIL_TEN(each, 4, text) KC_DETAIL_TEN(each, 5, text) \
  KC_DETAIL_TEN(each, 6, text) KC_DETAIL_TEN(each, 7, text)
#define KC_DETAIL_ALL_WORDS(each) KC_DETAIL_FILE_WORDS(each, ) KC_DETAIL_NAME_WORDS(each, )
// clang-format on

// Operands 0 to 79 are the words, 80 is the line, and 81 the payload.
#define KC_DETAIL_WORD_PARAMETER(number, text) kc_u64 word##number,
#define KC_DETAIL_WORD_OPERAND(number, text) "n"(word##number),
#define KC_DETAIL_WORD_TEXT(number, text) "_%" #number
#define KC_DETAIL_OPERANDS KC_DETAIL_ALL_WORDS(KC_DETAIL_WORD_OPERAND) "n"(line)
#define KC_DETAIL_REGISTER(kind) "kclock_" kind "_" KC_DETAIL_NAME_WORDS(KC_DETAIL_WORD_TEXT, )
#define KC_DETAIL_DECLARATIONS(kind)               \
  ".reg .b32 kclock_at_%80_" KC_DETAIL_FILE_WORDS( \
      KC_DETAIL_WORD_TEXT, ) "; .reg .b32 " KC_DETAIL_REGISTER(kind) ";"

#define KC_DETAIL_PUT(kind) asm volatile("{ " KC_DETAIL_DECLARATIONS(kind) " }" : : KC_DETAIL_OPERANDS)
#define KC_DETAIL_PUT_WITH(kind, payload)                                                        \
  asm volatile("{ " KC_DETAIL_DECLARATIONS(kind) " mov.b32 " KC_DETAIL_REGISTER(kind) ", %81; }" \
               :                                                                                 \
               : KC_DETAIL_OPERANDS, "r"(payload))

template <KC_DETAIL_ALL_WORDS(KC_DETAIL_WORD_PARAMETER) char kind, int line, int name_bytes>
struct kc_detail_ptx_marker {
  KC_DETAIL_FUNCTION void put() {
    check();
    if (kind == 'b') KC_DETAIL_PUT("begin");
    if (kind == 'e') KC_DETAIL_PUT("end");
    if (kind == 'm') KC_DETAIL_PUT("mark");
    if (kind == 'z') KC_DETAIL_PUT("enter");
    if (kind == 'a') KC_DETAIL_PUT("loose");
    if (kind == 'r') KC_DETAIL_PUT("recorder");
  }

  KC_DETAIL_FUNCTION void put(kc_u32 payload) {
    check();
    if (kind == 'b') KC_DETAIL_PUT_WITH("begin", payload);
    if (kind == 'm') KC_DETAIL_PUT_WITH("mark", payload);
    if (kind == 'z') KC_DETAIL_PUT_WITH("enter", payload);
  }

  KC_DETAIL_FUNCTION void leave() { KC_DETAIL_PUT("leave"); }

  KC_DETAIL_FUNCTION void check() {
    static_assert(name_bytes <= kc_detail_name_words * kc_detail_word_bytes || kind == 'r' || kind == 'k',
                  "kclock: a zone's name can have at most 350 bytes");
  }
};

// The word whose first byte is at `at`.
constexpr KC_DETAIL_ANYWHERE kc_u64 kc_detail_word_at(const char* text, int size, int at, int bytes) {
  return bytes == 0 || at >= size
             ? 0
             : (unsigned char)text[at] | kc_detail_word_at(text, size, at + 1, bytes - 1) << 8;
}

constexpr KC_DETAIL_ANYWHERE int kc_detail_excess(int bytes, int words) {
  return bytes > words * kc_detail_word_bytes ? bytes - words * kc_detail_word_bytes : 0;
}

// A path that is too long loses its start.
template <int size>
constexpr KC_DETAIL_ANYWHERE kc_u64 kc_detail_word_of(const char (&text)[size], int number, int words) {
  return kc_detail_word_at(text, size, kc_detail_excess(size - 1, words) + number * kc_detail_word_bytes,
                           kc_detail_word_bytes);
}

#define KC_DETAIL_FILE_WORD(number, file) kc_detail_word_of(file, number, kc_detail_file_words),
#define KC_DETAIL_NAME_WORD(number, name) \
  kc_detail_word_of(name, number - kc_detail_file_words, kc_detail_name_words),

// clang-format off
#define KC_DETAIL_MARKER(kind, name)                                        \
  (kc_detail_ptx_marker<KC_DETAIL_FILE_WORDS(KC_DETAIL_FILE_WORD, __FILE__) \
                        KC_DETAIL_NAME_WORDS(KC_DETAIL_NAME_WORD, "" name) kind[0], __LINE__, sizeof(name) - 1>())
// clang-format on

#endif
