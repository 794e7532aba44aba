//! A = L Lᵀ in a loop.

use std::marker::PhantomData;

use crate::context::Plan;
use crate::{Accuracy, Device, MemberStatus, Real, Result, Transpose, View, ViewMut, ffi};

/// Options of [`CholeskyPlan::create`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CholeskyOptions {
    batch: Option<usize>,
    accuracy: Accuracy,
}

impl CholeskyOptions {
    setters! {
        /// The members of every view; by default 1.
        batch: usize,
        /// By default, [`Accuracy::Full`].
        accuracy: Accuracy,
    }
}

/// Holds the factors of a batch of n × n symmetric positive definite matrices, of which only the lower triangle is
/// read.
///
/// Its calls [queue their work](crate#queued-work). Every call that uses a failed factor fails with it. The outputs of
/// a failed member are unspecified, and the other members are unaffected.
///
/// ```
/// use gamhal::{CholeskyPlan, Device, Layout, View};
///
/// let device = Device::reference()?;
/// let hessian = device.upload(View::new(&[4.0, 2.0, 2.0, 10.0], Layout::col_major(2, 2))?)?;
/// let mut step = device.upload(&[6.0, 12.0])?;
///
/// let mut plan = CholeskyPlan::create(&device, 2, Default::default())?;
/// plan.factor(&hessian)?;
/// plan.solve_in_place(&mut step)?;
/// plan.check()?;
/// assert_eq!(device.download(&step)?.as_slice(), [1.0, 1.0]);
/// # Ok::<(), gamhal::Error>(())
/// ```
#[derive(Debug)]
pub struct CholeskyPlan<T = f64> {
    plan: Plan,
    batch: usize,
    element: PhantomData<T>,
}

impl<T: Real> CholeskyPlan<T> {
    /// Allocates the factors.
    pub fn create(device: &Device, n: usize, options: CholeskyOptions) -> Result<Self> {
        let (batch, accuracy) = (options.batch.unwrap_or(1), options.accuracy.options());
        let (n, members) = (ffi::index("n", n)?, ffi::index("batch", batch)?);
        let plan =
            Plan::create(device, |on, out| ffi::gamhal_cholesky_plan_create(on, T::TYPE, n, members, &accuracy, out))?;
        Ok(Self { plan, batch, element: PhantomData })
    }

    /// Factors `a` into the plan.
    pub fn factor<'a>(&mut self, a: impl Into<View<'a, T>>) -> Result<()> {
        let a = self.plan.context().input("a", a)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_factor(plan, &a))
    }

    /// The same, and L replaces the lower triangle of `a`. The rest of `a` keeps its values.
    pub fn factor_in_place<'a>(&mut self, a: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let a = self.plan.context().output("a", a)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_factor_in_place(plan, &a))
    }

    /// X = A⁻¹B, for any number of columns.
    pub fn solve<'a>(&mut self, b: impl Into<View<'a, T>>, x: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let on = self.plan.context();
        let (b, x) = (on.input("b", b)?, on.output("x", x)?);
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_solve(plan, &b, &x))
    }

    /// A⁻¹B replaces `b`.
    pub fn solve_in_place<'a>(&mut self, b: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let b = self.plan.context().output("b", b)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_solve(plan, &b.as_input(), &b))
    }

    /// X = L⁻¹B, which whitens; or L⁻ᵀB, which turns standard normal draws into draws with covariance A⁻¹.
    pub fn solve_lower<'a>(
        &mut self,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        transpose: Transpose,
    ) -> Result<()> {
        let on = self.plan.context();
        let (b, x) = (on.input("b", b)?, on.output("x", x)?);
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_solve_lower(plan, &b, &x, transpose as i32))
    }

    /// L⁻¹B or L⁻ᵀB replaces `b`.
    pub fn solve_lower_in_place<'a>(&mut self, b: impl Into<ViewMut<'a, T>>, transpose: Transpose) -> Result<()> {
        let b = self.plan.context().output("b", b)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_solve_lower(plan, &b.as_input(), &b, transpose as i32))
    }

    /// log |A| of each member, into one column of `batch` rows.
    pub fn logdet<'a>(&mut self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let out = self.plan.context().output("out", out)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_logdet(plan, &out))
    }

    /// `factor`, `solve` and, if it is wanted, `logdet`, in as few launches as the shape allows.
    pub fn factor_and_solve<'a>(
        &mut self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        logdet: Option<ViewMut<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (a, b, x) = (on.input("a", a)?, on.input("b", b)?, on.output("x", x)?);
        let logdet = on.optional_output("logdet", logdet)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_factor_and_solve(plan, &a, &b, &x, logdet.as_ref()))
    }

    /// L, with zeros above the diagonal.
    pub fn lower<'a>(&mut self, out: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let out = self.plan.context().output("out", out)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_lower(plan, &out))
    }

    /// A⁻¹, both triangles.
    pub fn inverse<'a>(&mut self, out: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let out = self.plan.context().output("out", out)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_inverse(plan, &out))
    }

    /// An estimate of the reciprocal 1-norm condition number of each member, scaled to unit diagonal, into one column
    /// of `batch` rows. Near ε or below, A is singular to working precision even though it was factored.
    pub fn reciprocal_condition<'a>(&mut self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let out = self.plan.context().output("out", out)?;
        self.plan.call(|plan| ffi::gamhal_cholesky_plan_reciprocal_condition(plan, &out))
    }

    /// Waits, and returns the first failure since the previous check: its call, its lowest member, and its pivot.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }

    /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
    pub fn member_status(&mut self) -> Result<Vec<MemberStatus>> {
        self.plan.member_status(self.batch)
    }
}
