//! The marker of a copy of Ego's skill, as version 0.1 wrote it. The fixture is never edited.

use loopx_manifests::ego::Marker;

const FROZEN: &str = include_str!("fixtures/ego-marker.json");

#[test]
fn it_is_read_and_written_as_it_was() {
    let marker = Marker::parse(FROZEN.as_bytes()).unwrap();
    assert_eq!(String::from_utf8(marker.render()).unwrap(), FROZEN);
    let checked_out = format!("\u{feff}{}", FROZEN.replace('\n', "\r\n"));
    assert_eq!(Marker::parse(checked_out.as_bytes()), Some(marker));
}

#[test]
fn a_newer_one_or_one_cut_short_is_not_ours() {
    assert_eq!(Marker::parse(FROZEN.replace("_v1", "_v2").as_bytes()), None);
    for length in 0..FROZEN.trim_end().len() {
        assert_eq!(Marker::parse(&FROZEN.as_bytes()[..length]), None, "{length}");
    }
}
