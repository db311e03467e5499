//! Pages in a real browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::Value;

use crate::common::*;

/// Loads the page `name` in Chromium, and gives the value of the JavaScript `expression` there.
pub fn evaluate(sandbox: &Sandbox, name: &str, expression: &str) -> Value {
    let probe = format!(
        "<script>const all = s => [...document.querySelectorAll(s)]; addEventListener('load', async () => {{
        const value = await ({expression});
        document.body.textContent = '@@' + encodeURIComponent(JSON.stringify(value)) + '@@' }})</script>"
    );
    let page = format!("{name}.probe.html");
    sandbox.write(&page, [sandbox.read(name), probe.into_bytes()].concat());
    let mut command = Command::new("chromium");
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    command.args([
        "--disable-component-update",
        "--disable-sync",
        "--virtual-time-budget=5000",
        "--window-size=1400,900",
    ]);
    // As root, Chromium does not start with its sandbox.
    command.args((sandbox.path(name).metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    let run = Run::of(command.arg("--dump-dom").arg(sandbox.path(&page))).ok();
    let value = run.out.split("@@").nth(1).unwrap_or_else(|| panic!("{}", run.err));
    serde_json::from_str(&percent_encoding::percent_decode_str(value).decode_utf8_lossy()).unwrap()
}

#[test]
fn the_contact_sheet_stands_alone_and_its_commands_render_the_shots_again() {
    let sandbox = Sandbox::new();
    let name = "-it's <b>$HOME & `a`.glb";
    sandbox.write(name, sandbox.read("room.glb"));
    let flags =
        "shoot -o out --model geometry --budget 30 --count 2 --size 96x54 --tonemap aces --exposure -0.5 --up -z --";
    Run::of(sandbox.command(flags).arg(name)).ok();
    sandbox.write("alone/index.html", sandbox.read("out/index.html"));
    let seen = evaluate(
        &sandbox,
        "alone/index.html",
        "({title: all('h1')[0].textContent, widths: all('img').map(i => i.naturalWidth), views: all('svg .view').length,
          marks: all('svg .shot').map(a => [all(a.getAttribute('href')).length, a.getBoundingClientRect().width > 9]),
          loads: performance.getEntriesByType('resource').length, commands: all('code').map(c => c.textContent)})",
    );
    let expected = serde_json::json!([name, [96, 96], 30, [[1, true], [1, true]], 0]);
    assert_eq!(Value::from_iter(["title", "widths", "views", "marks", "loads"].map(|key| seen[key].clone())), expected);

    let script = format!(
        "belvedere() {{ {:?} \"$@\"; }}; {}",
        env!("CARGO_BIN_EXE_belvedere"),
        seen["commands"][1].as_str().unwrap()
    );
    Run::of(Command::new("sh").args(["-c", &script]).current_dir(sandbox.path(""))).ok();
    assert!(sandbox.read("again/0001.png") == sandbox.read("out/02.png"));
}
