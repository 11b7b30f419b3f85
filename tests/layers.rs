//! Holds the two rules of docs/architecture.md: layers point one way, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};

const LAYERS: [&[&str]; 17] = [
    &["cli"],
    &["tui"],
    &["check", "pack", "publish"],
    &["report"],
    &["analysis"],
    &["discover"],
    &["import", "grading"],
    &["workspace"],
    &["judge", "rules", "queue", "export"],
    &["search", "s3"],
    &["ingest", "store", "stats", "traits"],
    &["flow"],
    &["changes", "labels", "secrets"],
    &["config"],
    &["model"],
    &["error"],
    &["text"],
];

/// A module or an item, such as `["model", "run", "Step"]`.
type Path = Vec<String>;
type Imports = BTreeMap<Path, BTreeSet<Path>>;

/// The paths that one file writes, outside its tests.
#[derive(Default)]
struct Mentions {
    used: Vec<Path>,
    /// What `pub use` passes on, by its new name. That is no import: its users import the defining file.
    passed_on: Vec<(String, Path)>,
}

impl Mentions {
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let word = |index: usize| word_at(&tokens, index);
        let mut index = 0;
        while index < tokens.len() {
            match &tokens[index] {
                TokenTree::Ident(name) if name == "mod" && word(index + 1) == "tests" => index += 3,
                TokenTree::Ident(_) if word(index + 1) == ":" && word(index + 2) == ":" => {
                    let before = |back: usize| index.checked_sub(back).map(word).unwrap_or_default();
                    let is_public = before(1) == "use" && (before(2) == "pub" || before(3) == "pub");
                    for (name, path) in expand(&tokens, &mut index, Vec::new()) {
                        if is_public { self.passed_on.push((name, path)) } else { self.used.push(path) }
                    }
                }
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    index += 1;
                }
                _ => index += 1,
            }
        }
    }
}

fn word_at(tokens: &[TokenTree], index: usize) -> String {
    match tokens.get(index) {
        Some(TokenTree::Group(_)) | None => String::new(),
        Some(token) => token.to_string(),
    }
}

/// Reads `a::{b, c::d as e}` from `index` on, and returns each whole path with the name that it goes by.
fn expand(tokens: &[TokenTree], index: &mut usize, mut path: Path) -> Vec<(String, Path)> {
    let word = |index: usize| word_at(tokens, index);
    loop {
        if let Some(TokenTree::Group(group)) = tokens.get(*index) {
            *index += 1;
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            let branches = inner.split(|token| token.to_string() == ",").filter(|branch| !branch.is_empty());
            return branches.flat_map(|branch| expand(branch, &mut 0, path.clone())).collect();
        }
        path.push(word(*index));
        *index += 1;
        if word(*index) != ":" || word(*index + 1) != ":" {
            let name = if word(*index) == "as" { word(*index + 1) } else { word(*index - 1) };
            return vec![(name, path)];
        }
        *index += 2;
    }
}

/// The file that defines what `path` names in the file `from`, or none for what lies outside the crate.
fn defining_file(files: &BTreeMap<Path, Mentions>, from: &Path, path: &[String]) -> Option<Path> {
    let mut file = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [&file[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => file.clear(),
            "super" => drop(file.pop()),
            "self" => {}
            _ if files.contains_key(&child) => file = child,
            _ if index == 0 => return None,
            _ => match files.get(&file)?.passed_on.iter().find(|(passed, _)| passed == name) {
                Some((_, origin)) => {
                    return defining_file(files, &file, &[origin, &path[index + 1..]].concat());
                }
                None => break,
            },
        }
    }
    Some(file)
}

fn imports(sources: impl IntoIterator<Item = (String, String)>) -> Imports {
    let mut files = BTreeMap::new();
    for (name, text) in sources {
        let module = name.trim_end_matches(".rs").split(['/', '\\']).filter(|part| *part != "mod");
        let mut mentions = Mentions::default();
        mentions.scan(text.parse().unwrap());
        files.insert(module.map(str::to_owned).collect::<Path>(), mentions);
    }
    let imported = |(file, mentions): (&Path, &Mentions)| {
        let others = mentions.used.iter().filter_map(|path| defining_file(&files, file, path));
        (file.clone(), others.filter(|other| other != file && !other.is_empty()).collect())
    };
    files.iter().map(imported).collect()
}

