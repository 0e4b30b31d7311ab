//! What a soak says of itself.

use super::limits::SoakLimits;
use crate::axes::GPU;
use crate::plan::{DeviceChoice, Plan};
use crate::record::{DeviceKind, Point, Rounds};
use crate::run::worker::{CaseName, WorkerInfo};
use crate::text::duration;

/// All intervals share one `case`, which names the load as it was asked for.
pub fn case_name(plan: &Plan, info: &WorkerInfo) -> CaseName {
    let on_cpu = info.device.kind == DeviceKind::Cpu;
    let device = if info.backend.is_some() { plan.work.device } else { on_cpu.then_some(DeviceChoice::Cpu) };
    let own = info.cases.iter().find(|case| case.kernel.is_some());
    let load: Vec<_> = plan.benchmarks.iter().chain(own.map(|case| &case.bench)).cloned().collect();
    let words = [
        Some("soak".into()),
        Some(load.join("+")).filter(|names| !names.is_empty()),
        plan.soak.pulse.map(|pulse| format!("pulse={pulse}")),
        (plan.soak.with_cpu && !on_cpu).then(|| "with-cpu".into()),
        device.map(|device| format!("device={device}")),
    ];
    CaseName {
        bench: "soak".into(),
        subject: words.into_iter().flatten().collect::<Vec<_>>().join(" "),
        kernel: own.and_then(|case| case.kernel.clone()),
        ..CaseName::default()
    }
}

/// What the soak will do, and what it can't tell, so that no one finds out hours later.
pub fn opening(
    plan: &Plan,
    info: &WorkerInfo,
    point: &Point,
    limits: &SoakLimits,
    earlier_s: f64,
) -> Vec<String> {
    let (total, interval) = (duration(plan.soak.duration().0), duration(plan.soak.interval().0));
    let left = duration(plan.soak.duration().0 - earlier_s);
    let load = if earlier_s > 0.0 { format!("the last {left} of {total}") } else { total };
    let mut notes = vec![format!("{load} of load, with a record every {interval}"), limits.in_words()];
    if info.gpu.is_some() && GPU.hz(point).is_none() && plan.soak.min_clock.is_none() {
        notes.push(
            "the clock is not pinned, so no round counts as throttled; --min-clock sets a floor".into(),
        );
    }
    if info.backend.is_some() {
        notes.push("this device counts no cycles, so no round counts as throttled".into());
    }
    notes.extend(info.cases.iter().find_map(|case| case.kernel.as_ref()?.caveat()).map(String::from));
    let unused = [
        ("--repeat", plan.work.repeat.is_some()),
        ("--counters", plan.work.counters.is_some()),
        ("--warp-timers", plan.work.warp_timers),
        ("--with-cpu", plan.soak.with_cpu && info.device.kind == DeviceKind::Cpu),
    ];
    notes.extend(
        unused
            .iter()
            .filter(|(_, given)| *given)
            .map(|(flag, _)| format!("{flag} has no effect on this soak")),
    );
    notes
}

/// The live line. Faults come first, since a narrow terminal cuts its end off.
pub fn progress(now_s: f64, total_s: f64, celsius: Option<f64>, hz: Option<f64>, rounds: Rounds) -> String {
    let Rounds { right, wrong, crashed, hung, throttled } = rounds;
    let faults = [(wrong, "wrong"), (crashed, "crashed"), (hung, "hung"), (throttled, "throttled")];
    let faults =
        faults.into_iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}"));
    let mut parts = vec![format!("{} left", duration((total_s - now_s).max(0.0).ceil()))];
    parts.extend(faults.chain([format!("{right} right")]));
    parts.extend(celsius.map(|celsius| format!("{celsius:.1}°C")));
    parts.extend(hz.map(|hz| format!("{:.0} MHz", hz / 1e6)));
    parts.join(", ")
}
