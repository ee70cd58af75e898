//! An Ego that hangs, floods or lies, and a host that stops the reader.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use loopx_reader::ego::{Ego, Settings};
use loopx_reader::{Call, Code, Reader};
use serde_json::{Value, json};

use crate::fixtures::reader_space_fake::{FakeEgo, URL, answer, eventually, is_running, png, read};
use crate::support::mcp_client::Mcp;

fn start_hung_read(ego: &FakeEgo, reader: &mut Mcp, step: &str) {
    ego.tricks(json!([{"at": step, "hang": "block"}]));
    let params = json!({"name": "read_public_url", "arguments": {"url": URL}});
    reader.send(&json!({"jsonrpc": "2.0", "id": "hung", "method": "tools/call", "params": params}));
    ego.await_hang();
}

/// Sends `signal` to the reader while its stdin is still open.
fn terminate(ego: &FakeEgo, reader: &Mcp, signal: &str) -> String {
    let pid = reader.id().to_string();
    assert!(Command::new("kill").args([signal, &pid]).status().unwrap().success());
    eventually("the reader ends", || !is_running(&pid));
    ego.assert_nothing_left();
    ego.deeds()
}

#[test]
fn sigterm_ends_a_read_and_finishes_the_space() {
    let Some(ego) = FakeEgo::new() else { return };
    assert_eq!(terminate(&ego, &ego.holder(), "-TERM"), "finish 2");

    let mut reader = ego.reader();
    start_hung_read(&ego, &mut reader, "receipt");
    assert_eq!(terminate(&ego, &reader, "-TERM"), "create 3, finish 3");

    let mut reader = ego.reader();
    assert_eq!(ego.step(&mut reader), "ok: create 4, goto 4");
    start_hung_read(&ego, &mut reader, "goto");
    assert_eq!(read(&mut reader)["error"], "source_reader_busy");
    assert_eq!(terminate(&ego, &reader, "-TERM"), "goto 4, finish 4");

    let mut reader = ego.reader();
    assert_eq!(ego.step(&mut reader), "ok: create 5, goto 5");
    start_hung_read(&ego, &mut reader, "goto");
    assert_eq!(terminate(&ego, &reader, "-HUP"), "goto 5, finish 5");
}

#[test]
fn a_flood_or_a_stray_grandchild_leaves_nothing() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    for (hang, expected) in
        [("flood", "browser_read_result_invalid: goto 2"), ("exit", "ok: goto 2")]
    {
        ego.tricks(json!([{"at": "goto", "hang": hang}]));
        assert_eq!(ego.step(&mut reader), expected);
        ego.await_hang();
        ego.assert_nothing_left();
    }
}

/// With `hang` set to `true`, one call hangs until the script's own deadline; with `block`, all of
/// Ego hangs.
fn time_out(hang: &Value) {
    let Some(ego) = FakeEgo::new() else { return };
    let bin = Some(ego.home.path("ego-browser"));
    let settings = Settings { bin, task_space: Some("auto".into()), page: None };
    let reader =
        Reader::new(Arc::new(Ego::new(settings).with_budget(Duration::from_secs(4))), None);
    ego.tricks(json!([{"at": "receipt", "hang": hang}]));
    let fault = reader.read(&Call::Text { url: URL.into() }).unwrap_err();
    assert_eq!(fault.code, Code::BrowserReadTimeout);
    ego.await_hang();
    ego.assert_nothing_left();
    reader.close();
    let by_itself = if hang == true { "gave up, " } else { "" };
    assert_eq!(ego.deeds(), format!("create 2, {by_itself}finish 2"));
    assert_eq!(
        reader.read(&Call::Text { url: URL.into() }).unwrap_err().code,
        Code::BrowserReadUnavailable
    );
}

#[test]
fn a_script_keeps_its_own_deadline() {
    time_out(&json!(true));
}

#[test]
fn a_hung_ego_is_ended_at_the_deadline() {
    time_out(&json!("block"));
}

