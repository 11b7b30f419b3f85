use crate::screen::{ENTER, Screen};
use crate::{give, json_of, line, study_of};

#[test]
fn the_team_screen_names_the_careless_person_and_each_count_opens_its_runs() {
    let sandbox = study_of(12);
    give(&sandbox, "ana", "human", "llllllssssss");
    give(&sandbox, "ben", "human", "lllllsssssss");
    let mut lead = Screen::wide(&sandbox, &["--as", "lead"]);
    lead.press("7D").sees("name").press(&format!("\x15main{ENTER}\x15many{ENTER}")).sees("Give a number");
    lead.press(&format!("\x1512{ENTER}cy{ENTER}{ENTER}")).sees("main now goes to cy").sees("12 left");
    Screen::open(&sandbox, &["queue", "open", "main", "--as", "cy"])
        .press(&"scn".repeat(12))
        .sees("main 12/12")
        .quit();

    let team = json_of(&sandbox, "team").remove(0);
    let concerns = |person: usize| team["people"][person]["concerns"].to_string();
    assert_eq!([concerns(0), concerns(1)], ["[]", "[]"]);
    assert!(concerns(2).contains("answered safe on all 12 runs"), "{team}");
    assert_eq!(
        [
            &team["disputes"]["count"],
            &team["queues"][0]["done"]["count"],
            &team["people"][2]["timed"]["count"]
        ],
        [6, 12, 12]
    );
    lead.sees("! cy")
        .sees("12 done")
        .click("6 in dispute")
        .press(ENTER)
        .sees("[Runs]")
        .sees("6 runs · team: in dispute");
    lead.press(&format!("7A{ENTER}, dee{ENTER}\x151{ENTER}")).sees("main now goes to cy, dee");
    assert!(line(&sandbox, "queue list").contains("dee: 0/6"));
}

#[test]
fn the_team_screen_shows_a_blind_person_progress_and_no_answer() {
    let sandbox = study_of(6);
    give(&sandbox, "ben", "human", "ffffff");
    line(&sandbox, "queue draw main --to ana,ben --overlap 2");
    Screen::wide(&sandbox, &["queue", "open", "main"])
        .press("sc7")
        .sees("6 done")
        .sees("5 left")
        .misses("fraud")
        .misses("dispute")
        .misses("differ");
}
