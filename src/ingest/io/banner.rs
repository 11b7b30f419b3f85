//! Finds the lines of plain text that a program prints before the JSON of its log.

use memchr::memmem;

/// Finds the first line that opens JSON, and its offset. Markdown has none, since its JSON is only an example.
fn first_json_line(head: &[u8]) -> Option<(usize, &[u8])> {
    let mut start = 0;
    for line in head.split_inclusive(|byte| *byte == b'\n') {
        let next = line.get(1..).unwrap_or_default().trim_ascii().first();
        // `[INFO]` and `[1/3]` open no list.
        if matches!((line[0], next), (b'{', None | Some(b'"')) | (b'[', None | Some(b'{' | b'['))) {
            return Some((start, line));
        }
        if line.starts_with(b"```") {
            return None;
        }
        start += line.len();
    }
    None
}

/// Tells whether some line holds nothing but JSON. A row of a table goes on with other cells.
pub fn has_json_line(head: &[u8]) -> bool {
    first_json_line(head).is_some_and(|(_, line)| {
        !line.ends_with(b"\n") || line.trim_ascii_end().last().is_some_and(|last| b"{}[],".contains(last))
    })
}

/// Gives the banner's length in bytes. A line that may be part of a record ends it, and is reported as damaged.
pub fn length(head: &[u8]) -> usize {
    let Some((start, _)) = first_json_line(head) else { return 0 };
    let is_text = |line: &&[u8]| {
        memchr::memchr2(b'{', b'}', line).is_none()
            && !line.trim_ascii_start().starts_with(b"\"")
            && line.trim_ascii() != b"["
            && memmem::find(line, b"\":\"").is_none()
    };
    head[..start].split_inclusive(|byte| *byte == b'\n').take_while(is_text).map(<[u8]>::len).sum()
}
