//! Finding and opening devices.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use crate::context::{Context, NotSync};
use crate::error::checked;
use crate::options::nonzero_index;
use crate::{Error, ErrorCode, Result, ffi};

/// The version of the library that was loaded, such as "0.1.0".
pub fn version() -> String {
    // SAFETY: it gives a string literal.
    unsafe { ffi::string(ffi::gamhal_version()) }
}

/// How many GPUs there are. If CUDA cannot be used, the error is `DeviceUnavailable`, with the reason.
pub fn cuda_device_count() -> Result<usize> {
    let mut count = 0;
    checked(ffi::gamhal_cuda_device_count(&mut count))?;
    Ok(ffi::count(count))
}

c_enum! {
    /// Whose kernels a GPU runs.
    #[derive(Default)]
    Kernels {
        /// gamhal's own, wherever the GPU can run them.
        #[default]
        Tuned = GAMHAL_KERNELS_TUNED,
        /// Those of cuSOLVER and cuBLAS, with the same promises.
        Vendor = GAMHAL_KERNELS_VENDOR,
    }
}

/// Options of [`Device::open_cuda`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CudaOptions {
    ordinal: usize,
    stream: Option<usize>,
    kernels: Kernels,
    copy_threads: Option<usize>,
    cache_bytes: Option<usize>,
}

impl CudaOptions {
    setters! {
        /// The GPU; by default 0.
        ordinal: usize,
        /// By default, [`Kernels::Tuned`].
        kernels: Kernels,
        /// Threads that stage a large transfer, the caller's included, so 1 starts none. By default, up to 8.
        copy_threads: usize,
        /// The most freed device memory that is kept for later calls. By default, a quarter of the card's.
        cache_bytes: usize,
    }

    /// Queues all work on the caller's `cudaStream_t`; null is the default stream. By default the Device makes its own.
    ///
    /// # Safety
    /// It must be a stream in the GPU's primary context, and outlive each Device that is opened with these options and
    /// all that is made on them. A graph that is captured from it must not run after a plan or matrix that it uses has
    /// been dropped.
    #[must_use]
    pub unsafe fn stream(mut self, stream: *mut c_void) -> Self {
        self.stream = Some(stream.expose_provenance());
        self
    }
}

/// One stream on one GPU, or the CPU reference. Its solvers take host views, wait, and return owned results.
#[derive(Debug)]
pub struct Device {
    context: Arc<Context>,
    not_sync: NotSync,
}

impl Device {
    /// The GPU of this number, with the default options.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::open_cuda(CudaOptions::default().ordinal(ordinal))
    }

    /// A GPU. Without one the error is `DeviceUnavailable`, with the reason.
    pub fn open_cuda(options: CudaOptions) -> Result<Self> {
        let options = ffi::gamhal_cuda_options {
            ordinal: ffi::index("ordinal", options.ordinal)?,
            has_stream: options.stream.is_some().into(),
            stream: options.stream.unwrap_or(0) as u64,
            kernels: options.kernels.into(),
            copy_threads: nonzero_index("copy_threads", options.copy_threads)?,
            has_cache_bytes: options.cache_bytes.is_some().into(),
            cache_bytes: ffi::index("cache_bytes", options.cache_bytes.unwrap_or(0))?,
            ..Default::default()
        };
        // SAFETY: whoever set the stream has answered for it.
        Context::open(|out| unsafe { ffi::gamhal_open_cuda(&options, out) }).map(Self::new).map_err(|error| match error
            .code()
        {
            ErrorCode::DeviceUnavailable => error.with_hint("the device \"reference\" runs on the CPU"),
            _ => error,
        })
    }

    /// The CPU backend, which exists to verify and is not tuned. Without the crate's feature `reference`, the error is
    /// `DeviceUnavailable`.
    pub fn reference() -> Result<Self> {
        #[cfg(feature = "reference")]
        return Context::open(|out| ffi::gamhal_open_reference(out)).map(Self::new);
        #[cfg(not(feature = "reference"))]
        Err(Error::new(
            ErrorCode::DeviceUnavailable,
            "device unavailable: the crate's feature `reference` is off".into(),
        ))
    }

    /// The device "cuda", "cuda:N" or "reference", as a command line would name it.
    pub fn open(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("cuda:").map(str::parse)) {
            ("reference", _) => Self::reference(),
            ("cuda", _) => Self::cuda(0),
            (_, Some(Ok(ordinal))) => Self::cuda(ordinal),
            _ => Err(Error::invalid(format!(r#"the device is {name:?}, but must be "cuda", "cuda:N" or "reference""#))),
        }
    }

    /// The GPU's name, or that of the reference.
    pub fn name(&self) -> String {
        // SAFETY: the name lasts as long as the device.
        self.context.with(|device| unsafe { ffi::string(ffi::gamhal_device_name(device)) })
    }

    /// The `cudaStream_t` on which all work is queued; null for the reference.
    pub fn stream(&self) -> *mut c_void {
        let address = self.context.with(|device| ffi::gamhal_device_stream(device));
        ptr::with_exposed_provenance_mut(address.try_into().expect("a stream is a pointer"))
    }

    /// Waits for everything queued on the stream.
    pub fn synchronize(&self) -> Result<()> {
        self.context.call(|device| ffi::gamhal_device_synchronize(device))
    }

    /// Device memory that is kept for later calls and is not in use now.
    pub fn cached_bytes(&self) -> usize {
        ffi::count(self.context.with(|device| ffi::gamhal_device_cached_bytes(device)))
    }

    /// Waits, then frees the cached device memory and the pinned staging buffers.
    pub fn release_workspace(&self) -> Result<()> {
        self.context.call(|device| ffi::gamhal_device_release_workspace(device))
    }

    fn new(context: Context) -> Self {
        Self { context: Arc::new(context), not_sync: PhantomData }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }
}
