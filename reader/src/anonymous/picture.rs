//! From an image file to a bounded PNG that holds its pixels and nothing else.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::{Code, Fault, Result, limits};

pub(super) const ACCEPT: &str = "image/png,image/jpeg,image/webp,image/gif";
/// The largest image at 16 bits a channel takes 128 MiB, and a decoder needs some room besides.
const MEMORY_BYTES: u64 = 160 << 20;

/// The bytes decide the format, which servers often mislabel. An animation gives its first frame.
pub(super) fn convert(file: &[u8]) -> Result<((u32, u32), Vec<u8>)> {
    let format = image::guess_format(file).map_err(|error| fault(&error))?;
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    let mut memory = Limits::default();
    memory.max_alloc = Some(MEMORY_BYTES);
    reader.limits(memory);
    let mut decoder = reader.into_decoder().map_err(|error| fault(&error))?;
    let (width, height) = decoder.dimensions();
    if ![width, height].iter().all(|edge| limits::IMAGE_EDGE.contains(edge)) {
        return Err(Code::SourceImageBoundsUnsupported.because(format!(
            "The image is {width} by {height} pixels, but each edge must be from 2 to 4,096. \
             Try another image."
        )));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let image = DynamicImage::from_decoder(decoder).map_err(|error| fault(&error))?;
    let mut image: DynamicImage = if image.color().has_alpha() {
        image.into_rgba8().into()
    } else {
        image.into_rgb8().into()
    };
    image.apply_orientation(orientation);
    encode(image, limits::PNG_BYTES)
}

fn encode(mut image: DynamicImage, most_bytes: usize) -> Result<((u32, u32), Vec<u8>)> {
    loop {
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).map_err(|error| fault(&error))?;
        if png.get_ref().len() <= most_bytes {
            return Ok(((image.width(), image.height()), png.into_inner()));
        }
        // A photograph of modest size is several times larger as a PNG.
        let shrink = |edge: u32| (edge * 2 / 3).max(*limits::IMAGE_EDGE.start());
        image = image.thumbnail_exact(shrink(image.width()), shrink(image.height()));
    }
}

fn fault(error: &ImageError) -> Fault {
    match error {
        ImageError::Unsupported(_) => Code::SourceContentTypeUnsupported.because(
            "Only PNG, JPEG, GIF and WebP images are read, not SVG or AVIF. Try another image.",
        ),
        ImageError::Limits(_) => Code::SourceImageBoundsUnsupported
            .because("The image would take too much memory to decode. Try another image."),
        _ => {
            Code::SourceImageUnavailable.because("The image's file is damaged. Try another image.")
        }
    }
}

#[test]
fn an_image_too_large_as_a_png_is_scaled_down() {
    let mut state = 1_u32;
    let noise = image::RgbImage::from_fn(90, 45, |_, _| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let [red, green, blue, _] = state.to_be_bytes();
        image::Rgb([red, green, blue])
    });
    let (size, png) = encode(noise.into(), 4000).unwrap();
    assert!(png.len() <= 4000);
    assert_eq!(size, (40, 20));
    assert_eq!(image::load_from_memory(&png).unwrap().into_rgb8().dimensions(), size);
}
