//! The mixed-precision solve.

use crate::context::Plan;
use crate::options::{nonzero, nonzero_index};
use crate::{Device, Matrix, Result, View, ViewMut, ffi};

c_enum! {
    /// The factors that a solve can use, cheapest first. For small n, or without tuned kernels, the first two are the
    /// same plain fp32 factor.
    #[derive(Default)]
    RefinementRoute {
        /// fp32, each update one tensor-core product of 11-bit operands.
        #[default]
        OneProduct = GAMHAL_ROUTE_ONE_PRODUCT,
        /// fp32, each update three products of the operands' high and low halves.
        SplitProducts = GAMHAL_ROUTE_SPLIT_PRODUCTS,
        /// Split products on A plus a small diagonal shift, which only the preconditioner sees.
        Shifted = GAMHAL_ROUTE_SHIFTED,
        /// The direct fp64 solve.
        Fp64 = GAMHAL_ROUTE_FP64,
    } other
}

c_enum! {
    /// Why a solve ended on the fp64 route.
    FallbackReason {
        /// The options said to start there.
        Requested = GAMHAL_FALLBACK_REQUESTED,
        /// The log-determinant needs an fp64 factor.
        LogdetWanted = GAMHAL_FALLBACK_LOGDET_WANTED,
        /// No fp32 factor exists.
        Breakdown = GAMHAL_FALLBACK_BREAKDOWN,
        /// A search direction showed that A is not positive definite.
        NegativeCurvature = GAMHAL_FALLBACK_NEGATIVE_CURVATURE,
        /// The true residual stopped falling.
        Stalled = GAMHAL_FALLBACK_STALLED,
        /// At the observed rate the direct solve is quicker.
        TooSlow = GAMHAL_FALLBACK_TOO_SLOW,
        /// `max_steps` ran out.
        StepLimit = GAMHAL_FALLBACK_STEP_LIMIT,
        /// A search direction showed that A is singular, or within rounding of it.
        NearlySingular = GAMHAL_FALLBACK_NEARLY_SINGULAR,
    } other
}

/// Options of the mixed-precision solve.
#[derive(Clone, Copy, Debug, Default)]
pub struct RefinementOptions {
    tolerance: Option<f64>,
    max_steps: Option<usize>,
    fallback: Option<bool>,
    logdet: bool,
    start: RefinementRoute,
}

impl RefinementOptions {
    setters! {
        /// The backward error to reach in each column; by default 2⁻⁵⁰.
        tolerance: f64,
        /// The most conjugate-gradient steps that one right-hand side gets with one factor; by default 50.
        max_steps: usize,
        /// Whether to solve in fp64 when refinement fails or is slow, as by default. If not, failure is `NotConverged`.
        fallback: bool,
        /// Whether log |A| is wanted. If so, A is factored once, in fp64.
        logdet: bool,
        /// The first route to try. A fitter can pass the route of its previous report.
        start: RefinementRoute,
    }

    fn to_c(self) -> Result<ffi::gamhal_refinement_options> {
        Ok(ffi::gamhal_refinement_options {
            tolerance: nonzero("tolerance", self.tolerance)?,
            max_steps: nonzero_index("max_steps", self.max_steps)?,
            no_fallback: (self.fallback == Some(false)).into(),
            logdet: self.logdet.into(),
            start: self.start.into(),
            ..Default::default()
        })
    }
}

/// How a solve went. The errors are the largest over the right-hand sides, from a true residual.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RefinementReport {
    /// The factor that gave X.
    pub route: RefinementRoute,
    /// Why that was the fp64 one, if it was.
    pub fallback: Option<FallbackReason>,
    /// Conjugate-gradient steps of the slowest right-hand side, over all the factors tried.
    pub steps: usize,
    /// ‖r‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), on the system scaled to about unit diagonal.
    pub backward_error: f64,
    /// ‖b − A x‖₂ / ‖b‖₂, unscaled.
    pub relative_residual: f64,
    /// log |A|, if it was asked for.
    pub logdet: Option<f64>,
}

impl RefinementReport {
    fn from_c(report: ffi::gamhal_refinement_report) -> Self {
        Self {
            route: RefinementRoute::from_c(report.route),
            fallback: (report.fallback != ffi::GAMHAL_FALLBACK_NONE).then(|| FallbackReason::from_c(report.fallback)),
            steps: ffi::count(report.steps),
            backward_error: report.backward_error,
            relative_residual: report.relative_residual,
            logdet: (report.has_logdet != 0).then_some(report.logdet),
        }
    }
}

impl Device {
    /// X = A⁻¹B to fp64 accuracy: an fp32 factor preconditions conjugate gradients on the true A. The arguments and
    /// errors are those of [`cholesky_solve`](Self::cholesky_solve), and `NotConverged`.
    pub fn iterative_refinement_cholesky_solve<'a>(
        &self,
        a: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
        options: RefinementOptions,
    ) -> Result<(Matrix, RefinementReport)> {
        let (on, a, b, options) = (self.context(), a.into(), b.into(), options.to_c()?);
        let (mut x, mut report) = (Matrix::solution_of(a.layout(), b.layout())?, Default::default());
        let (a, b, out) = (on.input("a", a)?, on.input("b", b)?, on.output("x", &mut x)?);
        on.call(|device| ffi::gamhal_iterative_refinement_cholesky_solve(device, &a, &b, &out, &options, &mut report))?;
        Ok((x, RefinementReport::from_c(report)))
    }
}

/// [`Device::iterative_refinement_cholesky_solve`] for loops over n × n systems.
#[derive(Debug)]
pub struct RefinementPlan {
    plan: Plan,
}

impl RefinementPlan {
    /// Allocates the fp32 factor. The first solve that needs an fp64 one allocates that.
    pub fn create(device: &Device, n: usize) -> Result<Self> {
        let n = ffi::index("n", n)?;
        Ok(Self { plan: Plan::create(device, |on, out| ffi::gamhal_refinement_plan_create(on, n, out))? })
    }

    /// X = A⁻¹B. Waits, since each step decides the next.
    pub fn solve<'a>(
        &mut self,
        a: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
        x: impl Into<ViewMut<'a>>,
        options: RefinementOptions,
    ) -> Result<RefinementReport> {
        let (on, options, mut report) = (self.plan.context(), options.to_c()?, Default::default());
        let (a, b, x) = (on.input("a", a)?, on.input("b", b)?, on.output("x", x)?);
        self.plan.call(|plan| ffi::gamhal_refinement_plan_solve(plan, &a, &b, &x, &options, &mut report))?;
        Ok(RefinementReport::from_c(report))
    }
}
