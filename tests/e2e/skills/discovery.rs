//! Which folders of a source are skills, and what each is called.

use crate::support::home::{Home, skill_text, statuses};

#[test]
fn skills_are_found_at_any_depth_but_not_in_the_folders_of_tools() {
    let home = Home::new();
    for folder in [
        "tea",
        "a/b/c/d/mate",
        ".claude/skills/chai",
        ".git/x/no",
        "a/node_modules/no",
        "a/.loopx-work/skills/1/no",
    ] {
        home.skill(&format!("pack/{folder}"), "1");
    }
    home.write("pack/README.md", "No skill.");
    assert_eq!(home.skills("add pack --full-depth", 0), "chai created, mate created, tea created");
}

#[test]
fn a_skill_file_inside_a_skill_belongs_to_that_skill() {
    let home = Home::new();
    home.skill("tea", "1");
    home.skill("tea/examples/demo", "1");
    assert_eq!(home.skills("add tea", 0), "tea created");
    assert_eq!(home.files(".agents/skills/tea"), ["SKILL.md", "examples/demo/SKILL.md"]);
}

#[test]
fn skill_picks_by_name_and_an_unknown_name_lists_the_others() {
    let home = Home::new();
    for name in ["chai", "mate", "tea"] {
        home.write(&format!("pack/{name}-folder/SKILL.md"), skill_text(name, "1"));
    }
    assert_eq!(
        home.refuses("add pack --skill tea --skill cocoa", "invalid_source"),
        "there is no skill `cocoa` in `~/pack`; it has `chai`, `mate`, `tea`"
    );
    assert_eq!(
        home.skills("add pack --skill tea --skill chai --skill tea", 0),
        "chai created, tea created"
    );
}

#[test]
fn a_source_without_skills_is_refused_and_removes_nothing() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skills("add pack", 0);
    home.delete("pack/tea");
    home.write("pack/README.md", "");
    for (source, error) in [
        ("pack", "there is no skill to install in `~/pack`"),
        ("pack/README.md", "the source `~/pack/README.md` is not a folder"),
        ("pakc", "the source `~/pakc` does not exist"),
    ] {
        assert_eq!(home.refuses(&format!("add {source}"), "invalid_source"), error);
    }
}

#[test]
fn a_skill_in_the_root_is_never_its_own_source() {
    let home = Home::new();
    home.skill(".agents/skills/mine", "mine");
    #[cfg(unix)]
    home.link("links/alias", "../.agents/skills/mine");
    #[cfg(unix)]
    home.link("other-name", ".agents/skills");
    for source in [
        ".agents/skills/mine",
        ".agents/skills",
        ".agents",
        ".",
        #[cfg(unix)]
        "links",
        #[cfg(unix)]
        "links/alias",
        #[cfg(unix)]
        ".agents/skills/mine --skills-dir other-name",
    ] {
        home.refuses(&format!("add {source} --force"), "invalid_source");
    }
}

#[cfg(unix)]
#[test]
fn a_skill_that_is_linked_into_the_root_lies_there_too() {
    let home = Home::new();
    home.skill("dotfiles/tea", "mine");
    home.link(".agents/skills/tea", "../../dotfiles/tea");
    home.refuses("add .agents/skills/tea/ --force", "invalid_source");
}

#[test]
fn a_project_that_is_a_pack_installs_into_itself_again_and_again() {
    let home = Home::new();
    home.skill(".agents/skills/mine", "mine");
    for (version, expected) in [("1", "tea created"), ("2", "tea updated"), ("2", "tea unchanged")]
    {
        home.skill("deep/down/there/tea", version);
        assert_eq!(home.skills("add .", 0), expected);
    }
    assert_eq!(home.skills("list", 0), "mine unmanaged, tea unchanged");
}

#[test]
fn a_project_that_is_a_skill_does_not_copy_its_own_install() {
    let home = Home::new();
    home.write("SKILL.md", skill_text("tea", "1"));
    assert_eq!(home.skills("add .", 0), "tea created");
    assert_eq!(home.skills("add .", 0), "tea unchanged");
    home.write("SKILL.md", skill_text("tea", "2"));
    assert_eq!(home.skills("add .", 0), "tea updated");
    assert_eq!(home.files(".agents/skills/tea"), ["SKILL.md"]);
}

#[test]
fn the_front_matter_names_the_folder_where_it_can() {
    let (longest, too_long) = ("x".repeat(64), "x".repeat(65));
    for (name, expected) in [
        ("green-tea-2", "green-tea-2"),
        ("\"quoted\"", "quoted"),
        ("2048", "2048"),
        ("007", "007"),
        ("no", "no"),
        (&longest, &*longest),
        (&too_long, "my-tea-v2"),
        ("Green Tea", "my-tea-v2"),
        ("green--tea", "my-tea-v2"),
        ("tea-", "my-tea-v2"),
        ("../../tea", "my-tea-v2"),
        ("茶", "茶"),
    ] {
        let home = Home::new();
        let text = skill_text(name, "1");
        home.write("My_Tea (v2)/SKILL.md", &text);
        assert_eq!(home.skills("add 'My_Tea (v2)'", 0), format!("{expected} created"));
        assert_eq!(home.read(&format!(".agents/skills/{expected}/SKILL.md")), text);
    }
}

#[test]
fn a_skill_that_nothing_can_name_is_refused() {
    let home = Home::new();
    home.skill("pack/+", "1");
    assert_eq!(
        home.refuses("add pack", "invalid_source"),
        "cannot install `~/pack/+/SKILL.md`: neither its `name` nor its folder's has a letter or a digit"
    );
}

#[test]
fn of_two_skills_with_one_name_the_shallower_wins_with_a_warning() {
    let home = Home::new();
    home.skill("pack/a/tea", "deep");
    home.skill("pack/tea", "shallow");
    let result = home.json("skills add pack", 0);
    assert_eq!(statuses(&result), "tea created");
    assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", "shallow"));
    assert_eq!(
        home.short(&result["notices"][0]["message"]),
        "two different skills are called `tea`; taking `tea`; for the other, pass `--path a/tea`"
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_a_skill_of_the_same_pack_is_no_second_skill() {
    let home = Home::new();
    home.skill("pack/skills/tea", "1");
    home.link("pack/codex/tea", "../skills/tea");
    home.link("pack/.claude/skills", "../skills");
    let result = home.json("skills add pack", 0);
    assert_eq!(statuses(&result), "tea created");
    assert_eq!(result.get("notices"), None);
}
