//! Reads a judge's labels, and totals them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use belvedere::internals::read_text;
use belvedere::{Error, Mode};

use super::questions::{Maker, Question, Questions};
use crate::bench::report::Measurement;
use crate::console;

/// A judge's answer to a question.
pub struct Label {
    verdict: Verdict,
    /// The rest of its line.
    note: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Pass,
    Fail,
    A,
    B,
    Same,
}

/// By the question's name.
pub type Labels = HashMap<String, Label>;

/// A line has a question's name, a verdict and any note. Empty lines and those that start with `#` are passed over.
pub fn read_labels(path: &Path) -> Result<Labels, Error> {
    let parse = |(number, line): (usize, &str)| {
        let mut words =
            line.split(|letter: char| letter.is_whitespace() || letter == ',').filter(|word| !word.is_empty());
        let id = words.next().unwrap_or_default().to_lowercase();
        let verdict = match &*words.next().unwrap_or_default().to_lowercase() {
            "pass" => Verdict::Pass,
            "fail" => Verdict::Fail,
            "a" => Verdict::A,
            "b" => Verdict::B,
            "same" => Verdict::Same,
            _ => {
                return Err(Error::input(path, format!("line {number} must be a name, then pass, fail, a, b or same")));
            }
        };
        Ok((id, Label { verdict, note: Vec::from_iter(words).join(" ") }))
    };
    let text = read_text(path)?;
    let is_label = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim().starts_with('#');
    (1..).zip(text.lines()).filter(is_label).map(parse).collect()
}

/// Whether a first shot passed, if that is known.
fn passed(question: &Question, labels: &Labels) -> Option<bool> {
    match labels.get(&question.id) {
        _ if question.pictures.is_empty() => Some(false),
        label => label.map(|label| label.verdict == Verdict::Pass),
    }
}

/// How our picture did in a pair, if that is known.
fn standing(question: &Question, labels: &Labels) -> Option<&'static str> {
    let is_ours_first = question.pictures.first() == question.outcome.pictures.first();
    Some(match labels.get(&question.id)?.verdict {
        Verdict::Same => "same",
        verdict if (verdict == Verdict::A) == is_ours_first => "better",
        _ => "worse",
    })
}

/// A table of the labels so far, which says whose pictures they were about.
pub fn verdicts(questions: &Questions, labels: &Labels) -> String {
    let row = |question: &Question, asked: String, verdict: &str| {
        let note = labels.get(&question.id).map_or("", |label| &label.note);
        format!("{}\t{asked}\t{verdict}\t{note}\n", question.outcome.scene.display())
    };
    let rubric = questions.rubric.iter().filter_map(|question| {
        Some(row(question, question.maker.name().into(), if passed(question, labels)? { "pass" } else { "fail" }))
    });
    let pairs = questions.pairs.iter().filter_map(|question| {
        Some(row(question, format!("ours against {}", question.maker.name()), standing(question, labels)?))
    });
    let mut rows: Vec<String> = rubric.chain(pairs).collect();
    rows.sort();
    format!("scene\tpicture\tverdict\tnote\n{}", rows.concat())
}

/// The share of each thing, wherever there is any to count.
pub fn measurements(questions: &Questions, labels: &Labels) -> Result<Vec<Measurement>, Error> {
    let misplaced = |list: &[Question], allowed: &[Verdict]| {
        let is_wrong =
            |question: &&Question| labels.get(&question.id).is_some_and(|label| !allowed.contains(&label.verdict));
        list.iter().find(is_wrong).map(|question| question.id.clone())
    };
    let wrong = misplaced(&questions.rubric, &[Verdict::Pass, Verdict::Fail]);
    if let Some(id) = wrong.or_else(|| misplaced(&questions.pairs, &[Verdict::A, Verdict::B, Verdict::Same])) {
        return Err(Error::Usage(format!(
            "{id} has the wrong kind of label; a shot takes pass or fail, and a pair a, b or same"
        )));
    }

    let asked = || questions.rubric.iter().chain(&questions.pairs).filter(|question| !question.pictures.is_empty());
    let names: HashSet<&String> = asked().map(|question| &question.id).collect();
    for id in labels.keys().filter(|id| !names.contains(id)) {
        console::note(format_args!("warning: no picture or pair is called {id}; it is mistyped, or of an earlier run"));
    }

    let mut results = Vec::new();
    let mut count = |name: String, answers: &mut dyn Iterator<Item = bool>| {
        let (yes, all) = answers.fold((0.0, 0.0), |(yes, all), answer| (yes + f64::from(answer), all + 1.0));
        results.extend((all > 0.0).then(|| Measurement::new(name, "%", vec![100.0 * yes / all]).with("out of", all)));
    };
    let kinds = [(Mode::World, "worlds"), (Mode::Object, "objects")];
    let is_of = |question: &Question, mode| question.outcome.true_mode.or(question.outcome.mode) == Some(mode);

    for maker in [Maker::Ours, Maker::Rival] {
        let who = maker.name();
        let shots = || questions.rubric.iter().filter(move |question| question.maker == maker);
        for (mode, kind) in kinds {
            let known = shots().filter(|question| question.outcome.true_mode == Some(mode));
            count(
                format!("{who}: {kind} with the right mode"),
                &mut known.map(|question| question.outcome.mode == Some(mode)),
            );
            let of_kind = shots().filter(|question| is_of(question, mode));
            count(format!("{who}: {kind} that pass"), &mut of_kind.filter_map(|question| passed(question, labels)));
        }
        for (verdict, which) in [(false, "failures"), (true, "passes")] {
            let judged = shots().filter(|question| passed(question, labels) == Some(verdict));
            let mut flagged = judged.map(|question| question.outcome.needs_review || question.pictures.is_empty());
            count(format!("{who}: {which} that were marked for review"), &mut flagged);
        }
    }

    for (mode, kind) in kinds {
        let against = |maker| {
            let pairs = questions.pairs.iter().filter(move |question| question.maker == maker && is_of(question, mode));
            pairs.filter_map(|question| standing(question, labels))
        };
        let differing = against(Maker::Rival).filter(|&standing| standing != "same");
        count(
            format!("{kind} that beat the rival's, without ties"),
            &mut differing.map(|standing| standing == "better"),
        );
        count(
            format!("{kind} as good as the author's"),
            &mut against(Maker::Author).map(|standing| standing != "worse"),
        );
    }
    count("questions with a label".into(), &mut asked().map(|question| labels.contains_key(&question.id)));
    Ok(results)
}
