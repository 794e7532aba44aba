// Stands in for src/cuda/runtime/tuning.cpp. With GAMHAL_EMULATOR_TUNING=small, the routes of large shapes begin at
// sizes that the emulator can afford.
#include "cuda/runtime/tuning.hpp"

#include <cstdlib>
#include <string_view>

#include "cuda/primitives/profile.hpp"

namespace gamhal::cuda {
namespace {

Tuning small_tuning() {
  Tuning tuning;
  tuning.design = {
      .batch_elements = 2000, .cached_elements = 100, .least_spread_tables = 1, .least_rows_in_cell = 0, .warps = 2};
  tuning.cholesky.largest_by_tiles_fp32 = 128;
  tuning.cholesky.largest_by_tiles_fp64 = 128;
  tuning.cholesky.panel = 64;
  tuning.cholesky.fp32_panel = 64;
  tuning.cholesky.least_wide_order = tuning.cholesky.least_wide_elements = 0;
  tuning.cholesky.largest_in_one_launch = 400;
  tuning.cholesky.wide_panel = 128;
  tuning.cholesky.last_wide_panel = 256;
  tuning.cholesky.wide_panel_elements = tuning.cholesky.split_panel_elements = 100'000;
  tuning.cholesky.largest_alone_in_registers = 32;
  tuning.cholesky.wide_members_in_registers = 0;
  // A cluster, which may be one block, must hold the stack of two leaves.
  tuning.qr.block_rows = chosen_profile() != nullptr && chosen_profile()->compute_capability < 90 ? 128 : 32;
  tuning.qr.cluster_blocks = 4;
  tuning.qr.halves_above_rows = 16;
  tuning.qr.leaf_rows = 64;
  tuning.qr.small_from_members = 2;
  tuning.pivoting = {.largest_in_block = 32, .block_rows = 32, .most_elements_in_block = 1024};
  return tuning;
}

}  // namespace

const Tuning& tuning_table() {
  static const char* const choice = std::getenv("GAMHAL_EMULATOR_TUNING");
  static const Tuning tuning = choice != nullptr && choice == std::string_view("small") ? small_tuning() : Tuning{};
  return tuning;
}

}  // namespace gamhal::cuda
