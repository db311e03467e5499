//! From parsed arguments to the library's options.

use belvedere::inference::{Head, Prompts};
use belvedere::renderer::Validation;
use belvedere::scene::LoadOptions;
use belvedere::{Error, LookOptions, MachineOptions, SearchOptions, ShootOptions};

use super::arguments::{Hardware, Loading, Look, Settings, Taste};

impl Settings {
    pub fn options(self, machine: MachineOptions) -> Result<ShootOptions, Error> {
        let Self { count, budget, seed, strategy, region, taste, .. } = self;
        Ok(ShootOptions {
            load: self.loading.options(),
            machine,
            mode: self.mode,
            search: SearchOptions {
                count,
                prompts: taste.prompts()?,
                region,
                budget,
                seed,
                strategy,
                ..SearchOptions::default()
            },
            model: Some(taste.model),
            time_limit: self.time_limit,
            sizes: self.size,
            look: self.look.options(),
            format: self.look.format,
        })
    }
}

impl Taste {
    pub fn prompts(&self) -> Result<Prompts, Error> {
        let head = self.head.as_deref().map(Head::read).transpose()?;
        Ok(Prompts { wanted: self.prompt.clone(), avoid: self.avoid.clone(), head, ..Prompts::default() })
    }
}

impl Loading {
    pub fn options(self) -> LoadOptions {
        let Self { asset_root, entry, part, variant, time, animation, up, hide } = self;
        LoadOptions {
            asset_root,
            entry,
            scene: part,
            variant,
            time: time.map(|time| time.as_secs_f64()),
            animation,
            up,
            hide,
        }
    }
}

impl Look {
    pub fn options(&self) -> LookOptions {
        let Self { backend, background, tonemap, exposure, .. } = *self;
        LookOptions { backend, environment: self.environment.clone(), background, tonemap, exposure }
    }
}

impl Hardware {
    pub fn options(&self, validation: &Validation) -> MachineOptions {
        MachineOptions {
            device: self.device.clone(),
            require_gpu: self.require_gpu,
            validation: self.validate.then(|| validation.clone()),
            memory_limit: None,
        }
    }
}
