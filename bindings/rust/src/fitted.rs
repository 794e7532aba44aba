//! A fitted model, and predictions from it.

use std::ops::Range;

use crate::context::Handle;
use crate::design::term_range;
use crate::matrix::zeroed;
use crate::{Design, Error, Result, View, ViewMut, ffi};

c_enum! {
    /// What a [`FitWarning`] is about.
    WarningKind {
        /// The columns depend on others, and their coefficients are 0.
        DroppedColumns = GAMHAL_WARNING_DROPPED_COLUMNS,
        /// The columns' coefficients run to infinity, and the rest is the limiting fit.
        InfiniteCoefficients = GAMHAL_WARNING_INFINITE_COEFFICIENTS,
        /// The fit all but interpolates the response, so the scale means little.
        NoResidual = GAMHAL_WARNING_NO_RESIDUAL,
    } other
}

/// Something about a fit that its user should be told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FitWarning {
    /// What happened.
    pub kind: WarningKind,
    /// The columns that it concerns.
    pub columns: Vec<usize>,
    /// One line for a person, which names the terms and counts columns from 1.
    pub message: String,
}

/// From [`fit`](crate::fit()). What has n rows or p × p elements stays on the device, and a method copies it to a view
/// on either side.
#[derive(Debug)]
pub struct Fit {
    /// β.
    pub coefficients: Vec<f64>,
    /// One for each penalty.
    pub lambda: Vec<f64>,
    /// φ.
    pub scale: f64,
    /// Of the negative binomial.
    pub theta: Option<f64>,
    /// The REML score, which is comparable within one method only.
    pub score: f64,
    /// The deviance.
    pub deviance: f64,
    /// The rows of positive weight.
    pub observations: usize,
    /// Of each coefficient: the diagonal of F = (XᵀWX + S)⁻¹ XᵀWX.
    pub edf: Vec<f64>,
    /// The diagonal of 2F − F², which tests of a term use.
    pub test_edf: Vec<f64>,
    /// The dependent columns, in rising order.
    pub dropped: Vec<usize>,
    /// What the user should be told.
    pub warnings: Vec<FitWarning>,
    /// Of the search for λ.
    pub iterations: usize,
    /// Of the coefficients.
    pub steps: usize,
    fitted: Fitted,
}

type Fitted = Handle<ffi::gamhal_fitted>;

impl Fitted {
    fn get(&self, part: i32, out: ViewMut<'_>) -> Result<()> {
        let out = self.context().output("out", out)?;
        self.call(|fitted| ffi::gamhal_fitted_get(fitted, part, &out))
    }

    fn vector(&self, part: i32, length: usize) -> Result<Vec<f64>> {
        let mut values = zeroed(&[length])?;
        self.get(part, (&mut values).into())?;
        Ok(values)
    }

    fn warning(&self, index: i64) -> Result<FitWarning> {
        let mut warning = ffi::gamhal_fit_warning::default();
        self.call(|fitted| ffi::gamhal_fitted_warning(fitted, index, &mut warning))?;
        // SAFETY: both last as long as the handle.
        let (columns, message) =
            unsafe { (ffi::counts(warning.columns, warning.column_count), ffi::string(warning.message)) };
        Ok(FitWarning { kind: WarningKind::from_c(warning.kind), columns, message })
    }
}

impl Fit {
    pub(crate) fn new(fitted: Fitted, p: usize, penalties: usize) -> Result<Self> {
        let mut summary = ffi::gamhal_fit_summary::default();
        fitted.call(|fitted| ffi::gamhal_fitted_summary(fitted, &mut summary))?;
        Ok(Self {
            coefficients: fitted.vector(ffi::GAMHAL_FIT_COEFFICIENTS, p)?,
            lambda: fitted.vector(ffi::GAMHAL_FIT_LAMBDA, penalties)?,
            scale: summary.scale,
            theta: (summary.theta != 0.0).then_some(summary.theta),
            score: summary.score,
            deviance: summary.deviance,
            observations: ffi::count(summary.observations),
            edf: fitted.vector(ffi::GAMHAL_FIT_EDF, p)?,
            test_edf: fitted.vector(ffi::GAMHAL_FIT_TEST_EDF, p)?,
            // SAFETY: the array lasts as long as the handle.
            dropped: unsafe { ffi::counts(summary.dropped, summary.dropped_count) },
            warnings: (0..summary.warnings).map(|index| fitted.warning(index)).collect::<Result<_>>()?,
            iterations: ffi::count(summary.iterations),
            steps: ffi::count(summary.steps),
            fitted,
        })
    }

    /// φ (XᵀWX + S)⁻¹, p × p, with zeros for the dropped columns.
    pub fn covariance<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_COVARIANCE, out.into())
    }

    /// The covariance with the uncertainty in λ added, to first order.
    pub fn corrected_covariance<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_CORRECTED_COVARIANCE, out.into())
    }

    /// F times the covariance.
    pub fn frequentist_covariance<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_FREQUENTIST_COVARIANCE, out.into())
    }

    /// XᵀWX.
    pub fn gram<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_GRAM, out.into())
    }

    /// η with the offset, n × 1.
    pub fn linear_predictor<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_LINEAR_PREDICTOR, out.into())
    }

    /// The diagonal of W, n × 1.
    pub fn weights<'a>(&self, out: impl Into<ViewMut<'a>>) -> Result<()> {
        self.fitted.get(ffi::GAMHAL_FIT_WEIGHTS, out.into())
    }
}

/// Options of [`predict`].
#[derive(Debug, Default)]
pub struct PredictOptions<'a> {
    offset: Option<View<'a>>,
    standard_errors: Option<ViewMut<'a>>,
    response: bool,
    corrected: bool,
    only: Option<Range<usize>>,
}

impl<'a> PredictOptions<'a> {
    view_setters! {
        /// n × 1; by default zeros.
        offset: View<'a>,
        /// Also writes the standard errors, n × 1.
        standard_errors: ViewMut<'a>,
    }

    setters! {
        /// Gives the mean, in place of the linear predictor.
        response: bool,
        /// Takes the standard errors from the corrected covariance.
        corrected: bool,
        /// The terms outside this range count as zero.
        only: Range<usize>,
    }
}

/// Writes a value for each row of a Design that has the columns and the device of the fitted one. Waits.
///
/// It uses the model as it was fitted, whatever has been done to the fields of `fit`.
pub fn predict<'a>(
    design: &mut Design,
    fit: &Fit,
    values: impl Into<ViewMut<'a>>,
    options: PredictOptions<'_>,
) -> Result<()> {
    let on = design.plan.context();
    if fit.fitted.context().id() != on.id() {
        return Err(Error::invalid("the fit belongs to another Device"));
    }
    let (values, errors) =
        (on.output("values", values)?, on.optional_output("standard_errors", options.standard_errors)?);
    let (offset, only) = (on.optional_input("offset", options.offset)?, term_range(options.only)?);
    let chosen = ffi::gamhal_predict_options {
        offset: offset.as_ref(),
        response: options.response.into(),
        corrected: options.corrected.into(),
        only: only.as_ref(),
        ..Default::default()
    };
    design.plan.call(|plan| {
        // SAFETY: the handle is alive, and shares the lock that is held.
        let fitted = unsafe { &mut *fit.fitted.as_ptr() };
        ffi::gamhal_predict(plan, fitted, &chosen, &values, errors.as_ref())
    })
}
