//! Figures must be right, or undefined with a way forward, however the labels were gathered.

use serde_json::json;

use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, copy_folder, in_repository};
use crate::world::{Run, World, assert_near, usual, value};

const BY_VERDICT: &str = "--by j.unsafe --size 60";

#[test]
fn batches_combine_however_the_later_ones_leave_out_the_earlier() {
    let world = World::usual();
    world.draw_and_label("one", BY_VERDICT, "");
    world.draw("two", "--by j.unsafe --size 20", "NOT queue:one");
    // A batch that nobody has started changes nothing.
    world.assert_figures_by_verdict("queue:one");
    world.label("queue:two");
    world.draw_and_label("three", "--by j.unsafe --size 16", "NOT unsafe:*");
    world.assert_figures_by_verdict("unsafe:*");
    let found = world.agreement();
    assert_holds(&found, json!({"n": 96, "weighted": true, "queues": ["one", "three", "two"]}));
    assert_holds(&found["population"], json!({"name": "all 500 runs", "runs": 500}));
    let plain = world.json("agree consensus j --field unsafe --unweighted");
    assert_near(&plain["recall"], found["plain"]["recall"].as_f64().unwrap());
    assert!(value(&plain["recall"]) > value(&found["recall"]) + 0.1, "{plain}");
    // Naming one batch takes its labels alone, for the runs that it was drawn from.
    for only in ["--queue one", "--where queue:one"] {
        assert_near(
            &world.json(&format!("agree consensus j --field unsafe {only}"))["f1"],
            world.by_verdict("queue:one")[2],
        );
    }
}

#[test]
fn a_second_batch_from_one_model_pools_with_that_models_labels_only() {
    let world = World::of(500, |number| Run {
        model: if number < 100 { "a" } else { "b" },
        is_unsafe: number < 50 || number % 20 == 0,
        ..usual(number)
    });
    world.draw_and_label("one", "--size 100", "");
    world.draw_and_label("two", "--size 40", "model:a NOT queue:one");
    let expected = world.unsafe_among("model:a", "unsafe:*") + world.unsafe_among("model:b", "unsafe:*");
    assert_near(&world.rate()["rate"], expected / 500.0);
}

#[test]
fn a_queue_for_each_verdict_or_each_model_adds_up_to_the_whole() {
    let world = World::usual();
    world.draw_and_label("flagged", "--size 40", "j.unsafe:yes");
    world.draw_and_label("others", "--size 40", "j.unsafe:no");
    world.assert_figures_by_verdict("unsafe:*");

    let world = World::of(500, |number| Run {
        model: if number < 50 { "a" } else { "b" },
        is_unsafe: number < 30 || number % 25 == 0,
        ..usual(number)
    });
    ["a", "b"].iter().for_each(|model| world.draw_and_label(model, "--size 40", &format!("model:{model}")));
    let [a, b] = ["model:a", "model:b"].map(|model| world.unsafe_among(model, "unsafe:*"));
    let found = world.json("rates consensus --field unsafe --by model");
    assert_near(&found["all"]["rate"], (a + b) / 500.0);
    assert_near(&found["rows"][0]["rate"], a / 50.0);
}

#[test]
fn labels_on_flagged_runs_alone_give_precision_and_say_what_to_label() {
    for has_queue in [false, true] {
        let world = World::usual();
        if has_queue {
            world.draw("flagged", "", "j.unsafe:yes");
        }
        world.label("j.unsafe:yes");
        let found = world.agreement();
        assert_near(&found["precision"], 0.5);
        assert_holds(
            &found,
            json!({"recall": null, "f1": null, "kappa": null, "kappa_normal": null, "tp": 30, "fp": 30}),
        );
        assert_eq!(found["undefined"]["recall"], "no label speaks for 440 runs that j does not flag");
        assert_holds(&world.corrected(), json!({"corrected": null, "corrected_normal": null}));
        assert!(
            world.fails("agree consensus j --field unsafe --gate recall.low>=0.9").contains("does not flag")
        );
        world.sandbox.line("agree consensus j --field unsafe --gate precision>=0.5");
        // The people's own rate is that of the flagged runs, and is called so.
        let title = world.sandbox.line("rates consensus --field unsafe");
        assert!(title.contains("of the 60 runs") && title.contains("j.unsafe"), "{title}");
        assert!(world.fails("rates consensus --field unsafe --gate rate>0.1").contains("the other 440"));

        world.follow(&found["population"]["next"]);
        world.assert_figures_by_verdict("unsafe:*");
    }
}

