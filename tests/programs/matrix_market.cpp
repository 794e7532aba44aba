// The examples' Matrix Market reader.
#include "matrix_market.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include "fuzz/reader_fault.hpp"
#include "saved_text.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

using Read = Result<Matrix<double>>;

Read parse(const std::string& text) {
  std::istringstream input(text);
  return examples::parse_matrix_market(input, "a.mtx", {.max_bytes = 1 << 20});
}

std::string file(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }

/// Such as "1 2; 3 4", or the error.
std::string rows_of(const Read& read) {
  if (!read) return read.error().message();
  std::ostringstream text;
  for (Index i = 0; i < read.value().rows(); ++i) {
    for (Index j = 0; j < read.value().cols(); ++j) {
      if (i + j > 0) text << (j > 0 ? " " : "; ");
      text << read.value()(i, j);
    }
  }
  return text.str();
}

void expect_refused(const std::string& text, int line, const std::string& phrase, Errc code = Errc::invalid_argument) {
  const Read read = parse(text);
  const std::string outcome = rows_of(read);
  CAPTURE(outcome);
  expect_error(read, code);
  CHECK(outcome.find("a.mtx: line " + std::to_string(line) + ": ") != std::string::npos);
  CHECK_MESSAGE(outcome.find(phrase) != std::string::npos, phrase);
}

}  // namespace

HOST_TEST("the reader takes other programs' files") {
  const auto folder = data_path("matrix_market");
  const auto read = [&](const std::string& name) { return examples::read_matrix_market(folder / (name + ".mtx")); };
  const char* const sparse = "1 0 0 6 0; 0 10.5 0 0 0; 0 0 0.015 0 0; 0 250.5 0 -280 33.32; 0 0 0 0 12";
  CHECK(rows_of(read("case_blank_comments")) == sparse);
  CHECK(rows_of(read("crlf")) == sparse);
  CHECK(rows_of(read("array_symmetric")) == "1 22 33; 22 2 44; 33 44 3");
  CHECK(rows_of(read("array_skew")) == "0 -22 -33; 22 0 -44; 33 44 0");
  CHECK(rows_of(read("array_3x2")) == "10 20; 11 21; 12 22");
  CHECK(rows_of(read("array_integer")) == "1 11; 2 22; 3 33");
  CHECK(rows_of(read("coordinate_integer")) == "1 0 0; 0 1 0; 0 0 1");
  CHECK(rows_of(read("pattern_symmetric")) == "0 0 1; 0 0 1; 1 1 1");
  CHECK(rows_of(read("lenient_comment_in_data")) == "1.3 3.4; 3.4 7.7");
  CHECK(read("empty_0x4").value().rows() == 0);
  CHECK(read("empty_0x4").value().cols() == 4);
  CHECK(rows_of(read("complex_hermitian")).ends_with("line 1: complex values are not supported"));
}

HOST_TEST("the reader takes a file however it was saved") {
  const std::string plain = file("coordinate real symmetric\n% note\n2 2 3\n1 1 4\n2 1 -2\n2 2 10\n");
  const std::u16string wide =
      u"%%MatrixMarket matrix array real symmetric\r\n% \u0a0d\r\n2\u00a02\r\n4\r\n\u22122\r\n10";
  for (const std::string& text :
       {plain, "\xef\xbb\xbf" + plain, "\n% first\n  " + plain, plain + "\x1a", plain.substr(1),
        plain.substr(0, plain.size() - 1), replaced(plain, '\n', "\r\n"), replaced(plain, '\n', "\r"),
        replaced(plain, '\n', " \t\n\n"), replaced(plain, '\n', " % note\n"), replaced(plain, ' ', "\t"),
        replaced(plain, ' ', "\xc2\xa0"), replaced(plain, 'm', "M"), utf16(wide, true), utf16(wide, false),
        utf16(u"\ufeff" + wide, true), utf16(u"\ufeff" + wide, false)}) {
    CHECK(rows_of(parse(text)) == "4 -2; -2 10");
  }
  expect_refused(replaced(file("array real general\n\n1 1\nx\n"), '\n', "\r\n"), 4, "\"x\"");
}

