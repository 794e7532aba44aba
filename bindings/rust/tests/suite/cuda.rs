//! Memory and streams that another user of CUDA owns. Here that is the driver's API, which is opened at run time.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use gamhal::*;

use crate::support::*;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

fn driver_function(name: &CStr) -> *mut c_void {
    const RTLD_LAZY: i32 = 1;
    // SAFETY: both names are C strings, and the library is not null.
    let function = unsafe {
        dlsym(ptr::NonNull::new(dlopen(c"libcuda.so.1".as_ptr(), RTLD_LAZY)).unwrap().as_ptr(), name.as_ptr())
    };
    assert!(!function.is_null(), "the driver has no {name:?}");
    function
}

/// Calls a function of the driver, which must succeed.
macro_rules! driver {
    ($name:literal $(, $argument:expr => $type:ty)*) => {{
        type Function = unsafe extern "C" fn($($type),*) -> i32;
        let function = std::mem::transmute::<*mut c_void, Function>(driver_function($name));
        assert_eq!(function($($argument),*), 0, "{:?}", $name);
    }};
}

/// Gives the thread the primary context of GPU 0.
fn enter_context() {
    let mut context = ptr::null_mut();
    // SAFETY: the types are those of cuda.h.
    unsafe {
        driver!(c"cuInit", 0 => u32);
        driver!(c"cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, 0 => i32);
        driver!(c"cuCtxSetCurrent", context => *mut c_void);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn foreign_memory_is_solved_in_order_on_the_callers_stream() -> Outcome {
    const NON_BLOCKING: u32 = 1;
    let (n, mut random) = (150, Random(17));
    let (a, b, mut x) = (random.spd(n), random.matrix(n, 1), zeros(n, 1));
    let both = [a.as_slice(), b.as_slice()].concat();
    let (mut stream, mut memory, bytes) = (ptr::null_mut(), ptr::null_mut(), size_of_val(&both[..]));
    enter_context();
    // SAFETY: the types are those of cuda.h. All work is on one stream, which is waited for before anything is freed.
    unsafe {
        driver!(c"cuStreamCreate", &mut stream => *mut *mut c_void, NON_BLOCKING => u32);
        driver!(c"cuMemAlloc_v2", &mut memory => *mut *mut f64, bytes => usize);
        for kernels in [Kernels::Tuned, Kernels::Vendor] {
            let device = Device::open_cuda(CudaOptions::default().kernels(kernels).stream(stream))?;
            assert_eq!(device.stream(), stream);
            let (mut plan, right) = (CholeskyPlan::create(&device, n, Default::default())?, memory.wrapping_add(n * n));
            driver!(c"cuMemcpyHtoDAsync_v2", memory => *mut f64, both.as_ptr() => *const f64, bytes => usize,
                stream => *mut c_void);
            plan.factor(View::from_device_ptr(&device, memory, a.layout())?)?;
            plan.solve_in_place(ViewMut::from_device_ptr(&device, right, b.layout())?)?;
            let target = x.as_mut_slice().as_mut_ptr();
            driver!(c"cuMemcpyDtoHAsync_v2", target => *mut f64, right => *mut f64, 8 * n => usize,
                stream => *mut c_void);
            plan.check()?;
            device.synchronize()?;
            assert_same(&product(&a, &x), &b);
            assert_refused(
                plan.factor(View::from_device_ptr(&device, both.as_ptr(), a.layout())?),
                "not in this device's",
            );
        }
        driver!(c"cuMemFree_v2", memory => *mut f64);
        driver!(c"cuStreamDestroy_v2", stream => *mut c_void);
    }
    Ok(())
}

/// The GPU reads pinned memory by itself, so this is where a queued call could outlive a borrow.
#[test]
#[ignore = "needs a GPU"]
fn a_pinned_input_has_been_read_when_the_call_returns() -> Outcome {
    const LENGTH: usize = 1 << 23;
    let mut memory = ptr::null_mut();
    enter_context();
    // SAFETY: the types are those of cuda.h, and the memory is zeroed before the slice is made.
    let pinned = unsafe {
        driver!(c"cuMemAllocHost_v2", &mut memory => *mut *mut f64, 8 * LENGTH => usize);
        memory.write_bytes(0, LENGTH);
        slice::from_raw_parts_mut(memory, LENGTH)
    };
    let device = Device::cuda(0)?;
    let (mut plan, mut total) = (AlgebraPlan::create(&device)?, DeviceMatrix::zeros(&device, 1, 1, 1)?);
    for value in [1.0, 2.0, 3.0] {
        pinned.fill(value);
        plan.dots(&*pinned, None, &mut total)?;
        pinned[LENGTH - 1] = f64::NAN;
        plan.check()?;
        assert_eq!(device.download(&total)?.as_slice(), [value * LENGTH as f64]);
    }
    // SAFETY: the slice is not used again.
    unsafe { driver!(c"cuMemFreeHost", memory => *mut f64) };
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_dropped_matrix_is_cached_or_freed_behind_its_queued_work() -> Outcome {
    const N: usize = 4096;
    let a = Matrix::from_fn(N, N, |i, j| if i == j { 4.0 } else { 0.0 })?;
    for cache_bytes in [0, 1 << 30] {
        let device = Device::open_cuda(CudaOptions::default().cache_bytes(cache_bytes))?;
        let (mut plan, mut x) = (CholeskyPlan::create(&device, N, Default::default())?, device.upload(&vec![8.0; N])?);
        plan.factor(&device.upload(&a)?)?;
        assert_eq!(device.cached_bytes() >= 8 * N * N, cache_bytes > 0);
        let _in_its_place = DeviceMatrix::<f64>::zeros(&device, N, N, 1)?;
        plan.solve_in_place(&mut x)?;
        plan.check()?;
        assert_near(device.download(&x)?.as_slice(), &[2.0; N]);
    }
    Ok(())
}
