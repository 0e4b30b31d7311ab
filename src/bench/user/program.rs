//! Turns a user's source into a function, and holds the file's arguments to its parameters.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::error::bad_input;
use crate::gpu::{Compiled, Entry, Gpu, Nvrtc, Parameter, UserFunction, entries};
use crate::plan::kernel::{KernelFiles, KernelSpec, LaunchShape, Value, Variant};
use crate::text::{count, did_you_mean};

const MAX_ENTRIES_NAMED: usize = 40;

/// A source, its template's instance, and its definitions.
type BuildKey = (String, Option<String>, Vec<String>);

/// It builds on demand, so that the worker that follows a fault doesn't build what is done with.
pub struct Program {
    pub files: KernelFiles,
    pub spec: KernelSpec,
    gpu: &'static Gpu,
    nvrtc: OnceCell<Nvrtc>,
    built: RefCell<HashMap<BuildKey, Build>>,
}

struct Build {
    compiled: Compiled,
    entries: Vec<Entry>,
    loaded: HashMap<String, UserFunction>,
}

/// A variant's kernel, and its reference if it has one.
pub struct Functions {
    pub kernel: UserFunction,
    pub reference: Option<UserFunction>,
    /// Their entries and their PTX are, however they were named.
    pub are_the_same: bool,
}

impl Program {
    pub fn new(files: KernelFiles, spec: KernelSpec, gpu: &'static Gpu) -> Self {
        Self { files, spec, gpu, nvrtc: OnceCell::new(), built: RefCell::default() }
    }

    pub fn compiler(&self) -> Result<Option<String>> {
        (!KernelFiles::is_ptx(&self.spec.source)).then(|| self.nvrtc()?.name()).transpose()
    }

    fn nvrtc(&self) -> Result<Nvrtc> {
        let nvrtc = self.nvrtc.get().map_or_else(|| Nvrtc::find(&self.gpu.facts), |nvrtc| Ok(*nvrtc))?;
        Ok(*self.nvrtc.get_or_init(|| nvrtc))
    }

    pub fn functions(&self, variant: &Variant) -> Result<Functions> {
        let both = || -> Result<Functions> {
            let reference = |named| self.function(named, variant, variant.reference_shape).context("check");
            let (kernel, code) =
                self.function((&self.spec.source, &self.spec.entry), variant, variant.shape)?;
            let (reference, its_code) = self.spec.reference().map(reference).transpose()?.unzip();
            Ok(Functions { kernel, reference, are_the_same: its_code == Some(code) })
        };
        both().with_context(|| {
            let place = variant.label.as_ref().map(|label| format!(": with {label}")).unwrap_or_default();
            format!("{:?}{place}", self.files)
        })
    }

    /// With its entry and its PTX.
    fn function(
        &self,
        (source, entry): (&str, &str),
        variant: &Variant,
        shape: LaunchShape,
    ) -> Result<(UserFunction, [String; 2])> {
        let mut built = self.built.borrow_mut();
        let instance = entry.contains('<').then_some(entry);
        let key = (source.into(), instance.map(String::from), variant.definitions.clone());
        if !built.contains_key(&key) {
            let compiled = self.compile(source, instance, &variant.definitions)?;
            built.insert(
                key.clone(),
                Build { entries: entries(&compiled.ptx), compiled, loaded: HashMap::new() },
            );
        }
        let Build { compiled, entries, loaded } = built.get_mut(&key).context("the build is gone")?;
        let entry = find(entries, compiled.instance.as_deref().unwrap_or(entry), source)?;
        match_arguments(entry, &variant.arguments)?;
        if !loaded.contains_key(&entry.name) {
            let image = compiled.machine_code.as_deref().unwrap_or(compiled.ptx.as_bytes());
            let function =
                UserFunction::load(self.gpu, image, &entry.name).with_context(|| source.to_owned())?;
            loaded.insert(entry.name.clone(), function);
        }
        loaded[&entry.name]
            .admit(shape)
            .map(|()| (loaded[&entry.name], [entry.name.clone(), compiled.ptx.clone()]))
    }

    fn compile(&self, source: &str, instance: Option<&str>, definitions: &[String]) -> Result<Compiled> {
        let sources = &self.files.sources;
        if KernelFiles::is_ptx(source) {
            let ptx = sources.get(source).cloned().unwrap_or_default();
            return Ok(Compiled { ptx, machine_code: None, instance: None });
        }
        let defined = definitions.iter().map(|definition| format!("-D{definition}"));
        let options: Vec<String> = defined.chain(self.spec.options.iter().cloned()).collect();
        self.nvrtc()?.compile(&self.gpu.facts, (source, sources), &options, instance)
    }
}

/// By its own name, or else by the one C++ name that mangles to it.
fn find<'a>(entries: &'a [Entry], name: &str, source: &str) -> Result<&'a Entry> {
    let exact = entries.iter().find(|entry| entry.name == name);
    let mangled: Vec<&Entry> = entries.iter().filter(|entry| entry.is_mangled_from(name)).collect();
    let names = || entries.iter().map(|entry| entry.name.as_str());
    let listed = names().take(MAX_ENTRIES_NAMED).collect::<Vec<_>>().join(", ");
    match (exact, &mangled[..]) {
        (Some(entry), _) | (None, &[entry]) => Ok(entry),
        _ if entries.is_empty() => Err(bad_input!(
            "entry: {source} has no kernel; a template's entry names an instance, as in {name}<4>"
        )),
        (_, []) => Err(bad_input!(
            "entry: {source} has no '{name}'{} (it has: {listed}); a template's entry names an instance, as in {name}<4>",
            did_you_mean(name, names())
        )),
        _ => Err(bad_input!(
            "entry: several kernels are called '{name}'; give one's mangled name (it has: {listed})"
        )),
    }
}

fn match_arguments(entry: &Entry, arguments: &[Value]) -> Result<()> {
    if entry.parameters.len() != arguments.len() {
        let parameters: Vec<_> = entry.parameters.iter().map(in_words).collect();
        return Err(bad_input!(
            "argument: the file has {}, but {} takes {} ({})",
            arguments.len(),
            entry.name,
            count(parameters.len() as u64, "parameter"),
            parameters.join("; ")
        ));
    }
    for (place, (parameter, argument)) in entry.parameters.iter().zip(arguments).enumerate() {
        let (name, given, is_float, bytes, may_be_pointer) = match argument {
            Value::Scalar { name, element, .. } => {
                (name, element.to_string(), element.is_float(), element.bytes, false)
            }
            Value::Buffer(array) => (&array.name, "a buffer".into(), false, size_of::<u64>(), true),
        };
        let is_same_kind = parameter.kind == 'b' || (parameter.kind == 'f') == is_float;
        if parameter.bytes != bytes || !is_same_kind || (parameter.is_pointer && !may_be_pointer) {
            let (number, taken) = (place + 1, in_words(parameter));
            return Err(bad_input!(
                "argument '{name}' is {given}, but parameter {number} of {} is {taken}",
                entry.name
            ));
        }
    }
    Ok(())
}

fn in_words(&Parameter { kind, bytes, is_pointer }: &Parameter) -> String {
    match (kind, bytes) {
        _ if is_pointer => "a pointer".into(),
        (_, 9..) => format!(
            "a struct of {bytes} bytes, which no argument can fill: have the kernel take its members as parameters"
        ),
        ('f', _) => format!("f{}", 8 * bytes),
        ('b', _) => format!("a value of {bytes} bytes"),
        (_, 8) => "a pointer, i64 or u64".into(),
        _ => format!("i{0} or u{0}", 8 * bytes),
    }
}
