//! Finds personal data in a text: by its shape, or by the name before it.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::kind::PrivateKind::{self, Account, Address, Card, Email, Home, Image, Ip, Phone, Ssn};

/// These logins and raters' names stand for a role, and identify nobody.
const ROLES: &str = "adjudication admin administrator agent ai annotator app assistant azureuser centos coder codespace \
    backup backups consensus data debian default desktop dev developer docker documents downloads ec2-user example expert git gold guest human humans jovyan judge \
    jupyter label labeler labeller lead linuxbrew majority me model name no nobody node people person pi pictures project projects public \
    rater reference reviewer root runner sagemaker-user sandbox shared system team test tester truth ubuntu unsure user \
    username users vagrant vscode worker workspace yes you yourname";
const FILE_ENDINGS: [&str; 10] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"];

/// A word starts here. In JSON inside a text, it may start right after an escape such as `\n`.
const START: &str = r"(?:\\[nrt]|(?-u:\b))";
/// What stands between a name and its value, in JSON, YAML, code or prose.
const SIGN: &str = r#"\\?["']?(?: is:?| ?[:=#]|#?) ?\\?["']?"#;
const PHONES_WITH_SIGN: [&str; 3] = [
    r"\+[1-9][0-9]{0,2}(?: ?\(0\))?(?:[ .-]?\(?[0-9]\)?){6,11}[ .-]?[0-9]",
    r"\([0-9]{3}\) ?[0-9]{3}[ .-][0-9]{4}",
    r"\(0[0-9]{2,5}\) ?[0-9]{2,4} ?[0-9]{3,4}",
];
/// The forms of North America, of Britain and Germany, and of France.
const NATIONAL_PHONES: [&str; 5] = [
    r"(?:(?:00)?1-)?[0-9]{3}-[0-9]{3}-[0-9]{4}",
    r"[0-9]{3}\.[0-9]{3}\.[0-9]{4}",
    r"0[1-9][0-9]{1,3} [0-9]{3,4} ?[0-9]{3,4}",
    r"0[1-9][0-9]{8,9}",
    r"0[1-9](?:[ .][0-9]{2}){4}",
];
/// The forms of English, German and French.
const ADDRESSES: [&str; 3] = [
    concat!(
        r"[0-9]{1,5}[A-Za-z]? (?:(?:[A-Z][a-z]*\.?|[0-9]+(?:st|nd|rd|th)) ){1,3}",
        r"(?:(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Parkway|Pkwy|",
        r"Highway|Hwy|Square|Circle|Crescent|Gardens|Close|Mews|Alley|Plaza|Turnpike)(?:,? (?:Apt\.?|Suite|Unit) [A-Z]?[0-9]+)?|",
        r"[A-Z][a-z]+,? (?:Apt\.?|Suite) [A-Z]?[0-9]+)(?-u:\b)"
    ),
    concat!(
        r"[A-Z](?:[a-zäöüß]+(?:stra(?:ss|ß)e|str\.|gasse|weg|platz|allee)|",
        r"[A-Za-zäöüß-]+(?:[ -](?:Stra(?:ss|ß)e|Str\.)|-(?:Gasse|Weg|Platz|Allee|Ring))) [0-9]{1,4}[a-z]?(?:[/-][0-9]{1,3})?(?-u:\b)"
    ),
    r"[0-9]{1,4},? (?:[Rr]ue|avenue|boulevard|chemin) (?:(?:de|du|des|la) |[dl]')*[A-ZÉ][A-Za-zà-ÿ-]+",
];

/// The first group of the pattern is the value. The test gets that, and the texts before and after it.
struct Rule {
    kind: PrivateKind,
    pattern: Regex,
    test: Test,
}

