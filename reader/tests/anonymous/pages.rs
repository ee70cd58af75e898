//! From a response to a page's text.

use encoding_rs::SHIFT_JIS;
use loopx_reader::{Code, PageText, Result, Source};

use crate::site::{Site, ok};

fn read(kind: &str, body: impl AsRef<[u8]>) -> Result<PageText> {
    let response = ok(kind, body);
    Site::new(move |_| response.clone()).text("https://a.test/")
}

#[test]
fn a_page_gives_its_title_text_and_images() {
    let start = "<title> A &amp;\n B </title><h1>Head</h1><template><img alt=inert></template>\
                 <svg><title>icon</title></svg><img alt=first hidden><p>Body";
    let page = read("Text/HTML", start.to_owned() + &"<img>".repeat(199)).unwrap();
    assert_eq!(page.source, Source::AnonymousStatic);
    assert_eq!((&*page.title, &*page.text), ("A & B", "Head\n\nBody"));
    assert_eq!(
        (page.image_count, page.images.len(), page.image_inventory_truncated),
        (200, 128, true)
    );
    assert_eq!((&*page.images[0].alt, page.images[127].index), ("first", 127));
}

#[test]
fn text_and_markdown_pass_through() {
    for kind in ["text/plain", "text/markdown; charset=utf-8"] {
        let text = "# <b>é</b>\n\n  <meta charset=gbk>\n";
        assert_eq!(read(kind, text).unwrap().text, text);
    }
}

#[test]
fn a_bom_outranks_the_header_which_outranks_meta() {
    let cases: [(&str, &[u8], &str); 10] = [
        ("; charset=koi8-r", b"\xef\xbb\xbf\xc3\xa9", "é"),
        ("; charset=utf-8", b"\xff\xfe\xe9\0", "é"),
        ("; charset=koi8-r", b"<meta charset=gbk>\xc1", "а"),
        (";Charset=\"KOI8-R\"", b"<meta charset=gbk>\xc1", "а"),
        ("; charset=nonsense", b"<!-- <meta charset=gbk> --><meta charset=koi8-r>\xc1", "а"),
        ("", b"<meta http-equiv=Content-Type content='text/html; charset=gbk'>\xd6\xd0", "中"),
        ("", b"<meta charset=utf-16>\xc3\xa9", "é"),
        ("; charset=latin1", b"\xc3\xa9", "Ã©"),
        ("", b"\xc3\xa9", "é"),
        ("", b"\xe9", "é"),
    ];
    for (parameter, body, text) in cases {
        let page = read(&format!("text/html{parameter}"), body).unwrap();
        assert_eq!(page.text, text, "{parameter} {}", body.escape_ascii());
    }
    let long = "日本語a".repeat(20_000);
    let page = read("text/plain; charset=shift_jis", SHIFT_JIS.encode(&long).0).unwrap();
    assert!(page.text == long, "a character was split between two reads");
}

#[test]
fn a_script_shell_is_not_ready() {
    let fault =
        read("text/html", "<title>App</title><div> </div><script>go()</script>").unwrap_err();
    assert_eq!(fault.code, Code::SourceContentNotReady);
    assert!(fault.hint.contains("scripts were not run"));
}

#[test]
fn long_and_deep_pages_are_read_whole() {
    let page = read("text/html", "<p class='a b'>é <b>ü</b></p>".repeat(1500)).unwrap();
    assert!(page.text == vec!["é ü"; 1500].join("\n\n"));
    assert_eq!(read("text/html", "<span>".repeat(4000) + "deep").unwrap().text, "deep");
}

#[test]
fn markup_that_would_take_hours_or_gigabytes_is_refused() {
    let attributes = (0..900).map(|index| format!("a{index}")).collect::<Vec<_>>().join(" ");
    let reopened = format!("<p><b {attributes}>{}", "<p>x".repeat(500_000));
    for markup in ["<span>".repeat(600_000), reopened] {
        assert_eq!(read("text/html", markup).unwrap_err().code, Code::SourceContentTooLarge);
    }
}
