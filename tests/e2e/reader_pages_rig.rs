//! The stand-in for Ego in `tests/standin`, and our reader and the Python LoopX's side by side on it.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, RgbImage};
use loopx_manifests::Digest;
use loopx_platform::find_programs;
use serde_json::{Value, json};

use crate::home::Home;
use crate::mcp_client::Mcp;
use crate::needs::need;
use crate::peers::Peers;

const BROWSER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/standin/browser.mjs");
pub(crate) const SITE: &str = "https://pages.test";

/// How `ego-browser` is started, which decides how it reports.
#[derive(Clone, Copy)]
pub(crate) enum Launcher {
    Open,
    Piped,
}

pub(crate) struct StandIn {
    browser: Mutex<Option<Mcp>>,
    pub(crate) peers: Peers,
    pub(crate) home: Home,
}

impl StandIn {
    pub(crate) fn start() -> Option<Self> {
        let found = find_programs("chromium", &env::var_os("PATH").unwrap_or_default());
        let chromium = need("`chromium` on PATH", found.into_iter().next())?;
        let (peers, home) = (Peers::find()?, Home::new());
        fs::create_dir(home.path("tmp")).unwrap();
        let mut node = peers.command(&home, "node/bin/node");
        node.arg(BROWSER).arg(peers.path("js/node_modules/playwright-core"));
        node.arg(chromium).arg(home.path("ego"));
        let ego = Self { browser: Mutex::new(Some(Mcp::spawn(node))), peers, home };
        ego.user("look");
        Some(ego)
    }

    /// `look`, `hand_back` or `quit`. Gives how many spaces were `created` and are `open`, and the
    /// watched pages that a script has looked into, as `dom_reads`.
    pub(crate) fn user(&self, action: &str) -> Value {
        self.browser.lock().unwrap().as_mut().unwrap().result(action, json!({}))
    }

    pub(crate) fn command(&self, launcher: Launcher) -> PathBuf {
        self.home.path(match launcher {
            Launcher::Open => "ego/open/ego-browser",
            Launcher::Piped => "ego/piped/ego-browser",
        })
    }

    /// Gives a reader's command its settings.
    pub(crate) fn configure(&self, mut command: Command, launcher: Launcher) -> Command {
        command.env("LOOPX_EGO_READ_BIN", self.command(launcher));
        command.env("LOOPX_EGO_READ_TASK_SPACE", "auto").env("TMPDIR", self.home.path("tmp"));
        command
    }

