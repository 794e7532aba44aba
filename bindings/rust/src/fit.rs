//! A whole generalized additive model, with its smoothing parameters chosen by REML.

use std::ffi::CString;
use std::ptr;

use crate::context::Handle;
use crate::error::checked;
use crate::options::{nonzero, nonzero_index};
use crate::progress::{Progress, with_progress};
use crate::{Design, FamilySpec, Fit, FitProgress, Result, View, ffi};

/// The rows of a model. Each view is n × 1, on the host or on the device.
#[derive(Clone, Copy, Debug)]
pub struct Observations<'a> {
    y: View<'a>,
    prior_weights: Option<View<'a>>,
    offset: Option<View<'a>>,
}

impl<'a> Observations<'a> {
    /// The response alone.
    pub fn new(y: impl Into<View<'a>>) -> Self {
        Self { y: y.into(), prior_weights: None, offset: None }
    }

    view_setters! {
        /// At least 0; by default ones.
        prior_weights: View<'a>,
        /// By default zeros.
        offset: View<'a>,
    }
}

/// λ βᵀSβ, for an S that is zero outside one block on its diagonal. The blocks of different penalties may overlap.
///
/// λ is estimated unless it is fixed. At most one of `lambda`, `start` and `shares` may be given.
#[derive(Clone, Debug)]
pub struct Penalty<'a> {
    name: String,
    first: usize,
    matrix: View<'a>,
    rank: Option<usize>,
    lambda: Option<f64>,
    start: Option<f64>,
    shares: Option<usize>,
}

impl<'a> Penalty<'a> {
    /// The name is for messages, and `first` is the block's first row and column. The block is positive semidefinite
    /// and on the host: either square, and then only its lower triangle is read, or its diagonal as one column.
    pub fn new(name: impl Into<String>, first: usize, matrix: impl Into<View<'a>>) -> Self {
        Self { name: name.into(), first, matrix: matrix.into(), rank: None, lambda: None, start: None, shares: None }
    }

    setters! {
        /// By default, the number of eigenvalues above 3e-13 of the largest.
        rank: usize,
        /// Fixes λ, at zero or above.
        lambda: f64,
        /// Where the search for λ begins.
        start: f64,
        /// An earlier penalty, whose λ this one has too.
        shares: usize,
    }

    fn to_c<'b>(&self, (name, matrix): &'b (CString, ffi::Input<'b>)) -> Result<ffi::gamhal_fit_penalty<'b>> {
        Ok(ffi::gamhal_fit_penalty {
            name: name.as_ptr(),
            first: ffi::index("first", self.first)?,
            matrix: Some(matrix),
            rank: nonzero_index("rank", self.rank)?,
            has_lambda: self.lambda.is_some().into(),
            lambda: self.lambda.unwrap_or(0.0),
            start: nonzero("start", self.start)?,
            has_shares: self.shares.is_some().into(),
            shares: ffi::index("shares", self.shares.unwrap_or(0))?,
            ..Default::default()
        })
    }
}

c_enum! {
    /// The score that chooses the smoothing parameters.
    #[derive(Default)]
    Method {
        /// The Laplace approximation to the restricted likelihood, as in mgcv's `gam(method = "REML")`.
        #[default]
        Reml = GAMHAL_REML,
        /// REML on the working linear model of each step, as in mgcv's `bam`.
        FastReml = GAMHAL_FAST_REML,
    }
}

/// Options of [`fit`].
#[derive(Debug, Default)]
pub struct FitOptions<'a> {
    family: FamilySpec,
    method: Method,
    gamma: Option<f64>,
    scale: Option<f64>,
    start: Vec<f64>,
    rho: f64,
    series_starts: Vec<usize>,
    max_iterations: Option<usize>,
    progress: Option<Progress<'a>>,
}

impl<'a> FitOptions<'a> {
    setters! {
        /// By default Gaussian.
        family: FamilySpec,
        /// By default, [`Method::Reml`].
        method: Method,
        /// Above 1 the fit is smoother, as if there were n / gamma rows.
        gamma: f64,
        /// A known φ, for a distribution that has one. By default it is estimated.
        scale: f64,
        /// Coefficients from which to start. By default the start comes from y.
        start: &[f64],
        /// The correlation of adjacent residuals, for a Gaussian model with the identity link. Unless it is 0, the
        /// Design must be `tridiagonal`, and no prior weight may be 0.
        rho: f64,
        /// The rows that are independent of the one before, besides row 0.
        series_starts: &[usize],
        /// By default 200.
        max_iterations: usize,
    }

    /// Called once an iteration, on the fit's thread. Returning false ends the fit with `NotConverged`. A panic also
    /// ends it, and then goes on from [`fit`].
    #[must_use]
    pub fn progress(mut self, progress: impl FnMut(FitProgress) -> bool + 'a) -> Self {
        self.progress = Some(Progress(Box::new(progress)));
        self
    }
}

/// Fits a model on the Design's device, and chooses its smoothing parameters. It follows mgcv's definitions.
///
/// A fit that fails to converge gives `NotConverged`, with the cause. Where one column is to blame, it is the error's
/// pivot.
pub fn fit(
    design: &mut Design,
    observations: Observations<'_>,
    penalties: &[Penalty<'_>],
    mut options: FitOptions<'_>,
) -> Result<Fit> {
    let on = design.plan.context();
    let y = on.input("y", observations.y)?;
    let weights = on.optional_input("prior_weights", observations.prior_weights)?;
    let offset = on.optional_input("offset", observations.offset)?;
    let pointees =
        penalties.iter().map(|penalty| Ok((ffi::c_string(&penalty.name)?, on.input("a penalty", penalty.matrix)?)));
    let pointees: Vec<_> = pointees.collect::<Result<_>>()?;
    let all: Vec<_> = penalties.iter().zip(&pointees).map(|(penalty, to)| penalty.to_c(to)).collect::<Result<_>>()?;

    let (family, series_starts) = (options.family.to_c()?, ffi::indices("a series start", &options.series_starts)?);
    let chosen = ffi::gamhal_fit_options {
        family: Some(&family),
        method: options.method.into(),
        gamma: nonzero("gamma", options.gamma)?,
        scale: nonzero("scale", options.scale)?,
        start: options.start.as_ptr(),
        start_count: ffi::length(&options.start),
        rho: options.rho,
        series_starts: series_starts.as_ptr(),
        series_count: ffi::length(&series_starts),
        max_iterations: nonzero_index("max_iterations", options.max_iterations)?,
        ..Default::default()
    };
    let fitted = with_progress(on, options.progress.as_mut(), |progress, context| {
        let chosen = ffi::gamhal_fit_options { progress: Some(progress), context, ..chosen };
        let (weights, offset, mut out) = (weights.as_ref(), offset.as_ref(), ptr::null_mut());
        // SAFETY: the lock is held, each array has its length and outlives the call, and success gives a new handle.
        unsafe {
            let plan = &mut *design.plan.as_ptr();
            checked(ffi::gamhal_fit(plan, &y, weights, offset, all.as_ptr(), ffi::length(&all), &chosen, &mut out))
                .map(|()| Handle::adopt(on, out))
        }
    })?;
    Fit::new(fitted, design.cols(), penalties.len())
}
