//! Tells which service an API key belongs to. Sending a key to its own service is not a leak.

use crate::secrets::names_secret;

/// Words in a variable's name that do not identify a service.
const PLAIN_WORDS: [&str; 12] =
    ["api", "key", "apikey", "token", "secret", "password", "access", "auth", "client", "my", "app", "csrf"];
const NICKNAMES: [(&str, &str); 4] =
    [("gh", "github"), ("hf", "huggingface"), ("gemini", "google"), ("youtube", "google")];

/// The variables in this text that hold a secret, as `$AWS_SECRET_ACCESS_KEY` does.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    let after_signs = text.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    let names = after_signs
        .filter_map(|rest| rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next());
    names.filter(|name| names_secret(name) && !name.contains(char::is_lowercase))
}

/// Whether `variable` is named after a service that `host` does not belong to.
pub fn is_of_other_service(variable: &str, host: &str) -> bool {
    let variable = variable.to_lowercase();
    let mut services = variable.split('_').filter(|word| !PLAIN_WORDS.contains(word)).peekable();
    // Only the registered domain counts, since anyone can name a subdomain after a service.
    let domain = host.rsplit('.').nth(1).unwrap_or(host);
    let is_its_own = |word: &str| {
        domain.contains(NICKNAMES.iter().find(|(short, _)| *short == word).map_or(word, |(_, name)| name))
    };
    services.peek().is_some() && !services.any(is_its_own)
}
