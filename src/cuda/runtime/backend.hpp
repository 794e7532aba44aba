// The CUDA backend of a Device. Each capability's engine.cpp defines the members that make its engine.
#pragma once

#include <memory>

#include "cuda/runtime/context.hpp"
#include "hal/backend.hpp"

namespace gamhal::cuda {

class Transfers;

class Backend final : public hal::Backend {
 public:
  Backend(const std::shared_ptr<Context>& context, int copy_threads);

  [[nodiscard]] const DeviceInfo& info() const noexcept override { return context_->info(); }
  [[nodiscard]] CUstream_st* stream() const noexcept override { return context_->stream(); }
  Result<> synchronize() override;
  [[nodiscard]] bool was_reset() const noexcept override { return context_->primary().was_reset(); }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override;
  Result<bool> can_address(const void* pointer) override;
  [[nodiscard]] std::size_t cached_bytes() const noexcept override { return context_->device_pool().cached_bytes(); }
  Result<> release_workspace() override;

  Result<> upload(std::span<const hal::Transfer> transfers) override;
  Result<> upload_beside(const hal::Transfer& transfer) override;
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
  Result<bool> solve_on_host_memory(const hal::HostSolve& work) override;
  hal::Fp4Backend& fp4() noexcept override { return *fp4_; }

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<Transfers> transfers_;
  std::shared_ptr<hal::Fp4Backend> fp4_;
};

}  // namespace gamhal::cuda
