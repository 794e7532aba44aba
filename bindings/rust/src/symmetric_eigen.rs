//! A = V Λ Vᵀ for one symmetric matrix.

use crate::context::Plan;
use crate::matrix::zeroed;
use crate::{Device, Error, Matrix, Result, View, ViewMut, ffi};

/// Options of the symmetric eigenproblem.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymmetricEigenOptions {
    values_only: bool,
}

impl SymmetricEigenOptions {
    setters! {
        /// Leaves out the eigenvectors.
        values_only: bool,
    }

    fn to_c(self) -> ffi::gamhal_symmetric_eigen_options {
        ffi::gamhal_symmetric_eigen_options { values_only: self.values_only.into(), ..Default::default() }
    }
}

/// From [`Device::symmetric_eigen`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SymmetricEigen {
    /// In rising order.
    pub values: Vec<f64>,
    /// One in each column, with its largest entry positive; `None` with `values_only`.
    pub vectors: Option<Matrix>,
}

impl Device {
    /// The eigenvalues and eigenvectors of A, of which only the lower triangle is read.
    pub fn symmetric_eigen<'a>(
        &self,
        a: impl Into<View<'a>>,
        options: SymmetricEigenOptions,
    ) -> Result<SymmetricEigen> {
        let (on, a) = (self.context(), a.into());
        let n = a.layout().rows();
        if a.layout().cols() != n {
            return Err(Error::invalid(format!("a is {}, but must be square", a.layout())));
        }
        let mut values = zeroed(&[n])?;
        let mut vectors = (!options.values_only).then(|| Matrix::zeros(n, n, 1)).transpose()?;
        let (a, lambda) = (on.input("a", a)?, on.output("values", &mut values)?);
        let v = on.optional_output("vectors", vectors.as_mut().map(Matrix::view_mut))?;
        on.call(|device| ffi::gamhal_symmetric_eigen(device, &a, &lambda, v.as_ref(), &options.to_c()))?;
        Ok(SymmetricEigen { values, vectors })
    }
}

/// [`Device::symmetric_eigen`] for loops over n × n matrices.
#[derive(Debug)]
pub struct SymmetricEigenPlan {
    plan: Plan,
}

impl SymmetricEigenPlan {
    /// Allocates the workspace.
    pub fn create(device: &Device, n: usize, options: SymmetricEigenOptions) -> Result<Self> {
        let (n, options) = (ffi::index("n", n)?, options.to_c());
        Ok(Self {
            plan: Plan::create(device, |on, out| ffi::gamhal_symmetric_eigen_plan_create(on, n, &options, out))?,
        })
    }

    /// Waits. `values` is n × 1. `vectors` is n × n, and is `None` with `values_only`, and only then.
    pub fn decompose<'a>(
        &mut self,
        a: impl Into<View<'a>>,
        values: impl Into<ViewMut<'a>>,
        vectors: Option<ViewMut<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (a, values, vectors) =
            (on.input("a", a)?, on.output("values", values)?, on.optional_output("vectors", vectors)?);
        self.plan.call(|plan| ffi::gamhal_symmetric_eigen_plan_decompose(plan, &a, &values, vectors.as_ref()))
    }
}
