//! Reads BabelStream's table or CSV. Each kernel gets a result, and Triad, or else the last one, gives the whole
//! program's rate.

use super::babelstream_header::Header;
use super::reader::{OutputReader, number, number_after};
use crate::run::exec::figure::ProgramFigure;
use crate::run::exec_messages::{KernelSetup, OwnKernel, OwnRate, RateUnit, Statistic};

/// Each with the number of arrays that it moves.
const KERNELS: [(&str, f64); 6] =
    [("Copy", 2.0), ("Mul", 2.0), ("Add", 3.0), ("Triad", 3.0), ("Dot", 2.0), ("Nstream", 4.0)];
/// The table gives times to five decimals, so a quick kernel seems to take none.
const TIME_ROUNDING_S: f64 = 5e-6;
/// It gives rates to three, whatever their unit.
const RATE_ROUNDING: f64 = 5e-4;

#[derive(Default)]
pub struct BabelStream {
    header: Header,
    /// The worth of the unit in the table's heading.
    unit_bytes: Option<f64>,
    /// The time of all kernels so far, which ran just before the table was printed.
    timed_s: f64,
    has_triad: bool,
}

/// One kernel's line.
struct Row {
    per_s: f64,
    /// The time that the rate is over.
    time_s: f64,
    /// Of all repetitions.
    total_s: f64,
    is_mean: bool,
}

impl OutputReader for BabelStream {
    fn looks_for(&self) -> &'static str {
        "BabelStream's table or CSV, with a row such as 'Triad'"
    }

    fn note_arguments(&mut self, arguments: &str) {
        self.header = Header::of_arguments(arguments);
    }

    fn read(&mut self, line: &str, found: &mut Vec<ProgramFigure>) -> Option<()> {
        let cells: Vec<&str> = line.split([' ', ',']).filter(|cell| !cell.is_empty()).collect();
        match cells[..] {
            ["Function", unit, ..] | ["function", _, _, _, unit, ..] => {
                (self.unit_bytes, self.timed_s, self.has_triad) = (unit_bytes(unit), 0.0, false);
            }
            // Through version 5.0, --triad-only prints one time for all repetitions, and no row.
            ["Runtime", "(seconds):", seconds] => self.timed_s = number(seconds)?,
            ["Bandwidth", unit, _] => {
                let (per_s, total_s) =
                    (number_after(line, ":")? * unit_bytes(unit)?, std::mem::take(&mut self.timed_s));
                self.add("Triad", Row { per_s, time_s: total_s, total_s, is_mean: true }, found)?;
            }
            ["Array", "size:", size, unit, ..] => self.header.set_array(number(size)?, unit_bytes(unit)?),
            [kernel, ref rest @ ..] if arrays_moved(kernel).is_some() => {
                let row =
                    self.row(kernel, &rest.iter().map(|cell| number(cell)).collect::<Option<Vec<_>>>()?)?;
                self.add(kernel, row, found)?;
            }
            _ => self.header.read(line.trim())?,
        }
        Some(())
    }

    /// Through version 5.0 it still exits with 0.
    fn is_failed_check(&self, line: &str) -> bool {
        line.contains("Validation failed") || line.contains("FAILED validation")
    }
}

impl BabelStream {
    fn row(&mut self, kernel: &str, numbers: &[f64]) -> Option<Row> {
        let unit = self.unit_bytes?;
        Some(match *numbers {
            [rate, time_s, _, mean_s] => {
                // In TB/s, a small board's rate has fewer digits than its time.
                let is_coarse =
                    TIME_ROUNDING_S * rate < RATE_ROUNDING * time_s && !self.header.is_size_rounded();
                let by_time = self.bytes(kernel).filter(|_| is_coarse).map(|bytes| bytes / time_s);
                let total_s = mean_s * self.header.repetitions.unwrap_or(1.0);
                Row {
                    per_s: by_time.unwrap_or(rate * unit),
                    time_s,
                    total_s,
                    is_mean: self.header.is_isolated,
                }
            }
            [repetitions, size, element_bytes, rate, time_s, worst_s, mean_s] => {
                self.header.set_elements(size, element_bytes);
                // `--order Isolated` gives each repetition the mean time, and CSV shows it in no other way.
                let is_mean = repetitions > 2.0 && time_s == worst_s;
                Row { per_s: rate * unit, time_s, total_s: mean_s * repetitions, is_mean }
            }
            [_, size, element_bytes, rate, total_s] => {
                self.header.set_elements(size, element_bytes);
                Row { per_s: rate * unit, time_s: total_s, total_s, is_mean: true }
            }
            _ => return None,
        })
    }

    /// What one repetition moves.
    fn bytes(&self, kernel: &str) -> Option<f64> {
        Some(arrays_moved(kernel)? * self.header.size()? * self.header.element_bytes?)
    }

    fn add(&mut self, kernel: &str, row: Row, found: &mut Vec<ProgramFigure>) -> Option<()> {
        self.timed_s += row.total_s;
        let name = kernel.to_lowercase();
        let metric = ProgramFigure::Metric(format!("{name}_bytes_per_s"), row.per_s);
        found.extend([metric, ProgramFigure::Timed(self.timed_s)]);
        let work = (row.per_s * row.time_s.max(TIME_ROUNDING_S)).round();
        let rate = OwnRate::new(row.per_s, work, RateUnit::Byte);
        found.extend(rate.filter(|_| !self.has_triad).map(ProgramFigure::Rate));
        self.has_triad |= kernel == "Triad";

        let rate = OwnRate::new(row.per_s, self.bytes(kernel).unwrap_or(work), RateUnit::Byte)?;
        let statistic = if row.is_mean { Statistic::Mean } else { Statistic::Best };
        let setup = KernelSetup { statistic, ..self.header.setup() };
        found.push(ProgramFigure::Kernel(Box::new(OwnKernel { name, rate, setup })));
        Some(())
    }
}

fn arrays_moved(kernel: &str) -> Option<f64> {
    KERNELS.iter().find(|(name, _)| *name == kernel).map(|&(_, arrays)| arrays)
}

/// Reads `MBytes/sec`, `GiB/s`, `(GB/s):`, `max_mibytes_per_sec` and the like.
fn unit_bytes(header: &str) -> Option<f64> {
    let unit = header.trim_start_matches("max_").trim_start_matches('(').to_lowercase();
    let (power, rest) = [("k", 1), ("m", 2), ("g", 3), ("t", 4)]
        .iter()
        .find_map(|&(prefix, power)| Some((power, unit.strip_prefix(prefix)?)))?;
    [("b", 1000f64), ("ib", 1024.0)]
        .iter()
        .find(|(start, _)| rest.starts_with(start))
        .map(|(_, base)| base.powi(power))
}
