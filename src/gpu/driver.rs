//! Defines the `cu*` functions that cust links against, and forwards each to `libcuda.so.1`.
//!
//! So the binary builds with no CUDA toolkit and starts with no driver. Only names that CUDA 10.2
//! exports are asked for, and all are looked up at once, so a gap shows before anything runs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_void};
use std::sync::OnceLock;

use cust::sys::*;
use libloading::Library;

/// The soname, then where JetPack puts it, for images whose linker cache was never rebuilt.
const LIBRARY_NAMES: [&str; 5] = [
    "libcuda.so.1",
    "/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1",
    "/usr/lib/aarch64-linux-gnu/nvidia/libcuda.so.1",
    "/opt/nvidia/l4t-gpu-libs/nvgpu/libcuda.so.1",
    "/opt/nvidia/l4t-gpu-libs/openrm/libcuda.so.1",
];
const NOT_INITIALIZED: c_int = 3;

thread_local! {
    /// cust's `CUresult` enum lacks the newer error codes, so the real code is kept here.
    static LAST_FAILURE: Cell<(&'static str, c_int)> = const { Cell::new(("", 0)) };
}

/// The call that last failed on this thread, and its code.
pub fn last_failure() -> (&'static str, c_int) {
    LAST_FAILURE.get()
}

fn result_of(call: &'static str, code: c_int) -> CUresult {
    if code == 0 {
        return CUresult::CUDA_SUCCESS;
    }
    LAST_FAILURE.set((call, code));
    CUresult::CUDA_ERROR_UNKNOWN
}

static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();

/// Opens the driver, or says why that failed.
pub fn load() -> Result<(), String> {
    DRIVER.get_or_init(Driver::open).as_ref().map(drop).map_err(String::clone)
}

fn open_library() -> Result<Library, String> {
    // SAFETY: the library's initialisers are NVIDIA's, and expect to be loaded like this.
    let open = |name| unsafe { Library::new(name) };
    let [soname, elsewhere @ ..] = LIBRARY_NAMES;
    open(soname)
        .or_else(|error| elsewhere.into_iter().find_map(|name| open(name).ok()).ok_or(error.to_string()))
}

macro_rules! forward {
    ($($name:ident $(as $export:ident)? ($($argument:ident: $kind:ty),*);)+) => {
        #[allow(non_snake_case)]
        struct Driver {
            $($name: unsafe extern "C" fn($($kind),*) -> c_int,)+
            _library: Library,
        }

        impl Driver {
            fn open() -> Result<Self, String> {
                let library = open_library()?;
                Ok(Self {
                    $($name: {
                        let export = [$(stringify!($export),)? stringify!($name)][0];
                        // SAFETY: the type is that of cuda.h, and `_library` keeps the code loaded.
                        *unsafe { library.get(export.as_bytes()) }.map_err(|error| error.to_string())?
                    },)+
                    _library: library,
                })
            }
        }

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $kind),*) -> CUresult {
                let code = match DRIVER.get() {
                    // SAFETY: the caller keeps to the contract of the function of the same name.
                    Some(Ok(driver)) => unsafe { (driver.$name)($($argument),*) },
                    _ => NOT_INITIALIZED,
                };
                result_of(stringify!($name), code)
            }
        )+
    };
}

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorString(code: c_int, text: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice);
    cuDevicePrimaryCtxSetFlags_v2 as cuDevicePrimaryCtxSetFlags(device: CUdevice, flags: c_uint);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2 as cuDevicePrimaryCtxRelease(device: CUdevice);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxSynchronize();
    cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: c_uint, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: c_uint, value: c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction, block: c_int, shared: usize);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuStreamAttachMemAsync(stream: CUstream, address: CUdeviceptr, length: usize, flags: c_uint);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, pointer: *mut c_void, flags: c_uint);
    cuMemFreeHost(pointer: *mut c_void);
    cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemsetD8Async(address: CUdeviceptr, value: c_uchar, bytes: usize, stream: CUstream);
    cuMemPrefetchAsync(address: CUdeviceptr, bytes: usize, device: CUdevice, stream: CUstream);
}

/// The driver's own words for a code.
pub fn describe(code: c_int) -> Option<String> {
    let mut text = std::ptr::null();
    // SAFETY: `text` is a place for one pointer.
    let known = unsafe { cuGetErrorString(code, &mut text) } == CUresult::CUDA_SUCCESS && !text.is_null();
    // SAFETY: the driver gave a static, NUL-terminated string.
    known.then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
