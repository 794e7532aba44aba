//! Macros that declare C items, and in a test build also list what they assume as C constant expressions.

macro_rules! constants {
    ($($type:ty { $($name:ident = $value:literal,)* })*) => {
        $($(pub const $name: $type = $value;)*)*

        #[cfg(test)]
        pub(super) fn claims() -> Vec<String> {
            vec![$($(format!("{} == {}", stringify!($name), $name),)*)*]
        }
    };
}

/// `Default` gives zeros, with `size` set in a struct that is marked `sized`.
macro_rules! structs {
    ($($kind:ident $name:ident $(<$life:lifetime>)? { $($field:ident: $type:ty,)* })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name $(<$life>)? {
                $(pub $field: $type,)*
            }

            impl $(<$life>)? Default for $name $(<$life>)? {
                fn default() -> Self {
                    // SAFETY: the fields are numbers, raw pointers, and optional references or functions.
                    structs!(@$kind unsafe { std::mem::zeroed() })
                }
            }

            #[cfg(test)]
            impl $(<$life>)? super::header::CType for $name $(<$life>)? {
                fn spelling() -> String {
                    stringify!($name).into()
                }

                fn claims() -> Vec<String> {
                    use super::header::{field, whole};
                    use std::mem::offset_of;
                    vec![whole::<Self>(), $(field::<Self, $type>(stringify!($field), offset_of!(Self, $field)),)*]
                }
            }
        )*

        #[cfg(test)]
        pub(super) fn claims() -> Vec<String> {
            [$(<$name as super::header::CType>::claims(),)*].concat()
        }
    };
    (@plain $zeros:expr) => { $zeros };
    (@sized $zeros:expr) => { Self { size: size_of::<Self>().try_into().expect("a struct is small"), ..$zeros } };
}

macro_rules! functions {
    ($($(#[$attribute:meta])* $safety:ident fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty;)*) => {
        unsafe extern "C" {
            $($(#[$attribute])* pub $safety fn $name($($argument: $type),*) -> $result;)*
        }

        #[cfg(test)]
        pub(super) fn claims() -> Vec<String> {
            use super::header::{CType, function};
            vec![$(function::<$result>(stringify!($name), &[$(<$type>::spelling()),*]),)*]
        }
    };
}
