//! Runs as Prometheus gauges. No figure carries a run's id, so that one night's series goes on in the next.

use std::collections::BTreeSet;

use super::ExportedRun;
use super::prometheus::{Gauges, Labels};
use super::run_suite::is_virtual;
use crate::analysis::order;
use crate::cli::print;
use crate::record::{BoardInfo, DeviceInfo, LimitVerdict, Record, Rounds, RunVerdict, SoakSummary, word};
use crate::text::count;

/// The labels that every series of a board has.
pub fn board_labels(board: &BoardInfo, device: Option<&DeviceInfo>) -> Labels {
    Labels::default()
        .with("board", board.hostname.as_deref().unwrap_or_default())
        .with("board_id", board.id.as_deref().unwrap_or_default())
        .with("virtual", is_virtual(board, device).to_string())
}

/// Where runs have a board, task and trigger in common, the newest gives the verdict, and each case's figures
/// are those of the newest that has the case.
pub fn run_metrics<'a>(runs: impl IntoIterator<Item = &'a ExportedRun>) -> Gauges {
    let runs = order::oldest_first(runs, |run| &run.state);
    let (mut gauges, mut seen, mut older) = (Gauges::default(), BTreeSet::new(), 0);
    for run in runs.into_iter().rev() {
        let mut labels = board_labels(&run.state.board, run.state.device.as_ref());
        if let Some(start) = &run.state.start {
            labels = labels.with("task", word(start.task)).with("trigger", word(start.origin.trigger));
        }
        if seen.insert(labels.clone()) {
            set_run(&mut gauges, &labels, run);
        } else {
            older += 1;
        }
        for record in &run.results {
            let labels = labels.with("bench", &record.bench).with("case", &record.case);
            if seen.insert(labels.clone()) {
                set_case(&mut gauges, &labels, record);
            }
        }
    }
    if older > 0 {
        let older = count(older, "older run");
        print::note(&format!("a series has one value, so a board's newest run takes the place of {older}"));
    }
    gauges
}

fn set_run(gauges: &mut Gauges, labels: &Labels, exported: &ExportedRun) {
    let (run, end) = (&exported.state, exported.end());
    let (board, device) = (&run.board, run.device.as_ref().map(|device| device.name.clone()));
    let facts = [
        ("model", &board.model),
        ("l4t", &board.l4t),
        ("kernel", &board.kernel),
        ("power_mode", &board.power_mode),
        ("device", &device),
    ];
    let info = labels.with("run", &run.stamp.run).with("version", &run.version);
    let info = facts.iter().fold(info, |info, (name, it)| info.with(name, it.as_deref().unwrap_or_default()));
    gauges.set(("run_info", "The run's id, and what it ran on."), &info, 1.0);
    for (key, value) in &run.labels {
        gauges.set(
            ("run_label", "A --label of the run."),
            &labels.with("key", key).with("value", value),
            1.0,
        );
    }
    for verdict in [RunVerdict::Pass, RunVerdict::Incomplete, RunVerdict::ProgramFailed, RunVerdict::Fail] {
        let gauge = ("run_verdict", "1 for the run's verdict, and 0 for the others.");
        gauges.set(gauge, &labels.with("verdict", word(verdict)), f64::from(verdict == end.verdict));
    }
    let time = run.end.as_ref().map_or(&run.stamp, |end| &end.stamp).time.parse::<jiff::Timestamp>();
    let gauge = ("run_timestamp_seconds", "When the run ended, or else began, by the board's clock.");
    gauges.set(gauge, labels, time.ok().map(|time| time.as_millisecond() as f64 / 1e3));
    for limit in run.limits() {
        let (labels, held) =
            (labels.with("limit", &limit.worst.limit), limit.worst.verdict == LimitVerdict::Held);
        gauges.set(("limit_held", "0 if the limit was missed or not measured."), &labels, f64::from(held));
    }
    end.soak.iter().for_each(|soak| set_soak(gauges, labels, soak));
}

fn set_soak(gauges: &mut Gauges, labels: &Labels, soak: &SoakSummary) {
    let Rounds { right, wrong, crashed, hung, throttled } = soak.rounds;
    let rounds =
        [("right", right), ("wrong", wrong), ("crashed", crashed), ("hung", hung), ("throttled", throttled)];
    for (outcome, rounds) in rounds {
        let gauge = ("soak_rounds", "Rounds by outcome. A throttled one is also counted under another.");
        gauges.set(gauge, &labels.with("outcome", outcome), rounds as f64);
    }
    gauges.set(("soak_elapsed_seconds", "Time under load."), labels, soak.elapsed_s);
    gauges.set(
        ("soak_max_temperature_celsius", "The highest reading of any zone."),
        labels,
        soak.extremes.max_c,
    );
    gauges.set(("soak_min_input_volts", "The supply's lowest reading."), labels, soak.extremes.min_input_v);
}

fn set_case(gauges: &mut Gauges, labels: &Labels, record: &Record) {
    let Record { metrics, clock, .. } = record;
    let per_unit = labels.with("unit", metrics.work_unit.as_deref().unwrap_or_default());
    let info = labels.with("status", word(record.status)).with("clock_verdict", word(clock.verdict));
    gauges.set(("case_info", "The case's status, and whether its clock was held."), &info, 1.0);
    gauges.set(("case_time_seconds", "The median sample."), labels, metrics.time_s);
    gauges.set(("case_work_per_second", "The rate, in the label's unit."), &per_unit, metrics.work_per_s);
    gauges.set(("case_limit_ratio", "The rate over the hardware's limit."), labels, metrics.share_of_limit);
    gauges.set(("case_spread_ratio", "The samples' spread over their median."), labels, metrics.spread);
    gauges.set(("case_latency_seconds", "The time of one load or launch."), labels, metrics.latency_s);
    for (statistic, seconds) in metrics.latencies.iter().flat_map(|latencies| latencies.named()) {
        let gauge = ("program_latency_seconds", "Of the latencies that the program reported.");
        gauges.set(gauge, &labels.with("statistic", statistic), seconds);
    }
    for (name, &value) in &metrics.custom {
        gauges.set(("program_metric", "A metric of the program's own."), &labels.with("name", name), value);
    }
    let sides = [("emc", &clock.emc), ("cpu", &clock.cpu)].into_iter();
    let sides =
        sides.filter_map(|(name, side)| side.as_ref().map(|it| (name, it.requested_hz, it.measured_hz)));
    for (name, requested, measured) in sides.chain([("gpu", clock.requested_hz, clock.measured_hz)]) {
        let (labels, hertz) = (labels.with("clock", name), |hz: Option<u64>| hz.map(|hz| hz as f64));
        gauges.set(("case_requested_clock_hertz", "The clock that was pinned."), &labels, hertz(requested));
        gauges.set(("case_clock_hertz", "The clock that was measured."), &labels, hertz(measured));
    }
    // A series can't carry the note that such a reading is too low.
    if let Some(power) = record.power.as_ref().filter(|_| !record.power_lags()) {
        gauges.set(("case_power_watts", "The whole board's mean power."), labels, power.mean_w);
        gauges.set(
            ("case_energy_joules", "For one of the label's unit."),
            &per_unit,
            power.energy_per_work_j,
        );
        for (name, rail) in &power.rails {
            gauges.set(
                ("case_rail_power_watts", "A rail's mean power."),
                &labels.with("rail", name),
                rail.mean_w,
            );
        }
    }
    let hottest = record.extremes().max_c;
    gauges.set(("case_temperature_celsius", "The highest reading of any zone."), labels, hottest);
}
