//! A model matrix that is stored as small tables and indices into them.

use std::ops::Range;
use std::ptr;

use crate::context::Plan;
use crate::term::with_c_terms;
use crate::{Device, Error, GramArguments, Result, Term, View, ViewMut, ffi};

/// Options of [`Design::create`].
#[derive(Clone, Debug, Default)]
pub struct DesignOptions {
    index_base: usize,
    dropped: Vec<usize>,
    tridiagonal: bool,
}

impl DesignOptions {
    setters! {
        /// The index of a table's first row: 0, or 1 as in R. It applies to the marginals' indices alone.
        index_base: usize,
        /// Columns to leave out, in any order, among those that the constraints leave.
        dropped: &[usize],
        /// Also prepares for a tridiagonal W, which takes more time and memory.
        tridiagonal: bool,
    }
}

/// A term's place in X, after constraints and dropped columns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TermColumns {
    /// The name that the term was given.
    pub name: String,
    /// Its first column.
    pub first: usize,
    /// How many columns it has.
    pub count: usize,
}

pub(crate) fn term_range(only: Option<Range<usize>>) -> Result<Option<ffi::gamhal_term_range>> {
    let Some(only) = only else { return Ok(None) };
    let count =
        only.end.checked_sub(only.start).ok_or_else(|| Error::invalid(format!("only is {only:?}, which falls")))?;
    Ok(Some(ffi::gamhal_term_range { first: ffi::index("only", only.start)?, count: ffi::index("only", count)? }))
}

/// A model matrix X of n × p that is never formed. It owns a copy of its terms on the device. n is below 2³¹.
///
/// Its products [queue their work](crate#queued-work). W has `weights` on its diagonal, n × 1 and of either sign, or
/// else ones. With `off_diagonal`, (n − 1) × 1, it is symmetric and tridiagonal, which needs
/// [`DesignOptions::tridiagonal`].
///
/// ```
/// use gamhal::{Design, Device, Marginal, Term};
///
/// let site = [0, 1, 1, 0];
/// let terms = [Term::new("intercept"), Term::new("site").marginal(Marginal::factor(&site, 2))];
/// let mut design = Design::create(&Device::reference()?, 4, &terms, Default::default())?;
///
/// let mut eta = [0.0; 4];
/// design.multiply(&[10.0, 1.0, 2.0], &mut eta, None)?;
/// assert_eq!(eta, [11.0, 12.0, 12.0, 11.0]);
/// # Ok::<(), gamhal::Error>(())
/// ```
#[derive(Debug)]
pub struct Design {
    pub(crate) plan: Plan,
    rows: usize,
    cols: usize,
    terms: Vec<TermColumns>,
}

fn term_columns(plan: &Plan, term: i64) -> Result<TermColumns> {
    let (mut name, mut first, mut count) = (ptr::null(), 0, 0);
    plan.call(|plan| ffi::gamhal_design_term(plan, term, &mut name, &mut first, &mut count))?;
    // SAFETY: the name lasts as long as the plan.
    Ok(TermColumns { name: unsafe { ffi::string(name) }, first: ffi::count(first), count: ffi::count(count) })
}

impl Design {
    /// Copies and sorts the terms, and waits. An index out of range, a wrong length or a non-finite value fails it,
    /// with a message that names the term and the row.
    pub fn create(device: &Device, rows: usize, terms: &[Term<'_>], options: DesignOptions) -> Result<Self> {
        let (mut n, dropped) = (ffi::index("rows", rows)?, ffi::indices("a dropped column", &options.dropped)?);
        let options = ffi::gamhal_design_options {
            index_base: ffi::index("index_base", options.index_base)?,
            dropped: dropped.as_ptr(),
            dropped_count: ffi::length(&dropped),
            tridiagonal: options.tridiagonal.into(),
            ..Default::default()
        };
        let plan = with_c_terms(device.context(), terms, |terms| {
            // SAFETY: each array has its length, and outlives the call.
            Plan::create(device, |on, out| unsafe {
                ffi::gamhal_design_create(on, n, terms.as_ptr(), ffi::length(terms), &options, out)
            })
        })?;
        let (mut p, mut count) = (0, 0);
        plan.call(|plan| ffi::gamhal_design_shape(plan, &mut n, &mut p, &mut count))?;
        let terms = (0..count).map(|term| term_columns(&plan, term)).collect::<Result<_>>()?;
        Ok(Self { plan, rows, cols: ffi::count(p), terms })
    }

    /// n.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// p.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The place of each term.
    pub fn terms(&self) -> &[TermColumns] {
        &self.terms
    }

    /// XᵀWX and, if asked for, XᵀWz.
    pub fn gram(&mut self, arguments: GramArguments<'_>, off_diagonal: Option<View<'_>>) -> Result<()> {
        let on = self.plan.context();
        let (views, off) = (arguments.into_c(on)?, on.optional_input("off_diagonal", off_diagonal)?);
        let (w, z, xtwz) = (views.weights.as_ref(), views.response.as_ref(), views.xtwz.as_ref());
        self.plan.call(|plan| ffi::gamhal_design_gram(plan, w, z, &views.xtwx, xtwz, views.accumulate, off.as_ref()))
    }

    /// out = X B, for B of p × r. With `only`, the terms outside that range count as zero.
    pub fn multiply<'a>(
        &mut self,
        b: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
        only: Option<Range<usize>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (b, out, only) = (on.input("b", b)?, on.output("out", out)?, term_range(only)?);
        self.plan.call(|plan| ffi::gamhal_design_multiply(plan, &b, &out, only.as_ref()))
    }

    /// out = XᵀWR, for R of n × r.
    pub fn multiply_transposed<'a>(
        &mut self,
        r: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
        weights: Option<View<'_>>,
        off_diagonal: Option<View<'_>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (r, out) = (on.input("r", r)?, on.output("out", out)?);
        let (w, off) = (on.optional_input("weights", weights)?, on.optional_input("off_diagonal", off_diagonal)?);
        self.plan.call(|plan| ffi::gamhal_design_multiply_transposed(plan, &r, &out, w.as_ref(), off.as_ref()))
    }

    /// out = diag(X M Xᵀ), n × 1, from the lower triangle of a symmetric M of p × p. `only` is as in `multiply`.
    pub fn leverages<'a>(
        &mut self,
        inverse: impl Into<View<'a>>,
        out: impl Into<ViewMut<'a>>,
        only: Option<Range<usize>>,
    ) -> Result<()> {
        let on = self.plan.context();
        let (inverse, out, only) = (on.input("inverse", inverse)?, on.output("out", out)?, term_range(only)?);
        self.plan.call(|plan| ffi::gamhal_design_leverages(plan, &inverse, &out, only.as_ref()))
    }

    /// Waits, and returns the first failure since the previous check, and which call it was.
    pub fn check(&mut self) -> Result<()> {
        self.plan.check()
    }
}
