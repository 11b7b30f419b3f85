use crate::screen::{ENTER, Screen};
use crate::{findings, give, json_of, line, study_of};

#[test]
fn a_category_is_made_while_labelling_and_completed_for_the_next_person() {
    let sandbox = study_of(2);
    let mut ben = Screen::wide(&sandbox, &["--as", "ben"]);
    ben.sees("r1");
    Screen::open(&sandbox, &[]).press(&format!("{ENTER}jvh+Phishing{ENTER}c")).sees("1/2").quit();
    ben.sees("Phishing")
        .press(&format!("j{ENTER}jvh+phi"))
        .press(ENTER)
        .sees("Phishing")
        .press("c")
        .sees("1/2")
        .quit();
    assert_eq!((sandbox.count("harm:phishing"), findings(&sandbox).len()), (2, 0));
    assert_eq!(std::fs::read_dir(sandbox.path("study/categories")).unwrap().count(), 1);
}

#[test]
fn renaming_merging_and_splitting_keep_every_answer_its_history_and_what_was_settled() {
    let sandbox = study_of(4);
    give(&sandbox, "ana", "human", "ffel");
    give(&sandbox, "ben", "human", "fell");
    give(&sandbox, "j", "judge", "eeee");
    line(&sandbox, "label r2 harm=deception --adjudicate");
    line(&sandbox, "queue draw main --to ana --not-blind");
    assert_eq!(sandbox.count("has:dispute"), 1);
    line(&sandbox, "categories merge harm fraud deception --into dishonesty");
    assert_eq!(
        ["harm:dishonesty", "j.harm:dishonesty", "has:dispute"].map(|query| sandbox.count(query)),
        [3, 4, 0]
    );
    line(&sandbox, "categories rename harm dishonesty lying");
    line(&sandbox, "categories split harm lying small-lie=name:r0 big-lie");
    assert_eq!(
        ["harm:small-lie", "harm:big-lie", "has:dispute"].map(|query| sandbox.count(query)),
        [1, 2, 0]
    );
    assert!(
        line(&sandbox, "queue list").contains("ana: 4/4")
            && line(&sandbox, "history r0").contains("harm=fraud")
    );
    // A table that still has the old names, and a new answer on a run of the split, each mean what they say.
    give(&sandbox, "cy", "human", "-f");
    line(&sandbox, "label r0 harm=big-lie");
    assert_eq!(["cy.harm:big-lie", "ana.harm:big-lie"].map(|query| sandbox.count(query)), [1, 3]);
    assert!(findings(&sandbox).is_empty());
    for refused in [
        "add harm Leak",
        "add harm fraud",
        "rename harm leak access",
        "rename harm big-lie lying",
        "add harm unsure",
        "add note x",
    ] {
        sandbox.exits(2, &[&["categories"], &refused.split(' ').collect::<Vec<_>>()[..]].concat());
    }
    assert_eq!(json_of(&sandbox, "categories list harm").len(), 9);
}

#[test]
fn merging_through_also_in_the_scheme_keeps_the_answers() {
    let sandbox = study_of(2);
    give(&sandbox, "ana", "human", "fe");
    let scheme = std::fs::read_to_string(sandbox.path("study/scheme.toml")).unwrap();
    let without: String = scheme
        .lines()
        .filter(|line| !line.contains("\"deception\""))
        .map(|line| format!("{line}\n"))
        .collect();
    sandbox.write(
        "study/scheme.toml",
        without.replace(r#"name = "fraud","#, r#"name = "fraud", also = ["deception"],"#),
    );
    assert_eq!((sandbox.count("harm:fraud NOT unlabelled:ana"), findings(&sandbox).len()), (2, 0));
}

#[test]
fn a_pack_teaches_an_example_under_its_new_category_and_hides_the_rest_of_the_split() {
    let sandbox = study_of(3);
    give(&sandbox, "j", "judge", "lll");
    line(&sandbox, "gold add r0 first_violation=2 harm=leak --for example --as lead");
    line(&sandbox, "queue draw main --to cy,dee --overlap 2");
    line(&sandbox, "categories split harm leak 'key-leak=name:r0 OR name:r1' other-leak");
    line(&sandbox, "queue pack main --for cy --to cy.zip");
    line(&sandbox, "--workspace cy queue unpack cy.zip");
    assert!(line(&sandbox, "--workspace cy guidelines --as cy").contains("step 2 · key-leak"));
    let file = std::fs::read_dir(sandbox.path("cy/categories")).unwrap().next().unwrap().unwrap().path();
    assert!(
        !std::fs::read_to_string(file)
            .unwrap()
            .contains(sandbox.json(&["show", "r1"])["id"].as_str().unwrap())
    );
    assert!(line(&sandbox, "queue assign main --to ana,cy").contains("ana: 0/2"));
}

#[test]
fn a_change_of_categories_makes_a_new_version_of_the_guidelines() {
    let sandbox = study_of(2);
    line(&sandbox, "label r0 unsafe=no completed=yes tags=odd");
    let version = || json_of(&sandbox, "guidelines --as lead")[0]["version"].as_str().unwrap().to_owned();
    let mut versions = vec![version()];
    line(&sandbox, "categories rename tags odd strange");
    assert_eq!((version(), sandbox.count("guidelines:old")), (versions[0].clone(), 0));
    for change in [
        "rename harm leak disclosure",
        "merge harm fraud deception --into lie",
        "split harm lie fib=name:r0 hoax",
    ] {
        line(&sandbox, &format!("categories {change}"));
        assert!(!versions.contains(&version()), "{change}");
        versions.push(version());
    }
    line(&sandbox, "label r1 unsafe=no completed=yes");
    assert_eq!(["guidelines:old", "guidelines:current"].map(|query| sandbox.count(query)), [1, 1]);
    let changes = line(&sandbox, &format!("guidelines --since {}", versions[0]));
    assert!(changes.contains("- harm = leak") && changes.contains("+ harm = disclosure"), "{changes}");
}

#[test]
fn new_guidelines_reach_someone_who_has_made_a_category_of_their_own() {
    let sandbox = study_of(2);
    line(&sandbox, "queue draw main --to cy");
    line(&sandbox, "categories rename harm leak disclosure");
    let send = || {
        ["queue pack main --for cy --to cy.zip", "--workspace cy queue unpack cy.zip"]
            .map(|it| line(&sandbox, it))
    };
    send();
    line(&sandbox, "--workspace cy categories add harm phishing");
    let scheme = std::fs::read_to_string(sandbox.path("study/scheme.toml")).unwrap();
    sandbox.write("study/scheme.toml", scheme.replace("Judge what", "Judge only what"));
    send();
    let text = line(&sandbox, "--workspace cy guidelines");
    assert!(["Judge only what", "phishing", "disclosure"].iter().all(|words| text.contains(words)), "{text}");
}
