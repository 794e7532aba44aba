//! Turning covariates into the indices that a Design takes.

use std::ptr;

use crate::context::Handle;
use crate::options::nonzero_index;
use crate::{Device, DeviceMatrix, Result, View, ffi};

/// Options of [`Device::bin`].
#[derive(Clone, Copy, Debug, Default)]
pub struct BinOptions {
    bins: Option<usize>,
}

impl BinOptions {
    setters! {
        /// The most values that a column is rounded to; at least 2. By default, mgcv's: 1000 for one column, 100 for
        /// each of two, and 25 for each of more.
        bins: usize,
    }
}

/// Row i of the input is row `indices[i]` of `values`, after any rounding.
#[derive(Debug)]
#[non_exhaustive]
pub struct Binned {
    /// m × d: distinct rows in rising order, each of which occurs.
    pub values: DeviceMatrix,
    /// n × 1.
    pub indices: DeviceMatrix<i32>,
    /// Whether the columns were rounded.
    pub rounded: bool,
}

impl Device {
    /// Finds the distinct rows of `columns`, n × d, on the host or on the device. If there are more than binsᵈ, each
    /// column is first rounded to `bins` evenly spaced values from its least to its greatest. Waits.
    pub fn bin<'a>(&self, columns: impl Into<View<'a>>, options: BinOptions) -> Result<Binned> {
        let on = self.context();
        let columns = on.input("columns", columns)?;
        let options = ffi::gamhal_bin_options { bins: nonzero_index("bins", options.bins)?, ..Default::default() };
        let (mut values, mut indices, mut rounded) = (ptr::null_mut(), ptr::null_mut(), 0);
        on.call(|device| ffi::gamhal_bin(device, &columns, &options, &mut values, &mut indices, &mut rounded))?;
        // SAFETY: the call has made both on this device.
        let (values, indices) = unsafe { (Handle::adopt(on, values), Handle::adopt(on, indices)) };
        Ok(Binned { values: DeviceMatrix::new(values)?, indices: DeviceMatrix::new(indices)?, rounded: rounded != 0 })
    }
}
