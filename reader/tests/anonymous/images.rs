//! From an index to a PNG.

use std::io::Cursor;
use std::sync::Arc;

use image::{ImageFormat, Rgb, RgbImage};
use loopx_reader::Code;

use crate::site::{Site, ok, redirect};

fn file(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn pixels(png: &[u8]) -> RgbImage {
    image::load_from_memory_with_format(png, ImageFormat::Png).unwrap().into_rgb8()
}

fn halves() -> RgbImage {
    RgbImage::from_fn(32, 16, |x, _| Rgb(if x < 16 { [200, 0, 0] } else { [0, 0, 200] }))
}

fn showing(file: Vec<u8>) -> Arc<Site> {
    Site::new(move |path| match path {
        "/" => ok("text/html", "<img src=file>"),
        _ => ok("application/octet-stream", &file),
    })
}

#[test]
fn every_format_keeps_its_pixels() {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    for (format, slack) in [(Png, 0), (Gif, 0), (WebP, 0), (Jpeg, 8)] {
        let image = showing(file(&halves(), format)).image("*", 0).unwrap();
        assert_eq!((image.width, image.height), (32, 16));
        let (got, wanted) = (pixels(&image.png), halves());
        assert_eq!(got.dimensions(), (32, 16));
        assert!(got.iter().zip(wanted.iter()).all(|(a, b)| a.abs_diff(*b) <= slack), "{format:?}");
    }
}

#[test]
fn an_image_is_found_through_base_and_redirects_within_the_origins() {
    let site = Site::new(|path| match path {
        "/" => {
            ok("text/html", "<img src=x><img srcset='m.png 2x, y 3x' alt=Halves><base href=/i/>")
        }
        "/i/m.png" => redirect("https://b.test/real"),
        "/real" => ok("image/png", file(&halves(), ImageFormat::Png)),
        _ => ok("text/plain", "wrong"),
    });
    assert_eq!(site.image("https://a.test", 1).unwrap_err().code, Code::SourceOriginNotAuthorized);
    assert_eq!(site.dialled(), ["11.0.0.1:443"; 2]);
    let image = site.image("*", 1).unwrap();
    assert_eq!((&*image.url, &*image.alt, image.index), ("https://a.test/", "Halves", 1));
    assert_eq!(pixels(&image.png), halves());
}

#[test]
fn an_image_s_address_keeps_the_rules() {
    for (markup, code) in [
        ("<p>None", Code::SourceImageUnavailable),
        ("<img src=''>", Code::SourceImageUnavailable),
        ("<img src='data:image/png,x'>", Code::SourceImageUnavailable),
        ("<base href='http://a.test/'><img src=x>", Code::SourceImageUnavailable),
        ("<img src=//localhost/x>", Code::SourceOriginNotAuthorized),
        ("<img src=//mixed.test/x>", Code::SourceAddressNotPublic),
    ] {
        let site = Site::new(move |_| ok("text/html", markup));
        assert_eq!(site.image("*", 0).unwrap_err().code, code, "{markup}");
        assert_eq!(site.dialled(), ["11.0.0.1:443"], "{markup}");
    }
}

#[test]
fn a_file_outside_the_bounds_is_refused() {
    let blank = |width, height| file(&RgbImage::new(width, height), ImageFormat::Png);
    let mut vast = file(&halves(), ImageFormat::Gif);
    vast[6..10].fill(0xff);
    assert_eq!(showing(blank(4096, 2)).image("*", 0).unwrap().width, 4096);
    for (bytes, code) in [
        (blank(1, 9), Code::SourceImageBoundsUnsupported),
        (blank(2, 4097), Code::SourceImageBoundsUnsupported),
        (vast, Code::SourceImageBoundsUnsupported),
        (blank(9, 9)[..45].to_vec(), Code::SourceImageUnavailable),
        (b"<svg/>".to_vec(), Code::SourceContentTypeUnsupported),
    ] {
        assert_eq!(showing(bytes).image("*", 0).unwrap_err().code, code);
    }
}
