//! A = L Lᵀ in one call.

use crate::matrix::zeroed;
use crate::{BatchOptions, Device, Matrix, MemberStatus, Real, Result, View, ffi};

/// From [`Device::batched_cholesky`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchedCholesky<T> {
    /// L, with zeros above the diagonal.
    pub lower: Matrix<T>,
    /// log |A| of each member.
    pub logdet: Vec<f64>,
    /// The outcome of each member.
    pub status: Vec<MemberStatus>,
}

/// From [`Device::batched_cholesky_solve`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchedCholeskySolution<T> {
    /// A⁻¹B.
    pub x: Matrix<T>,
    /// log |A| of each member.
    pub logdet: Vec<f64>,
    /// The outcome of each member.
    pub status: Vec<MemberStatus>,
}

/// A is n × n, symmetric and positive definite, and only its lower triangle is read. B and X are n × r. The numerical
/// errors are `NotPositiveDefinite`, with the first failing pivot, and `NotFinite`.
impl Device {
    /// X = A⁻¹B and log |A|, from one fp64 factorization. Success proves A numerically positive definite.
    pub fn cholesky_solve<'a>(&self, a: impl Into<View<'a>>, b: impl Into<View<'a>>) -> Result<(Matrix, f64)> {
        let (on, a, b) = (self.context(), a.into(), b.into());
        let (mut x, mut logdet) = (Matrix::solution_of(a.layout(), b.layout())?, 0.0);
        let (a, b, out) = (on.input("a", a)?, on.input("b", b)?, on.output("x", &mut x)?);
        on.call(|device| ffi::gamhal_cholesky_solve(device, &a, &b, &out, &mut logdet))?;
        Ok((x, logdet))
    }

    /// X = A⁻¹B by the fastest route that gives fp64 accuracy: the Newton step. For a large A that is the
    /// mixed-precision solve, whose success does not prove A positive definite.
    pub fn cholesky_solve_only<'a>(&self, a: impl Into<View<'a>>, b: impl Into<View<'a>>) -> Result<Matrix> {
        let (on, a, b) = (self.context(), a.into(), b.into());
        let mut x = Matrix::solution_of(a.layout(), b.layout())?;
        let (a, b, out) = (on.input("a", a)?, on.input("b", b)?, on.output("x", &mut x)?);
        on.call(|device| ffi::gamhal_cholesky_solve_only(device, &a, &b, &out))?;
        Ok(x)
    }

    /// log |A|. The factor never leaves the device.
    pub fn cholesky_logdet<'a>(&self, a: impl Into<View<'a>>) -> Result<f64> {
        let (a, mut logdet) = (self.context().input("a", a)?, 0.0);
        self.context().call(|device| ffi::gamhal_cholesky_logdet(device, &a, &mut logdet))?;
        Ok(logdet)
    }

    /// L, with zeros above the diagonal.
    pub fn cholesky_lower<'a>(&self, a: impl Into<View<'a>>) -> Result<Matrix> {
        let (on, a) = (self.context(), a.into());
        let mut lower = Matrix::shaped_as(a.layout())?;
        let (a, out) = (on.input("a", a)?, on.output("lower", &mut lower)?);
        on.call(|device| ffi::gamhal_cholesky_lower(device, &a, &out))?;
        Ok(lower)
    }

    /// L and log |A| of every member.
    pub fn batched_cholesky<'a, T: Real>(
        &self,
        a: impl Into<View<'a, T>>,
        options: BatchOptions,
    ) -> Result<BatchedCholesky<T>> {
        let (on, a) = (self.context(), a.into());
        let batch = a.layout().batch();
        let (mut lower, mut logdet) = (Matrix::shaped_as(a.layout())?, zeroed(&[batch])?);
        let (a, factors, logdets) =
            (on.input("a", a)?, on.output("lower", &mut lower)?, on.output("logdet", &mut logdet)?);
        let accuracy = options.accuracy.options();
        let status = MemberStatus::gather(batch, options.partial, |status| {
            // SAFETY: `status` is null, or has room for the members of `a`.
            on.call(|device| unsafe { ffi::gamhal_batched_cholesky(device, &a, &factors, &logdets, &accuracy, status) })
        })?;
        Ok(BatchedCholesky { lower, logdet, status })
    }

    /// X and log |A| of every member. B has as many members as A.
    pub fn batched_cholesky_solve<'a, T: Real>(
        &self,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        options: BatchOptions,
    ) -> Result<BatchedCholeskySolution<T>> {
        let (on, a, b) = (self.context(), a.into(), b.into());
        let batch = a.layout().batch();
        let (mut x, mut logdet) = (Matrix::solution_of(a.layout(), b.layout())?, zeroed(&[batch])?);
        let (a, b) = (on.input("a", a)?, on.input("b", b)?);
        let (out, logdets) = (on.output("x", &mut x)?, on.output("logdet", &mut logdet)?);
        let accuracy = options.accuracy.options();
        let status = MemberStatus::gather(batch, options.partial, |status| {
            // SAFETY: `status` is null, or has room for the members of `a`.
            on.call(|device| unsafe {
                ffi::gamhal_batched_cholesky_solve(device, &a, &b, &out, &logdets, &accuracy, status)
            })
        })?;
        Ok(BatchedCholeskySolution { x, logdet, status })
    }
}
