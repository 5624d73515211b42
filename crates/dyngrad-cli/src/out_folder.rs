//! A run's lock on `--out`: no other run has the folder, and nothing in it is replaced unasked.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dyngrad::host::files::PARTIAL_PREFIX;

use crate::arguments::TrainOptions;
use crate::model_dir::{self, CURVE, check_checkpoint};
use crate::progress::note;
use crate::training::is_learning_curve;

/// A file, since network file systems do not share the locks of folders between machines.
const LOCK: &str = ".dyngrad-lock";

/// The system frees the lock when the process ends, however it does.
pub struct FolderLock {
    folder: PathBuf,
    is_new: bool,
    _lock: File,
}

impl FolderLock {
    pub fn acquire(folder: &Path, options: &TrainOptions, folds: u16) -> Result<Self> {
        let (name, is_new) = (folder.display(), !folder.exists());
        fs::create_dir_all(folder).with_context(|| format!("{name}: cannot make the folder"))?;
        let this = Self { folder: folder.into(), is_new, _lock: lock(folder)? };
        let holds_run = check_files(folder, folds)?;
        if options.resume || options.overwrite {
            // A run that was killed may have left one half written.
            model_dir::remove_files(folder, |_, name| name.starts_with(PARTIAL_PREFIX))?;
        } else {
            ensure!(
                !holds_run,
                "{name} holds a model or a checkpoint; give --resume to go on with it, or --overwrite to replace it"
            );
        }
        Ok(this)
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        _ = fs::remove_file(self.folder.join(LOCK));
        if self.is_new {
            // This fails unless the run has saved nothing.
            _ = fs::remove_dir(&self.folder);
        }
    }
}

fn lock(folder: &Path) -> Result<File> {
    let (name, path) = (folder.display(), folder.join(LOCK));
    let file = File::options().create(true).append(true).open(&path);
    let file = file.with_context(|| format!("{name}: cannot write in the folder"))?;
    match file.try_lock() {
        Ok(()) if is_at(&file, &path) => {}
        Ok(()) | Err(TryLockError::WouldBlock) => {
            bail!("{name} is in use by another run; give another --out")
        }
        Err(TryLockError::Error(cause)) => note(&format!(
            "warning: {name}: the file system cannot lock the folder against other runs: {cause}"
        )),
    }
    Ok(file)
}

/// A run that was just ending may have removed the file between its opening and its locking.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), path.metadata()), (Ok(own), Ok(there)) if own.ino() == there.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}

/// Refuses any file that a run would replace and that no run wrote. Returns whether there is a model or checkpoint.
fn check_files(folder: &Path, folds: u16) -> Result<bool> {
    const FOREIGN: &str =
        "--out holds a file that this release will not replace; move it, or give another folder";
    let (holds_model, curve) = (model_dir::holds_model(folder), folder.join(CURVE));
    if holds_model {
        model_dir::open::<serde::de::IgnoredAny>(folder).context(FOREIGN)?;
    }
    for path in (0..folds).map(|fold| model_dir::checkpoint(folder, fold)).filter(|path| path.exists()) {
        check_checkpoint(&path).context(FOREIGN)?;
    }
    let is_ours = || fs::read_to_string(&curve).is_ok_and(|svg| is_learning_curve(&svg));
    ensure!(!curve.exists() || is_ours(), "{FOREIGN}: {}: no run drew it", curve.display());
    Ok(holds_model
        || model_dir::files(folder)?.iter().any(|(path, name)| model_dir::is_checkpoint(path, name)))
}
