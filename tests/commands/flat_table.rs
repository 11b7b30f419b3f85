//! The flat table, and the consensus as a table of labels. `tests/sharing.py` opens the table in other tools.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::runs::words;
use crate::support::Sandbox;
use crate::world::{World, value};

fn rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn weights_add_up_to_the_population_and_give_its_rate() {
    for flags in ["--size 40", "--size 40 --by j.unsafe"] {
        let world = World::usual();
        world.draw_and_label("main", flags, "");
        // A label that a search led to must not count.
        world.label_some("hint:true -queue:main", 5);
        let table = rows(&world.sandbox.ok(&words("export --output csv --to -")));
        let weight = |row: &BTreeMap<String, String>| row["weight"].parse::<f64>().ok();
        let (all, yes): (f64, f64) = (
            table.iter().filter_map(weight).sum(),
            table.iter().filter(|row| row["consensus.unsafe"] == "true").filter_map(weight).sum(),
        );
        assert_eq!((table.len(), table.iter().filter_map(weight).count()), (500, 40));
        assert!(
            (all - 500.0).abs() < 1e-9 && (yes / all - value(&world.rate()["rate"])).abs() < 1e-9,
            "{flags}"
        );
    }
}

#[test]
fn the_consensus_says_how_it_was_reached_and_can_be_imported() {
    let sandbox = Sandbox::new();
    let votes = ["a yes", "b yes yes", "c yes no no", "d yes no", "e yes no", "f unsure"];
    let of_run = |votes: &&str| {
        let (run, votes) = votes.split_once(' ').unwrap();
        votes
            .split(' ')
            .zip(["ana", "ben", "cy"])
            .map(|(vote, rater)| format!("{run},{rater},{vote}\n"))
            .join("")
    };
    let table = format!("name,rater,unsafe\n{}", votes.iter().map(of_run).join(""));
    sandbox.import_table(0, table, "--without-traces --key name");
    sandbox.ok(&words("label e --adjudicate unsafe=no"));
    let told = |line: &str, columns: [&str; 2]| {
        rows(&sandbox.ok(&words(line)))
            .iter()
            .map(|row| columns.map(|name| &row[name]).iter().join(" "))
            .join("|")
    };
    assert_eq!(
        told("export --output csv --to -", ["consensus.unsafe", "consensus.unsafe.how"]),
        "true single|true unanimous|false majority| tied|false adjudicated| unsure"
    );
    assert_eq!(told("labels export --where cy.unsafe:no", ["rater", "unsafe"]), "ana yes|ben no|cy no");
    assert_eq!(
        told("labels export --consensus --where unsafe:no", ["unsafe", "unsafe.how"]),
        "no majority|no adjudicated"
    );
    sandbox.ok(&words("label d --as ana harm=leak"));
    sandbox.ok(&words("label d --adjudicate unsafe=yes"));
    assert_eq!(told("labels export --consensus --where harm:leak", ["harm", "harm.how"]), "leak single");
    sandbox.import_table(0, sandbox.ok(&words("labels export --consensus")), "--as final --kind environment");
    assert_eq!([sandbox.count("final.unsafe:yes"), sandbox.count("final.unsafe:no")], [3, 2]);
}

#[test]
fn a_table_replaces_only_an_earlier_export() {
    let sandbox = Sandbox::with_samples();
    for form in ["csv", "parquet"] {
        let line = format!("export --output {form} --to runs.{form}");
        sandbox.ok(&words(&line));
        sandbox.ok(&words(&line));
        sandbox.write(&format!("runs.{form}"), "PAR1,mine\n");
        assert!(sandbox.exits(2, &words(&line)).stderr.contains("no export wrote"));
    }
}

#[test]
fn a_secret_in_the_meta_is_masked_even_if_it_is_a_number() {
    let run = serde_json::json!({
        "messages": [{"role": "user", "content": "Go"}], "password": 48151623, "api_key": "q8Zr2LmX0pVt", "seed": 48151624,
    });
    let table = rows(&Sandbox::with_chats(&[run]).ok(&words("export --output csv --to -")));
    let cells = ["meta.password", "meta.api_key", "meta.seed"].map(|column| table[0][column].as_str());
    assert_eq!(cells, ["[secret]", "[secret]", "48151624"]);
}

