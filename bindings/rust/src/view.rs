//! Borrowed matrices, on the host or on a device.

use std::marker::PhantomData;

use crate::context::{Context, DeviceId};
use crate::{Device, Element, Error, Layout, Result, ffi};

/// What both views hold. Its layout has passed `Layout::span`. No reference is ever made from it, so the gaps between
/// its elements may belong to someone else.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raw<T> {
    data: *mut T,
    layout: Layout,
    /// `None` on the host.
    device: Option<DeviceId>,
}

// SAFETY: it is only an address. The view or matrix that holds it has the borrow or the ownership.
unsafe impl<T: Element> Send for Raw<T> {}
// SAFETY: likewise.
unsafe impl<T: Element> Sync for Raw<T> {}

impl<T: Element> Raw<T> {
    pub fn new(data: *mut T, layout: Layout, device: Option<DeviceId>) -> Result<Self> {
        layout.span::<T>()?;
        Ok(Self { data, layout, device })
    }

    fn within(first: *mut T, length: usize, layout: Layout) -> Result<Self> {
        let span = layout.span::<T>()?;
        if span.length > length {
            return Err(Error::invalid(format!("{layout} needs {} elements, but the slice has {length}", span.length)));
        }
        Ok(Self { data: first.wrapping_add(span.before), layout, device: None })
    }

    fn column(data: *mut T, length: usize) -> Self {
        Self { data, layout: Layout::col_major(length, 1), device: None }
    }

    fn part(self, corner: [usize; 3], sizes: [usize; 3]) -> Result<Self> {
        let (layout, offset) = self.layout.part(corner, sizes)?;
        Ok(Self { data: self.data.wrapping_offset(offset), layout, ..self })
    }

    /// The library cannot tell one Device's memory from another's, on which other work may be queued, and the
    /// reference would read a GPU's address on the host.
    fn to_c(self, name: &str, context: &Context) -> Result<ffi::gamhal_view> {
        if self.device.is_some_and(|device| device != context.id()) {
            return Err(Error::invalid(format!("{name} belongs to another Device")));
        }
        let ([rows, cols, batch], [row_stride, col_stride, batch_stride]) = self.layout.to_c();
        let space = if self.device.is_some() { ffi::GAMHAL_DEVICE } else { ffi::GAMHAL_HOST };
        let data = self.data.cast_const().cast();
        Ok(ffi::gamhal_view { data, r#type: T::TYPE, space, rows, cols, batch, row_stride, col_stride, batch_stride })
    }
}

/// An input: one matrix or a batch, borrowed from the host or from a device.
///
/// Calls take anything that converts to one: a reference to a [`Matrix`](crate::Matrix) or a
/// [`DeviceMatrix`](crate::DeviceMatrix), or to a slice, array or `Vec`, which is one column.
///
/// A view cannot outlive its memory:
///
/// ```compile_fail,E0505
/// let values = vec![4.0];
/// let view = gamhal::View::from(&values);
/// drop(values);
/// let _ = gamhal::Device::reference().unwrap().cholesky_logdet(view);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T = f64> {
    raw: Raw<T>,
    borrow: PhantomData<&'a [T]>,
}

/// An output: as [`View`], but borrowed exclusively. A call refuses one in which two elements coincide.
///
/// An output cannot also be an input. The calls that allow that in C++ have an `_in_place` form.
///
/// ```compile_fail,E0502
/// fn solve(plan: &mut gamhal::CholeskyPlan, mut b: Vec<f64>) -> gamhal::Result<()> {
///     plan.solve(&b, &mut b)
/// }
/// ```
#[derive(Debug)]
pub struct ViewMut<'a, T = f64> {
    raw: Raw<T>,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! common_methods {
    () => {
        /// # Safety
        /// The elements must be borrowed for the view's lifetime, in its way.
        pub(crate) unsafe fn from_raw(raw: Raw<T>) -> Self {
            Self { raw, borrow: PhantomData }
        }

        /// The shape and the strides.
        pub fn layout(&self) -> Layout {
            self.raw.layout
        }

        /// The transpose of each member.
        #[must_use]
        pub fn transposed(self) -> Self {
            Self { raw: Raw { layout: self.raw.layout.transposed(), ..self.raw }, ..self }
        }

        /// The `rows` × `cols` block whose corner is (i, j), in every member. It must lie inside the view.
        pub fn block(self, i: usize, j: usize, rows: usize, cols: usize) -> Result<Self> {
            Ok(Self { raw: self.raw.part([i, j, 0], [rows, cols, self.raw.layout.batch()])?, ..self })
        }

        /// `count` members, from member `first` on. They must lie inside the view.
        pub fn members(self, first: usize, count: usize) -> Result<Self> {
            let layout = self.raw.layout;
            Ok(Self { raw: self.raw.part([0, 0, first], [layout.rows(), layout.cols(), count])?, ..self })
        }

        /// The leading elements of one column of adjacent ones, in another layout, as [`View::new`] takes a slice.
        pub fn reshaped(self, layout: Layout) -> Result<Self> {
            let own = self.raw.layout;
            if own.cols() != 1 || own.batch() != 1 || (own.rows() > 1 && own.strides()[0] != 1) {
                return Err(Error::invalid(format!("{own} is not one column of adjacent elements")));
            }
            Ok(Self { raw: Raw { device: self.raw.device, ..Raw::within(self.raw.data, own.rows(), layout)? }, ..self })
        }
    };
}

impl<'a, T: Element> View<'a, T> {
    /// Borrows a slice, which must hold every element of the layout. The element with the lowest address is the
    /// slice's first, also where strides are negative.
    ///
    /// ```
    /// use gamhal::{Layout, View};
    ///
    /// let padded = [1.0, 2.0, 0.0, 3.0, 4.0];
    /// assert!(View::new(&padded, Layout::strided(2, 2, 1, 3)).is_ok());
    /// assert!(View::new(&padded, Layout::col_major(3, 2)).is_err());
    /// ```
    pub fn new(elements: &'a [T], layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::within(elements.as_ptr().cast_mut(), elements.len(), layout)?, borrow: PhantomData })
    }

