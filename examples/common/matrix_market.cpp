#include "matrix_market.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <span>
#include <system_error>
#include <tuple>
#include <vector>

#include "text_reader.hpp"

namespace examples {
namespace {

using gamhal::Errc;
using gamhal::Index;
using gamhal::Matrix;
using std::to_string;
using Words = std::span<const std::string_view>;

enum class Symmetry { general, symmetric, skew };

struct Header {
  bool coordinate = false;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;  ///< How many the file stores.
  Index size_line = 0;

  [[nodiscard]] std::string shape() const { return to_string(rows) + " x " + to_string(cols); }
  [[nodiscard]] double mirror(double value) const { return symmetry == Symmetry::skew ? -value : value; }
};

/// A coordinate entry, moved into the lower triangle unless the matrix is general.
struct Entry {
  Index row = 0;
  Index col = 0;
  Index line = 0;
  double value = 0;
  bool mirrored = false;

  [[nodiscard]] std::string position() const {
    return '(' + to_string((mirrored ? col : row) + 1) + ", " + to_string((mirrored ? row : col) + 1) + ")";
  }
};

/// The machine's memory, or its container's.
std::size_t memory_bytes() {
  static const std::size_t bytes = [] {
    auto least = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(path) >> limit) least = std::min(least, limit);
    }
    return least;
  }();
  return bytes;
}

/// The next line that has words outside a comment; empty at the end.
Words next_record(TextReader& text) {
  while (text.next_line()) {
    const Words words = text.words();
    const auto comment = std::ranges::find_if(words, [](std::string_view word) { return word.starts_with('%'); });
    if (comment != words.begin()) return {words.begin(), comment};
  }
  return {};
}

/// The words after %%MatrixMarket, which only comments may precede.
Words find_banner(TextReader& text) {
  while (text.next_line() && text.words()[0].starts_with('%')) {
    Words words = text.words();
    if (words[0] == "%%" && words.size() > 1) words = words.subspan(1);
    const std::string_view tag = words[0].substr(std::min(words[0].find_first_not_of('%'), words[0].size()));
    if (lower_case(tag) == "matrixmarket") return words.subspan(1);
  }
  if (text.line() == 0) text.fail("the file is empty");
  text.fail("not a Matrix Market file: it must start with a header like \"%%MatrixMarket matrix array real general\"" +
            (text.words().empty() ? "" : ", not " + quote(text.words()[0])));
}

Header read_banner(TextReader& text) {
  const Words words = find_banner(text);
  if (words.size() < 4) {
    text.fail("the header needs four words after %%MatrixMarket, such as \"matrix array real general\"");
  }
  if (words.size() > 4 && !words[4].starts_with('%')) {
    text.fail("the header has " + quote(words[4]) + " after its four words; a comment starts with %");
  }
  const std::string format = lower_case(words[1]);
  const std::string field = lower_case(words[2]);
  const std::string symmetry = lower_case(words[3]);
  if (lower_case(words[0]) != "matrix") text.fail("the header must say \"matrix\", not " + quote(words[0]));

  Header header{.coordinate = format == "coordinate", .pattern = field == "pattern"};
  if (!header.coordinate && format != "array")
    text.fail("the format must be array or coordinate, not " + quote(format));
  if (field == "complex") text.fail("complex values are not supported");
  if (!header.pattern && field != "real" && field != "double" && field != "integer" && field != "unsigned-integer") {
    text.fail("the field must be real, integer or pattern, not " + quote(field));
  }
  if (symmetry == "symmetric" || symmetry == "hermitian") {
    header.symmetry = Symmetry::symmetric;
  } else if (symmetry == "skew-symmetric") {
    header.symmetry = Symmetry::skew;
  } else if (symmetry != "general") {
    text.fail("the symmetry must be general, symmetric or skew-symmetric, not " + quote(symmetry));
  }
  if (header.pattern && (!header.coordinate || header.symmetry == Symmetry::skew)) {
    text.fail("a pattern must be in coordinate format, and general or symmetric");
  }
  return header;
}

