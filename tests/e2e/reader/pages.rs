//! Reading text in a real Chromium. `tests/standin/site.mjs` has the pages.

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::fixtures::reader_pages_rig::{
    Readers, SITE, StandIn, address, crash, failure, image, sha256, text,
};

#[test]
fn both_readers_read_the_text_of_pages() {
    let Some(ego) = StandIn::start() else { return };
    ego.side_by_side(&[
        |readers| {
            a_page_is_read_whole(readers);
            content_is_awaited(readers);
            a_page_that_moves_is_not_read(readers);
            long_text_is_cut_between_characters(readers);
            text_stays_text(readers);
        },
        |readers| assert_eq!(readers.both(&text("/busy")), failure("source_content_not_ready")),
        |readers| {
            assert_eq!(readers.both(&text("/only-chrome")), failure("source_content_not_ready"))
        },
    ]);
    assert_eq!(ego.user("look")["created"], 6, "one space for each reader, whatever a page said");
}

fn with(path: &str, value: &str) -> String {
    format!("{path}={}", byte_serialize(value.as_bytes()).collect::<String>())
}

fn a_page_is_read_whole(readers: &mut Readers<'_>) {
    let words = "Menu\nTea 茶\nBrew it.";
    assert_eq!(
        readers.both(&address("HTTPS://Pages.test:443/a/../plain?q=\"#top")),
        json!({
            "ok": true, "source": "existing_ego_page",
            "requested_url": "https://pages.test/a/../plain?q=\"#top",
            "url": "https://pages.test/plain?q=%22#top",
            "title": "plain", "text": words, "text_chars": 19, "truncated": false,
            "sha256": sha256(words),
            "image_count": 1, "images_read": false, "image_inventory_truncated": false,
            "images": [{"index": 0, "alt": "A pot", "natural_width": 40, "natural_height": 20}],
        })
    );
    let invalid = failure("browser_read_result_invalid");
    let page = readers.unlike(&invalid, &address("https://p%61ges.test/plain"));
    assert_eq!([&page["url"], &page["text"]], ["https://pages.test/plain", words]);
}

fn content_is_awaited(readers: &mut Readers<'_>) {
    for (path, words) in [
        ("/late", "Menu\nArrived"),
        ("/spinner", "Whole"),
        ("/busy-at-first", "Final"),
        // These spinners never stop.
        ("/sidebar", "Loading\nHi\nLoading"),
    ] {
        assert_eq!(readers.both(&text(path))["text"], words, "{path}");
    }
}

fn a_page_that_moves_is_not_read(readers: &mut Readers<'_>) {
    let moved_to = |path: &str| {
        let url = format!("{SITE}{path}");
        json!({"ok": false, "error": "source_url_changed", "observed_url": url})
    };
    for (destination, expected) in [
        ("/watched", moved_to("/watched")),
        ("https://other.test/watched", failure("source_url_changed")),
    ] {
        let redirect = with("/redirect?to", destination);
        assert_eq!(readers.both(&text(&redirect)), expected);
        assert_eq!(readers.both(&image(&redirect, 0)), expected);
        assert_eq!(readers.both(&text(&with("/leaves?to", destination))), expected);
    }
    assert_eq!(readers.both(&text("/moves")), moved_to("/moved"));
    let bare = text(&with("/redirect?to", "/watched?"));
    let answer = readers.unlike(&failure("browser_read_result_invalid"), &bare);
    assert_eq!(answer, moved_to("/watched?"));

    // As a control, read a watched page on purpose: the stand-in must notice that.
    assert_eq!(readers.both(&text("/watched?asked"))["text"], "Private");
    assert_eq!(readers.ego.user("look")["dom_reads"], json!([format!("{SITE}/watched?asked")]));
}

fn long_text_is_cut_between_characters(readers: &mut Readers<'_>) {
    let start = vec!["abcdefghi"; 10_000].join(" ");
    let check = |page: Value, end: &str, is_cut: bool| {
        let words = format!("{start}{end}");
        assert_eq!(page["text_chars"], words.len(), "{}", page["error"]);
        assert!(page["text"] == words);
        assert_eq!((&page["truncated"], &page["sha256"]), (&is_cut.into(), &sha256(words).into()));
    };
    check(readers.both(&text("/long?end=z")), "z", false);
    check(readers.both(&text("/long?end=zz")), "z", true);
    let split = text(&with("/long?end", "😀"));
    check(readers.unlike(&failure("browser_read_unavailable"), &split), "", true);
    let page = readers.unlike(&Value::Null, &text("/long-alt"));
    assert_eq!(page["images"][0]["alt"], "a".repeat(511));
}

fn text_stays_text(readers: &mut Readers<'_>) {
    let invalid = failure("browser_read_result_invalid");
    for words in ["one\u{2028}two\u{2029}three", "one\u{85}two"] {
        assert_eq!(readers.unlike(&invalid, &text(&with("/echo?text", words)))["text"], words);
    }
    let imitation = include_str!("../../standin/imitation.txt").trim_end();
    assert_eq!(readers.both(&text(&with("/echo?text", imitation)))["text"], imitation);
    assert_eq!(readers.both(&text(&with("/throws?text", "task space not found: 1"))), crash());
}
