// The reference Device: its "device memory" is the heap, and every call runs at once. Each capability's file defines
// the members that make its engine.
#pragma once

#include "hal/backend.hpp"

namespace gamhal::reference {

class Backend final : public hal::Backend {
 public:
  [[nodiscard]] const DeviceInfo& info() const noexcept override { return info_; }
  [[nodiscard]] CUstream_st* stream() const noexcept override { return nullptr; }
  Result<> synchronize() override { return ok(); }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override;
  Result<bool> can_address(const void* /*pointer*/) override { return true; }
  [[nodiscard]] std::size_t cached_bytes() const noexcept override { return 0; }
  Result<> release_workspace() override { return ok(); }

  Result<> upload(std::span<const hal::Transfer> transfers) override;
  Result<> download(std::span<const hal::Transfer> transfers) override;

  hal::Made<hal::CholeskyEngine<float>> make_cholesky(const hal::CholeskyShape& shape, float) override;
  hal::Made<hal::CholeskyEngine<double>> make_cholesky(const hal::CholeskyShape& shape, double) override;
  hal::Made<hal::BinEngine> make_bin() override;
  hal::Made<hal::DesignEngine> make_design(const hal::CheckedDesign& design) override;
  hal::Made<hal::FamilyEngine> make_family() override;
  hal::Made<hal::AlgebraEngine> make_algebra() override;
  hal::Made<hal::ModelMatrixEngine> make_model_matrix(Index max_rows, Index p) override;
  hal::Made<hal::PenaltyEngine> make_penalty(hal::PackedPenalties penalties) override;
  hal::Made<hal::PivotedQrEngine<float>> make_pivoted_qr(const hal::PivotedQrShape& shape, float) override;
  hal::Made<hal::PivotedQrEngine<double>> make_pivoted_qr(const hal::PivotedQrShape& shape, double) override;
  hal::Made<hal::PivotingEngine> make_pivoting(Index n) override;
  hal::Made<hal::QrEngine<float>> make_qr(const hal::QrShape& shape, float) override;
  hal::Made<hal::QrEngine<double>> make_qr(const hal::QrShape& shape, double) override;
  hal::Made<hal::RefinementEngine> make_refinement(Index n) override;
  hal::Made<hal::SymmetricEigenEngine> make_symmetric_eigen(Index n, bool values_only) override;

  Result<> damp(DeviceView<const double> a, double damping, DeviceView<double> out) override;
  [[nodiscard]] bool refinement_pays(Index n, Index right_hand_sides) const noexcept override;
  hal::Fp4Backend& fp4() noexcept override;

 private:
  DeviceInfo info_{.name = "reference (Eigen)"};
};

}  // namespace gamhal::reference
