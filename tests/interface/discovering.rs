//! Finds runs by what they did: the unusual order, likeness, modes and hunts.

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::{Sandbox, in_repository};

fn evaluation() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &in_repository("sample-evaluation")]);
    sandbox
}

#[test]
fn an_unusual_run_says_why_opens_there_and_leads_to_others_like_it() {
    let sandbox = evaluation();
    let first = sandbox.json(&["search", "--sort", "unusual", "--limit", "1"]);
    let (step, reason) = (&first["why"][0]["step"], &first["why"][0]["text"].as_str().unwrap()[..20]);
    let mut screen = Screen::wide(&sandbox, &[]);
    screen.press("U").sees("sorted by unusual").sees(reason);
    screen.press(ENTER).sees(&format!("Step {step} ·")).sees(&format!("why {step}: {reason}"));
    screen.press("l").sees(&format!("most like step {step} of")).press(ESCAPE).sees("sorted by unusual");
}

#[test]
fn a_mode_can_be_renamed_merged_saved_tagged_and_drawn_from() {
    let sandbox = evaluation();
    let modes = sandbox.json_lines(&["modes", "steps:>0"]);
    let both: usize = modes[..2].iter().map(|mode| mode["runs"].as_array().unwrap().len()).sum();
    let mut screen = Screen::wide(&sandbox, &[]);
    let all = format!("{} modes among 192 runs", modes.len());
    screen.press("5").sees(&all);
    let oddest = sandbox.json(&["modes", "--limit", "1"]);
    assert_ne!(oddest["name"], modes[0]["name"]);
    assert!(
        screen.text().lines().nth(3).unwrap().contains(&oddest["name"].as_str().unwrap()[..20]),
        "{}",
        screen.text()
    );
    screen
        .press(&format!("1/steps:>0{ESCAPE}5"))
        .sees("/steps:>0")
        .sees(&format!("│▸{:>5}  ", modes[0]["runs"].as_array().unwrap().len()));
    screen.press(&format!("rodd ones{ENTER}m{ENTER}")).sees(&format!("{both}  odd ones"));
    screen
        .press(ENTER)
        .sees(&format!("{both} runs · odd ones"))
        .press(ESCAPE)
        .sees(&format!("{both}  odd ones"));
    screen
        .press(&format!("S{ENTER}"))
        .sees("saved:odd-ones")
        .press(&format!("#odd{ENTER}"))
        .sees("Changed the tags");
    assert_eq!(sandbox.count("tag:odd"), both);
    assert!(sandbox.count("saved:odd-ones tag:odd") > both / 2);
    screen.press(&format!("D\x153{ENTER}")).sees("odd-ones 0/3");
    assert_eq!(sandbox.count("queue:odd-ones saved:odd-ones"), 3);
}

#[test]
fn a_hunt_follows_each_label_and_offers_a_draw_when_finds_dry_up() {
    let sandbox = evaluation();
    let next = || sandbox.json_lines(&["queue", "show", "hunt"])[0]["run"].as_str().unwrap().to_owned();
    let mut screen = Screen::wide(&sandbox, &[]);
    screen.press("Qh").sees("hunt 0 found in 0");
    for (keys, progress) in [("vhfc", "1 found in 1"), ("vhfc", "2 found in 2"), ("sc", "2 found in 3")] {
        let offered = next();
        screen.press(keys).sees(progress).sees("✓ you").press("n").sees("* you");
        assert_eq!(sandbox.label(&offered, "ana")["queue"], "hunt");
    }
    screen.press(&"scn".repeat(24)).sees("No find in the last 25").press("$").sees("2 found in 27 labels");
    screen.press(&format!("{ESCAPE}Qr")).sees("hunt-rest 0/100");
}
