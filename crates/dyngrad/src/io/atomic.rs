use std::io::{self, Write};
use std::path::Path;

/// Replaces the file at `path` whole, or leaves it as it was.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened like any new file, so that it gets the usual permissions and not a temporary file's.
    let mut file = tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
