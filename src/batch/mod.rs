//! Many uploads, unattended. One bad file costs that file, and an interrupted run picks up where it stopped.
//!
//! [`run`] is the supervisor. It opens no upload itself: worker processes do, each of which runs [`work`].

mod dispatcher;
mod history;
mod inputs;
mod merge;
mod messages;
mod options;
mod paths;
mod results;
mod shard;
mod summary;
mod supervisor;
mod worker;

pub use merge::merge;
pub use options::BatchOptions;
pub use results::record::{ErrorClass, Record, Status, Timings};
pub use shard::Shard;
pub use summary::{Event, Summary};
pub use supervisor::run;
pub use worker::count::usual_workers;
pub use worker::main_loop::work;
