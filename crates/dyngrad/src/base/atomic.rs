//! Files that are replaced whole or not at all.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// Starts the name of a file while it is being written. Only a process that is killed leaves one behind.
pub const PARTIAL_PREFIX: &str = ".dyngrad-partial-";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path` whole, or leaves it as it was. A link is followed, and permissions are kept.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_file(path, |file| file.write_all(contents))
}

/// [`write_atomically`], with whatever `write` writes.
pub(crate) fn replace_file<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    Ok(Replacement::new(path, write)?.commit()?)
}

/// A whole new file, under a temporary name beside the one that it will replace.
pub(crate) struct Replacement {
    file: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    pub(crate) fn new<E: From<io::Error>>(
        path: &Path,
        write: impl FnOnce(&mut File) -> Result<(), E>,
    ) -> Result<Self, E> {
        let old = path.metadata().ok();
        // The rename would put a file in the place of a device or a pipe.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("not a regular file").into());
        }
        let target = follow_links(path)?;
        // `tempfile`'s own names leave a thread's handle behind, which valgrind reports in a C program.
        let name = format!("{PARTIAL_PREFIX}{:016x}", RandomState::new().hash_one(std::process::id()));
        let partial = folder_of(&target).join(name);
        // Opened like any new file, so that it gets the usual permissions and not a temporary file's.
        let mut file =
            NamedTempFile::from_parts(File::create_new(&partial)?, TempPath::try_from_path(partial)?);
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        write(file.as_file_mut())?;
        file.as_file().sync_all()?;
        Ok(Self { file, target })
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        self.file.persist(&self.target)?;
        sync_folder(folder_of(&self.target))
    }
}

/// Where `path` leads, whether or not a file is there yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..=MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes a rename outlast a power cut.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows, some file systems, and folders that may be written but not listed offer no way to.
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        outcome => outcome,
    }
}
