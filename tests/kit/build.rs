//! Exists so that cargo sets `OUT_DIR`, from which even a doc test can find the built programs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
