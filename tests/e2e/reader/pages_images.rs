//! Reading images in a real Chromium. `tests/standin/site.mjs` has the pages.

use serde_json::{Value, json};

use crate::fixtures::reader_pages_rig::{Readers, SITE, StandIn, crash, failure, image, text};

#[test]
fn both_readers_capture_the_images_of_pages() {
    let Some(ego) = StandIn::start() else { return };
    ego.side_by_side(&[
        |readers| {
            an_image_is_captured_wherever_it_is(readers);
            only_the_first_128_are_listed(readers);
            what_cannot_be_seen_whole_is_refused(readers);
        },
        |readers| {
            readers.agreed(&image("/image-only", 0)).shows_quarters(40, 20);
            assert_eq!(readers.both(&text("/image-only")), failure("source_content_not_ready"));
        },
        |readers| {
            let answer = readers.unlike(&crash(), &image("/stalled", 0));
            assert_eq!(answer, failure("source_image_unavailable"));
        },
    ]);
}

fn an_image_is_captured_wherever_it_is(readers: &mut Readers<'_>) {
    let far = readers.agreed(&image("/figures", 4));
    far.shows_quarters(120, 80);
    let url = format!("{SITE}/figures");
    assert_eq!(
        far.fields,
        json!({
            "ok": true, "url": url, "requested_url": url, "index": 4, "alt": "Far",
            "width": 120, "height": 80, "sha256": far.fields["sha256"].clone(),
        })
    );
    readers.agreed(&image("/figures", 3)).shows_quarters(4096, 20);

    assert_eq!(
        readers.both(&text("/figures?unscrolled"))["images"][5],
        json!({"index": 5, "alt": "Lazy", "natural_width": 0, "natural_height": 0})
    );
    readers.agreed(&image("/figures", 5)).shows_quarters(64, 48);
}

fn only_the_first_128_are_listed(readers: &mut Readers<'_>) {
    let page = readers.both(&text("/gallery"));
    assert_eq!(page["image_count"], 200);
    assert_eq!(page["image_inventory_truncated"], true);
    let entry = |n| json!({"index": n, "alt": format!("No. {n}"), "natural_width": 20, "natural_height": 20});
    assert_eq!(page["images"], (0..128).map(entry).collect::<Value>());
    assert_eq!(readers.both(&image("/gallery", 127))["alt"], "No. 127");
    assert_eq!(readers.both(&image("/gallery", 128)), failure("source_image_index_invalid"));
}

fn what_cannot_be_seen_whole_is_refused(readers: &mut Readers<'_>) {
    let out_of_bounds = failure("source_image_bounds_unsupported");
    for (index, what) in ["hidden", "too wide", "too narrow"].into_iter().enumerate() {
        assert_eq!(readers.both(&image("/figures", index)), out_of_bounds, "{what}");
    }
    // For an image with `visibility: hidden`, the reference returns the blank area where it would
    // be.
    let (ours, reference) = readers.each(&image("/figures", 6));
    assert!(reference.pixels.unwrap().pixels().all(|pixel| pixel.0 == [255; 3]));
    assert_eq!(ours.fields, out_of_bounds);

    let faded_in = readers.each(&image("/fading", 0)).0.pixels.unwrap();
    assert!(faded_in.pixels().any(|pixel| pixel.0 != [255; 3]));

    assert_eq!(readers.both(&image("/figures", 7)), failure("source_image_unavailable"));
    assert_eq!(readers.both(&image("/drifting", 0)), failure("source_url_changed"));
}
