use std::io::{self, Write};
use std::path::Path;

/// Replaces the file at `path` whole, or leaves it as it was. A link is followed, and permissions are kept.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    // Opened like any new file, so that it gets the usual permissions and not a temporary file's.
    let mut file = tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
