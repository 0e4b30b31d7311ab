//! Compiles a user's CUDA source with NVRTC, which is part of the toolkit and not of the driver.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

use super::{Facts, toolkit};
use crate::error::bad_input;

const INVALID_OPTION: c_int = 5;
/// It can't load `libnvrtc-builtins`, or that lacks this GPU.
const NO_BUILTINS: c_int = 7;
/// The GPUs to compile for, in turn, where NVRTC doesn't know this one. The driver runs their PTX all the same.
const OLDER_GPUS: [u32; 9] = [90, 86, 80, 75, 72, 70, 61, 53, 52];

/// NVRTC has no system headers, so each of our two stands in for several.
const SYSTEM_HEADERS: [(&str, &str); 2] = [
    (include_str!("integers.h"), "stdint.h cstdint limits.h climits"),
    (
        include_str!("common.h"),
        "cuda.h cuda_runtime.h device_launch_parameters.h assert.h cassert math.h cmath float.h cfloat stddef.h \
         cstddef stdio.h cstdio stdlib.h cstdlib",
    ),
];

type Program = *mut c_void;
type Texts = *const *const c_char;

/// Calls a function of nvrtc.h, and gives its code.
macro_rules! call {
    ($nvrtc:expr, $name:expr, $($argument:expr => $kind:ty),*) => {
        // SAFETY: each use gives the types of nvrtc.h, and pointers that last through the call.
        unsafe { $nvrtc.0.get::<unsafe extern "C" fn($($kind),*) -> c_int>($name.as_bytes()).map(|it| it($($argument),*)) }
    };
}