    /// Borrows host memory, given the address of element (0, 0) of member 0.
    ///
    /// # Safety
    /// The layout's elements must be initialized and lie in one allocation, and nothing may write or free them during
    /// `'a`. The memory between them is not touched.
    pub unsafe fn from_raw_parts(data: *const T, layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::new(data.cast_mut(), layout, None)?, borrow: PhantomData })
    }

    /// Borrows device memory that another library owns, for calls on `device` and its plans. On the reference, device
    /// memory is ordinary memory.
    ///
    /// # Safety
    /// The layout's elements must be memory that `device` can read. Other work that writes them must come before, on
    /// [`Device::stream`] or by having ended. A call may only queue its work, so they must stay allocated and
    /// unchanged until that has ended too, which may be **after `'a`**: use the same stream, or call
    /// [`Device::synchronize`].
    pub unsafe fn from_device_ptr(device: &Device, data: *const T, layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::new(data.cast_mut(), layout, Some(device.context().id()))?, borrow: PhantomData })
    }

    /// The address of element (0, 0) of member 0, which may be on the device.
    pub fn as_ptr(&self) -> *const T {
        self.raw.data
    }

    common_methods!();

    pub(crate) fn to_c(self, name: &str, context: &Context) -> Result<ffi::Input<'a>> {
        // SAFETY: the view has the borrow, and is on the host or on this device.
        self.raw.to_c(name, context).map(|view| unsafe { ffi::Input::new(view) })
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// As [`View::new`].
    pub fn new(elements: &'a mut [T], layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::within(elements.as_mut_ptr(), elements.len(), layout)?, borrow: PhantomData })
    }

    /// As [`View::from_raw_parts`].
    ///
    /// # Safety
    /// As there, but the elements must be writable, and nothing else may read them either.
    pub unsafe fn from_raw_parts(data: *mut T, layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::new(data, layout, None)?, borrow: PhantomData })
    }

    /// As [`View::from_device_ptr`].
    ///
    /// # Safety
    /// As there, but the elements must be writable, and nothing else may read them either until the work has ended.
    pub unsafe fn from_device_ptr(device: &Device, data: *mut T, layout: Layout) -> Result<Self> {
        Ok(Self { raw: Raw::new(data, layout, Some(device.context().id()))?, borrow: PhantomData })
    }

    /// The address of element (0, 0) of member 0, which may be on the device.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.raw.data
    }

    /// The same elements as an input.
    pub fn view(&self) -> View<'_, T> {
        View { raw: self.raw, borrow: PhantomData }
    }

    /// The same elements for a shorter time, so that this view can be used again.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut { raw: self.raw, borrow: PhantomData }
    }

    common_methods!();

    pub(crate) fn into_c(self, name: &str, context: &Context) -> Result<ffi::Output<'a>> {
        // SAFETY: the view has the exclusive borrow, and is on the host or on this device.
        self.raw.to_c(name, context).map(|view| unsafe { ffi::Output::new(view) })
    }
}

macro_rules! columns {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<'a, T: Element, $($generics)*> From<&'a $container> for View<'a, T> {
            fn from(column: &'a $container) -> Self {
                Self { raw: Raw::column(column.as_ptr().cast_mut(), column.len()), borrow: PhantomData }
            }
        }

        impl<'a, T: Element, $($generics)*> From<&'a mut $container> for ViewMut<'a, T> {
            fn from(column: &'a mut $container) -> Self {
                Self { raw: Raw::column(column.as_mut_ptr(), column.len()), borrow: PhantomData }
            }
        }
    )*};
}

columns!([] [T], [] Vec<T>, [const N: usize] [T; N]);

/// Lets references to a type with `view` and `view_mut` stand for those views.
macro_rules! borrows_as_view {
    ($owner:ty) => {
        impl<'a, T: $crate::Element> From<&'a $owner> for $crate::View<'a, T> {
            fn from(owner: &'a $owner) -> Self {
                owner.view()
            }
        }

        impl<'a, T: $crate::Element> From<&'a mut $owner> for $crate::ViewMut<'a, T> {
            fn from(owner: &'a mut $owner) -> Self {
                owner.view_mut()
            }
        }
    };
}

borrows_as_view!(ViewMut<'_, T>);
borrows_as_view!(crate::Matrix<T>);
borrows_as_view!(crate::DeviceMatrix<T>);
