//! The minimum of newton.c from Rust, behind a safe wrapper that returns `Result`.
//!
//!     rustc --edition 2021 newton.rs -L "$(pkg-config --variable=libdir gamhal)"
use std::ffi::{c_void, CStr};
use std::os::raw::c_char;
use std::ptr;

/// `gamhal_view`
#[repr(C)]
struct View {
    data: *const f64,
    element_type: i32,
    space: i32,
    shape: [i64; 3],
    strides: [i64; 3],
}

impl View {
    fn host(data: *const f64, rows: usize, cols: usize) -> View {
        let (rows, cols) = (rows as i64, cols as i64);
        View { data, element_type: 1, space: 1, shape: [rows, cols, 1], strides: [1, rows, 0] }
    }
}

#[link(name = "gamhal")]
extern "C" {
    fn gamhal_last_message() -> *const c_char;
    fn gamhal_open_cuda(options: *const c_void, out: *mut *mut c_void) -> i32;
    fn gamhal_device_name(device: *const c_void) -> *const c_char;
    fn gamhal_device_destroy(device: *mut c_void);
    fn gamhal_cholesky_solve_only(device: *mut c_void, a: &View, b: &View, x: &View) -> i32;
}

#[link(name = "gamhal_reference")]
extern "C" {
    fn gamhal_open_reference(out: *mut *mut c_void) -> i32;
}

const DEVICE_UNAVAILABLE: i32 = 7;

#[derive(Debug)]
struct Error {
    code: i32,
    message: String,
}

fn checked(code: i32) -> Result<(), Error> {
    match code {
        0 => Ok(()),
        _ => Err(Error { code, message: unsafe { CStr::from_ptr(gamhal_last_message()) }.to_string_lossy().into() }),
    }
}

struct Device(*mut c_void);

impl Device {
    fn open() -> Result<Device, Error> {
        let mut handle = ptr::null_mut();
        match checked(unsafe { gamhal_open_cuda(ptr::null(), &mut handle) }) {
            Err(error) if error.code == DEVICE_UNAVAILABLE => {
                eprintln!("running on the reference: {}", error.message);
                checked(unsafe { gamhal_open_reference(&mut handle) })?
            }
            outcome => outcome?,
        }
        Ok(Device(handle))
    }

    fn name(&self) -> String {
        unsafe { CStr::from_ptr(gamhal_device_name(self.0)) }.to_string_lossy().into()
    }

    /// `a` holds columns, of which only the lower triangle is read.
    fn solve<const P: usize>(&mut self, a: &[[f64; P]; P], b: &[f64; P]) -> Result<[f64; P], Error> {
        let mut x = [0.0; P];
        let (a, b) = (View::host(a.as_ptr().cast(), P, P), View::host(b.as_ptr(), P, 1));
        checked(unsafe { gamhal_cholesky_solve_only(self.0, &a, &b, &View::host(x.as_mut_ptr(), P, 1)) })?;
        Ok(x)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { gamhal_device_destroy(self.0) }
    }
}

fn main() -> Result<(), Error> {
    const P: usize = 4;
    let mut device = Device::open()?;
    let mut x = [0.0_f64; P];
    for _ in 0..10 {
        let (mut hessian, mut gradient) = ([[0.0; P]; P], [0.0; P]);
        for i in 0..P {
            let c = 1.0_f64.exp() + f64::from(u8::from(i == 0 || i == P - 1));
            gradient[i] += x[i].exp() + 2.0 * x[i] - c;
            hessian[i][i] = x[i].exp() + 2.0;
            if i + 1 < P {
                gradient[i] -= x[i + 1];
                gradient[i + 1] -= x[i];
                hessian[i][i + 1] = -1.0;
            }
        }
        for (value, step) in x.iter_mut().zip(device.solve(&hessian, &gradient)?) {
            *value -= step;
        }
    }
    println!("{}: x = {:.12} {:.12} {:.12} {:.12}", device.name(), x[0], x[1], x[2], x[3]);
    Ok(())
}
