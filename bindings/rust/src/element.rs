//! The types that a matrix can hold.

use std::fmt::Debug;

use crate::ffi;

/// A type of which every bit pattern is a value. Nothing outside the crate can name it, which seals [`Element`].
///
/// # Safety
/// The type must be such, and not of size zero.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it is a number, or a struct of numbers.
        unsafe impl Plain for $type {}
    )*};
}

plain!(f64, f32, i32, i64, ffi::gamhal_member_status);

/// `f64`, `f32`, or for the indices of a [`Design`](crate::Design), `i32`.
pub trait Element: Plain + Default + Debug + Send + Sync + 'static {
    #[doc(hidden)]
    const TYPE: i32;
}

impl Element for f64 {
    const TYPE: i32 = ffi::GAMHAL_F64;
}

impl Element for f32 {
    const TYPE: i32 = ffi::GAMHAL_F32;
}

impl Element for i32 {
    const TYPE: i32 = ffi::GAMHAL_I32;
}

/// `f64` or `f32`.
pub trait Real: Element {}

impl Real for f64 {}
impl Real for f32 {}
