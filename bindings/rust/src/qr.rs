//! A = Q R by Householder reflectors, and the least squares that follow from it.

use std::marker::PhantomData;

use crate::context::Plan;
use crate::{Accuracy, BatchOptions, Device, Matrix, MemberStatus, Real, Result, Transpose, View, ViewMut, ffi};

/// From [`Device::batched_qr`]: the factors as LAPACK's geqrf stores them, with its signs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchedQr<T> {
    /// R on and above the diagonal, and the reflectors below it.
    pub qr: Matrix<T>,
    /// The reflectors' scalars, min(m, n) × 1.
    pub tau: Matrix<T>,
    /// The outcome of each member.
    pub status: Vec<MemberStatus>,
}

/// From [`Device::least_squares`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquaresSolution<T> {
    /// n × r.
    pub x: Matrix<T>,
    /// ‖b − A x‖₂ for each of the r columns, member by member.
    pub residual_norm: Vec<f64>,
    /// The outcome of each member.
    pub status: Vec<MemberStatus>,
}

impl Device {
    /// The factors of every m × n member, whatever its rank.
    pub fn batched_qr<'a, T: Real>(&self, a: impl Into<View<'a, T>>, options: BatchOptions) -> Result<BatchedQr<T>> {
        let (on, a) = (self.context(), a.into());
        let shape = a.layout();
        let (mut qr, mut tau) =
            (Matrix::shaped_as(shape)?, Matrix::zeros(shape.rows().min(shape.cols()), 1, shape.batch())?);
        let (a, factors, scalars) = (on.input("a", a)?, on.output("qr", &mut qr)?, on.output("tau", &mut tau)?);
        let accuracy = options.accuracy.options();
        let status = MemberStatus::gather(shape.batch(), options.partial, |status| {
            // SAFETY: `status` is null, or has room for the members of `a`.
            on.call(|device| unsafe { ffi::gamhal_batched_qr(device, &a, &factors, &scalars, &accuracy, status) })
        })?;
        Ok(BatchedQr { qr, tau, status })
    }

    /// The X that minimizes ‖B − A X‖ in every member, for A of m × n and B of m × r. If a column depends on those
    /// before it, the error is `RankDeficient`, and that column is its pivot.
    pub fn least_squares<'a, T: Real>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        options: BatchOptions,
    ) -> Result<LeastSquaresSolution<T>> {
        let (on, a, b) = (self.context(), a.into(), b.into());
        let batch = a.layout().batch();
        let mut x = Matrix::solution_of(a.layout(), b.layout())?;
        let mut residual_norm = Matrix::zeros(b.layout().cols(), 1, b.layout().batch())?;
        let (a, b) = (on.input("a", a)?, on.input("b", b)?);
        let (out, norms) = (on.output("x", &mut x)?, on.output("residual_norm", &mut residual_norm)?);
        let accuracy = options.accuracy.options();
        let status = MemberStatus::gather(batch, options.partial, |status| {
            // SAFETY: `status` is null, or has room for the members of `a`.
            on.call(|device| unsafe { ffi::gamhal_least_squares(device, &a, &b, &out, &norms, &accuracy, status) })
        })?;
        Ok(LeastSquaresSolution { x, residual_norm: residual_norm.into_vec(), status })
    }
}

/// Options of [`QrPlan::create`].
#[derive(Clone, Copy, Debug, Default)]
pub struct QrOptions {
    batch: Option<usize>,
    accuracy: Accuracy,
}

impl QrOptions {
    setters! {
        /// The members of every view; by default 1.
        batch: usize,
        /// By default, [`Accuracy::Full`].
        accuracy: Accuracy,
    }
}

/// Factors a batch of m × n matrices in the caller's memory.
///
/// Its calls [queue their work](crate#queued-work). The arguments `qr` and `tau` hold what the latest `factor` wrote.
#[derive(Debug)]
pub struct QrPlan<T = f64> {
    plan: Plan,
    batch: usize,
    element: PhantomData<T>,
}

impl<T: Real> QrPlan<T> {
    /// Allocates the workspace.
    pub fn create(device: &Device, m: usize, n: usize, options: QrOptions) -> Result<Self> {
        let (batch, accuracy) = (options.batch.unwrap_or(1), options.accuracy.options());
        let (m, n, members) = (ffi::index("m", m)?, ffi::index("n", n)?, ffi::index("batch", batch)?);
        let plan =
            Plan::create(device, |on, out| ffi::gamhal_qr_plan_create(on, T::TYPE, m, n, members, &accuracy, out))?;
        Ok(Self { plan, batch, element: PhantomData })
    }

    /// R and the reflectors replace `a`. `tau` is min(m, n) × 1.
    pub fn factor<'a>(&mut self, a: impl Into<ViewMut<'a, T>>, tau: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let on = self.plan.context();
        let (a, tau) = (on.output("a", a)?, on.output("tau", tau)?);
        self.plan.call(|plan| ffi::gamhal_qr_plan_factor(plan, &a, &tau))
    }

    /// Q C or QᵀC replaces `c`, which has m rows and any number of columns.
    pub fn apply_q<'a>(
        &mut self,
        qr: impl Into<View<'a, T>>,
        tau: impl Into<View<'a, T>>,
        c: impl Into<ViewMut<'a, T>>,
        transpose: Transpose,
    ) -> Result<()> {
        let on = self.plan.context();
        let (qr, tau, c) = (on.input("qr", qr)?, on.input("tau", tau)?, on.output("c", c)?);
        self.plan.call(|plan| ffi::gamhal_qr_plan_apply_q(plan, &qr, &tau, &c, transpose as i32))
    }

    /// The leading columns of Q, as many as `q` has: min(m, n) for the thin factor, and at most m.
    pub fn form_q<'a>(
        &mut self,
        qr: impl Into<View<'a, T>>,
        tau: impl Into<View<'a, T>>,
        q: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (qr, tau, q) = (on.input("qr", qr)?, on.input("tau", tau)?, on.output("q", q)?);
        self.plan.call(|plan| ffi::gamhal_qr_plan_form_q(plan, &qr, &tau, &q))
    }

    /// As [`Device::least_squares`], and QᵀB replaces `b`. `x` is n × r, and `residual_norm` is r × 1.
    pub fn least_squares<'a>(
        &mut self,
        qr: impl Into<View<'a, T>>,
        tau: impl Into<View<'a, T>>,
        b: impl Into<ViewMut<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
        residual_norm: Option<ViewMut<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (qr, tau, b, x) = (on.input("qr", qr)?, on.input("tau", tau)?, on.output("b", b)?, on.output("x", x)?);
        let norms = on.optional_output("residual_norm", residual_norm)?;
        self.plan.call(|plan| ffi::gamhal_qr_plan_least_squares(plan, &qr, &tau, &b, &x, norms.as_ref()))
    }

    /// Waits, and returns the first failure since the previous check: its call, its lowest member, and its column.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }

    /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
    pub fn member_status(&mut self) -> Result<Vec<MemberStatus>> {
        self.plan.member_status(self.batch)
    }
}
