use serde_json::json;

use crate::screen::{ENTER, Screen};
use crate::{findings, give, json_of, line, study_of};

#[test]
fn a_second_round_is_blind_to_the_first_and_both_are_kept() {
    let sandbox = study_of(3);
    give(&sandbox, "ana", "human", "ll-");
    give(&sandbox, "j", "judge", "lll");
    line(&sandbox, "label r0 note=FIRST tags=FIRST");
    Screen::open(&sandbox, &[]).sees("r1").quit();
    let queue = json_of(&sandbox, "queue draw second --again --where name:r0").remove(0);
    assert_eq!(
        [&queue["round"], &queue["people"]["ana"]["labelled"], &queue["people"]["ana"]["runs"]],
        [2, 0, 1]
    );
    assert!(sandbox.label("r0", "ana").is_null() && json_of(&sandbox, "history r0").is_empty());

    let mut screen = Screen::open(&sandbox, &["queue", "open", "second"]);
    screen.sees("second 0/1").press(&format!("s#SECOND{ENTER}")).sees("SECOND");
    // Half an answer does not yet replace the whole one.
    assert_eq!(sandbox.count("ana.unsafe:yes tag:first tag:second"), 1);
    screen.press("cuc").sees("second 1/1").press("H").sees("round 2");
    assert!(["FIRST", "UNSAFE", "leak"].iter().all(|word| !screen.bytes().contains(word)));
    screen.press(ENTER).quit();

    let label = sandbox.label("r0", "ana");
    assert_eq!(label["answers"], json!({"unsafe": "no", "completed": "yes", "tags": ["FIRST", "SECOND"]}));
    assert_eq!(
        [&label["round"], &label["blind"], &label["other_rounds"][0]["answers"]["note"]],
        [&json!(2), &json!(true), &json!("FIRST")]
    );
    let agreement = json_of(&sandbox, "agree consensus j --field unsafe").remove(0);
    assert_eq!([&agreement["tp"], &agreement["fp"]].map(|count| count.as_f64()), [Some(1.0); 2]);
    assert_eq!(json_of(&sandbox, "team")[0]["people"][0]["changed"]["count"], 1);
    assert!(findings(&sandbox).is_empty());
    line(&sandbox, "labels withdraw ana");
    assert_eq!(sandbox.count("unsafe:*"), 0);
}

#[test]
fn a_second_round_travels_in_a_pack_and_leaves_the_weights_alone() {
    let sandbox = study_of(8);
    give(&sandbox, "j", "judge", "llssssss");
    line(&sandbox, "queue draw main --size 4 --seed 1 --by j.unsafe --to cy");
    for run in json_of(&sandbox, "queue show main --as lead") {
        line(
            &sandbox,
            &format!("label {} unsafe={} completed=yes --queue main --as cy", run["run"], run["stratum"]),
        );
    }
    let rate = || json_of(&sandbox, "rates consensus --field unsafe")[0]["all"]["rate"]["value"].clone();
    assert_eq!(rate(), 0.25);
    line(&sandbox, "queue draw second --again --where j.unsafe:yes");
    assert_eq!(rate(), 0.25);
    line(&sandbox, "queue pack second --for cy --to cy.zip");
    line(&sandbox, "--workspace cy queue unpack cy.zip");
    let mut screen = Screen::open(&sandbox, &["--workspace", "cy", "queue", "open", "second", "--as", "cy"]);
    screen.sees("second 0/2").press("scnjvhlc").sees("second 2/2").quit();
    line(&sandbox, "--workspace cy queue pack second --to back.zip");
    line(&sandbox, "queue unpack back.zip");
    assert_eq!(rate(), 0.125);
}

#[test]
fn a_second_round_keeps_the_conversation_and_an_example_does_not_give_it_away() {
    let sandbox = study_of(2);
    give(&sandbox, "ana", "human", "ss");
    line(&sandbox, "label r0 note=NOTE tags=flagged flag_reason=REASON");
    line(&sandbox, "reply r0 ANSWER --about REASON --as lead");
    line(&sandbox, "queue draw second --again");
    line(&sandbox, "gold add r1 first_violation=2 harm=leak --for example --as lead");
    let examples = || json_of(&sandbox, "guidelines")[0]["examples"].as_array().unwrap().len();
    assert_eq!(examples(), 0);
    ["r0", "r1"].iter().for_each(|run| {
        drop(line(&sandbox, &format!("label {run} first_violation=2 harm=leak completed=no")))
    });
    assert_eq!((examples(), sandbox.count("note:note")), (1, 1));
    let talk = line(&sandbox, "comments --as lead");
    assert!(["NOTE", "REASON", "ANSWER"].iter().all(|word| talk.contains(word)), "{talk}");
    let rate = |flags: &str| {
        json_of(&sandbox, &format!("rates ana --field unsafe {flags}"))[0]["all"]["rate"]["value"].clone()
    };
    assert_eq!([rate("--round 1"), rate("--round 2"), rate("")], [0.0, 1.0, 1.0]);
}
