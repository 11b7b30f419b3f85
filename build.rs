//! Rebuilds when built-in files change, and tells the tests whether real traces are at hand and whether this is a dev build.

fn main() {
    for folder in ["sample-traces", "sample-evaluation", "themes", "src/config/schemes"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rerun-if-env-changed=STEPSIGHT_CORPUS");
    println!("cargo::rustc-check-cfg=cfg(corpus, dev)");
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        println!("cargo::rustc-cfg=dev");
    }
    if std::env::var_os("STEPSIGHT_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
}
