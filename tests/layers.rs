//! Each layer may use only those below it, as docs/architecture.md says.

const LAYERS: [&[&str]; 15] = [
    &["cli"],
    &["tui"],
    &["report"],
    &["analysis", "discover", "check", "pack"],
    &["import", "grading"],
    &["workspace"],
    &["judge", "rules", "queue", "export"],
    &["search"],
    &["ingest", "store", "stats"],
    &["flow"],
    &["changes", "labels", "secrets"],
    &["config"],
    &["model"],
    &["error"],
    &["text"],
];

#[test]
fn layers_point_one_way() {
    let depth = |module: &str| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&module))
            .unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    let used = regex::Regex::new(r"crate::(\{[^;]*\}|\w+)").unwrap();
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut faults, mut uses) = (Vec::new(), 0);
    for file in walkdir::WalkDir::new(&source).min_depth(2).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&source).unwrap();
        if path.extension().is_none_or(|ending| ending != "rs") {
            continue;
        }
        let own = path.iter().next().unwrap().to_str().unwrap();
        for found in used.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
            for module in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                uses += 1;
                faults.extend(
                    (module != own && depth(module) <= depth(own))
                        .then(|| format!("{} uses {module}", path.display())),
                );
            }
        }
    }
    assert!(uses > 100 && faults.is_empty(), "{faults:#?}");
}
