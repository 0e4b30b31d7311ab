//! The types that a kernel's scalars and buffers may have. A value is held as the low bits of a `u64`.

use std::fmt;
use std::str::FromStr;

use half::f16;

use crate::input::stored_as_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// `f`, `i` or `u`, as in NumPy.
    pub kind: char,
    pub bytes: usize,
}

/// Each type's names: ours, NumPy's and C's.
const NAMES: [(&str, &[&str]); 11] = [
    ("f16", &["float16", "half", "__half"]),
    ("f32", &["float32", "float"]),
    ("f64", &["float64", "double"]),
    ("i8", &["int8", "signed char"]),
    ("i16", &["int16", "short"]),
    ("i32", &["int32", "int"]),
    ("i64", &["int64", "long", "long long"]),
    ("u8", &["uint8", "unsigned char", "bool"]),
    ("u16", &["uint16", "unsigned short"]),
    ("u32", &["uint32", "unsigned", "unsigned int"]),
    ("u64", &["uint64", "size", "unsigned long", "unsigned long long"]),
];

impl FromStr for Element {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let text = text.trim_end_matches("_t");
        let (name, _) =
            NAMES.iter().find(|(name, others)| *name == text || others.contains(&text)).ok_or_else(|| {
                format!(
                    "unknown type (allowed: {}; a `count` makes a buffer of it)",
                    NAMES.map(|it| it.0).join(", ")
                )
            })?;
        Ok(Self { kind: name.as_bytes()[0].into(), bytes: name[1..].parse::<usize>().unwrap_or(8) / 8 })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.kind, 8 * self.bytes)
    }
}

stored_as_text!(Element, "a type, such as f32");

impl Element {
    pub fn is_float(self) -> bool {
        self.kind == 'f'
    }

    fn unused_bits(self) -> usize {
        64 - 8 * self.bytes
    }

    pub fn all_ones(self) -> u64 {
        u64::MAX >> self.unused_bits()
    }

    /// A whole number is rounded down, and wraps around.
    #[inline]
    pub fn encode(self, number: f64) -> u64 {
        match (self.kind, self.bytes) {
            ('f', 2) => f16::from_f64(number).to_bits().into(),
            ('f', 4) => (number as f32).to_bits().into(),
            ('f', _) => number.to_bits(),
            _ => number.floor() as i128 as u64 & self.all_ones(),
        }
    }

    /// Like [`Self::encode`], for a number that must fit the type.
    pub fn encode_whole(self, number: f64) -> Result<u64, String> {
        let (bits, is_exact) = (self.encode(number), number.abs() <= (1u64 << 53) as f64);
        let decoded = self.decode(bits);
        let fits = if self.is_float() { decoded.is_finite() } else { is_exact && decoded == number.floor() };
        fits.then_some(bits).ok_or_else(|| format!("{number} does not fit {self}"))
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match (self.kind, self.bytes) {
            ('f', 2) => f16::from_bits(bits as u16).into(),
            ('f', 4) => f32::from_bits(bits as u32).into(),
            ('f', _) => f64::from_bits(bits),
            _ => self.whole(bits) as f64,
        }
    }

    /// How far apart two values are. Large integers lose no digit on the way.
    pub fn distance(self, a: u64, b: u64) -> f64 {
        if self.is_float() {
            (self.decode(a) - self.decode(b)).abs()
        } else {
            (self.whole(a) - self.whole(b)).abs() as f64
        }
    }

    pub fn in_words(self, bits: u64) -> String {
        match (self.kind, self.bytes) {
            ('f', 8) => format!("{:?}", self.decode(bits)),
            ('f', _) => format!("{:?}", self.decode(bits) as f32),
            _ => self.whole(bits).to_string(),
        }
    }

    fn whole(self, bits: u64) -> i128 {
        let signed = ((bits << self.unused_bits()) as i64) >> self.unused_bits();
        if self.kind == 'i' { signed.into() } else { bits.into() }
    }

    /// The value at an index of an array.
    #[inline]
    pub fn at(self, array: &[u8], index: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..self.bytes].copy_from_slice(&array[index * self.bytes..][..self.bytes]);
        u64::from_le_bytes(bytes)
    }
}
