// GAMHAL_PROFILE makes a GPU stand in for a lesser one: routes are chosen as for that card, and a launch that it could
// not make fails. No CUDA header.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <string_view>

namespace gamhal::cuda {

struct Profile {
  std::string_view name;
  int compute_capability;
  int multiprocessors;
  std::size_t shared_kib;  ///< For one block.
  int fp32_to_fp64_rate;
};

inline constexpr std::array<Profile, 5> profiles{{{"a100", 80, 108, 163, 2},
                                                  {"l4", 89, 58, 99, 64},
                                                  {"rtx5070", 120, 48, 99, 64},
                                                  {"b200", 100, 148, 227, 2},
                                                  {"h20", 90, 78, 227, 32}}};

/// It is read once in a process.
inline std::string_view profile_variable() {
  static const char* const value = std::getenv("GAMHAL_PROFILE");
  return value == nullptr ? "" : value;
}

/// Null if the variable names none.
inline const Profile* chosen_profile() {
  static const auto* const found = std::ranges::find(profiles, profile_variable(), &Profile::name);
  return found == profiles.end() ? nullptr : found;
}

}  // namespace gamhal::cuda
