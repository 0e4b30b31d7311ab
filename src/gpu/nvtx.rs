//! NVTX ranges, which Nsight Systems and Nsight Compute show.
//!
//! NVTX 3 is a C header with no library behind it. A tool names its own library in an environment
//! variable, and that fills in tables of functions that the program lends it. This is the program's side.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, mem, ptr};

use libloading::Library;

const VERSION: u32 = 3;
const CALLBACKS_TABLE: u32 = 1;
const VERSION_TABLE: u32 = 3;
/// The number of functions in each module, of which there is none with the number 0.
const MODULE_SIZES: [usize; 7] = [0, 16, 9, 15, 7, 16, 7];
const MAX_MODULE_SIZE: usize = 16;
const CORE_MODULE: usize = 1;
const RANGE_START: usize = 5;
const RANGE_END: usize = 7;

type Slot = AtomicPtr<c_void>;

/// Where the tool puts its functions, by module and number.
static SLOTS: [[Slot; MAX_MODULE_SIZE]; MODULE_SIZES.len()] =
    [const { [const { Slot::new(ptr::null_mut()) }; MAX_MODULE_SIZE] }; MODULE_SIZES.len()];

/// For each module the addresses of its slots, with a null at either end.
static TABLES: LazyLock<[Vec<Option<&Slot>>; MODULE_SIZES.len()]> = LazyLock::new(|| {
    std::array::from_fn(|module| {
        let size = MODULE_SIZES[module];
        (0..=size).map(|number| (1..size).contains(&number).then(|| &SLOTS[module][number])).collect()
    })
});

static TOOL: LazyLock<Option<Tool>> = LazyLock::new(Tool::attach);

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table:
        extern "C" fn(c_uint, Option<&mut *const Option<&'static Slot>>, Option<&mut c_uint>) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: extern "C" fn(u32),
}

extern "C" fn module_table(
    module: c_uint,
    table: Option<&mut *const Option<&'static Slot>>,
    size: Option<&mut c_uint>,
) -> c_int {
    let Some(slots) = TABLES.get(module as usize).filter(|_| module != 0) else { return 0 };
    if let Some(table) = table {
        *table = slots.as_ptr();
    }
    if let Some(size) = size {
        *size = slots.len() as c_uint - 1;
    }
    1
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn set_tool_version(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), module_table };
    static VERSION_INFO: VersionInfo =
        VersionInfo { size: size_of::<VersionInfo>(), version: VERSION, reserved: 0, set_tool_version };
    match id {
        CALLBACKS_TABLE => (&raw const CALLBACKS).cast(),
        VERSION_TABLE => (&raw const VERSION_INFO).cast(),
        _ => ptr::null(),
    }
}

type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
type Start = unsafe extern "C" fn(*const c_char) -> u64;
type End = unsafe extern "C" fn(u64);

struct Tool {
    start: Start,
    end: End,
}

impl Tool {
    fn attach() -> Option<Self> {
        let path = env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
        let function = |number: usize| SLOTS[CORE_MODULE][number].load(Ordering::Acquire);
        // SAFETY: the user's tool is made to be opened like this, and is never closed. The types are
        // those of NVTX's header, and a slot that it leaves null becomes None.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path).ok()?));
            if library.get::<Initialize>(b"InitializeInjectionNvtx2").ok()?(export_table) == 0 {
                return None;
            }
            Some(Self {
                start: mem::transmute::<*mut c_void, Option<Start>>(function(RANGE_START))?,
                end: mem::transmute::<*mut c_void, Option<End>>(function(RANGE_END))?,
            })
        }
    }
}

/// A named stretch of time, which ends when this is dropped. Ranges may overlap and cross threads.
#[must_use = "the range ends when this is dropped"]
pub struct Range(Option<(End, u64)>);

/// Without a tool this reads one flag and does nothing.
pub fn range(name: &str) -> Range {
    Range(TOOL.as_ref().and_then(|tool| {
        let name = CString::new(name).ok()?;
        // SAFETY: the name outlives the call, and the tool copies it.
        Some((tool.end, unsafe { (tool.start)(name.as_ptr()) }))
    }))
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Some((end, id)) = self.0 {
            // SAFETY: the tool gave this id, which ends only here.
            unsafe { end(id) }
        }
    }
}

/// C++ expressions over NVTX's header, each with the value that this file assumes.
#[cfg(test)]
pub fn declarations() -> [(&'static str, u64); 18] {
    [
        ("NVTX_VERSION", VERSION as usize),
        ("NVTX_ETID_CALLBACKS", CALLBACKS_TABLE as usize),
        ("NVTX_ETID_VERSIONINFO", VERSION_TABLE as usize),
        ("NVTX_CB_MODULE_SIZE", MODULE_SIZES.len()),
        ("NVTX_CB_MODULE_CORE", CORE_MODULE),
        ("NVTX_CBID_CORE_SIZE", MODULE_SIZES[1]),
        ("NVTX_CBID_CUDA_SIZE", MODULE_SIZES[2]),
        ("NVTX_CBID_OPENCL_SIZE", MODULE_SIZES[3]),
        ("NVTX_CBID_CUDART_SIZE", MODULE_SIZES[4]),
        ("NVTX_CBID_CORE2_SIZE", MODULE_SIZES[5]),
        ("NVTX_CBID_SYNC_SIZE", MODULE_SIZES[6]),
        ("NVTX_CBID_CORE_RangeStartA", RANGE_START),
        ("NVTX_CBID_CORE_RangeEnd", RANGE_END),
        ("sizeof(NvtxExportTableCallbacks)", size_of::<Callbacks>()),
        (
            "offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable)",
            mem::offset_of!(Callbacks, module_table),
        ),
        ("sizeof(NvtxExportTableVersionInfo)", size_of::<VersionInfo>()),
        ("offsetof(NvtxExportTableVersionInfo, version)", mem::offset_of!(VersionInfo, version)),
        (
            "offsetof(NvtxExportTableVersionInfo, SetInjectionNvtxVersion)",
            mem::offset_of!(VersionInfo, set_tool_version),
        ),
    ]
    .map(|(expression, value)| (expression, value as u64))
}
