//! The shots.json that the viewer opens and adds to.

use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use crate::input::text;
use crate::output::folder::OutputFolder;
use crate::output::names::SHOTS_FILE;
use crate::output::recorded_light::EarlierLight;
use crate::renderer::SunPosition;
use crate::scene::LoadOptions;
use crate::{
    Choice, Chooser, ChosenView, Error, Format, FrontChances, Picture, RecordedLight, ScoredView, ShootOptions, Shot,
    Shots, Size, ViewOptions, Viewfinder,
};

/// One picture of a shot that is to be added.
pub struct SavedPicture {
    pub size: Size,
    pub format: Format,
    pub view: ScoredView,
    pub sun: Option<SunPosition>,
    /// The content of its file.
    pub file: Vec<u8>,
}

pub struct ShotsFile {
    path: PathBuf,
    /// The scene's file name.
    pub scene: String,
}

impl ShotsFile {
    /// Also gives the list that is there, from which `options` take what they leave open.
    pub fn open(scene: &Path, options: &mut ViewOptions) -> Result<(Self, Option<Shots>), Error> {
        let name = scene.file_name().unwrap_or(scene.as_os_str()).to_string_lossy().into_owned();
        let usual =
            || Path::new(&format!("{}-shots", scene.file_stem().unwrap_or_default().display())).join(SHOTS_FILE);
        let path = options.shots.clone().unwrap_or_else(usual);
        let shots_file =
            Self { path: path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path), scene: name };
        let Some((known, _)) = shots_file.read()? else { return Ok((shots_file, None)) };
        let shoot = &mut options.shoot;
        shoot.load = shoot.load.clone().or(known.loading.clone());
        shoot.mode = shoot.mode.or(Some(known.mode));
        shots_file.check(&known, shoot)?;
        // If its map is gone, the list is looked at in the built-in light, and cannot be added to.
        shoot.look = EarlierLight::of(&known, &shots_file.path).complete(&shoot.look, known.mode).0;
        if shoot.sizes.is_empty() {
            shoot.sizes.extend(known.shots.iter().take(1).flat_map(|shot| &shot.pictures).map(|picture| picture.size));
        }
        Ok((shots_file, Some(known)))
    }

    /// The list, and its text.
    fn read(&self) -> Result<Option<(Shots, String)>, Error> {
        if !self.path.exists() {
            return Ok(None);
        }
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::input(&self.path, format!("is not a usable shots.json ({cause}); mend it, or name another"))
        };
        let text = text::read(&self.path)?;
        let shots = Shots::parse(&self.path, &text, invalid)?;
        let fault =
            shots.shots.iter().flat_map(|shot| &shot.pictures).find_map(|picture| picture.camera.validation_error());
        match fault {
            Some(fault) => Err(invalid(&fault)),
            None => Ok(Some((shots, text))),
        }
    }

    /// One list has one way of loading its scene, and its cameras mean nothing in another.
    fn check(&self, known: &Shots, options: &ShootOptions) -> Result<(), Error> {
        let loading = LoadOptions { asset_root: None, ..options.load.clone() };
        let is_alike = (&known.loading, Some(known.mode)) == (&loading, options.mode);
        let path = self.path.display();
        let unlike =
            || format!("{path} was made with other loading flags or another mode; drop them, or name another folder");
        is_alike.then_some(()).ok_or_else(|| Error::Usage(unlike()))
    }

    /// A list can be looked at with another file or light, but a shot that was added so would not render again.
    pub fn check_addition(&self, known: &Shots, options: &ShootOptions) -> Result<(), Error> {
        let fault = match (known.lit_by_map, options.look.environment.is_some()) {
            _ if known.scene != self.scene => format!(
                "is of {}; name another folder, or if that is this scene, change the name in the file",
                known.scene
            ),
            (true, false) => "was lit by a map; give --environment, or name another folder".into(),
            (false, true) => "was not lit by a map; drop --environment, or name another folder".into(),
            _ if !EarlierLight::of(known, &self.path).repeats(&options.look) => {
                "was lit another way; drop the flags for the light, or name another folder".into()
            }
            _ => return self.check(known, options),
        };
        Err(Error::Usage(format!("{} {fault}", self.path.display())))
    }

    /// Writes one shot's `pictures`, and adds it to the list as that is now. Returns the pictures' paths.
    pub fn add(
        &self,
        viewfinder: &Viewfinder,
        options: &ShootOptions,
        pictures: &[SavedPicture],
    ) -> Result<Vec<PathBuf>, Error> {
        let place = self.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let mut folder = OutputFolder::open(place, [])?;
        let (known, text) = self.read()?.unwrap_or_else(|| {
            let shots = self.empty(viewfinder, options, place);
            (shots.clone(), String::from_utf8_lossy(&shots.to_json()).into())
        });
        self.check_addition(&known, options)?;

        let names = |number: u32| -> Vec<String> {
            let suffix = |size: Size| if size == pictures[0].size { String::new() } else { format!("-{size}") };
            let name =
                |saved: &SavedPicture| format!("saved-{number:02}{}.{}", suffix(saved.size), saved.format.extension());
            pictures.iter().map(name).collect()
        };
        let is_free = |name: &String| {
            let mut listed = known.shots.iter().flat_map(|shot| &shot.pictures);
            place.join(name).symlink_metadata().is_err() && listed.all(|picture| picture.file != *name)
        };
        let names = (1..).map(names).find(|names| names.iter().all(is_free)).expect("some number is free");
        let views = pictures.iter().map(|saved| ChosenView {
            size: saved.size,
            camera: saved.view.camera,
            exposure: None,
            sun: None,
        });
        let chosen = Some(Choice::new(Chooser::Person, views.collect()));
        let mut shot = Shot { score: pictures[0].view.score, tile_score: None, pictures: Vec::new(), chosen };
        for (file, &SavedPicture { size, view, sun, file: ref encoded, .. }) in names.iter().zip(pictures) {
            folder.amend(file.as_ref(), encoded)?;
            shot.pictures.push(Picture {
                file: file.clone(),
                size,
                camera: view.camera,
                exposure: view.exposure,
                lens_shift: false,
                sun,
            });
        }
        folder.amend(self.path.file_name().unwrap_or_default(), appended(&text, &shot).as_bytes())?;
        Ok(names.iter().map(|name| self.path.with_file_name(name)).collect())
    }

    fn empty(&self, viewfinder: &Viewfinder, options: &ShootOptions, folder: &Path) -> Shots {
        Shots {
            format: Shots::FORMAT,
            scene: self.scene.clone(),
            mode: viewfinder.mode,
            front: viewfinder.front.map(FrontChances::likeliest),
            proxies: Shots::proxies_of(viewfinder.scene),
            loading: LoadOptions { asset_root: None, ..options.load.clone() },
            lit_by_map: options.look.environment.is_some(),
            light: RecordedLight::new(&options.look, viewfinder.mode, folder),
            shots: Vec::new(),
            set_aside: Vec::new(),
            clip: None,
            views: Default::default(),
            seconds: 0.0,
            renderer: viewfinder.describe(),
            scorer: String::new(),
            warnings: viewfinder.warnings.clone(),
        }
    }
}

/// The `text` of a valid list, with one more shot and no other change.
fn appended(text: &str, shot: &Shot) -> String {
    #[derive(serde::Deserialize)]
    struct List<'a> {
        #[serde(borrow)]
        shots: &'a RawValue,
    }
    let shots = serde_json::from_str::<List>(text).expect("it was read as a list").shots.get();
    let start = shots.as_ptr().addr() - text.as_ptr().addr();
    let before = text[..start + shots.len() - 1].trim_end();
    let after = &text[start + shots.len()..];
    let shot = serde_json::to_string_pretty(shot).expect("a shot is plain data").replace('\n', "\n    ");
    format!("{before}{}\n    {shot}\n  ]{after}", if before.ends_with('[') { "" } else { "," })
}
