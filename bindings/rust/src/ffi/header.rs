//! Holds the declarations to `gamhal.h`: each constant, each struct's size and fields, and each function's type.

use std::ffi::c_void;
use std::io::Write;
use std::process::{Command, Stdio};

use super::{Input, Output, constants, functions, structs};

pub trait CType {
    fn spelling() -> String;

    fn claims() -> Vec<String> {
        Vec::new()
    }
}

macro_rules! spelled {
    ($($type:ty => $spelling:literal),*) => {$(
        impl CType for $type {
            fn spelling() -> String {
                $spelling.into()
            }
        }
    )*};
}

spelled!(() => "void", c_void => "void", std::ffi::c_char => "char", f64 => "double");
spelled!(i32 => "int32_t", i64 => "int64_t", u64 => "uint64_t");
spelled!(Input<'_> => "gamhal_view", Output<'_> => "gamhal_view");

macro_rules! pointers {
    ($($type:ty => $suffix:literal),*) => {$(
        impl<T: CType> CType for $type {
            fn spelling() -> String {
                T::spelling() + $suffix
            }
        }
    )*};
}

pointers!(*const T => " const*", &T => " const*", Option<&T> => " const*", *mut T => "*", &mut T => "*");

impl CType for Option<structs::ProgressCallback> {
    fn spelling() -> String {
        "int32_t (*)(void*, const gamhal_fit_progress*)".into()
    }
}

impl CType for Option<structs::SumCallback> {
    fn spelling() -> String {
        "int32_t (*)(void*, double*, int64_t)".into()
    }
}

fn has_type(expression: &str, spelling: &str) -> String {
    format!("__builtin_types_compatible_p(__typeof__({expression}), {spelling})")
}

pub fn whole<S: CType>() -> String {
    format!("sizeof({0}) == {1} && _Alignof({0}) == {2}", S::spelling(), size_of::<S>(), align_of::<S>())
}

pub fn field<S: CType, F: CType>(name: &str, offset: usize) -> String {
    let (owner, name) = (S::spelling(), name.trim_start_matches("r#"));
    format!("offsetof({owner}, {name}) == {offset} && {}", has_type(&format!("(({owner}*)0)->{name}"), &F::spelling()))
}

pub fn function<R: CType>(name: &str, arguments: &[String]) -> String {
    let arguments = if arguments.is_empty() { "void".into() } else { arguments.join(", ") };
    has_type(name, &format!("{}({arguments})", R::spelling()))
}

/// Gives the compiler's complaints, if it has any.
fn compile(claims: &[String]) -> Result<(), String> {
    let mut compiler = Command::new("sh")
        .args(["-c", r#"eval "${CC:-cc} -std=c11 -fsyntax-only $(${PKG_CONFIG:-pkg-config} --cflags gamhal) -xc -""#])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let assertions: String = claims.iter().map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n")).collect();
    let source = format!("#include <gamhal/gamhal.h>\n{assertions}");
    let mut input = compiler.stdin.take().unwrap();
    let writer = std::thread::spawn(move || input.write_all(source.as_bytes()));
    let output = compiler.wait_with_output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    writer.join().unwrap().map_err(|error| error.to_string())
}

#[test]
fn the_declarations_match_the_header() {
    if let Err(complaints) = compile(&[constants::claims(), structs::claims(), functions::claims()].concat()) {
        panic!("{complaints}");
    }
}

#[test]
fn a_wrong_declaration_is_noticed() {
    let wrong = [
        field::<structs::gamhal_view, i64>("rows", 8),
        field::<structs::gamhal_view, f64>("rows", 16),
        function::<i32>("gamhal_plan_check", &[<*mut super::gamhal_device>::spelling()]),
    ];
    let complaints = compile(&wrong).unwrap_err();
    assert_eq!(complaints.matches("error:").count(), wrong.len(), "{complaints}");
}
