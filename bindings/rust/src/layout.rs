//! Shapes and strides, and the arithmetic that keeps a view inside its memory.

use std::fmt;

use crate::{Error, Result};

/// The shape and the strides of one matrix or a batch. Element (i, j) of member k lies
/// `i * row_stride + j * col_stride + k * batch_stride` elements after element (0, 0) of member 0.
///
/// On the host, strides may be negative, and those of an input may be zero. On the device a matrix is column-major or
/// row-major, with any padding. The stride of an axis of size 1 means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    sizes: [usize; 3],
    strides: [isize; 3],
}

/// The elements that a layout reaches, from the lowest address to the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    /// How many of them lie before element (0, 0, 0).
    pub before: usize,
    pub length: usize,
}

impl Layout {
    /// Column after column, as in faer, nalgebra and Fortran.
    pub const fn col_major(rows: usize, cols: usize) -> Self {
        // A size that wraps here is refused by `span`.
        Self::strided(rows, cols, 1, rows.cast_signed())
    }

    /// Row after row, as in ndarray and C.
    pub const fn row_major(rows: usize, cols: usize) -> Self {
        Self::strided(rows, cols, cols.cast_signed(), 1)
    }

    /// One matrix with any strides.
    pub const fn strided(rows: usize, cols: usize, row_stride: isize, col_stride: isize) -> Self {
        Self { sizes: [rows, cols, 1], strides: [row_stride, col_stride, 0] }
    }

    /// `count` matrices laid out like this one, `stride` elements apart.
    #[must_use]
    pub const fn batched(mut self, count: usize, stride: isize) -> Self {
        self.sizes[2] = count;
        self.strides[2] = stride;
        self
    }

    /// The rows of each member.
    pub const fn rows(&self) -> usize {
        self.sizes[0]
    }

    /// The columns of each member.
    pub const fn cols(&self) -> usize {
        self.sizes[1]
    }

    /// The number of members.
    pub const fn batch(&self) -> usize {
        self.sizes[2]
    }

    /// The row, column and batch strides.
    pub const fn strides(&self) -> [isize; 3] {
        self.strides
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.sizes.contains(&0)
    }

    /// Column-major members, one after another.
    pub(crate) fn dense(rows: usize, cols: usize, batch: usize) -> Self {
        Self::col_major(rows, cols).batched(batch, isize::try_from(rows.saturating_mul(cols)).unwrap_or(isize::MAX))
    }

    pub(crate) fn transposed(mut self) -> Self {
        self.sizes.swap(0, 1);
        self.strides.swap(0, 1);
        self
    }

    /// Succeeds only if each size, and the span's bytes, fit an `isize`.
    pub(crate) fn span<T>(&self) -> Result<Span> {
        let too_large = || Error::invalid(format!("{self} reaches beyond any memory"));
        if self.sizes.iter().any(|&size| isize::try_from(size).is_err()) {
            return Err(too_large());
        }
        if self.is_empty() {
            return Ok(Span { before: 0, length: 0 });
        }
        let mut span = Span { before: 0, length: 1 };
        for (size, stride) in self.sizes.into_iter().zip(self.strides) {
            let reach = (size - 1).checked_mul(stride.unsigned_abs()).ok_or_else(too_large)?;
            span.length = span.length.checked_add(reach).ok_or_else(too_large)?;
            span.before += if stride < 0 { reach } else { 0 };
        }
        std::alloc::Layout::array::<T>(span.length).map_err(|_| too_large())?;
        Ok(span)
    }

    /// The part of these `sizes` at `corner`, and its offset. `span` must have accepted `self`.
    pub(crate) fn part(&self, corner: [usize; 3], sizes: [usize; 3]) -> Result<(Self, isize)> {
        if (0..3).any(|axis| corner[axis].checked_add(sizes[axis]).is_none_or(|end| end > self.sizes[axis])) {
            return Err(Error::invalid(format!("a part of sizes {sizes:?} at {corner:?} lies outside {self}")));
        }
        let part = Self { sizes, ..*self };
        let offset = (0..3).map(|axis| corner[axis].cast_signed() * self.strides[axis]);
        Ok((part, if part.is_empty() { 0 } else { offset.sum() }))
    }

    /// The sizes and strides for the library. A stride that means nothing may be anything here, so it becomes 1.
    pub(crate) fn to_c(self) -> ([i64; 3], [i64; 3]) {
        let stride = |axis: usize| if self.sizes[axis] == 1 || self.is_empty() { 1 } else { self.strides[axis] as i64 };
        (self.sizes.map(|size| size.cast_signed() as i64), [0, 1, 2].map(stride))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, cols, batch], [row_stride, col_stride, batch_stride]) = (self.sizes, self.strides);
        if batch == 1 {
            write!(formatter, "{rows} x {cols} (strides {row_stride}, {col_stride})")
        } else {
            write!(
                formatter,
                "a batch of {batch} of {rows} x {cols} (strides {row_stride}, {col_stride}, {batch_stride})"
            )
        }
    }
}
