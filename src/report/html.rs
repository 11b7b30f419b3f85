//! Writes a report as one HTML page that loads nothing and runs nothing.

use super::document::{Document, Piece};
use super::sheet::Sheet;
use crate::text;

/// A second defence: if some text is ever left unescaped, the browser still runs and fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'";

pub fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.into_iter().fold(text::visible(text), |text, (sign, entity)| text.replace(sign, entity))
}

fn table(sheet: &Sheet) -> String {
    let class = |at| if sheet.is_numeric(at) { " class=\"number\"" } else { "" };
    let classes: Vec<&str> = (0..sheet.columns.len()).map(class).collect();
    let row = |(at, cells): (usize, &Vec<String>)| {
        let tag = if at == 0 { "th" } else { "td" };
        let cell = |(cell, class): (&String, _)| format!("<{tag}{class}>{}</{tag}>", escaped(cell));
        format!("<tr>{}</tr>\n", cells.iter().zip(&classes).map(cell).collect::<String>())
    };
    let rows: String = sheet.texts().iter().enumerate().map(row).collect();
    let notes: String =
        sheet.all_notes().iter().map(|note| format!("<p class=\"note\">{}</p>", escaped(note))).collect();
    let title = escaped(&sheet.title);
    format!("<figure><figcaption>{title}</figcaption><table>\n{rows}</table>{notes}</figure>")
}

pub fn page(document: &Document) -> String {
    let (mut links, mut body) = (String::new(), String::new());
    for (at, piece) in document.pieces.iter().enumerate() {
        body += &match piece {
            Piece::Heading(heading) => {
                links += &format!("<a href=\"#part-{at}\">{}</a> ", escaped(heading));
                format!("<h2 id=\"part-{at}\">{}</h2>", escaped(heading))
            }
            Piece::Text(text) => format!("<p>{}</p>", escaped(text)),
            Piece::Sheet(sheet) => table(sheet),
            Piece::Chart(svg) => format!("<figure>{svg}</figure>"),
            Piece::Case { title, evidence } => {
                let item = |(name, text): &(String, String)| {
                    format!("<dt>{}</dt><dd>{}</dd>", escaped(name), escaped(text))
                };
                let items: String = evidence.iter().map(item).collect();
                format!("<details><summary>{}</summary><dl>{items}</dl></details>", escaped(title))
            }
        };
        body.push('\n');
    }
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n<nav>{links}</nav>\n{body}</body>\n</html>\n",
        title = escaped(&document.title),
        style = include_str!("page.css")
    )
}