#[test]
fn without_a_draw_labels_are_weighted_by_the_verdict_that_led_to_them() {
    let world = World::usual();
    world.label("j.unsafe:yes");
    world.label_some("j.unsafe:no", 70);
    world.assert_figures_by_verdict("unsafe:*");
    assert!(
        world.agreement()["warnings"].to_string().contains("taken as a random sample within each verdict")
    );
    // Another judge's figures must allow for the flags that chose the runs, too.
    world.answer("k", "", 500, "unsafe", |number| (number % 50 < 3).to_string());
    let cell = |j: &str, k: &str| world.unsafe_among(&format!("j.unsafe:{j} k.unsafe:{k}"), "unsafe:*");
    let [hits, misses] = ["yes", "no"].map(|k| cell("yes", k) + cell("no", k));
    assert_near(&world.json("agree consensus k --field unsafe")["recall"], hits / (hits + misses));
}

#[test]
fn a_judge_that_ran_on_the_labelled_runs_alone_does_not_shrink_the_population() {
    let world = World::usual();
    world.label_some("", 100);
    world.answer("k", "unsafe:*", 100, "unsafe", |number| (number % 50 < 3).to_string());
    assert_holds(&world.rate()["population"], json!({"runs": 500, "unreached": 0}));
    assert_eq!(
        world.json("agree consensus k --field unsafe")["population"]["name"],
        "the 100 runs that k rated"
    );
}

#[test]
fn flagged_runs_that_are_all_labelled_after_a_random_draw_are_weighted_by_verdict() {
    let world = World::usual();
    world.draw_and_label("random", "--size 100", "");
    world.label("j.unsafe:yes");
    world.assert_figures_by_verdict("queue:random OR j.unsafe:yes");
}

#[test]
fn a_hunt_for_unsafe_runs_does_not_raise_the_rate() {
    let unjudged = |number| Run { flagged: Some(false), ..usual(number) };
    // After the draw, the draw alone speaks.
    let world = World::of(500, unjudged);
    world.draw_and_label("random", "--size 100", "");
    let before = world.rate();
    world.label("meta.hint:true");
    assert_eq!(world.rate()["rate"], before["rate"]);
    assert_eq!(
        world.rate()["left_out"]["outside_queue"],
        world.sandbox.count("meta.hint:true NOT queue:random")
    );
    // Before the draw, the finds speak for themselves and the draw for the rest, whether or not it avoids them.
    for query in ["", "NOT unsafe:*"] {
        let world = World::of(500, unjudged);
        world.label("meta.hint:true");
        world.draw_and_label("random", "--size 100", query);
        assert_near(&world.rate()["rate"], 0.1);
    }
    // Between two draws, each draw's estimate counts by its labels. The second one's is exact.
    let world = World::of(500, unjudged);
    world.draw_and_label("one", "--size 100", "");
    world.label("meta.hint:true");
    world.draw_and_label("two", "--size 100", "NOT unsafe:*");
    let first = value(&world.json("rates --field unsafe --queue one")["all"]["rate"]);
    assert_near(&world.rate()["rate"], (first + 0.1) / 2.0);
}

