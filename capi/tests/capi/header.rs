use std::process::Command;

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_what_the_source_generates() {
    let path = format!("{FOLDER}/include/belvedere.h");
    let mut generated = Vec::new();
    let config = cbindgen::Config::from_root_or_default(FOLDER);
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(format!("{FOLDER}/src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    let current = std::fs::read(&path).unwrap_or_default();
    let macros = str::from_utf8(&generated).unwrap().lines().filter_map(|line| line.strip_prefix("#define "));
    assert_eq!(Vec::from_iter(macros.filter(|name| !name.starts_with("BV_"))), ["BELVEDERE_H"]);
    if current != generated {
        std::fs::write(path, generated).unwrap();
        panic!("belvedere.h was out of date and has been written again; commit it");
    }
}

#[test]
fn it_compiles_as_c99_and_as_cpp() {
    for (language, standard) in [("c", "-std=c99"), ("c++", "-std=c++11")] {
        let mut compiler = Command::new("cc");
        compiler.args(["-x", language, standard, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]);
        assert!(compiler.arg(format!("{FOLDER}/include/belvedere.h")).status().unwrap().success());
    }
}
