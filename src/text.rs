//! Text for people: safe to print, figures with their prefixes, and suggestions for typos.

/// The text with its control characters spelled out, so that it can't steer a terminal.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Like [`printable`], but line breaks stay.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// A figure to four digits with its SI prefix: `si(2.06e10, "B/s")` is `20.60 GB/s`.
pub fn si(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 10] = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P"];
    if value == 0.0 {
        return format!("0 {unit}");
    }
    let thousands = (value.abs().log10() / 3.0).floor().clamp(-4.0, 5.0);
    let scaled = value / 1000f64.powf(thousands);
    let decimals = (3.0 - scaled.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{scaled:.decimals$} {}{unit}", PREFIXES[(thousands + 4.0) as usize])
}

/// To the second, as `2h 5m 10s`, and below a second to the millisecond.
pub fn duration(seconds: f64) -> String {
    let milliseconds = if seconds < 1.0 { (seconds * 1e3).round() } else { seconds.round() * 1e3 };
    humantime::format_duration(std::time::Duration::from_millis(milliseconds as u64)).to_string()
}

/// A forecast: rounded up to the second, and past two minutes to the minute.
pub fn rough_duration(seconds: f64) -> String {
    let step = if seconds > 120.0 { 60.0 } else { 1.0 };
    duration((seconds / step).ceil() * step)
}

/// `1 result`, `2 results`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Up to three of `known` that `typed` may be a slip for, the likeliest first.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let part = if typed.len() > 2 && name.contains(&typed) { 0.85 } else { 0.0 };
        strsim::jaro_winkler(&typed, &name).max(part)
    };
    let mut scored: Vec<_> = known.into_iter().map(|name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let floor = scored.first().map_or(0.0, |best| best.0 - 0.05).max(0.7);
    scored.into_iter().take_while(|&(score, _)| score >= floor).take(3).map(|(_, name)| name).collect()
}

/// `; did you mean 'x' or 'y'?`, to end a message with, or nothing where no name is close.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(typed, known).as_slice() {
        [] => String::new(),
        names => format!("; did you mean '{}'?", names.join("' or '")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("a\x1b[2J\nü"), "a\\u{1b}[2J\\nü");
        assert_eq!(printable_lines("a\x07\nb"), "a\\u{7}\nb");
    }

    #[test]
    fn figures_get_four_digits_and_a_prefix() {
        assert_eq!(si(2.06e10, "B/s"), "20.60 GB/s");
        assert_eq!(si(921.6e6, "Hz"), "921.6 MHz");
        assert_eq!(si(0.0000033, "s"), "3.300 µs");
        assert_eq!(si(0.0, "W"), "0 W");
    }

    #[test]
    fn slips_find_their_name() {
        let known = ["stream", "stream.triad", "norm", "square"];
        assert_eq!(nearest("straem", known)[0], "stream");
        assert_eq!(nearest("triad", known), ["stream.triad"]);
        assert_eq!(did_you_mean("zzz", known), "");
    }
}
