//! A source that is too large is refused before any write.

use crate::support::home::Home;

/// Adds the pack, and gives the error. [`Home::refuses`] would read the whole huge source.
#[track_caller]
fn refusal(home: &Home) -> String {
    let result = home.json("skills add pack", 1);
    assert_eq!(result["error_code"], "source_over_limit");
    assert!(!home.has(".agents"));
    home.short(&result["error"])
}

/// The files are sparse here; other systems would really write them.
#[cfg(target_os = "linux")]
#[test]
fn four_gib_are_counted_over_all_skills() {
    let home = Home::new();
    for skill in ["pack/mate", "pack/tea"] {
        home.skill(skill, "1");
        let sparse = std::fs::File::create(home.path(skill).join("data")).unwrap();
        sparse.set_len(2 << 30).unwrap();
    }
    assert_eq!(refusal(&home), "`~/pack` is over the limit of 4 GiB");
}

#[cfg(unix)]
#[test]
fn files_that_links_multiply_are_counted() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    for number in 0..400 {
        home.link(&format!("pack/tea/{number}"), "../shared");
    }
    for number in 0..500 {
        home.write(&format!("pack/shared/{number}"), "");
    }
    assert_eq!(refusal(&home), "`~/pack` is over the limit of 200,000 files or folders");
}

#[test]
fn folders_nest_64_deep_above_a_skill_and_inside_it() {
    let arrangements: [fn(&Home, usize); 2] = [
        |home, depth| home.skill(&format!("pack/{}tea", "d/".repeat(depth - 1)), "1"),
        |home, depth| {
            home.skill("pack/tea", "1");
            home.write(&format!("pack/tea/{}leaf", "d/".repeat(depth)), "");
        },
    ];
    for arrange in arrangements {
        let home = Home::new();
        arrange(&home, 65);
        assert!(refusal(&home).ends_with("` is over the limit of 64 nested folders"));
        home.delete("pack");
        arrange(&home, 64);
        assert_eq!(home.skills("add pack", 0), "tea created");
    }
}

#[test]
fn front_matter_may_fill_64_kib() {
    let home = Home::new();
    let head = "---\nname: tea\ndescription: ";
    let of_size = |size: usize| format!("{head}{}\n---\n", "x".repeat(size - head.len() - 1));
    home.write("pack/tea/SKILL.md", of_size(65_537));
    assert_eq!(refusal(&home), "`~/pack/tea/SKILL.md` is over the limit of 64 KiB of front matter");
    home.write("pack/tea/SKILL.md", of_size(65_536));
    assert_eq!(home.skills("add pack", 0), "tea created");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_larger_than_the_memory_allowed_is_streamed() {
    const SIZE: u64 = 48 << 20;
    let home = Home::new();
    home.skill("pack/tea", "1");
    let sparse = std::fs::File::create(home.path("pack/tea/data")).unwrap();
    sparse.set_len(SIZE).unwrap();
    // Thread stacks count towards the limit, so the number of threads must not depend on the
    // machine.
    home.sh("export RAYON_NUM_THREADS=2; ulimit -d 40000 && loopx skills add pack && loopx skills verify")
        .exits(0);
    assert_eq!(home.path(".agents/skills/tea/data").metadata().unwrap().len(), SIZE);
}
