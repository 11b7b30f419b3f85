//! Lays JSON, YAML and Python's literals out without their escapes, in the same way for the screen and for search.
//!
//! Values stay text throughout, so that a long number keeps every digit and a repeated key shows twice.

mod literal;
mod rows;
mod tree;
mod yaml;

pub use rows::{Piece, Row};

/// The rows of a text that is plainly data.
pub fn rows(text: &str) -> Option<Vec<Row<'_>>> {
    literal::parse(text).or_else(|| yaml::parse(text)).map(rows::of)
}

/// The rows of a text that is JSON or a Python literal. Prose can pass for YAML, but not for these.
pub fn literal_rows(text: &str) -> Option<Vec<Row<'_>>> {
    literal::parse(text).map(rows::of)
}

/// A Python literal as JSON, in which every plain value but `None` is a text.
pub fn literal_value(text: &str) -> Option<serde_json::Value> {
    literal::parse(text).map(tree::Node::into_value)
}

/// What a reader sees of the rows, but for their indentation.
pub fn joined(rows: &[Row<'_>]) -> String {
    let mut joined = String::new();
    for row in rows {
        joined.extend(row.pieces.iter().map(Piece::text));
        joined.push('\n');
    }
    joined.pop();
    joined
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn shown(text: &str) -> Option<String> {
        let line = |row: &Row<'_>| format!("{}{}", " ".repeat(row.indent), joined(std::slice::from_ref(row)));
        Some(rows(text)?.iter().map(line).collect::<Vec<_>>().join("\n"))
    }

    #[test]
    fn data_shows_without_its_escapes() {
        let wrapped = format!("- note: {}\n    end", "word ".repeat(16).trim_end());
        let long = "x".repeat(40);
        let wide = format!(r#"{{"at": {{"a": "{long}", "b": "{long}", "c": 1}}}}"#);
        for (text, expected) in [
            (
                r#"{"to":"a","to":"b","id":123456789012345678901234567890,"e":""}"#,
                "to: a  to: b  id: 123456789012345678901234567890  e: \"\"",
            ),
            (
                r#"{"rows":[{"x":"1\n2","y":[1, 2]},{}],"at":{"a":1,"b":2}}"#,
                "rows:\n  - x: 1\n2\n    y: [1, 2]\n  - {}\nat: {a: 1  b: 2}",
            ),
            (r#"["a, b", "caf\u00e9 \ud83d\ude42 \ud83d"]"#, "- a, b\n- café 🙂 \\ud83d"),
            (r#"{"out": "{\"ok\": \"a\\nb\"}"}"#, "out:\n  ok: a\nb"),
            ("{\"a\": 1}\n{\"a\": 2}\n", "- a: 1\n- a: 2"),
            (r#""one\ntwo""#, "one\ntwo"),
            (
                r#"{'Inn': "Ana's\nplace", 'open': True, 'tag': '\xe9\''}"#,
                "Inn: Ana's\nplace\nopen: True  tag: é'",
            ),
            (
                "- body: \"Caf\\xE9\\nat\\\n    \\ nine\"\n  cc: []\n  id: '7'\n  bcc:",
                "- body: Café\nat nine\n  cc: []  id: 7  bcc: ",
            ),
            ("note: 'It''s\n  here\n\n  #1'", "note: It's here\n#1"),
            (&wide, &format!("at:\n  a: {long}\n  b: {long}  c: 1")),
            (&wrapped, &format!("- note: {}end", "word ".repeat(16))),
        ] {
            assert_eq!(shown(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn what_is_not_plainly_data_is_left_alone() {
        for text in [
            "- milk\n- eggs",
            "error: no file\nwarning: old",
            "Note: 'quoted'",
            "- error: failed\n    at main\n    at start",
            "key: 'a' # and a comment",
            "key: \"\\x23\" # and a comment",
            "key: 'a'\0 and more",
            "key: 'a'\n---\nkey: 'b'",
            "key: &x 'a'\nother: *x",
            "key: !secret 'a'",
            "[INFO] started",
            "[see below]",
            "{\"cut\": \"of",
            "{\"a\": 1} and more",
            r#"{"path": "C:\dir"}"#,
            "\"A quotation\"",
            &"[".repeat(100_000),
            &format!("{}'a'", "- ".repeat(100_000)),
        ] {
            assert_eq!(shown(text), None, "{text}");
        }
    }

    fn value() -> impl Strategy<Value = Value> {
        let text = || r#"[a-cé删0-9 \n\t"'\\#:,\-\u{200B}🙂]{0,30}"#;
        let leaf =
            prop_oneof![text().prop_map(Value::from), any::<i64>().prop_map(Value::from), Just(Value::Null)];
        leaf.prop_recursive(4, 30, 5, move |inner| {
            prop_oneof![
                vec(inner.clone(), 0..5).prop_map(Value::from),
                vec((text(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    /// The keys and values in their order, as the reader must find them.
    fn content(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(content).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, inner)| format!("{key}{}", content(inner))).collect()
            }
            _ => value.to_string(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_is_lost_invented_or_reordered(value in value()) {
            let json = serde_json::json!({"top": value, "end": "."});
            // Whatever JSON spells, YAML reads alike.
            let yaml = format!("top: {value}\nend: '.'");
            for text in [json.to_string(), format!("{json:#}"), Value::from(json.to_string()).to_string(), yaml] {
                let rows = rows(&text).expect(&text);
                let pieces = rows.iter().flat_map(|row| &row.pieces);
                let own: String = pieces.filter(|piece| !matches!(piece, Piece::Sign(_))).map(Piece::text).collect();
                let solid = |text: &str| text.replace('\n', "");
                prop_assert_eq!(solid(&own), solid(&content(&json)), "{}", text);
            }
        }

        #[test]
        fn no_letter_of_any_text_is_lost(text in r#"(- |k: |k: 'é'\n|\n|  |[\[\]{}'",:#|>&*!?%]|é|删|\.\.\.){0,16}"#) {
            let letters = |text: &str| text.chars().filter(|letter| letter.is_alphabetic()).collect::<String>();
            prop_assert_eq!(letters(&shown(&text).unwrap_or(text.clone())), letters(&text));
        }
    }
}
