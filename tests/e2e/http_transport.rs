//! What `loopx serve` answers and refuses before the lifecycle has a say.

use serde_json::json;

use crate::board::Board;
use crate::http_client::Served;

#[test]
fn a_read_is_the_same_by_get_and_by_post() {
    let board = Board::new();
    let served = Served::start(board.home.loopx_command("--json serve"));
    assert_eq!(served.started["page_url"], served.page_url);
    let (status, by_get) = served.get("/api/registry");
    assert_eq!((status, by_get), served.call("registry", &json!({})));
    assert_eq!(status, 200);
    served.stop();
}
