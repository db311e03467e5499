//! What a worker does with one asset: it loads, keeps the chosen shots, searches, draws and publishes.

use std::path::Path;
use std::time::Instant;

use super::protocol::{Change, Reply};
use super::{set_aside, settled};
use crate::batch::inputs::manifest::Asset;
use crate::batch::options::BatchOptions;
use crate::batch::paths::JsonPath;
use crate::batch::results::asset_folder::{AssetFolder, EarlierOutput};
use crate::batch::results::fingerprint::{Fingerprint, GalleryNotes};
use crate::batch::results::record::{Record, Status, Timings};
use crate::batch::results::{chosen_shots, shot_keys};
use crate::output::names::SHOTS_FILE;
use crate::output::previews;
use crate::output::recorded_light::EarlierLight;
use crate::scene::{self, Camera, LoadOptions, Neighbours, Scene, Warning};
use crate::scoring::hand_off::HandOff;
use crate::shoot::job::ShootJob;
use crate::tiles::filter;
use crate::tiles::pipeline::TilePipeline;
use crate::understanding::decide::{ShapeOdds, kept_axis_warning};
use crate::{
    Choice, ChosenView, Error, Machine, Mode, Picture, ScoredView, Scorer, SearchOptions, SearchResult, Shot, Shots,
    Size, Viewfinder, warning_code,
};

/// Two cameras show the same within this angle, and this share of the distance to the target.
const SAME_DEGREES: f64 = 5.0;
const SAME_PLACE: f64 = 0.1;

/// What a worker keeps from one asset to the next.
pub struct Worker<'a> {
    pub folder: &'a Path,
    pub options: &'a BatchOptions,
    pub neighbours: Neighbours,
    pub scorer: Scorer,
    pub machine: Machine,
}

