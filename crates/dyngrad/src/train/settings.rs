//! The settings that decide a step, as text that checkpoints hold and compare.

use std::collections::BTreeMap;

use super::checkpoint::key;
use super::{Optimizer, Trainer};
use crate::base::file::Attempt;
use crate::io::{TensorReader, TensorWriter};

const OF_TRAINER: &str = "settings";
const OF_OPTIMIZER: &str = "optimizer";
/// A file leaves such a setting out.
const NOT_SET: &str = "not set";
/// The most changes that an error lists.
const MOST_LISTED: usize = 6;

type Settings = BTreeMap<String, String>;

/// The shortest text that gives `value` back, and the same for both zeros.
pub(super) fn shown(value: f32) -> String {
    (value + 0.0).to_string()
}

fn collected(settings: impl IntoIterator<Item = (&'static str, String)>) -> Settings {
    settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

impl Trainer {
    fn own_settings(&self) -> Settings {
        collected([
            ("schedule", self.schedule.description()),
            ("early stopping", self.early_stopping.map_or(NOT_SET.into(), |rule| rule.description())),
            ("plateau", self.plateau.map_or(NOT_SET.into(), |rule| rule.description())),
            ("clipping", if self.max_norm == f32::INFINITY { "off".into() } else { shown(self.max_norm) }),
            ("weight decay", shown(self.weight_decay)),
            ("sparse updates", if self.sparse_updates { "on" } else { "off" }.into()),
        ])
    }

    /// The main optimiser's rate is no setting: it is progress, which a checkpoint restores.
    fn optimizer_settings(&self, exception: Option<Optimizer>) -> Settings {
        let rate = exception.map_or_else(|| "the main optimizer's".into(), |own| shown(own.rate));
        collected(exception.unwrap_or(self.optimizer).settings().into_iter().chain([("rate", rate)]))
    }

    pub(super) fn write_settings(&self, file: &mut TensorWriter) -> Attempt {
        let mut write = |key: String, mut settings: Settings| {
            settings.retain(|_, value| value != NOT_SET);
            serde_json::to_string(&settings).map(|text| file.add_text(&key, &text))
        };
        write(key(OF_TRAINER), self.own_settings())?;
        write(key(OF_OPTIMIZER), self.optimizer_settings(None))?;
        for parameter in self.parameters.iter() {
            if let exception @ Some(_) = self.exception_for(&parameter) {
                write(self.key_for(OF_OPTIMIZER, &parameter), self.optimizer_settings(exception))?;
            }
        }
        Ok(())
    }

    /// Refuses a checkpoint whose rules or settings differ from this trainer's.
    pub(super) fn check_settings(&self, file: &TensorReader<'_>) -> Attempt {
        let mut changes =
            self.changed_rule(file).map_or_else(|| self.changed_settings(file), |rule| Ok(vec![rule]))?;
        if changes.is_empty() {
            return Ok(());
        }
        if changes.len() > MOST_LISTED {
            let others = changes.split_off(MOST_LISTED).len();
            changes.push(format!("and {others} more"));
        }
        let advice = "to go on with this trainer's settings, use load_with_new_settings (in Python, new_settings=True)";
        Err(format!("{}; {advice}", changes.join("; ")).into())
    }

    fn changed_rule(&self, file: &TensorReader<'_>) -> Option<String> {
        self.parameters.expected_in(file).into_iter().find_map(|parameter| {
            let (name, rule) =
                (self.parameters.local_name(&parameter), self.optimizer_for(&parameter).name());
            let is_known = file.has(&self.key_for(rule, &parameter));
            (!is_known).then(|| format!("parameter {name:?} was trained with another optimizer than {rule}"))
        })
    }

    fn changed_settings(&self, file: &TensorReader<'_>) -> Attempt<Vec<String>> {
        // Format 2 has none.
        if !file.has(&key(OF_TRAINER)) {
            return Ok(Vec::new());
        }
        let compare = |key: &str, own: Settings, owner: &str| -> Attempt<Vec<String>> {
            let saved: Settings =
                serde_json::from_str(file.text(key)?).map_err(|cause| format!("{key:?}: {cause}"))?;
            let change = |(name, now): (&String, &String)| {
                let was = saved.get(name).map_or(NOT_SET, String::as_str);
                (was != now).then(|| format!("{name}{owner} has changed: it was {was}, and is now {now}"))
            };
            Ok(own.iter().filter_map(change).collect())
        };
        let (mut changes, mut is_main_used) = (compare(&key(OF_TRAINER), self.own_settings(), "")?, false);
        let mut of_exceptions = Vec::new();
        for parameter in self.parameters.iter() {
            let saved = Some(self.key_for(OF_OPTIMIZER, &parameter)).filter(|key| file.has(key));
            match (saved, self.exception_for(&parameter)) {
                (None, None) => is_main_used = true,
                (saved, exception) => of_exceptions.extend(compare(
                    &saved.unwrap_or_else(|| key(OF_OPTIMIZER)),
                    self.optimizer_settings(exception),
                    &format!(" of parameter {:?}", self.parameters.local_name(&parameter)),
                )?),
            }
        }
        if is_main_used {
            changes.extend(compare(&key(OF_OPTIMIZER), self.optimizer_settings(None), "")?);
        }
        changes.extend(of_exceptions);
        Ok(changes)
    }
}
