//! Results to standard output; progress, warnings and errors to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use belvedere::scene::Warning;
use belvedere::{Error, Progress};
use indicatif::{ProgressBar, ProgressStyle};

/// Prints one result. A reader that has gone away, as `head` does, is no error.
pub fn result(text: impl Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{text}") {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Output { path: "standard output".into(), source })
        }
        _ => Ok(()),
    }
}

/// Prints one line of commentary. Names from files cannot break the line or send codes to the terminal.
pub fn note(text: impl Display) {
    let line = text.to_string().replace(char::is_control, " ");
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warnings(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {}", warning.message)));
}

/// The step whose last report is always shown, since it has the score that is delivered.
const SEARCHING: &str = "searching";

/// Shows progress: a bar on a terminal, and elsewhere a line for each quarter of each step.
pub struct ProgressMeter {
    start: Instant,
    step: String,
    quarter: u64,
    /// The latest report, and whether it has been printed.
    line: (String, bool),
    bar: Option<ProgressBar>,
}

impl Default for ProgressMeter {
    fn default() -> Self {
        Self { start: Instant::now(), step: String::new(), quarter: 0, line: (String::new(), true), bar: None }
    }
}

impl ProgressMeter {
    /// Takes the bar off the terminal while `print` runs.
    pub fn aside(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn show(&mut self, progress: Progress) {
        let (step, done, total, detail) = match progress {
            Progress::Downloading { file, done, total } => (
                format!("downloading {file}"),
                done,
                total,
                format!("{} of {} MB", done / 1_000_000, total.div_ceil(1_000_000)),
            ),
            Progress::Searching { done: 0, total, .. } => (SEARCHING.into(), 0, total, format!("0 of {total} views")),
            Progress::Searching { done, total, best } => {
                (SEARCHING.into(), done, total, format!("{done} of {total} views, best {best:.2}"))
            }
            Progress::Embedding { done, total } => {
                ("embedding".into(), done, total, format!("{done} of {total} images"))
            }
            Progress::Shooting { done, skipped, .. } if done == skipped => return,
            Progress::Shooting { done, total, skipped } => {
                let rate = (done - skipped) as f64 / self.start.elapsed().as_secs_f64();
                ("shooting".into(), done, total, format!("{done} of {total} assets, {:.0} an hour", rate * 3600.0))
            }
            Progress::Rendering { done, total } => {
                ("rendering".into(), done, total, format!("{done} of {total} pictures"))
            }
        };
        let quarter = done * 4 / total.max(1);
        let is_new = self.step != step || quarter < self.quarter;
        if io::stderr().is_terminal() {
            let style =
                ProgressStyle::with_template("{prefix} {wide_bar} {msg} ({eta} left)").expect("the template is valid");
            let bar = self.bar.get_or_insert_with(|| ProgressBar::new(total).with_style(style));
            if is_new {
                bar.reset();
                bar.set_prefix(step.clone());
            }
            bar.set_length(total);
            bar.set_message(detail);
            bar.set_position(done);
            if is_new {
                bar.reset_eta();
            }
        } else {
            if is_new && self.step == SEARCHING {
                self.print_line();
            }
            let line = format!("{step}: {detail}");
            if line != self.line.0 {
                self.line = (line, false);
            }
            if is_new || quarter > self.quarter {
                self.print_line();
            }
        }
        self.step = step;
        self.quarter = quarter;
    }

    fn print_line(&mut self) {
        if !std::mem::replace(&mut self.line.1, true) {
            note(&self.line.0);
        }
    }
}

impl Drop for ProgressMeter {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// Runs `job` with a progress meter that is gone by the time anything else is printed.
pub fn with_progress<T>(job: impl FnOnce(&mut dyn FnMut(Progress)) -> T) -> T {
    let mut meter = ProgressMeter::default();
    job(&mut |progress| meter.show(progress))
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("results hold only plain data")
}
