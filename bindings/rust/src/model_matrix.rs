//! Products with a dense model matrix.

use crate::context::{Context, Plan};
use crate::{Device, Result, View, ViewMut, ffi};

/// The weights and the outputs of XᵀWX, for an X of n × p.
#[derive(Debug)]
pub struct GramArguments<'a> {
    xtwx: ViewMut<'a>,
    weights: Option<View<'a>>,
    response: Option<(View<'a>, ViewMut<'a>)>,
    accumulate: bool,
}

/// [`GramArguments`] as the C functions take them.
pub(crate) struct GramViews<'a> {
    pub weights: Option<ffi::Input<'a>>,
    pub response: Option<ffi::Input<'a>>,
    pub xtwx: ffi::Output<'a>,
    pub xtwz: Option<ffi::Output<'a>>,
    pub accumulate: i32,
}

impl<'a> GramArguments<'a> {
    /// `xtwx` is p × p. Both triangles are written, with the same bits.
    pub fn new(xtwx: impl Into<ViewMut<'a>>) -> Self {
        Self { xtwx: xtwx.into(), weights: None, response: None, accumulate: false }
    }

    view_setters! {
        /// The diagonal of W, n × 1, of either sign. Without it, W = I.
        weights: View<'a>,
    }

    /// Also writes XᵀWz to `xtwz`, p × 1, for a response z of n × 1.
    #[must_use]
    pub fn response(mut self, z: impl Into<View<'a>>, xtwz: impl Into<ViewMut<'a>>) -> Self {
        self.response = Some((z.into(), xtwz.into()));
        self
    }

    setters! {
        /// Adds to `xtwz` and to the lower triangle of `xtwx`, so that rows can arrive in chunks.
        accumulate: bool,
    }

    pub(crate) fn into_c(self, on: &Context) -> Result<GramViews<'a>> {
        let (response, xtwz) = self.response.unzip();
        Ok(GramViews {
            weights: on.optional_input("weights", self.weights)?,
            response: on.optional_input("response", response)?,
            xtwx: on.output("xtwx", self.xtwx)?,
            xtwz: on.optional_output("xtwz", xtwz)?,
            accumulate: self.accumulate.into(),
        })
    }
}

/// XᵀWX, Xβ, Xᵀr and leverages, for any X of p columns and at most `max_rows` rows.
///
/// It keeps no copy of X, so for a loop [`upload`](Device::upload) that once. Its calls
/// [queue their work](crate#queued-work).
///
/// ```
/// use gamhal::{Device, GramArguments, Layout, Matrix, ModelMatrixPlan, View};
///
/// let device = Device::reference()?;
/// let x = device.upload(View::new(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], Layout::row_major(3, 2))?)?;
/// let (w, z) = ([1.0, 2.0, 1.0], [1.0, 3.0, 5.0]);
/// let (mut xtwx, mut xtwz) = (Matrix::zeros(2, 2, 1)?, [0.0; 2]);
///
/// let mut plan = ModelMatrixPlan::create(&device, 3, 2)?;
/// plan.gram(&x, GramArguments::new(&mut xtwx).weights(&w).response(&z, &mut xtwz))?;
/// assert_eq!((xtwx.as_slice(), xtwz), (&[4.0, 4.0, 4.0, 6.0][..], [12.0, 16.0]));
/// # Ok::<(), gamhal::Error>(())
/// ```
#[derive(Debug)]
pub struct ModelMatrixPlan {
    plan: Plan,
}

impl ModelMatrixPlan {
    /// Allocates the workspace.
    pub fn create(device: &Device, max_rows: usize, p: usize) -> Result<Self> {
        let (rows, p) = (ffi::index("max_rows", max_rows)?, ffi::index("p", p)?);
        Ok(Self { plan: Plan::create(device, |on, out| ffi::gamhal_model_matrix_plan_create(on, rows, p, out))? })
    }

    /// XᵀWX and, if asked for, XᵀWz.
    pub fn gram<'a>(&mut self, x: impl Into<View<'a>>, arguments: GramArguments<'_>) -> Result<()> {
        let on = self.plan.context();
        let (x, views) = (on.input("x", x)?, arguments.into_c(on)?);
        let (w, z, xtwz) = (views.weights.as_ref(), views.response.as_ref(), views.xtwz.as_ref());
        self.plan.call(|plan| ffi::gamhal_model_matrix_plan_gram(plan, &x, w, z, &views.xtwx, xtwz, views.accumulate))
    }

    /// out = X B, for B of p × r.
    pub fn multiply<'a>(
        &mut self,
        x: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (x, b, out) = (on.input("x", x)?, on.input("b", b)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_model_matrix_plan_multiply(plan, &x, &b, &out))
    }

    /// out = XᵀR, for R of n × r; with weights of n × 1, out = XᵀWR.
    pub fn multiply_transposed<'a>(
        &mut self,
        x: impl Into<View<'a>>,
        r: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
        weights: Option<View<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (x, r, out) = (on.input("x", x)?, on.input("r", r)?, on.output("out", out)?);
        let weights = on.optional_input("weights", weights)?;
        self.plan.call(|plan| ffi::gamhal_model_matrix_plan_multiply_transposed(plan, &x, &r, &out, weights.as_ref()))
    }

    /// out = diag(X M Xᵀ), n × 1, from the lower triangle of a symmetric M: for leverages, the inverse of the Hessian.
    pub fn leverages<'a>(
        &mut self,
        x: impl Into<View<'a>>,
        inverse: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (x, inverse, out) = (on.input("x", x)?, on.input("inverse", inverse)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_model_matrix_plan_leverages(plan, &x, &inverse, &out))
    }

    /// Waits, and returns the first failure since the previous check, and which call it was.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }
}
