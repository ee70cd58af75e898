//! Where the reader connects, what it sends, and when it gives up.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use loopx_reader::{Call, Code, Reader, limits};

use crate::site::{Site, ok, redirect};

#[test]
fn each_hop_is_looked_up_once_and_carries_nothing_over() {
    let site = Site::new(|path| match path {
        "/start" => redirect("next?q=`{é}|"),
        "/end" => ok("text/plain", "there"),
        _ => redirect("//b.test/end"),
    });
    let page = site.text("https://A.test/start#part").unwrap();
    assert_eq!(page.requested_url, "https://a.test/start#part");
    assert_eq!((&*page.url, &*page.text), ("https://b.test/end", "there"));
    assert_eq!(site.lookups(), ["a.test", "a.test", "b.test"]);
    assert_eq!(site.dialled(), ["11.0.0.1:443", "11.0.0.1:443", "[2600::2]:443"]);
    assert!(site.heads()[0].starts_with("GET /start HTTP/1.1\n"));
    for head in site.heads() {
        let names = head.lines().skip(1).map(|line| line.split(':').next().unwrap());
        let mut names = names.filter(|name| *name != "accept-encoding").collect::<Vec<_>>();
        names.sort_unstable();
        assert_eq!(names, ["accept", "host", "user-agent"], "no cookie, referer or credential");
    }
}

#[test]
fn five_redirects_are_followed_but_not_six() {
    let site = Site::new(|path| match path[1..].parse::<u8>().unwrap() {
        0 => ok("text/plain", "there"),
        left => redirect(&(left - 1).to_string()),
    });
    assert_eq!(site.text("https://a.test/5").unwrap().text, "there");
    assert_eq!(site.text("https://a.test/6").unwrap_err().code, Code::SourceRedirectRefused);
    assert_eq!(site.dialled().len(), 12);
}

#[test]
fn a_redirect_is_checked_like_the_first_address() {
    for (origins, location, code) in [
        ("*", "http://a.test/", Code::SourceRedirectRefused),
        ("*", "https://a.test:8443/", Code::SourceRedirectRefused),
        ("*", "https://me:secret@a.test/", Code::SourceRedirectRefused),
        ("*", "https://11.0.0.1/", Code::SourceOriginNotAuthorized),
        ("*", "https://localhost/", Code::SourceOriginNotAuthorized),
        ("*", "https://mixed.test/", Code::SourceAddressNotPublic),
        ("https://a.test", "https://b.test/", Code::SourceOriginNotAuthorized),
    ] {
        let site = Site::new(move |_| redirect(location));
        let fault = site.text_within(origins, "https://a.test/").unwrap_err();
        assert_eq!((fault.code, fault.observed_url), (code, None), "{location}");
        assert_eq!(site.dialled(), ["11.0.0.1:443"], "{location}");
    }
}

#[test]
fn listing_an_origin_does_not_make_its_address_public() {
    let site = Site::new(|_| ok("text/plain", "private"));
    for url in ["https://localhost", "https://127.0.0.1", "https://[::1]", "https://mixed.test"] {
        assert_eq!(site.text_within(url, url).unwrap_err().code, Code::SourceAddressNotPublic);
    }
    assert_eq!(site.dialled(), [""; 0]);
}

#[test]
fn the_next_address_is_tried_where_one_is_down() {
    let site = Site::new(|_| ok("text/plain", "up"));
    assert_eq!(site.text("https://spare.test/").unwrap().text, "up");
    assert_eq!(site.dialled(), ["11.0.0.9:443", "11.0.0.3:443"]);
}

