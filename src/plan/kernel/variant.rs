//! The variants that a kernel's lists come to, each with its formulas worked out.

use std::collections::BTreeSet;

use anyhow::Result;

use super::formula::{Formula, Names, has_word, is_in_word};
use super::{KernelFiles, KernelSpec, Value, at};
use crate::plan::WorkPlan;

pub const MAX_VARIANTS: usize = 64;
const MAX_ARGUMENTS: usize = 64;
const AXES: [char; 3] = ['x', 'y', 'z'];

#[derive(Clone, Debug)]
pub struct Variant<'a> {
    /// The values that it has from the lists, such as `block=128 TILE=4`. None where there is no list.
    pub label: Option<String>,
    /// For the compiler, as `NAME=VALUE`.
    pub definitions: Vec<String>,
    pub size: Option<u64>,
    pub shape: LaunchShape,
    pub reference_shape: LaunchShape,
    pub arguments: Vec<Value<'a>>,
    pub bytes: Option<u64>,
    pub operations: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchShape {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
}

impl LaunchShape {
    /// `128`, or `16x16`.
    pub fn in_words(dimensions: [u64; 3]) -> String {
        let used = dimensions.iter().rposition(|&length| length > 1).unwrap_or(0);
        dimensions[..=used].iter().map(u64::to_string).collect::<Vec<_>>().join("x")
    }

    /// `extent` is the grid, or the threads that it must cover. The shape's own names are added to `names`.
    fn of(
        block: &Formula,
        extent: [Option<&Formula>; 2],
        shared_bytes: Option<&Formula>,
        names: &mut Names,
    ) -> Result<Self, String> {
        let define = |key: &str, dimensions: [u64; 3], names: &mut Names| {
            names.extend(
                AXES.iter().zip(dimensions).map(|(axis, length)| (format!("{key}_{axis}"), length as f64)),
            );
        };
        let block = at("block", block.dimensions(names))?;
        define("block", block, names);
        let grid = match extent {
            [Some(grid), None] => at("grid", grid.dimensions(names))?,
            [None, Some(threads)] => {
                let threads = at("threads", threads.dimensions(names))?;
                std::array::from_fn(|axis| threads[axis].div_ceil(block[axis]))
            }
            _ => return Err("give one of `grid`, in blocks, and `threads`, which the grid must cover".into()),
        };
        define("grid", grid, names);
        let shared_bytes = at("shared_bytes", shared_bytes.map_or(Ok(0), |bytes| bytes.count(names, 0)))?;
        Ok(Self { grid, block, shared_bytes })
    }
}

