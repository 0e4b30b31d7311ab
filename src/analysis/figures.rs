//! How a record's figures are put into words, in tables and reports alike.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::record::{
    BoardInfo, Clock, DeviceInfo, DeviceKind, Event, LimitVerdict, Metrics, Origin, Record, SoakSummary,
    Start, Trigger, metric_unit, spaced_words, word,
};
use crate::text::si;
pub use crate::text::{count, duration};

/// The symbol of a `work_unit`.
pub fn symbol(work_unit: &str) -> &str {
    match work_unit {
        "byte" => "B",
        "flop" => "FLOP",
        "iteration" => "iter",
        "element" => "elem",
        other => other,
    }
}

pub fn rate(per_s: f64, work_unit: &str) -> String {
    let unit = format!("{}/s", symbol(work_unit));
    // "250.0 mrun/s" reads worse than the plain number.
    if per_s < 1.0 { format!("{per_s:.4} {unit}") } else { si(per_s, &unit) }
}

/// The figure that a case is run for: its latency if it has one, and else its rate.
pub fn headline(record: &Record) -> Option<String> {
    let metrics = &record.metrics;
    let rate = || Some(rate(metrics.work_per_s?, metrics.work_unit.as_deref().unwrap_or_default()));
    metrics.latency_s.map(seconds).or_else(rate)
}

/// The case without its usual clocks, and for a soak's interval with its time.
pub fn case_name(record: &Record) -> String {
    let case = record.short_case();
    match record.metrics.elapsed_s {
        Some(elapsed) => format!("{case} at {}", duration(elapsed)),
        None => case,
    }
}

/// A sentence for each limit that applies to a result. Those that held are left out unless `all` are wanted.
pub fn limits(record: &Record, all: bool) -> impl Iterator<Item = String> {
    let mildest = if all { LimitVerdict::Held } else { LimitVerdict::Unmeasured };
    record.limits.iter().filter(move |check| check.verdict >= mildest).map(|check| check.in_words())
}

/// A program's own metric, in the unit that its name ends in, if it ends in one of ours.
pub fn metric(name: &str, value: f64) -> String {
    match metric_unit(name) {
        Some(unit) => si(value, unit),
        None if value == 0.0 || (1e-4..1e15).contains(&value.abs()) => {
            ((value * 1e9).round() / 1e9).to_string()
        }
        None => format!("{value:e}"),
    }
}

