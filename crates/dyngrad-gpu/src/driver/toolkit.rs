//! Finds CUDA's compiler and headers: under `CUDA_PATH`, in the usual places, or in pip's wheels.

#![allow(unsafe_code, reason = "it loads NVIDIA's libraries, and tells CubeCL of them")]

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cubecl::cuda::install;
use glob::{Pattern, glob};

use super::Outcome;

/// A folder with `include`, and the one with its NVRTC unless the system's loader finds that.
#[derive(Debug, PartialEq)]
struct Toolkit(PathBuf, Option<PathBuf>);

/// Makes NVRTC ready for CubeCL, which looks for it by name, and for its headers under `CUDA_PATH`.
pub(crate) fn load_compiler() -> Outcome {
    static OUTCOME: OnceLock<Outcome> = OnceLock::new();
    OUTCOME.get_or_init(load).clone()
}

fn load() -> Outcome {
    let usual = install::cuda_path().and_then(|root| toolkit_at(&root));
    let is_chosen = std::env::var_os("CUDA_PATH").is_some();
    let found =
        usual.or_else(|| environments().iter().filter(|_| !is_chosen).find_map(|root| in_wheels(root)));
    let Some(Toolkit(root, libraries)) = found else {
        return Err(
            "CUDA's headers were not found; install PyTorch's or NVIDIA's wheels, or set CUDA_PATH".into()
        );
    };
    // NVRTC opens the first of these by name too.
    for name in ["libnvrtc-builtins.so.*", "libnvrtc.so.*"] {
        if let Some(file) = libraries.iter().find_map(|folder| matches(folder, name).next()) {
            // SAFETY: it is NVIDIA's library, which any use of CUDA loads. It stays for the life of the process.
            std::mem::forget(unsafe { libloading::Library::new(file) });
        }
    }
    // SAFETY: as above.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(format!("CUDA's NVRTC is neither under {} nor on the path of libraries", root.display()));
    }
    if install::cuda_path().as_ref() != Some(&root) {
        // SAFETY: CubeCL has no other way to be told. Rust's readers take a lock, and this is done once, as Python's
        // programs do with `os.environ`.
        unsafe { std::env::set_var("CUDA_PATH", root) };
    }
    Ok(())
}

fn matches(folder: &Path, pattern: &str) -> impl DoubleEndedIterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", Pattern::escape(&folder.to_string_lossy()));
    Vec::from_iter(glob(&pattern).into_iter().flatten().flatten()).into_iter()
}

fn toolkit_at(root: &Path) -> Option<Toolkit> {
    // The wheels of CUDA 12 have a folder for each part.
    let compiler = ["lib*/libnvrtc.so.*", "../cuda_nvrtc/lib/libnvrtc.so.*"].into_iter();
    let library = compiler.flat_map(|pattern| matches(root, pattern)).next();
    let libraries = library.and_then(|file| file.parent().map(Path::to_owned));
    root.join("include/cuda_runtime.h").is_file().then(|| Toolkit(root.to_owned(), libraries))
}

fn in_wheels(environment: &Path) -> Option<Toolkit> {
    let parts = ["cu[0-9]*", "cuda_runtime"].into_iter();
    let roots =
        parts.flat_map(|part| matches(environment, &format!("lib*/python3*/*-packages/nvidia/{part}")).rev());
    roots.filter_map(|root| toolkit_at(&root)).find(|toolkit| toolkit.1.is_some())
}

/// Where Python may have packages: around this program, in the active environment, and around the others on the path.
fn environments() -> Vec<PathBuf> {
    let program = std::env::args_os().next().map(PathBuf::from).filter(|path| path.components().count() > 1);
    let own = program.and_then(|path| Some(std::path::absolute(path).ok()?.parent()?.parent()?.to_owned()));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let others = std::env::split_paths(&path).filter_map(|folder| folder.parent().map(Path::to_owned));
    let users = std::env::home_dir().map(|home| home.join(".local"));
    own.into_iter().chain(active).chain(others).chain(users).filter(|root| root.is_absolute()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wheels_of_either_layout_are_found_once_they_have_a_compiler() {
        for [headers, compiler] in [["cu13", "cu13/lib"], ["cuda_runtime", "cuda_runtime/../cuda_nvrtc/lib"]]
        {
            let environment = tempfile::Builder::new().prefix("[env]").tempdir().unwrap();
            let nvidia = environment.path().join("lib/python3.13/site-packages/nvidia");
            for file in [format!("{headers}/include/cuda_runtime.h"), format!("{compiler}/libnvrtc.so.12")] {
                assert_eq!(in_wheels(environment.path()), None);
                std::fs::create_dir_all(nvidia.join(&file).parent().unwrap()).unwrap();
                std::fs::write(nvidia.join(file), "").unwrap();
            }
            let expected = Toolkit(nvidia.join(headers), Some(nvidia.join(compiler)));
            assert_eq!(in_wheels(environment.path()), Some(expected));
        }
    }
}
