//! The error of a call, and the outcome of one member of a batch.

use std::fmt;

use crate::ffi;
use crate::matrix::zeroed;

/// A value, or the [`Error`] of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

c_enum! {
    /// The kind of a failure. After any but `DeviceLost`, the device and its plans still work.
    ErrorCode {
        /// A shape, stride or option is wrong, or calls came in the wrong order.
        InvalidArgument = GAMHAL_INVALID_ARGUMENT,
        /// The input holds NaN or infinity, or the result overflows.
        NotFinite = GAMHAL_NOT_FINITE,
        /// A Cholesky pivot is not positive.
        NotPositiveDefinite = GAMHAL_NOT_POSITIVE_DEFINITE,
        /// A column depends on the ones before it.
        RankDeficient = GAMHAL_RANK_DEFICIENT,
        /// An iteration missed its tolerance, or a fit was cancelled.
        NotConverged = GAMHAL_NOT_CONVERGED,
        /// On the device or on the host.
        OutOfMemory = GAMHAL_OUT_OF_MEMORY,
        /// The library was built without CUDA, or there is no driver or no such device.
        DeviceUnavailable = GAMHAL_DEVICE_UNAVAILABLE,
        /// CUDA cannot be used again in this process.
        DeviceLost = GAMHAL_DEVICE_LOST,
        /// Any other failure of CUDA or its libraries.
        BackendFailure = GAMHAL_BACKEND_FAILURE,
    } other
}

/// Why a call failed. It displays as one line for a person, which counts from 1 and says so. Its methods count from 0.
///
/// ```
/// use gamhal::{Device, ErrorCode, Layout, View};
///
/// let indefinite = View::new(&[1.0, 2.0, 2.0, 1.0], Layout::col_major(2, 2))?;
/// let error = Device::reference()?.cholesky_logdet(indefinite).unwrap_err();
/// assert_eq!((error.code(), error.pivot()), (ErrorCode::NotPositiveDefinite, Some(1)));
/// # Ok::<(), gamhal::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: ErrorCode,
    message: String,
    member: Option<usize>,
    pivot: Option<usize>,
    call: Option<usize>,
    native: i64,
}

impl Error {
    /// The kind of the failure.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// The failing member of a batch.
    pub fn member(&self) -> Option<usize> {
        self.member
    }

    /// The first failing pivot or column.
    pub fn pivot(&self) -> Option<usize> {
        self.pivot
    }

    /// From a plan's check: which of the calls since the previous check failed.
    pub fn call(&self) -> Option<usize> {
        self.call
    }

    /// The status that CUDA or one of its libraries returned.
    pub fn native(&self) -> Option<i64> {
        (self.native != 0).then_some(self.native)
    }

    pub(crate) fn new(code: ErrorCode, message: String) -> Self {
        Self { code, message, member: None, pivot: None, call: None, native: 0 }
    }

    pub(crate) fn invalid(detail: impl fmt::Display) -> Self {
        Self::new(ErrorCode::InvalidArgument, format!("invalid argument: {detail}"))
    }

    pub(crate) fn with_hint(mut self, hint: &str) -> Self {
        self.message = format!("{}; {hint}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The outcome of the C call that this thread has just made.
pub(crate) fn checked(status: i32) -> Result<()> {
    if status == ffi::GAMHAL_OK {
        return Ok(());
    }
    // SAFETY: the message is never null, and lasts until this thread's next failure.
    let message = unsafe { ffi::string(ffi::gamhal_last_message()) };
    let mut fields = ffi::gamhal_error::default();
    ffi::gamhal_last_error(&mut fields);
    Err(Error {
        code: ErrorCode::from_c(status.into()),
        message,
        member: ffi::position(fields.member),
        pivot: ffi::position(fields.pivot),
        call: ffi::position(fields.call),
        native: fields.native,
    })
}

/// The outcome of one member of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberStatus {
    /// `None` for a sound member.
    pub code: Option<ErrorCode>,
    /// The first failing pivot or column.
    pub pivot: Option<usize>,
}

impl MemberStatus {
    /// Whether the member is sound.
    pub fn is_ok(&self) -> bool {
        self.code.is_none()
    }

    /// Runs `call` on room for `batch` statuses. Unless they are `wanted` it gets null, and its success is every
    /// member's.
    pub(crate) fn gather(
        batch: usize,
        wanted: bool,
        call: impl FnOnce(*mut ffi::gamhal_member_status) -> Result<()>,
    ) -> Result<Vec<Self>> {
        let mut all = zeroed::<ffi::gamhal_member_status>(&[batch])?;
        call(if wanted { all.as_mut_ptr() } else { std::ptr::null_mut() })?;
        let of = |status: ffi::gamhal_member_status| match status.code {
            0 => Self::default(),
            code => Self { code: Some(ErrorCode::from_c(code)), pivot: ffi::position(status.pivot) },
        };
        Ok(all.into_iter().map(of).collect())
    }
}
