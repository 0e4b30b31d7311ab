//! The arithmetic in a kernel's file: `+ - * /`, brackets, a few functions, and names such as `size`.

use std::collections::BTreeMap;

use serde::de::{Deserialize, Deserializer, Error};

use crate::input::Typed;
use crate::text::did_you_mean;

/// It also bounds how deep the parser recurses.
const MAX_CHARACTERS: usize = 256;
/// Past this, not every whole number is an `f64`.
const MAX_WHOLE: f64 = (1u64 << 53) as f64;

pub type Names = BTreeMap<String, f64>;

/// One number, or up to three with commas between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula(pub String);

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(_) => {
                Err(D::Error::custom("no list is allowed here: dimensions go in one string, \"x, y\""))
            }
            value => Typed::deserialize(value).map(|typed| Self(typed.0)).map_err(D::Error::custom),
        }
    }
}

impl Formula {
    pub fn number(&self, names: &Names) -> Result<f64, String> {
        match self.numbers(names)?[..] {
            [number] => Ok(number),
            _ => Err(format!("'{}' is not one number; a decimal takes a point", self.0)),
        }
    }

    /// Rounded down, so that `(size + 255) / 256` means what it does in C.
    pub fn count(&self, names: &Names, least: u64) -> Result<u64, String> {
        self.counted(self.number(names)?, least)
    }

    /// Those that are left out are 1. `16x16` is the same as `16, 16`.
    pub fn dimensions(&self, names: &Names) -> Result<[u64; 3], String> {
        let is_product = self.0.split(['x', 'X']).all(|part| part.trim().parse::<u64>().is_ok());
        let formula = if is_product { Self(self.0.replace(['x', 'X'], ",")) } else { self.clone() };
        let (numbers, mut dimensions) = (formula.numbers(names)?, [1; 3]);
        if numbers.len() > dimensions.len() {
            return Err(format!("'{}' has more than three dimensions", self.0));
        }
        for (dimension, number) in dimensions.iter_mut().zip(numbers) {
            *dimension = self.counted(number, 1)?;
        }
        Ok(dimensions)
    }

    fn counted(&self, number: f64, least: u64) -> Result<u64, String> {
        let fits = (least as f64..=MAX_WHOLE).contains(&number);
        fits.then_some(number as u64)
            .ok_or_else(|| format!("'{}' is {number} (allowed: {least} to 2^53)", self.0))
    }

    pub fn uses(&self, name: &str) -> bool {
        has_word(&self.0, name)
    }

    fn numbers(&self, names: &Names) -> Result<Vec<f64>, String> {
        if self.0.len() > MAX_CHARACTERS {
            return Err(format!("a formula has at most {MAX_CHARACTERS} characters"));
        }
        let mut parser = Parser { rest: &self.0, names };
        let numbers = parser.list().and_then(|numbers| match parser.rest.trim() {
            "" if numbers.iter().all(|number| number.is_finite()) => Ok(numbers),
            "" => Err("it has no finite value".into()),
            rest => Err(format!("'{rest}' is not understood (allowed: + - * / and brackets)")),
        });
        numbers.map_err(|problem| format!("in '{}', {problem}", self.0))
    }
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.contains(word) && text.split(|c| !is_in_word(c)).any(|other| other == word)
}

pub fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a Names,
}

impl Parser<'_> {
    fn take(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn list(&mut self) -> Result<Vec<f64>, String> {
        let mut numbers = vec![self.sum()?];
        while self.take(',') {
            numbers.push(self.sum()?);
        }
        Ok(numbers)
    }

    fn sum(&mut self) -> Result<f64, String> {
        let mut sum = self.product()?;
        while let Some(sign) = ['+', '-'].into_iter().find(|&sign| self.take(sign)) {
            sum += self.product()? * if sign == '+' { 1.0 } else { -1.0 };
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<f64, String> {
        let mut product = self.factor()?;
        while let Some(symbol) = ['*', '/'].into_iter().find(|&symbol| self.take(symbol)) {
            product = if symbol == '*' { product * self.factor()? } else { product / self.factor()? };
        }
        Ok(product)
    }

    fn factor(&mut self) -> Result<f64, String> {
        if self.take('-') {
            return Ok(-self.factor()?);
        }
        let word = self.word();
        if self.take('(') {
            let arguments = self.list()?;
            return match (word.as_str(), &arguments[..], self.take(')')) {
                (.., false) => Err("a ')' is missing".into()),
                ("", [x], _) => Ok(*x),
                ("ceil", [x], _) => Ok(x.ceil()),
                ("floor", [x], _) => Ok(x.floor()),
                ("sqrt", [x], _) => Ok(x.sqrt()),
                ("min", [x, y], _) => Ok(x.min(*y)),
                ("max", [x, y], _) => Ok(x.max(*y)),
                _ => Err("the functions are ceil(x), floor(x), sqrt(x), min(x, y) and max(x, y)".into()),
            };
        }
        let known = || self.names.keys().map(String::as_str);
        self.names.get(&word).copied().or(word.parse().ok()).ok_or_else(|| match word.as_str() {
            "" => "a number or a name is missing".into(),
            word => {
                let names = known().collect::<Vec<_>>().join(", ");
                format!("'{word}' is unknown{} (known here: {names})", did_you_mean(word, known()))
            }
        })
    }

    /// A name or a number, whose exponent may have a sign.
    fn word(&mut self) -> String {
        let text = self.rest.trim_start();
        let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let is_sign = |at: usize, c: char| is_number && "+-".contains(c) && text[..at].ends_with(['e', 'E']);
        let end = text.char_indices().find(|&(at, c)| !(is_in_word(c) || c == '.' || is_sign(at, c)));
        let (word, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        self.rest = rest;
        word.into()
    }
}
