//! Names this version of the kernels, since CubeCL's cache on disk knows one only by its arguments.

use std::hash::{DefaultHasher, Hash, Hasher};

fn main() {
    let mut hasher = DefaultHasher::new();
    // The second has the enums that those arguments are made of.
    for folder in ["src", "../dyngrad-kernels/src"] {
        println!("cargo::rerun-if-changed={folder}");
        for file in glob::glob(&format!("{folder}/**/*.rs")).expect("it is a pattern").flatten() {
            std::fs::read(file).expect("a source can be read").hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=KERNELS_VERSION={:016x}", hasher.finish());
}
