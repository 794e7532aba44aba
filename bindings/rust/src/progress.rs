//! Calling the caller's closure from inside a fit.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::MutexGuard;

use crate::context::Context;
use crate::ffi;

/// Where a fit's search has got to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitProgress {
    /// From 0.
    pub iteration: usize,
    /// The REML score.
    pub score: f64,
    /// What is left of the score's steepest slope; the search ends near 1e-5.
    pub gradient: f64,
}

pub(crate) struct Progress<'a>(pub Box<dyn FnMut(FitProgress) -> bool + 'a>);

impl fmt::Debug for Progress<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Progress")
    }
}

struct Relay<'a, 'b> {
    progress: Option<&'a mut Progress<'b>>,
    context: &'a Context,
    turn: Option<MutexGuard<'a, ()>>,
    panic: Option<Box<dyn Any + Send>>,
}

/// # Safety
/// `relay` must be the `Relay` of the running fit, and the call must come on that fit's thread.
unsafe extern "C" fn report(relay: *mut c_void, now: *const ffi::gamhal_fit_progress) -> i32 {
    // SAFETY: by this function's contract; and the library's struct has at least the fields that this crate knows.
    let (relay, now) = unsafe { (&mut *relay.cast::<Relay>(), *now) };
    let (Some(progress), None) = (&mut relay.progress, &relay.panic) else { return relay.panic.is_some().into() };
    // The closure may use or drop anything of this device but the Design. The fit is between two calls meanwhile.
    relay.turn = None;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        progress.0(FitProgress { iteration: ffi::count(now.iteration), score: now.score, gradient: now.gradient })
    }));
    relay.turn = Some(relay.context.lock());
    match outcome {
        Ok(go_on) => (!go_on).into(),
        Err(panic) => {
            relay.panic = Some(panic);
            1
        }
    }
}

/// Runs `fit` under the context's lock, with a C callback and its argument. If the closure panics, the fit is
/// cancelled, what it returned is dropped, and the panic goes on from here.
pub(crate) fn with_progress<R>(
    context: &Context,
    progress: Option<&mut Progress>,
    fit: impl FnOnce(ffi::ProgressCallback, *mut c_void) -> R,
) -> R {
    let mut relay = Relay { progress, context, turn: Some(context.lock()), panic: None };
    let outcome = fit(report, (&raw mut relay).cast());
    relay.turn = None;
    if let Some(panic) = relay.panic {
        panic::resume_unwind(panic);
    }
    outcome
}
