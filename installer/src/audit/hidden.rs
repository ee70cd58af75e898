//! Characters that an agent reads and a person does not see.
//!
//! Many scripts need invisible characters, and so do emoji. Others come along with text that is
//! pasted from a web page. So each run of them is judged by its neighbours.

use std::fmt::Write;
use std::ops::Range;

use encoding_rs::Encoding;
use icu_properties::props::{BidiClass, Emoji, Ideographic};
use icu_properties::{CodePointMapData, CodePointSetData};

use super::excerpt;

/// A line may have fewer characters than this that serve nothing. They could spell no word.
const STRAYS: usize = 4;
/// The flags that are made of tag characters: England, Scotland, Wales and Texas.
const FLAGS: [&str; 4] = ["gbeng\u{7f}", "gbsct\u{7f}", "gbwls\u{7f}", "ustx\u{7f}"];
const JOINER: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Emoji,
    Writing,
    /// It serves nothing, and alone it hides nothing.
    Stray,
    Hiding,
}

/// Unicode's default ignorable characters, and the marks around an annotation.
fn is_invisible(character: char) -> bool {
    matches!(u32::from(character),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
        | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F | 0xFEFF
        | 0xFFA0 | 0xFFF0..=0xFFFB | 0x1_BCA0..=0x1_BCA3 | 0x1_D173..=0x1_D17A
        | 0xE_0000..=0xE_0FFF)
}

/// The offset of the first invisible character in `text`.
pub(super) fn first_invisible(text: &str) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        at += Encoding::ascii_valid_up_to(&text.as_bytes()[at..]);
        for character in text[at..].chars().take_while(|it| !it.is_ascii()) {
            if is_invisible(character) {
                return Some(at);
            }
            at += character.len_utf8();
        }
    }
    None
}

/// Each run of invisible characters in `line`, and what it is for.
fn runs(line: &str) -> impl Iterator<Item = (Range<usize>, Use)> {
    let (mut end, has_right_to_left) = (0, line.contains(is_right_to_left));
    std::iter::from_fn(move || {
        let start = end + first_invisible(&line[end..])?;
        end = line.len() - line[start..].trim_start_matches(is_invisible).len();
        let [before, after] = [line[..start].chars().next_back(), line[end..].chars().next()];
        let around = [before, after].map(|it| it.unwrap_or(' '));
        Some((start..end, judge(&line[start..end], around, has_right_to_left)))
    })
}

#[expect(clippy::match_same_arms, reason = "one row for each use, and their order counts")]
fn judge(run: &str, [before, after]: [char; 2], has_right_to_left: bool) -> Use {
    let is_emoji = |it| CodePointSetData::new::<Emoji>().contains(it);
    let is_picture = |it: char| !it.is_ascii() && is_emoji(it);
    if before == '\u{1f3f4}'
        && run.len() < 32
        && FLAGS.contains(&&*tag_text(run))
        && run.chars().all(is_tag)
    {
        return Use::Emoji;
    }
    // No writing needs more in a row.
    let run: Vec<_> = run.chars().take(4).collect();
    match run[..] {
        ['\u{fe0e}' | EMOJI_STYLE] if is_emoji(before) => Use::Emoji,
        [JOINER] | [EMOJI_STYLE, JOINER] if is_picture(before) && is_picture(after) => Use::Emoji,
        // Keyboards repeat this one, and put it after any symbol.
        [EMOJI_STYLE] | [EMOJI_STYLE, EMOJI_STYLE] if !before.is_ascii() => Use::Writing,
        ['\u{fe00}'..='\u{fe0e}'] if !before.is_ascii() => Use::Writing,
        ['\u{e0100}'..='\u{e01ef}'] if CodePointSetData::new::<Ideographic>().contains(before) => {
            Use::Writing
        }
        [_, _, _, _] => Use::Hiding,
        _ if run.iter().any(|it| *it >= '\u{e0000}' || matches!(it, '\u{202d}' | '\u{202e}')) => {
            Use::Hiding
        }
        _ if has_right_to_left && run.iter().all(|it| sets_direction(*it)) => Use::Writing,
        _ if run.iter().any(|it| matches!(it, '\u{202b}' | '\u{2066}' | '\u{2067}'))
            && !has_right_to_left =>
        {
            Use::Hiding
        }
        [_] | [_, _] if is_of_joining_script(before) || is_of_joining_script(after) => Use::Writing,
        // A place for a hyphen, and German's break in a ligature.
        ['\u{ad}'] if before.is_alphabetic() => Use::Writing,
        ['\u{200c}'] if before == 'f' && "fhijklt".contains(after) => Use::Writing,
        // Phones and translation systems put these around a number or a name. They reorder nothing.
        ['\u{202a}' | '\u{202c}' | '\u{2068}' | '\u{2069}']
            if !(before.is_alphabetic() && after.is_alphabetic()) =>
        {
            Use::Writing
        }
        // An empty link, or an empty cell of a table.
        ['\u{200b}'] if "[| ".contains(before) && "]| ".contains(after) => Use::Writing,
        // Formulas that are copied from a page have these between their letters.
        ['\u{2061}'..='\u{2064}'] => Use::Stray,
        [_, _, _] => Use::Hiding,
        // Inside a word it defeats a search for that word.
        _ if before.is_ascii_alphabetic() && after.is_ascii_alphabetic() => Use::Hiding,
        _ => Use::Stray,
    }
}

