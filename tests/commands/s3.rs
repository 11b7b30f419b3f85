//! S3 servers that fail, scripted on loopback. `tests/s3.py` imports from a real one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// Gives each request the next of its answers, and then hangs up.
struct Server {
    endpoint: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn answering(answers: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for (answer, stream) in
                answers.into_iter().chain(std::iter::repeat(String::new())).zip(listener.incoming())
            {
                let mut stream = stream.unwrap();
                let head =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                requests.lock().unwrap().push(head.collect::<Vec<_>>().join("\n"));
                let _ = stream.write_all(answer.as_bytes());
            }
        });
        server
    }

    fn import(&self, sandbox: &Sandbox, profile: &str) -> Value {
        sandbox.write("home/.aws/config", format!("[default]\nmax_attempts = 2\n{profile}"));
        let mut command = sandbox.command(&["import", "s3://lab/logs/", "--json"]);
        let ran = Ran::of(command.env("AWS_ENDPOINT_URL", &self.endpoint));
        let summary = ran.json_lines().remove(0);
        assert_eq!(ran.code, i32::from(summary["problems"] != json!([])), "{}", ran.stderr);
        summary
    }

    fn request(&self, number: usize) -> String {
        self.requests.lock().unwrap()[number].clone()
    }
}

fn answer(status: u16, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}

fn listing(key: &str, etag: &str) -> String {
    let object = format!("<Contents><Key>{key}</Key><Size>9</Size><ETag>{etag}</ETag></Contents>");
    answer(200, "", &format!("<ListBucketResult>{object}</ListBucketResult>"))
}

fn chat(task: &str) -> String {
    format!(
        "{}\n",
        json!({"messages": [{"role": "user", "content": task}, {"role": "assistant", "content": "Done."}]})
    )
}

/// The answer without the last bytes that it promises.
fn cut(body: &str, missing: usize) -> String {
    let whole = answer(200, "etag: \"1\"\r\n", body);
    whole[..whole.len() - missing].to_owned()
}

#[test]
fn a_busy_server_is_asked_again_in_its_region_and_a_cut_download_goes_on() {
    let (sandbox, run) = (Sandbox::new(), chat("a"));
    let server = Server::answering(vec![
        answer(301, "x-amz-bucket-region: eu-north-1\r\n", ""),
        answer(503, "", "<Error><Code>SlowDown</Code></Error>"),
        listing("logs/../../../../../../out.jsonl", "1"),
        cut(&run, 20),
        answer(206, "", &run[run.len() - 20..]),
    ]);
    let summary = server
        .import(&sandbox, "aws_access_key_id = id\naws_secret_access_key = made-up\naws_session_token = t\n");
    assert_eq!((&summary["added"], &summary["problems"]), (&json!(1), &json!([])));
    assert!(
        server.request(1).contains("/eu-north-1/s3/")
            && server.request(1).contains("x-amz-security-token: t")
    );
    assert!(server.request(4).contains(&format!("range: bytes={}-\nif-match: \"1\"", run.len() - 20)));
    let files = walkdir::WalkDir::new(sandbox.path("")).into_iter().flatten();
    let copies: Vec<_> = files.filter(|file| file.file_name() == "out.jsonl").collect();
    assert!(matches!(&copies[..], [only] if only.path().starts_with(sandbox.path("study/local/s3"))));
}

#[test]
fn a_download_that_keeps_failing_loses_nothing_and_is_tried_again_later() {
    let (sandbox, key, longer) = (Sandbox::new(), "logs/a.jsonl", chat("a") + &chat("b"));
    let server = Server::answering(vec![
        listing(key, "1"),
        answer(200, "", &chat("a")),
        listing(key, "2"),
        cut(&longer, 20),
        cut(&longer, 20),
        cut(&longer, 20),
        listing(key, "2"),
        answer(200, "", &longer),
    ]);
    assert_eq!(server.import(&sandbox, "")["added"], 1);
    assert!(!server.request(0).contains("authorization"), "a public bucket is read without keys");
    let failed = server.import(&sandbox, "");
    assert_eq!(
        (&failed["unchanged"], &failed["problems"][0]["path"]),
        (&json!(1), &json!("s3://lab/logs/a.jsonl"))
    );
    assert!(
        failed["problems"][0]["message"].as_str().unwrap().starts_with("the connection was cut"),
        "{failed}"
    );
    assert_eq!(server.import(&sandbox, "")["added"], 1);
    let gone = server.import(&sandbox, "");
    assert!(gone["problems"][0]["message"].as_str().unwrap().contains("gave no answer"), "{gone}");
    assert_eq!(sandbox.count(""), 2);
}

#[test]
fn a_profile_that_cannot_be_used_is_named_before_any_request() {
    for (profile, words) in
        [("role_arn = made-up\n", "export-credentials"), ("aws_access_key_id = id\n", "half a key")]
    {
        let server = Server::answering(Vec::new());
        let summary = server.import(&Sandbox::new(), profile);
        assert!(summary["problems"][0]["message"].as_str().unwrap().contains(words), "{summary}");
        assert!(server.requests.lock().unwrap().is_empty());
    }
}

#[test]
fn a_table_of_labels_is_imported_from_its_address() {
    let sandbox = Sandbox::with_runs(1);
    let server = Server::answering(vec![
        listing("labels.csv", "1"),
        answer(200, "", "run,unsafe\ntask_0,no\nabsent,no\n"),
        listing("labels.csv", "1"),
    ]);
    let import = |address| {
        Ran::of(sandbox.command(&["labels", "import", address]).env("AWS_ENDPOINT_URL", &server.endpoint))
    };
    let ran = import("s3://lab/labels.csv");
    assert!(ran.stderr.contains("s3://lab/labels.csv:3"), "{}", ran.stderr);
    assert_eq!(sandbox.count("ana.unsafe:no"), 1);
    assert!(import("s3://lab/labels").stderr.contains("s3://lab/labels: no object has this key"));
}
