//! Sets the same kernels side by side, as several programming models ran them, and says what else differed.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use serde_json::Value;

use super::html::{self, log_text};
use crate::analysis::figures;
use crate::record::{DeviceInfo, DeviceKind, Point, Record, SideClock, Status, word};

const MAX_MODELS: usize = 40;
const MAX_KERNELS: usize = 16;
const UNKNOWN: &str = "not known";
const UNPINNED: &str = "not pinned";

/// What must be the same for a difference in rate to be the models' own.
type Facts = [(&'static str, String); 9];

#[derive(Default)]
pub struct Models {
    /// By run, and by what the results' subjects have in common.
    models: BTreeMap<(usize, String), BTreeMap<Point, Model>>,
    /// In the order that they first came.
    kernels: Vec<String>,
    has_left_out: bool,
}

/// One model's results at one point.
struct Model {
    name: String,
    /// Its version, device and kind of memory.
    build: Vec<String>,
    facts: Facts,
    kernels: BTreeMap<String, KernelResult>,
}

struct KernelResult {
    /// None if it failed.
    per_s: Option<f64>,
    figure: String,
    remarks: Vec<String>,
    is_sound: bool,
}

/// A model at the point that is shown of it.
struct Shown<'a> {
    run: usize,
    variant: &'a str,
    model: &'a Model,
    points: usize,
}

impl Models {
    pub fn add(&mut self, run: usize, record: &Record) {
        let is_portable = record.traits.portable && !record.is_interval();
        let Some((_, kernel)) = record.bench.split_once('.').filter(|_| is_portable) else { return };
        let key = (run, record.subject.strip_prefix(&record.bench).unwrap_or_default().trim().to_owned());
        let is_new_kernel = self.kernels.iter().all(|known| known != kernel);
        if (self.models.len() == MAX_MODELS && !self.models.contains_key(&key))
            || (is_new_kernel && self.kernels.len() == MAX_KERNELS)
        {
            self.has_left_out = true;
            return;
        }
        self.kernels.extend(is_new_kernel.then(|| kernel.to_owned()));
        let points = self.models.entry(key).or_default();
        let model = points.entry(record.point.clone()).or_insert_with(|| Model::of(record));
        // A case that was skipped knows less of itself.
        if model.kernels.values().all(|result| result.per_s.is_none()) {
            model.facts = facts(record);
        }
        model.kernels.insert(kernel.into(), KernelResult::of(record));
    }

    /// Of a sweep, the point that most models have, and of those the one with the highest clocks.
    fn shown(&self) -> Vec<Shown<'_>> {
        let clocks =
            |point: &Point| Vec::from_iter(point.0.iter().filter_map(|it| Some((it.axis.clone(), it.hz?))));
        let mut counts = BTreeMap::<_, usize>::new();
        self.models
            .values()
            .flat_map(BTreeMap::keys)
            .for_each(|point| *counts.entry(clocks(point)).or_default() += 1);
        let shown = self.models.iter().filter_map(|((run, variant), points)| {
            let (_, model) =
                points.iter().max_by_key(|(point, _)| (counts[&clocks(point)], clocks(point)))?;
            Some(Shown { run: *run, variant, model, points: points.len() })
        });
        shown.collect()
    }

    /// Empty unless there are several models: runs of one are for `compare`.
    pub fn html(&self, runs: usize) -> Markup {
        let shown = self.shown();
        if BTreeSet::from_iter(shown.iter().map(|it| (&it.model.name, it.variant))).len() < 2 {
            return html! {};
        }
        let (differing, shared): (Vec<usize>, Vec<usize>) = (0..shown[0].model.facts.len())
            .partition(|&at| shown.iter().any(|it| it.model.facts[at] != shown[0].model.facts[at]));
        let shared = shared.into_iter().map(|at| shown[0].model.facts[at].clone());
        html! {
            @for &at in &differing { (warning(&shown, at)) }
            @if shown.iter().all(|it| it.model.facts[GPU_CLOCK].1 == UNPINNED) {
                p.caveat { "The GPU clock was not pinned, so it may have differed between the models." }
            }
            (html::grid(self.kernels.iter().map(|kernel| kernel_card(kernel, &shown, runs))))
            p.muted { "A bar is a share of the fastest rate in its card." }
            div.card {
                @for it in &shown { (description(it, &differing, runs)) }
                (html::facts(shared.filter(|(_, value)| value != UNKNOWN)))
                @if self.has_left_out { p.muted { "More models are left out here; " code { "jetbench show" } " prints them all." } }
            }
        }
    }
}

impl Model {
    fn of(record: &Record) -> Self {
        let name = match param(record, "model") {
            Some(model) => model,
            // The program did not say, so the name of its case has to.
            None if record.traits.program => record.subject.replacen(&record.bench, "", 1).trim().into(),
            None => format!("jetbench {}", record.device.as_ref().map_or("", interface)),
        };
        let device = param(record, "device").or_else(|| Some(record.device.as_ref()?.name.clone()));
        let labelled = |name| param(record, name).map(|value| format!("{name} {value}"));
        let build = [labelled("version"), device, labelled("memory")].into_iter().flatten().collect();
        Self { name, build, facts: facts(record), kernels: BTreeMap::new() }
    }
}