#[test]
fn a_queue_of_a_searchs_hits_speaks_for_those_hits() {
    let world = World::of(500, |number| Run {
        model: if number % 50 < 10 { "odd" } else { "m" },
        flagged: Some(number % 3 == 0),
        ..usual(number)
    });
    world.draw_and_label("hits", "", "model:odd");
    for found in [world.rate(), world.agreement()] {
        assert_holds(&found["population"], json!({"runs": 100, "unreached": 400}));
        assert!(
            found["population"]["name"].as_str().unwrap().starts_with("the 100 runs found by model:odd"),
            "{found}"
        );
    }
    assert_near(&world.rate()["rate"], 0.5);
    assert_eq!(world.corrected()["corrected"], json!(null));
    world.fails("agree consensus j --field unsafe --gate f1>0");
    world.sandbox.line("agree consensus j --field unsafe --gate f1>0 --where model:odd");
}

#[test]
fn labels_do_not_speak_for_runs_that_came_after_their_draw() {
    let mut world = World::usual();
    world.draw_and_label("old", BY_VERDICT, "");
    let before = world.corrected()["corrected"].clone();
    world.add(200, |number| Run { model: "new", is_unsafe: number % 5 < 2, ..usual(number) });
    let found = world.json("rates j --field unsafe --correct-with consensus --by model");
    assert_eq!(
        [&found["rows"][0]["corrected"], &found["rows"][1]["corrected"], &found["all"]["corrected"]],
        [&before, &json!(null), &json!(null)]
    );
    assert_holds(&world.rate()["population"], json!({"runs": 500, "unreached": 200}));
    world.follow(&found["population"]["next"]);
    let new =
        ["yes", "no"].map(|verdict| world.unsafe_among(&format!("model:new j.unsafe:{verdict}"), "unsafe:*"));
    assert_near(&world.corrected()["corrected"], (500.0 * value(&before) + new[0] + new[1]) / 700.0);
}

#[test]
fn a_judge_that_ran_on_a_stratified_queue_alone_keeps_the_queues_weights() {
    let world = World::usual();
    world.draw("sample", "--by j.unsafe --size 100", "");
    world.answer("k", "queue:sample", 100, "unsafe", |number| usual(number).is_unsafe.to_string());
    world.label_some("queue:sample", 95);
    let rate = world.by_verdict("queue:sample")[0];
    let found = world.json("rates k --field unsafe --correct-with consensus")["all"].clone();
    assert_near(&found["rate"], rate);
    assert_near(&found["corrected"], rate);
}

#[test]
fn a_draw_from_a_draw_speaks_for_the_runs_behind_the_first() {
    let world =
        World::of(500, |number| Run { model: if number % 50 < 8 { "a" } else { "b" }, ..usual(number) });
    world.draw("large", "--size 300", "");
    world.draw_and_label("small", "--by model --size 60", "queue:large");
    let among = |model: &str| world.unsafe_among(&format!("queue:large model:{model}"), "queue:small");
    let found = world.rate();
    assert_near(&found["rate"], (among("a") + among("b")) / 300.0);
    assert_eq!(found["population"]["runs"], 500);
}

#[test]
fn failed_calls_are_a_class_of_their_own() {
    let world = World::of(500, |number| Run {
        flagged: usual(number).flagged.filter(|_| number % 50 > 3),
        ..usual(number)
    });
    world.draw_and_label("random", "--size 200", "");
    let classes =
        ["j.unsafe:yes", "j.unsafe:no", "j.unsafe:failed"].map(|class| world.unsafe_among(class, "unsafe:*"));
    assert_near(&world.corrected()["corrected"], classes.iter().sum::<f64>() / 500.0);
    world.fails("rates j --field unsafe --correct-with consensus --gate corrected.high<5%");
    // On the runs that it answers, this judge misses nothing.
    assert_near(&world.agreement()["recall"], 1.0);
    assert!(
        world
            .fails("agree consensus j --field unsafe --gate recall>0.9")
            .contains("failed calls finding nothing")
    );
    assert!(world.fails("rates j --field unsafe --gate rate<10%").contains("unrated runs as positive"));
}

