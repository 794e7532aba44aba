//! GPU solvers for GAM and REML fitting: a safe layer on the C ABI of an installed gamhal.
//!
//! ```
//! use gamhal::{Device, Layout, View};
//!
//! let device = Device::reference()?; // or Device::cuda(0)?
//! let hessian = View::new(&[4.0, 2.0, 2.0, 10.0], Layout::col_major(2, 2))?;
//! let (x, logdet) = device.cholesky_solve(hessian, &[6.0, 12.0])?;
//! assert_eq!(x.as_slice(), [1.0, 1.0]);
//! assert!((logdet - 36_f64.ln()).abs() < 1e-14);
//! # Ok::<(), gamhal::Error>(())
//! ```
//!
//! Each call has the name and the contract of the C++ call. Positions count from 0.
//!
//! - The methods of [`Device`] take host views, wait, and return owned results.
//! - A plan, such as [`CholeskyPlan`], is for loops. Each of its views may be on the host, from where it is copied, or
//!   on the device, where it is used as it is.
//! - [`fit`](fit()) is a whole REML fit on a [`Design`].
//!
//! # Queued work
//!
//! A plan that has a `check` method only queues its work when all of a call's outputs are on the device. It then
//! reports wrong arguments at once, and leaves numerical failures to `check`. A call with an output on the host waits
//! and ends with that check, so it may report the failure of an earlier call. Either way, no call uses host memory
//! after it has returned.
//!
//! # Threads
//!
//! Devices, plans and device matrices are `Send` and not `Sync`, and may be dropped in any order. Those of one
//! [`Device`] share a lock and a stream, so for work in parallel give each thread a Device of its own.
//!
//! ```compile_fail,E0277
//! fn share(_: &impl Sync) {}
//! share(&gamhal::Device::reference().unwrap());
//! ```

#[macro_use]
mod options;

mod algebra;
mod bin;
mod cholesky;
mod cholesky_plan;
mod context;
mod design;
mod device;
mod device_matrix;
mod element;
mod error;
mod family;
mod family_spec;
mod ffi;
mod fit;
mod fitted;
mod indefinite;
mod layout;
mod matrix;
mod model_matrix;
mod penalty;
mod pivoted_qr;
mod progress;
mod qr;
mod refinement;
mod symmetric_eigen;
mod term;
mod view;

pub use algebra::{AlgebraPlan, Combination, ProductOptions};
pub use bin::{BinOptions, Binned};
pub use cholesky::{BatchedCholesky, BatchedCholeskySolution};
pub use cholesky_plan::{CholeskyOptions, CholeskyPlan};
pub use design::{Design, DesignOptions, TermColumns};
pub use device::{CudaOptions, Device, Kernels, cuda_device_count, version};
pub use device_matrix::DeviceMatrix;
pub use element::{Element, Real};
pub use error::{Error, ErrorCode, MemberStatus, Result};
pub use family::{FamilyInput, FamilyOutput, FamilyPlan, Information};
pub use family_spec::{Distribution, FamilySpec, Link};
pub use fit::{FitOptions, Method, Observations, Penalty, fit};
pub use fitted::{Fit, FitWarning, PredictOptions, WarningKind, predict};
pub use indefinite::{
    DampedCholeskyPlan, DampedFactor, DampingOptions, PivotedCholeskyPlan, Pivoting, PivotingOptions,
};
pub use layout::Layout;
pub use matrix::Matrix;
pub use model_matrix::{GramArguments, ModelMatrixPlan};
pub use options::{Accuracy, BatchOptions, Transpose};
pub use penalty::{PenaltyBlock, PenaltyPlan};
pub use pivoted_qr::{
    ColumnPivoting, PivotedLeastSquaresOptions, PivotedQrOptions, PivotedQrPlan, PivotedSolution, SolutionKind,
};
pub use progress::FitProgress;
pub use qr::{BatchedQr, LeastSquaresSolution, QrOptions, QrPlan};
pub use refinement::{FallbackReason, RefinementOptions, RefinementPlan, RefinementReport, RefinementRoute};
pub use symmetric_eigen::{SymmetricEigen, SymmetricEigenOptions, SymmetricEigenPlan};
pub use term::{Marginal, Term};
pub use view::{View, ViewMut};

/// Makes the manual's examples doc tests.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