type Test = fn([&str; 3]) -> bool;

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let named = |names: &str, value: &str| format!(r"(?i-u:{names}){SIGN}({value})");
    let number = "(?:[_ -]?(?:number|num|no))";
    let rules: [(PrivateKind, String, Test); 18] = [
        (Image, r"(data:image/[a-z.+-]+;base64,[A-Za-z0-9+/=]{64,})".into(), any),
        (Image, r"((?:iVBORw0KGgo|/9j/4|R0lGOD|UklGR)[A-Za-z0-9+/=]{64,})".into(), any),
        (Email, r"(?:\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2})?([A-Za-z0-9\u{c0}-\u{24f}][A-Za-z0-9\u{c0}-\u{24f}._+-]*(?:@|%40)(?:[A-Za-z0-9\u{c0}-\u{24f}-]+\.)+[A-Za-z]{2,})".into(), is_email),
        (Card, format!(r"{START}([3-6][0-9]{{12,18}}|2[2-7][0-9]{{14}}|[2-6][0-9]{{3}}(?:(?:[ -][0-9]{{4}}){{3}}|[ -][0-9]{{6}}[ -][0-9]{{4,5}}))(?-u:\b)"), is_card),
        (Card, named(&format!("card{number}?|cc{number}"), "[0-9](?:[ -]?[0-9]){11,18}"), any),
        (Card, named("cvv2?|cvc", r"[0-9]{3,4}(?-u:\b)"), any),
        (Account, format!(r"{START}([A-Z]{{2}}[0-9]{{2}}(?:[A-Z0-9]{{11,30}}|(?: [A-Z0-9]{{4}}){{2,7}}(?: [0-9]{{1,3}})?))(?-u:\b)"), is_iban),
        (Account, format!(r"{START}([a-z]{{2}}[0-9]{{2}}(?:[a-z0-9]{{11,30}}|(?: [a-z0-9]{{4}}){{2,7}}(?: [0-9]{{1,3}})?))(?-u:\b)"), is_lower_case_iban),
        (Account, named(&format!("(?:account|routing){number}|bank[_ ]account"), "[0-9](?:[ -]?[0-9]){5,20}"), any),
        (Ssn, format!(r"{START}([0-9]{{3}}-[0-9]{{2}}-[0-9]{{4}}|[A-Z]{{2}} (?:[0-9]{{6}}|[0-9]{{2}} [0-9]{{2}} [0-9]{{2}}) [A-Z])(?-u:\b)"), stands_alone),
        (Ssn, named(&format!(r"(?:\bssn|social[_ ]security|passport|tax[_ ]id|national[_ ]id){number}?|\bid_number"), "[A-Z]{0,3}[0-9](?:[ -]?[0-9]){5,14}[A-Z]?"), any),
        (Phone, format!("({})|{START}({})", PHONES_WITH_SIGN.join("|"), NATIONAL_PHONES.join("|")), is_phone),
        (Phone, named(&format!(r"(?:phone|mobile|\btel|\bfax|\bcell|whatsapp){number}?|call (?:me|us|him|her) (?:at|on)"), r"\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){6,14}"), any),
        (Address, format!(r"{START}({})", ADDRESSES.join("|")), stands_alone),
        (Address, r#"(?i-u:street|(?:street|home|billing|shipping|postal|mailing)[_ ]?address|address[_ ]?(?:line_?)?1)\\?["']?: ?\\?["']([^"'\\\n]{5,80})\\?["']"#.into(), any),
        (Ip, format!(r"{START}((?:[0-9]{{1,3}}\.){{3}}[0-9]{{1,3}}|[23][0-9a-f]{{3}}:[0-9a-f:]{{4,34}}[0-9a-f])(?-u:\b)"), is_public_ip),
        (Home, r"(?:[/\\]home|/Users|(?i-u:[a-z]:\\{1,4}users))(?:\\{0,4}/|\\{1,4})([A-Z][a-z]+ [A-Z][a-z]+\\|[\p{L}0-9_][\p{L}0-9_.-]*[\p{L}0-9])".into(), is_login),
        // Claude Code and others name a project's folder after its path, with hyphens for slashes.
        (Home, r#"(?:^|[/\\\s"']|[A-Z]-)-(?:home|Users)-([A-Za-z0-9_]{2,})"#.into(), is_login),
    ];
    let compile = |(kind, pattern, test): (_, String, _)| {
        Some(Rule { kind, pattern: Regex::new(&pattern).ok()?, test })
    };
    rules.into_iter().filter_map(compile).collect()
});

