//! Reads and checks a layer's settings, which are its attributes in Python.

use std::str::FromStr;

use dyngrad::{Error, Parameters, Reduce, Result, fail, host, nn};

use crate::interpreter::Tables;
use crate::program::{Arg, Args};
use crate::value::FromValue;

/// No weight has to match a layer's steps, as one does its other counts, so the size of the file does not bound them.
const MOST_STEPS: usize = 4096;

pub(super) struct Settings<'a> {
    pub args: &'a Args,
    pub tables: &'a Tables,
}

impl<'a> Settings<'a> {
    pub(super) fn get<T: FromValue<'a>>(&self, name: &str) -> Result<T> {
        let value = self.tables.value(self.args.get(name).unwrap_or(&Arg::None), &[])?;
        value.get().map_err(|error| Error::new(error.kind(), format!("{name}: {}", error.message())))
    }

    pub(super) fn is_given(&self, name: &str) -> Result<bool> {
        Ok(!matches!(self.args.get(name), None | Some(Arg::None)))
    }

    /// One that is newer than the file is off.
    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        self.get(name).map(Option::unwrap_or_default)
    }

    pub(super) fn count(&self, name: &str) -> Result<usize> {
        let count = self.get(name)?;
        if name == "steps" && count > MOST_STEPS {
            fail!(File, "{count} steps are more than the limit of {MOST_STEPS}");
        }
        Ok(count)
    }

    pub(super) fn ids(&self, name: &str) -> Result<Vec<usize>> {
        self.get(name)
    }

    pub(super) fn counts(&self, name: &str) -> Result<Vec<usize>> {
        self.get(name)
    }

    pub(super) fn reduce(&self, name: &str) -> Result<Reduce> {
        self.get(name)
    }

    pub(super) fn choice<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.get::<&str>(name)?.parse()
    }

    pub(super) fn optional_choice<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.get::<Option<&str>>(name)?.map(str::parse).transpose()
    }

    pub(super) fn choices<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Vec<T>> {
        self.get::<Vec<&str>>(name)?.into_iter().map(str::parse).collect()
    }

    pub(super) fn number(&self, name: &str) -> Result<f32> {
        self.get(name)
    }

    pub(super) fn rate(&self, name: &str) -> Result<f32> {
        self.share(name)
    }

    pub(super) fn share(&self, name: &str) -> Result<f32> {
        match self.number(name)? {
            share @ 0.0..=1.0 => Ok(share),
            share => fail!(File, "{name} is {share}; expected a share from 0 to 1"),
        }
    }

    pub(super) fn not_negative(&self, name: &str) -> Result<f32> {
        host::checks::check_not_negative(name, self.number(name)?)
    }

    /// What the layer's parameters are named after.
    pub(super) fn name(&self) -> Result<String> {
        self.get::<&str>("_kind").map(Into::into)
    }

    /// The name of a recurrent layer's unit.
    pub(super) fn unit(&self) -> Result<String> {
        self.get::<&str>("_unit").map(Into::into)
    }

    /// The width of a stack's input, and then each layer's number of units.
    pub(super) fn sizes(&self) -> Result<Vec<usize>> {
        Ok([vec![self.count("inputs")?], self.counts("units")?].concat())
    }
}

/// An `Rnn` or a `BiRnn` of any unit. Dropout and noise are left out, since only training has them.
pub(super) trait Network: Sized {
    fn new(collection: &Parameters, settings: &Settings<'_>, unit: impl nn::Unit) -> Result<Self>;
}

impl Network for nn::Rnn {
    fn new(collection: &Parameters, settings: &Settings<'_>, unit: impl nn::Unit) -> Result<Self> {
        Self::new(collection, &settings.name()?, unit, &settings.sizes()?)
    }
}

impl Network for nn::BiRnn {
    fn new(collection: &Parameters, settings: &Settings<'_>, unit: impl nn::Unit) -> Result<Self> {
        Self::new(collection, &settings.name()?, unit, &settings.sizes()?)
    }
}
