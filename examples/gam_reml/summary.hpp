// What is reported of a fit.
#pragma once

#include "model.hpp"
#include "report.hpp"

namespace gam {

void report_fit(gamhal::Device& device, const Model& model, const std::string& family, const gamhal::Fit& fit,
                double seconds, examples::Report& report);

/// Every rank predicts its own rows, and the first one writes them all.
void write_fitted(gamhal::Device& device, const Model& model, gamhal::Design& design, const gamhal::Fit& fit,
                  gamhal::DeviceView<const double> offset, const std::string& path);

}  // namespace gam
