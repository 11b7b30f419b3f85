//! Finds secrets in a text: by the name before them, or by their own shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::commands;
use super::escapes::{Unescaped, has_colours};

/// The prefix of a service's keys, and the service's domain.
const ISSUERS: [(&str, &str); 13] = [
    ("ghp_", "github.com"),
    ("gho_", "github.com"),
    ("ghs_", "github.com"),
    ("github_pat_", "github.com"),
    ("glpat-", "gitlab.com"),
    ("xox", "slack.com"),
    ("sk-ant-", "anthropic.com"),
    ("sk-or-", "openrouter.ai"),
    ("sk-proj-", "openai.com"),
    ("sk_", "stripe.com"),
    ("hf_", "huggingface.co"),
    ("npm_", "npmjs.org"),
    ("AIza", "googleapis.com"),
];
/// The prefixes of other services' keys.
const PREFIXES: &str = "sk-|AKIA|ASIA|ghu_|ghr_|glrt-|gldt-|xapp-|pypi-AgE|rk_live_|rk_test_|whsec_|do[opr]_v1_|shp(?:at|ss|ca)_|\
    gsk_|xai-|r8_|pplx-|tvly-|lsv2_|nvapi-|GOCSPX-|ATATT|sq0(?:atp|csp)-|tskey-|dckr_pat_|sbp_|lin_api_|ntn_|glsa_|PMAK-|\
    sntry[su]_|AGE-SECRET-KEY-";
/// The endings of names that hold a secret.
const NAMES: [&str; 20] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "_key",
    "passwort",
    "kennwort",
    "mot de passe",
    "contraseña",
    "wachtwoord",
    "пароль",
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "パスワード",
    "비밀번호",
];
/// The endings of names that hold several secrets. Plain `tokens` and `keys` seldom do.
const PLURALS: [&str; 8] = [
    "passwords",
    "passphrases",
    "secrets",
    "apikeys",
    "api_keys",
    "api_tokens",
    "access_tokens",
    "auth_tokens",
];
/// The names of models start with these too, but only a key goes on in one piece.
const MODEL_PREFIXES: [&str; 3] = ["hf_", "xai-", "pplx-"];
/// A key starts a word, or follows an escape of JSON or of a URL.
const START: &str = r"\b|\\[nrt]|\\u[0-9a-fA-F]{4}|%(?:25)?[0-9a-fA-F]{2}";
/// Placeholders that code and forms put where a secret would be.
const PLACEHOLDERS: [&str; 10] =
    ["true", "false", "none", "null", "undefined", "string", "required", "optional", "bearer", "redacted"];
const SHORTEST: usize = 4;
/// A quoted value must close within this many bytes.
const LONGEST_PHRASE: usize = 200;
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// These characters usually end a value, but a password may contain them.
const SEPARATORS: [char; 11] = [',', ';', '&', '(', ')', '{', '}', '<', '>', '[', ']'];

/// Matches a secret's name and everything up to its value.
static LEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let names = format!(
        "{}|Пароль|-key|mysql_pwd|(?-i:_PASS|_PWD|_PW)\\b|sshpass|(?:secret|private|access|api|account) ?key|authorization|;pwd|_auth\\b",
        NAMES.join("|")
    );
    let plurals = PLURALS.join("|");
    let name = format!(r"(?:(?<plural>{plurals})|(?:{names})(?-i:_[A-Z0-9_]+)?|\b(?<code>pin|code))");
    // Markdown's emphasis closes before the colon or after it.
    let (close, colon) = (r#"(?:\\?["'`]|%22)?(?:\*{1,3}|__)?"#, r"(?::|：)(?:(?:\*{1,3}|__?)\s|\*\*)?\s*");
    // The last form is that of `name: DB_PASSWORD`, followed by `value:`.
    let sign = format!(
        r#"(?<sign>[ \t]*(?:=|＝)[ \t]*|[ \t]*{colon}|%3[ad](?:%2[02])*|\s+is:?\s+|(?:是|为)(?::|：)? ?|(?:[,\s]|\\n)+\\?["']?value\\?["']? ?[:=] ?)"#
    );
    let open = r#"(?:\\?(?<quote>["'`]))?(?:(?:bearer|basic|token)(?: |%20)+)?"#;
    Regex::new(&format!("(?i-u){name}{close}{sign}{open}")).ok()
});

