//! Pages in a real browser.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::common::*;

/// What every expression may use.
const HELPERS: &str = "var all = selector => [...document.querySelectorAll(selector)];";

/// One tab of Chromium, driven over its DevTools pipe.
pub struct Browser<'a> {
    sandbox: &'a Sandbox,
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    /// Those that have come and have not been waited for.
    events: Vec<Value>,
}

impl<'a> Browser<'a> {
    /// On the page `name`. It saves downloads into the sandbox.
    pub fn open(sandbox: &'a Sandbox, name: &str) -> Self {
        // It reads commands from descriptor 3, and answers on 4. One that hangs is ended.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec timeout 300 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
        command.args(["--window-size=1400,900", "--allow-file-access-from-files", "--disable-back-forward-cache"]);
        // As root, Chromium does not start with its sandbox.
        command.args((sandbox.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", sandbox.cache().join("profile").display()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());

        let mut browser = Self { sandbox, process, replies, session: Value::Null, events: Vec::new() };
        let downloads = json!({"behavior": "allow", "downloadPath": sandbox.path(""), "eventsEnabled": true});
        browser.call("Browser.setDownloadBehavior", downloads);
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}))["sessionId"].take();
        browser.call("Page.enable", json!({}));
        browser.visit(name);
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        let mut reply = self.wait(|message| message["id"] == 1);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.events.iter().position(&is_wanted) {
                return self.events.remove(index);
            }
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium has ended");
            self.events.push(serde_json::from_slice(&message).unwrap());
        }
    }

    /// Loads the page afresh.
    pub fn visit(&mut self, name: &str) {
        for url in ["about:blank".into(), format!("file://{}", self.sandbox.path(name).display())] {
            self.events.clear();
            self.call("Page.navigate", json!({"url": url}));
            self.wait(|event| event["method"] == "Page.loadEventFired");
        }
    }

    /// Waits for the page that a link is leading to, and returns from it.
    pub fn go_back(&mut self) {
        self.wait(|event| event["method"] == "Page.loadEventFired");
        self.evaluate("history.back()");
        self.wait(|event| event["method"] == "Page.loadEventFired");
    }

    /// The value of a JavaScript `expression`, once that is settled.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let script =
            json!({"expression": format!("{HELPERS} ({expression})"), "awaitPromise": true, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", script);
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        outcome["result"]["value"].take()
    }

    /// Each is a character, or a key's name.
    pub fn press(&mut self, keys: &[&str]) {
        for key in keys {
            let text = if key.chars().count() == 1 { *key } else { "" };
            self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": text}));
            self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key}));
        }
    }

    /// With the mouse, in the middle of the `element` that this JavaScript gives.
    pub fn click(&mut self, element: &str) {
        let place = self.evaluate(&format!(
            "(e => (e.scrollIntoView({{block: 'center'}}), e.getBoundingClientRect().toJSON()))({element})"
        ));
        let [x, y] = [["left", "right"], ["top", "bottom"]]
            .map(|ends| ends.iter().map(|end| place[end].as_f64().unwrap() / 2.0).sum::<f64>());
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    pub fn wait_for_download(&mut self) {
        self.wait(|event| event["method"] == "Browser.downloadProgress" && event["params"]["state"] == "completed");
    }
}

impl Drop for Browser<'_> {
    fn drop(&mut self) {
        // It ends when its pipe does.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

/// Loads the page `name` in Chromium, and gives the value of the JavaScript `expression` there.
pub fn evaluate(sandbox: &Sandbox, name: &str, expression: &str) -> Value {
    Browser::open(sandbox, name).evaluate(expression)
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
    let expected = json!([name, [96, 96], 30, [[1, true], [1, true]], 0]);
    assert_eq!(Value::from_iter(["title", "widths", "views", "marks", "loads"].map(|key| seen[key].clone())), expected);

    let script = format!(
        "belvedere() {{ {:?} \"$@\"; }}; {}",
        env!("CARGO_BIN_EXE_belvedere"),
        seen["commands"][1].as_str().unwrap()
    );
    Run::of(Command::new("sh").args(["-c", &script]).current_dir(sandbox.path(""))).ok();
    assert!(sandbox.read("again/0001.png") == sandbox.read("out/02.png"));
}
