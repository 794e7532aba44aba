//! Factors of a symmetric A that `CholeskyPlan` refuses: a damped one for an indefinite A, a pivoted one for a singular
//! A.

use crate::context::Plan;
use crate::matrix::zeroed;
use crate::options::nonzero;
use crate::{Device, Result, View, ViewMut, ffi};

/// The dampings that are tried: 0, then `first`, then each `growth` times the last, up to `most`.
#[derive(Clone, Copy, Debug, Default)]
pub struct DampingOptions {
    first: Option<f64>,
    growth: Option<f64>,
    most: Option<f64>,
}

impl DampingOptions {
    setters! {
        /// By default 1e-8.
        first: f64,
        /// At least 2; by default 10.
        growth: f64,
        /// By default 1e16.
        most: f64,
    }
}

/// From [`DampedCholeskyPlan::factor`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DampedFactor {
    /// τ. Only when it is 0 is the factor that of A.
    pub damping: f64,
    /// log |A + τD|.
    pub damped_logdet: f64,
}

/// Factors A + τD, with the first τ that makes it positive definite. D is diagonal, with dᵢ = |aᵢᵢ| unless that is
/// zero.
///
/// Only the lower triangle of A is read. Every call waits.
#[derive(Debug)]
pub struct DampedCholeskyPlan {
    plan: Plan,
}

impl DampedCholeskyPlan {
    /// Allocates a factor of n × n.
    pub fn create(device: &Device, n: usize, options: DampingOptions) -> Result<Self> {
        let n = ffi::index("n", n)?;
        let options = ffi::gamhal_damping_options {
            first: nonzero("first", options.first)?,
            growth: nonzero("growth", options.growth)?,
            most: nonzero("most", options.most)?,
            ..Default::default()
        };
        Ok(Self {
            plan: Plan::create(device, |on, out| ffi::gamhal_damped_cholesky_plan_create(on, n, &options, out))?,
        })
    }

    /// Gives `NotPositiveDefinite` if no damping suffices.
    pub fn factor<'a>(&mut self, a: impl Into<View<'a>>) -> Result<DampedFactor> {
        let (a, mut damping, mut damped_logdet) = (self.plan.context().input("a", a)?, 0.0, 0.0);
        self.plan.call(|plan| ffi::gamhal_damped_cholesky_plan_factor(plan, &a, &mut damping, &mut damped_logdet))?;
        Ok(DampedFactor { damping, damped_logdet })
    }

    /// X = (A + τD)⁻¹B.
    pub fn solve<'a>(&mut self, b: impl Into<View<'a>>, x: impl Into<ViewMut<'a>>) -> Result<()> {
        let on = self.plan.context();
        let (b, x) = (on.input("b", b)?, on.output("x", x)?);
        self.plan.call(|plan| ffi::gamhal_damped_cholesky_plan_solve(plan, &b, &x))
    }

    /// That X replaces `b`.
    pub fn solve_in_place<'a>(&mut self, b: impl Into<ViewMut<'a>>) -> Result<()> {
        let b = self.plan.context().output("b", b)?;
        self.plan.call(|plan| ffi::gamhal_damped_cholesky_plan_solve(plan, &b.as_input(), &b))
    }
}

/// Options of [`PivotedCholeskyPlan::create`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PivotingOptions {
    tolerance: Option<f64>,
}

impl PivotingOptions {
    setters! {
        /// A column is dependent once its pivot is at most this fraction of its own aᵢᵢ. In [0, 1); by default 16 n ε.
        tolerance: f64,
    }
}

/// From [`PivotedCholeskyPlan::factor`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pivoting {
    /// How many rows are independent.
    pub rank: usize,
    /// Row i of L belongs to row `permutation[i]` of A. The dependent rows come last, in rising order.
    pub permutation: Vec<usize>,
}

/// PᵀAP = L Lᵀ for a positive semidefinite A, of which only the lower triangle is read. Every call waits.
///
/// The calls after `factor` use A₁₁, the independent rows and columns. Their arguments are in the order of A.
#[derive(Debug)]
pub struct PivotedCholeskyPlan {
    plan: Plan,
    n: usize,
}

impl PivotedCholeskyPlan {
    /// Allocates a factor of n × n.
    pub fn create(device: &Device, n: usize, options: PivotingOptions) -> Result<Self> {
        let order = ffi::index("n", n)?;
        let options = ffi::gamhal_pivoting_options {
            has_tolerance: options.tolerance.is_some().into(),
            tolerance: options.tolerance.unwrap_or(0.0),
            ..Default::default()
        };
        let plan = Plan::create(device, |on, out| ffi::gamhal_pivoted_cholesky_plan_create(on, order, &options, out))?;
        Ok(Self { plan, n })
    }

    /// `lower` gets L, n × n, with zeros above the diagonal and from column `rank` on. An indefinite A gives
    /// `NotPositiveDefinite`.
    pub fn factor<'a>(&mut self, a: impl Into<View<'a>>, lower: Option<ViewMut<'_>>) -> Result<Pivoting> {
        let on = self.plan.context();
        let (a, lower) = (on.input("a", a)?, on.optional_output("lower", lower)?);
        let (mut rank, mut permutation) = (0, zeroed::<i64>(&[self.n])?);
        // SAFETY: the permutation has room for n.
        self.plan.call(|plan| unsafe {
            ffi::gamhal_pivoted_cholesky_plan_factor(plan, &a, lower.as_ref(), &mut rank, permutation.as_mut_ptr())
        })?;
        Ok(Pivoting { rank: ffi::count(rank), permutation: permutation.into_iter().map(ffi::count).collect() })
    }

    /// The independent rows of X are A₁₁⁻¹ times those of B, and the others are zero. That solves A X = B whenever it
    /// has a solution.
    pub fn solve<'a>(&mut self, b: impl Into<View<'a>>, x: impl Into<ViewMut<'a>>) -> Result<()> {
        let on = self.plan.context();
        let (b, x) = (on.input("b", b)?, on.output("x", x)?);
        self.plan.call(|plan| ffi::gamhal_pivoted_cholesky_plan_solve(plan, &b, &x))
    }

    /// That X replaces `b`.
    pub fn solve_in_place<'a>(&mut self, b: impl Into<ViewMut<'a>>) -> Result<()> {
        let b = self.plan.context().output("b", b)?;
        self.plan.call(|plan| ffi::gamhal_pivoted_cholesky_plan_solve(plan, &b.as_input(), &b))
    }

    /// log |A₁₁|.
    pub fn logdet(&mut self) -> Result<f64> {
        let mut logdet = 0.0;
        self.plan.call(|plan| ffi::gamhal_pivoted_cholesky_plan_logdet(plan, &mut logdet))?;
        Ok(logdet)
    }

    /// A₁₁⁻¹ in both triangles, with zeros in the dependent rows and columns: a generalized inverse of A.
    pub fn inverse<'a>(&mut self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let out = self.plan.context().output("out", out)?;
        self.plan.call(|plan| ffi::gamhal_pivoted_cholesky_plan_inverse(plan, &out))
    }
}