impl KernelSpec {
    /// `work` has the flags that override the file.
    pub fn variants<'a>(
        &'a self,
        files: &'a KernelFiles,
        work: &WorkPlan,
        sms: u32,
    ) -> Result<Vec<Variant<'a>>> {
        let asked_block = work.block.map(|block| Formula(block.to_string()));
        let blocks = asked_block.as_ref().map_or(self.block.values(), std::slice::from_ref);
        let lists =
            self.define.iter().chain(&self.values).map(|(name, values)| (name.as_str(), values.values()));
        let lists: Vec<(&str, &[Formula])> = [("block", blocks)].into_iter().chain(lists).collect();
        let count = self.count_variants(&lists, files).map_err(|problem| files.mistake(problem))?;
        let variant = |mut number: usize| {
            let mut chosen = Vec::new();
            for &(name, values) in lists.iter().rev() {
                chosen.insert(0, (name, &values[number % values.len()], values.len() > 1));
                number /= values.len();
            }
            let varying = chosen.iter().filter(|(.., varies)| *varies);
            let label = varying.map(|(name, value, _)| {
                let text = value.0.split_whitespace().collect::<String>();
                format!("{name}={}", if *name == "block" { text.replace(',', "x") } else { text })
            });
            let label = label.reduce(|all, next| format!("{all} {next}"));
            let definitions: Vec<_> = chosen[1..].iter().map(|&(name, value, _)| (name, value)).collect();
            let place = label.as_ref().map(|label| format!("with {label}: ")).unwrap_or_default();
            let variant = self.variant(files, work, sms, chosen[0].1, &definitions);
            Ok(Variant { label, ..variant.map_err(|problem| files.mistake(place + &problem))? })
        };
        (0..count).map(variant).collect()
    }

    /// A template's entry may use a definition too.
    fn compiler_needs(&self, name: &str, files: &KernelFiles) -> bool {
        let entries = [self.entry.as_str()].into_iter().chain(self.reference().map(|(_, entry)| entry));
        let mut instances = entries.filter_map(|entry| Some(entry.split_once('<')?.1));
        self.define.contains_key(name) && (files.source_uses(name) || instances.any(|it| has_word(it, name)))
    }

    fn count_variants(&self, lists: &[(&str, &[Formula])], files: &KernelFiles) -> Result<usize, String> {
        let count = lists.iter().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()));
        if count > MAX_VARIANTS {
            return Err(format!("the lists make {count} variants, and the limit is {MAX_VARIANTS}"));
        }
        if self.arguments.len() > MAX_ARGUMENTS {
            return Err(format!("argument: the limit is {MAX_ARGUMENTS} arguments"));
        }
        for (name, values) in lists {
            let distinct = values.iter().map(|value| value.0.split_whitespace().collect::<String>());
            if values.is_empty() || distinct.collect::<BTreeSet<_>>().len() < values.len() {
                return Err(format!(
                    "{name}: a list has one or more variants, each once; dimensions go in one string, \"16, 16\""
                ));
            }
        }
        for (name, _) in &lists[1..] {
            let key = if self.values.contains_key(*name) { "values" } else { "define" };
            let is_repeated = self.values.contains_key(*name) && self.define.contains_key(*name);
            let is_ours = ["size", "sms", "block"].contains(name)
                || AXES.iter().any(|axis| {
                    [format!("block_{axis}"), format!("grid_{axis}")].iter().any(|ours| ours == name)
                });
            if is_ours
                || is_repeated
                || !name.chars().all(is_in_word)
                || !name.starts_with(|c: char| !c.is_ascii_digit())
            {
                return Err(format!(
                    "{key}: '{name}' can't be defined; a name is an identifier that is not taken"
                ));
            }
            // Otherwise a slip would give variants that are all the same.
            if !self.compiler_needs(name, files) && !self.formulas().any(|formula| formula.uses(name)) {
                return Err(format!("{key}: neither CUDA source nor a formula uses '{name}'"));
            }
        }
        Ok(count)
    }

    fn variant<'a>(
        &'a self,
        files: &'a KernelFiles,
        work: &WorkPlan,
        sms: u32,
        block: &Formula,
        definitions: &[(&str, &Formula)],
    ) -> Result<Variant<'a>, String> {
        let first_buffer = self.arguments.iter().find(|argument| argument.count.is_some());
        let element_bytes = first_buffer.map_or(1, |buffer| buffer.element.bytes as u64);
        let size = self.size.map(|size| work.size.unwrap_or(size).elements(element_bytes));
        let mut names = Names::from([("sms".into(), sms.into())]);
        names.extend(size.map(|size| ("size".into(), size as f64)));
        names.extend(
            definitions.iter().filter_map(|&(name, value)| Some((name.into(), value.0.parse().ok()?))),
        );

        let asked_grid = work.grid.map(|grid| Formula(grid.to_string()));
        let own_extent = [self.grid.as_ref(), self.threads.as_ref()];
        let extent = if asked_grid.is_some() { [asked_grid.as_ref(), None] } else { own_extent };
        let shape = LaunchShape::of(block, extent, self.shared_bytes.as_ref(), &mut names)?;
        let reference_shape = self.check.as_ref().map_or(Ok(shape), |check| {
            let given = [check.grid.as_ref(), check.threads.as_ref()];
            let shared_bytes = check.shared_bytes.as_ref().or(self.shared_bytes.as_ref());
            // --grid and --block don't reach it, or it would leave out whatever they make the kernel leave out.
            let block = check.block.as_ref().or(work.block.and(self.block.values().first())).unwrap_or(block);
            let extent = if given == [None; 2] { own_extent } else { given };
            at("check", LaunchShape::of(block, extent, shared_bytes, &mut names.clone()))
        })?;
        let arguments = self.arguments.iter().enumerate().map(|(place, argument)| {
            at(&format!("argument '{}'", argument.name), argument.evaluate(place, &names, files))
        });
        let amount = |key, formula: &Option<Formula>| {
            at(key, formula.as_ref().map(|it| it.count(&names, 1)).transpose())
        };
        let for_source = definitions.iter().filter(|(name, _)| self.compiler_needs(name, files));
        Ok(Variant {
            label: None,
            definitions: for_source.map(|(name, value)| format!("{name}={}", value.0)).collect(),
            size,
            shape,
            reference_shape,
            arguments: arguments.collect::<Result<_, _>>()?,
            bytes: amount("bytes", &self.bytes)?,
            operations: amount("operations", &self.operations)?,
        })
    }
}
