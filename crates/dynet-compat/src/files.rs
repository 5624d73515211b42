//! Saving and loading under keys. An empty key means none, and a call that fails changes nothing.

use std::path::Path;

use dyngrad::internal::dynet;
use dyngrad::{Init, Result};

use crate::{Collection, Member, usage_error};

impl Collection {
    /// Saves the members, after the file's earlier content if `append`. A key starts with a slash, and
    /// replaces the collection's name at the front of theirs.
    pub fn save(&self, path: &Path, key: &str, append: bool) -> Result<()> {
        check_key(key)?;
        let mut members = self.members();
        if !key.is_empty() {
            if !key.starts_with('/') {
                return Err(usage_error(format!(
                    "save: the key {key:?} of a collection must start with '/'"
                )));
            }
            for Member { name, .. } in &mut members {
                // A loaded parameter keeps the name that it had in its file.
                let rest = name.strip_prefix(self.name()).unwrap_or(name.trim_start_matches('/'));
                *name = prefix(key) + rest;
            }
        }
        dynet::save(path, &members, append)
    }

    /// Fills the members from the records under `key`, by position within each kind.
    pub fn populate(&self, path: &Path, key: &str) -> Result<()> {
        dynet::populate(path, &prefix(key), &self.members())
    }

    /// Adds the first dense parameter named `key` in the file. It keeps that name, and uses up an unnamed number.
    pub fn load(&self, path: &Path, key: &str) -> Result<Member> {
        self.load_record(path, key, false)
    }

    /// [`load`](Self::load) for a lookup table.
    pub fn load_table(&self, path: &Path, key: &str) -> Result<Member> {
        self.load_record(path, key, true)
    }

    fn load_record(&self, path: &Path, key: &str, is_table: bool) -> Result<Member> {
        let record = dynet::read_record(path, key, is_table)?;
        let member = self.add_member("", |local| {
            Ok(Member { name: key.to_owned(), ..self.create(local, record.dims(), is_table, Init::Zeros)? })
        })?;
        record.populate(path, &member)?;
        Ok(member)
    }
}

/// Saves one parameter, after the file's earlier content if `append`. A key replaces its whole name.
pub fn save_member(member: &Member, path: &Path, key: &str, append: bool) -> Result<()> {
    check_key(key)?;
    let name = if key.is_empty() { &member.name } else { key }.to_owned();
    dynet::save(path, &[Member { name, ..member.clone() }], append)
}

/// Fills one parameter from the first record of its kind that is named `key`.
pub fn populate_member(member: &Member, path: &Path, key: &str) -> Result<()> {
    dynet::read_record(path, key, member.parameter.is_table())?.populate(path, member)
}

fn check_key(key: &str) -> Result<()> {
    if key == "/" || key.contains([' ', '#']) {
        return Err(usage_error(format!(
            "save: the key {key:?} may not be \"/\", or contain a space or '#'"
        )));
    }
    Ok(())
}

/// What the names under a collection's key start with.
fn prefix(key: &str) -> String {
    if key.is_empty() || key.ends_with('/') { key.to_owned() } else { format!("{key}/") }
}