    /// Runs each lane with two readers of its own, all at once, since some sit out a 10 s wait.
    /// Afterwards no space and no temporary file may be left.
    pub(crate) fn side_by_side(&self, lanes: &[fn(&mut Readers<'_>)]) {
        // Before any read, so that Python's start takes nothing from a read's time.
        let readers: Vec<_> = lanes.iter().map(|_| Readers::start(self)).collect();
        thread::scope(|scope| {
            for (lane, mut readers) in lanes.iter().zip(readers) {
                scope.spawn(move || {
                    lane(&mut readers);
                    assert!(readers.ours.close().success());
                    assert!(readers.reference.close().success());
                });
            }
        });
        assert_eq!(self.user("look")["open"], 0);
        assert_eq!(self.home.path("tmp").read_dir().unwrap().count(), 0);
    }
}

impl Drop for StandIn {
    /// Not a kill, so that it waits for Chromium to end.
    fn drop(&mut self) {
        if let Ok(Some(browser)) = self.browser.get_mut().map(Option::take) {
            browser.close();
        }
    }
}

pub(crate) struct Call(&'static str, Value);

/// `path` is on the invented site.
pub(crate) fn text(path: &str) -> Call {
    address(&format!("{SITE}{path}"))
}

pub(crate) fn address(url: &str) -> Call {
    Call("read_public_url", json!({"url": url}))
}

pub(crate) fn image(path: &str, index: usize) -> Call {
    Call("read_public_image", json!({"url": format!("{SITE}{path}"), "index": index}))
}

pub(crate) fn search(arguments: Value) -> Call {
    Call("search_x", arguments)
}

pub(crate) fn failure(code: &str) -> Value {
    json!({"ok": false, "error": code})
}

/// A script that threw.
pub(crate) fn crash() -> Value {
    json!({"ok": false, "error": "browser_read_failed", "exit_code": 1})
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Digest::of(bytes.as_ref()).to_string()
}

/// A tool's result, without the keys in which the two readers are meant to differ.
#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    /// Null where the call itself failed.
    pub(crate) fields: Value,
    pub(crate) pixels: Option<RgbImage>,
}

impl Answer {
    pub(crate) fn of_ours(result: &Value) -> Self {
        let mut answer = Self::of_either(result);
        let fields = answer.fields.as_object_mut().unwrap_or_else(|| panic!("{result:#}"));
        if answer.pixels.is_some() {
            assert_eq!(fields.remove("source"), Some("existing_ego_page".into()));
            assert_eq!(result.get("structuredContent").filter(|copy| !copy.is_null()), None);
        } else if fields["ok"] == false {
            assert!(fields.remove("hint").is_some_and(|hint| hint.is_string()), "{result:#}");
        }
        answer
    }

    fn of_either(result: &Value) -> Self {
        if result["isError"] == true {
            return Self { fields: Value::Null, pixels: None };
        }
        let mut fields: Value = result["content"][0]["text"].as_str().unwrap().parse().unwrap();
        if result["structuredContent"].get("ok").is_some() {
            assert_eq!(result["structuredContent"], fields);
        }
        let prose = fields.as_object_mut().unwrap().remove("limitations");
        assert_eq!(fields["ok"], prose.is_some_and(|prose| prose.is_string()), "{fields:#}");
        let pixels = result["content"].get(1).map(|block| {
            assert_eq!([&block["type"], &block["mimeType"]], ["image", "image/png"]);
            let png = BASE64_STANDARD.decode(block["data"].as_str().unwrap()).unwrap();
            assert_eq!(fields["sha256"], sha256(&png));
            let pixels = image::load_from_memory_with_format(&png, ImageFormat::Png).unwrap();
            assert_eq!([&fields["width"], &fields["height"]], [pixels.width(), pixels.height()]);
            pixels.into_rgb8()
        });
        Self { fields, pixels }
    }

    /// Requires the site's one picture at that size, pixel for pixel.
    #[track_caller]
    pub(crate) fn shows_quarters(&self, width: u32, height: u32) {
        const COLOURS: [[[u8; 3]; 2]; 2] = [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]];
        let pixels = self.pixels.as_ref().unwrap_or_else(|| panic!("{:#}", self.fields));
        assert_eq!(pixels.dimensions(), (width, height));
        for (x, y, pixel) in pixels.enumerate_pixels() {
            let expected = COLOURS[usize::from(y >= height / 2)][usize::from(x >= width / 2)];
            assert_eq!(pixel.0, expected, "at {x}, {y}");
        }
    }
}

pub(crate) struct Readers<'a> {
    pub(crate) ego: &'a StandIn,
    ours: Mcp,
    reference: Mcp,
}

impl<'a> Readers<'a> {
    fn start(ego: &'a StandIn) -> Self {
        let mut python = ego.peers.command(&ego.home, "reference/bin/python");
        python.args(["-m", "loopx.extensions.ego_source_reader"]);
        // It logs each request.
        python.stderr(Stdio::null());
        let [ours, reference] = [ego.home.loopx_command("reader"), python]
            .map(|command| Mcp::start(ego.configure(command, Launcher::Open)));
        Self { ego, ours, reference }
    }

    /// Our answer, and the reference's.
    pub(crate) fn each(&mut self, Call(tool, arguments): &Call) -> (Answer, Answer) {
        thread::scope(|scope| {
            let reference = scope.spawn(|| self.reference.tool(tool, arguments.clone()));
            let ours = Answer::of_ours(&self.ours.tool(tool, arguments.clone()));
            (ours, Answer::of_either(&reference.join().unwrap()))
        })
    }

    /// The answer on which both agree.
    #[track_caller]
    pub(crate) fn agreed(&mut self, call: &Call) -> Answer {
        let (ours, reference) = self.each(call);
        assert_eq!(ours.fields, reference.fields, "ours is on the left, for {}", call.1);
        assert!(ours.pixels == reference.pixels, "the pixels differ for {}", call.1);
        ours
    }

    #[track_caller]
    pub(crate) fn both(&mut self, call: &Call) -> Value {
        self.agreed(call).fields
    }

    /// Our answer, where the reference is known to give `theirs` instead.
    #[track_caller]
    pub(crate) fn unlike(&mut self, theirs: &Value, call: &Call) -> Value {
        let (ours, reference) = self.each(call);
        assert_eq!(&reference.fields, theirs, "the reference, for {}", call.1);
        ours.fields
    }
}