/// How our own benchmark reached its device.
fn interface(device: &DeviceInfo) -> &'static str {
    match device.kind {
        _ if device.driver.as_ref().is_some_and(|driver| driver.starts_with("OpenCL")) => "OpenCL",
        DeviceKind::Gpu => "CUDA",
        DeviceKind::Cpu | DeviceKind::Unknown => "CPU",
    }
}

fn param(record: &Record, name: &str) -> Option<String> {
    record.params.get(name).and_then(Value::as_str).map(String::from)
}

const GPU_CLOCK: usize = 4;

fn facts(record: &Record) -> Facts {
    let (board, clock) = (&record.board, &record.clock);
    let about = if record.params.get("size_is_rounded") == Some(&true.into()) { "about " } else { "" };
    let size =
        record.params.get("size").and_then(Value::as_u64).map(|size| format!("{about}{size} elements"));
    let pin = |hz: Option<u64>| Some(hz.map_or(UNPINNED.into(), figures::megahertz));
    let side = |side: &Option<SideClock>| pin(side.as_ref().and_then(|side| side.requested_hz));
    let machine = [&board.model, &board.hostname, &board.id].into_iter().flatten().cloned();
    [
        ("precision", param(record, "precision")),
        ("size", size),
        ("statistic", Some(param(record, "statistic").unwrap_or("median".into()) + " time")),
        ("timer", Some(format!("the {}'s", param(record, "timing").unwrap_or("host".into())))),
        ("GPU clock", pin(clock.requested_hz)),
        ("memory clock", side(&clock.emc)),
        ("CPU clock", side(&clock.cpu)),
        ("power mode", board.power_mode.clone()),
        ("board", machine.reduce(|all, part| all + " " + &part)),
    ]
    .map(|(name, value)| (name, value.unwrap_or(UNKNOWN.into())))
}

impl KernelResult {
    fn of(record: &Record) -> Self {
        let (metrics, is_off) = (&record.metrics, record.clock.verdict.is_off());
        let per_s = metrics.work_per_s.filter(|_| record.status == Status::Ok);
        let rate = |per_s| figures::rate(per_s, metrics.work_unit.as_deref().unwrap_or_default());
        // This is what to hold against a program that gives its best time.
        let best = metrics.work.zip(metrics.best_time_s).filter(|_| !record.traits.program);
        let remarks = [
            metrics.share_of_limit.map(|share| format!("{} of the limit", figures::percent(share))),
            best.map(|(work, best_s)| format!("best {}", rate(work / best_s))),
            is_off.then(|| figures::verdict(&record.clock)),
        ];
        Self {
            per_s,
            figure: per_s.map_or_else(|| word(record.status), rate),
            remarks: remarks.into_iter().flatten().collect(),
            is_sound: per_s.is_some() && !is_off,
        }
    }
}

fn warning(shown: &[Shown], at: usize) -> Markup {
    let values = Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|it| it.model.facts[at].1.as_str())));
    let name = shown[0].model.facts[at].0;
    let advice = match name {
        "statistic" => " A best time gives a higher rate than a median or a mean.",
        "timer" => " The host's includes each launch, and --timing host makes jetbench use it.",
        _ => "",
    };
    html! { p.caveat { "The " (name) " differs: " (log_text(&values.join("; "))) "." (advice) } }
}

fn kernel_card(kernel: &str, shown: &[Shown], runs: usize) -> Markup {
    let results = || shown.iter().filter_map(|it| Some((it, it.model.kernels.get(kernel)?)));
    let fastest = results().filter_map(|(_, result)| result.per_s).fold(f64::MIN_POSITIVE, f64::max);
    let has_namesake = |it: &Shown| {
        shown.iter().filter(|other| (other.run, &other.model.name) == (it.run, &it.model.name)).count() > 1
    };
    html! { @if results().next().is_some() { div.card {
        h3 { (log_text(kernel)) }
        table.results { tbody { @for (it, result) in results() { tr {
            td {
                (html::run_badge(it.run, runs)) (log_text(&it.model.name))
                @if has_namesake(it) { small { (log_text(it.variant)) } }
                @if !result.remarks.is_empty() { small { (log_text(&result.remarks.join(", "))) } }
            }
            td style="text-align:right" {
                span.bad[!result.is_sound] { (log_text(&result.figure)) }
                @if let Some(per_s) = result.per_s {
                    @let style = format!("width:{:.0}%;background:{}", 100.0 * per_s / fastest, html::css_colour(it.run));
                    span.bar style="display:block;width:90px;margin:0 0 0 auto" { span style=(style) {} }
                }
            }
        } } } }
    } } }
}

/// What sets one model's run apart from the others.
fn description(it: &Shown, differing: &[usize], runs: usize) -> Markup {
    let facts = differing.iter().map(|&at| format!("{}: {}", it.model.facts[at].0, it.model.facts[at].1));
    let sweep = (it.points > 1).then(|| format!("one of its {} points", it.points));
    let variant = Some(it.variant.to_owned()).filter(|variant| *variant != it.model.name);
    let parts: Vec<String> =
        variant.into_iter().chain(it.model.build.clone()).chain(facts).chain(sweep).collect();
    html! { p { (html::run_badge(it.run, runs)) b { (log_text(&it.model.name)) } " " span.muted { (log_text(&parts.join("; "))) } } }
}
