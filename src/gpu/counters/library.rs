//! Finding and opening CUPTI, and turning its codes into errors that name the call and the fix.

use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice};

use anyhow::{Context, Result, bail};
use libloading::Library;

use crate::gpu::toolkit;

/// Declares constants, and a list of them that `headers.rs` checks.
macro_rules! constants {
    ($list:ident: $($name:ident: $type:ty = $value:expr;)*) => {
        $(#[allow(non_upper_case_globals)] pub const $name: $type = $value;)*
        #[cfg(test)]
        pub const $list: &[(&str, u64)] = &[$((stringify!($name), $name as u64)),*];
    };
}
pub(super) use constants;

constants! { ERROR_CODES:
    CUPTI_ERROR_HARDWARE_BUSY: c_int = 26;
    CUPTI_ERROR_INSUFFICIENT_PRIVILEGES: c_int = 35;
    CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES: c_int = 40;
}

/// The one argument of a function of the profiler APIs.
pub trait Params: Default {
    const FUNCTION: &str;
    /// Where its last field ends.
    const SIZE: usize;
}

/// Calls the function whose [`Params`] are given, with zero in the fields that are left out.
macro_rules! call {
    ($cupti:expr, $params:ident: $($field:ident = $value:expr),*) => {
        $cupti.call($params { $($field: $value,)* ..Default::default() })
    };
}
pub(super) use call;

/// The library, which stays loaded for good, since it hooks the driver.
#[derive(Clone, Copy)]
pub struct Cupti(&'static Library);

impl Cupti {
    /// The newest CUPTI that suits the driver and has the function `needed`, which came with `since`.
    pub fn find(driver_version: u32, needed: &str, since: &str) -> Result<Self> {
        let mut too_old = None;
        for (path, library) in toolkit::libraries("cupti", driver_version) {
            if Self(library).function::<unsafe extern "C" fn()>(needed).is_ok() {
                for helper in ["libnvperf_host.so", "libnvperf_target.so"] {
                    toolkit::open_helpers(&path, helper);
                }
                return Ok(Self(library));
            }
            too_old.get_or_insert(path);
        }
        if let Some(path) = too_old {
            bail!(
                "{} is too old for this GPU, as it lacks {needed}; install the CUPTI of {since} or later",
                path.display()
            );
        }
        let release = toolkit::package_suffix(driver_version);
        bail!(
            "CUPTI is not installed; install it (`sudo apt install cuda-cupti-{release}`), or add the \
             folder of libcupti.so to LD_LIBRARY_PATH"
        )
    }

    /// Looks a function up. `F` must be an `unsafe` function pointer, whose caller answers for the type.
    pub(super) fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: this only reads an address, which stays valid as the library is never closed.
        let symbol = unsafe { self.0.get::<F>(name.as_bytes()) };
        Ok(*symbol
            .ok()
            .with_context(|| format!("this CUPTI lacks {name}; install the one that matches the driver"))?)
    }

    /// Calls the function that takes these parameters, and returns them as it left them.
    ///
    /// # Safety
    /// Their pointers must be valid as CUPTI's header describes them.
    pub unsafe fn call<P: Params>(&self, params: P) -> Result<P> {
        /// A later CUPTI reads fields that it added past our struct's end, and finds zeros here.
        #[repr(C)]
        struct Padded<P>(P, [usize; 8]);

        let mut padded = Padded(params, [0; 8]);
        let function: unsafe extern "C" fn(*mut Padded<P>) -> c_int = self.function(P::FUNCTION)?;
        // SAFETY: every such struct opens with its size, and the caller vouches for the rest.
        let code = unsafe {
            (&raw mut padded).cast::<usize>().write(P::SIZE);
            function(&raw mut padded)
        };
        self.check(P::FUNCTION, code).map(|()| padded.0)
    }

    pub(super) fn check(&self, call: &str, code: c_int) -> Result<()> {
        let fix = match code {
            0 => return Ok(()),
            CUPTI_ERROR_INSUFFICIENT_PRIVILEGES => {
                "; counters need root: run with sudo, and with --no-service, since the service's workers are unprivileged"
            }
            CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES => {
                "; the host of this virtual machine must allow profiling"
            }
            CUPTI_ERROR_HARDWARE_BUSY => "; stop the other profiler that is using the counters",
            _ => "; check that CUPTI matches the driver, that no other profiler runs, and try as root",
        };
        bail!("{call} failed with {} ({code}){fix}", self.name_of(code))
    }

    fn name_of(&self, code: c_int) -> String {
        type Function = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
        let mut name = ptr::null();
        if let Ok(function) = self.function::<Function>("cuptiGetResultString") {
            // SAFETY: the type is the header's. It leaves `name` null, or points it at a constant string.
            unsafe { function(code, &mut name) };
        }
        // SAFETY: as above.
        let name = unsafe { text(name) };
        if name.is_empty() { "an unknown error".into() } else { name }
    }
}

/// # Safety
/// The pointer is null, or points to a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into()
}

/// # Safety
/// The pointer is null, or points to `count` items that last for `'a`.
pub unsafe fn items<'a, T>(pointer: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if pointer.is_null() { &[] } else { unsafe { slice::from_raw_parts(pointer, count) } }
}
