//! Ownership of the C handles, and the lock that they share.
//!
//! A device and all that is made on it serve one thread at a time. Each of those can be sent to a different thread, so
//! every call on one, and its destruction, holds the device's lock.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::checked;
use crate::{Device, Element, MemberStatus, Result, View, ViewMut, ffi};

/// No two devices of a process have the same one, even after the first has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeviceId(u64);

/// Makes a type `Send` but not `Sync`.
pub(crate) type NotSync = PhantomData<Cell<()>>;

#[derive(Debug)]
pub(crate) struct Context {
    id: DeviceId,
    device: NonNull<ffi::gamhal_device>,
    lock: Mutex<()>,
}

// SAFETY: a device may change threads, and is used only under the lock or by the last owner.
unsafe impl Send for Context {}
// SAFETY: likewise.
unsafe impl Sync for Context {}

fn made<H>(make: impl FnOnce(&mut *mut H) -> Result<()>) -> Result<NonNull<H>> {
    let mut handle = ptr::null_mut();
    make(&mut handle)?;
    Ok(NonNull::new(handle).expect("a call that succeeds gives its handle"))
}

impl Context {
    /// `open` is a C function that opens a device.
    pub fn open(open: impl FnOnce(&mut *mut ffi::gamhal_device) -> i32) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let device = made(|out| checked(open(out)))?;
        Ok(Self { id: DeviceId(NEXT.fetch_add(1, Ordering::Relaxed)), device, lock: Mutex::new(()) })
    }

    pub fn id(&self) -> DeviceId {
        self.id
    }

    /// No code of the caller's may run while this is held, since it could drop a handle of this device.
    pub fn lock(&self) -> MutexGuard<'_, ()> {
        // A panic cannot come from within the library, so it leaves the device sound.
        self.lock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn with<R>(&self, body: impl FnOnce(&mut ffi::gamhal_device) -> R) -> R {
        let _turn = self.lock();
        // SAFETY: the device is alive, and the lock is held.
        body(unsafe { &mut *self.device.as_ptr() })
    }

    pub fn call(&self, function: impl FnOnce(&mut ffi::gamhal_device) -> i32) -> Result<()> {
        checked(self.with(function))
    }

    pub fn input<'a, T: Element>(&self, name: &str, view: impl Into<View<'a, T>>) -> Result<ffi::Input<'a>> {
        view.into().to_c(name, self)
    }

    pub fn output<'a, T: Element>(&self, name: &str, view: impl Into<ViewMut<'a, T>>) -> Result<ffi::Output<'a>> {
        view.into().into_c(name, self)
    }

    pub fn optional_input<'a, T: Element>(
        &self,
        name: &str,
        view: Option<View<'a, T>>,
    ) -> Result<Option<ffi::Input<'a>>> {
        view.map(|view| view.to_c(name, self)).transpose()
    }

    pub fn optional_output<'a, T: Element>(
        &self,
        name: &str,
        view: Option<ViewMut<'a, T>>,
    ) -> Result<Option<ffi::Output<'a>>> {
        view.map(|view| view.into_c(name, self)).transpose()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this is the device's last owner.
        unsafe { ffi::gamhal_device_destroy(self.device.as_ptr()) }
    }
}

/// The kinds of handle that are made on a device.
pub(crate) trait Destroy {
    const DESTROY: unsafe extern "C" fn(*mut Self);
}

impl Destroy for ffi::gamhal_buffer {
    const DESTROY: unsafe extern "C" fn(*mut Self) = ffi::gamhal_buffer_destroy;
}

impl Destroy for ffi::gamhal_plan {
    const DESTROY: unsafe extern "C" fn(*mut Self) = ffi::gamhal_plan_destroy;
}

impl Destroy for ffi::gamhal_fitted {
    const DESTROY: unsafe extern "C" fn(*mut Self) = ffi::gamhal_fitted_destroy;
}

/// Owns a handle. It is `Send` and not `Sync`.
pub(crate) struct Handle<H: Destroy> {
    raw: NonNull<H>,
    context: Arc<Context>,
}

// SAFETY: a handle may change threads, and is used only under its device's lock.
unsafe impl<H: Destroy> Send for Handle<H> {}

impl<H: Destroy> Handle<H> {
    /// # Safety
    /// `raw` must be a new handle on this context's device.
    pub unsafe fn adopt(context: &Arc<Context>, raw: *mut H) -> Self {
        Self { raw: NonNull::new(raw).expect("a call that succeeds gives its handle"), context: Arc::clone(context) }
    }

    /// `create` is a C function that makes a handle on the device.
    pub fn create(device: &Device, create: impl FnOnce(&mut ffi::gamhal_device, &mut *mut H) -> i32) -> Result<Self> {
        let context = device.context();
        Ok(Self { raw: made(|out| context.call(|device| create(device, out)))?, context: Arc::clone(context) })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// To be used only while the context's lock is held.
    pub fn as_ptr(&self) -> *mut H {
        self.raw.as_ptr()
    }

    pub fn with<R>(&self, body: impl FnOnce(&mut H) -> R) -> R {
        let _turn = self.context.lock();
        // SAFETY: the handle is alive, and the lock is held.
        body(unsafe { &mut *self.raw.as_ptr() })
    }

    pub fn call(&self, function: impl FnOnce(&mut H) -> i32) -> Result<()> {
        checked(self.with(function))
    }
}

impl<H: Destroy> Drop for Handle<H> {
    fn drop(&mut self) {
        let _turn = self.context.lock();
        // SAFETY: this is the handle's only owner. Work that is still queued on its memory is safe: the library gives
        // that memory out again only on the same stream, and waits before it frees it.
        unsafe { H::DESTROY(self.raw.as_ptr()) }
    }
}

impl<H: Destroy> std::fmt::Debug for Handle<H> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:p} on {:?}", self.raw, self.context.id)
    }
}

pub(crate) type Plan = Handle<ffi::gamhal_plan>;

impl Plan {
    pub fn check(&self) -> Result<()> {
        self.call(|plan| ffi::gamhal_plan_check(plan))
    }

    pub fn member_status(&self, batch: usize) -> Result<Vec<MemberStatus>> {
        let count = ffi::index("batch", batch)?;
        MemberStatus::gather(batch, true, |status| {
            // SAFETY: `status` has room for `count`.
            self.call(|plan| unsafe { ffi::gamhal_plan_member_status(plan, status, count) })
        })
    }
}
