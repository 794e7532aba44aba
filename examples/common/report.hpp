// What an example prints: named values, as a short table or as one JSON object.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace examples {

class Report {
 public:
  void add_text(std::string key, std::string value) { fields_.emplace_back(std::move(key), std::move(value)); }
  void add_count(std::string key, std::int64_t value) { fields_.emplace_back(std::move(key), value); }
  void add_number(std::string key, double value) { fields_.emplace_back(std::move(key), value); }
  void add_numbers(std::string key, std::span<const double> values) {
    fields_.emplace_back(std::move(key), std::vector<double>(values.begin(), values.end()));
  }
  void add_texts(std::string key, std::vector<std::string> values) {
    fields_.emplace_back(std::move(key), std::move(values));
  }
  /// Lines that `table` gives in place of the values added so far.
  void summarize(std::string text) {
    summary_ = std::move(text);
    summarized_ = fields_.size();
  }

  /// A line for each key, with long lists cut short.
  [[nodiscard]] std::string table() const;
  /// One line, with every number at full precision, and U+FFFD for bytes that are not UTF-8.
  [[nodiscard]] std::string json() const;

 private:
  using Value = std::variant<std::string, std::int64_t, double, std::vector<double>, std::vector<std::string>>;
  std::vector<std::pair<std::string, Value>> fields_;
  std::string summary_;
  std::size_t summarized_ = 0;
};

}  // namespace examples
