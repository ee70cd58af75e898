//! A fetched page: its title, text and images.

use scraper::{Html, Node};
use url::Url;

use super::budget::Budget;
use super::fetch::{self, Response};
use super::markup::{self, Step};
use super::{charset, prose};
use crate::reading::Content;
use crate::{Code, ImageEntry, Result, Target, limits};

pub(super) const ACCEPT: &str =
    "text/html,application/xhtml+xml,text/markdown;q=0.9,text/plain;q=0.8";

pub(super) struct Page {
    base: Url,
    content: Content,
    /// The address of each image in `content`, as the page writes it.
    image_sources: Vec<Option<String>>,
}

impl Page {
    pub(super) fn read(response: Response, budget: &Budget) -> Result<Self> {
        let is_html = match &*response.media_type() {
            "text/html" | "application/xhtml+xml" => true,
            "text/plain" | "text/markdown" | "text/x-markdown" => false,
            _ => return Err(Code::SourceContentTypeUnsupported.into()),
        };
        let base = response.target.url().clone();
        let (bytes, declared) = response.labelled()?;
        let declared = declared.or_else(|| is_html.then(|| charset::in_meta(&bytes, budget))?);
        let text = charset::decode(&bytes, declared);
        if text.len() > fetch::BODY_BYTES {
            return Err(Code::SourceContentTooLarge.into());
        }
        let content = Content { text, ..Content::default() };
        let mut page = Self { base, content, image_sources: Vec::new() };
        if is_html {
            let html = markup::parse(&page.content.text, budget)?;
            page.content.text = prose::of(&html);
            page.survey(&html);
        }
        Ok(page)
    }

    /// Finds the title, the base and the images. Hidden images count, as in `document.images`.
    fn survey(&mut self, html: &Html) {
        let (mut base, mut title, mut is_in_title, mut templates) = (None, None, false, 0);
        markup::walk(html, |step| match step {
            Step::Enter(Node::Fragment) => templates += 1,
            Step::Leave(Node::Fragment) => templates -= 1,
            Step::Enter(Node::Element(element))
                if templates == 0 && &*element.name.ns == "http://www.w3.org/1999/xhtml" =>
            {
                match element.name() {
                    "base" => base = base.or(element.attr("href")),
                    "title" if title.is_none() => (title, is_in_title) = (Some(""), true),
                    "img" => {
                        let index = self.content.image_count;
                        self.content.image_count += 1;
                        if index < limits::IMAGES {
                            let source = source(element.attr("src"), element.attr("srcset"));
                            self.image_sources.push(source.map(str::to_owned));
                            let alt = element.attr("alt").unwrap_or_default().to_owned();
                            let (natural_width, natural_height) = (None, None);
                            self.content.images.push(ImageEntry {
                                index,
                                alt,
                                natural_width,
                                natural_height,
                            });
                        }
                    }
                    _ => {}
                }
            }
            Step::Enter(Node::Text(text)) if is_in_title => title = Some(&**text),
            Step::Leave(_) => is_in_title = false,
            Step::Enter(_) => {}
        });
        self.content.title =
            title.unwrap_or_default().split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        if let Some(base) = base.and_then(|base| self.base.join(base).ok()) {
            self.base = base;
        }
    }

    pub(super) fn content(self) -> Result<Content> {
        if self.content.text.trim().is_empty() {
            return Err(Code::SourceContentNotReady.because(
                "The page has no text as it was sent. Its scripts were not run, so that does not \
                 prove it empty. Look for a static copy of the source.",
            ));
        }
        Ok(self.content)
    }

    /// The alt text and the address of the image at `index`.
    pub(super) fn image(&self, index: usize) -> Result<(&str, Target)> {
        let image = self.content.images.get(index).ok_or(Code::SourceImageUnavailable)?;
        let target =
            self.image_sources[index].as_ref().and_then(|it| fetch::resolve(&self.base, it));
        let target = target.ok_or_else(|| {
            Code::SourceImageUnavailable.because(
                "The image has no HTTPS address without credentials or a port: it may be inline, \
                 or set by a script. Try another image.",
            )
        })?;
        Ok((&image.alt, target))
    }
}

/// `src`, or else the first candidate of `srcset`.
fn source<'a>(src: Option<&'a str>, srcset: Option<&'a str>) -> Option<&'a str> {
    let first = || Some(srcset?.split_ascii_whitespace().next()?.trim_matches(','));
    src.filter(|src| !src.trim().is_empty()).or_else(first)
}
