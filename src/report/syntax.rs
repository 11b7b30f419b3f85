//! Highlights the syntax of code, in the theme's own tones.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};

use super::{Line, span};
use crate::config::Tone;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);
/// Longer lines stay plain, since minified code would take seconds to highlight.
const LONGEST_LINE: usize = 400;
const TONES: [(&str, Tone); 6] = [
    ("comment", Tone::Muted),
    ("string", Tone::Code),
    ("constant", Tone::Warning),
    ("keyword.operator", Tone::Text),
    ("keyword", Tone::Reasoning),
    ("storage", Tone::Reasoning),
];

/// Colours the lines of one file in order.
pub struct Colourer(Option<(ParseState, ScopeStack)>);

impl Colourer {
    pub fn plain() -> Self {
        Self(None)
    }

    pub fn for_path(path: &str) -> Self {
        // Some languages have no bundled grammar, so the nearest one stands in.
        let ending = match path.rsplit(['.', '/']).next().unwrap_or_default() {
            "ts" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
            "toml" | "env" | "ini" => "properties",
            other => other,
        };
        let syntax = SYNTAXES.find_syntax_by_extension(ending);
        Self(syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    pub fn line(&mut self, text: &str) -> Line {
        self.coloured(text).unwrap_or_else(|| vec![span(Tone::Text, text)])
    }

    fn coloured(&mut self, text: &str) -> Option<Line> {
        let (parser, scopes) = self.0.as_mut().filter(|_| text.len() <= LONGEST_LINE)?;
        let operations = parser.parse_line(text, &SYNTAXES).ok()?;
        let mut line = Vec::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, text) {
            scopes.apply(operation).ok()?;
            let mut names = scopes.as_slice().iter().rev().map(|scope| scope.build_string());
            let tone = names.find_map(|name| TONES.iter().find(|(start, _)| name.starts_with(start)));
            line.push(span(tone.map_or(Tone::Text, |(_, tone)| *tone), text.get(range)?));
        }
        Some(line)
    }
}
