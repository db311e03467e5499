//! The main loop of a worker process: it loads the model once, and answers its supervisor's requests.

use std::io::BufRead;
use std::path::Path;
use std::sync::mpsc;

use super::protocol::{Reply, Request};
use super::shoot_asset::Worker;
use crate::batch::options::BatchOptions;
use crate::batch::results::record::{ErrorClass, Record};
use crate::scene::Neighbours;
use crate::{Error, ErrorKind, Machine, MachineOptions, Mode, Model, Scorer};

/// Serves the supervisor on this process's standard input and output, and ends the process when that input ends.
pub fn work(folder: &Path, options: &BatchOptions) {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).try_for_each(|request| sender.send(request).ok());
        // Nobody is left to want the current asset, or to stop it if it hangs.
        std::process::exit(0)
    });
    if let Err(error) = serve(folder, options, &requests) {
        Reply::Stopped { kind: error.kind(), message: error.to_string() }.send();
    }
}

/// An error is one that no asset is to blame for.
fn serve(folder: &Path, options: &BatchOptions, requests: &mpsc::Receiver<Request>) -> Result<(), Error> {
    let Ok(Request::Start { device }) = requests.recv() else { return Ok(()) };
    let given = &options.shoot.machine;
    let machine = Machine::open(&MachineOptions { device: device.or(given.device.clone()), ..given.clone() })?;
    let model = Model::locate(options.shoot.model_name(), &mut |_| {})?;
    options.shoot.look.resolve(Mode::World, None)?;
    let scorer = Scorer::new(&machine, &model, &options.shoot.search.prompts)?;
    let mut worker = Worker { folder, options, neighbours: Neighbours::default(), scorer, machine };
    Reply::Ready.send();

    while let Ok(Request::Shoot { asset, change }) = requests.recv() {
        let record = worker.shoot(&asset, change).or_else(|error| {
            let message =
                if let Error::Scene(_) = error { error.to_string() } else { format!("{}: {error}", asset.label) };
            ErrorClass::of(&error)
                .map(|class| Record::new(&asset.id, &asset.label).failing(class, message))
                .ok_or(error)
        })?;
        if let Some(message) = given.validation.as_ref().and_then(|layers| layers.messages().into_iter().next()) {
            return Err(Error::Worker { kind: ErrorKind::Machine, message: format!("validation: {message}") });
        }
        Reply::Done(Box::new(record)).send();
    }
    Ok(())
}