HOST_TEST("the reader takes any bytes in a comment, and drops none from a number") {
  CHECK(rows_of(parse(file("array real general\n% Gr\xf6\xdf\xe9 \xff\n1 1\n15\n"))) == "15");
  expect_refused(file("array real general\n1 1\n1\xff"
                      "5\n"),
                 3, "is not a number");
  const std::u16string header = u"%%MatrixMarket matrix array real general\n";
  for (const bool little : {true, false}) {
    for (const char16_t half : {char16_t{0xd83d}, char16_t{0xde00}}) {
      CHECK(rows_of(parse(utf16(header + u'%' + half + u"\n1 1\n15\n", little))) == "15");
      expect_refused(utf16(header + u"1 1\n1" + half + u"5\n", little), 3, "is not a number");
    }
    expect_refused(utf16(header + u"1 1\n15", little) + '5', 3, "middle of a UTF-16 character");
  }
}

HOST_TEST("the reader takes characters and line ends that straddle its blocks") {
  std::u16string comments;
  for (int line = 0; line < 30000; ++line) comments += u"%\U0001f600\r\n";
  for (std::size_t shift = 0; shift < 5; ++shift) {
    const std::u16string text =
        std::u16string(shift, u' ') + comments + u"%%MatrixMarket matrix array real general\n1 1\n";
    CHECK(rows_of(parse(utf16(text + u"\u22121e\u22122", true))) == "-0.01");
    expect_refused(utf16(text + u"x", false), 30003, "\"x\"");
  }
}

HOST_TEST("the reader takes either triangle, and guesses nothing") {
  CHECK(rows_of(parse(file("coordinate real symmetric\n2 2 2\n1 2 7\n2 2 1\n"))) == "0 7; 7 1");
  CHECK(rows_of(parse(file("coordinate real symmetric\n2 2 2\n1 2 7\n2 1 7\n"))) == "0 7; 7 0");
  CHECK(rows_of(parse(file("coordinate real skew-symmetric\n2 2 1\n1 2 7\n"))) == "0 7; -7 0");
  CHECK(rows_of(parse(file("array real general\n3 1\n1 2 3\n"))) == "1; 2; 3");
  CHECK(parse(file("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1.000000000000001\n")).value()(0, 1) == 1);

  expect_refused(file("coordinate real symmetric\n2 2 2\n1 2 7\n2 1 8\n"), 3, "(1, 2) contradicts");
  expect_refused(file("coordinate real skew-symmetric\n2 2 2\n1 2 7\n2 1 7\n"), 3, "contradicts");
  expect_refused(file("coordinate real skew-symmetric\n2 2 1\n1 1 7\n"), 3, "diagonal");
  expect_refused(file("coordinate real general\n2 2 3\n1 2 0\n2 2 1\n1 2 7\n"), 5, "(1, 2) repeats line 3");
  expect_refused(file("array real general\n2 2\n1 2\n3 4\n"), 3, "column by column");
  expect_refused(file("array real symmetric\n2 2\n1\n2\n2\n3\n"), 6, "must say \"general\"");
}

HOST_TEST("the reader takes every spelling of a number, and nothing else") {
  const std::string start = file("array real general\n1 1\n");
  for (const auto& [word, value] : {std::pair{"+1.5", 1.5},
                                    {"1.5D+02", 150},
                                    {"-.5d-1", -0.05},
                                    {"12.", 12},
                                    {"0.1E+004", 1000},
                                    {"1e-999", 0},
                                    {"4.9406564584124654e-324", 0x1p-1074},
                                    {"0.30000000000000004", 0.1 + 0.2}}) {
    CHECK(parse(start + word).value()(0) == value);
  }
  for (const char* word : {"1,5", "1.5x", "1e", "+-1", "+\u22121", "0x10", "-", "1.2.3", "5%"}) {
    expect_refused(start + word, 3, "is not a number");
  }
  for (const char* word : {"nan", "-NaN", "NA", "inf", "+Infinity", "1e999", "-1D999"}) {
    expect_refused(start + word, 3, "not finite", Errc::not_finite);
  }
  CHECK(parse(file("coordinate real general\n1e+05 1 1\n1e+05 1 2\n")).value()(99999) == 2);
}

