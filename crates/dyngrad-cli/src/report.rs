//! A command's result, for people or for scripts.

use serde::Serialize;
use serde_json::{Map, Value};

/// Named values, in the order they were added.
#[derive(Default)]
pub struct Report {
    fields: Map<String, Value>,
    /// What people get instead of the fields.
    text: Option<String>,
    /// What people get instead of the values of some fields.
    abridged: Map<String, Value>,
}

impl Report {
    /// A list that people get as one item a line.
    pub fn list(name: &str, items: Vec<String>) -> Self {
        Self::shown_as(items.iter().map(|item| format!("{item}\n")).collect()).with(name, items)
    }

    /// A report that people get as `text`, whatever its fields.
    pub fn shown_as(text: String) -> Self {
        Self { text: Some(text), ..Self::default() }
    }

    /// Adds a field, unless its value is `None`.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        if let Some(value) = serde_json::to_value(value).ok().filter(|value| !value.is_null()) {
            self.fields.insert(name.into(), value);
        }
        self
    }

    /// Adds a list of names, of which people get only the ends if it is long.
    pub fn with_abridged(mut self, name: &str, items: &[&str]) -> Self {
        self.abridged.insert(name.into(), abridged(items).into());
        self.with(name, items)
    }

    pub fn json(&self) -> String {
        format!("{}\n", Value::Object(self.fields.clone()))
    }

    pub fn text(&self) -> String {
        match &self.text {
            Some(text) => text.clone(),
            None => self
                .fields
                .iter()
                .map(|(name, value)| {
                    format!("{name}: {}\n", readable(self.abridged.get(name).unwrap_or(value)))
                })
                .collect(),
        }
    }
}

pub fn abridged(names: &[impl AsRef<str>]) -> String {
    match &names.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
        [first, second, .., before, last] if names.len() > 20 => {
            format!("{first}, {second}, ..., {before}, {last} ({} in all)", names.len())
        }
        all => all.join(", "),
    }
}

fn readable(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            if number == 0.0 || number.abs() >= 1e-4 {
                format!("{number:.4}")
            } else {
                format!("{number:.2e}")
            }
        }
        Value::Array(items) => items.iter().map(readable).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("\n  {name}: {}", readable(value))).collect()
        }
        other => other.to_string(),
    }
}
