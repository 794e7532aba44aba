#include "text_reader.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ios>
#include <utility>

namespace examples {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t block_bytes = std::size_t{1} << 16;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";
constexpr std::string_view minus_sign = "\xe2\x88\x92";
constexpr std::string_view replacement_character = "\xef\xbf\xbd";

/// The bytes of the blank that `text` starts with, or 0. DOS ends a file with ^Z.
std::size_t blank_bytes(std::string_view text) {
  for (const std::string_view blank : {byte_order_mark, no_break_space}) {
    if (text.starts_with(blank)) return blank.size();
  }
  const char c = text.front();
  return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\x1a' ? 1 : 0;
}

/// iconv's name for UTF-16 that starts with a byte-order mark or an ASCII character; null for any other text.
const char* utf16_form(std::string_view start) {
  if (start.size() < 2) return nullptr;
  if (start.starts_with("\xff\xfe") || (start[0] != 0 && start[1] == 0)) return "UTF-16LE";
  return start.starts_with("\xfe\xff") || (start[0] == 0 && start[1] != 0) ? "UTF-16BE" : nullptr;
}

}  // namespace

std::optional<double> to_number(std::string_view word) {
  if (word.starts_with('+') && word.size() > 1 && word[1] != '-' && !word.substr(1).starts_with(minus_sign)) {
    word.remove_prefix(1);
  }
  double value = 0;
  const char* last = word.data() + word.size();
  auto parsed = std::from_chars(word.data(), last, value);
  if (parsed.ec == std::errc{} && parsed.ptr == last) return value;

  std::string text(word);
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  for (auto at = text.find(minus_sign); at != std::string::npos; at = text.find(minus_sign, at)) {
    text.replace(at, minus_sign.size(), "-");
  }
  last = text.data() + text.size();
  parsed = std::from_chars(text.data(), last, value);
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != last) return std::nullopt;
  return parsed.ec == std::errc{} ? value : std::strtod(text.c_str(), nullptr);
}

std::string quote(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string text(word.substr(0, longest));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + text + (word.size() > longest ? "...\"" : "\"");
}

std::string lower_case(std::string_view word) {
  std::string text(word);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

TextReader::TextReader(std::streambuf& source, std::string name) : source_(&source), name_(std::move(name)) {
  read_block();
  if (undecoded_.starts_with("\x1f\x8b")) fail("the file is compressed; unpack it with gunzip");
  if (const char* form = utf16_form(undecoded_)) {
    iconv_t opened = iconv_open("UTF-8", form);
    if (reinterpret_cast<std::intptr_t>(opened) == -1) fail(std::string("this system's iconv cannot read ") + form);
    decoder_.reset(opened, iconv_close);
  }
}

bool TextReader::read_block() {
  const std::size_t kept = undecoded_.size();
  undecoded_.resize(kept + block_bytes);
  try {
    undecoded_.resize(kept + static_cast<std::size_t>(source_->sgetn(&undecoded_[kept], block_bytes)));
  } catch (const std::ios_base::failure& failure) {
    throw gamhal::BadResultAccess(
        {.code = gamhal::Errc::invalid_argument, .detail = name_ + ": cannot read: " + failure.code().message()});
  }
  return undecoded_.size() > kept;
}

void TextReader::decode() {
  if (!decoder_) {
    decoded_.swap(undecoded_);
    undecoded_.clear();
    return;
  }
  decoded_.resize(2 * undecoded_.size());
  char* in = undecoded_.data();
  char* out = decoded_.data();
  std::size_t in_left = undecoded_.size();
  std::size_t out_left = decoded_.size();
  // Half a surrogate pair may stand in a comment, but must not vanish from a number.
  while (iconv(decoder_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) && errno == EILSEQ) {
    out = std::ranges::copy(replacement_character, out).out;
    out_left -= replacement_character.size();
    in += 2;
    in_left -= 2;
  }
  decoded_.resize(decoded_.size() - out_left);
  undecoded_.erase(0, undecoded_.size() - in_left);
}

bool TextReader::has_more() {
  while (position_ == decoded_.size()) {
    position_ = 0;
    decode();
    if (!decoded_.empty() || read_block()) continue;
    if (!undecoded_.empty()) fail("the file ends in the middle of a UTF-16 character");
    return false;
  }
  return true;
}

bool TextReader::read_line() {
  text_.clear();
  if (after_return_ && has_more() && decoded_[position_] == '\n') ++position_;
  after_return_ = false;
  if (!has_more()) return false;
  ++line_;
  while (has_more()) {
    const char c = decoded_[position_++];
    after_return_ = c == '\r';
    if (c == '\n' || c == '\r') break;
    if (c == 0) fail("a zero byte: this is not a text file");
    if (text_.size() >= longest_line) fail("the line is longer than 1 MiB");
    text_ += c;
  }
  return true;
}

void TextReader::split_line() {
  for (std::string_view rest = text_; !rest.empty();) {
    std::size_t size = 0;
    while (size < rest.size() && blank_bytes(rest.substr(size)) == 0) ++size;
    if (size > 0) words_.push_back(rest.substr(0, size));
    rest.remove_prefix(size > 0 ? size : blank_bytes(rest));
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
