//! Links the installed library that pkg-config names.

use std::env;
use std::process::{Command, ExitCode};

/// Splits at white space. pkg-config puts a backslash before a space or other special character in a path.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            '\\' => words[last].extend(characters.next()),
            _ if character.is_whitespace() => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    words
}

fn linker_flags(package: &str) -> Result<Vec<String>, String> {
    let program = env::var_os("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
    let output = Command::new(&program)
        .args(["--print-errors", "--libs", &format!("{package} >= {}", env!("CARGO_PKG_VERSION"))])
        .output()
        .map_err(|error| format!("{program:?} did not run: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
    }
    Ok(words(&String::from_utf8_lossy(&output.stdout)))
}

fn main() -> ExitCode {
    for variable in ["PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let reference = env::var_os("CARGO_FEATURE_REFERENCE").is_some();
    let package = if reference { "gamhal-reference" } else { "gamhal" };
    let flags = match linker_flags(package) {
        Ok(flags) => flags,
        Err(reason) => {
            eprintln!("{reason}\n\nThis crate needs {package} installed, with {package}.pc on PKG_CONFIG_PATH.");
            if reference {
                eprintln!("For a gamhal that was built without the reference, set `default-features = false`.");
            }
            return ExitCode::FAILURE;
        }
    };
    for flag in flags {
        if let Some(folder) = flag.strip_prefix("-L") {
            println!("cargo::rustc-link-search=native={folder}");
        } else if let Some(library) = flag.strip_prefix("-l") {
            println!("cargo::rustc-link-lib={library}");
        }
    }
    ExitCode::SUCCESS
}
