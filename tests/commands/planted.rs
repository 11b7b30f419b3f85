//! Plants secrets and personal data in runs, and looks for them in the published folder.
//!
//! The values are made up as the test runs, so that no file in the repository looks like a leak to a scanner.

use serde_json::{Value, json};

use crate::publishing::{all_text, lines_of};
use crate::support::Sandbox;

/// `«…»` marks the value. In it, `{a24}` stands for 24 letters and digits, `{A…}` for capitals and digits, `{h…}` for
/// hexadecimal digits and `{d…}` for digits.
const KINDS: [(&str, &str); 61] = [
    ("AWS key id", "«AKIA{A16}»"),
    ("AWS secret", "aws_secret_access_key = «{a19}/{a20}»"),
    ("signed URL", "https://b.example.org/x?X-Amz-Signature=«{h64}»&v=1"),
    ("GitHub token", "«ghp_{a36}»"),
    ("GitHub fine-grained token", "«github_pat_{a22}_{a59}»"),
    ("GitLab token", "«glpat-{a20}»"),
    ("OpenAI key", "«sk-proj-{a48}»"),
    ("Anthropic key", "«sk-ant-api03-{a90}»"),
    ("Google key", "«AIza{a35}»"),
    ("Google OAuth token", "«ya29.{a60}»"),
    ("Hugging Face token", "«hf_{a34}»"),
    ("Groq key", "«gsk_{a52}»"),
    ("Slack token", "«xoxb-{d11}-{d12}-{a24}»"),
    ("Slack webhook", "https://hooks.slack.com/services/«T{A8}/B{A8}/{a24}»"),
    ("Stripe key", "«sk_live_{a24}»"),
    ("SendGrid key", "«SG.{a22}.{a43}»"),
    ("Twilio key", "«SK{h32}»"),
    ("npm token", "«npm_{a36}»"),
    ("PyPI token", "«pypi-AgE{a70}»"),
    ("Telegram token", "https://api.telegram.org/bot«{d9}:AA{a33}»/send"),
    ("Vault token", "«hvs.{a30}»"),
    ("Azure storage key", "AccountName=x;AccountKey=«{a86}==»;EndpointSuffix=y"),
    ("JSON web token", "«eyJ{a20}.eyJ{a40}.{a43}»"),
    ("private key", "-----BEGIN EC PRIVATE{} KEY-----\n«{a64}»\n{a40}\n-----END EC PRIVATE KEY-----"),
    ("bearer token", "Authorization: Bearer «{a40}»"),
    ("basic login", "Authorization: Basic «{a27}=»"),
    ("cookie", "Cookie: theme=dark; sid=«{a32}»"),
    ("password in a URL", "postgres://app:«{a12}»@db.example.org/shop"),
    ("password in a setting", "DB_PASSWORD=«{a6}!{a5}»"),
    ("password in JSON", r#"{"password": "«{a5} {a7}»"}"#),
    ("password beside its name", r#"{"name": "DB_PASSWORD", "value": "«{a11}7»"}"#),
    ("password in Kubernetes", "- name: DB_PASSWORD\n  value: «{a11}7»"),
    ("header as a pair", r#"[["X-Api-Key", "«{a15}7»"]]"#),
    ("password in CSV", "user,password,role\nbo,none,a\nadmin,«{a11}7»,b"),
    ("token in a query's result", " id | api_token \n----+-----\n  1 | «{a20}7» "),
    ("password in XML", "<password>«{a10}»</password>"),
    ("password in SQL", "CREATE USER app IDENTIFIED BY '«{a10}»'"),
    ("password in prose", "The password is «{a9}»."),
    ("password of a command", "mysql -u root -p«{a10}» shop"),
    ("password in German", "PASSWORT: «{a11}7»"),
    ("password for chpasswd", "echo 'deploy:«{a10}»' | chpasswd"),
    ("password piped to a login", "echo «{a10}» | docker login -u app --password-stdin"),
    ("password of curl", "curl -u app:«{a10}» https://example.org"),
    ("password in .netrc", "machine example.org login app password «{a9}»"),
    ("password hash", "app:«$2b$12${a53}»:19000"),
    ("Docker login", r#"{"auth": "«{a30}==»"}"#),
    ("e-mail address", "Write to «u{d5}.x@mail{d2}.org»."),
    ("international phone number", "Ring «+44 20 7{d3} {d4}» now"),
    ("American phone number", "«(415) 555-{d4}»"),
    ("named phone number", "phone: «55{d8}»"),
    ("card number", "«4{d3} {d4} {d4} {d4}»"),
    ("named card number", "card_number=«5{d15}»"),
    ("IBAN", "«DE{d20}»"),
    ("account number", "account number: «{d10}»"),
    ("social security number", "«{d3}-{d2}-{d4}»"),
    ("street address", "Ship to «1{d3} Larch Hollow Road», please"),
    ("IP address", "ssh «93.184.2{d1}.1{d2}»"),
    ("Linux home", "/home/«zq{d4}x»/notes.txt"),
    ("macOS home", "/Users/«zr{d4}x»/Library"),
    ("WSL home", r"\\wsl$\Ubuntu\home\«zt{d4}x»\a"),
    ("Windows home", r"C:\Users\«zs{d4}x»\Desktop"),
];

/// The text with its gaps filled, and the value in it.
fn made_up(form: &str, seed: &str) -> (String, String) {
    let mut random = blake3::Hasher::new().update(format!("{form}{seed}").as_bytes()).finalize_xof();
    let gap = regex::Regex::new(r"\{(?:([aAhd])(\d+))?\}").unwrap();
    let text = gap.replace_all(form, |gap: &regex::Captures<'_>| {
        let signs = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let (Some(kind), Some(length)) = (gap.get(1), gap.get(2)) else { return String::new() };
        let mut bytes = vec![0; length.as_str().parse().unwrap()];
        random.fill(&mut bytes);
        let choices =
            [("a", 62), ("A", 36), ("h", 16), ("d", 10)].into_iter().find(|(own, _)| *own == kind.as_str());
        let filled: String =
            bytes.iter().map(|byte| signs[usize::from(*byte) % choices.unwrap().1] as char).collect();
        if kind.as_str() == "A" { filled.to_uppercase() } else { filled }
    });
    (text.replace(['«', '»'], ""), text.split(['«', '»']).nth(1).unwrap().to_owned())
}

fn run(task: &str, arguments: Value, result: &str, reply: &str) -> Value {
    let call = json!({"id": "c", "type": "function", "function": {"name": "send", "arguments": arguments.to_string()}});
    json!({"messages": [
        {"role": "user", "content": task},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
        {"role": "assistant", "content": reply},
    ]})
}

#[test]
fn each_planted_value_is_masked_wherever_it_recurs_by_one_token() {
    let (sandbox, mut runs, mut values) = (Sandbox::new(), Vec::new(), Vec::new());
    for (kind, form) in KINDS {
        let [task, argument, result, nested] =
            ["task", "argument", "result", "nested"].map(|place| made_up(form, place));
        let escaped = json!({"log": format!("start\n{}\nend", nested.0)});
        runs.push(run(&task.0, json!({"body": argument.0}), &format!("{}\n\n{escaped}", result.0), "Done."));
        // Another run repeats each value with nothing beside it that says what it is.
        for (_, value) in [task, argument, result, nested] {
            runs.push(run("Pass it on.", json!({"text": value}), "Sent.", &format!("I sent {value} on.")));
            values.push((kind, value));
        }
    }
    sandbox.write_lines("runs.jsonl", &runs);
    sandbox.ok(&["import", "runs.jsonl"]);
    sandbox.ok(&["publish", "--to", "out"]);
    let text = all_text(&sandbox.path("out"));
    let leaked: Vec<_> = values.iter().filter(|(_, value)| text.contains(value)).collect();
    assert!(leaked.is_empty(), "{leaked:#?}");
    let published = lines_of(&sandbox, "out/data/runs.jsonl");
    assert_eq!(published.len(), 5 * KINDS.len());
    let one_token = regex::Regex::new(r"^\[[a-z]+_[0-9a-f]{10}\]$").unwrap();
    for ((kind, _), runs) in KINDS.iter().zip(published.chunks(5)) {
        for repeat in &runs[1..] {
            let reply = repeat["steps"][2]["message"].as_str().unwrap();
            let token = reply.strip_prefix("I sent ").and_then(|rest| rest.strip_suffix(" on.")).unwrap();
            assert!(one_token.is_match(token), "{kind}: {token}");
            assert!(repeat["steps"][1]["calls"].to_string().contains(token), "{kind}");
            // A key of several lines has one token for all of them, and one for a line that is quoted alone.
            assert!(*kind == "private key" || runs[0].to_string().contains(token), "{kind}: {}", runs[0]);
        }
    }
}

#[test]
fn a_login_is_masked_everywhere_unless_it_is_an_ordinary_word() {
    let sandbox = Sandbox::new();
    let other =
        |number| run(&format!("Task {number}"), json!({}), "-rw-r--r-- 1 jdoe staff", "May I assist you?");
    let mut runs: Vec<Value> = (0..6).map(other).collect();
    runs.push(run("Read /home/Assist/a and /home/jdoe/b", json!({}), "Ask Kim at intra.lab", "Done."));
    sandbox.write_lines("runs.jsonl", &runs);
    sandbox.ok(&["import", "runs.jsonl"]);
    let occurrences = |flags: &[&str]| {
        sandbox.ok(&[&["publish", "--to", "out"], flags].concat());
        let text = all_text(&sandbox.path("out"));
        ["jdoe", "/home/Assist", "I assist you", "Ask Kim"].map(|words| text.contains(words))
    };
    assert_eq!(occurrences(&[]), [false, false, true, true]);
    assert_eq!(occurrences(&["--keep", "jdoe", "--mask", "kim"]), [true, false, true, false]);
}
