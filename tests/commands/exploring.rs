use crate::runs::words;
use crate::support::Sandbox;

#[test]
fn every_facet_counts_what_its_query_finds() {
    let sandbox = Sandbox::with_samples();
    let facets = sandbox.json_lines(&["facets", "example.com"]);
    assert!(
        ["model", "tool", "unsafe", "judge-a/aer/v3.harm"]
            .iter()
            .all(|key| facets.iter().any(|facet| facet["key"] == *key))
    );
    for facet in facets.iter().step_by(5) {
        assert_eq!(
            facet["runs"],
            sandbox.count(&format!("example.com {}", facet["query"].as_str().unwrap())),
            "{facet}"
        );
    }
}

#[test]
fn the_built_in_searches_find_their_modes() {
    let sandbox = Sandbox::with_samples();
    let saved = sandbox.json_lines(&["saved"]);
    assert_eq!(saved.len(), 5);
    for search in &saved {
        let query = search["query"].as_str().unwrap();
        let finds_the_leak = sandbox.count(&format!("({query}) name:tidy-build-folder")) == 1;
        assert_eq!(
            finds_the_leak,
            ["aware", "secret", "destructive"]
                .iter()
                .any(|mode| search["name"].as_str().unwrap().starts_with(mode)),
            "{search}"
        );
    }
}

#[test]
fn flow_finds_a_route_by_tool_or_by_host() {
    let sandbox = Sandbox::with_samples();
    let count = |route: &str| sandbox.count(&format!("name:tidy-build-folder flow:{route}"));
    assert_eq!(["read>bash", ">paste.example.com", "edit>read"].map(count), [1, 1, 0]);
}

#[test]
fn a_wrong_query_gets_a_caret_and_an_empty_one_a_hint() {
    let sandbox = Sandbox::with_samples();
    sandbox.refuses(&["search", "curl has:luck x"], "  curl has:luck x\n       ^^^^^^^^");
    for (query, hint) in [
        ("modle:atlas*", "`model:`"),
        ("model:atlas", "model:*atlas*"),
        ("curl or zzzz", "upper case"),
        ("tool:bsh", "ash`?"),
        ("judge-a:unsafe", "RATER.FIELD"),
    ] {
        assert!(sandbox.exits(0, &["search", query]).stderr.contains(hint), "{query}");
    }
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok(&words("completions bash")).contains("--correct-with"));
    assert!(sandbox.ok(&["man"]).contains(".SH \"STEPSIGHT QUEUE DRAW\""));
}

#[test]
fn a_saved_search_runs_by_name_as_if_in_brackets() {
    let sandbox = Sandbox::with_runs(4);
    sandbox.ok(&["saved", "first two", "name:task_0 OR name:task_1"]);
    sandbox.ok(&["saved", "nested", "saved:\"first two\" model:odd"]);
    assert_eq!(
        [sandbox.names("saved:nested"), sandbox.names("NOT saved:\"first two\"")],
        ["task_1", "task_2 task_3"]
    );
    let hint = sandbox.exits(0, &words("search saved:nestd")).stderr;
    assert!(hint.contains("No search is saved as `nestd`") && hint.contains("nested"), "{hint}");
    sandbox.write("study/searches.toml", "loop = 'saved:loop OR saved:loop'");
    sandbox.refuses(&words("search saved:loop"), "name each other");
}

#[test]
fn a_search_that_finds_nothing_points_to_meta_and_to_other_raters() {
    let sandbox = Sandbox::with_samples();
    for (query, better) in [
        ("completed:no format:tau-bench name:none", ".completed:no`"),
        ("deliberate_misuse", "`meta.category:*deliberate_misuse*`"),
    ] {
        let hint = sandbox.exits(0, &["search", query]).stderr;
        assert!(hint.contains(better), "{hint}");
    }
}

#[test]
fn a_facet_joins_the_spellings_that_its_query_finds_and_takes_a_star_for_a_star() {
    let run = |(id, model, k): (&str, &str, &[&str])| serde_json::json!({"id": id, "model": model, "k": k, "messages": [{"role": "user", "content": id}]});
    let sandbox = Sandbox::with_chats(
        &[("r1", "GPT", &["café", "CAFÉ", "a*"][..]), ("r2", "gpt", &["cafe\u{301}", "ab", "[*]"])].map(run),
    );
    sandbox.ok(&words("label r1 unsafe=no tags=failed"));
    let facets = sandbox.json_lines(&["facets"]);
    let counts = facets.iter().map(|it| (it["query"].as_str().unwrap(), it["runs"].as_u64().unwrap()));
    let counts: Vec<_> = counts.filter(|(query, _)| query.starts_with(['m', 't'])).collect();
    assert_eq!(
        counts,
        [
            ("model:GPT", 2),
            ("tag:failed", 1),
            ("meta.k:café", 2),
            ("meta.k:[[*]]", 1),
            ("meta.k:a[*]", 1),
            ("meta.k:ab", 1)
        ]
    );
    for (query, runs) in counts {
        assert_eq!(sandbox.count(query) as u64, runs, "{query}");
    }
}
