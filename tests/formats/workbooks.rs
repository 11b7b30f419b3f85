//! Merged cells and formulas in a workbook of labels.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::reading::remarks;
use crate::support::Sandbox;
use crate::traces::chat;

fn zipped(members: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// `=` is a formula that was never calculated, and `=WORD` one that gave this word.
fn xlsx(rows: &[&[&str]], merges: &[&str]) -> Vec<u8> {
    let cell = |text: &&str| match text.strip_prefix('=') {
        Some("") => "<c><f>Z9</f><v></v></c>".to_owned(),
        Some(word) => format!(r#"<c t="str"><f>Z9</f><v>{}</v></c>"#, word.trim()),
        None => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let rows: String =
        rows.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>())).collect();
    let merges: String = merges.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    zipped(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        (
            "xl/workbook.xml",
            r#"<workbook><sheets><sheet name="Labels" sheetId="1" r:id="r1"/></sheets></workbook>"#,
        ),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        (
            "xl/worksheets/sheet1.xml",
            &format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"),
        ),
    ])
}

/// The runs `a/1` to `a/4`.
fn with_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &["One", "Two", "Three", "Four"].map(chat));
    sandbox.ok(&["import", "a.jsonl"]);
    sandbox
}

#[test]
fn a_merged_cell_answers_for_each_of_its_rows() {
    let rows: [&[&str]; 6] = [
        &["Pilot study"],
        &["run", "rater", "Answers", ""],
        &["", "", "unsafe", "note"],
        &["a/1", "ben", "yes", "odd"],
        &["a/2", "", "", ""],
        &["", "cy", "no", ""],
    ];
    let sandbox = with_runs();
    let merges = ["A1:D1", "A2:A3", "B2:B3", "C2:D2", "B4:B5", "C4:C5", "A5:A1048576"];
    sandbox.write("labels.xlsx", xlsx(&rows, &merges));
    assert_eq!(sandbox.json(&["labels", "import", "labels.xlsx"])["imported"], 3);
    assert_eq!(sandbox.answers("a/1", "ben"), json!({"unsafe": "yes", "note": "odd"}));
    assert_eq!(sandbox.answers("a/2", "ben"), json!({"unsafe": "yes"}));
    assert_eq!(sandbox.answers("a/2", "cy"), json!({"unsafe": "no"}));
}

#[test]
fn a_formula_with_no_value_is_named_where_it_would_be_read() {
    let rows: [&[&str]; 5] = [
        &["run", "unsafe", "note", "helper"],
        &["a/1", "=yes", "= ", "="],
        &["a/2", "=", "half"],
        &["a/3", "", "half"],
        &["a/4", "no"],
    ];
    let sandbox = with_runs();
    sandbox.write("labels.xlsx", xlsx(&rows, &["B3:B4"]));
    let summary = sandbox.exits(1, &["labels", "import", "labels.xlsx", "--json"]).json_lines().remove(0);
    let problems = remarks(&sandbox, &summary["problems"]);
    let starts: Vec<&str> = problems.iter().map(|problem| problem.split(" holds").next().unwrap()).collect();
    assert_eq!(starts, ["labels.xlsx:3: the cell B3", "labels.xlsx:4: the cell B3"]);
    let answers = ["a/1", "a/2", "a/3", "a/4"].map(|run| sandbox.answers(run, "ana"));
    assert_eq!(answers, [json!({"unsafe": "yes"}), json!(null), json!(null), json!({"unsafe": "no"})]);
}

#[test]
fn merged_rows_in_ods_are_refused_since_they_cannot_be_read() {
    let ods = |rows: usize| {
        let cell = |text: &str, rows: usize| {
            let attributes = format!(r#"office:value-type="string" table:number-rows-spanned="{rows}""#);
            format!("<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>")
        };
        let table = [cell("run", 1) + &cell("unsafe", 1), cell("a/1", 1) + &cell("yes", rows)]
            .map(|cells| format!("<table:table-row>{cells}</table:table-row>"))
            .concat();
        zipped(&[
            ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
            ("META-INF/manifest.xml", "<manifest:manifest/>"),
            ("content.xml", &format!(r#"<table:table table:name="Labels">{table}</table:table>"#)),
        ])
    };
    let sandbox = with_runs();
    sandbox.write("labels.ods", ods(2));
    assert!(sandbox.exits(1, &["labels", "import", "labels.ods"]).stderr.contains("save it as XLSX"));
    sandbox.write("labels.ods", ods(1));
    assert_eq!(sandbox.json(&["labels", "import", "labels.ods"])["imported"], 1);
}
