// The text by which kclock knows a marker: its kind as a letter, its line, its file and its name.

#ifndef KCLOCK_DETAIL_ZONES_SITE_TEXT_H
#define KCLOCK_DETAIL_ZONES_SITE_TEXT_H

#define KC_DETAIL_QUOTE(text) KC_DETAIL_QUOTE_AS_IS(text)
#define KC_DETAIL_QUOTE_AS_IS(text) #text

#define KC_DETAIL_SITE_TEXT(kind, name) kind KC_DETAIL_QUOTE(__LINE__) "\n" __FILE__ "\n" name

// Where the name begins in that text, and its length.
#define KC_DETAIL_NAME_IN_TEXT(name) sizeof(KC_DETAIL_SITE_TEXT("k", "")) - 1, sizeof(name) - 1

#endif