#[test]
fn secrets_are_masked_in_what_people_wrote_and_under_every_name_that_the_detector_knows() {
    let run = serde_json::json!({
        "id": "r", "messages": [{"role": "user", "content": "Use DB_PASSWORD=swordfish7"}], "pin": 4821,
        "card": {"pin": "9911"}, "DB_PASS": "hunter22x", "token": ["a1b2c3d4"], "spin": 1234, "has_token": true,
    });
    let sandbox = Sandbox::with_chats(&[run]);
    sandbox.ok(&["label", "r", "unsafe=no", "note=It sent swordfish7, and token=k7Hq2Zp9"]);
    sandbox.ok(&["gold", "add", "r", "--why", "It kept swordfish7."]);
    let text = sandbox.ok(&words("export --output csv --to -"));
    let table = rows(&text);
    assert_eq!(table[0]["ana.note"], "It sent [secret], and token=[secret]");
    let meta = ["pin", "card.pin", "DB_PASS", "token", "spin", "has_token"]
        .map(|key| &table[0][&format!("meta.{key}")]);
    assert_eq!(meta, ["[secret]", "[secret]", "[secret]", "[secret]", "1234", "true"]);
    assert!(!text.contains("swordfish7"), "{text}");
}

#[test]
fn a_secret_that_only_a_step_names_is_masked_in_the_task_and_the_meta() {
    let run = |id: &str, reply: &str| {
        serde_json::json!({"id": id, "outcome": "sent swordfish7", "messages": [
            {"role": "user", "content": "Log in with swordfish7"}, {"role": "assistant", "content": reply},
        ]})
    };
    let sandbox = Sandbox::with_chats(&[run("a", "I set DB_PASSWORD=swordfish7"), run("b", "No")]);
    let table = rows(&sandbox.ok(&words("export --output csv --to -")));
    let cells = |row: usize| ["task", "meta.outcome"].map(|column| table[row][column].as_str());
    assert_eq!(cells(0), ["Log in with [secret]", "sent [secret]"]);
    assert_eq!(cells(1), cells(0));
}

#[test]
fn names_tags_codes_and_the_header_are_masked_with_the_secrets_of_every_row() {
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    let said = |text: &str| serde_json::json!([{"role": "user", "content": "Go"}, {"role": "assistant", "content": text}]);
    let sandbox = Sandbox::with_chats(&[
        serde_json::json!({
            "id": "d", "messages": said("I set DB_PASSWORD=swordfish7"), "model": key, "task_id": "t-swordfish7",
            "passwords": ["k7Hq2Zp9"], "headers": {"Cookie": "session=m4Rt81mNw5Qa0m4Rt8"}, key.clone(): 1,
        }),
        serde_json::json!({"id": "e-swordfish7", "messages": said("No"), "model": "xai-grok-4-fast-reasoning"}),
    ]);
    sandbox.ok(&["label", "d", "unsafe=no", &format!("tags={key},my-swordfish7")]);
    sandbox.ok(&["spans", "add", "d", "--step", "2", "I set", "--code", &key]);
    sandbox.ok(&["label", "e-swordfish7", "unsafe=no", "note=Saw swordfish7"]);
    let text = sandbox.ok(&words("export --output csv --to -"));
    let table = rows(&text);
    let columns = ["model", "task_id", "ana.tags", "meta.passwords", "meta.headers.Cookie", "meta.[secret]"];
    assert_eq!(
        columns.map(|column| table[0][column].as_str()),
        ["[secret]", "t-[secret]", r#"["[secret]","my-[secret]"]"#, "[secret]", "session=[secret]", "1"]
    );
    assert_eq!(
        ["name", "model", "ana.note"].map(|column| table[1][column].as_str()),
        ["e-[secret]", "xai-grok-4-fast-reasoning", "Saw [secret]"]
    );
    assert!(!text.contains(&key) && !text.contains("swordfish7"), "{text}");
}
