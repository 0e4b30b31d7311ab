//! The elements in a data file, raw or `.npy`.
//!
//! The crates that read `.npy` bring a parser of Python, and with it C code for each target. We need three keys.

use super::Element;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// The bytes of the file's elements, if it has `count` of this type.
pub fn elements<'a>(name: &str, file: &'a [u8], element: Element, count: u64) -> Result<&'a [u8], String> {
    let mut values = file;
    if file.starts_with(NPY_MAGIC) || name.to_lowercase().ends_with(".npy") {
        let (header, rest) = split_npy(file).ok_or_else(|| format!("{name} is no .npy file"))?;
        check_header(header, element).map_err(|problem| format!("{name} {problem}"))?;
        values = rest;
    }
    let (held, spare) = (values.len() / element.bytes, values.len() % element.bytes);
    if (held as u64, spare) == (count, 0) {
        return Ok(values);
    }
    Err(format!("{name} has {} bytes of data, or {held} of {element}, but `count` is {count}", values.len()))
}

/// The header's length takes two bytes in version 1, and four in later ones.
fn split_npy(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match *file.strip_prefix(NPY_MAGIC)? {
        [1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
        _ => return None,
    };
    let (header, values) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    Some((str::from_utf8(header).ok()?, values))
}

/// It is a dictionary, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
fn check_header(header: &str, element: Element) -> Result<(), String> {
    let header = header.replace(' ', "").replace('"', "'");
    let value = |start: &str, end: char| Some(header.split_once(start)?.1.split_once(end)?.0);
    let wanted = format!("{}{}", element.kind, element.bytes);
    let held = value("'descr':'", '\'').ok_or_else(|| format!("holds no plain array of {element}"))?;
    if held.trim_start_matches(['<', '>', '|', '=']).replace("b1", "u1") != wanted {
        return Err(format!("holds NumPy's '{held}', not {element}: save it with astype('<{wanted}')"));
    }
    if held.starts_with('>') {
        return Err(format!("is big-endian: save it with astype('<{wanted}')"));
    }
    let lengths = value("'shape':(", ')').unwrap_or_default().split(',').filter(|it| !["", "1"].contains(it));
    if header.contains("'fortran_order':True") && lengths.count() > 1 {
        return Err("is in Fortran order: save it with numpy.ascontiguousarray, or ravel it".into());
    }
    Ok(())
}
