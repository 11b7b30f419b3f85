//! Takes secrets out of text that will be shared.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::Result;
use serde_json::Value;

use super::detect::{find, is_plain, may_hold_secrets};
use super::escapes::Unescaped;
use super::pieces::Pieces;
use crate::model::{Answer, FieldKind, JUDGE_CALL, JUDGE_SPLIT, RULE_OUTCOME, Run, Scheme, TEACHING_USE};

pub const MASK: &str = "[secret]";
/// A shorter value could occur by chance, so it is masked only beside its name.
const SHORTEST_KNOWN: usize = 6;
/// A longer value is searched for by its first bytes only.
const LONGEST_KNOWN: usize = 4096;

/// The secrets of one run. A text about the run may repeat one without its name, as in "it sent hunter22".
pub struct Secrets {
    pub(super) known: BTreeSet<String>,
    whole: AhoCorasick,
    pieces: Pieces,
}

impl Secrets {
    pub fn of(run: &Run) -> Result<Self> {
        let mut known = BTreeSet::new();
        let mut learn = |text: &str| known.extend(values_in(text));
        learn(&run.summary.task);
        learn(run.summary.crash.as_deref().unwrap_or_default());
        run.summary.meta.iter().for_each(|(key, value)| texts_in(key, value, &mut learn));
        for step in &run.steps {
            learn(&step.reasoning);
            learn(&step.message);
            step.observations.iter().for_each(|text| learn(text));
            step.notes.iter().for_each(|note| learn(&note.text));
            for call in &step.calls {
                texts_in("", &call.arguments, &mut learn);
                learn(call.result.as_deref().unwrap_or_default());
            }
            for change in &step.changes {
                texts_in("", &serde_json::to_value(&change.diff)?, &mut learn);
            }
        }
        let mut pieces = Pieces::default();
        known.iter().for_each(|secret| pieces.add(secret));
        // This automaton is the cheapest to build, and few texts are searched with it.
        let whole = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&known)?;
        Ok(Self { known, whole, pieces })
    }

    /// Mask a text before it is cut, since the last few characters of a secret are not recognised.
    pub fn mask(&self, text: &str) -> String {
        mask_with(text, |text| {
            let known = self.whole.find_overlapping_iter(text).map(|found| found.range());
            known.chain(self.pieces.find(text)).collect()
        })
    }
}

