//! A P = Q R with column pivoting, for matrices of any rank, and the least squares that follow.

use std::marker::PhantomData;

use crate::context::Plan;
use crate::matrix::zeroed;
use crate::{Device, Matrix, MemberStatus, Real, Result, View, ViewMut, ffi};

c_enum! {
    /// Which of the many solutions of a rank-deficient problem is wanted. They have the same residual.
    #[derive(Default)]
    SolutionKind {
        /// Zeros for the dropped columns.
        #[default]
        Basic = GAMHAL_SOLUTION_BASIC,
        /// The shortest, in the caller's units.
        MinimumNorm = GAMHAL_SOLUTION_MINIMUM_NORM,
    }
}

fn c_options(solution: SolutionKind, tolerance: Option<f64>) -> ffi::gamhal_pivoted_qr_options {
    ffi::gamhal_pivoted_qr_options {
        solution: solution.into(),
        has_tolerance: tolerance.is_some().into(),
        tolerance: tolerance.unwrap_or(0.0),
        ..Default::default()
    }
}

/// The rank and the order of the columns of one member.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnPivoting {
    /// How many columns were kept.
    pub rank: usize,
    /// Column j of R belongs to column `permutation[j]` of A. The dropped ones come last, in rising order.
    pub permutation: Vec<usize>,
}

/// Room for the library to write the pivoting of a batch.
struct PivotingRoom {
    n: usize,
    ranks: Vec<i64>,
    permutations: Vec<i64>,
}

impl PivotingRoom {
    fn new(n: usize, batch: usize) -> Result<Self> {
        Ok(Self { n, ranks: zeroed(&[batch])?, permutations: zeroed(&[n, batch])? })
    }

    /// What the library wrote for a failed member means nothing.
    fn members(&self, status: &[MemberStatus]) -> Vec<Option<ColumnPivoting>> {
        let member = |k: usize| ColumnPivoting {
            rank: ffi::count(self.ranks[k]),
            permutation: self.permutations[k * self.n..][..self.n].iter().copied().map(ffi::count).collect(),
        };
        status.iter().enumerate().map(|(k, status)| status.is_ok().then(|| member(k))).collect()
    }
}

/// Options of [`Device::pivoted_least_squares`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PivotedLeastSquaresOptions {
    solution: SolutionKind,
    tolerance: Option<f64>,
    partial: bool,
}

impl PivotedLeastSquaresOptions {
    setters! {
        /// By default, [`SolutionKind::Basic`].
        solution: SolutionKind,
        /// A column of norm 1 is dropped only if it lies within this of the span of the others. In [0, 1); by default
        /// (32 + √m + min(m, n)) ε.
        tolerance: f64,
        /// As [`BatchOptions::partial`](crate::BatchOptions::partial).
        partial: bool,
    }
}

/// From [`Device::pivoted_least_squares`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PivotedSolution<T> {
    /// n × r.
    pub x: Matrix<T>,
    /// ‖b − A x‖₂ for each of the r columns, member by member.
    pub residual_norm: Vec<f64>,
    /// Of each member, or `None` for a bad one.
    pub pivoting: Vec<Option<ColumnPivoting>>,
    /// The outcome of each member.
    pub status: Vec<MemberStatus>,
}

impl Device {
    /// An X that minimizes ‖B − A X‖ in every member, for B of m × r. A is m × n, tall or wide, and of any rank.
    pub fn pivoted_least_squares<'a, T: Real>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        options: PivotedLeastSquaresOptions,
    ) -> Result<PivotedSolution<T>> {
        let (on, a, b) = (self.context(), a.into(), b.into());
        let (batch, chosen) = (a.layout().batch(), c_options(options.solution, options.tolerance));
        let mut x = Matrix::solution_of(a.layout(), b.layout())?;
        let mut residual_norm = Matrix::zeros(b.layout().cols(), 1, b.layout().batch())?;
        let mut room = PivotingRoom::new(a.layout().cols(), batch)?;
        let (ranks, orders) = (room.ranks.as_mut_ptr(), room.permutations.as_mut_ptr());
        let (a, b) = (on.input("a", a)?, on.input("b", b)?);
        let (out, norms) = (on.output("x", &mut x)?, on.output("residual_norm", &mut residual_norm)?);
        let status = MemberStatus::gather(batch, options.partial, |status| {
            // SAFETY: the three arrays have room for the members of `a`, unless `status` is null.
            on.call(|device| unsafe {
                ffi::gamhal_pivoted_least_squares(device, &a, &b, &out, &norms, ranks, orders, &chosen, status)
            })
        })?;
        Ok(PivotedSolution { x, residual_norm: residual_norm.into_vec(), pivoting: room.members(&status), status })
    }
}

