//! Choices that several calls share, and the macros that give every options struct the same form.

use crate::{Error, Result, ffi};

/// Methods that each set the field of their name. A value is converted, so it can fill an `Option`.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: $type) -> Self {
            self.$field = $field.into();
            self
        }
    )*};
}

/// The same for fields that are optional views.
macro_rules! view_setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: impl Into<$type>) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}

/// An enum whose variants stand for constants of the header. With `other`, it is one that the library gives back, and
/// so has a variant for the values of later releases.
macro_rules! c_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $constant:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$doc])*
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl From<$name> for i64 {
            fn from(value: $name) -> i64 {
                match value {
                    $($name::$variant => ffi::$constant,)*
                }
            }
        }
    };
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $constant:ident,)* } other) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$doc])*
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            /// A value of a library that is newer than this crate.
            #[non_exhaustive]
            Other(i64),
        }

        impl $name {
            pub(crate) fn from_c(value: i64) -> Self {
                match value {
                    $(ffi::$constant => Self::$variant,)*
                    _ => Self::Other(value),
                }
            }
        }

        impl From<$name> for i64 {
            fn from(value: $name) -> i64 {
                match value {
                    $($name::$variant => ffi::$constant,)*
                    $name::Other(value) => value,
                }
            }
        }
    };
}

/// The C ABI reads a zero as "the default", so a zero that was asked for is refused here, or it would be ignored.
pub(crate) fn nonzero<T: Default + PartialEq>(name: &str, value: Option<T>) -> Result<T> {
    if value == Some(T::default()) {
        return Err(Error::invalid(format!("{name} is 0, but must be positive")));
    }
    Ok(value.unwrap_or_default())
}

/// The same for a count.
pub(crate) fn nonzero_index(name: &str, value: Option<usize>) -> Result<i64> {
    ffi::index(name, nonzero(name, value)?)
}

c_enum! {
    /// How accurate a factorization must be.
    #[derive(Default)]
    Accuracy {
        /// As accurate as LAPACK's algorithms in the same precision.
        #[default]
        Full = GAMHAL_ACCURACY_FULL,
        /// For `f32` only: may use one-pass tensor-core products.
        Fast = GAMHAL_ACCURACY_FAST,
    }
}

impl Accuracy {
    pub(crate) fn options(self) -> ffi::gamhal_batch_options {
        ffi::gamhal_batch_options { accuracy: self.into(), ..Default::default() }
    }
}

/// Whether a call applies a factor or its transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transpose {
    /// The factor itself.
    No = 0,
    /// Its transpose.
    Yes = 1,
}

/// Options of the methods of [`Device`](crate::Device) that take a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct BatchOptions {
    pub(crate) accuracy: Accuracy,
    pub(crate) partial: bool,
}

impl BatchOptions {
    setters! {
        /// By default, [`Accuracy::Full`].
        accuracy: Accuracy,
        /// By default one bad member fails the call, and the error names it. With `partial` the call succeeds, each
        /// member's status says whether it is sound, and the outputs of the bad ones are NaN.
        partial: bool,
    }
}
