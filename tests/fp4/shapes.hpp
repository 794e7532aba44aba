#pragma once

#include <utility>
#include <vector>

#include "gamhal/fp4_view.hpp"

namespace gamhal::test {

struct Sizes {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index batch = 1;
};

/// For each tile of each tuned kernel, a small ragged product that takes it on 132 multiprocessors.
std::vector<std::pair<Fp4Format, Sizes>> shapes_for_every_tile();

}  // namespace gamhal::test
