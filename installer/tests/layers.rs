//! Each folder of `src` imports only those listed before it, so that there are no import circles.

use std::path::Path;

/// `released` only keeps old paths alive, and may be named from anywhere.
const LAYERS: &str = "finding error observer parallel tree engine hosts download source audit edits ownership ego place skills bundled program";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The layer of a module, or of an item that `lib.rs` exports.
fn layer_of(name: &str, lib: &str) -> Option<usize> {
    let mut exports = lib.lines().filter_map(|line| line.strip_prefix("pub use "));
    let export = exports.find(|line| words(line).skip(1).any(|word| word == name));
    let position = |name| LAYERS.split(' ').position(|layer| layer == name);
    position(name).or_else(|| position(words(export?).next()?))
}

#[test]
fn no_folder_imports_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (lib, mut imports) = (fs_err::read_to_string(src.join("lib.rs")).unwrap(), 0);
    for entry in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let inner = entry.path().strip_prefix(&src).unwrap().to_str().unwrap();
        let top = words(inner).next().unwrap_or_default();
        if !entry.file_type().is_file() || ["lib", "released"].contains(&top) {
            continue;
        }
        let own = layer_of(top, &lib).unwrap_or_else(|| panic!("`{top}` is in no layer"));
        let text = fs_err::read_to_string(entry.path()).unwrap();
        let code: Vec<_> = text.lines().filter(|it| !it.trim_start().starts_with("//")).collect();
        for path in code.join("\n").split("crate::").skip(1) {
            let names: Vec<_> = match path.strip_prefix('{') {
                Some(list) => words(list.split(';').next().unwrap()).collect(),
                None => words(path).take(1).collect(),
            };
            for name in names.into_iter().filter(|name| *name != "released") {
                let theirs = layer_of(name, &lib);
                assert!(theirs.is_some_and(|it| it <= own), "`{inner}` imports `{name}`");
                imports += 1;
            }
        }
    }
    assert!(imports > 0);
}