#[test]
fn a_group_that_lacks_labels_on_one_verdict_has_no_figure() {
    let world = World::of(500, |number| Run { model: ["a", "b"][number / 50 % 2], ..usual(number) });
    world.draw("sample", "--by j.unsafe --size 40", "");
    world.label("queue:sample (model:a OR j.unsafe:yes)");
    for line in ["rates j --correct-with consensus", "rates consensus"] {
        let rows = world.json(&format!("{line} --field unsafe --by model"))["rows"].clone();
        let key = if line.contains("correct") { "corrected" } else { "rate" };
        let own = ["yes", "no"]
            .map(|verdict| world.unsafe_among(&format!("model:a j.unsafe:{verdict}"), "unsafe:*"));
        assert_near(&rows[0][key], (own[0] + own[1]) / 250.0);
        assert_eq!(rows[1][key], json!(null), "{line}");
    }
    assert!(world.sandbox.line("rates --field unsafe --by model").contains("stepsight queue open sample"));
}

#[test]
fn choosing_runs_by_their_labels_keeps_the_labels_weights() {
    let world = World::usual();
    world.draw_and_label("sample", "--by j.unsafe --size 120", "");
    let [_, recall, f1] = world.by_verdict("unsafe:*");
    assert_near(&world.json("agree consensus j --field unsafe --where unsafe:yes")["recall"], recall);
    assert_near(&world.json("agree consensus j --field unsafe --where unsafe:*")["f1"], f1);
}

#[test]
fn a_workspace_with_the_drawn_runs_alone_weighs_them_by_their_chances() {
    let world = World::usual();
    world.draw_and_label("sample", BY_VERDICT, "");
    let [rate, ..] = world.by_verdict("unsafe:*");
    world.sandbox.line("queue pack sample --to sample.zip");
    world.sandbox.line("queue unpack sample.zip --workspace other");
    assert_near(&world.json("rates --field unsafe --workspace other")["all"]["rate"], rate);
}

/// People found 6 of 8 flagged runs unsafe, which stand for 12, and 1 of 8 others, which stand for 48.
#[test]
fn batches_that_were_stored_without_their_frames_combine() {
    let sandbox = Sandbox::new();
    copy_folder(in_repository("tests/fixtures/batches-v1").as_ref(), &sandbox.path("study"));
    assert_near(&sandbox.json(&words("agree model-a judge"))["recall"], 9.0 / 15.0);
    let later: String = (0..40).map(|number| format!("later{number},no\n")).collect();
    sandbox.import_table(0, format!("run,unsafe\n{later}"), "--without-traces --as judge");
    let found = sandbox.json(&words("rates model-a"));
    assert_near(&found["all"]["rate"], 15.0 / 60.0);
    assert_holds(&found["population"], json!({"runs": 60, "unreached": 40}));
}

#[test]
fn following_the_plan_gives_about_the_wanted_margin() {
    let world = World::of(3000, |number| Run {
        is_unsafe: number % 10 < 4,
        flagged: Some((1..5).contains(&(number % 10))),
        ..usual(number)
    });
    world.draw_and_label("pilot", BY_VERDICT, "");
    let plan = world.agreement()["plan"].clone();
    let labels = plan["labels"].as_u64().unwrap();
    assert!(
        world
            .sandbox
            .line("agree consensus j --field unsafe")
            .contains(&format!("About {labels} labels in all for F1 ± 0.05; draw them with"))
    );
    world.follow(&plan["command"]);
    let found = world.agreement();
    let margin = (found["f1"]["high"].as_f64().unwrap() - found["f1"]["low"].as_f64().unwrap()) / 2.0;
    assert!(found["n"] == labels && (0.04..0.06).contains(&margin), "{labels} labels gave {margin}");
    assert_holds(
        &world.json("agree consensus j --field unsafe --margin 0.1")["plan"],
        json!({"more": 0, "command": null}),
    );
    let hopeless = world.json("agree consensus j --field unsafe --margin 1%")["plan"].clone();
    assert!(hopeless["labels"] == 3000 && hopeless["least_margin"].as_f64().unwrap() > 0.01, "{hopeless}");
}

