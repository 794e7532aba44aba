//! The declarations of `gamhal.h`, under its names. The test in `header.rs` has a C compiler hold them to the header.
#![allow(non_camel_case_types)]

#[macro_use]
mod declare;
mod constants;
mod functions;
#[cfg(test)]
mod header;
mod structs;

use std::ffi::{CStr, CString, c_char};
use std::marker::{PhantomData, PhantomPinned};

pub use constants::*;
pub use functions::*;
pub use structs::*;

use crate::{Error, Result};

macro_rules! opaque {
    ($($name:ident),*) => {$(
        /// A reference to it exists only while its device's lock is held.
        #[repr(C)]
        pub struct $name([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);

        #[cfg(test)]
        impl header::CType for $name {
            fn spelling() -> String {
                stringify!($name).into()
            }
        }
    )*};
}

opaque!(gamhal_device, gamhal_buffer, gamhal_plan, gamhal_fitted);

/// A view that the device at hand may read for `'a`. The declarations take these, which is what makes them safe.
#[repr(transparent)]
pub struct Input<'a>(gamhal_view, PhantomData<&'a ()>);

/// A view that the device at hand may read and write for `'a`, and that nothing else uses.
#[repr(transparent)]
pub struct Output<'a>(gamhal_view, PhantomData<&'a mut ()>);

impl Input<'_> {
    /// # Safety
    /// The view must be what this type stands for.
    pub unsafe fn new(view: gamhal_view) -> Self {
        Self(view, PhantomData)
    }
}

impl Output<'_> {
    /// # Safety
    /// The view must be what this type stands for.
    pub unsafe fn new(view: gamhal_view) -> Self {
        Self(view, PhantomData)
    }

    /// For a call that works in place. The others refuse an output that overlaps an input.
    pub fn as_input(&self) -> Input<'_> {
        Input(self.0, PhantomData)
    }
}

/// A size or a position, as the C ABI takes it.
pub fn index(name: &str, value: usize) -> Result<i64> {
    i64::try_from(value).map_err(|_| Error::invalid(format!("{name} is {value}, which is too large")))
}

pub fn indices(name: &str, values: &[usize]) -> Result<Vec<i64>> {
    values.iter().map(|&value| index(name, value)).collect()
}

pub fn length<T>(array: &[T]) -> i64 {
    array.len().cast_signed() as i64
}

pub fn c_string(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::invalid(format!("the name {name:?} holds a NUL")))
}

/// A position from the library, where -1 stands for none.
pub fn position(value: i64) -> Option<usize> {
    usize::try_from(value).ok()
}

/// A size from the library.
pub fn count(value: i64) -> usize {
    position(value).expect("gamhal gives no negative size")
}

/// # Safety
/// `text` must be a C string.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: by this function's contract.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// # Safety
/// `first` must point to `length` elements, unless there are none.
pub unsafe fn counts(first: *const i64, length: i64) -> Vec<usize> {
    // SAFETY: by this function's contract.
    (0..count(length)).map(|k| count(unsafe { *first.add(k) })).collect()
}