impl Worker<'_> {
    pub fn shoot(&mut self, asset: &Asset, change: Change) -> Result<Record, Error> {
        let start = Instant::now();
        let path = asset.scene.path();
        let place = AssetFolder::new(self.folder, &asset.id);
        let options = asset.options(&self.options.shoot).map_err(Error::Usage)?;
        let job = ShootJob { scene: &path, folder: &place.path(), options: &options, start, is_in_batch: true };

        let scene = scene::load_upload(&path, &options.load, &mut self.neighbours);
        let side_files = scene.as_ref().map_or_else(|error| &error.side_files[..], |scene| scene.side_files());
        Reply::SideFiles(side_files.iter().cloned().map(JsonPath::new).collect()).send();
        let scene = scene?;
        let earlier = place.earlier()?;
        let (scene, given) = settled::apply(scene, options.given(), asset, earlier.as_ref(), change);
        let shape_odds = ShapeOdds::of(&scene, given);
        let uploaded = Viewfinder::new(&self.machine, &scene, Some(shape_odds.likely_mode()), &options.look)?;
        let loaded = start.elapsed();

        let understanding = shape_odds.with_views(&uploaded, &self.scorer)?;
        let viewfinder = understanding.restage(&uploaded, &options.look)?;
        let scene = viewfinder.scene;
        let size = job.first_size(viewfinder.mode);
        let mut chosen = earlier_choices(earlier.as_ref(), change, scene);
        if earlier.as_ref().is_some_and(|earlier| is_relit(&job, &earlier.shots)) {
            chosen_shots::forget_light(&mut chosen);
        }
        if let Some(camera) = asset.settings.camera {
            let score = score_of(&viewfinder, &self.scorer, &options.search, camera, size)?;
            chosen_shots::pin(&mut chosen, camera, size, score);
        }
        let set_aside = set_aside::take(&mut chosen, &viewfinder, size)?;
        let mut result = self.other_shots(&job, &viewfinder, &chosen, earlier.as_ref(), change)?;
        let searched = start.elapsed();

        // The search's best is not the first shot if someone has chosen one.
        result.warnings.retain(|warning| chosen.is_empty() || warning.code != warning_code::DOUBTFUL_SHOT);
        result.warnings.extend(blank_picture_warning(&viewfinder, &chosen, size)?);
        if given.keeps_axes && (earlier.is_none() || matches!(change, Change::Scene(_))) {
            result.warnings.extend(kept_axis_warning(&uploaded, &self.scorer)?);
        }
        if let Some(earlier) = &earlier {
            let inherited = scene.up_guess().and(earlier.shots.loading.up);
            result.warnings.extend(settled::turned_warning(earlier, options.load.up.or(inherited)));
        }
        result.warnings.extend(set_aside::warning(&set_aside));
        let load = &mut |options: &LoadOptions| scene::load_upload(&path, options, &mut self.neighbours);
        let output = job.render_shots(&viewfinder, &chosen, &set_aside, &result, load, &mut |_| {})?;
        place.publish(output.files, earlier.as_ref().and_then(|earlier| earlier.edited.as_deref()))?;

        let [load, search, pictures] =
            [loaded, searched - loaded, start.elapsed() - searched].map(|time| time.as_millis() as f64 / 1e3);
        Ok(Record {
            dir: Some(place.relative()),
            timings: Timings { load, search, pictures, total: 0.0 },
            ..record_of(asset, scene, output.shots)
        })
    }

    /// The shots that follow the `chosen` ones: from a search, unless the earlier one still holds or none is wanted.
    fn other_shots(
        &self,
        job: &ShootJob,
        viewfinder: &Viewfinder,
        chosen: &[Shot],
        earlier: Option<&EarlierOutput>,
        change: Change,
    ) -> Result<SearchResult, Error> {
        let scorer = &self.scorer;
        let options = job.options;
        let size = job.first_size(viewfinder.mode);
        let search = |count| SearchOptions { count, ..options.search.clone() };
        let wanted = options.search.count.saturating_sub(chosen.len());
        let none = || viewfinder.result_from_views(scorer, &search(0), Vec::new(), size.aspect());
        match earlier {
            Some(earlier) if earlier.keeps_found_shots(change) => {
                earlier_result(viewfinder, scorer, &search(wanted), earlier, size)
            }
            // Someone who edits the list has also chosen what to leave out of it.
            Some(EarlierOutput { edited: Some(_), is_only_picked: false, .. }) if !chosen.is_empty() => none(),
            _ if wanted == 0 && options.search.views.is_empty() => none(),
            _ => {
                let limit = (self.options.timeout / 2).min(options.time_limit.unwrap_or(self.options.timeout));
                // The search will most likely find a picked shot again. Views that were given are never left out.
                let choices = || chosen.iter().filter_map(|shot| shot.chosen.as_ref());
                let picked = choices().filter(|choice| choice.is_picked).count();
                let given = options.search.views.len().min(options.search.count);
                let search = search((wanted + picked).max(given));
                let mut result =
                    viewfinder.find(scorer, &search, size.aspect(), job.start.checked_add(limit), &mut |_| {})?;

                let is_new =
                    |view: &ScoredView| !choices().any(|choice| repeats(&view.camera, choice, viewfinder.mode));
                let given = result.views.iter().take(given).filter(|view| is_new(view)).count();
                result.views.retain(is_new);
                result.views.truncate(wanted.max(given));
                Ok(result)
            }
        }
    }
}

/// Whether a `camera` shows what a chosen shot does. A picked shot of an object is only a direction.
fn repeats(camera: &Camera, choice: &Choice, mode: Mode) -> bool {
    let is_framed_afresh = choice.is_picked && mode == Mode::Object;
    choice.views.iter().any(|ChosenView { camera: chosen, .. }| {
        let is_near = chosen.position.distance(camera.position) < SAME_PLACE * chosen.position.distance(chosen.target);
        chosen.forward().angle_between(camera.forward()) < SAME_DEGREES.to_radians() && (is_near || is_framed_afresh)
    })
}

/// The shots that people chose before. If the scene has changed, each records the dimensions that it was made for.
fn earlier_choices(earlier: Option<&EarlierOutput>, change: Change, scene: &Scene) -> Vec<Shot> {
    let mut chosen = earlier.map_or(Vec::new(), |earlier| earlier.chosen.clone());
    chosen.retain(|shot| shot.chosen.as_ref().is_some_and(|choice| !choice.views.is_empty()));
    if let Change::Scene(before) = change {
        for choice in chosen.iter_mut().flat_map(|shot| &mut shot.chosen) {
            choice.made_for.get_or_insert(before.unwrap_or(scene.subject().size().into()));
        }
    }
    chosen
}

