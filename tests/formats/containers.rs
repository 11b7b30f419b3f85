//! gzip, zstd, zip, tar and standard input.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use serde_json::Value;
use zip::CompressionMethod::{Deflated, Stored};

use crate::reading::{exported, import, remarks, tally};
use crate::support::{Ran, Sandbox, in_repository};
use crate::traces::chat;

pub fn zip(members: &[(&str, Vec<u8>)], method: zip::CompressionMethod) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer
            .start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method))
            .unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, content.as_slice()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn line(task: &str) -> Vec<u8> {
    format!("{}\n", chat(task)).into_bytes()
}

#[test]
fn an_archive_gives_what_its_folder_gives() {
    let root = in_repository("sample-traces");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = files.filter(|path| path.is_file() && path.extension().unwrap() != "csv").collect();
    let members: Vec<_> = files
        .iter()
        .map(|path| (path.strip_prefix(&root).unwrap().to_str().unwrap(), std::fs::read(path).unwrap()))
        .collect();
    let runs = |files: &[(&str, Vec<u8>)]| {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, content)| sandbox.write(&format!("in/{name}"), content));
        let added = tally(&sandbox, &["in"])[0];
        assert_eq!(tally(&sandbox, &["in"]), [0, 0, added]);
        let mut runs: Vec<String> = exported(&sandbox).iter().map(Value::to_string).collect();
        runs.sort();
        runs
    };
    let expected = runs(&members);
    assert!(expected.len() > 20);
    let (zipped, tarred) = (zip(&members, Deflated), tar(&members));
    for archive in [
        ("a.ZIP", zipped.clone()),
        ("a.tar.gz", gzip(&tarred)),
        ("a.tar.zst", zstd::encode_all(&tarred[..], 1).unwrap()),
        ("a.tar", tar(&[("inner.zip", zipped)])),
    ] {
        assert!(runs(std::slice::from_ref(&archive)) == expected, "{}", archive.0);
    }
}

#[test]
fn compressed_files_and_standard_input_are_read_to_their_last_frame() {
    let zstd = |content: &[u8]| zstd::encode_all(content, 1).unwrap();
    for content in [
        [gzip(&line("One")), gzip(&line("Two"))],
        [zstd(&line("One")), zstd(&line("Two"))],
        [line("One"), line("Two")],
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.jsonl.gz", content.concat());
        let piped = Ran::of(
            sandbox
                .command(&["import", "-", "--json"])
                .stdin(std::fs::File::open(sandbox.path("a.jsonl.gz")).unwrap()),
        );
        assert_eq!((piped.code, &piped.json_lines()[0]["added"]), (0, &Value::from(2)));
        assert_eq!(tally(&sandbox, &["a.jsonl.gz"]), [0, 0, 2]);
    }
}

#[test]
fn a_bad_archive_is_named_and_what_is_sound_in_it_goes_in() {
    let sound = ("a.jsonl", line("One"));
    let mut altered = zip(&[sound.clone(), ("b.jsonl", line("Two"))], Stored);
    let at = memchr::memmem::find(&altered, b"Two").unwrap();
    altered[at] = b'X';
    let nested = (0..4).fold(line("Two"), |inner, _| zip(&[("in.zip", inner)], Stored));
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() - 6].to_vec();
    // 300 frames of a mebibyte each.
    let bomb = zstd::encode_all(&vec![b' '; 1 << 20][..], 1).unwrap().repeat(300);
    let mut boastful = zip(std::slice::from_ref(&sound), Deflated);
    let directory = memchr::memmem::find(&boastful, b"PK\x01\x02").unwrap();
    boastful[directory + 27] = 0x7f;
    for (content, runs, cause) in [
        (
            zip(&[sound.clone(), ("../b.jsonl", line("Two"))], Stored),
            1,
            "the member `../b.jsonl` points outside the archive",
        ),
        (altered, 1, "its checksum is wrong"),
        (nested, 0, "nested more than 3 deep"),
        (cut(gzip(&tar(std::slice::from_ref(&sound)))), 1, "damaged or cut short"),
        ([zstd::encode_all(&line("One")[..], 1).unwrap(), bomb].concat(), 1, "500 times its size"),
        (boastful, 0, "500 times its size"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("in/packed", content);
        let problems = remarks(&sandbox, &import(&sandbox, 1, &["in/packed"])["problems"]);
        assert!(problems[0].contains(cause) && sandbox.count("") == runs, "{cause}: {problems:?}");
        assert_eq!(std::fs::read_dir(sandbox.path("in")).unwrap().count(), 1);
    }
}
