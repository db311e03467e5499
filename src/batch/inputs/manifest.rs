//! A line of a manifest: one upload, with its own settings.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::batch::paths::{self, JsonPath};
use crate::batch::results::id_registry::Source;
use crate::batch::results::record::{ErrorClass, Record};
use crate::scene::{Bounds, Camera, Neighbours, Up};
use crate::{Front, Mode, ShootOptions, Size, ViewAngle};

/// One asset to shoot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asset {
    /// As the inputs spell it, until a dispatcher has looked it up.
    pub id: String,
    /// Its path as it was given, for people.
    pub label: String,
    pub scene: JsonPath,
    pub source: Source,
    /// The scene itself must lie in this folder, wherever its links lead.
    pub within: Option<JsonPath>,
    pub settings: Line,
}

/// A misspelt setting would otherwise pass unnoticed for ten thousand uploads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Line {
    id: Option<Id>,
    scene: Option<String>,
    root: Option<String>,
    pub camera: Option<Camera>,
    mode: Option<String>,
    up: Option<String>,
    front: Option<String>,
    view: Option<Many<Angles>>,
    margin: Option<f64>,
    prompt: Option<Many<String>>,
    avoid: Option<Many<String>>,
    size: Option<Many<Dimensions>>,
    count: Option<usize>,
    budget: Option<usize>,
    seed: Option<u64>,
    region: Option<[f64; 6]>,
    entry: Option<String>,
    variant: Option<String>,
    animation: Option<String>,
    time: Option<f64>,
    hide: Option<Many<String>>,
    show: Option<Many<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an id is text or a whole number")]
