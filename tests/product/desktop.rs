//! A display of our own under Xvfb, with a keyboard and a mouse.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use image::RgbaImage;

use crate::common::*;

pub struct Desktop<'a> {
    sandbox: &'a Sandbox,
    server: Child,
    display: String,
    program: Option<Child>,
    window: String,
}

/// Polls until `probe` gives something. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let poll = |_| probe().or_else(|| (std::thread::sleep(Duration::from_millis(50)), None).1);
    let Some(found) = (0..2400).find_map(poll) else { panic!("never saw {what}") };
    found
}

pub fn signal(child: &Child, signal: i32) {
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, signal) };
}

impl<'a> Desktop<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let mut command = Command::new("Xvfb");
        command
            .args("-displayfd 1 -screen 0 900x600x24 -nolisten tcp -nocursor -noreset -fbdir".split(' '))
            .arg(sandbox.path(""));
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut number = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { sandbox, server, display: format!(":{}", number.trim()), program: None, window: String::new() }
    }

    /// Starts `belvedere` on a display with this many pixels to the point, and waits for its first frame.
    pub fn open(&mut self, words: &str, density: u32) {
        let [out, err] = ["out.log", "err.log"].map(|name| std::fs::File::create(self.sandbox.path(name)).unwrap());
        let mut command = self.sandbox.command(words);
        command.env("DISPLAY", &self.display).env("WINIT_X11_SCALE_FACTOR", density.to_string());
        self.program = Some(command.stdout(out).stderr(err).spawn().unwrap());
        self.hear("err.log", "renderer: ");
        self.window = self.send("search --name Belvedere").trim().into();
        self.send("windowfocus --sync WINDOW");
    }

    /// Runs xdotool, with WINDOW standing for the program's.
    pub fn send(&self, words: &str) -> String {
        Run::of(
            Command::new("xdotool")
                .args(words.replace("WINDOW", &self.window).split(' '))
                .env("DISPLAY", &self.display),
        )
        .ok()
        .out
    }

    #[track_caller]
    pub fn hear(&mut self, log: &str, text: &str) {
        let read = |log| String::from_utf8(self.sandbox.read(log)).unwrap();
        eventually(text, || {
            assert!(self.program.as_mut().unwrap().try_wait().unwrap().is_none(), "{}", read("err.log"));
            read(log).contains(text).then_some(())
        });
    }

    /// The top left of the screen, where the window is. Xvfb keeps it as an XWD file.
    pub fn screenshot(&self, [width, height]: [u32; 2]) -> RgbaImage {
        let file = self.sandbox.read("Xvfb_screen0");
        let field = |index: usize| u32::from_be_bytes(file.as_chunks().0[index]) as usize;
        let pixels = &file[field(0) + 12 * field(19)..];
        let pitch = field(12);
        RgbaImage::from_fn(width, height, |x, y| {
            let pixel = &pixels[y as usize * pitch + x as usize * 4..];
            [pixel[2], pixel[1], pixel[0], 255].into()
        })
    }

    #[track_caller]
    pub fn see(&self, what: &str, size: [u32; 2], test: impl Fn(&RgbaImage) -> bool) -> RgbaImage {
        eventually(what, || Some(self.screenshot(size)).filter(&test))
    }

    /// Presses Escape, and gives the exit status, which is 3 if the validation layers spoke, and standard error.
    pub fn close(&mut self) -> (i32, String) {
        self.send("key Escape");
        self.end()
    }

    /// The same with SIGINT.
    pub fn interrupt(&mut self) -> (i32, String) {
        signal(self.program.as_ref().unwrap(), libc::SIGINT);
        self.end()
    }

    fn end(&mut self) -> (i32, String) {
        let status = eventually("the end", || self.program.as_mut().unwrap().try_wait().unwrap());
        (status.code().unwrap_or(-1), String::from_utf8(self.sandbox.read("err.log")).unwrap())
    }
}

impl Drop for Desktop<'_> {
    fn drop(&mut self) {
        for child in self.program.iter_mut().chain([&mut self.server]) {
            if let Ok(None) = child.try_wait() {
                // This signal lets Xvfb tidy up.
                signal(child, libc::SIGTERM);
                let _ = child.wait();
            }
        }
    }
}
