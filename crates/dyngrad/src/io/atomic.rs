use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Starts the name of a file while it is being written. Only a process that is killed leaves one behind.
pub const PARTIAL_PREFIX: &str = ".dyngrad-partial-";

/// Replaces the file at `path` whole, or leaves it as it was. A link is followed, and permissions are kept.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_file(path, |file| file.write_all(contents))
}

/// [`write_atomically`], with whatever `write` writes.
pub(crate) fn replace_file<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let old = path.metadata().ok();
    // The rename would put a file in the place of a device or a pipe.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("not a regular file").into());
    }
    let directory = path.parent().unwrap_or(&path);
    // Opened like any new file, so that it gets the usual permissions and not a temporary file's.
    let mut file =
        tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(directory, |path| File::create_new(path))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(&path).map_err(io::Error::from)?;
    Ok(())
}