/// Matches the start of a list or its next comma, and the quoted item that follows.
static ITEM: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^(?:\[|\\?["'],)(?:\s|\\n)*\\?["']([^"'\\\n]*)"#).ok());

/// Matches secrets by their shape. Each alternative has one group, which captures the secret.
static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let starts = ISSUERS.map(|(start, _)| start).join("|");
    let shapes = [
        &format!(r"(?-u)(?:{START}|_)((?:{starts}|{PREFIXES})[\w-]{{16,}})"),
        r"(?-u)(eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]+)",
        &format!(
            r"(?-u)(?:{START}|_)((?:ya29|hv[sb]|SG)\.[\w-]{{20,}}(?:\.[\w-]{{20,}})?|(?:dapi|SK|key-)[0-9a-f]{{32}})"
        ),
        r"(?-u)(?:\b|bot)([0-9]{8,10}:AA[\w-]{30,})",
        r"(?-u)(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        r"(?-u)[?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{16,})",
        r"(?-u)(\$(?:2[aby]|[156y]|apr1|argon2id?)\$[\w./$=,+]{20,})",
        r#"(?-u)"(?:auth|client-key-data)\\?": ?\\?"([A-Za-z0-9+/]{16,}=*)"#,
        r#"(?-u)(?i:cookies?)(?:: ?|\\?["']? ?[:=] ?\\?["'])(?:[\w.-]+=[\w%.-]{0,15}; ?)*[\w.-]+=([\w%.+/=:-]{16,})"#,
        r#"<(?i-u:password|secret|token|api_?key)>([^\s<]+)</"#,
        r#"[\[(]\\?["'](?i-u:[\w-]*(?:password|secret|token|api[_-]?key))\\?["'], ?\\?["']([^\s"'\\]*[0-9][^\s"'\\]*)\\?["'][\])]"#,
        r#"(?:IDENTIFIED BY|PASSWORD) '([^'\n]+)'"#,
        r#"(?-u:\blogin)\s+\S+\s+password +([^\s"'\\]*[0-9][^\s"'\\]*)"#,
        r"(?-u)Bearer(?: |%20)+([\w.~+/-]{16,}=*)",
        r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])*((?:[A-Za-z0-9+/=\s\\:,]|-[A-Za-z0-9])+)",
        r#"://[^\s/:@"']*:([^\s/@"']+)@"#,
        r#" (?:-u ?|--(?:proxy-)?user[ =])["']?[^\s:"']+:([^\s"'\\]+)"#,
        r#" (?:-U ?|--user[ =])["']?[^\s%"']+%([^\s"'\\]+)"#,
        r#"(?:echo|printf) +(?:-\w+ +|["']%s\S* +)*["']?([^\s"'\\|]+)\S* *\| *sudo +(?:-\w+ +)*(?:-\w*S|--stdin)"#,
        r#"sudo +(?:-\w+ +)*(?:-\w*S|--stdin)[^\n|;&<]{0,200}<<< *["']?([^\s"'\\]+)"#,
        r#"(?:echo|printf) +(?:-\w+ +)*["']?[\w.$-]+:([^\s"'\\|]+)\S* *\| *(?:sudo +)?chpasswd"#,
        r#"chpasswd[^\n|;&<]{0,40}<<< *["']?[\w.$-]+:([^\s"'\\]+)"#,
        r#"(?:echo|printf) +(?:-\w+ +)*["']?([^\s"'\\|]+)\S* *\| *(?:sudo +)?(?:passwd|(?:docker|podman) login)[^\n|;&]{0,200}-stdin"#,
        r#" -pass(?:in|out)? ["']?pass:([^\s"'\\]+)"#,
        r#"(?:--(?:[a-z]+-)?(?:password|passwd|passphrase)|--pass|-storepass|-keypass|--token|--api-key|--client-secret) +["']?([^\s"'\\-][^\s"'\\]*)"#,
    ];
    Regex::new(&shapes.map(|shape| format!("(?:{shape})")).join("|")).ok()
});