fn is_relit(job: &ShootJob, earlier: &Shots) -> bool {
    EarlierLight::of(earlier, &job.folder.join(SHOTS_FILE)).differs_from(&job.options.look, earlier.mode)
}

fn blank_picture_warning(viewfinder: &Viewfinder, chosen: &[Shot], size: Size) -> Result<Option<Warning>, Error> {
    let cameras: Vec<Camera> =
        chosen.iter().filter_map(|shot| Some(shot.chosen.as_ref()?.nearest(size)?.camera)).collect();
    let is_any_blank = viewfinder.tile_statistics(&cameras, size.aspect())?.iter().any(filter::is_blank);
    let message = "a camera that was chosen for it sees none of the scene";
    Ok(is_any_blank.then(|| Warning::new(warning_code::BLANK_PICTURE, message)))
}

/// The record of an asset that succeeded, without its folder and timings.
fn record_of(asset: &Asset, scene: &Scene, shots: Shots) -> Record {
    let Shots { shots, clip, warnings, mode, .. } = shots;
    let score = shots.iter().map(|shot| shot.score).fold(0.0, f32::max);
    let is_harmless = |warning: &Warning| warning_code::HARMLESS.contains(&warning.code.as_str());
    let has_previews = shots.iter().flat_map(|shot| shot.pictures.first()).any(|first| previews::is_needed(first.size));
    let mut fingerprint = Fingerprint::default();
    fingerprint.gallery = GalleryNotes { shots: shot_keys::of(&shots), has_previews };
    Record {
        fingerprint,
        status: Status::Ok,
        pictures: shots.into_iter().flat_map(|shot| shot.pictures).map(|picture| picture.file).collect(),
        clip_files: clip.map(|clip| clip.files).unwrap_or_default(),
        score: Some(score),
        needs_review: !warnings.iter().all(is_harmless),
        warnings,
        mode: Some(mode),
        triangles: Some(scene.primitive_count()),
        dimensions: Some(scene.subject().size().into()),
        ..Record::new(&asset.id, &asset.label)
    }
}

fn score_of(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    options: &SearchOptions,
    camera: Camera,
    size: Size,
) -> Result<f32, Error> {
    let hand_off = HandOff::new(scorer, &viewfinder.mode.prompts(&options.prompts))?;
    let mut score = 0.0;
    TilePipeline::scoring(viewfinder, hand_off, 1)?.run_all(&[camera], size.aspect(), |batch| {
        score = batch.scores.scores[0];
        Ok(())
    })?;
    Ok(score)
}

/// The views that the earlier search found, from their pictures whose aspect is nearest to that of `size`.
fn earlier_result(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    options: &SearchOptions,
    earlier: &EarlierOutput,
    size: Size,
) -> Result<SearchResult, Error> {
    let found = earlier.shots.shots.iter().filter(|shot| shot.chosen.is_none());
    let pictures: Vec<(&Shot, &Picture)> = found.filter_map(|shot| Some((shot, shot.nearest(size)?))).collect();
    let view = |picture: &Picture, score| ScoredView { camera: picture.camera, score, exposure: picture.exposure };
    let views = pictures.iter().map(|(shot, picture)| view(picture, shot.score)).collect();
    let aspect = pictures.first().map_or(size, |first| first.1.size).aspect();
    let mut result = viewfinder.result_from_views(scorer, options, views, aspect)?;
    result.scored = pictures.iter().filter_map(|(shot, picture)| Some(view(picture, shot.tile_score?))).collect();
    result.lens_shifts = Some(pictures.iter().map(|(_, picture)| picture.lens_shift).collect());
    result.warnings.extend(
        earlier
            .shots
            .warnings
            .iter()
            .filter(|warning| warning_code::ABOUT_CAMERAS.contains(&warning.code.as_str()))
            .cloned(),
    );
    Ok(result)
}