#[derive(Clone, Copy)]
pub struct Nvrtc(&'static Library);

#[derive(Debug, thiserror::Error)]
#[error("{0}. PTX, from `nvcc -ptx`, needs only the driver")]
pub struct NoNvrtc(String);

pub struct Compiled {
    pub ptx: String,
    /// From 11.1 on. A driver takes it even from a newer toolkit, whose PTX it would refuse.
    pub machine_code: Option<Vec<u8>>,
    /// The mangled name of the template's instance.
    pub instance: Option<String>,
}

impl Nvrtc {
    pub fn find(gpu: &Facts) -> Result<Self> {
        let found = toolkit::libraries("nvrtc", gpu.driver_version).next();
        let (path, library) = found.ok_or_else(|| {
            NoNvrtc(format!(
                "CUDA source needs NVRTC, which is not installed: `sudo apt install cuda-nvrtc-{}`, or add the \
                 folder of libnvrtc.so to LD_LIBRARY_PATH",
                toolkit::package_suffix(gpu.driver_version)
            ))
        })?;
        toolkit::open_helpers(&path, "libnvrtc-builtins.so.");
        Ok(Self(library))
    }

    /// The `LD_LIBRARY_PATH` for a process that compiles, if it needs another. Version 10.2 opens its builtins by
    /// a name that is not their soname, so opening them first doesn't help it.
    pub fn library_path() -> Option<OsString> {
        let folder =
            toolkit::folders().into_iter().find(|it| it.join("libnvrtc-builtins.so.10.2").exists())?;
        let given = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
        env::join_paths(given.iter().flat_map(env::split_paths).chain([folder])).ok()
    }

    pub fn name(self) -> Result<String> {
        self.version().map(|(major, minor)| format!("NVRTC {major}.{minor}"))
    }

    fn version(self) -> Result<(c_int, c_int)> {
        let (mut major, mut minor) = (0, 0);
        call!(self, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int)?;
        Ok((major, minor))
    }

    /// `main` is one of the `sources`, and the others are headers. `instance` names a template to instantiate.
    pub fn compile(
        self,
        gpu: &Facts,
        (main, sources): (&str, &BTreeMap<String, String>),
        options: &[String],
        instance: Option<&str>,
    ) -> Result<Compiled> {
        let own = gpu.compute_capability.0 * 10 + gpu.compute_capability.1;
        let has_machine_code =
            call!(self, "nvrtcGetCUBINSize", null_mut() => Program, &mut 0 => *mut usize).is_ok();
        let older = OLDER_GPUS.into_iter().filter(|&older| older < own);
        let targets = [own].into_iter().chain(older).map(|number| format!("compute_{number}"));
        let includes = toolkit::folders().into_iter().map(|lib| lib.with_file_name("include"));
        let includes = includes.filter(|folder| folder.join("cuda_fp16.h").exists());
        let includes: Vec<_> = includes.map(|folder| format!("-I{}", folder.display())).collect();
        let instance = instance.map(c_text).transpose()?;
        // Left alone, NVRTC 10.2 takes C++03, where its nvcc takes C++14.
        let dialect = String::from(if self.version()?.0 < 11 { "-std=c++14" } else { "-std=c++17" });
        let dialect = options.iter().all(|option| !option.contains("-std")).then_some(&dialect);
        let mut refusal = None;
        for target in has_machine_code.then(|| format!("sm_{own}")).into_iter().chain(targets) {
            let ours = [format!("-arch={target}"), "-default-device".into()];
            let options =
                c_texts(ours.iter().chain(dialect).chain(options).chain(&includes).map(String::as_str))?;
            let mut program = self.create(main, sources)?;
            let built = self.build(program, &options, instance.as_deref());
            call!(self, "nvrtcDestroyProgram", &mut program => *mut Program)?;
            match built? {
                Ok(compiled) => return Ok(compiled),
                Err((code, log))
                    if code == NO_BUILTINS || (code == INVALID_OPTION && log.contains("-arch")) =>
                {
                    refusal = refusal.or(Some(log))
                }
                Err((_, log)) => return Err(bad_input!("{main} does not compile:\n{log}{}", advice(&log))),
            }
        }
        Err(NoNvrtc(format!("{} can't compile for sm_{own}: {}", self.name()?, refusal.unwrap_or_default()))
            .into())
    }

    fn create(self, main: &str, sources: &BTreeMap<String, String>) -> Result<Program> {
        let ours = SYSTEM_HEADERS
            .into_iter()
            .flat_map(|(text, names)| names.split(' ').map(move |name| (name, text)));
        let mut headers: BTreeMap<&str, &str> = ours.collect();
        headers.extend(sources.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        let (text, name) = (c_text(headers.remove(main).unwrap_or_default())?, c_text(main)?);
        let (names, texts) = (c_texts(headers.keys().copied())?, c_texts(headers.values().copied())?);
        let mut program = null_mut();
        let code = call!(self, "nvrtcCreateProgram", &mut program => *mut Program, text.as_ptr() => *const c_char,
            name.as_ptr() => *const c_char, headers.len() as c_int => c_int, texts.1.as_ptr() => Texts, names.1.as_ptr() => Texts)?;
        ensure!(code == 0, "nvrtcCreateProgram failed with error {code}");
        Ok(program)
    }

    /// A failure to compile is its code and its log.
    fn build(
        self,
        program: Program,
        (options, pointers): &(Vec<CString>, Vec<*const c_char>),
        instance: Option<&CStr>,
    ) -> Result<Result<Compiled, (c_int, String)>> {
        if let Some(instance) = instance {
            call!(self, "nvrtcAddNameExpression", program => Program, instance.as_ptr() => *const c_char)?;
        }
        let code = call!(self, "nvrtcCompileProgram", program => Program, options.len() as c_int => c_int, pointers.as_ptr() => Texts)?;
        let text = |what| {
            String::from_utf8_lossy(&self.fetch(program, what).unwrap_or_default())
                .trim_end_matches(['\0', '\n'])
                .to_owned()
        };
        // The source's own #define would win over a variant's, with only a warning.
        if code != 0 || is_redefined(&text("ProgramLog"), options) {
            return Ok(Err((code, text("ProgramLog"))));
        }
        let mut lowered = null();
        if let Some(instance) = instance {
            call!(self, "nvrtcGetLoweredName", program => Program, instance.as_ptr() => *const c_char, &mut lowered => *mut *const c_char)?;
        }
        // SAFETY: the name ends in a NUL, and lasts as long as the program.
        let instance =
            (!lowered.is_null()).then(|| unsafe { CStr::from_ptr(lowered) }.to_string_lossy().into());
        Ok(Ok(Compiled { ptx: text("PTX") + "\n", machine_code: self.fetch(program, "CUBIN"), instance }))
    }

    fn fetch(self, program: Program, what: &str) -> Option<Vec<u8>> {
        let mut size = 0;
        call!(self, format!("nvrtcGet{what}Size"), program => Program, &mut size => *mut usize).ok()?;
        let mut bytes = (size > 0).then(|| vec![0u8; size])?;
        let code =
            call!(self, format!("nvrtcGet{what}"), program => Program, bytes.as_mut_ptr() => *mut u8).ok()?;
        (code == 0).then_some(bytes)
    }
}

fn is_redefined(log: &str, options: &[CString]) -> bool {
    let mut names =
        options.iter().filter_map(|option| option.to_str().ok()?.strip_prefix("-D")?.split('=').next());
    names
        .any(|name| log.lines().any(|line| line.contains("redefin") && line.contains(&format!("\"{name}\""))))
}

fn advice(log: &str) -> &'static str {
    let says = |words: &[&str]| words.iter().any(|words| log.contains(words));
    if says(&["redefin"]) {
        "\nFor the file's [define] to count, put the source's own inside `#ifndef NAME`"
    } else if says(&["open source file"]) {
        "\nA header in quotes is found from the source's folder. Put those of host code inside `#ifndef __CUDACC_RTC__`"
    } else if says(&["\"cuda", "host function", "\"main\""]) {
        "\nNVRTC takes device code only: put host code inside `#ifndef __CUDACC_RTC__`"
    } else if says(&["expected a"]) {
        "\nIf a name in [define] is also a variable of the source, move it to [values]"
    } else {
        ""
    }
}

fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| bad_input!("a source or an option holds a NUL character"))
}

/// The strings, which must be kept, and pointers to them.
fn c_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Result<(Vec<CString>, Vec<*const c_char>)> {
    let texts = texts.map(c_text).collect::<Result<Vec<_>>>()?;
    let pointers = texts.iter().map(|text| text.as_ptr()).collect();
    Ok((texts, pointers))
}
