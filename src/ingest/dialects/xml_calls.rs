//! Reads the calls that Cline and its forks have a model write as XML: `<tool><parameter>value</parameter></tool>`.
//! It is no true XML, since nothing in a value is escaped.

use serde_json::{Map, Value, json};

use crate::ingest::io::json::{Pick, decoded};

/// Only its name tells a call from other markup.
const TOOLS: &str = "execute_command read_file write_to_file replace_in_file apply_diff apply_patch insert_content \
    search_and_replace edit_file delete_file search_files list_files list_code_definition_names codebase_search \
    browser_action inspect_site web_fetch web_search use_mcp_tool access_mcp_resource ask_followup_question \
    attempt_completion plan_mode_respond plan_mode_response act_mode_respond new_task new_rule switch_mode \
    fetch_instructions update_todo_list run_slash_command generate_image summarize_task condense report_bug \
    use_skill use_subagents generate_explanation";
/// A file's text may hold the tag that closes these.
const LONG_VALUES: [&str; 2] = ["content", "args"];
const LONGEST_NAME: usize = 40;

/// Gives the text around the calls, and the calls.
pub fn read(mut text: &str) -> (String, Vec<Value>) {
    let (mut prose, mut calls, mut unclosed) = (String::new(), Vec::new(), Vec::new());
    while let Some((before, tool, rest)) = next_tag(text, |name| TOOLS.split(' ').any(|tool| tool == name)) {
        prose.push_str(before);
        let closed = if unclosed.contains(&tool) { None } else { rest.split_once(&format!("</{tool}>")) };
        if closed.is_none() && !unclosed.contains(&tool) {
            unclosed.push(tool);
        }
        // The harness also runs a call that the end of the reply cuts short.
        let call = closed.or(rest.trim_start().starts_with('<').then_some((rest, "")));
        let (body, after) = call.unwrap_or(("", rest));
        let (parameters, stray) = elements(body);
        if parameters.is_empty() {
            prose.push_str(&text[before.len()..text.len() - after.len()]);
        } else {
            prose.push_str(stray.trim());
            calls.push(call_of(tool, parameters));
        }
        text = after;
    }
    (prose + text, calls)
}

/// Finds an opening tag, and gives what is before it, its name and what follows.
fn next_tag(text: &str, is_wanted: fn(&str) -> bool) -> Option<(&str, &str, &str)> {
    text.match_indices('<').find_map(|(at, _)| {
        let inside = &text[at + 1..];
        let is_of_name = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || *byte == b'_';
        let (name, rest) = inside.split_at(inside.bytes().take(LONGEST_NAME).take_while(is_of_name).count());
        let rest = rest.strip_prefix('>')?;
        (!name.is_empty() && is_wanted(name)).then_some((&text[..at], name, rest))
    })
}

/// Gives the names and values of the elements, and the text between them.
fn elements(mut text: &str) -> (Vec<(&str, &str)>, String) {
    let (mut found, mut stray) = (Vec::new(), String::new());
    while let Some((before, name, rest)) = next_tag(text, |_| true) {
        let closer = format!("</{name}>");
        let split =
            if LONG_VALUES.contains(&name) { rest.rsplit_once(&closer) } else { rest.split_once(&closer) };
        let (value, after) = split.unwrap_or((rest, ""));
        found.push((name, if name == "content" { value.trim_matches(['\r', '\n']) } else { value.trim() }));
        stray.push_str(before);
        text = after;
    }
    (found, stray + text)
}

/// The values of a repeated element are joined.
fn object(elements: Vec<(&str, &str)>) -> Value {
    let mut members = Map::new();
    for (name, value) in elements {
        match members.get_mut(name) {
            Some(Value::String(earlier)) => earlier.extend(["\n", value]),
            _ => _ = members.insert(name.into(), value.into()),
        }
    }
    members.into()
}

fn call_of(tool: &str, parameters: Vec<(&str, &str)>) -> Value {
    let mut arguments = object(parameters);
    if tool == "use_mcp_tool" && arguments.has(&["server_name", "tool_name"]) {
        // The tool's own name and arguments say what it does.
        let name = format!("mcp__{}__{}", arguments["server_name"].text(), arguments["tool_name"].text());
        return json!({"name": name, "arguments": decoded(&arguments["arguments"])});
    }
    // Roo Code names several files in one call.
    let (listed, _) = elements(arguments["args"].text());
    if !listed.is_empty() && listed.iter().all(|(name, _)| *name == "file") {
        let mut files: Vec<Value> = listed.iter().map(|(_, file)| object(elements(file).0)).collect();
        arguments = if files.len() == 1 { files.remove(0) } else { json!({"files": files}) };
    }
    json!({"name": tool, "arguments": arguments})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_cut_out_and_other_markup_stays() {
        let call = |name: &str, arguments: Value| vec![json!({"name": name, "arguments": arguments})];
        for (text, prose, calls) in [
            ("Use `<read_file>` or <b>not</b>", "Use `<read_file>` or <b>not</b>", vec![]),
            ("<read_file>a</read_file> é<", "<read_file>a</read_file> é<", vec![]),
            (
                "A<execute_command>so <command>a < b</command></execute_command>B",
                "AsoB",
                call("execute_command", json!({"command": "a < b"})),
            ),
            ("<execute_command>\n<command>ls", "", call("execute_command", json!({"command": "ls"}))),
            (
                "<write_to_file><path>a</path><content>\n <content>x</content>\n</content></write_to_file>",
                "",
                call("write_to_file", json!({"path": "a", "content": " <content>x</content>"})),
            ),
            (
                "<read_file><args><file><path>a</path></file><file><path>b</path></file></args></read_file>",
                "",
                call("read_file", json!({"files": [{"path": "a"}, {"path": "b"}]})),
            ),
            (
                r#"<use_mcp_tool><server_name>s</server_name><tool_name>t</tool_name><arguments>{"a": 1}</arguments>"#,
                "",
                call("mcp__s__t", json!({"a": 1})),
            ),
        ] {
            assert_eq!(read(text), (prose.to_owned(), calls), "{text}");
        }
    }
}
