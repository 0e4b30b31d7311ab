//! Gives lines that 0.1.0 wrote the fields that came later. Only here is a case's name taken apart.

use serde::{Deserialize, Deserializer};

use super::{Curve, Event, Point, Record, Setting, SideClock, Start, Traits};

pub fn start<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Start>, D::Error> {
    let mut start = Box::<Start>::deserialize(deserializer)?;
    if start.points.is_empty() {
        // Each point has every subject in turn.
        for (subject, point) in start.cases.iter().map(|case| split(case)) {
            if start.points.last() != Some(&point) {
                start.points.push(point);
            }
            start.subjects.extend((start.points.len() == 1).then_some(subject));
        }
    }
    Ok(start)
}

pub fn event<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Event>, D::Error> {
    let mut event = Box::<Event>::deserialize(deserializer)?;
    if let (Some(case), None) = (&event.case, &event.subject) {
        let (subject, point) = split(case);
        (event.subject, event.point) = (Some(subject), point);
    }
    Ok(event)
}

pub fn result<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Record>, D::Error> {
    let mut record = Box::<Record>::deserialize(deserializer)?;
    if record.subject.is_empty() {
        (record.subject, record.point) = split(&record.case);
        let (clock, asked) = (&record.clock, |side: &Option<SideClock>| side.as_ref()?.requested_hz);
        let requests = [clock.requested_hz, asked(&clock.emc), asked(&clock.cpu)];
        record.point.0.iter_mut().zip(requests).for_each(|(setting, hz)| setting.hz = hz);
        record.traits = traits(&record.bench);
    }
    record.traits.portable |= record.is_of("stream");
    Ok(record)
}

fn split(case: &str) -> (String, Point) {
    let (subject, clocks) = case.split_at(case.rfind(" gpu=").unwrap_or(case.len()));
    let settings = clocks.split_whitespace().filter_map(|clock| clock.split_once('='));
    let settings = settings.map(|(axis, label)| Setting { axis: axis.into(), hz: None, label: label.into() });
    (subject.into(), Point(settings.collect()))
}

fn traits(bench: &str) -> Traits {
    Traits {
        headline: ["stream.triad", "fma.f32", "fma.f16x2", "cache", "latency", "launch", "exec"]
            .contains(&bench),
        host_bound: ["launch", "square", "norm.pipeline", "transfer"]
            .iter()
            .any(|name| bench.starts_with(name)),
        program: bench == "exec",
        curve: match bench.split('.').next() {
            Some("roofline") => Some(Curve::Roofline),
            Some("cache") => Some(Curve::Bandwidth),
            Some("latency") => Some(Curve::Latency),
            _ => None,
        },
        ..Traits::default()
    }
}
