// What the opaque handles hold.
#pragma once

#include <variant>

#include "c_abi/call.hpp"
#include "gamhal/gamhal.hpp"

struct gamhal_device {
  gamhal::Device device;
};

struct gamhal_buffer {
  std::variant<gamhal::DeviceMatrix<double>, gamhal::DeviceMatrix<float>, gamhal::DeviceMatrix<std::uint8_t>,
               gamhal::DeviceMatrix<std::uint16_t>, gamhal::DeviceMatrix<std::int32_t>>
      memory;
  gamhal_view view;
};

struct gamhal_plan {
  gamhal::Device device;        ///< Shares the backend of the plan, for the copies of host views.
  std::variant<gamhal::Design,  //
               gamhal::CholeskyPlan<double>, gamhal::CholeskyPlan<float>, gamhal::RefinementPlan,
               gamhal::QrPlan<double>, gamhal::QrPlan<float>, gamhal::ModelMatrixPlan, gamhal::FamilyPlan,
               gamhal::AlgebraPlan, gamhal::PenaltyPlan, gamhal::DampedCholeskyPlan, gamhal::PivotedCholeskyPlan,
               gamhal::PivotedQrPlan<double>, gamhal::PivotedQrPlan<float>, gamhal::SymmetricEigenPlan>
      plan;
};

namespace gamhal::c_abi {

inline Device& device_of(gamhal_device* handle) { return required("device", handle).device; }

}  // namespace gamhal::c_abi