pub enum Id {
    Text(String),
    Number(i64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a setting has the wrong type")]
enum Many<T> {
    One(T),
    List(Vec<T>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Dimensions {
    Text(String),
    Pixels([u32; 2]),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Angles {
    Text(String),
    Degrees([f64; 2]),
}

/// What is wrong with a line, whose number is given apart.
pub fn describe(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column", " at column")
}

/// Whether a `line`, which need not be valid, has this `key`.
pub fn has_key(line: &str, key: &str) -> bool {
    line.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':'))
}

impl Id {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

impl<T: Clone> Many<T> {
    fn list(&self) -> Vec<T> {
        match self {
            Self::One(item) => vec![item.clone()],
            Self::List(items) => items.clone(),
        }
    }
}

impl Asset {
    /// A file that was named or found, with the run's own settings.
    pub fn of_file(path: &Path, within: Option<&Path>) -> Self {
        let id = paths::to_id(path);
        let within = within.map(|folder| JsonPath::new(folder.into()));
        let source = Source { file: JsonPath::new(paths::locate(path)), is_given: false };
        Self { label: id.clone(), id, scene: JsonPath::new(path.into()), source, within, settings: Line::default() }
    }

    /// A line of a manifest whose relative paths start at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let settings: Line = serde_json::from_str(text).map_err(|error| describe(&error))?;
        let label = settings.scene.clone().filter(|scene| !scene.is_empty()).ok_or("it names no \"scene\"")?;
        let id = settings.id.as_ref().map_or_else(|| paths::to_id(&base.join(&label)), Id::text);
        let within = settings
            .root
            .as_ref()
            .map(|root| base.join(root))
            .or(base.join(&label).parent().map(Path::to_owned))
            .map(JsonPath::new);
        let source = Source { file: JsonPath::new(paths::locate(&base.join(&label))), is_given: settings.id.is_some() };
        Ok(Self { id, scene: JsonPath::new(base.join(&label)), source, label, within, settings })
    }

    /// The one that a `result` was made of, from the [`Asset::own_settings`] that it keeps.
    pub fn of_result(result: &Record, source: Source) -> Self {
        let settings = Line::deserialize(&result.fingerprint.line).unwrap_or_default();
        let within = settings.root.as_ref().map(|root| JsonPath::new(source.file.path().with_file_name(root)));
        Self {
            id: result.id.clone(),
            label: result.scene.clone(),
            scene: source.file.clone(),
            source,
            within,
            settings,
        }
    }

    /// The keys of its line, but for its id and its scene. Its root starts at the scene's folder.
    pub fn own_settings(&self) -> Map<String, Value> {
        let from_scene = |root: &JsonPath| {
            let way = paths::relative(
                self.source.file.path().parent()?,
                &Path::new(".").join(root.path()).canonicalize().ok()?,
            );
            Some(Path::new(".").join(way).to_str()?.to_owned())
        };
        let root = self.settings.root.as_ref().and(self.within.as_ref()).and_then(from_scene);
        let line = serde_json::to_value(Line { id: None, scene: None, root, ..self.settings.clone() });
        let Ok(Value::Object(keys)) = line else { unreachable!("a line is plain data") };
        keys.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }

    /// The same for two lines that ask for the same, however they spell its path.
    pub fn describe(&self) -> String {
        let root =
            self.settings.root.as_ref().and(self.within.as_ref()).map(|root| paths::locate(&root.path().join("file")));
        format!("{:?} {root:?} {:?}", self.source.file, Line { scene: None, root: None, ..self.settings.clone() })
    }

    /// Why its scene may not be read, if it lies or leads outside its `root` or, with none, into another upload.
    pub fn isolation_fault(&self, root: Option<&Path>, neighbours: &mut Neighbours) -> Option<String> {
        let file = self.source.file.path();
        let real = self.scene.path().canonicalize().ok()?;
        let folder = root.map(Path::to_owned).or(self.within.as_ref().map(JsonPath::path))?;
        let fix = "so it was not read; give it a root that holds it";
        if !Path::new(".").join(&folder).canonicalize().is_ok_and(|folder| real.starts_with(folder)) {
            return Some(format!("it lies or leads outside {}, {fix}", folder.display()));
        }
        let is_foreign = root.is_none() && real != file && neighbours.belongs_to_other_upload(&file, &real);
        is_foreign.then(|| format!("it is a link to another upload, {fix}"))
    }

    pub fn failure(&self, class: ErrorClass, cause: String) -> Record {
        Record::new(&self.id, &self.label).failing(class, format!("{}: {cause}", self.label))
    }

    /// The id in a line that is otherwise wrong.
    pub fn id_in(text: &str) -> Option<String> {
        match serde_json::from_str::<serde_json::Value>(text).ok()?.get("id")? {
            serde_json::Value::String(id) => Some(id.clone()),
            other => other.as_i64().map(|id| id.to_string()),
        }
    }

    /// The run's `options`, with this asset's own in their place.
    pub fn options(&self, options: &ShootOptions) -> Result<ShootOptions, String> {
        fn set<T>(place: &mut T, own: Option<T>) {
            own.into_iter().for_each(|own| *place = own);
        }
        let line = &self.settings;
        let mut options = options.clone();
        let mode = |name: &str| match name {
            "auto" => Ok(None),
            "world" => Ok(Some(Mode::World)),
            "object" => Ok(Some(Mode::Object)),
            _ => Err("its mode must be auto, world or object"),
        };
        let up = |name: &str| match Up::ALL.into_iter().find(|up| up.name().eq_ignore_ascii_case(name)) {
            None if name != "auto" => Err("its up must be auto, x, y, z, -x, -y or -z"),
            up => Ok(up),
        };
        let size = |size: Dimensions| match size {
            Dimensions::Text(text) => text.parse::<Size>(),
            Dimensions::Pixels(pixels) => Size::try_from(pixels),
        };
        let front = |name: &str| match Front::ALL.into_iter().find(|side| side.name().eq_ignore_ascii_case(name)) {
            None if name != "auto" => Err("its front must be auto, z, x, -z or -x"),
            front => Ok(front),
        };
        let view = |angles: Angles| {
            let degrees = match angles {
                Angles::Text(text) => serde_json::from_str(&format!("[{text}]")).ok(),
                Angles::Degrees(degrees) => Some(degrees),
            };
            let [azimuth, elevation] = degrees.ok_or("its view must be two angles, such as [30, 15]")?;
            Ok::<_, &str>(ViewAngle { azimuth, elevation })
        };
        set(&mut options.front, line.front.as_deref().map(front).transpose()?);
        let views = line.view.as_ref().map(|views| views.list().into_iter().map(view).collect());
        set(&mut options.search.views, views.transpose()?);
        options.look.light.pale_backdrop |= line.view.is_some();
        set(&mut options.search.margin, line.margin.map(Some));
        set(&mut options.search.count, line.view.as_ref().map(|views| views.list().len()).filter(|&count| count > 0));
        let sizes = line.size.as_ref().map(|sizes| sizes.list().into_iter().map(size).collect());
        set(&mut options.sizes, sizes.transpose().map_err(|error: crate::Error| error.to_string())?);
        set(&mut options.mode, line.mode.as_deref().map(mode).transpose()?);

        let ShootOptions { load, search, .. } = &mut options;
        set(&mut load.up, line.up.as_deref().map(up).transpose()?);
        set(&mut load.asset_root, line.root.as_ref().map(|_| self.within.as_ref().map(JsonPath::path)));
        set(&mut load.entry, line.entry.clone().map(Some));
        set(&mut load.variant, line.variant.clone().map(Some));
        set(&mut load.animation, line.animation.clone().map(Some));
        set(&mut load.time, line.time.map(Some));
        set(&mut load.hide, line.hide.as_ref().map(Many::list));
        set(&mut load.show, line.show.as_ref().map(Many::list));
        // A form's empty field is no prompt.
        let texts =
            |texts: &Many<String>| Some(texts.list()).filter(|texts| texts.iter().any(|text| !text.trim().is_empty()));
        set(&mut search.prompts.wanted, line.prompt.as_ref().and_then(texts));
        set(&mut search.prompts.avoid, line.avoid.as_ref().and_then(texts));
        set(&mut search.count, line.count);
        set(&mut search.budget, line.budget.map(Some));
        set(&mut search.seed, line.seed);
        set(
            &mut search.region,
            line.region.map(|[a, b, c, x, y, z]| Some(Bounds::of([[a, b, c].into(), [x, y, z].into()]))),
        );
        search.check().map_err(|error| error.to_string())?;
        line.camera
            .and_then(|camera| camera.validation_error())
            .map_or(Ok(options), |fault| Err(format!("its camera cannot be used: {fault}")))
    }
}
