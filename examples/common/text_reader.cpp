#include "text_reader.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

namespace examples {
namespace {

constexpr int end_of_input = std::char_traits<char>::eof();
constexpr std::size_t longest_line = std::size_t{1} << 20;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\x1a'; }  // DOS ends with ^Z.
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

void append_utf8(std::string& text, int unit) {
  if (unit >= 0x800) {
    text += static_cast<char>(0xe0 | (unit >> 12));
    text += static_cast<char>(0x80 | ((unit >> 6) & 0x3f));
  } else {
    text += static_cast<char>(0xc0 | (unit >> 6));
  }
  text += static_cast<char>(0x80 | (unit & 0x3f));
}

/// Drops byte-order marks, and turns the no-break space and the minus sign of pasted text into ASCII.
std::string to_plain(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> replacements{
      {{"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}, {"\xe2\x88\x92", "-"}}};
  std::string plain;
  while (!text.empty()) {
    const auto* match = std::ranges::find_if(replacements, [&](const auto& r) { return text.starts_with(r.first); });
    plain += match != replacements.end() ? match->second : text.substr(0, 1);
    text.remove_prefix(match != replacements.end() ? match->first.size() : 1);
  }
  return plain;
}

/// Overflow gives infinity, and underflow zero.
std::optional<double> to_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const char* last = word.data() + word.size();
  auto parsed = std::from_chars(word.data(), last, value);
  if (parsed.ec == std::errc{} && parsed.ptr == last) return value;

  std::string text(word);
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  last = text.data() + text.size();
  parsed = std::from_chars(text.data(), last, value);
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != last) return std::nullopt;
  return parsed.ec == std::errc{} ? value : std::strtod(text.c_str(), nullptr);
}

}  // namespace

std::string quote(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string text(word.substr(0, longest));
  std::ranges::replace_if(text, [](char c) { return !is_ascii(c) || c < ' ' || c == '\x7f'; }, '?');
  return '"' + text + (word.size() > longest ? "...\"" : "\"");
}

std::string lower_case(std::string_view word) {
  std::string text(word);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

TextReader::TextReader(std::streambuf& source, std::string name) : source_(&source), name_(std::move(name)) {
  const int first = source_->sbumpc();
  const int second = first == end_of_input ? end_of_input : source_->sbumpc();
  if (first == 0x1f && second == 0x8b) fail("the file is compressed; unpack it with gunzip");
  if ((first == 0xff && second == 0xfe) || (first > 0 && second == 0)) encoding_ = Encoding::utf16_little;
  if ((first == 0xfe && second == 0xff) || (first == 0 && second > 0)) encoding_ = Encoding::utf16_big;
  for (const int byte : {second, first}) {
    if (byte != end_of_input) unread_ += static_cast<char>(byte);
  }
}

int TextReader::next_byte() {
  if (unread_.empty()) return source_->sbumpc();
  const int byte = std::char_traits<char>::to_int_type(unread_.back());
  unread_.pop_back();
  return byte;
}

int TextReader::next_unit() {
  const int first = next_byte();
  if (encoding_ == Encoding::bytes || first == end_of_input) return first;
  const int second = next_byte();
  if (second == end_of_input) fail("the file ends in the middle of a UTF-16 character");
  return encoding_ == Encoding::utf16_little ? first | (second << 8) : (first << 8) | second;
}

bool TextReader::read_line() {
  text_.clear();
  int unit = next_unit();
  if (after_return_ && unit == '\n') unit = next_unit();
  if (unit == end_of_input) return false;
  ++line_;
  for (; unit != end_of_input && unit != '\n' && unit != '\r'; unit = next_unit()) {
    if (unit == 0) fail("a zero byte: this is not a text file");
    if (text_.size() >= longest_line) fail("the line is longer than 1 MiB");
    if (unit < 0x80 || encoding_ == Encoding::bytes) {
      text_ += static_cast<char>(unit);
    } else {
      append_utf8(text_, unit);
    }
  }
  after_return_ = unit == '\r';
  return true;
}

void TextReader::split_line() {
  if (!std::ranges::all_of(text_, is_ascii)) text_ = to_plain(text_);
  const auto end = text_.cend();
  for (auto first = std::find_if_not(text_.cbegin(), end, is_blank); first != end;) {
    const auto last = std::find_if(first, end, is_blank);
    words_.emplace_back(first, last);
    first = std::find_if_not(last, end, is_blank);
  }
}

bool TextReader::next_line() {
  words_.clear();
  while (words_.empty() && read_line()) split_line();
  return !words_.empty();
}

double TextReader::real(std::string_view word) const {
  const auto value = to_number(word);
  if (value && std::isfinite(*value)) return *value;
  if (value || word == "NA")
    fail("the value " + quote(word) + " is not a finite fp64 number", gamhal::Errc::not_finite);
  const bool comma = word.find(',') != std::string_view::npos;
  fail(quote(word) + " is not a number" + (comma ? "; write a decimal point, and no commas" : ""));
}

std::int64_t TextReader::whole(std::string_view word, const char* what) const {
  const auto value = to_number(word);  // R writes 100000 as 1e+05.
  if (!value || !(*value >= 0) || *value != std::floor(*value)) {
    fail(std::string(what) + " must be a whole number, 0 or more, not " + quote(word));
  }
  if (*value >= 0x1p53) fail(std::string(what) + " is too large: " + quote(word));
  return static_cast<std::int64_t>(*value);
}

void TextReader::fail(const std::string& cause, gamhal::Errc code) const { fail_at(line_, cause, code); }

void TextReader::fail_at(std::int64_t line, const std::string& cause, gamhal::Errc code) const {
  const std::string place = name_ + ": line " + std::to_string(std::max<std::int64_t>(line, 1));
  throw gamhal::BadResultAccess({.code = code, .detail = place + ": " + cause});
}

}  // namespace examples