void read_size(TextReader& text, Header& header, std::size_t max_bytes) {
  const Words words = next_record(text);
  if (words.empty()) text.fail("the file ends before its size line");
  if (words.size() != (header.coordinate ? 3U : 2U)) {
    text.fail(header.coordinate ? "the size line of a coordinate file is \"rows columns entries\""
                                : "the size line of an array file is \"rows columns\"");
  }
  header.size_line = text.line();
  const Index m = header.rows = text.whole(words[0], "the number of rows");
  const Index n = header.cols = text.whole(words[1], "the number of columns");
  if (header.symmetry != Symmetry::general && m != n) {
    text.fail("a symmetric or skew-symmetric matrix must be square, not " + header.shape());
  }
  // An empty matrix counts as one row or column, since programs make vectors as long as its other side.
  if (std::max<Index>(m, 1) > static_cast<Index>(max_bytes / sizeof(double)) / std::max<Index>(n, 1)) {
    text.fail("a dense " + header.shape() + " matrix is too large: the limit is " + to_string(max_bytes >> 20) + " MiB",
              Errc::out_of_memory);
  }
  if (header.coordinate) {
    header.entries = text.whole(words[2], "the number of entries");
    if (header.entries > m * n) {
      text.fail(to_string(header.entries) + " entries are too many for a " + header.shape() + " matrix");
    }
  } else if (header.symmetry == Symmetry::general) {
    header.entries = m * n;
  } else {
    header.entries = n * (header.symmetry == Symmetry::skew ? n - 1 : n + 1) / 2;
  }
}

void check_count(const TextReader& text, const Header& header, Index found, bool at_end) {
  if (at_end ? found == header.entries : found <= header.entries) return;
  const std::string promise =
      to_string(header.entries) + " entries that line " + to_string(header.size_line) + " calls for";
  if (at_end) text.fail("the file ends after " + to_string(found) + " of the " + promise);
  const bool packed = !header.coordinate && header.symmetry != Symmetry::general;
  text.fail("more than the " + promise + (packed ? "; an array that stores both triangles must say \"general\"" : ""));
}

/// Called once the whole file has been read, so that a header alone never allocates.
Matrix<double> allocate(const TextReader& text, const Header& header) {
  auto matrix = Matrix<double>::create(header.rows, header.cols);
  if (!matrix)
    text.fail_at(header.size_line, "a dense " + header.shape() + " matrix is too large", Errc::out_of_memory);
  return std::move(matrix).value();
}

Matrix<double> read_array(TextReader& text, const Header& header) {
  std::vector<double> values;
  for (Words words = next_record(text); !words.empty(); words = next_record(text)) {
    // A table of rows would be read transposed. Only in a vector is the order beyond doubt.
    if (words.size() > 1 && header.rows > 1 && header.cols > 1) {
      text.fail("an array file has one value on each line, column by column, but this line has " +
                to_string(words.size()));
    }
    check_count(text, header, std::ssize(values) + std::ssize(words), false);
    for (const std::string_view word : words) values.push_back(text.real(word));
  }
  check_count(text, header, std::ssize(values), true);

  Matrix<double> matrix = allocate(text, header);
  if (header.symmetry == Symmetry::general) {
    std::ranges::copy(values, matrix.data());
    return matrix;
  }
  auto value = values.cbegin();
  for (Index j = 0; j < header.cols; ++j) {
    for (Index i = header.symmetry == Symmetry::skew ? j + 1 : j; i < header.rows; ++i, ++value) {
      matrix(j, i) = header.mirror(*value);
      matrix(i, j) = *value;
    }
  }
  return matrix;
}

