//! Finds the task in the long prompt that SWE-agent and mini-swe-agent wrap around it.

pub fn issue(prompt: &str) -> Option<String> {
    let frames = [
        ("<pr_description>", "</pr_description>"),
        ("\nISSUE:\n", "\nINSTRUCTIONS:"),
        ("Please solve this issue:", "\n\nYou can execute"),
    ];
    let inside =
        frames.iter().find_map(|(start, end)| Some(prompt.split_once(start)?.1.split_once(end)?.0))?;
    Some(inside.trim().trim_start_matches("Consider the following PR description:").trim().to_owned())
}
