// Turns the structs of messages.generated.hpp into bytes, and back. src/capture/channel/wire.ts is the other
// side.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace kclock::wire {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

using Triple = std::array<uint32_t, 3>;

inline Triple tripleOf(const uint32_t (&values)[3]) {
  return {values[0], values[1], values[2]};
}

template <typename Item>
std::string_view bytesOf(const Item* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

// Those that are sent as they lie in memory.
template <typename Value>
constexpr bool isPlain =
    std::is_arithmetic_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, Triple>;

// A value's bytes, in two parts. It takes no memory from the heap unless the first part is longer than
// `inlineBytes`, so a shim that has run out can still tell of its launches and its losses.
class Encoded {
 public:
  static constexpr size_t inlineBytes = 256;

  template <typename Value>
  explicit Encoded(const Value& value) {
    (*this)(value);
  }

  std::string_view copied() const { return large_.empty() ? std::string_view(small_, smallSize_) : large_; }
  // The value's last field, if that is a view. Its bytes must stay until they have been sent.
  std::string_view borrowed() const { return borrowed_; }

  template <typename Value>
  void operator()(const Value& value) {
    if constexpr (isPlain<Value>) {
      append(bytesOf(&value, 1));
    } else {
      Value::forEachField(value, *this);
    }
  }
  void operator()(bool flag) { (*this)(uint32_t{flag}); }
  void operator()(std::string_view bytes) {
    (*this)(static_cast<uint32_t>(bytes.size()));
    borrowed_ = bytes;
  }
  void operator()(const std::string& bytes) {
    (*this)(static_cast<uint32_t>(bytes.size()));
    append(bytes);
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) {
    (*this)(static_cast<uint32_t>(items.size()));
    for (const Item& item : items) (*this)(item);
  }
  template <typename Item>
  void operator()(const std::optional<Item>& item) {
    (*this)(item.has_value());
    if (item) (*this)(*item);
  }

 private:
  void append(std::string_view bytes) {
    // A view that something follows was not the last field after all.
    if (!borrowed_.empty()) append(std::exchange(borrowed_, {}));
    if (large_.empty() && smallSize_ + bytes.size() <= inlineBytes) {
      smallSize_ += bytes.copy(small_ + smallSize_, bytes.size());
      return;
    }
    if (large_.empty()) large_.assign(small_, smallSize_);
    large_.append(bytes);
  }

  char small_[inlineBytes];
  size_t smallSize_ = 0;
  std::string large_;
  std::string_view borrowed_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  // Whether the values so far have taken all the bytes, and wanted no more.
  bool isExact() const { return !isShort_ && rest_.empty(); }

  template <typename Value>
  void operator()(Value& value) {
    if constexpr (isPlain<Value>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else {
      Value::forEachField(value, *this);
    }
  }
  void operator()(bool& flag) { flag = word() != 0; }
  void operator()(std::string_view& bytes) { bytes = take(word()); }
  void operator()(std::string& bytes) { bytes = take(word()); }
  template <typename Item>
  void operator()(std::vector<Item>& items) {
    for (uint32_t left = word(); left > 0 && !isShort_; left--) (*this)(items.emplace_back());
  }
  template <typename Item>
  void operator()(std::optional<Item>& item) {
    if (word() != 0) (*this)(item.emplace());
  }

 private:
  uint32_t word() {
    uint32_t value = 0;
    (*this)(value);
    return value;
  }

  std::string_view take(size_t size) {
    isShort_ = isShort_ || size > rest_.size();
    if (isShort_) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  bool isShort_ = false;
};

// Into a blank `value`, whose views then point into `bytes`. False if those are not exactly one such value.
template <typename Value>
bool decode(std::string_view bytes, Value& value) {
  Decoder decoder(bytes);
  decoder(value);
  return decoder.isExact();
}

}  // namespace kclock::wire
