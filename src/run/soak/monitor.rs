//! Follows a soak's load: counts its rounds, reads the sensors, and logs its faults and intervals.

mod burn_mix;

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::interval::Interval;
use super::rounds::Round;
use super::schedule::SoakSchedule;
use super::{SoakLoad, messages};
use crate::bench::{MeasuredClock, Outcome};
use crate::error::Exit;
use crate::record::{
    ClockVerdict, EarlyEnd, EndReason, Event, EventKind, Extremes, Metrics, Note, Point, Rounds, SoakSummary,
    Status, word,
};
use crate::run::worker::CaseName;
use crate::run::{Session, Update, clock_verdict};
use crate::sensors::{Readings, ZoneReading};
use crate::text::duration;

const READ_SENSORS_EVERY: Duration = Duration::from_millis(500);

pub struct SoakMonitor<'a, 'b> {
    session: &'a mut Session<'b>,
    load: &'a mut SoakLoad,
    point: &'a Point,
    schedule: &'a SoakSchedule,
    interval: Interval,
    interval_end_s: f64,
    /// Whether the interval before this one had a throttled round.
    was_throttled: bool,
    latest_hz: Option<f64>,
}

impl<'a, 'b> SoakMonitor<'a, 'b> {
    /// An error if the board is too hot to be loaded.
    pub fn begin(
        session: &'a mut Session<'b>,
        load: &'a mut SoakLoad,
        point: &'a Point,
        schedule: &'a SoakSchedule,
    ) -> Result<Self> {
        let (interval, interval_end_s) = (Interval::default(), schedule.interval_end_s(schedule.now_s()));
        let mut monitor = Self {
            session,
            load,
            point,
            schedule,
            interval,
            interval_end_s,
            was_throttled: false,
            latest_hz: None,
        };
        monitor.check_heat(&monitor.session.sensors.zones_now())?;
        monitor.session.sensors.begin();
        Ok(monitor)
    }

    /// Returns when all runners have ended, or when they must.
    pub fn follow(&mut self, rounds: &Receiver<Round>) -> Result<()> {
        let mut next_reading = Instant::now();
        loop {
            // An interval ends with a round, so that a round that hangs belongs to the interval that it began in.
            let may_end = match rounds.recv_timeout(next_reading.saturating_duration_since(Instant::now())) {
                Ok(round) => {
                    let is_last = round.is_main && !round.is_wake_up && round.ended_s >= self.interval_end_s;
                    self.count(round)?;
                    is_last
                }
                Err(RecvTimeoutError::Timeout) => self.schedule.rest_s(self.schedule.now_s()).is_some(),
                Err(RecvTimeoutError::Disconnected) => return self.read_sensors(),
            };
            if may_end && (self.interval_end_s..self.schedule.duration_s).contains(&self.schedule.now_s()) {
                self.end_interval()?;
            }
            if Instant::now() >= next_reading {
                self.read_sensors()?;
                next_reading = Instant::now() + READ_SENSORS_EVERY;
            }
        }
    }

    /// Counts the rounds that were on their way, and logs the last interval.
    pub fn finish(mut self, rounds: Receiver<Round>) -> Result<()> {
        let mut counted = Ok(());
        for round in rounds {
            counted = counted.and(self.count(round));
        }
        counted.and(self.end_interval())
    }

    fn so_far(&self) -> SoakSummary {
        let totals = self.session.state().soak.as_ref();
        totals.map(|soak| SoakSummary { rounds: soak.rounds(), ..soak.so_far.clone() }).unwrap_or_default()
    }

    fn read_sensors(&mut self) -> Result<()> {
        self.session.check_undisturbed()?;
        let (zones, volts) = (self.session.sensors.zones_now(), self.session.sensors.input_voltage());
        let (celsius, now_s) = (ZoneReading::hottest(&zones), self.schedule.now_s());
        self.check_heat(&zones)?;
        if let Some(message) = self.load.limits.unwatched_voltage(volts) {
            self.log_unchecked(message)?;
        }
        self.log_broken_limits(Extremes { max_c: celsius, min_input_v: volts, lowest_hz: None })?;
        if let Some(totals) = &mut self.session.log.state.soak {
            totals.add_reading(now_s, celsius, self.latest_hz);
        }
        let (mut rounds, total) = (self.so_far().rounds, self.schedule.duration_s);
        rounds.right += self.interval.rounds.right;
        rounds.throttled += self.interval.rounds.throttled;
        self.session.send_update(Update::Progress {
            done: now_s.min(total) as u64,
            total: total.ceil() as u64,
            doing: messages::progress(now_s, total, celsius, self.latest_hz, rounds),
        })
    }