/// What a program said of itself: lists of its latencies, its metrics and its slowdowns, each under its title.
pub fn own_figures(metrics: &Metrics) -> [(&'static str, Vec<String>); 3] {
    let latencies = metrics.latencies.iter().flat_map(|latencies| {
        let named = latencies.named().map(|(name, value)| format!("{name} {}", seconds(value)));
        named.chain([format!("of {}", latencies.count)])
    });
    let custom = metrics.custom.iter().map(|(name, &value)| format!("{name}={}", metric(name, value)));
    let slowdowns = metrics
        .beside
        .iter()
        .flat_map(|it| [("rate", it.slowdown), ("p50", it.p50_slowdown), ("p99", it.p99_slowdown)]);
    let slowdowns = slowdowns.filter_map(|(name, times)| Some(format!("{name} {:.2}", times?)));
    [
        ("latency", latencies.collect()),
        ("metrics", custom.collect()),
        ("times as slow as alone", slowdowns.collect()),
    ]
}

pub fn seconds(seconds: f64) -> String {
    match seconds as u64 {
        ..120 => si(seconds, "s"),
        _ => duration(seconds),
    }
}

/// A quantity that a limit or an aim names, in its base unit.
pub fn amount(value: f64, unit: &str) -> String {
    match unit {
        "" => metric("", value),
        "share" => percent(value),
        "C" => celsius(value),
        unit => si(value, unit),
    }
}

pub fn megahertz(hz: u64) -> String {
    let megahertz = hz as f64 / 1e6;
    format!("{megahertz:.*} MHz", usize::from(megahertz < 999.95))
}

pub fn watts(watts: f64) -> String {
    format!("{watts:.*} W", if watts < 10.0 { 2 } else { 1 })
}

pub fn celsius(degrees: f64) -> String {
    format!("{degrees:.1}°C")
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `held`, or `throttled (heat)`.
pub fn verdict(clock: &Clock) -> String {
    match clock.cause {
        Some(cause) => format!("{} ({})", word(clock.verdict), spaced_words(cause)),
        None => word(clock.verdict),
    }
}

/// The GPU's, but for a soak the hottest zone's, which is the reading that its limits judge.
pub fn temperature_c(record: &Record) -> Option<f64> {
    let thermal = record.thermal.as_ref()?;
    thermal.gpu_c.filter(|_| !record.is_interval()).or(thermal.max_c)
}

/// The whole board's watts. Where the rails give no total: those of the rail that feeds the GPU, and its name.
pub fn power_w(record: &Record) -> Option<(f64, Option<&str>)> {
    let power = record.power.as_ref()?;
    let on_cpu = record.device.as_ref().is_some_and(|device| device.kind == DeviceKind::Cpu);
    let of_rail = || {
        let (name, rail) =
            power.rails.iter().find(|(_, rail)| rail.covers.iter().any(|part| part == "gpu"))?;
        Some((rail.mean_w.filter(|_| !on_cpu)?, Some(name.as_str())))
    };
    power.mean_w.map(|watts| (watts, None)).or_else(of_rail)
}

/// What a soak's last line says, by name.
pub fn soak_facts(soak: &SoakSummary) -> Vec<(&'static str, String)> {
    let rounds = soak.rounds;
    let rounds = format!(
        "{} right, {} wrong, {} crashed, {} hung, {} throttled",
        rounds.right, rounds.wrong, rounds.crashed, rounds.hung, rounds.throttled
    );
    let warming = soak.warming_c_per_s.map_or_else(String::new, |rate| {
        let advice = if soak.failures.is_empty() { ": soak for longer" } else { "" };
        format!(", but still rising by {:.2}°C a minute{advice}", rate * 60.0)
    });
    let facts = [
        ("rounds", Some(rounds)),
        ("reboots", Some(soak.reboots.to_string())),
        ("first throttled after", soak.first_throttle_s.map(duration)),
        ("steady temperature", soak.steady_c.map(|degrees| celsius(degrees) + &warming)),
        ("highest temperature", soak.extremes.max_c.map(celsius)),
        ("steady clock", soak.steady_hz.map(megahertz)),
        ("lowest clock", soak.extremes.lowest_hz.map(megahertz)),
        ("lowest input voltage", soak.extremes.min_input_v.map(volts)),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// `2 slower, 30 same`, in the verdicts' own order.
pub fn tally<V: Ord + Serialize>(verdicts: impl Iterator<Item = V>) -> String {
    let mut counts = BTreeMap::<V, usize>::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_default() += 1);
    let parts = counts.iter().map(|(verdict, count)| format!("{count} {}", spaced_words(verdict)));
    parts.collect::<Vec<_>>().join(", ")
}

/// A table's header and rows, without the columns in which no row has a cell.
pub fn without_empty_columns<'a>(
    titles: impl Iterator<Item = &'a str>,
    rows: Vec<Vec<Option<String>>>,
) -> (Vec<&'a str>, Vec<Vec<String>>) {
    let (shown, header): (Vec<usize>, _) =
        titles.enumerate().filter(|&(at, _)| rows.iter().any(|row| row[at].is_some())).unzip();
    let filled =
        |mut row: Vec<Option<String>>| shown.iter().map(|&at| row[at].take().unwrap_or_default()).collect();
    (header, rows.into_iter().map(filled).collect())
}

pub fn event(event: &Event) -> String {
    let case = event.subject.as_ref().map(|subject| event.point.short_case(subject));
    format!("{}: {}", case.unwrap_or_else(|| word(event.event)), event.message)
}

/// The board and device in one line.
pub fn machine(board: &BoardInfo, device: Option<&DeviceInfo>) -> String {
    let parts = [
        board.hostname.clone(),
        board.model.clone(),
        board.l4t.as_ref().map(|l4t| format!("L4T {l4t}")),
        board.power_mode.clone(),
        device.map(|device| device.name.clone()),
    ];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// What a reader must know before taking the figures for a GPU's.
pub fn caveat(board: &BoardInfo, device: Option<&DeviceInfo>) -> Option<&'static str> {
    let gpu_name = device.filter(|device| device.kind != DeviceKind::Cpu).map(|device| &device.name);
    // Real machines are called "Virtual Machine" too, so a model counts only with our stand-ins' own suffix.
    let is_stand_in = board.model.as_ref().is_some_and(|model| model.ends_with(" (virtual)"))
        || gpu_name.is_some_and(|name| name.split([' ', '(', ')']).any(|word| word == "virtual"));
    if is_stand_in {
        Some("This is a virtual device: the figures are not measurements.")
    } else {
        device.filter(|device| device.kind == DeviceKind::Cpu).map(|_| "This ran on the CPU, not on a GPU.")
    }
}

pub fn energy(joules: f64, work_unit: &str) -> String {
    si(joules, &format!("J/{}", symbol(work_unit)))
}

/// A relative change with its sign: `+2.5%`.
pub fn change(share: f64) -> String {
    format!("{:+.1}%", share * 100.0).replace("-0.0%", "+0.0%")
}

/// A run's task and settings, much as they were typed.
pub fn request(start: &Start) -> String {
    // The seed is seldom typed, and says least.
    let (seed, others): (Vec<_>, Vec<_>) = start.plan.iter().partition(|(key, _)| *key == "seed");
    let settings = others.into_iter().chain(seed).map(|(key, value)| setting(key, value));
    [word(start.task)].into_iter().chain(settings).collect::<Vec<_>>().join(" ")
}

fn setting(key: &str, value: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match value {
        Value::Array(names) if key == "benchmarks" => names.iter().map(plain).collect::<Vec<_>>().join(" "),
        Value::Array(names) if key == "beside" || key == "require" => {
            format!("{key}={}", names.iter().map(plain).collect::<Vec<_>>().join(","))
        }
        Value::Object(labels) => {
            labels.iter().map(|(key, value)| setting(key, value)).collect::<Vec<_>>().join(" ")
        }
        value => format!("{key}={}", plain(value)),
    }
}

pub fn volts(volts: f64) -> String {
    format!("{volts:.2} V")
}

/// The user's name, or `boot` or `timer`.
pub fn asker(origin: &Origin) -> String {
    origin.user.clone().filter(|_| origin.trigger == Trigger::Person).unwrap_or_else(|| word(origin.trigger))
}
