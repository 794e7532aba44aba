//! The penalized Hessian, and the traces that REML needs.

use crate::context::Plan;
use crate::{Device, Result, View, ViewMut, ffi};

/// A penalty that is zero outside one square block on the diagonal. The blocks of different penalties may overlap.
#[derive(Clone, Copy, Debug)]
pub struct PenaltyBlock<'a> {
    first: usize,
    values: View<'a>,
    is_diagonal: bool,
}

impl<'a> PenaltyBlock<'a> {
    /// A symmetric block, on the host, whose first row and column is `first`.
    pub fn matrix(first: usize, matrix: impl Into<View<'a>>) -> Self {
        Self { first, values: matrix.into(), is_diagonal: false }
    }

    /// A diagonal block, given as one column.
    pub fn diagonal(first: usize, diagonal: impl Into<View<'a>>) -> Self {
        Self { first, values: diagonal.into(), is_diagonal: true }
    }
}

/// Holds the m penalties Sₖ of a model with p coefficients.
///
/// Only the lower triangle of a symmetric input is read. Its calls [queue their work](crate#queued-work).
#[derive(Debug)]
pub struct PenaltyPlan {
    plan: Plan,
}

impl PenaltyPlan {
    /// Copies the blocks to the device, and waits.
    pub fn create(device: &Device, p: usize, blocks: &[PenaltyBlock<'_>]) -> Result<Self> {
        let p = ffi::index("p", p)?;
        let views: Vec<_> =
            blocks.iter().map(|block| device.context().input("a block", block.values)).collect::<Result<_>>()?;
        let mut all = Vec::new();
        for (block, view) in blocks.iter().zip(&views) {
            all.push(ffi::gamhal_penalty {
                first: ffi::index("first", block.first)?,
                matrix: (!block.is_diagonal).then_some(view),
                diagonal: block.is_diagonal.then_some(view),
                ..Default::default()
            });
        }
        // SAFETY: the array has its length.
        let plan = Plan::create(device, |on, out| unsafe {
            ffi::gamhal_penalty_plan_create_with_diagonals(on, p, all.as_ptr(), ffi::length(&all), out)
        })?;
        Ok(Self { plan })
    }

    /// Both triangles of H = XᵀWX + Σ λₖSₖ, for λ of m × 1.
    pub fn hessian<'a>(
        &mut self,
        xtwx: impl Into<View<'a>>,
        lambda: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (xtwx, lambda, out) = (on.input("xtwx", xtwx)?, on.input("lambda", lambda)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_penalty_plan_hessian(plan, &xtwx, &lambda, &out))
    }

    /// H replaces `xtwx`.
    pub fn hessian_in_place<'a>(&mut self, xtwx: impl Into<ViewMut<'a>>, lambda: impl Into<View<'a>>) -> Result<()> {
        let on = self.plan.context();
        let (xtwx, lambda) = (on.output("xtwx", xtwx)?, on.input("lambda", lambda)?);
        self.plan.call(|plan| ffi::gamhal_penalty_plan_hessian(plan, &xtwx.as_input(), &lambda, &xtwx))
    }

    /// tr(H⁻¹Sₖ) for each k, m × 1.
    pub fn traces<'a>(&mut self, inverse: impl Into<View<'a>>, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let on = self.plan.context();
        let (inverse, out) = (on.input("inverse", inverse)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_penalty_plan_traces(plan, &inverse, &out))
    }

    /// The effective degrees of freedom of each coefficient, diag(H⁻¹XᵀWX), p × 1.
    pub fn edf<'a>(
        &mut self,
        inverse: impl Into<View<'a>>,
        xtwx: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (inverse, xtwx, out) = (on.input("inverse", inverse)?, on.input("xtwx", xtwx)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_penalty_plan_edf(plan, &inverse, &xtwx, &out))
    }

    /// Waits, and returns the first failure since the previous check, and which call it was.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }
}
