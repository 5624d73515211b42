//! The layers in exported models.

use super::construction::{self, statements};
use super::model::{Call, Layer};
use crate::doc::{NOTICE, prefixed};

pub fn runtime(layers: &[Layer<'_>]) -> String {
    let layers = layers.iter().filter(|layer| !layer.is_unit);
    let build = |layer: &Layer<'_>| {
        format!(
            "{:?} => {{\n{}}}\n",
            layer.name,
            prefixed("    ", &(statements(layer, "?") + "Box::new(layer)"))
        )
    };
    let builders = prefixed("        ", &layers.clone().map(build).collect::<String>());
    let calls = layers.flat_map(|layer| layer.calls.iter().map(|call| arm(layer.name, call)));
    let calls = prefixed("        ", &calls.collect::<String>());
    format!(
        "//! {NOTICE} the layers in `dyngrad::nn`. Do not edit.

use super::prelude::*;

pub(super) fn build(class: &str, collection: &Parameters, settings: &Settings<'_>) -> Result<Option<Layer>> {{
    Ok(Some(match class {{
{builders}        _ => return Ok(None),
    }}))
}}

pub(super) fn find(name: &str) -> Option<Function> {{
    Some(match name {{
{calls}        _ => return None,
    }})
}}
"
    )
}

pub fn runtime_units(layers: &[Layer<'_>]) -> String {
    construction::units(layers, ["Parameters", "Result", "?"])
}

fn arm(class: &str, call: &Call<'_>) -> String {
    let values = Vec::from_iter(call.args.iter().map(|(name, kind)| kind.read(&format!("{name:?}"))));
    let method = &call.method.name;
    let result = format!("call.layer::<nn::{class}>()?.{method}({})", values.join(", "));
    let result = if call.result.reads_values() { format!("call.chosen({result}?)") } else { result };
    format!("\"{class}.{method}\" => |call| Ok({result}.into()),\n")
}