/// Options of [`PivotedQrPlan::create`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PivotedQrOptions {
    batch: Option<usize>,
    solution: SolutionKind,
    tolerance: Option<f64>,
}

impl PivotedQrOptions {
    setters! {
        /// The members of every view; by default 1.
        batch: usize,
        /// By default, [`SolutionKind::Basic`].
        solution: SolutionKind,
        /// As [`PivotedLeastSquaresOptions::tolerance`].
        tolerance: f64,
    }
}

/// Factors a batch of m × n matrices of any rank in the caller's memory. Its calls
/// [queue their work](crate#queued-work).
#[derive(Debug)]
pub struct PivotedQrPlan<T = f64> {
    plan: Plan,
    n: usize,
    batch: usize,
    element: PhantomData<T>,
}

impl<T: Real> PivotedQrPlan<T> {
    /// Allocates the workspace.
    pub fn create(device: &Device, m: usize, n: usize, options: PivotedQrOptions) -> Result<Self> {
        let (batch, chosen) = (options.batch.unwrap_or(1), c_options(options.solution, options.tolerance));
        let (rows, cols, members) = (ffi::index("m", m)?, ffi::index("n", n)?, ffi::index("batch", batch)?);
        let plan = Plan::create(device, |on, out| {
            ffi::gamhal_pivoted_qr_plan_create(on, T::TYPE, rows, cols, members, &chosen, out)
        })?;
        Ok(Self { plan, n, batch, element: PhantomData })
    }

    /// Factors that only this plan can read replace `a`. `upper` gets R, of min(m, n) × n, with a positive diagonal,
    /// and with zeros below that and from row `rank` on.
    pub fn factor<'a>(&mut self, a: impl Into<ViewMut<'a, T>>, upper: Option<ViewMut<'_, T>>) -> Result<()> {
        let on = self.plan.context();
        let (a, upper) = (on.output("a", a)?, on.optional_output("upper", upper)?);
        self.plan.call(|plan| ffi::gamhal_pivoted_qr_plan_factor(plan, &a, upper.as_ref()))
    }

    /// As [`Device::pivoted_least_squares`]. `qr` holds what the latest `factor` left in `a`, and `b` is overwritten.
    /// `x` is n × r, and `residual_norm` is r × 1.
    pub fn least_squares<'a>(
        &mut self,
        qr: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        residual_norm: Option<ViewMut<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (qr, b, x) = (on.input("qr", qr)?, on.output("b", b)?, on.output("x", x)?);
        let norms = on.optional_output("residual_norm", residual_norm)?;
        self.plan.call(|plan| ffi::gamhal_pivoted_qr_plan_least_squares(plan, &qr, &b, &x, norms.as_ref()))
    }

    /// Waits, and returns each member's pivoting in the latest factorization, or `None` if its status is bad.
    pub fn pivoting(&mut self) -> Result<Vec<Option<ColumnPivoting>>> {
        let mut room = PivotingRoom::new(self.n, self.batch)?;
        let (ranks, permutations) = (room.ranks.as_mut_ptr(), room.permutations.as_mut_ptr());
        // SAFETY: the arrays have room for the plan's shape.
        self.plan.call(|plan| unsafe { ffi::gamhal_pivoted_qr_plan_pivoting(plan, ranks, permutations) })?;
        Ok(room.members(&self.member_status()?))
    }

    /// Waits, and returns the first failure since the previous check: its call and its lowest member.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }

    /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
    pub fn member_status(&mut self) -> Result<Vec<MemberStatus>> {
        self.plan.member_status(self.batch)
    }
}
