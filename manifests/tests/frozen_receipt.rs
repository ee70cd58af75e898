//! The install receipt, as version 0.1 wrote it. The fixture is never edited.

use loopx_manifests::receipt::Receipt;
use loopx_manifests::{FormatError, Stored};

const FROZEN: &str = include_str!("fixtures/receipt.json");

#[test]
fn it_is_read_and_written_as_it_was_and_a_newer_one_is_refused() {
    assert_eq!(Receipt::parse(FROZEN.as_bytes()).unwrap().render(), FROZEN.as_bytes());
    let newer = Receipt::parse(FROZEN.replace("_v1", "_v2").as_bytes());
    assert!(matches!(newer, Err(FormatError::Newer(_))));
}