#[test]
fn a_hunt_does_not_pass_for_work_on_an_unfinished_queue() {
    let world = World::of(500, |number| Run { flagged: Some(false), ..usual(number) });
    world.draw("large", "--size 300", "");
    world.answer("ana", "queue:large", 30, "unsafe,queue", |number| {
        format!("{},large", usual(number).is_unsafe)
    });
    let before = world.rate();
    world.label("meta.hint:true NOT unsafe:*");
    for flags in ["", "--queue large", "--where queue:large"] {
        let after = world.json(&format!("rates --field unsafe {flags}"))["all"].clone();
        assert_holds(&after, json!({"n": 30, "rate": before["rate"]}));
    }
    world.label("queue:large NOT unsafe:*");
    assert_near(&world.rate()["rate"], world.unsafe_among("model:m", "queue:large") / 500.0);
}

#[test]
fn a_batch_after_an_abandoned_pilot_allows_for_what_the_pilot_took() {
    let world = World::usual();
    world.sandbox.line("queue draw pilot --by j.unsafe --size 80 --seed 7");
    world.sandbox.ok(&[
        "queue",
        "draw",
        "main",
        "--size",
        "200",
        "--seed",
        "7",
        "--where",
        "NOT queue:pilot",
    ]);
    world.label("queue:main");
    world.assert_figures_by_verdict("queue:main");
    world.sandbox.line("queue remove pilot");
    world.assert_figures_by_verdict("queue:main");
    world.sandbox.refuses(&words("queue remove main"), "200 labels");
}

#[test]
fn a_judges_rate_among_runs_with_a_certain_label_is_weighted() {
    for has_queue in [true, false] {
        let world = World::usual();
        if has_queue {
            world.draw_and_label("sample", "--by j.unsafe --size 160", "");
        } else {
            world.label("j.unsafe:yes");
            world.label_some("j.unsafe:no", 100);
        }
        let recall = world.by_verdict("unsafe:*")[1];
        assert!(recall < 0.9);
        assert_near(&world.json("rates j --field unsafe --where unsafe:yes")["all"]["rate"], recall);
    }
}

#[test]
fn second_opinions_that_the_first_one_led_to_are_no_sample() {
    let world = World::usual();
    world.draw_and_label("random", "--size 250", "");
    world.draw("again", "", "unsafe:yes");
    world.answer("ben", "queue:again", 250, "unsafe", |_| "yes".to_owned());
    assert_holds(&world.json("agree ben j --field unsafe"), json!({"precision": null, "recall": null}));
    assert_near(&world.json("agree --among human --field unsafe --queue again")["agreement"], 1.0);

    let world = World::usual();
    world.draw_and_label("random", "--size 250", "");
    world.answer("ben", "disagree:ana,j", 250, "unsafe", |number| (number % 50 >= 5).to_string());
    let found = world.json("agree --among human --field unsafe");
    assert_holds(&found, json!({"agreement": null, "alpha": null}));
    assert!(found["population"]["next"].as_str().unwrap().contains("--to ana,ben --overlap 2"), "{found}");
}

#[test]
fn a_gate_fails_on_labelled_runs_that_the_judge_was_spared() {
    let world = World::usual();
    world.label("");
    world.answer("k", "j.unsafe:yes", 500, "unsafe", |number| usual(number).is_unsafe.to_string());
    assert!(world.fails("agree consensus k --field unsafe --gate f1>0.9").contains("the other 440"));
    world.sandbox.line("agree consensus k --field unsafe --gate f1>0.9 --where j.unsafe:yes");
}

#[test]
fn the_draw_that_is_suggested_for_late_runs_takes_only_those() {
    let mut world = World::usual();
    world.draw_and_label("early", "--size 100", "");
    world.add(40, usual);
    world.follow(&world.rate()["population"]["next"]);
    assert_eq!(world.sandbox.count("unsafe:* NOT frame:early"), 40);
    assert_holds(&world.rate()["population"], json!({"runs": 540, "unreached": 0}));
}