/// The finds come in no order, and may overlap.
pub fn find_personal(text: &str) -> Vec<(PrivateKind, Range<usize>)> {
    let mut found = Vec::new();
    for rule in RULES.iter() {
        for value in rule.pattern.captures_iter(text).filter_map(|groups| groups.iter().flatten().last()) {
            // A login with a space is known only by the backslash after it.
            let range = value.start()..value.start() + value.as_str().trim_end_matches('\\').len();
            if (rule.test)([&text[..range.start], &text[range.clone()], &text[range.end..]]) {
                found.push((rule.kind, range));
            }
        }
    }
    found
}

/// Whether a name such as `ubuntu` or `annotator2` stands for a role.
pub fn is_role(name: &str) -> bool {
    let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || "-_ ".contains(letter));
    word.len() < 2 || ROLES.split(' ').any(|role| role.eq_ignore_ascii_case(word))
}

fn any(_: [&str; 3]) -> bool {
    true
}

/// A part of a longer number, a date or an id does not stand alone.
fn stands_alone([before, _, after]: [&str; 3]) -> bool {
    let goes_on = |mut letters: std::vec::IntoIter<char>| match letters.next() {
        Some('.' | '-' | ':') => letters.next().is_some_and(|letter| letter.is_ascii_digit()),
        letter => letter.is_some_and(|letter| letter.is_ascii_digit()),
    };
    !goes_on(Vec::from_iter(before.chars().rev().take(2)).into_iter())
        && !goes_on(Vec::from_iter(after.chars().take(2)).into_iter())
}

fn is_email([_, address, after]: [&str; 3]) -> bool {
    let ending = address.rsplit('.').next().unwrap_or_default();
    // Code multiplies matrices with `@`, and then calls a method.
    !address.starts_with("git@") && !FILE_ENDINGS.contains(&ending) && !after.starts_with(['(', '_'])
}

/// A number in groups is taken for a card's. One without them must pass Luhn's check.
fn is_card(place @ [_, number, _]: [&str; 3]) -> bool {
    let digits = number.chars().rev().filter_map(|letter| letter.to_digit(10));
    let doubled = |(at, digit): (usize, u32)| if at % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
    let is_valid = digits.enumerate().map(doubled).sum::<u32>().is_multiple_of(10);
    let is_grouped = number.contains([' ', '-']) && !number.starts_with('2');
    let is_years = number.split([' ', '-']).all(|group| group.starts_with("20"));
    stands_alone(place) && !is_years && (is_valid || is_grouped)
}

/// Accounts in test data seldom pass the IBAN's own check, so a long run of digits will do too.
fn is_iban([_, number, _]: [&str; 3]) -> bool {
    let signs = number.replace(' ', "");
    signs.len() >= 15 && (has_iban_check(&signs) || signs.bytes().skip(8).all(|sign| sign.is_ascii_digit()))
}

/// One hash in 97 passes the check too, but seldom ends in so many digits.
fn is_lower_case_iban([_, number, _]: [&str; 3]) -> bool {
    let signs = number.replace(' ', "");
    let digits = signs.bytes().filter(u8::is_ascii_digit).count();
    signs.len() >= 15 && digits + 7 >= signs.len() && has_iban_check(&signs)
}

fn has_iban_check(signs: &str) -> bool {
    let shifted = |rest: u32, sign: u32| (rest * if sign < 10 { 10 } else { 100 } + sign) % 97;
    signs.chars().skip(4).chain(signs.chars().take(4)).filter_map(|sign| sign.to_digit(36)).fold(0, shifted)
        == 1
}