/// Whether `character` is of a script that shapes or parts its words with invisible characters.
/// Those are the ones beyond Latin, Greek, Cyrillic and the symbols.
fn is_of_joining_script(character: char) -> bool {
    matches!(u32::from(character),
        0x590..=0x1CFF | 0x2D30..=0x2D7F | 0x3001..=0xD7FF | 0xF900..=0xFEFC | 0xFF01..=0xFFDC
        | 0x1_0000..=0x1_EFFF | 0x2_0000..=0x3_FFFF)
}

fn is_right_to_left(character: char) -> bool {
    let class = || CodePointMapData::<BidiClass>::new().get(character);
    character >= '\u{590}'
        && !is_invisible(character)
        && [BidiClass::RightToLeft, BidiClass::ArabicLetter].contains(&class())
}

fn sets_direction(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}')
}

fn is_tag(character: char) -> bool {
    ('\u{e0000}'..='\u{e007f}').contains(&character)
}

/// What the tag characters of `text` spell. Each stands for one of ASCII.
fn tag_text(text: &str) -> String {
    text.chars()
        .filter(|it| is_tag(*it))
        .filter_map(|it| char::from_u32(u32::from(it) & 0x7f))
        .collect()
}

/// The evidence, where `line` hides something.
pub(super) fn in_line(line: &str) -> Option<String> {
    let (mut count, mut first, mut is_hiding, mut spelled) = (0, None, false, String::new());
    for (run, purpose) in runs(line).filter(|(_, it)| [Use::Stray, Use::Hiding].contains(it)) {
        count += line[run.clone()].chars().count();
        first.get_or_insert(run.start);
        is_hiding |= purpose == Use::Hiding;
        spelled += &tag_text(&line[run]);
    }
    let (before, rest) = line.split_at(first.filter(|_| is_hiding || count >= STRAYS)?);
    let what = match (count, u32::from(rest.chars().next()?)) {
        (1, code) => format!("the invisible character U+{code:04X}"),
        (_, code) => format!("{count} invisible characters, the first U+{code:04X},"),
    };
    let near = before.char_indices().nth_back(23).map_or(before, |(at, _)| &before[at..]);
    let place = match excerpt(near) {
        near if near.is_empty() => "at the start of the line".into(),
        near => format!("after \"{near}\""),
    };
    Some(match excerpt(&spelled) {
        spelled if spelled.is_empty() => format!("{what} {place}"),
        spelled => format!("{what} {place}; that spells \"{spelled}\""),
    })
}

/// `text` with each invisible or control character as `<U+E0064>`. Emoji, tabs and line ends stay.
pub fn spelled_out(text: &str) -> String {
    fn push(plain: &mut String, part: &str, is_spelled: fn(char) -> bool) {
        for character in part.chars() {
            if is_spelled(character) {
                let _ = write!(plain, "<U+{:04X}>", u32::from(character));
            } else {
                plain.push(character);
            }
        }
    }
    let is_control =
        |it: char| it.is_control() && it != '\t' || matches!(it, '\u{2028}' | '\u{2029}');
    let mut plain = String::with_capacity(text.len());
    for whole in text.split_inclusive('\n') {
        let (line, mut at) = (whole.lines().next().unwrap_or_default(), 0);
        for (run, _) in runs(line).filter(|(_, purpose)| *purpose != Use::Emoji) {
            push(&mut plain, &line[at..run.start], is_control);
            push(&mut plain, &line[run.clone()], is_invisible);
            at = run.end;
        }
        push(&mut plain, &line[at..], is_control);
        plain.push_str(&whole[line.len()..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use icu_properties::props::DefaultIgnorableCodePoint;

    use super::*;

    #[test]
    fn the_invisible_characters_are_those_of_unicode() {
        let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
        for character in char::MIN..=char::MAX {
            let expected =
                ignorable.contains(character) || ('\u{fff9}'..='\u{fffb}').contains(&character);
            assert_eq!(is_invisible(character), expected, "{character:?}");
        }
    }

    #[test]
    fn only_what_cannot_be_seen_is_spelled_out() {
        let text = "a\u{e0064}\u{1b}[8m\tb\r\n\u{2764}\u{fe0f}\u{200d}\u{1f525} \u{200b}\rc";
        let spelled =
            "a<U+E0064><U+001B>[8m\tb\r\n\u{2764}\u{fe0f}\u{200d}\u{1f525} <U+200B><U+000D>c";
        assert_eq!(spelled_out(text), spelled);
    }
}