HOST_TEST("the reader names the line of a malformed file") {
  expect_refused("", 1, "empty");
  expect_refused("1 1\n4\n", 1, "not a Matrix Market file");
  expect_refused("\x1f\x8b\x08", 1, "gunzip");
  expect_refused(std::string(9, '\0'), 1, "not a text file");
  expect_refused(std::string(2 << 20, '1'), 1, "longer");
  expect_refused(file("array real\n"), 1, "four words");
  expect_refused(file("array real general caf\u00e9\n"), 1, "\"caf??\" after its four words");
  expect_refused("\x1b[31m" + file("array real general\n"), 1, "not \"?[31m%%MatrixMarket\"");
  expect_refused(file("dense real general\n"), 1, "\"dense\"");
  expect_refused(file("array pattern general\n"), 1, "pattern");
  expect_refused(file("array real general\n% note\n"), 2, "before its size line");
  expect_refused(file("array real general\n2 2 4\n"), 2, "rows columns");
  expect_refused(file("array real general\n-1 2\n"), 2, "whole number");
  expect_refused(file("array real symmetric\n2 3\n"), 2, "square");
  expect_refused(file("array real general\n2 1\n1\n"), 3, "ends after 1 of the 2");
  expect_refused(file("array real general\n1 1\n1\n2\n"), 4, "more than the 1");
  expect_refused(file("coordinate real general\n2 2 2\n1 1 1\n"), 3, "ends after 1 of the 2");
  expect_refused(file("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n"), 4, "more than the 1");
  expect_refused(file("coordinate real general\n2 2 1\n0 1 1\n"), 3, "count from 1");
  expect_refused(file("coordinate real general\n2 2 1\n1 3 1\n"), 3, "outside");
  expect_refused(file("coordinate real general\n2 2 1\n1.5 1 1\n"), 3, "whole number");
  expect_refused(file("coordinate real general\n2 2 1\n1 1\n"), 3, "row column value");
  expect_refused(file("coordinate real general\n2 2 1\n1 1 1 0\n"), 3, "row column value");
  expect_refused(file("coordinate real general\n2 2 999999999999\n"), 2, "too many");
  expect_refused(file("array real general\n99999999999999999999 1\n"), 2, "too large");
  for (const std::string size : {"4294967296 4294967296", "0 1000000000000000", "1024 129"}) {
    expect_refused(file("coordinate real general\n" + size + " 0\n"), 2, "too large", Errc::out_of_memory);
  }
}

HOST_TEST("a damaged file gives finite values or a one-line error") {
  const std::string alphabet = std::string("0123456789 \n\r%-+.eDn\xff\xfe\xc2") + '\0';
  std::mt19937 random(1);
  for (const std::string& sound : {file("coordinate real symmetric\n3 3 3\n1 1 4e1\n1 3 -2\n3 2 1.5\n"),
                                   file("array real skew-symmetric\n3 3\n1\n2\n3\n")}) {
    for (int trial = 0; trial < 5000; ++trial) {
      std::string text = sound;
      for (int edit = 0; edit <= trial % 3; ++edit) {
        const std::size_t place = random() % text.size();
        const std::size_t removed = random() % 2;
        const std::size_t added = random() % 3;
        text.replace(place, removed, added, alphabet[random() % alphabet.size()]);
      }
      const Read read = parse(text);
      CAPTURE(text);
      expect(read ? std::ranges::all_of(read.value().elements(), [](double v) { return std::isfinite(v); })
                  : read.error().detail.starts_with("a.mtx: line ") &&
                        read.error().detail.find_first_of("\r\n") == std::string::npos,
             "finite values or a one-line error");
    }
  }
}

HOST_TEST("the fuzzer's corpus is read soundly") {
  if (!std::filesystem::exists(FUZZ_CORPUS)) skip("the source tree has moved");
  for (const auto& entry : std::filesystem::directory_iterator(FUZZ_CORPUS)) {
    std::ostringstream text;
    text << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    const std::string fault = reader_fault(text.str());
    CHECK_MESSAGE(fault.empty(), entry.path() << ": " << fault);
  }
}

}  // namespace gamhal::test
