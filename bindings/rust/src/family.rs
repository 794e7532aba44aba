//! The working weights, working response and deviance of a generalized linear model.

use crate::context::Plan;
use crate::options::nonzero;
use crate::{Device, FamilySpec, Link, Result, View, ViewMut, ffi};

/// Which second derivative of the log-likelihood the weights are. Under a canonical link they are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Information {
    /// Fisher's weights, which are positive.
    #[default]
    Expected,
    /// Newton's, which may be negative or zero, and so have no working response.
    Observed,
}

/// Each view is n × 1. The mean μ is the inverse link of `eta + offset`, and μ′ is its slope.
#[derive(Clone, Copy, Debug)]
pub struct FamilyInput<'a> {
    y: View<'a>,
    eta: View<'a>,
    prior_weights: Option<View<'a>>,
    offset: Option<View<'a>>,
    information: Information,
    scale: Option<f64>,
}

impl<'a> FamilyInput<'a> {
    /// `eta` is Xβ, without the offset.
    pub fn new(y: impl Into<View<'a>>, eta: impl Into<View<'a>>) -> Self {
        Self {
            y: y.into(),
            eta: eta.into(),
            prior_weights: None,
            offset: None,
            information: Information::Expected,
            scale: None,
        }
    }

    view_setters! {
        /// a ≥ 0; by default ones.
        prior_weights: View<'a>,
        /// By default zeros.
        offset: View<'a>,
    }

    setters! {
        /// By default, [`Information::Expected`].
        information: Information,
        /// φ, on which only `saturated` depends; by default 1.
        scale: f64,
    }
}

/// The outputs that are wanted. Each is n × 1, but for the sums, which are 1 × 1.
#[derive(Debug, Default)]
pub struct FamilyOutput<'a> {
    weights: Option<ViewMut<'a>>,
    response: Option<ViewMut<'a>>,
    deviance: Option<ViewMut<'a>>,
    mean: Option<ViewMut<'a>>,
    weight_slopes: Option<ViewMut<'a>>,
    scores: Option<ViewMut<'a>>,
    mean_slopes: Option<ViewMut<'a>>,
    start: Option<ViewMut<'a>>,
    pearson: Option<ViewMut<'a>>,
    skew: Option<ViewMut<'a>>,
    saturated: Option<ViewMut<'a>>,
    observations: Option<ViewMut<'a>>,
}

impl<'a> FamilyOutput<'a> {
    view_setters! {
        /// w. The expected ones are a μ′² / V(μ).
        weights: ViewMut<'a>,
        /// z = eta + (y − μ) / μ′, to be regressed on X as it is.
        response: ViewMut<'a>,
        /// A sum: the deviance.
        deviance: ViewMut<'a>,
        /// μ.
        mean: ViewMut<'a>,
        /// dw/dη, for the derivatives of log |H|.
        weight_slopes: ViewMut<'a>,
        /// a (y − μ) μ′ / V(μ): minus half the slope of the deviance.
        scores: ViewMut<'a>,
        /// μ′.
        mean_slopes: ViewMut<'a>,
        /// A first guess at `eta`, from y.
        start: ViewMut<'a>,
        /// A sum: Σ a (y − μ)² / V(μ).
        pearson: ViewMut<'a>,
        /// A sum: Σ (y − μ) (dV/dμ) / V(μ), for Fletcher's estimate of the scale.
        skew: ViewMut<'a>,
        /// A sum: the log-likelihood at μ = y. Not for a quasi or Tweedie family.
        saturated: ViewMut<'a>,
        /// A sum: how many rows have a positive prior weight.
        observations: ViewMut<'a>,
    }
}

/// Evaluates a family at a linear predictor of any length. It [queues its work](crate#queued-work).
#[derive(Debug)]
pub struct FamilyPlan {
    plan: Plan,
    link: Link,
}

impl FamilyPlan {
    /// Allocates the workspace.
    pub fn create(device: &Device, family: FamilySpec) -> Result<Self> {
        let (family, mut link) = (family.to_c()?, 0);
        let plan = Plan::create(device, |on, out| ffi::gamhal_family_plan_create_from_spec(on, &family, out))?;
        plan.call(|plan| ffi::gamhal_family_plan_link(plan, &mut link))?;
        Ok(Self { plan, link: Link::from_c(link) })
    }

    /// The link in use, also where the family named none.
    pub fn link(&self) -> Link {
        self.link
    }

    /// A response out of range or a negative prior weight gives `InvalidArgument`. A mean that the distribution cannot
    /// have gives `NotFinite`, which a fitter should answer by halving its step.
    pub fn evaluate(&mut self, input: FamilyInput<'_>, output: FamilyOutput<'_>) -> Result<()> {
        let on = self.plan.context();
        let (y, eta) = (on.input("y", input.y)?, on.input("eta", input.eta)?);
        let prior_weights = on.optional_input("prior_weights", input.prior_weights)?;
        let offset = on.optional_input("offset", input.offset)?;
        macro_rules! borrow_outputs {
            ($($name:ident),*) => {$(
                let $name = on.optional_output(stringify!($name), output.$name)?;
                let $name = $name.as_ref();
            )*};
        }
        borrow_outputs!(weights, response, deviance, mean, weight_slopes);
        borrow_outputs!(scores, mean_slopes, start, pearson, skew, saturated, observations);
        let arguments = ffi::gamhal_family_arguments {
            y: Some(&y),
            eta: Some(&eta),
            prior_weights: prior_weights.as_ref(),
            offset: offset.as_ref(),
            weights,
            response,
            deviance,
            mean,
            weight_slopes,
            ..Default::default()
        };
        let extras = ffi::gamhal_family_extras {
            observed: (input.information == Information::Observed).into(),
            scale: nonzero("scale", input.scale)?,
            scores,
            mean_slopes,
            start,
            pearson,
            skew,
            saturated,
            observations,
            ..Default::default()
        };
        self.plan.call(|plan| ffi::gamhal_family_plan_evaluate_with(plan, &arguments, &extras))
    }

    /// Waits, and returns the first failure since the previous check, and which call it was.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }
}
