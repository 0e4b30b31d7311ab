//! The page's frame and its small parts. Text from a log gets in only through [`escape`].

use std::collections::HashSet;

use crate::text::printable;

/// Okabe and Ito's colours, which people with any kind of colour blindness can tell apart, and two more.
const PALETTE: [u32; 8] = [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x6f4c9b, 0x555555];

pub fn colour(index: usize) -> u32 {
    PALETTE[index % PALETTE.len()]
}

/// Gives a chart's lines their places in the palette: a run's first line has the run's own colour.
pub fn line_colours(run_of_each: &[usize]) -> Vec<usize> {
    let (mut seen, last) = (HashSet::new(), run_of_each.iter().max().copied().unwrap_or(0));
    let mut spare = last + 1..;
    run_of_each.iter().filter_map(|&run| if seen.insert(run) { Some(run) } else { spare.next() }).collect()
}

pub fn escape(text: &str) -> String {
    // No one reads a longer label, and a page has many places to repeat it in.
    const MAX_CHARS: usize = 500;
    let mut safe = String::with_capacity(text.len());
    for (index, c) in printable(text).chars().take(MAX_CHARS + 1).enumerate() {
        match c {
            _ if index == MAX_CHARS => safe.push('…'),
            '&' | '<' | '>' | '"' | '\'' => safe += &format!("&#{};", u32::from(c)),
            _ => safe.push(c),
        }
    }
    safe
}

/// A, B, ... Z, then numbers.
pub fn run_letter(run: usize) -> String {
    ('A'..='Z').nth(run).map_or_else(|| (run + 1).to_string(), String::from)
}

/// The run's letter in its colour, where there are several runs to tell apart.
pub fn run_chip(run: usize, runs: usize) -> String {
    match runs {
        ..=1 => String::new(),
        _ => format!(
            "<span class=\"chip\" style=\"background:#{:06x}\">{}</span> ",
            colour(run),
            run_letter(run)
        ),
    }
}

/// The name of a chart's line: its run where there are several, and whatever else sets it apart.
pub fn series_name(run: usize, runs: usize, detail: &str) -> String {
    let run = (runs > 1).then(|| format!("run {}", run_letter(run)));
    let parts: Vec<_> =
        run.as_deref().into_iter().chain([detail.trim()]).filter(|part| !part.is_empty()).collect();
    parts.join(", ")
}

pub fn section(id: &str, title: &str, body: &str) -> String {
    format!("<section id=\"{id}\"><h2>{title}</h2>\n{body}</section>\n")
}

/// Cards side by side, as many as fit.
pub fn grid(cards: &str) -> String {
    if cards.is_empty() { String::new() } else { format!("<div class=\"grid\">{cards}</div>\n") }
}

/// Names and values, both as plain text.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let fact =
        |(name, value): (&str, String)| format!("<dt>{}</dt><dd>{}</dd>", escape(name), escape(&value));
    format!("<dl>{}</dl>", facts.into_iter().map(fact).collect::<String>())
}

/// Says how many things a limit of the page's size left out.
pub fn left_out(count: usize, what: &str) -> String {
    match count {
        0 => String::new(),
        _ => format!(
            "<p class=\"muted\">{count} more {what} are left out here; <code>jetbench show</code> prints them all.</p>"
        ),
    }
}

pub fn page(title: &str, links: &str, body: &str) -> String {
    let (title, style, version) = (escape(title), include_str!("style.css"), env!("CARGO_PKG_VERSION"));
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>jetbench: {title}</title>
<style>
{style}</style></head>
<body><header><p class="brand">jetbench report</p><h1>{title}</h1><nav>{links}</nav></header>
<main>
{body}</main>
<footer>Written by jetbench {version}. Only a result whose answer was checked and right has a rate.</footer></body></html>
"#
    )
}
