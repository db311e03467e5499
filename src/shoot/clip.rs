//! A job's clip.

use super::job::ShootJob;
use super::output_builder::OutputBuilder;
use crate::clips::draw::ClipRenderer;
use crate::clips::poses::{Loader, Poses};
use crate::scene::{LoadOptions, Warning};
use crate::{Error, Progress, ShootOptions, Viewfinder};

impl ShootJob<'_> {
    /// Plans and draws the clip of the shots in `builder`, and adds it there.
    pub(super) fn add_clip(
        &self,
        viewfinder: &Viewfinder,
        builder: &mut OutputBuilder,
        load: Loader,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Option<Warning>, Error> {
        let ShootOptions { clip, search, look, compression, load: given, .. } = self.options;
        let options = LoadOptions { asset_root: given.asset_root.clone(), ..builder.loading.clone() };
        let mut poses = Poses { load, options };
        let animates = clip.animates || given.animation.is_some();
        let (path, warning) = viewfinder.plan_clip(&builder.shots, clip, search, animates.then_some(&mut poses))?;

        let pictures = builder.drawn as u64;
        let total = pictures + path.frames.len() as u64;
        let report = &mut |frames: usize| progress(Progress::Rendering { done: pictures + frames as u64, total });
        let mut renderer = ClipRenderer::new(viewfinder, look, &path, &mut poses, &search.stop)?;
        let files = renderer.encode(&clip.formats(), *compression, report)?;
        builder.add_clip(path, files);
        Ok(warning)
    }
}
