//! A kernel's arguments: as its file gives them, and as values.

use serde::Deserialize;

use super::formula::{Formula, Names};
use super::{Element, KernelFiles, at, data};
use crate::input::words;

const MAX_BUFFER_BYTES: u64 = 1 << 40;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Argument {
    pub name: String,
    #[serde(rename = "type")]
    pub element: Element,
    pub value: Option<Formula>,
    pub count: Option<Formula>,
    role: Option<Role>,
    pub fill: Option<Formula>,
    range: Option<[f64; 2]>,
    seed: Option<u64>,
    pub file: Option<String>,
    pub expect: Option<String>,
}

words!(
    /// What the kernel does with a buffer.
    Role, "in, out, inout or scratch", { In = "in", Out = "out", InOut = "inout", Scratch = "scratch" }
);

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Scalar { name: &'a str, element: Element, bits: u64 },
    Buffer(Array<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    pub name: &'a str,
    pub element: Element,
    pub count: u64,
    pub role: Role,
    /// None where the kernel is to write it all.
    pub contents: Option<Contents<'a>>,
    pub expected: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Contents<'a> {
    Constant(u64),
    Index,
    /// Evenly spread from `low` up to `low + width`.
    Random {
        seed: u64,
        low: f64,
        width: f64,
    },
    File(&'a [u8]),
}

impl Role {
    pub fn is_checked(self) -> bool {
        matches!(self, Self::Out | Self::InOut)
    }
}

impl Argument {
    pub fn is_checked(&self) -> bool {
        self.role.is_some_and(Role::is_checked)
    }

    /// `place` seeds its random values by default, so that two buffers differ.
    pub fn evaluate<'a>(
        &'a self,
        place: usize,
        names: &Names,
        files: &'a KernelFiles,
    ) -> Result<Value<'a>, String> {
        let (name, element) = (self.name.as_str(), self.element);
        let fill = self.fill.as_ref().map(|fill| fill.0.trim().to_lowercase());
        if (self.range.is_some() || self.seed.is_some()) && fill.as_deref() != Some("random") {
            return Err("`range` and `seed` go with fill = \"random\"".into());
        }
        let bits = |key: &str, formula: &Formula| {
            at(key, formula.number(names).and_then(|number| element.encode_whole(number)))
        };
        let count = match (&self.value, &self.count) {
            (Some(value), None) if (self.role, &self.fill, &self.file) == (None, &None, &None) => {
                return Ok(Value::Scalar { name, element, bits: bits("value", value)? });
            }
            (None, Some(count)) => at("count", count.count(names, 1))?,
            _ => return Err("a scalar has only a `value`, and a buffer has a `count` and no `value`".into()),
        };
        if count > MAX_BUFFER_BYTES / element.bytes as u64 {
            return Err(format!("count: {count} of {element} is past the limit of 1 TiB"));
        }
        let read =
            |key: &str, file: &'a String| at(key, data::elements(file, files.data(file), element, count));
        let role = self.role.unwrap_or(Role::In);
        let contents = match (&self.fill, fill.as_deref(), &self.file) {
            (Some(_), _, Some(_)) => return Err("give `fill` or `file`, not both".into()),
            (_, _, Some(file)) => Some(Contents::File(read("file", file)?)),
            (_, Some("index"), _) => Some(Contents::Index),
            (_, Some("random"), _) => Some(self.random(place)?),
            (Some(constant), ..) => Some(Contents::Constant(
                bits("fill", constant)
                    .map_err(|problem| problem + "; a fill is a number, \"index\" or \"random\"")?,
            )),
            _ if matches!(role, Role::Out | Role::Scratch) => None,
            _ => {
                return Err(
                    "a buffer that is read needs `fill` or `file`; an output has role = \"out\"".into()
                );
            }
        };
        let expected = self.expect.as_ref().map(|file| read("expect", file)).transpose()?;
        Ok(Value::Buffer(Array { name, element, count, role, contents, expected }))
    }

    /// A range of whole numbers includes its end.
    fn random(&self, place: usize) -> Result<Contents<'static>, String> {
        let is_float = self.element.is_float();
        let [low, high] = self.range.unwrap_or([0.0, if is_float { 1.0 } else { 127.0 }]);
        let fits = [low, high].into_iter().try_for_each(|end| self.element.encode_whole(end).map(drop));
        at("range", fits)?;
        if low > high {
            return Err("range: the lower end comes first".into());
        }
        let (low, width) =
            if is_float { (low, high - low) } else { (low.floor(), high.floor() - low.floor() + 1.0) };
        Ok(Contents::Random { seed: self.seed.unwrap_or(place as u64), low, width })
    }
}

impl Contents<'_> {
    /// Each value follows from its index alone, so a check needs no copy of the inputs.
    #[inline]
    pub fn at(&self, element: Element, index: u64) -> u64 {
        match *self {
            Self::Constant(bits) => bits,
            Self::Index => element.encode(index as f64),
            Self::Random { seed, low, width } => {
                // SplitMix64, spelled out because a seed must give the same values in every release.
                let mix =
                    |bits: u64, (shift, factor): (u32, u64)| (bits ^ (bits >> shift)).wrapping_mul(factor);
                let state = (seed << 40)
                    .wrapping_add(seed >> 24)
                    .wrapping_add(index + 1)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let bits = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)]
                    .into_iter()
                    .fold(state, mix);
                element.encode(low + width * ((bits >> 32) as f64 / (1u64 << 32) as f64))
            }
            Self::File(values) => element.at(values, index as usize),
        }
    }
}

impl Array<'_> {
    pub fn bytes(&self) -> u64 {
        self.count * self.element.bytes as u64
    }
}
