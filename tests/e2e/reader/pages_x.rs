//! Searching an imitation of X in a real Chromium. `tests/standin/x.mjs` has its cards.

use serde_json::{Value, json};

use crate::fixtures::reader_pages_rig::{Readers, StandIn, failure, search, sha256};

#[test]
fn both_readers_find_the_same_posts() {
    let Some(ego) = StandIn::start() else { return };
    ego.side_by_side(&[
        |readers| {
            each_card_gives_its_own_post_once(readers);
            the_count_is_bounded(readers);
            only_the_empty_state_means_no_results(readers);
            a_query_arrives_as_it_was_written(readers);
        },
        |readers| assert_eq!(find(readers, "wall"), failure("source_content_not_ready")),
    ]);
}

fn find(readers: &mut Readers<'_>, query: &str) -> Value {
    readers.both(&search(json!({"query": query})))
}

fn each_card_gives_its_own_post_once(readers: &mut Readers<'_>) {
    let noon = "2026-01-02T12:00:00.000Z";
    let found = find(readers, " cards ");
    assert_eq!(
        found,
        json!({
            "ok": true, "source": "existing_ego_page", "query": "cards",
            "url": "https://x.com/search?q=cards&src=typed_query",
            "post_count": 3, "empty_state_observed": false, "more_loaded_posts": false,
            "sha256": found["sha256"],
            "posts": [
                {
                    "url": "https://x.com/ada/status/1", "author_handle": "ada",
                    "published_at": noon, "excerpt": "Look at \"this\"\nand this",
                    "excerpt_truncated": false, "media_present": false,
                },
                {
                    "url": "https://x.com/Bob_2/status/2", "author_handle": "Bob_2",
                    "published_at": null, "excerpt": "",
                    "excerpt_truncated": false, "media_present": true,
                },
                {
                    "url": "https://x.com/cy/status/3", "author_handle": "cy",
                    "published_at": noon, "excerpt": "a".repeat(3999),
                    "excerpt_truncated": true, "media_present": true,
                },
            ],
        })
    );
}

fn the_count_is_bounded(readers: &mut Readers<'_>) {
    for (arguments, count, has_more) in [
        (json!({"query": "many"}), 10, true),
        (json!({"query": "many", "max_posts": 20}), 20, true),
        (json!({"query": "cards", "max_posts": 3}), 3, false),
    ] {
        let found = readers.both(&search(arguments));
        assert_eq!(found["posts"].as_array().map(Vec::len), Some(count), "{found:#}");
        assert_eq!(found["more_loaded_posts"], has_more);
    }
}

fn only_the_empty_state_means_no_results(readers: &mut Readers<'_>) {
    let found = find(readers, "nothing");
    assert_eq!((&found["posts"], &found["empty_state_observed"]), (&json!([]), &json!(true)));
    let digested = r#"{"posts":[],"empty_state_observed":true,"more_loaded_posts":false}"#;
    assert_eq!(found["sha256"], sha256(digested));

    assert_eq!(find(readers, "adverts"), failure("source_content_not_ready"));
    let login = "https://x.com/i/flow/login";
    assert_eq!(
        find(readers, "signed out"),
        json!({"ok": false, "error": "source_url_changed", "observed_url": login})
    );
}

fn a_query_arrives_as_it_was_written(readers: &mut Readers<'_>) {
    let query = r#""a b" 'c' `echo d` $(echo e) ${f}; \"); </script> | g* ~ &f=top #h + %41 茶😀"#;
    let found = readers.both(&search(json!({"query": query, "latest": true})));
    let post = &found["posts"][0];
    assert_eq!([&found["query"], &post["excerpt"]], [query; 2]);
    assert_eq!(post["author_handle"], "live", "the page names its post after the tab");
}
