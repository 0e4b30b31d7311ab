//! What BabelStream says before its table: which build it is, and what it runs on.

use super::reader::number;
use crate::run::exec::line_buffer::excerpt;
use crate::run::exec_messages::KernelSetup;

const DEFAULT_SIZE: f64 = (1 << 25) as f64;

#[derive(Default)]
pub struct Header {
    pub repetitions: Option<f64>,
    pub element_bytes: Option<f64>,
    /// Each kernel's repetitions are timed together.
    pub is_isolated: bool,
    /// The model, version, device and memory.
    names: KernelSetup,
    elements: Option<f64>,
    /// An array's bytes, and how far they may have been rounded.
    array_bytes: Option<(f64, f64)>,
    asked_size: Option<f64>,
}

impl Header {
    /// For the layouts that leave out the repetitions, or round the size.
    pub fn of_arguments(arguments: &str) -> Self {
        let words: Vec<&str> = arguments.split_whitespace().collect();
        let value = |flags: [&str; 2]| number(words.windows(2).rfind(|pair| flags.contains(&pair[0]))?[1]);
        Self {
            repetitions: value(["-n", "--numtimes"]),
            asked_size: value(["-s", "--arraysize"]),
            ..Self::default()
        }
    }

    /// The result only lets `?` skip a line.
    pub fn read(&mut self, line: &str) -> Option<()> {
        let text = |text: &str| Some(excerpt(text.as_bytes())).filter(|text| !text.is_empty());
        if line == "BabelStream" {
            *self = Self { repetitions: self.repetitions, asked_size: self.asked_size, ..Self::default() };
        } else if line.starts_with("Running ") {
            self.repetitions = line.split_whitespace().find_map(number);
            self.is_isolated = line.contains("Isolated");
        } else if let Some((model, device)) = device_line(line) {
            // CSV has no `Implementation`, so only this line tells the model.
            self.names.model = self.names.model.take().or(text(model));
            self.names.device = text(device).filter(|name| !name.ends_with("unavailable)"));
        } else {
            match line.split_once(": ")? {
                ("Version", version) => self.names.version = text(version),
                ("Implementation", model) => self.names.model = text(model),
                ("Thrust backend", backend) => self.names.model = text(&format!("Thrust ({backend})")),
                ("Memory" | "Memory Allocation", memory) => self.names.memory = text(&memory.to_lowercase()),
                ("Precision", "float") => self.element_bytes = Some(4.0),
                ("Precision", "double") => self.element_bytes = Some(8.0),
                ("Number of elements", size) => self.elements = number(size),
                _ => {}
            }
        }
        Some(())
    }

    /// It is printed to one decimal.
    pub fn set_array(&mut self, size: f64, unit_bytes: f64) {
        self.array_bytes = Some((size * unit_bytes, 0.0501 * unit_bytes));
    }

    pub fn set_elements(&mut self, size: f64, element_bytes: f64) {
        (self.elements, self.element_bytes) = (Some(size), Some(element_bytes));
    }

    /// As printed, or else as asked for, if that agrees with the rounded size.
    fn exact_size(&self) -> Option<f64> {
        self.elements.or_else(|| {
            let ((bytes, rounding), asked) = (self.array_bytes?, self.asked_size.unwrap_or(DEFAULT_SIZE));
            ((asked * self.element_bytes? - bytes).abs() <= rounding).then_some(asked)
        })
    }

    /// The elements in each array.
    pub fn size(&self) -> Option<f64> {
        self.exact_size()
            .or_else(|| Some((self.array_bytes?.0 / self.element_bytes?).round()))
            .filter(|&size| size > 0.0)
    }

    pub fn is_size_rounded(&self) -> bool {
        self.size().is_some() && self.exact_size().is_none()
    }

    pub fn setup(&self) -> KernelSetup {
        KernelSetup {
            precision: self.element_bytes.map(|bytes| format!("f{}", 8.0 * bytes)),
            size: self.size().map(|size| size as u64),
            size_is_rounded: self.is_size_rounded(),
            ..self.names.clone()
        }
    }
}

/// The model and the device, from `Using OpenCL device NAME` or `CUDA Device 0: "NAME" ...`.
fn device_line(line: &str) -> Option<(&str, &str)> {
    if line.starts_with("CUDA Device ") {
        return Some(("CUDA", line.split('"').nth(1)?));
    }
    let (model, device) = line.strip_prefix("Using ")?.split_once(" device")?;
    Some((model, device.trim_start_matches(':')))
}
