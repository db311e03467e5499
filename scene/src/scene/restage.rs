//! A loaded scene once more: stood on another axis, or without its proxies.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DAffine3;

use super::{Derived, Scene};
use crate::heuristics::surface::Density;
use crate::heuristics::{backdrop, stance};
use crate::{Bounds, LeftOut, Stance, Up, UpGuess, warning_code};

impl Scene {
    /// Hides the `proxies`, which are rows of the instance table, and notes why.
    pub(crate) fn without(mut self, proxies: &HashMap<usize, LeftOut>) -> Self {
        for node in &mut Arc::make_mut(&mut self.contents).nodes {
            node.left_out = node.left_out.or_else(|| node.instances.clone().find_map(|row| proxies.get(&row).copied()));
        }
        proxies.keys().for_each(|&row| self.tables.instances.masks_mut()[row] = 0);
        self.derive_again()
    }

    /// The scene as it would have been loaded with `up` as its [`crate::LoadOptions::up`], if its axis was guessed. It
    /// has no warning about the guess. A renderer of this scene can draw that one too.
    pub fn stood_up(&self, up: Up) -> Self {
        let mut scene = self.clone();
        scene.warnings.retain(|warning| warning.code != warning_code::UP_AXIS);
        let Some(guess) = self.up_guess.filter(|guess| guess.up != up) else { return scene };

        let turn = self.turn_to(up);
        scene.tables.instances.transforms_mut().iter_mut().for_each(|transform| *transform = turn * *transform);
        scene.tables.authored.rotate(&turn);
        scene.up_guess = Some(UpGuess { up, ..guess });
        scene.derive_again()
    }

    /// The scene as the cameras of a shots.json see it, which records the axis `up` or none. One that records none for
    /// splats was written when they were drawn as points, and stood up as points are.
    pub fn as_recorded(self, up: Option<Up>) -> Self {
        match up.or(self.contents.up_as_points) {
            Some(up) => self.stood_up(up),
            None => self,
        }
    }

    /// With this box for its `subject`. Poses of an animation that share one have the same ground and scale.
    pub fn with_subject(self, subject: Bounds) -> Self {
        Self { derived: Derived::with_subject(&self.tables, None, Some(subject)).into(), lazy: Arc::default(), ..self }
    }

    fn derive_again(mut self) -> Self {
        backdrop::mark_again(&mut self.tables);
        Self { derived: Derived::new(&self.tables, None).into(), lazy: Arc::default(), ..self }
    }

    /// The rotation of the scene as it stands that would point the file's axis `up` upward.
    pub fn turn_to(&self, up: Up) -> DAffine3 {
        up.rotation() * self.up_guess.map_or(Up::Y, |guess| guess.up).rotation().inverse()
    }

    /// How it was stood up, if neither its format nor the user said which way is up.
    pub fn up_guess(&self) -> Option<UpGuess> {
        self.up_guess
    }

    /// How the subject would stand on each axis of [`Up::ALL`].
    pub fn stances(&self) -> [Stance; 6] {
        let points = self.surface_points(Density::Area, stance::SAMPLING);
        Up::ALL.map(|up| Stance::measure(&points, self.turn_to(up)))
    }
}
