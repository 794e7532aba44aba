//! Products, elementwise updates and sums: what a loop needs between its solves.

use crate::context::Plan;
use crate::{Device, Error, Result, View, ViewMut, ffi};

/// Options of [`AlgebraPlan::multiply`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ProductOptions {
    alpha: Option<f64>,
    accumulate: bool,
}

impl ProductOptions {
    setters! {
        /// By default 1.
        alpha: f64,
        /// Adds to the output.
        accumulate: bool,
    }
}

/// α A ∘ B + β C, element by element. Each has the shape of the output, or one row or one column, which is repeated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Combination<'a> {
    a: Option<View<'a>>,
    b: Option<View<'a>>,
    c: Option<View<'a>>,
    alpha: Option<f64>,
    beta: Option<f64>,
    root: bool,
}

impl<'a> Combination<'a> {
    view_setters! {
        /// By default ones.
        a: View<'a>,
        /// By default ones.
        b: View<'a>,
        /// By default zeros.
        c: View<'a>,
    }

    setters! {
        /// By default 1.
        alpha: f64,
        /// By default 1.
        beta: f64,
        /// Gives the square root of the sum, and 0 where that is negative, as a rounded variance may be.
        root: bool,
    }
}

/// Plain algebra on matrices of any shape. Its calls [queue their work](crate#queued-work).
#[derive(Debug)]
pub struct AlgebraPlan {
    plan: Plan,
}

impl AlgebraPlan {
    /// Allocates the workspace.
    pub fn create(device: &Device) -> Result<Self> {
        Ok(Self { plan: Plan::create(device, |on, out| ffi::gamhal_algebra_plan_create(on, out))? })
    }

    /// out = α A B.
    pub fn multiply<'a>(
        &mut self,
        a: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
        options: ProductOptions,
    ) -> Result<()> {
        let (on, alpha) = (self.plan.context(), options.alpha.unwrap_or(1.0));
        let (a, b, out) = (on.input("a", a)?, on.input("b", b)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_algebra_plan_multiply(plan, alpha, &a, &b, &out, options.accumulate.into()))
    }

    /// Copies, fills, scales or adds.
    pub fn combine<'a>(&mut self, terms: Combination<'_>, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let on = self.plan.context();
        self.combine_with(terms, on.optional_input("c", terms.c)?.as_ref(), &on.output("out", out)?)
    }

    /// The same, with `c` as both C and the output. `terms` may have no C of its own.
    pub fn combine_in_place<'a>(&mut self, terms: Combination<'_>, c: impl Into<ViewMut<'a>>) -> Result<()> {
        if terms.c.is_some() {
            return Err(Error::invalid("the terms have a c, but combine_in_place takes its output for that"));
        }
        let c = self.plan.context().output("c", c)?;
        self.combine_with(terms, Some(&c.as_input()), &c)
    }

    fn combine_with(&self, terms: Combination<'_>, c: Option<&ffi::Input>, out: &ffi::Output) -> Result<()> {
        let (on, alpha, beta) = (self.plan.context(), terms.alpha.unwrap_or(1.0), terms.beta.unwrap_or(1.0));
        let (a, b, root) = (on.optional_input("a", terms.a)?, on.optional_input("b", terms.b)?, terms.root.into());
        self.plan.call(|plan| ffi::gamhal_algebra_plan_combine(plan, alpha, a.as_ref(), b.as_ref(), beta, c, out, root))
    }

    /// out(j) = Σᵢ aᵢⱼ bᵢⱼ, with a row for each column of A. B has the shape of A, or is ones.
    pub fn dots<'a>(&mut self, a: impl Into<View<'a>>, b: Option<View<'_>>, out: impl Into<ViewMut<'a>>) -> Result<()> {
        let on = self.plan.context();
        let (a, b, out) = (on.input("a", a)?, on.optional_input("b", b)?, on.output("out", out)?);
        self.plan.call(|plan| ffi::gamhal_algebra_plan_dots(plan, &a, b.as_ref(), &out))
    }

    /// Waits, and returns the first failure since the previous check, and which call it was.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }
}
