#pragma once

#include "cpu_reference/common.hpp"
#include "hal/cholesky.hpp"

namespace gamhal::reference {

/// Replaces the lower triangle of `a` by L, or stops at the first pivot that is not positive.
template <class T>
MemberStatus factor_lower(Eigen::Ref<Dense<T>> a);

/// Replaces B by (L Lᵀ)⁻¹ B, or by the result of one of the sweeps.
template <class T>
void solve_with(const Eigen::Ref<const Dense<T>>& lower, Dense<T>& b, hal::Sweeps sweeps = {});

/// (L Lᵀ)⁻¹ as L⁻ᵀ L⁻¹, with the same bits in both triangles.
template <class T>
Dense<T> inverse_from(const Eigen::Ref<const Dense<T>>& lower);

}  // namespace gamhal::reference
