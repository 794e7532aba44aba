//! Test matrices, and plain loops that judge the results.

use std::fmt::Debug;

use gamhal::{Device, Error, ErrorCode, Matrix};

pub type Outcome = gamhal::Result<()>;

pub fn device() -> Device {
    Device::open(&std::env::var("GAMHAL_TEST_DEVICE").unwrap_or_else(|_| "reference".into())).unwrap()
}

/// A linear congruential generator, from its seed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.0 >> 33).unwrap() % end
    }

    /// In (−1, 1).
    pub fn real(&mut self) -> f64 {
        (f64::from(self.below(1 << 30)) + 0.5) / f64::from(1 << 29) - 1.0
    }

    pub fn matrix(&mut self, rows: usize, cols: usize) -> Matrix {
        matrix(rows, cols, |_, _| self.real())
    }

    /// With eigenvalues of at least 1.
    pub fn spd(&mut self, n: usize) -> Matrix {
        let root = self.matrix(n, n);
        sum(&product(&root, &transposed(&root)), 1.0, &identity(n))
    }
}

pub fn matrix(rows: usize, cols: usize, element: impl FnMut(usize, usize) -> f64) -> Matrix {
    Matrix::from_fn(rows, cols, element).unwrap()
}

pub fn zeros(rows: usize, cols: usize) -> Matrix {
    Matrix::zeros(rows, cols, 1).unwrap()
}

pub fn identity(n: usize) -> Matrix {
    matrix(n, n, |i, j| f64::from(i == j))
}

pub fn diagonal(values: &[f64]) -> Matrix {
    matrix(values.len(), values.len(), |i, j| if i == j { values[i] } else { 0.0 })
}

pub fn diagonal_of(a: &Matrix) -> Vec<f64> {
    (0..a.layout().rows()).map(|i| a[(i, i)]).collect()
}

pub fn transposed(a: &Matrix) -> Matrix {
    matrix(a.layout().cols(), a.layout().rows(), |i, j| a[(j, i)])
}

pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    assert_eq!(a.layout().cols(), b.layout().rows());
    matrix(a.layout().rows(), b.layout().cols(), |i, j| (0..b.layout().rows()).map(|k| a[(i, k)] * b[(k, j)]).sum())
}

/// Aᵀ M B.
pub fn sandwich(a: &Matrix, m: &Matrix, b: &Matrix) -> Matrix {
    product(&transposed(a), &product(m, b))
}

/// A + β B.
pub fn sum(a: &Matrix, beta: f64, b: &Matrix) -> Matrix {
    matrix(a.layout().rows(), a.layout().cols(), |i, j| a[(i, j)] + beta * b[(i, j)])
}

#[track_caller]
pub fn assert_within<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (k, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let found = found.into();
        assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "[{k}] is {found}, not {expected}");
    }
}

/// For small, well-conditioned problems in fp64.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64]) {
    assert_within(found, expected, 1e-12);
}

#[track_caller]
pub fn assert_same(found: &Matrix, expected: &Matrix) {
    assert_eq!(found.layout(), expected.layout());
    assert_near(found.as_slice(), expected.as_slice());
}

#[track_caller]
pub fn failure(outcome: gamhal::Result<impl Debug>, code: ErrorCode) -> Error {
    let error = outcome.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    error
}

/// That the outcome is `InvalidArgument`, with these words in its message.
#[track_caller]
pub fn assert_refused(outcome: gamhal::Result<impl Debug>, words: &str) {
    let message = failure(outcome, ErrorCode::InvalidArgument).to_string();
    assert!(message.contains(words), "{message}");
}