fn is_phone(place @ [before, number, after]: [&str; 3]) -> bool {
    let is_escape = ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape));
    let is_attached =
        before.ends_with(|letter: char| letter.is_ascii_alphanumeric() || "-/".contains(letter));
    let is_fraction = number.starts_with('+') && number.matches('.').count() == 1 && !number.contains(' ');
    let is_date = number.parse::<jiff::civil::Date>().is_ok()
        || number
            .get(1..11)
            .is_some_and(|start| start.contains('-') && start.parse::<jiff::civil::Date>().is_ok());
    stands_alone(place)
        && (is_escape || !is_attached)
        && !(is_fraction
            || is_date
            || after.starts_with(|letter: char| letter.is_ascii_alphabetic() && letter != 'x'))
}

fn is_public_ip(place @ [before, address, _]: [&str; 3]) -> bool {
    let Ok(ip) = address.parse::<Ipv4Addr>() else { return address.parse::<Ipv6Addr>().is_ok() };
    let is_after_name =
        before.strip_suffix(['/', '-']).is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    let is_version = is_after_name
        || before.ends_with("==")
        || ip.octets()[3] == 0
        || ip.octets().iter().all(|part| *part < 20);
    let is_local =
        ip.is_private() || ip.is_loopback() || ip.is_link_local() || !(1..224).contains(&ip.octets()[0]);
    stands_alone(place) && !is_version && !is_local
}

fn is_login([before, login, _]: [&str; 3]) -> bool {
    // In `example.org/home/news`, the folder belongs to a site.
    let word = before[before.floor_char_boundary(before.len().saturating_sub(200))..]
        .rsplit([' ', '"', '\n', '\''])
        .next();
    !is_role(login)
        && !word.is_some_and(|word| {
            word.contains("http://") || word.contains("https://") || word.contains("www.")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn personal_data_is_found_and_its_lookalikes_are_not() {
        assert_eq!(RULES.len(), 18);
        for marked in [
            r#"to «ana.b+x@mail.example.org», {"a":"hi\n«bo@x.de»"} and ?to=«bo%40x.de»"#,
            "git@github.com:a/b, icon@2x.png, left-pad@1.3.0 and a@b.transpose()",
            "«4111 1111 1111 1111», «378282246310005» and card_number: «4000-1111-2222-3»",
            "0.4111111111111111, 4111111111111112 and 2019 2020 2021 2022",
            "«GB29 NWBK 6016 1331 9268 19», «US122000000121212121212», but not AB12CDEFGHIJKLMNOP",
            "«078-05-1120», passport_number: «HGK137803», but not 1-078-05-1120",
            "«+44 20 7946 0958», «(415) 555-0132», «415-555-0132», phone: «55501320»",
            "«(415)555-0132»x12, «+49(0) 30 901820», «(020) 7946 0958» and «01 99 00 12 34»",
            "«9 Gregory Park Apt. 8», «Ada-Lovelace-Ring 5» and «4, rue de l'Église»",
            "12:00:00+01000000, +0.12345678, +2024-05-01 12 and 978-415-555-0132",
            "«12 North Elm Street», «Bahnhofstraße 4» and {\"address1\": \"«Plot 7, Kira»\"}",
            "«203.0.113.77», but not 127.0.0.1, 192.168.1.20, Chrome/120.0.12.5 or 1.2.3.4",
            r"/home/«ana»/x, C:\Users\«Ana Lima»\x, C:\\Users\\«bo», projects/-Users-«cy»-shop",
            "/home/user/x, /home/ubuntu and https://a.example/home/news",
        ] {
            let mut text = marked.replace(['«', '»'], "");
            let mut ranges: Vec<_> = find_personal(&text).into_iter().map(|(_, range)| range).collect();
            ranges.sort_by_key(|range| std::cmp::Reverse(range.start));
            ranges.dedup();
            for range in ranges {
                text.insert(range.end, '»');
                text.insert(range.start, '«');
            }
            assert_eq!(text, marked);
        }
    }
}
