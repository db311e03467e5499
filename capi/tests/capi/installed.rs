//! A copy of the library and the examples, away from the checkout.

use std::path::PathBuf;
use std::process::Command;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Installed(tempfile::TempDir);

impl Installed {
    pub fn new() -> Self {
        let installed = Self(tempfile::tempdir().unwrap());
        let program = std::env::current_exe().unwrap();
        let script = r#""$ROOT/capi/install" prefix "$BUILT" && cp -r "$ROOT/examples" "$ROOT/capi/tests/c" ."#;
        run(installed.shell(script).env("ROOT", ROOT).env("BUILT", program.parent().unwrap()));
        installed
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// With an empty cache of models, and a hub that must not be asked. One that hangs is killed.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("timeout");
        command
            .args(["600", "bash", "-ec", script])
            .current_dir(self.0.path())
            .env("PKG_CONFIG_PATH", self.path("prefix/lib/pkgconfig"));
        command.env("LD_LIBRARY_PATH", self.path("prefix/lib")).env("HF_HUB_CACHE", self.path("cache"));
        command.env("BELVEDERE_CACHE", self.path("compiled"));
        // Mesa's device-select layer prints when there is no display.
        command.env("HF_ENDPOINT", "unusable").env("NODEVICE_SELECT", "1");
        command
    }
}

/// Standard output and standard error, of a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{}: {out}{err}", output.status);
    [out, err]
}
