// bin: decides whether to round, and has the backend find the distinct rows.
#include "hal/bin.hpp"

#include <vector>

#include "gamhal/bin.hpp"
#include "hal/arguments.hpp"
#include "hal/device.hpp"

namespace gamhal {
namespace {

/// The distinct rows if there are at most `most`, and otherwise some larger number.
Result<Index> count_exactly(hal::BinEngine& engine, DeviceView<const double> columns, std::span<const hal::Grid> grids,
                            double most) {
  // The first few rows of a continuous covariate settle it, and save sorting them all.
  const double sample = 4 * most;
  if (4 * sample < static_cast<double>(columns.rows)) {
    const auto first_rows = hal::canonical(columns.block(0, 0, static_cast<Index>(sample), columns.cols));
    GAMHAL_TRY(const Index found, engine.count(first_rows, grids));
    if (static_cast<double>(found) > most) return found;
  }
  return engine.count(columns, grids);
}

}  // namespace

Result<Binned> bin(Device& device, DeviceView<const double> columns, const BinOptions& options) noexcept {
  return hal::public_call("bin", [&]() -> Result<Binned> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    const Index n = columns.rows;
    const Index d = columns.cols;
    GAMHAL_TRY(hal::Arguments(*backend).required("columns", columns, {n, d}));
    if (d == 0 || n > hal::most_indexed_rows) {
      return hal::invalid("columns is " + hal::to_string({n, d}) + ", but must have a column, and under 2^31 rows");
    }
    if (options.bins < 0 || options.bins == 1 || options.bins > hal::most_indexed_rows) {
      return hal::invalid("bins is " + std::to_string(options.bins) + ", but must be 0, or from 2 to 2^31 - 1");
    }
    const Index bins = options.bins != 0 ? options.bins : d == 1 ? 1000 : d == 2 ? 100 : 25;

    Binned result;
    GAMHAL_TRY(result.indices, DeviceMatrix<std::int32_t>::create(device, n, 1));
    GAMHAL_TRY(result.values, DeviceMatrix<double>::create(device, 0, d));
    if (n == 0) return result;

    GAMHAL_TRY(const auto engine, backend->make_bin());
    GAMHAL_TRY(const Index bad, engine->first_not_finite(columns));
    if (bad != no_index) {
      return Error{.code = Errc::not_finite, .detail = "row " + std::to_string(bad + 1) + " (counting from 1)"};
    }
    std::vector<hal::Grid> grids(static_cast<std::size_t>(d));
    const double most = std::pow(bins, d);
    GAMHAL_TRY(Index distinct, count_exactly(*engine, columns, grids, most));
    result.rounded = static_cast<double>(distinct) > most;
    if (result.rounded) {
      for (Index j = 0; j < d; ++j) {
        GAMHAL_TRY(grids[j], engine->span(hal::canonical(columns.block(0, j, n, 1)), bins));
      }
      GAMHAL_TRY(distinct, engine->count(columns, grids));
    }
    GAMHAL_TRY(result.values, DeviceMatrix<double>::create(device, distinct, d));
    GAMHAL_TRY(engine->write(hal::canonical(result.values.view()), hal::canonical(result.indices.view())));
    return result;
  });
}

}  // namespace gamhal