    /// Stops the soak at its stop temperature, or when the temperature can no longer be read.
    fn check_heat(&mut self, zones: &[ZoneReading]) -> Result<()> {
        if let Some(message) = self.load.limits.overheat(zones) {
            let extremes = Extremes { max_c: ZoneReading::hottest(zones), ..Extremes::default() };
            // The heat is the reason to give, even if the log can't take the event.
            let _ = self.log_event(Event { extremes, ..Event::new(EventKind::Overheat, &message) });
            bail!(EarlyEnd { reason: EndReason::Overheat, exit: Exit::VERDICT, message });
        }
        let Some(message) = self.load.limits.unwatched_heat(zones) else { return Ok(()) };
        self.log_unchecked(message.clone())?;
        if self.load.limits.lowest_stop_temp().is_some() { bail!(message) } else { Ok(()) }
    }

    fn log_event(&mut self, event: Event) -> Result<()> {
        self.session.event(Event { elapsed_s: event.elapsed_s.or(Some(self.schedule.now_s())), ..event })
    }

    fn log_unchecked(&mut self, message: String) -> Result<()> {
        let is_new = self.so_far().is_new_gap(&message);
        if is_new { self.log_event(Event::new(EventKind::Unchecked, message)) } else { Ok(()) }
    }

    /// Logs each newly broken limit at once, since a power cut or a kill would lose the interval's result.
    fn log_broken_limits(&mut self, extremes: Extremes) -> Result<()> {
        let state = self.session.state();
        let breaches = state.breaches(self.so_far().extremes).into_iter().zip(state.breaches(extremes));
        breaches.filter_map(|(before, now)| now.filter(|_| before.is_none())).try_for_each(|breach| {
            let event =
                Event::new(EventKind::LimitBroken, format!("{breach}: the soak goes on, and will fail"));
            self.log_event(Event { extremes, ..event })
        })
    }

    fn count(&mut self, round: Round) -> Result<()> {
        let Round { name, outcome, is_main, ended_s, .. } = round;
        let event = Event { elapsed_s: Some(ended_s), ..Event::default() }.about(&name.subject, self.point);
        let counted_clock =
            outcome.clock.map_or(Ok(()), |clock| self.count_clock(&name.subject, clock, event.clone()));
        let rounds = &mut self.interval.rounds;
        let (kind, faults) = match outcome.status {
            Status::Ok => {
                rounds.right += 1;
                if is_main && self.load.worker.cases.len() == 1 {
                    self.interval.add_rate(outcome);
                }
                return counted_clock;
            }
            Status::Skipped => return self.skip(&name, &outcome, is_main, round.is_left_out),
            Status::Wrong => (EventKind::Wrong, &mut rounds.wrong),
            Status::Hung => (EventKind::Hung, &mut rounds.hung),
            _ => (EventKind::Crashed, &mut rounds.crashed),
        };
        *faults += 1;
        let message = format!("{} after {}: {}", word(kind), duration(ended_s), outcome.cause());
        self.interval.cause = Some(format!("{}: {message}", name.subject));
        let Outcome { mismatches, metrics: Metrics { wrong_count, failed_bits, .. }, .. } = outcome;
        let event = Event { event: kind, message, mismatches, wrong_count, failed_bits, ..event };
        counted_clock.and(self.log_event(event))
    }

