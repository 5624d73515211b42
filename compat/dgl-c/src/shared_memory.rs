//! Named POSIX shared memory.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use memmap2::{MmapOptions, MmapRaw};
use rustix::shm::{self, Mode, OFlags};

pub(crate) struct SharedMemory {
    mapping: MmapRaw,
    _name: Option<OwnedName>,
}

/// A name that is removed when the process that made it, and not a forked child, is done with it.
struct OwnedName {
    name: String,
    process: u32,
}

impl Drop for OwnedName {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            _ = shm::unlink(&self.name);
        }
    }
}

impl SharedMemory {
    /// An object that has this name already is resized and used.
    pub(crate) fn create(name: &str, size: usize) -> Result<Self> {
        let create = || {
            ensure!(size > 0, "the size is 0");
            let open = |flags| shm::open(name, OFlags::RDWR | flags, Mode::RUSR | Mode::WUSR).map(File::from);
            let own = || OwnedName { name: name.into(), process: std::process::id() };
            // A failure below removes a new object, and leaves an old one.
            let (file, new) = match open(OFlags::CREATE | OFlags::EXCL) {
                Err(rustix::io::Errno::EXIST) => (open(OFlags::CREATE)?, None),
                file => (file?, Some(own())),
            };
            // Otherwise a full file system would kill the process at some later write.
            #[cfg(target_os = "linux")]
            rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, size as u64)?;
            file.set_len(size as u64)?;
            let mapping = MmapOptions::new().len(size).map_raw(&file)?;
            Ok(Self { mapping, _name: Some(new.unwrap_or_else(own)) })
        };
        create().with_context(|| format!("cannot create shared memory {name:?} of {size} bytes"))
    }

    pub(crate) fn open(name: &str, size: usize) -> Result<Self> {
        let open = || {
            ensure!(size > 0, "the size is 0");
            let file = File::from(shm::open(name, OFlags::RDWR, Mode::empty())?);
            let present = file.metadata()?.len();
            ensure!(present >= size as u64, "it has only {present} bytes");
            Ok(Self { mapping: MmapOptions::new().len(size).map_raw(&file)?, _name: None })
        };
        open().with_context(|| format!("cannot open shared memory {name:?} of {size} bytes"))
    }

    pub(crate) fn first(&self) -> *mut u8 {
        self.mapping.as_mut_ptr()
    }
}