#[test]
fn an_unsound_result_is_discarded() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let edit = |from: &str, to: &str| json!({"edit": [from, to]});
    for trick in [
        json!({"mute": true}),
        json!({"double": true}),
        edit("LOOPX_READER:", "LOOPX_READER:0"),
        edit("]}", "]"),
        edit("/page", "/other"),
        edit("Hello", " "),
        edit("Title", &"t".repeat(8193)),
        edit("A chart", &"a".repeat(513)),
        edit(r#""truncated":false"#, r#""truncated":true"#),
        edit(r#""image_count":1"#, r#""image_count":2"#),
        edit(r#""index":0"#, r#""index":1"#),
        edit(r#""natural_width":3"#, r#""natural_width":100001"#),
        edit(r#""natural_width":3,"#, ""),
        json!({"forge": {"outcome": "image", "url": URL, "index": 0, "alt": ""}}),
    ] {
        ego.tricks(json!([trick]));
        assert_eq!(ego.step(&mut reader), "browser_read_result_invalid: goto 2", "{trick}");
    }
    ego.tricks(json!([{"bytes": [255]}]));
    assert_eq!(ego.step(&mut reader), "browser_read_unavailable: goto 2");
}

#[test]
fn an_unsound_search_is_discarded() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let post = json!({
        "url": "https://x.com/a_1/status/5", "author_handle": "a_1", "published_at": null,
        "excerpt": "", "excerpt_truncated": false, "media_present": false,
    });
    let with = |key: &str, value: Value| {
        let mut post = post.clone();
        post[key] = value;
        json!([post])
    };
    for (posts, has_more, is_sound) in [
        (json!([post]), false, true),
        (json!([post]), true, false),
        (json!([]), false, false),
        (json!([post, post]), false, false),
        (with("author_handle", "b".into()), false, false),
        (with("url", "https://x.com/a_1/status/5/analytics".into()), false, false),
        (with("published_at", "0".repeat(65).into()), false, false),
        (with("excerpt", "x".repeat(4001).into()), false, false),
    ] {
        let found =
            json!({"posts": posts, "empty_state_observed": false, "more_loaded_posts": has_more});
        let url = "https://x.com/search?q=a&src=typed_query";
        ego.tricks(json!([{"forge": {"outcome": "posts", "url": url, "found": found}}]));
        let answer = answer(&reader.tool("search_x", json!({"query": "a"})));
        assert_eq!(
            answer["error"].as_str(),
            (!is_sound).then_some("browser_read_result_invalid"),
            "{found}"
        );
    }
}

#[test]
fn any_text_arrives_whole() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let long = "é".repeat(99_999);
    for (json, text) in [
        (
            r#""a\u2028\u0085\nLOOPX_READER:{}\ud83d""#.to_owned(),
            "a\u{2028}\u{85}\nLOOPX_READER:{}\u{fffd}",
        ),
        (format!("\"{long}😀\""), &long),
    ] {
        ego.tricks(json!([{"text": json, "stderr": true}]));
        let page = read(&mut reader);
        assert_eq!(
            (page["text"].as_str(), page["truncated"].as_bool()),
            (Some(text), Some(text == long))
        );
    }
}

#[test]
fn a_redirect_is_fenced_before_the_dom() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    for (tool, place, is_told) in [
        ("read_public_url", "https://a.test/page?", true),
        ("read_public_image", "https://a.test/login", true),
        ("read_public_url", "https://SECRET.test/", false),
        ("search_x", "https://SECRET@x.com/", false),
    ] {
        ego.tricks(json!([{"redirect": place}]));
        let answer = answer(&reader.tool(tool, json!({"url": URL, "index": 0, "query": "a"})));
        assert_eq!(answer["error"], "source_url_changed");
        assert_eq!(answer["observed_url"].as_str(), is_told.then_some(place));
        assert_eq!(ego.deeds(), "goto 2");
    }
}

#[test]
fn a_screenshot_passes_through_a_private_folder_and_is_checked() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let mut capture = || answer(&reader.tool("read_public_image", json!({"url": URL, "index": 0})));
    let image = capture();
    assert_eq!(
        [&image["alt"], &image["width"], &image["height"]],
        [&json!("A chart"), &json!(3), &json!(2)]
    );
    assert_eq!(ego.deeds(), "goto 2, mode 700");
    let heavy = [png(3, 2), vec![0; 4_000_000]].concat();
    for shot in [png(1, 2), png(2, 4097), png(3, 2)[..23].to_vec(), vec![b'x'; 99], heavy] {
        ego.home.write("ego/shot.png", shot);
        assert_eq!(capture()["error"], "browser_image_result_invalid");
    }
    ego.assert_nothing_left();
}
