//! The Rust that makes a layer from its settings, in the extension and in exported models.

use super::model::{Layer, OPTIONS, Role, Setting, sizes};
use crate::doc::{NOTICE, prefixed};
use crate::source::Method;

/// Statements that make `layer`. `raise` follows each call that can fail.
pub fn statements(layer: &Layer<'_>, raise: &str) -> String {
    let mut made = construction(layer, layer.constructor, raise);
    for setting in
        layer.settings.iter().filter(|setting| matches!(setting.role, Role::Alternative | Role::Part))
    {
        let (condition, other) =
            (condition(setting).unwrap_or_default(), construction(layer, setting.method, raise));
        made = format!("if {condition} {{\n    {other}\n}} else {{\n{}}}", prefixed("    ", &made));
    }
    let before = match options(layer, Role::Structure, OPTIONS, raise) {
        calls if calls.is_empty() => calls,
        calls => format!(
            "let {OPTIONS} = nn::{}::default();\n{calls}",
            layer.constructor.type_of(OPTIONS).unwrap_or_default()
        ),
    };
    format!("{before}let layer = {made};\n{}", options(layer, Role::Option, "layer", raise))
}

/// A unit has no class of its own. `Rnn` and `BiRnn` make theirs through one function, with these types.
pub fn units(layers: &[Layer<'_>], [collection, result, raise]: [&str; 3]) -> String {
    let arms = prefixed(
        "        ",
        &layers.iter().filter(|layer| layer.is_unit).map(|unit| arm(unit, raise)).collect::<String>(),
    );
    format!(
        "//! {NOTICE} the recurrent units in `dyngrad::nn`. Do not edit.

use super::prelude::*;

/// A network of the unit that the settings name, if there is one.
pub(super) fn network_of<N: Network>(collection: &{collection}, settings: &Settings<'_>) -> {result}<Option<N>> {{
    match settings.unit()?.as_str() {{
{arms}        _ => Ok(None),
    }}
}}
"
    )
}

fn arm(unit: &Layer<'_>, raise: &str) -> String {
    let (kind, name, options) = (&unit.kind, unit.name, options(unit, Role::Option, "unit", raise));
    let body =
        format!("let unit = nn::{name}::new();\n{options}N::new(collection, settings, unit).map(Some)");
    format!("{kind:?} => {{\n{}}}\n", prefixed("    ", &body))
}

fn construction(layer: &Layer<'_>, constructor: &Method, raise: &str) -> String {
    let setting = |name: &str| layer.settings.iter().find(|setting| setting.arg.name == name);
    let args =
        sizes(constructor).iter().filter_map(|(name, _)| setting(name)).map(|it| format!(", {}", value(it)));
    let (owner, name) = (layer.name, &constructor.name);
    if constructor.args.is_empty() {
        return format!("nn::{owner}::{name}()");
    }
    let args: String = args.chain(constructor.type_of(OPTIONS).map(|_| format!(", {OPTIONS}"))).collect();
    format!("nn::{owner}::{name}(collection, &settings.name()?{args}){raise}")
}

/// Statements that call the `with_` methods on `variable`.
fn options(layer: &Layer<'_>, role: Role, variable: &str, raise: &str) -> String {
    let statement = |setting: &Setting<'_>| {
        let argument = if setting.method.args.is_empty() { String::new() } else { value(setting) };
        let raise = if setting.method.result.starts_with("Result") { raise } else { "" };
        let call = format!("{variable}.{}({argument}){raise}", setting.method.name);
        match condition(setting) {
            Some(condition) => {
                format!("let {variable} = if {condition} {{ {call} }} else {{ {variable} }};\n")
            }
            None => format!("let {variable} = {call};\n"),
        }
    };
    layer.settings.iter().filter(|setting| setting.role == role).map(statement).collect()
}

fn value(setting: &Setting<'_>) -> String {
    let borrow = if setting.kind.is_list() { "&" } else { "" };
    format!("{borrow}settings.{}({:?})?", setting.kind.reader, setting.attribute())
}

/// When the setting's method is called, unless it always is.
fn condition(setting: &Setting<'_>) -> Option<String> {
    match setting.role {
        _ if setting.is_negated() => Some(format!("!{}", value(setting))),
        Role::Option | Role::Structure if setting.method.args.is_empty() => Some(value(setting)),
        Role::Option | Role::Structure if !setting.arg.is_optional() => None,
        _ => Some(format!("settings.is_given({:?})?", setting.attribute())),
    }
}
