// The structs that can grow, and their C++ counterparts.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "c_abi/call.hpp"
#include "gamhal/family_spec.hpp"
#include "gamhal/options.hpp"
#include "gamhal/refinement.hpp"

namespace gamhal::c_abi {

/// How many bytes of the caller's struct this release knows. Fields are 8 bytes each, so that none is ever padding.
template <class Struct>
std::size_t known_bytes(const char* name, const Struct& given) {
  constexpr std::int64_t field = 8;
  constexpr std::int64_t most = 4096;
  if (given.size < field || given.size > most || given.size % field != 0) {
    refuse(std::string(name) + ": size is " + std::to_string(given.size) + ", but must be the sizeof the struct");
  }
  return std::min(static_cast<std::size_t>(given.size), sizeof(Struct));
}

/// Fields that an older caller lacks are zero. Those that only a newer caller has must be.
template <class Struct>
Struct read_struct(const char* name, const Struct* given) {
  Struct copy{};
  if (given == nullptr) return copy;
  const std::size_t known = known_bytes(name, *given);
  const std::span bytes(reinterpret_cast<const char*>(given), static_cast<std::size_t>(given->size));
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; })) {
    refuse(std::string(name) + ": a field is set that gamhal " + gamhal_version() + " does not have");
  }
  std::memcpy(&copy, given, known);
  return copy;
}

/// Writes the fields that both sides know, but for the size.
template <class Struct>
void write_struct(const char* name, Struct value, Struct& out) {
  value.size = out.size;
  std::memcpy(&out, &value, known_bytes(name, out));
}

/// A field that C++ holds as an int, or as an enumeration whose last value is `most`.
template <class T>
T narrowed(const char* name, std::int64_t value, T most) {
  if (value < 0 || value > static_cast<std::int64_t>(most)) refuse(std::string(name) + " is " + std::to_string(value));
  return static_cast<T>(value);
}

/// An array of structs that can grow. The caller's `size` is its stride.
template <class Struct>
std::vector<Struct> read_structs(const char* name, const Struct* first, std::int64_t count) {
  std::vector<Struct> all;
  const auto* next = reinterpret_cast<const char*>(first);
  for (std::int64_t k = 0; k < narrowed("a count", count, INT64_MAX); ++k) {
    all.push_back(read_struct(name, &required(name, reinterpret_cast<const Struct*>(next))));
    next += all.back().size;
  }
  return all;
}

FamilySpec family_of(const gamhal_family_spec* family);
Accuracy accuracy_of(const gamhal_batch_options* options);
/// Also checks the optional report, so that it is refused before any work.
RefinementOptions refinement_options(const gamhal_refinement_options* options, const gamhal_refinement_report* report);
void write_report(const RefinementReport& report, gamhal_refinement_report* out);
/// Does nothing without `out`.
void write_status(std::span<const MemberStatus> status, gamhal_member_status* out);

}  // namespace gamhal::c_abi
