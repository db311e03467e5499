//! The shots in the strip, and the searches and saves that add to them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::background::{ShotEntry, ShotJob};
use super::context::Context;
use crate::scene::{Camera, Warning};
use crate::{Error, Progress, ViewerEvent};

/// The entry that the strip keeps on the screen.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub index: usize,
    /// The camera has gone there, so the entry is marked.
    pub is_visited: bool,
}

#[derive(Default)]
pub struct ShotList {
    /// The saved ones, then the proposed.
    pub entries: Vec<ShotEntry>,
    /// Counts the changes to them.
    pub revision: u64,
    pub cursor: Cursor,
    /// What last happened, and how far the search has come.
    pub message: String,
    pub progress: String,
    search: Option<ShotJob<Warning>>,
    searches: u64,
    save: Option<ShotJob<PathBuf>>,
    /// The cameras that have been saved since the window opened.
    saved: Vec<Camera>,
    /// The cameras that wait to be saved, with their scores.
    unsaved: VecDeque<(Camera, f32)>,
}

impl ShotList {
    pub fn new(entries: Vec<ShotEntry>, message: String) -> Self {
        Self { entries, message, ..Self::default() }
    }

    pub fn is_saving(&self) -> bool {
        self.save.is_some() || !self.unsaved.is_empty()
    }

    pub fn is_busy(&self) -> bool {
        self.search.is_some() || self.is_saving()
    }

    pub fn choose(&mut self, index: usize) -> Option<Camera> {
        self.entries.get(index).map(|entry| entry.camera).inspect(|_| self.cursor = Cursor { index, is_visited: true })
    }

    /// Chooses the next entry or the one before. The cursor's own comes first if it has not been visited.
    pub fn step(&mut self, is_forward: bool) -> Option<Camera> {
        let Cursor { index, is_visited } = self.cursor;
        let count = self.entries.len();
        self.choose(
            (if is_forward { index + usize::from(is_visited) } else { index + count.max(1) - 1 }).checked_rem(count)?,
        )
    }

    pub fn search(&mut self, context: &Arc<Context>) -> Result<(), Error> {
        if self.search.is_none() {
            self.search = Some(context.search(self.searches)?);
            self.progress = "starting the search".into();
            self.searches += 1;
        }
        Ok(())
    }

    pub fn save(&mut self, camera: Camera) {
        if self.saved.contains(&camera) {
            self.message = "this view is saved already".into();
            return;
        }
        let score = self.entries.iter().find(|entry| entry.camera == camera).map_or(0.0, |entry| entry.score);
        self.unsaved.push_back((camera, score));
    }

    /// Takes in what the background has finished, waiting up to `timeout` for a save.
    pub fn collect(
        &mut self,
        context: &Arc<Context>,
        timeout: Duration,
        notify: &mut dyn FnMut(ViewerEvent),
    ) -> Result<(), Error> {
        let mut describe = |progress: Progress| match progress {
            Progress::Downloading { file, done, total } => {
                self.progress = format!("downloading {file}: {}%", done * 100 / total.max(1))
            }
            Progress::Searching { done, total, .. } => self.progress = format!("searching: {done} of {total} views"),
            _ => {}
        };
        let found = self.search.as_mut().and_then(|task| task.step(Duration::ZERO, &mut describe));
        let found = found.map(|found| {
            self.search = None;
            self.progress.clear();
            let (entries, warnings) = found?;
            warnings.iter().for_each(|warning| notify(ViewerEvent::Warning(warning)));
            notify(ViewerEvent::Found(entries.len()));
            self.entries.retain(|entry| entry.is_saved);
            let first = self.entries.len();
            let count = entries.len();
            self.entries.extend(entries);
            self.cursor = Cursor { index: first, is_visited: false };
            Ok(format!("found {count} shots, from number {}", first + 1))
        });
        let saved = self.save.as_mut().and_then(|task| task.step(timeout, &mut |_| {}));
        let saved = saved.map(|saved| {
            self.save = None;
            let (entries, paths) = saved?;
            paths.iter().for_each(|path| notify(ViewerEvent::Saved(path)));
            self.saved.push(entries[0].camera);
            self.entries.retain(|entry| entry.is_saved || entry.camera != entries[0].camera);
            let place = self.entries.partition_point(|entry| entry.is_saved);
            self.entries.splice(place..place, entries);
            self.cursor = Cursor { index: place, is_visited: true };
            Ok::<_, Error>(format!("saved {}", paths[0].display()))
        });
        for outcome in [found, saved].into_iter().flatten() {
            self.message = outcome
                .inspect_err(|error| notify(ViewerEvent::Failed(error)))
                .unwrap_or_else(|error| error.to_string());
            self.revision += 1;
        }
        if let Some((camera, score)) = self.unsaved.pop_front_if(|_| self.save.is_none()) {
            self.save = Some(context.save(camera, score)?);
            self.message = "saving".into();
        }
        Ok(())
    }
}
