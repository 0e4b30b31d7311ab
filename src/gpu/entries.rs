//! The kernels that a PTX text declares, and their parameters.

use std::sync::LazyLock;

use regex::bytes::Regex;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// `f`, `u` or `s`, or `b` where the PTX doesn't say.
    pub kind: char,
    pub bytes: usize,
    /// Only newer compilers say so.
    pub is_pointer: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s-u){text}")).expect("the pattern is a constant")
}

pub fn entries(ptx: &str) -> Vec<Entry> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"//[^\n]*|/\*.*?\*/"));
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?"));
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\.([bfsu])(\d+)\b([^,\[]*)(?:\[(\d+)\])?"));
    let text = |part: Option<regex::bytes::Match>| {
        String::from_utf8_lossy(part.map_or(b"", |it| it.as_bytes())).into_owned()
    };
    let parameter = |found: regex::bytes::Captures| Parameter {
        kind: found[1][0].into(),
        bytes: (text(found.get(2)).parse().unwrap_or(0usize) / 8)
            .saturating_mul(text(found.get(4)).parse().unwrap_or(1)),
        is_pointer: text(found.get(3)).contains(".ptr"),
    };
    let code = COMMENT.replace_all(ptx.as_bytes(), b" ");
    let entry = |found: regex::bytes::Captures| Entry {
        name: text(found.get(1)),
        parameters: PARAMETER.captures_iter(text(found.get(2)).as_bytes()).map(parameter).collect(),
    };
    ENTRY.captures_iter(&code).map(entry).collect()
}

impl Entry {
    /// Whether C++ mangles this name, such as `blur` or `filters::blur`, to the entry's.
    pub fn is_mangled_from(&self, name: &str) -> bool {
        let parts: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
        ["_Z", "_ZL", "_ZN"].iter().any(|prefix| self.name.starts_with(&format!("{prefix}{parts}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_compilers_declarations_are_read() {
        let ptx = "// .entry gone(\n.visible .entry _ZN1f4blurEPf(\n.param .u64 .ptr .align 1 a,\n\
                   .param .f32 b, /* .param .u8 c, */\n.param .align 8 .b8 d[24]\n)\n{}\n.entry bare\n{}";
        let found = entries(ptx);
        let described = |it: &Parameter| (it.kind, it.bytes, it.is_pointer);
        let parameters: Vec<_> = found[0].parameters.iter().map(described).collect();
        assert_eq!(parameters, [('u', 8, true), ('f', 4, false), ('b', 24, false)]);
        assert_eq!(found[1..], [Entry { name: "bare".into(), parameters: vec![] }]);
        assert!(found[0].is_mangled_from("f::blur") && !found[0].is_mangled_from("blur"));
    }
}