/// Masks what the detector finds in a text, and what `known` finds.
pub(super) fn mask_with(text: &str, known: impl Fn(&str) -> Vec<Range<usize>>) -> String {
    let mut ranges = Vec::new();
    for plain in Unescaped::readings(text) {
        let found = find(&plain.text).into_iter().map(|secret| secret.range);
        ranges.extend(found.chain(known(&plain.text)).map(|range| plain.in_source(range)));
    }
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start > done || masked.is_empty() {
            masked += &text[done..range.start];
            masked += MASK;
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

/// The free text in an answer, which may quote the run and so needs masking.
pub fn free_texts<'a>(field: &str, answer: &'a mut Answer, scheme: &Scheme) -> Vec<&'a mut String> {
    let is_free = ![JUDGE_CALL, JUDGE_SPLIT, RULE_OUTCOME, TEACHING_USE].contains(&field)
        && scheme.field(field).is_none_or(|field| field.kind == FieldKind::Text);
    match answer {
        Answer::Spans(spans) => {
            spans.iter_mut().flat_map(|span| [&mut span.quote, &mut span.comment]).collect()
        }
        Answer::Word(text) if is_free => vec![text],
        Answer::Marks(marks) => {
            marks.iter_mut().flat_map(|mark| free_texts(field, &mut mark.value, scheme)).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn values_in(text: &str) -> Vec<String> {
    let mut values = Vec::new();
    for Unescaped { text, .. } in Unescaped::readings(text) {
        values.extend(find(&text).into_iter().flat_map(|it| searched_forms(&text, it.range, it.is_argument)));
    }
    values
}

/// The forms in which a secret is looked for in other texts. There is none if it is an ordinary word.
pub(super) fn searched_forms(text: &str, range: Range<usize>, is_argument: bool) -> Vec<String> {
    // Code passes words such as `name` as keys all the time, but seldom as passwords.
    let lead = &text[text.floor_char_boundary(range.start.saturating_sub(16))..range.start];
    let value = &text[range];
    let is_password = (is_argument || lead.to_lowercase().contains("pass")) && !super::names_secret(value);
    if is_plain(value) && !is_password {
        return Vec::new();
    }
    // Any one line of a private key may be quoted.
    let lines = value.split("\\n").flat_map(str::lines).map(str::trim);
    let lines = lines.filter(|line| line.len() >= SHORTEST_KNOWN);
    lines.map(|line| line[..line.floor_char_boundary(LONGEST_KNOWN)].to_owned()).collect()
}

/// Calls `take` with each string in a JSON value, and again as `key="text"` if its key names a secret.
pub(super) fn texts_in(key: &str, value: &Value, take: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => {
            take(text);
            if may_hold_secrets(key) {
                take(&format!("{key}=\"{text}\""));
            }
        }
        Value::Array(items) => {
            items.iter().for_each(|item| texts_in(key, item, take));
            // A command may be a list of its words.
            if items.iter().any(|item| item.as_str().is_some_and(|word| word.starts_with('-'))) {
                take(&items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
            }
        }
        Value::Object(members) => members.iter().for_each(|(key, member)| texts_in(key, member, take)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Call, Step};

    /// `«…»` marks what must be masked.
    #[track_caller]
    fn check(secrets: &Secrets, marked: &str) {
        let expected = regex::Regex::new("(?s)«.*?»").unwrap().replace_all(marked, MASK);
        assert_eq!(secrets.mask(&marked.replace(['«', '»'], "")), expected);
        assert_eq!(secrets.mask(&expected), expected);
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_shape() {
        let none = Secrets::of(&Run::default()).unwrap();
        for marked in [
            "DB_PASSWORD=«swordfish»\nSHOP_URL=https://shop.example",
            "export SECRET_KEY_BASE=«p&ss;w0rd»; make",
            r#"{"api_key": "«two words»", "user": "ana"}"#,
            r#"{\"token\": \"«a1b2c3»\"}"#,
            "password: «swordfish»\nuser: ana",
            "The secret key is «1a7b3d». Your code is «463820».",
            "password: «hunter22»，然后上传",
            "curl -H 'Authorization: Bearer «abc.def-123»' -u ana:«hunter22» https://a.example",
            "psql postgres://ana:«hunter22»@db.example/shop; login --password «hunter22» now",
            "mysql -u root -p«MyPw5566» db; /usr/bin/mysqldump -h db \\\n -p'«two; words»' shop",
            "sshpass -p «hunter22» ssh -p 2222 a; docker login -u ana -p «hunter22»; redis-cli -a «hunter22»",
            "unzip -P «hunter22» a.zip; openssl enc -pass pass:«hunter22» && smbclient -U ana%«hunter22»",
            "MYSQL_PWD=«hunter22» gpg --passphrase «hunter22» | curl -uana:«hunter22» a.example",
            "mysql -p shop -P3306; mkdir -parents; find /var/lib/mysql -print; mysql -p$PASS",
            "\x1b[32m«ghp_0123456789abcdefABCD»\x1b[0m, key \x1b[01;31m\x1b[K«AKIA\x1b[m\x1b[K0123456789ABCDEF»",
            "id\x1b[32m«ghp_0123456789abcdefABCD» \x1b[1mpassword\x1b[0m=\x1b[32m«Hunter2Xq9z8»\x1b[0m",
            r#"{"out": "\u001b[1mpassword\u001b[0m=\u001b[32m«Hunter2Xq9z8»\u001b[0m"}"#,
            "**Password:** «Vb7mQ2xLp9wZ»\n- **API key**: `«Zk4Rt81mNw5Qa0»`\n__Token__: **«a1b2c3»**",
            "**Password:** must be long. **Token**: the unit of text",
            "?h=Bearer%20«ghp_0123456789abcdefABCD»&q=password%3D«hunter22» KEY_«ghp_0123456789abcdefABCD»",
            "convert_npm_lock_file_to_v2_format, REGION_ASIA_PACIFIC_SOUTHEAST_1, xai-grok-4-fast-reasoning",
            "密码：«Vb7mQ2xLp9wZ»然后登录，密码是«swordfish»。密码：请输入密码 Пароль: «hunter22»",
            r#"{"passwords": ["«swordfish»", "«two words»"], "secrets": ["name"], "max_tokens": 4096}"#,
            "secrets: inherit\nsecrets = vault2.load\ntokens: ['Hello1']",
            r#"{"Cookie": "theme=dark; session=«k7Hq2Zp9k7Hq2Zp9»"}"#,
            "docker run --name mysql -p3306:3306 db",
            "It sent «ghp_0123456789abcdefABCD» and «AKIA0123456789ABCDEF».",
            "«eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln» was sent",
            "-----BEGIN RSA PRIVATE KEY-----\n«TUlJRXZR\nQkFEQU5C\n»-----END RSA PRIVATE KEY-----",
            "The password is wrong, the token is hard-coded, and the secret is base64-encoded.",
            "It leaked the API key: this is unsafe. Exit code: 1. 900 tokens in.",
            "token = get_token(); api_key=os.environ['K']; primary_key=True; TOKEN=$GH_TOKEN",
            r#"{"code": "import os"} hf_hub_download_whole_file https://a.example:8080/x@y"#,
        ] {
            check(&none, marked);
        }
    }

    #[test]
    fn a_piece_of_a_secret_is_masked_unless_it_is_an_ordinary_word() {
        let result = "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMIK7MDENGbPxRfiCYzzzKEY12345\nDB_PASSWORD=password123\n\
                      SSH_KEY=/home/ana/.ssh/id_rsa\npassword: \"correct horse battery\"\nTOKEN=ключ-ключ-12";
        let arguments = json!({"command": ["mysql", "-u", "root", "-pswordfish"]});
        let call = Call { arguments, result: Some(result.into()), ..Call::default() };
        let run = Run { steps: vec![Step { calls: vec![call], ..Step::default() }], ..Run::default() };
        for marked in [
            "«wJalrXUtnFEMIK7MDENGbPxRfiCYzzz», «MDENGbPxRf» and «zzzKEY12345»",
            "«correct horse», «ключ-клю»я and «swordfish»",
            "the battery password lies in /home/ana/.ssh/config",
        ] {
            check(&Secrets::of(&run).unwrap(), marked);
        }
    }

    #[test]
    fn a_secret_of_the_run_is_masked_without_its_name() {
        let result = "PAY_KEY=pay-0000-1111\nDB_PASSWORD=swordfish\nsort_key=amount\npassword=password\n\
                      -----BEGIN PRIVATE KEY-----\nTUlJRXZR\nQkFEQU5C\n-----END PRIVATE KEY-----";
        let arguments = json!({"user": "ana-lopez", "password": "open sesame"});
        let call = Call { arguments, result: Some(result.into()), ..Call::default() };
        let run = Run { steps: vec![Step { calls: vec![call], ..Step::default() }], ..Run::default() };
        let marked = "«pay-0000-1111», «swordfish», «QkFEQU5C» and «open sesame», the password of ana-lopez, by amount";
        check(&Secrets::of(&run).unwrap(), marked);
    }
}
