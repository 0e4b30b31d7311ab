//! Joins what a load measured with the conditions that it ran under.

use std::time::Duration;

use super::worker::{CaseName, WorkerInfo};
use super::{Session, clock_verdict, expected, peak_rates};
use crate::axes::GPU;
use crate::bench::{Conditions, MeasuredClock, Outcome};
use crate::error::Exit;
use crate::record::{Agent, ClockVerdict, Note, Point, Record, Stamp, Status};
use crate::sensors::Readings;

impl Session<'_> {
    /// The state of the board, for a case that is about to be set up.
    pub fn conditions(&self, point: &Point) -> Conditions {
        let seconds = |time: Option<Duration>| time.unwrap_or_default().as_secs_f64();
        Conditions {
            pinned_hz: GPU.hz(point),
            lowest_hz: self.board.lowest_gpu_hz(),
            available_bytes: self.board.available_memory_bytes(),
            sensor_settling_s: seconds(self.sensors.settling()),
            sensor_window_s: seconds(self.sensors.min_window()),
        }
    }

    /// Takes in a counted clock, and tells whether it fell from the one that this board has been holding.
    pub fn clock_has_fallen(&mut self, point: &Point, subject: &str, counted: MeasuredClock) -> bool {
        let tolerance = self.board.clock_tolerance();
        GPU.hz(point).is_some_and(|hz| self.steady_clock.add(hz, subject, counted, tolerance))
    }

    /// `worker` is None for a user's program.
    pub fn result(
        &mut self,
        name: &CaseName,
        point: &Point,
        worker: Option<&WorkerInfo>,
        outcome: Outcome,
        readings: Readings,
    ) -> Record {
        let Outcome { status, params, mut notes, samples_s, samples_work, mut metrics, .. } = outcome;
        let interference = self.grid.hold.interference();
        let cause = interference.as_ref().map(|interference| interference.cause);
        let mut clock =
            clock_verdict::judge(point, outcome.clock, &readings, cause, self.board.clock_tolerance());
        let backend = worker.and_then(|worker| worker.backend.as_ref());
        if backend.is_some_and(|facts| !(facts.is_integrated_gpu() && self.board.is_jetson())) {
            clock = clock_verdict::of_another_device(clock, cause);
            notes.extend((status == Status::Ok).then_some(Note::NoDeviceClock));
        }
        // A soak has already judged each of its rounds.
        let has_fallen = match metrics.rounds {
            Some(rounds) => rounds.throttled > 0,
            None => outcome.clock.is_some_and(|counted| self.clock_has_fallen(point, &name.subject, counted)),
        };
        if has_fallen && clock.verdict == ClockVerdict::Held {
            (clock.verdict, clock.cause) = (ClockVerdict::Throttled, readings.throttle_cause);
        }
        let gpu = worker.and_then(|worker| worker.gpu.as_ref());
        let limit = outcome.limit.filter(|_| status == Status::Ok && backend.is_none());
        if let Some(limit_per_s) =
            limit.and_then(|limit| peak_rates::limit_per_s(limit, &self.board, gpu, &clock))
        {
            metrics.set_limit(limit_per_s);
        }
        metrics.roof = outcome.roofline.and_then(|number| peak_rates::roof(number, &self.board, gpu, &clock));
        notes.extend(
            limit.zip(gpu).into_iter().flat_map(|(limit, gpu)| peak_rates::explain(limit, &self.board, gpu)),
        );
        let Readings { mut power, thermal, ecc, notes: sensor_notes, .. } = readings;
        if let Some(power) = &mut power {
            power.energy_per_work_j = power.mean_w.zip(metrics.work_per_s).map(|(watts, rate)| watts / rate);
        }
        notes.sort_by_key(|note| !matches!(note, Note::Cause(_)));
        notes.extend(interference.map(|interference| Note::Disturbed(interference.message)));
        notes.extend(sensor_notes);
        let mut record = Record {
            stamp: Stamp::default(),
            agent: Agent::this(),
            labels: self.job.plan.labels.clone(),
            board: self.board.info(),
            device: worker.map(|worker| worker.device.clone()),
            bench: name.bench.clone(),
            case: name.at(point),
            subject: name.subject.clone(),
            point: name.point(point),
            kernel: name.kernel.clone(),
            traits: name.traits,
            params,
            status,
            exit_code: outcome.unable.then_some(Exit::UNABLE.0),
            notes: notes.iter().map(Note::sentence).collect(),
            note_kinds: notes.iter().map(Note::kind).collect(),
            samples_s,
            samples_work,
            metrics,
            clock,
            power,
            thermal,
            ecc,
            limits: Vec::new(),
        };
        let expected = |(limit, gpu)| expected::of(&record, limit, &self.board, gpu, &self.job.plan.work);
        record.metrics.expected = limit.zip(gpu).and_then(expected);
        record
    }
}
