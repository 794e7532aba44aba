//! The description of a Design's columns.

use std::ffi::CString;

use crate::context::Context;
use crate::{Result, View, ffi};

/// The n × c matrix whose row i is row `indices[i]` of a table.
///
/// The indices are n × 1, or have a column for each of the term's sets, on the host or on the device. Marginals that
/// are given the same view share one copy.
#[derive(Clone, Copy, Debug)]
pub struct Marginal<'a> {
    indices: View<'a, i32>,
    table: Option<View<'a>>,
    levels: usize,
    sum_to_zero: bool,
}

impl<'a> Marginal<'a> {
    /// With a table of m × c, on the host.
    pub fn table(indices: impl Into<View<'a, i32>>, table: impl Into<View<'a>>) -> Self {
        Self { indices: indices.into(), table: Some(table.into()), levels: 0, sum_to_zero: false }
    }

    /// A factor, whose table is the identity and is never stored.
    pub fn factor(indices: impl Into<View<'a, i32>>, levels: usize) -> Self {
        Self { indices: indices.into(), table: None, levels, sum_to_zero: false }
    }

    setters! {
        /// Constrains the coefficients to sum to zero along this marginal: the last of its columns is subtracted from
        /// each of the others, and left out.
        sum_to_zero: bool,
    }
}

/// Adjacent columns of X. Row i is multiplier(i) · dense(i, :) ⊗ marginal₁(i, :) ⊗ marginal₂(i, :) ⊗ …, so the last
/// marginal's column changes fastest. Each part may be absent, and a term without any is the intercept.
///
/// Where indices or the multiplier have s > 1 columns, the row is the sum of s such products. A term of c columns may
/// have one constraint: `reflector`, `constraint`, or `sum_to_zero` in any of its marginals.
#[derive(Clone, Debug)]
pub struct Term<'a> {
    name: String,
    dense: Option<View<'a>>,
    marginals: Vec<Marginal<'a>>,
    multiplier: Option<View<'a>>,
    reflector: Option<View<'a>>,
    constraint: Option<View<'a>>,
}

impl<'a> Term<'a> {
    /// The intercept. The name is for messages.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            dense: None,
            marginals: Vec::new(),
            multiplier: None,
            reflector: None,
            constraint: None,
        }
    }

    /// Adds a marginal after those already there.
    #[must_use]
    pub fn marginal(mut self, marginal: Marginal<'a>) -> Self {
        self.marginals.push(marginal);
        self
    }

    view_setters! {
        /// n × c values.
        dense: View<'a>,
        /// Scales the rows: a numeric `by`, or a random slope.
        multiplier: View<'a>,
        /// v, c × 1, on the host. The columns are multiplied by I − v vᵀ, and the first is left out.
        reflector: View<'a>,
        /// Z, c × k, on the host. The columns are multiplied by it.
        constraint: View<'a>,
    }

    fn views(&self, on: &Context) -> Result<TermViews<'a>> {
        let marginal = |m: &Marginal<'a>| Ok((on.input("indices", m.indices)?, on.optional_input("table", m.table)?));
        Ok(TermViews {
            name: ffi::c_string(&self.name)?,
            dense: on.optional_input("dense", self.dense)?,
            marginals: self.marginals.iter().map(marginal).collect::<Result<_>>()?,
            multiplier: on.optional_input("multiplier", self.multiplier)?,
            reflector: on.optional_input("reflector", self.reflector)?,
            constraint: on.optional_input("constraint", self.constraint)?,
        })
    }
}

/// What the C structs of a term point to.
struct TermViews<'a> {
    name: CString,
    dense: Option<ffi::Input<'a>>,
    /// The indices and the table of each.
    marginals: Vec<(ffi::Input<'a>, Option<ffi::Input<'a>>)>,
    multiplier: Option<ffi::Input<'a>>,
    reflector: Option<ffi::Input<'a>>,
    constraint: Option<ffi::Input<'a>>,
}

impl TermViews<'_> {
    fn c_marginals(&self, term: &Term) -> Result<Vec<ffi::gamhal_marginal<'_>>> {
        let pairs = self.marginals.iter().zip(&term.marginals);
        pairs
            .map(|((indices, table), marginal)| {
                Ok(ffi::gamhal_marginal {
                    indices: Some(indices),
                    table: table.as_ref(),
                    levels: ffi::index("levels", marginal.levels)?,
                    sum_to_zero: marginal.sum_to_zero.into(),
                    ..Default::default()
                })
            })
            .collect()
    }

    fn c_term<'a>(&'a self, marginals: &'a [ffi::gamhal_marginal<'a>]) -> ffi::gamhal_term<'a> {
        ffi::gamhal_term {
            name: self.name.as_ptr(),
            dense: self.dense.as_ref(),
            marginals: marginals.as_ptr(),
            marginal_count: ffi::length(marginals),
            multiplier: self.multiplier.as_ref(),
            reflector: self.reflector.as_ref(),
            constraint: self.constraint.as_ref(),
            ..Default::default()
        }
    }
}

/// Runs `body` on the C form of the terms, all of whose pointers are valid meanwhile.
pub(crate) fn with_c_terms<R>(
    on: &Context,
    terms: &[Term],
    body: impl FnOnce(&[ffi::gamhal_term]) -> Result<R>,
) -> Result<R> {
    let views: Vec<_> = terms.iter().map(|term| term.views(on)).collect::<Result<_>>()?;
    let marginals: Vec<_> =
        views.iter().zip(terms).map(|(views, term)| views.c_marginals(term)).collect::<Result<_>>()?;
    body(&views.iter().zip(&marginals).map(|(views, marginals)| views.c_term(marginals)).collect::<Vec<_>>())
}
