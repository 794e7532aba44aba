// Lines, words and numbers from text as editors, shells and Fortran programs save it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

#include "gamhal/result.hpp"

namespace examples {

/// Takes UTF-16, which iconv turns into UTF-8, or any superset of ASCII, which is left as it is. Lines end with LF,
/// CRLF or CR. Every failure throws gamhal::BadResultAccess, with the name and line.
class TextReader {
 public:
  TextReader(std::streambuf& source, std::string name);

  /// Moves to the next line that is not blank; false at the end.
  bool next_line();
  /// The words of the current line, valid until the next. They are parts of one string.
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  /// The current line, from 1; at the end, the last.
  [[nodiscard]] std::int64_t line() const { return line_; }

  /// A finite number.
  [[nodiscard]] double real(std::string_view word) const;
  /// A whole number, 0 or more. `what` names it in an error.
  [[nodiscard]] std::int64_t whole(std::string_view word, const char* what) const;

  [[noreturn]] void fail(const std::string& cause, gamhal::Errc code = gamhal::Errc::invalid_argument) const;
  [[noreturn]] void fail_at(std::int64_t line, const std::string& cause,
                            gamhal::Errc code = gamhal::Errc::invalid_argument) const;

 private:
  bool read_block();
  void decode();
  bool has_more();
  bool read_line();
  void split_line();

  std::streambuf* source_;
  std::string name_;
  std::shared_ptr<void> decoder_;  ///< An iconv_t, for UTF-16.
  std::string undecoded_;
  std::string decoded_;
  std::size_t position_ = 0;  ///< In `decoded_`.
  bool after_return_ = false;
  std::int64_t line_ = 0;
  std::string text_;
  std::vector<std::string_view> words_;
};

/// Empty if the word is not a number. Overflow gives infinity, and underflow zero.
[[nodiscard]] std::optional<double> to_number(std::string_view word);
/// In quotes, shortened, and safe to print on one line.
[[nodiscard]] std::string quote(std::string_view word);
[[nodiscard]] std::string lower_case(std::string_view word);

}  // namespace examples
