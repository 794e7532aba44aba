//! The distribution of a response, and the link between its mean μ and the linear predictor η.

use crate::options::nonzero;
use crate::{Result, ffi};

c_enum! {
    /// Each gives the variance V(μ), which the scale φ multiplies, and the default link.
    #[derive(Default)]
    Distribution {
        /// 1; identity.
        #[default]
        Gaussian = GAMHAL_GAUSSIAN,
        /// μ(1 − μ); logit. y is a proportion, and its prior weight is the number of trials. φ = 1.
        Binomial = GAMHAL_BINOMIAL,
        /// μ; log. φ = 1.
        Poisson = GAMHAL_POISSON,
        /// μ²; inverse.
        Gamma = GAMHAL_GAMMA,
        /// μ³; inverse square.
        InverseGaussian = GAMHAL_INVERSE_GAUSSIAN,
        /// μ + μ² / θ; log. φ = 1.
        NegativeBinomial = GAMHAL_NEGATIVE_BINOMIAL,
        /// As `Binomial`, with any φ.
        QuasiBinomial = GAMHAL_QUASI_BINOMIAL,
        /// As `Poisson`, with any φ.
        QuasiPoisson = GAMHAL_QUASI_POISSON,
        /// μ to the `power`; log.
        Tweedie = GAMHAL_TWEEDIE,
    }
}

c_enum! {
    /// η as a function of μ.
    Link {
        /// μ.
        Identity = GAMHAL_LINK_IDENTITY,
        /// log μ.
        Log = GAMHAL_LINK_LOG,
        /// log(μ / (1 − μ)).
        Logit = GAMHAL_LINK_LOGIT,
        /// Φ⁻¹(μ).
        Probit = GAMHAL_LINK_PROBIT,
        /// log(−log(1 − μ)).
        Cloglog = GAMHAL_LINK_CLOGLOG,
        /// 1 / μ.
        Inverse = GAMHAL_LINK_INVERSE,
        /// √μ.
        SquareRoot = GAMHAL_LINK_SQUARE_ROOT,
        /// 1 / μ².
        InverseSquare = GAMHAL_LINK_INVERSE_SQUARE,
    } other
}

/// A distribution, a link and their parameters. The default is Gaussian.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FamilySpec {
    distribution: Distribution,
    link: Option<Link>,
    theta: Option<f64>,
    power: Option<f64>,
}

impl FamilySpec {
    /// With the distribution's default link.
    pub fn new(distribution: Distribution) -> Self {
        Self { distribution, ..Self::default() }
    }

    setters! {
        /// Any link goes with any distribution.
        link: Link,
        /// Of the negative binomial, and positive. [`fit`](crate::fit()) estimates it if it is absent.
        theta: f64,
        /// Of the Tweedie distribution, which needs it: above 1 and below 2.
        power: f64,
    }

    pub(crate) fn to_c(self) -> Result<ffi::gamhal_family_spec> {
        Ok(ffi::gamhal_family_spec {
            distribution: self.distribution.into(),
            link: self.link.map_or(ffi::GAMHAL_LINK_DEFAULT, i64::from),
            theta: nonzero("theta", self.theta)?,
            power: nonzero("power", self.power)?,
            ..Default::default()
        })
    }
}