pub struct Secret {
    pub range: Range<usize>,
    /// Whether the value is no ordinary word, so that every occurrence of it is the secret.
    pub is_distinctive: bool,
    /// Whether the value is a program's password argument.
    pub is_argument: bool,
}

impl Secret {
    fn at(range: Range<usize>, text: &str) -> Self {
        Self { is_distinctive: !is_plain(&text[range.clone()]), is_argument: false, range }
    }
}

/// The secrets come in no order, and may overlap.
pub fn find(text: &str) -> Vec<Secret> {
    if !has_colours(text) {
        return find_in_plain(text);
    }
    let of_reading = |plain: Unescaped<'_>| {
        let secrets = find_in_plain(&plain.text).into_iter();
        secrets.map(|secret| Secret { range: plain.in_source(secret.range), ..secret }).collect::<Vec<_>>()
    };
    Unescaped::readings(text).flat_map(of_reading).collect()
}

fn find_in_plain(text: &str) -> Vec<Secret> {
    let mut secrets = named(text);
    let shaped = SHAPES.iter().flat_map(|shapes| shapes.captures_iter(text));
    for value in shaped.filter_map(|groups| groups.iter().flatten().last()) {
        if can_be_secret(value.as_str()) && !is_identifier(&text[..value.start()], value.as_str()) {
            secrets.push(Secret::at(value.range(), text));
        }
    }
    let passwords = commands::passwords(text).filter(|range| can_be_secret(&text[range.clone()]));
    secrets.extend(passwords.map(|range| Secret { is_argument: true, ..Secret::at(range, text) }));
    secrets
}

/// Whether a value only has the prefix of a key, as in `hf_hub_download_file` and `convert_npm_lock_file_to_v2`.
fn is_identifier(before: &str, value: &str) -> bool {
    let mut long = value.split(['_', '-', '.']).filter(|piece| piece.len() >= 16);
    if before.ends_with('_') {
        let is_random = |piece: &str| {
            piece.len() >= 30 || piece.contains(char::is_numeric) || !piece.contains(char::is_lowercase)
        };
        return !long.any(is_random);
    }
    (value.contains('_') && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'))
        || (MODEL_PREFIXES.iter().any(|start| value.starts_with(start)) && long.next().is_none())
}

/// Whether the value of this key may be secrets or cookies, which only the key gives away.
pub(super) fn may_hold_secrets(key: &str) -> bool {
    let key = key.to_lowercase();
    NAMES.iter().chain(&PLURALS).chain(&["cookie", "cookies"]).any(|ending| key.ends_with(ending))
}

pub fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    NAMES.iter().any(|ending| name.ends_with(ending))
}

/// Whether its key shows a value to be a secret. This knows more names than `names_secret`, such as `pin`.
pub fn is_secret_under(key: &str, value: &str) -> bool {
    let lead = format!("{key}=\"");
    let starts_in_value = |secret: &Secret| secret.range.start >= lead.len();
    let has_name = LEAD.iter().flat_map(|name| name.find_iter(&lead)).any(|name| name.end() == lead.len());
    has_name && named(&format!("{lead}{value}\"")).iter().any(starts_in_value)
}

pub fn is_issued_by(key: &str, host: &str) -> bool {
    let host = format!(".{host}");
    ISSUERS.iter().any(|(start, domain)| key.starts_with(start) && host.ends_with(&format!(".{domain}")))
}

