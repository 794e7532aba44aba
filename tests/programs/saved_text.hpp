// Text as other programs save it.
#pragma once

#include <string>

namespace gamhal::test {

inline std::string replaced(const std::string& text, char old, const std::string& fresh) {
  std::string result;
  for (const char c : text) result += c == old ? fresh : std::string(1, c);
  return result;
}

inline std::string utf16(const std::u16string& text, bool little) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(little ? unit & 0xff : unit >> 8);
    bytes += static_cast<char>(little ? unit >> 8 : unit & 0xff);
  }
  return bytes;
}

}  // namespace gamhal::test
