//! JUnit XML. Each suite ends with a test of its whole verdict, so a document agrees with the exit code.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use maud::{Markup, PreEscaped, html};

use super::legible;
use crate::cli::Format;
use crate::error::Exit;

/// Stdout can hold only one document.
static IS_PRINTED: AtomicBool = AtomicBool::new(false);

/// From the best to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Pass,
    /// It doesn't count towards the verdict.
    Skipped,
    /// There is no verdict.
    Error,
    /// A verdict against the board.
    Failure,
}

impl From<Exit> for Outcome {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::OK => Self::Pass,
            Exit::VERDICT => Self::Failure,
            _ => Self::Error,
        }
    }
}

impl Outcome {
    pub fn exit(self) -> Exit {
        match self {
            Self::Pass | Self::Skipped => Exit::OK,
            Self::Error => Exit::UNABLE,
            Self::Failure => Exit::VERDICT,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub outcome: Outcome,
    /// Its figures, or why it did not pass.
    pub message: String,
}

impl Test {
    pub fn new(name: impl Into<String>, outcome: impl Into<Outcome>, message: impl Into<String>) -> Self {
        Self { name: name.into(), outcome: outcome.into(), message: message.into() }
    }

    pub(super) fn of_failed_command(ended: &Result<Exit>) -> Option<Self> {
        let message = match ended {
            Ok(Exit::OK) => return None,
            Ok(Exit(code)) => format!("jetbench ended with exit code {code}"),
            Err(error) => format!("{error:#}"),
        };
        Some(Self::new("verdict", Outcome::Error, message))
    }
}

#[derive(Clone, Debug)]
pub struct Suite {
    /// Such as `nano-3 (5f2c91d0) run`. CI systems follow a test by this and its own name, so it holds no run id.
    pub name: String,
    pub properties: Vec<(String, String)>,
    /// None is shown as graver than the verdict: in a suite that passed, one that did not is skipped.
    pub tests: Vec<Test>,
    pub verdict: Test,
}

impl Suite {
    pub fn new(name: impl Into<String>, verdict: impl Into<Outcome>, summary: impl Into<String>) -> Self {
        let verdict = Test::new("verdict", verdict, summary);
        Self { name: name.into(), properties: Vec::new(), tests: Vec::new(), verdict }
    }

    fn shown(&self) -> impl Iterator<Item = (&Test, Outcome)> {
        let gravest = self.verdict.outcome.max(Outcome::Skipped);
        self.tests.iter().chain([&self.verdict]).map(move |test| (test, test.outcome.min(gravest)))
    }
}

pub fn print(suites: &[Suite]) -> io::Result<()> {
    let mut suites = suites.to_vec();
    number_repeats(suites.iter_mut().map(|suite| &mut suite.name));
    for Suite { tests, verdict, .. } in &mut suites {
        number_repeats([verdict].into_iter().chain(tests).map(|test| &mut test.name));
    }
    print_document(&document(&suites).0)
}

pub fn print_document(document: &str) -> io::Result<()> {
    IS_PRINTED.store(true, Ordering::Relaxed);
    writeln!(io::stdout(), "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{document}")
}

/// Some readers keep only the first test of a name, which could hide a failure.
fn number_repeats<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut counts = HashMap::new();
    for name in names {
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            *name += &format!(" #{count}");
        }
    }
}

/// Prints a document for a command that failed before it had one, since CI may take no report for a pass.
pub fn or_error(format: Format, ended: Result<Exit>) -> Result<Exit> {
    let lacks_document = format == Format::Junit && !IS_PRINTED.load(Ordering::Relaxed);
    if let Some(verdict) = Test::of_failed_command(&ended).filter(|_| lacks_document) {
        // The command's own error is the one to report.
        let _ = print(&[Suite::new("jetbench", verdict.outcome, verdict.message)]);
    }
    ended
}

/// For a command whose document another process prints on our stdout.
pub fn leave_to_another() {
    IS_PRINTED.store(true, Ordering::Relaxed);
}

pub fn document(suites: &[Suite]) -> Markup {
    let all = |suites: &[Suite]| suites.iter().flat_map(Suite::shown).count();
    let count = |suites: &[Suite], wanted| {
        suites.iter().flat_map(Suite::shown).filter(|&(_, outcome)| outcome == wanted).count()
    };
    let (failures, errors) = (|of| count(of, Outcome::Failure), |of| count(of, Outcome::Error));
    html! {
        testsuites name="jetbench" tests=(all(suites)) failures=(failures(suites)) errors=(errors(suites)) {
            @for one in suites.chunks(1) {
                @let suite = &one[0];
                "\n  "
                testsuite name=(text(&suite.name)) tests=(all(one)) failures=(failures(one))
                    errors=(errors(one)) skipped=(count(one, Outcome::Skipped)) {
                    @if !suite.properties.is_empty() {
                        "\n    "
                        properties {
                            @for (name, value) in &suite.properties {
                                "\n      " property name=(text(name)) value=(text(value)) {}
                            }
                            "\n    "
                        }
                    }
                    @for (test, outcome) in suite.shown() { "\n    " (test_case(&suite.name, test, outcome)) }
                    "\n  "
                }
            }
            "\n"
        }
    }
}

/// Some readers show only the attribute `message`, and others only the element's text.
fn test_case(suite: &str, test: &Test, outcome: Outcome) -> Markup {
    let message = text(&test.message);
    html! {
        testcase classname=(text(suite)) name=(text(&test.name)) {
            @match outcome {
                Outcome::Pass => system-out { (message) }
                Outcome::Skipped => skipped message=(message) {}
                Outcome::Error => error message=(message) { (message) }
                Outcome::Failure => failure message=(message) { (message) }
            }
        }
    }
}

/// A parser turns a bare line break or tab in an attribute into a space.
fn text(text: &str) -> Markup {
    PreEscaped(html!((legible(text))).0.replace('\n', "&#10;").replace('\t', "&#9;"))
}