#[test]
fn a_failure_names_its_cause_in_our_own_words() {
    let site = Site::new(|path| match path {
        "/gone" => b"HTTP/1.1 404 RAW\r\nContent-Length: 3\r\n\r\nRAW".into(),
        "/cut" => {
            b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 9\r\n\r\nRAW".into()
        }
        "/typed" => ok("application/RAW", "RAW"),
        "/packed" => ok("text/plain\r\nContent-Encoding: RAW", "RAW"),
        _ => b"RAW\r\n\r\n".into(),
    });
    for (place, code, words) in [
        ("a.test/gone", Code::SourceHttpStatus, "404"),
        ("a.test/cut", Code::SourceFetchFailed, "broken"),
        ("a.test/garbled", Code::SourceFetchFailed, "broken"),
        ("a.test/typed", Code::SourceContentTypeUnsupported, "Markdown"),
        ("a.test/packed", Code::SourceContentTypeUnsupported, "compression"),
        ("unknown.test", Code::SourceFetchFailed, "no address"),
        ("uncertified.test", Code::SourceFetchFailed, "certificate"),
    ] {
        let fault = site.text(&format!("https://{place}")).unwrap_err();
        assert_eq!(fault.code, code, "{place}");
        assert!(fault.hint.contains(words) && !fault.hint.contains("RAW"), "{place}: {fault:?}");
    }
}

/// A gzip member of `a` and then 258 more for each of `8 * runs`, without its checksum.
fn gzip_start(runs: usize) -> Vec<u8> {
    let bits = format!("110{}{}", "10010001", "1100010100000".repeat(8 * runs));
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| (byte << 1) | (bit - b'0'));
    let header = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0];
    header.into_iter().chain(bits.as_bytes().chunks(8).map(byte)).collect()
}

#[test]
fn a_body_ends_at_four_megabytes_however_it_is_sent() {
    let site = Site::new(|path| match path {
        "/full" => ok("text/plain", "a".repeat(4_000_000)),
        "/over" => ok("text/plain", "a".repeat(4_000_001)),
        "/unsized" => {
            format!("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{}", "a".repeat(4_000_001))
                .into()
        }
        "/widened" => ok("text/plain", vec![0x80; 1_400_000]),
        _ => ok("text/plain\r\nContent-Encoding: gzip", gzip_start(2500)),
    });
    let full = site.text("https://a.test/full").unwrap();
    assert_eq!((full.text_chars, full.truncated), (100_000, true));
    for path in ["over", "unsized", "widened", "packed"] {
        let fault = site.text(&format!("https://a.test/{path}")).unwrap_err();
        assert_eq!(fault.code, Code::SourceContentTooLarge, "{path}");
    }
}

#[test]
fn an_endless_trickle_is_ended_by_the_budget_or_by_closing() {
    for closes in [false, true] {
        let (tell, heard) = mpsc::channel();
        let site = Site::streaming(move |_, stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n")?;
            tell.send("began").unwrap();
            while stream.write_all(b"a").and_then(|()| stream.flush()).is_ok() {
                thread::sleep(Duration::from_millis(10));
            }
            let _ = tell.send("hung up");
            Ok(())
        });
        let reader = site.reader("*", if closes { limits::CALL } else { Duration::from_secs(1) });
        let read = || reader.read(&Call::Text { url: "https://a.test/".into() }).unwrap_err();
        let fault = thread::scope(|scope| {
            let reading = scope.spawn(read);
            if closes {
                assert_eq!(heard.recv(), Ok("began"));
                reader.close();
            }
            reading.join().unwrap()
        });
        if closes {
            assert!(fault.hint.contains("shutting down"), "{fault:?}");
            assert_eq!(heard.recv(), Ok("hung up"));
            assert_eq!((read(), site.dialled().len()), (fault, 1));
        } else {
            assert_eq!(fault.code, Code::SourceFetchTimeout);
        }
    }
}

#[test]
fn a_search_is_refused_before_any_lookup() {
    let search = Call::Search { query: "rust".into(), max_posts: 1, latest: false };
    let site = Site::new(|_| ok("text/plain", "posts"));
    let fault = site.reader("*", limits::CALL).read(&search).unwrap_err();
    assert_eq!((fault.code, site.lookups().len()), (Code::SourceSearchUnsupported, 0));
}

#[test]
fn the_default_reader_keeps_the_url_rules() {
    let fault = Reader::anonymous(None).read(&Call::Text { url: "no URL".into() }).unwrap_err();
    assert_eq!(fault.code, Code::SourceUrlInvalid);
}
