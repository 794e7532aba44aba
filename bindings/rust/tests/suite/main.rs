//! The crate from outside, on the device that `GAMHAL_TEST_DEVICE` names, or else on the reference. One program, since
//! each would take longer to link than to run.

mod cholesky;
mod cuda;
mod design;
mod devices;
mod fit;
mod fitting;
mod qr;
mod support;
mod views;
