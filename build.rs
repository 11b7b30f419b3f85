//! Rebuilds when built-in files change, and tells the tests whether real traces are at hand.

fn main() {
    for folder in ["sample-traces", "themes", "src/config/schemes"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rerun-if-env-changed=STEPSIGHT_CORPUS");
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    if std::env::var_os("STEPSIGHT_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
}
