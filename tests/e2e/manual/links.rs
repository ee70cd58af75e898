//! Every link in the manual leads to a file, and to a heading in it.

use std::path::Path;

use walkdir::WalkDir;

fn anchors(text: &str) -> Vec<String> {
    let headings =
        text.lines().filter(|it| it.starts_with('#')).map(|it| it.trim_start_matches('#').trim());
    headings
        .map(|it| {
            it.to_lowercase()
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        })
        .collect()
}

#[test]
fn every_link_leads_somewhere() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = WalkDir::new(top.join("docs")).into_iter().map(|it| it.unwrap().into_path());
    let (mut count, mut dead) = (0, Vec::new());
    for page in files
        .chain([top.join("README.md")])
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
    {
        let text = fs_err::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&fs_err::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            count += 1;
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                dead.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(count > 50 && dead.is_empty(), "{dead:#?}");
}