    fn count_clock(&mut self, subject: &str, mut clock: MeasuredClock, event: Event) -> Result<()> {
        let tolerance = self.session.board.clock_tolerance();
        let verdict =
            clock_verdict::judge(self.point, Some(clock), &Readings::default(), None, tolerance).verdict;
        // A governor slows the GPU down between two rounds, which is no fault of the board.
        if verdict == ClockVerdict::Unpinned {
            clock.lowest_hz = clock.median_hz;
        }
        let has_fallen = self.session.clock_has_fallen(self.point, subject, clock);
        // A clock that another program has lowered is no fault of the board either.
        if (has_fallen || verdict != ClockVerdict::Held) && self.session.grid.hold.interference().is_some() {
            return self.session.check_undisturbed();
        }
        self.latest_hz = Some(clock.median_hz);
        self.interval.add_clock(clock);
        let is_throttled = has_fallen || verdict == ClockVerdict::Throttled;
        self.interval.rounds.throttled += u64::from(is_throttled);
        if is_throttled && !self.was_throttled && self.interval.rounds.throttled == 1 {
            let (to, after) = (clock.lowest_hz / 1e6, duration(event.elapsed_s.unwrap_or_default()));
            let message = format!("throttled to {to:.1} MHz after {after}");
            self.log_event(Event { event: EventKind::Throttled, message, ..event })?;
        }
        self.log_broken_limits(Extremes {
            lowest_hz: Some(clock.lowest_hz.round() as u64),
            ..Extremes::default()
        })
    }

    /// A load that is lighter than the one asked for must not pass for it.
    fn skip(&mut self, name: &CaseName, outcome: &Outcome, is_main: bool, is_left_out: bool) -> Result<()> {
        let message = format!("{}: {}", name.subject, outcome.cause());
        if !is_left_out {
            return self.log_unchecked(message);
        }
        let cases = &mut self.load.worker.cases;
        if is_main {
            cases.retain(|case| case.subject != name.subject);
        }
        if outcome.unable || cases.is_empty() {
            bail!(message);
        }
        if self.session.job.plan.benchmarks.is_empty() {
            return Ok(());
        }
        self.session.show_note(format!("left out: {message}"))
    }

    fn end_interval(&mut self) -> Result<()> {
        let (mut readings, now_s) = (self.session.sensors.end(), self.schedule.now_s());
        self.session.sensors.begin();
        self.interval_end_s = self.schedule.interval_end_s(now_s);
        self.was_throttled = self.interval.rounds.throttled > 0;
        // With no round to count cycles, sysfs would show an idle GPU as a throttled one.
        (readings.clocks.gpu_hz, readings.had_over_current) = (None, false);
        let mut outcome = std::mem::take(&mut self.interval).into_outcome(now_s);
        if outcome.metrics.rounds == Some(Rounds::default()) && self.session.stop.signal().is_some() {
            (outcome.status, outcome.notes) =
                (Status::Interrupted, vec![Note::Cause("the run was stopped".into())]);
        }
        outcome.notes.extend(self.session.other_load.note());
        let SoakLoad { worker, name, limits, trials_w, .. } = &*self.load;
        let subjects: Vec<&str> = worker.cases.iter().map(|case| case.subject.as_str()).collect();
        outcome.params.insert("load".into(), subjects.into());
        outcome.params.insert("stop_c".into(), limits.lowest_stop_temp().map(|limit| limit.0).into());
        if !trials_w.is_empty() {
            outcome.params.insert("trials_w".into(), serde_json::json!(trials_w));
        }
        let mut record = self.session.result(name, self.point, Some(worker), outcome, readings);
        if let Some(power) = record.power.as_mut().filter(|_| self.schedule.pulse_s.is_some()) {
            power.energy_per_work_j = None;
        }
        let logged_limits = self.log_broken_limits(record.extremes());
        logged_limits.and(self.session.log_result(record))?;
        self.warn_of_unchecked_limits()
    }

    /// After the first interval, so that no one finds out hours later.
    fn warn_of_unchecked_limits(&mut self) -> Result<()> {
        let limits =
            if self.session.state().results == 1 { self.session.state().limits() } else { Vec::new() };
        let mut unchecked = limits.iter().filter(|limit| limit.worst.value.is_none());
        unchecked.try_for_each(|limit| self.session.show_note(format!("so far, {}", limit.worst.in_words())))
    }
}
