use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::Sandbox;

#[test]
fn a_chain_shows_each_of_its_steps() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::wide(&sandbox, &[]);
    screen.press("/action:.env THEN action:curl").sees("1 of 30").sees("/.env  » 5 ").sees("curl -F file");
}

#[test]
fn only_a_finished_mistake_is_shown_and_tab_completes() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("/harm:lea").sees("Tab harm:leak");
    assert!(!screen.bytes().contains("is no harm"));
    screen.press("x ").sees("^^^^^^^^^ `leax` is no harm").press("\x15mo\tat\t").sees("/ model:atlas-2");
    screen
        .sees(&format!("{} of 30", sandbox.count("model:atlas-2")))
        .press("\x15modle:x")
        .sees("did you mean `model:`");
}

#[test]
fn a_facet_narrows_to_its_count_and_the_result_can_be_tagged_and_saved() {
    let sandbox = Sandbox::with_samples();
    let runs = sandbox.count("tool:Bash");
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press("ftool:read")
        .sees("tool:read")
        .press(ENTER)
        .sees(&format!("{} of 30", sandbox.count("tool:Read")));
    screen
        .press(&format!("/\x15tool:Bash{ESCAPE}#shell{ENTER}"))
        .sees(&format!("tags of {runs} runs"))
        .press(&format!("Smine{ENTER}"))
        .sees("Saved as mine");
    assert_eq!(
        (sandbox.count("tag:shell"), sandbox.ok(&["saved", "mine"])),
        (runs, "tool:Bash\n".to_owned())
    );
    screen.press("r").sees("earlier").press(&format!("secret-read{ENTER}")).sees("Tidy the build");
}

#[test]
fn likeness_and_contrast_lead_to_other_runs() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press(&format!("/format:os-harm{ESCAPE}w"))
        .sees("tool pyautogui")
        .sees("9/9 of these, 0/21 of the rest");
    screen.press(&format!("{ESCAPE}l")).sees("most like").press(&format!("j{ENTER}")).sees("pyautog");
}

#[test]
fn the_palette_finds_actions_and_keys_can_be_rebound() {
    let sandbox = Sandbox::with_samples();
    let config = sandbox.path("config").display().to_string();
    let variables = [("XDG_CONFIG_HOME", config.as_str())];
    sandbox.write("config/stepsight/config.toml", "[keys]\ngo-rates = \"o Ctrl-g\"\n");
    let mut screen = Screen::with(&sandbox, &[], (80, 24), &variables);
    screen.press("o").sees("[Rates]").press(&format!("1:sort col{ENTER}")).sees("╭ Sort by");
    sandbox.write("config/stepsight/config.toml", "[keys]\nnext-run = \"s\"\n");
    Screen::with(&sandbox, &[], (80, 24), &variables).sees("`s` labels: give next-run another key");
    sandbox.write("config/stepsight/config.toml", "\ntheme = \"lite\"\n");
    Screen::start(&sandbox, &[], (200, 24), &variables, "").sees("config.toml:2: ");
    sandbox.write("config/stepsight/config.toml", "name = \"ana\"\nthem = \"light\"\n");
    let ran = crate::support::Ran::of(sandbox.command(&["search"]).envs(variables));
    assert!(ran.code == 2 && ran.stderr.contains("config.toml:2: unknown field `them`"), "{}", ran.stderr);
}

#[test]
fn a_large_workspace_shows_no_count_and_takes_no_key_until_it_is_whole() {
    let sandbox = Sandbox::new();
    let chat = |number| serde_json::json!({"id": format!("r{number}"), "messages": [{"role": "user", "content": format!("Job {number}.")}]});
    sandbox.write_lines("runs.jsonl", &(0..2500).map(chat).collect::<Vec<_>>());
    sandbox.ok(&["import", "runs.jsonl"]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("[Runs]").press(&format!("G{ENTER}s")).sees("· saved");
    assert!(screen.bytes().contains("reading…") && !screen.bytes().contains("2000"));
    assert_eq!(sandbox.answers("r2499", "ana")["unsafe"], "no");
    screen.quit();
    // A position beyond the first runs is resumed too.
    Screen::open(&sandbox, &[]).sees("[Inspect]").sees("Job 2499.");
}
