//! Owned matrices on a device, and copies to and from it.

use crate::context::Handle;
use crate::view::Raw;
use crate::{Device, Element, Layout, Matrix, Result, View, ViewMut, ffi};

/// One matrix or a batch in a device's memory, column-major with no padding.
///
/// Only the [`Device`] that made it, and that one's plans, accept it. It may be dropped while their work on it is
/// queued.
#[derive(Debug)]
pub struct DeviceMatrix<T = f64> {
    raw: Raw<T>,
    _buffer: Handle<ffi::gamhal_buffer>,
}

impl<T: Element> DeviceMatrix<T> {
    /// `batch` members of zeros, which are copied from the host.
    pub fn zeros(device: &Device, rows: usize, cols: usize, batch: usize) -> Result<Self> {
        device.upload(View::new(&[T::default()], Layout::strided(rows, cols, 0, 0).batched(batch, 0))?)
    }

    /// The buffer must hold elements of type `T`, and they must be written before the caller sees the matrix.
    pub(crate) fn new(buffer: Handle<ffi::gamhal_buffer>) -> Result<Self> {
        // SAFETY: a buffer has a view.
        let view = buffer.with(|buffer| unsafe { *ffi::gamhal_buffer_view(buffer) });
        assert_eq!(view.r#type, T::TYPE);
        let layout = Layout::dense(ffi::count(view.rows), ffi::count(view.cols), ffi::count(view.batch));
        Ok(Self { raw: Raw::new(view.data.cast_mut().cast(), layout, Some(buffer.context().id()))?, _buffer: buffer })
    }

    /// The shape and the strides.
    pub fn layout(&self) -> Layout {
        self.view().layout()
    }

    /// The matrix as an input.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the view borrows the buffer's owner.
        unsafe { View::from_raw(self.raw) }
    }

    /// The matrix as an output. For another library to write it, take [`ViewMut::as_mut_ptr`]; work on any stream but
    /// the device's must end before the matrix is used or dropped.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the view borrows the buffer's owner exclusively.
        unsafe { ViewMut::from_raw(self.raw) }
    }
}

impl Device {
    /// Copies a host view to a new matrix. `source` may be changed as soon as the call returns.
    pub fn upload<'a, T: Element>(&self, source: impl Into<View<'a, T>>) -> Result<DeviceMatrix<T>> {
        let source = source.into();
        let ([rows, cols, batch], _) = source.layout().to_c();
        let buffer =
            Handle::create(self, |device, out| ffi::gamhal_buffer_create(device, T::TYPE, rows, cols, batch, out))?;
        let mut target = DeviceMatrix::new(buffer)?;
        self.upload_into(source, &mut target)?;
        Ok(target)
    }

    /// The same, into a device view of the same shape.
    pub fn upload_into<'a, T: Element>(
        &self,
        source: impl Into<View<'a, T>>,
        target: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let on = self.context();
        let (source, target) = (on.input("source", source)?, on.output("target", target)?);
        on.call(|device| ffi::gamhal_upload(device, &source, &target))
    }

    /// Copies a device view to a new matrix, after the work already queued, and waits. It is no `check` of that work.
    pub fn download<'a, T: Element>(&self, source: impl Into<View<'a, T>>) -> Result<Matrix<T>> {
        let source = source.into();
        let mut target = Matrix::shaped_as(source.layout())?;
        self.download_into(source, &mut target)?;
        Ok(target)
    }

    /// The same, into a host view of the same shape.
    pub fn download_into<'a, T: Element>(
        &self,
        source: impl Into<View<'a, T>>,
        target: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let on = self.context();
        let (source, target) = (on.input("source", source)?, on.output("target", target)?);
        on.call(|device| ffi::gamhal_download(device, &source, &target))
    }
}
