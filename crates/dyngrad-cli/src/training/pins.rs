//! All that decides a run's results, by name. It must be the same when the run is resumed, and on every rank.

use anyhow::Result;
use clap::CommandFactory;
use serde_json::{Map, Value};

use super::checksum::Checksum;
use super::learner::{Learner, TrainingData};
use super::run::Run;
use crate::arguments::Arguments;

/// Keys of a model's description, outside its settings, and what sets them.
const READING: [(&str, &str); 5] = [
    ("task", "the task"),
    ("data_format", "the data's format"),
    ("tag_column", "--tag-column"),
    ("key_columns", "the choice of key columns"),
    ("directed", "--directed"),
];
/// A setting that descriptions leave out unless it is given.
const OPTIONAL_SETTING: &str = "fanout";

/// Causes come before their effects, since the first that differs is reported.
pub fn list<L: Learner>(
    model: &L,
    data: &TrainingData<L::Example>,
    dev: Option<&[L::Example]>,
    run: &Run,
) -> Result<Vec<(String, String)>> {
    // By way of text, which keeps a rate of 0.1 that short.
    let mut description: Map<_, _> = serde_json::from_str(&serde_json::to_string(&model.description())?)?;
    let mut settings: Map<_, _> =
        serde_json::from_value(description.shift_remove("settings").unwrap_or_default())?;
    settings.entry(OPTIONAL_SETTING).or_insert(Value::Null);
    // Without a cooldown, no epoch depends on how many follow it.
    if model.hyperparameters().cooldown == 0.0 {
        settings.shift_remove("epochs");
    }
    let mut pins: Vec<_> =
        READING.iter().map(|(key, name)| (name.to_string(), shown(description.get(*key)))).collect();
    pins.extend(settings.iter().map(|(key, value)| (setting_name(key), shown(Some(value)))));
    let mut pin =
        |name: &str, value: Option<String>| pins.push((name.into(), value.unwrap_or_else(|| shown(None))));
    pin("--folds", run.fold.map(|fold| fold.count.to_string()));
    pin("the number of ranks", Some(run.ranks.count().to_string()));

    let summary = |examples: &[L::Example]| {
        let mut checksum = Checksum::default();
        examples.iter().for_each(|example| model.add_to_checksum(example, &mut checksum));
        format!("{} {} with {checksum}", examples.len(), model.unit())
    };
    let (train, generated) = match data {
        TrainingData::Stored(examples) => (Some(summary(examples)), None),
        TrainingData::Generated { per_epoch, .. } => (None, Some(per_epoch.to_string())),
    };
    let [train_name, dev_name] = match &run.graphs {
        Some(_) => ["the training part of --data", "the dev part of --data"],
        None => ["--train", "--dev"],
    };
    pin("--data", run.graphs.as_ref().map(Checksum::to_string));
    pin(train_name, train);
    pin("--examples", generated);
    pin(dev_name, dev.map(summary));
    pin("--embeddings or --extra-words", run.embeddings.as_ref().map(Checksum::to_string));
    // Its effect is in the checksums of the data.
    description.shift_remove("blanks");
    let mut rest = Checksum::default();
    rest.text(Some(&Value::Object(description).to_string()));
    pin("the data's vocabulary, labels or columns", Some(rest.to_string()));
    Ok(pins)
}

fn shown(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => "not given".into(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

fn setting_name(key: &str) -> String {
    let command = Arguments::command();
    let tasks = command.get_subcommands().flat_map(|verb| verb.get_subcommands());
    match tasks.flat_map(|task| task.get_arguments()).any(|flag| flag.get_id() == key) {
        true => format!("--{}", key.replace('_', "-")),
        false => format!("the setting {key}"),
    }
}