Entry read_entry(const TextReader& text, const Header& header, Words words) {
  if (words.size() != (header.pattern ? 2U : 3U)) {
    text.fail(header.pattern ? "an entry of a pattern is \"row column\""
                             : "an entry is \"row column value\", separated by spaces");
  }
  Entry entry{.row = text.whole(words[0], "the row") - 1,
              .col = text.whole(words[1], "the column") - 1,
              .line = text.line(),
              .value = header.pattern ? 1 : text.real(words[2])};
  if (entry.row < 0 || entry.col < 0 || entry.row >= header.rows || entry.col >= header.cols) {
    text.fail("entry " + entry.position() + " is outside the " + header.shape() + " matrix; positions count from 1");
  }
  if (header.symmetry == Symmetry::skew && entry.row == entry.col && entry.value != 0) {
    text.fail("the diagonal of a skew-symmetric matrix must be zero");
  }
  if (header.symmetry != Symmetry::general && entry.row < entry.col) {
    std::swap(entry.row, entry.col);
    entry.value = header.mirror(entry.value);
    entry.mirrored = true;
  }
  return entry;
}

/// Some programs add repeated entries and others keep the last, so neither is guessed. `entries` is sorted.
void refuse_repeats(const TextReader& text, const std::vector<Entry>& entries) {
  const auto repeat = std::ranges::adjacent_find(entries, [](const Entry& a, const Entry& b) {
    return a.row == b.row && a.col == b.col && a.mirrored == b.mirrored;
  });
  if (repeat == entries.end()) return;
  text.fail_at(repeat[1].line, "entry " + repeat->position() + " repeats line " + to_string(repeat->line) +
                                   "; give each entry once, as the sum if that is meant");
}

Matrix<double> read_coordinates(TextReader& text, const Header& header) {
  std::vector<Entry> entries;
  for (Words words = next_record(text); !words.empty(); words = next_record(text)) {
    check_count(text, header, std::ssize(entries) + 1, false);
    entries.push_back(read_entry(text, header, words));
  }
  check_count(text, header, std::ssize(entries), true);
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::tie(e.col, e.row, e.mirrored, e.line); });
  refuse_repeats(text, entries);

  // Mirror images are compared in a second pass, since that needs the diagonal.
  Matrix<double> matrix = allocate(text, header);
  for (auto entry = entries.crbegin(); entry != entries.crend(); ++entry) {  // Backwards: the lower triangle wins.
    if (header.symmetry != Symmetry::general) matrix(entry->col, entry->row) = header.mirror(entry->value);
    matrix(entry->row, entry->col) = entry->value;
  }
  for (const Entry& e : entries) {
    if (e.mirrored && !mirrors_agree(matrix(e.row, e.col), e.value, matrix(e.row, e.row), matrix(e.col, e.col))) {
      text.fail_at(e.line, "entry " + e.position() +
                               " contradicts its mirror image; store one triangle, or say \"general\" in the header");
    }
  }
  return matrix;
}

}  // namespace

bool mirrors_agree(double aij, double aji, double aii, double ajj) {
  const double scale = std::max({std::abs(aij), std::abs(aji), std::sqrt(std::abs(aii)) * std::sqrt(std::abs(ajj))});
  return std::abs(aij - aji) <= 1e-12 * scale;
}

gamhal::Result<Matrix<double>> parse_matrix_market(std::istream& input, const std::string& name,
                                                   const ReadOptions& options) {
  try {
    TextReader text(*input.rdbuf(), name);
    Header header = read_banner(text);
    read_size(text, header, options.max_bytes != 0 ? options.max_bytes : memory_bytes() / 4);
    return header.coordinate ? read_coordinates(text, header) : read_array(text, header);
  } catch (const gamhal::BadResultAccess& failure) {
    return failure.error();
  } catch (const std::bad_alloc&) {
    return gamhal::Error{.code = Errc::out_of_memory, .detail = name + ": the file is too large"};
  }
}

gamhal::Result<Matrix<double>> read_matrix_market(const std::string& path, const ReadOptions& options) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    return gamhal::Error{.code = Errc::invalid_argument, .detail = path + ": cannot open: " + cause};
  }
  return parse_matrix_market(file, path, options);
}

}  // namespace examples
