//! Names the shared library, so that a program which is linked to it by path does not record that path.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdyngrad_c.so"),
        Ok("macos") => println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libdyngrad_c.dylib"),
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