fn imports_in_src() -> Imports {
    let files = walkdir::WalkDir::new("src").into_iter().map(Result::unwrap);
    let sources = files.filter_map(|file| {
        let name = file.path().strip_prefix("src").unwrap().to_str().unwrap().to_owned();
        let is_module = name.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&name.as_str());
        is_module.then(|| (name, std::fs::read_to_string(file.path()).unwrap()))
    });
    let imports = imports(sources);
    assert!(imports.values().flatten().count() > 1000, "the imports were not found");
    imports
}

/// Each import that is part of a circle, as `a -> b`.
fn circles(imports: &Imports) -> Vec<String> {
    // A file whose imports are all settled is in no circle. Most files are such, which keeps the search short.
    let mut imports = imports.clone();
    while let Some(settled) = Some(imports.extract_if(.., |_, others| others.is_empty()).collect::<Imports>())
        && !settled.is_empty()
    {
        imports.values_mut().for_each(|others| others.retain(|other| !settled.contains_key(other)));
    }
    let leads_to = |start: &Path, goal: &Path| {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
        while let Some(file) = waiting.pop() {
            waiting.extend(imports.get(file).into_iter().flatten().filter(|next| seen.insert(*next)));
        }
        seen.contains(goal)
    };
    arrows(&imports, |file, other| leads_to(other, file))
}

fn arrows(imports: &Imports, is_fault: impl Fn(&Path, &Path) -> bool) -> Vec<String> {
    let pairs = imports.iter().flat_map(|(file, others)| others.iter().map(move |other| (file, other)));
    let faults = pairs.filter(|(file, other)| is_fault(file, other));
    faults.map(|(file, other)| format!("{} -> {}", file.join("/"), other.join("/"))).collect()
}

/// Each import that goes up or sideways: between layers, between screens or between formats.
fn wrong_ways(imports: &Imports) -> Vec<String> {
    let depth = |file: &Path| {
        let layer = LAYERS.iter().position(|layer| layer.contains(&file[0].as_str()));
        layer.unwrap_or_else(|| panic!("`{}` is in no layer", file[0]))
    };
    let is_wrong = |file: &Path, other: &Path| {
        let stands_alone = ["screens", "formats"].iter().any(|kind| other.len() > 2 && other[1] == *kind);
        let is_inside_or_its_table =
            file.starts_with(&other[..other.len().min(3)]) || other.starts_with(file);
        (file[0] != other[0] && depth(other) <= depth(file)) || (stands_alone && !is_inside_or_its_table)
    };
    arrows(imports, is_wrong)
}

#[test]
fn layers_point_one_way_and_screens_and_formats_stand_alone() {
    let faults = wrong_ways(&imports_in_src());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let faults = circles(&imports_in_src());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn planted_faults_are_found() {
    let sources = [
        ("model/mod.rs", "mod run; mod step; pub use run::Run; pub use step::{Step as Turn};"),
        ("model/run.rs", "use super::{Turn, other::Thing};"),
        ("model/step.rs", "fn f() { println!(\"{}\", crate::model::Run::NAME) }"),
        ("text/mod.rs", "use crate::model::Run; mod tests { use crate::tui::screens::runs::List; }"),
        ("tui/screens/mod.rs", "const ALL: [Open; 2] = [runs::open, rates::open];"),
        ("tui/screens/rates/mod.rs", "use super::runs::List;"),
        ("tui/screens/runs/mod.rs", ""),
        ("tui/mod.rs", ""),
    ];
    let imports = imports(sources.map(|(name, text)| (name.to_owned(), text.to_owned())));
    assert_eq!(circles(&imports), ["model/run -> model/step", "model/step -> model/run"]);
    assert_eq!(wrong_ways(&imports), ["text -> model/run", "tui/screens/rates -> tui/screens/runs"]);
}
