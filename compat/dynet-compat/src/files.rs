//! Saving and loading under keys. An empty key means none.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use dyngrad::Result;
use dyngrad::host::dynet::files::{self as dynet, Member};

use crate::collection::dim_of;
use crate::{Collection, Dim, Parameter, fail};

/// A model file that is being written. Each save adds its records whole or not at all, and an old file stays
/// until the first has succeeded.
#[derive(Debug)]
pub struct Saver {
    path: PathBuf,
    next: NextSave,
}

#[derive(Debug)]
enum NextSave {
    Replaces,
    /// Adds to a copy, since half a record would spoil what the file held before.
    ExtendsCopy,
    /// Adds to the file that this saver wrote, without a copy for each of many saves.
    Extends,
    /// Writes to a pipe or a device.
    Streams(File),
}

impl Saver {
    /// Checks that the file can be written, and makes it if it is missing. With `append`, its records are kept.
    pub fn open(path: &Path, append: bool) -> Result<Self> {
        let open = || {
            let file = File::options().create(true).append(true).open(path)?;
            let next = match file.metadata()?.is_file() {
                false => NextSave::Streams(file),
                true if append => NextSave::ExtendsCopy,
                true => NextSave::Replaces,
            };
            Ok(Self { path: std::path::absolute(path)?, next })
        };
        naming(path, open())
    }

    /// Adds a collection's members. A key starts with a slash, and replaces the collection's name at the
    /// front of theirs.
    pub fn save_collection(&mut self, collection: &Collection, key: &str) -> Result<()> {
        self.write(&collection.records(key)?)
    }

    /// Adds one parameter. A key replaces its whole name.
    pub fn save(&mut self, parameter: &Parameter, key: &str) -> Result<()> {
        self.write(&[parameter.record(key)?])
    }

    fn write(&mut self, records: &[Member]) -> Result<()> {
        let path = &self.path;
        match &mut self.next {
            NextSave::Replaces => dynet::save(path, records, false).map(|()| self.next = NextSave::Extends),
            NextSave::ExtendsCopy => dynet::save(path, records, true),
            NextSave::Extends => {
                dynet::append(&mut naming(path, File::options().append(true).open(path))?, path, records)
            }
            NextSave::Streams(file) => dynet::append(file, path, records),
        }
    }
}

fn naming<T>(path: &Path, outcome: io::Result<T>) -> Result<T> {
    outcome.or_else(|cause| fail!(File, "save: {}: {cause}", path.display()))
}

impl Collection {
    fn records(&self, key: &str) -> Result<Vec<Member>> {
        check_key(key)?;
        if !key.is_empty() && !key.starts_with('/') {
            fail!(Usage, "the key {key:?} of a collection must start with '/'");
        }
        let mut records: Vec<_> = self.members().iter().map(|member| member.entry.member.clone()).collect();
        for Member { name, .. } in records.iter_mut().filter(|_| !key.is_empty()) {
            // A loaded parameter keeps the name that it had in its file.
            let rest = name.strip_prefix(self.name()).unwrap_or(name.trim_start_matches('/'));
            *name = prefix(key) + rest;
        }
        Ok(records)
    }

    /// Writes the members as [`Saver::save_collection`] does. The file changes whole or not at all.
    pub fn save(&self, path: &Path, key: &str, append: bool) -> Result<()> {
        dynet::save(path, &self.records(key)?, append)
    }

    /// Adds zeros under a full name, as [`load`](Self::load) would name them.
    pub fn add_named(&self, name: &str, dim: Dim, is_table: bool) -> Result<Parameter> {
        self.add_member("", |local| Ok(Member { name: name.into(), ..self.create(local, dim, is_table)? }))
    }

    /// Fills the members from the records under `key`, by position within each kind.
    pub fn populate(&self, path: &Path, key: &str) -> Result<()> {
        dynet::populate(path, &prefix(key), &self.records("")?)
    }

    /// Adds the first parameter of this kind that is named `key` in the file. It keeps that name, and uses
    /// up an unnamed number.
    pub fn load(&self, path: &Path, key: &str, is_table: bool) -> Result<Parameter> {
        let record = dynet::read_record(path, required(key)?, is_table)?;
        self.add_member("", |local| {
            let member = Member { name: key.into(), ..self.create(local, dim_of(record.dims())?, is_table)? };
            record.populate(path, &member).map(|()| member)
        })
    }
}

impl Parameter {
    fn record(&self, key: &str) -> Result<Member> {
        check_key(key)?;
        Ok(Member {
            name: if key.is_empty() { self.name() } else { key }.into(),
            ..self.entry.member.clone()
        })
    }

    /// Writes the parameter as [`Saver::save`] does. The file changes whole or not at all.
    pub fn save(&self, path: &Path, key: &str, append: bool) -> Result<()> {
        dynet::save(path, &[self.record(key)?], append)
    }

    /// Fills the parameter from the first record of its kind that is named `key`.
    pub fn populate(&self, path: &Path, key: &str) -> Result<()> {
        dynet::read_record(path, required(key)?, self.native().is_table())?.populate(path, &self.entry.member)
    }
}

fn required(key: &str) -> Result<&str> {
    if key.is_empty() {
        fail!(Usage, "one parameter cannot be loaded without a key");
    }
    Ok(key)
}

fn check_key(key: &str) -> Result<()> {
    if key == "/" || key.contains([' ', '#']) {
        fail!(Usage, "the key {key:?} may not be \"/\", or contain a space or '#'");
    }
    Ok(())
}

/// What the names under a collection's key start with.
fn prefix(key: &str) -> String {
    if key.is_empty() || key.ends_with('/') { key.to_owned() } else { format!("{key}/") }
}
