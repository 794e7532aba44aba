//! Owned matrices on the host.

use std::alloc;
use std::ops::{Index, IndexMut};

use crate::element::Plain;
use crate::{Element, Error, ErrorCode, Layout, Result, View, ViewMut};

/// As many zeros as the product of `sizes`. A view with zero strides can ask for more than there is, which must be an
/// error and not the abort of `vec!`.
pub(crate) fn zeroed<T: Plain>(sizes: &[usize]) -> Result<Vec<T>> {
    if sizes.contains(&0) {
        return Ok(Vec::new());
    }
    let no_room = || Error::new(ErrorCode::OutOfMemory, format!("out of memory: an array of {sizes:?} on the host"));
    let length = sizes.iter().try_fold(1_usize, |product, &size| product.checked_mul(size)).ok_or_else(no_room)?;
    let bytes = alloc::Layout::array::<T>(length).map_err(|_| no_room())?;
    // SAFETY: neither the length nor the size of a `Plain` is zero.
    let data = unsafe { alloc::alloc_zeroed(bytes) };
    if data.is_null() {
        return Err(no_room());
    }
    // SAFETY: the global allocator gave this array, and zeros are a value of a `Plain`.
    Ok(unsafe { Vec::from_raw_parts(data.cast(), length, length) })
}

/// One matrix or a batch on the host, column-major with no padding. Index it by `(i, j)` or `(i, j, member)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T = f64> {
    elements: Vec<T>,
    layout: Layout,
}

impl<T: Element> Matrix<T> {
    /// `batch` members of zeros.
    pub fn zeros(rows: usize, cols: usize, batch: usize) -> Result<Self> {
        let (elements, layout) = (zeroed(&[rows, cols, batch])?, Layout::dense(rows, cols, batch));
        layout.span::<T>()?;
        Ok(Self { elements, layout })
    }

    /// One matrix whose element (i, j) is `element(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, mut element: impl FnMut(usize, usize) -> T) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols, 1)?;
        for (position, value) in matrix.elements.iter_mut().enumerate() {
            *value = element(position % rows, position / rows);
        }
        Ok(matrix)
    }

    pub(crate) fn shaped_as(layout: Layout) -> Result<Self> {
        Self::zeros(layout.rows(), layout.cols(), layout.batch())
    }

    /// Room for the X of A X = B.
    pub(crate) fn solution_of(a: Layout, b: Layout) -> Result<Self> {
        Self::zeros(a.cols(), b.cols(), b.batch())
    }

    /// The shape and the strides.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Every element, column by column and member by member.
    pub fn as_slice(&self) -> &[T] {
        &self.elements
    }

    /// The same, to write.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.elements
    }

    /// The same, with no copy.
    pub fn into_vec(self) -> Vec<T> {
        self.elements
    }

    /// The matrix as an input.
    pub fn view(&self) -> View<'_, T> {
        View::new(&self.elements, self.layout).expect("a matrix holds its layout")
    }

    /// The matrix as an output.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(&mut self.elements, self.layout).expect("a matrix holds its layout")
    }

    #[track_caller]
    fn position(&self, (i, j, k): (usize, usize, usize)) -> usize {
        let layout = self.layout;
        assert!(i < layout.rows() && j < layout.cols() && k < layout.batch(), "({i}, {j}, {k}) lies outside {layout}");
        i + layout.rows() * (j + layout.cols() * k)
    }
}

impl<T: Element> Index<(usize, usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, at: (usize, usize, usize)) -> &T {
        &self.elements[self.position(at)]
    }
}

impl<T: Element> IndexMut<(usize, usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, at: (usize, usize, usize)) -> &mut T {
        let position = self.position(at);
        &mut self.elements[position]
    }
}

impl<T: Element> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self[(i, j, 0)]
    }
}

impl<T: Element> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self[(i, j, 0)]
    }
}