fn named(text: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    // The ends of the last value and of the word around it, kept so that nothing is scanned twice.
    let (mut value_end, mut word_end) = (0, 0);
    for lead in LEAD.iter().flat_map(|lead| lead.captures_iter(text)) {
        let start = lead.get_match().end();
        if start < value_end {
            continue;
        }
        let rest = &text[start..];
        if let Some(name) = lead.name("plural").map(|name| name.as_str().to_lowercase()) {
            // Prose and code speak of `secrets` all the time, so only quoted values count.
            let one = lead.name("quote").and_then(|quote| phrase(rest, quote.as_str()));
            let values =
                one.map_or_else(|| items(text, start), |one| Vec::from_iter(Some(start..start + one.len())));
            value_end = values.last().map_or(start, |last| last.end);
            let is_secret =
                |value: &str| can_be_secret(value) && (name.starts_with("pass") || !is_prose(value));
            let values = values.into_iter().filter(|range| is_secret(&text[range.clone()]));
            secrets.extend(values.map(|range| Secret::at(range, text)));
            continue;
        }
        // After a name in another script, that script is the sentence, which may go on without a space.
        let is_foreign = lead.get_match().as_str().contains(is_other_script);
        let ends_word = |letter| ends_word(letter) || (is_foreign && is_other_script(letter));
        let value = up_to(rest, |letter| ends_word(letter) || SEPARATORS.contains(&letter));
        value_end = start + value.len();
        let mut add = |value: &str| {
            let bold = value.strip_prefix("**").and_then(|value| value.strip_suffix("**"));
            let (start, value) = bold.map_or((start, value), |inner| (start + 2, inner));
            if can_be_secret(value) {
                secrets.push(Secret::at(start..start + value.len(), text));
            }
        };
        let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
        if lead.name("code").is_some() {
            if has_digit && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
                add(value);
            }
            continue;
        }
        let (sign, quote, after) = (&lead["sign"], lead.name("quote"), &text[value_end..]);
        let is_call = after.starts_with(['(', '[']) && !has_digit && quote.is_none();
        let ends_line = after.is_empty() || ["\n", "\r", "\\n"].iter().any(|end| after.starts_with(end));
        let ends_clause = is_foreign && after.starts_with(['，', '。', '；']);
        let stands_alone =
            quote.is_some() || sign == "=" || ((ends_line || ends_clause) && !sign.contains("is"));
        if value.is_empty() || is_call || (!stands_alone && is_prose(value)) {
            continue;
        }
        add(value);
        if let Some(phrase) = quote.and_then(|quote| phrase(rest, quote.as_str())) {
            add(phrase);
        } else if start >= word_end {
            let word = up_to(rest, ends_word);
            word_end = start + word.len();
            add(word.trim_end_matches(SEPARATORS));
        }
    }
    secrets
}

/// The quoted items of the list that starts at this offset.
fn items(text: &str, start: usize) -> Vec<Range<usize>> {
    let after = |at: usize| {
        let item = ITEM.as_ref()?.captures(&text[at..])?.get(1)?;
        Some(at + item.start()..at + item.end())
    };
    std::iter::successors(after(start), |last| after(last.end)).collect()
}

/// Whether a character lies beyond the Latin and Greek letters.
fn is_other_script(letter: char) -> bool {
    letter >= '\u{400}'
}

fn ends_word(letter: char) -> bool {
    let is_foreign_mark = !letter.is_ascii() && !letter.is_alphanumeric();
    letter.is_whitespace() || letter == '\\' || QUOTES.contains(&letter) || is_foreign_mark
}

/// The text before the first character that `ends` accepts, without a final full stop.
fn up_to(text: &str, ends: impl Fn(char) -> bool) -> &str {
    text[..text.find(ends).unwrap_or(text.len())].trim_end_matches('.')
}

fn phrase<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let line = text[..text.floor_char_boundary(LONGEST_PHRASE)].lines().next()?;
    Some(line.split_once(quote)?.0.trim_end_matches('\\'))
}

pub(super) fn can_be_secret(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    });
    value.len() >= SHORTEST
        && !is_variable
        && !value.starts_with(['[', '<', '{', '='])
        && value.contains(char::is_alphanumeric)
        && !PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether a value looks like a short word or an identifier.
pub(super) fn is_plain(value: &str) -> bool {
    let case_changes = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_uppercase() != pair[1].is_ascii_uppercase())
        .count();
    let is_random = case_changes >= 3 && 3 * case_changes >= value.len() && !value.contains(['.', '_']);
    value.len() < 12
        && !is_random
        && value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._".contains(&byte))
}

/// "The password is wrong" and "the token is hard-coded" name no secret.
fn is_prose(value: &str) -> bool {
    let is_word = value.len() < 16
        && value.matches('-').count() < 2
        && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    is_word || is_plain(value) || value.starts_with("base64")
}
