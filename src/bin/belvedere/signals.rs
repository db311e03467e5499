//! Lets a command end cleanly when it is interrupted.

use belvedere::Stop;
use signal_hook::consts::{SIGINT, SIGTERM};

/// The first SIGINT or SIGTERM uses `stop`, and a second ends the process as usual.
pub fn finish_on_signal(stop: &Stop) {
    let (Ok(mut signals), stop) = (signal_hook::iterator::Signals::new([SIGINT, SIGTERM]), stop.clone()) else {
        return;
    };
    std::thread::spawn(move || {
        let mut signals = signals.forever();
        signals.next().inspect(|_| stop.finish());
        signals.next().map(signal_hook::low_level::emulate_default_handler)
    });
}
