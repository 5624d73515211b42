//! The layers' classes in the extension.

use super::model::{Call, Layer, OPTIONS, Role, Setting, sizes};
use crate::doc::{NOTICE, prefixed};
use crate::source::Method;
use crate::types::ArgumentType;

/// `by_hand` names the other classes of the Python module.
pub fn extension(layers: &[Layer<'_>], by_hand: &[String]) -> String {
    let layers: Vec<_> = layers.iter().filter(|layer| !layer.is_unit).collect();
    let classes: String = layers.iter().map(|layer| class(layer)).collect();
    let (names, by_hand) =
        (layers.iter().map(|layer| layer.name).collect::<Vec<_>>().join(", "), by_hand.join(", "));
    format!(
        "//! {NOTICE} the layers in `dyngrad::nn`. Do not edit.

use super::prelude::*;
{classes}
#[pymodule(name = \"layers\", submodule)]
pub(crate) mod layers_module {{
    #[pymodule_export]
    use crate::layers::generated::{{{names}}};
    #[pymodule_export]
    use crate::layers::by_hand::{{{by_hand}}};
}}
"
    )
}

/// A unit has no class in the extension. `Rnn` and `BiRnn` make theirs through one function.
pub fn units(layers: &[Layer<'_>]) -> String {
    let arms =
        prefixed("        ", &layers.iter().filter(|layer| layer.is_unit).map(arm).collect::<String>());
    format!(
        "//! {NOTICE} the recurrent units in `dyngrad::nn`. Do not edit.

use super::prelude::*;

/// A network of the unit that the settings name, if there is one.
pub(super) fn network_of<N: Network>(collection: &Collection, settings: &Settings<'_>) -> PyResult<Option<N>> {{
    match settings.unit()?.as_str() {{
{arms}        _ => Ok(None),
    }}
}}
"
    )
}

fn class(layer: &Layer<'_>) -> String {
    let name = layer.name;
    let mut made = construction(layer, layer.constructor);
    for setting in
        layer.settings.iter().filter(|setting| matches!(setting.role, Role::Alternative | Role::Part))
    {
        let (condition, other) =
            (condition(setting).unwrap_or_default(), construction(layer, setting.method));
        made = format!("if {condition} {{\n    {other}\n}} else {{\n{}}}", prefixed("    ", &made));
    }
    let before = match options(layer, Role::Structure, OPTIONS) {
        calls if calls.is_empty() => calls,
        calls => format!(
            "let {OPTIONS} = nn::{}::default();\n{calls}",
            layer.constructor.type_of(OPTIONS).unwrap_or_default()
        ),
    };
    let after = options(layer, Role::Option, "layer");
    let body = prefixed("        ", &format!("{before}let layer = {made};\n{after}Ok(Self(layer))"));
    let unused = if layer.constructor.args.is_empty() { "_" } else { "" };
    let methods: String = layer.calls.iter().map(|call| method(layer, call)).collect();
    format!(
        "
#[pyclass(frozen, module = \"dyngrad._native.layers\")]
struct {name}(nn::{name});

#[pymethods]
impl {name} {{
    #[new]
    fn new({unused}collection: &Collection, {unused}settings: Settings<'_>) -> PyResult<Self> {{
{body}    }}
{methods}}}
"
    )
}

fn arm(unit: &Layer<'_>) -> String {
    let (kind, name, options) = (&unit.kind, unit.name, options(unit, Role::Option, "unit"));
    let body =
        format!("let unit = nn::{name}::new();\n{options}N::new(collection, settings, unit).map(Some)");
    format!("{kind:?} => {{\n{}}}\n", prefixed("    ", &body))
}

fn construction(layer: &Layer<'_>, constructor: &Method) -> String {
    let setting = |name: &str| layer.settings.iter().find(|setting| setting.arg.name == name);
    let args =
        sizes(constructor).iter().filter_map(|(name, _)| setting(name)).map(|it| format!(", {}", value(it)));
    let (owner, name) = (layer.name, &constructor.name);
    if constructor.args.is_empty() {
        return format!("nn::{owner}::{name}()");
    }
    let args: String = args.chain(constructor.type_of(OPTIONS).map(|_| format!(", {OPTIONS}"))).collect();
    format!("nn::{owner}::{name}(collection, &settings.name()?{args}).or_raise()?")
}

/// Statements that call the `with_` methods on `variable`.
fn options(layer: &Layer<'_>, role: Role, variable: &str) -> String {
    let statement = |setting: &Setting<'_>| {
        let argument = if setting.method.args.is_empty() { String::new() } else { value(setting) };
        let raise = if setting.method.result.starts_with("Result") { ".or_raise()?" } else { "" };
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

fn method(layer: &Layer<'_>, call: &Call<'_>) -> String {
    let (name, result, recorder) = (&call.method.name, call.result.binding, call.result.recorder);
    let label = if call.signature.name == "self" { layer.name } else { &call.signature.name };
    let args: String = call.args.iter().map(|(name, kind)| format!(", {name}: {}", kind.binding)).collect();
    let graph = ArgumentType::graph_among(call.args.iter().map(|(name, kind)| (*name, kind)));
    let work = if call.result.reads_values() {
        format!("&{}, |x| self.0.{name}(x)", call.args[0].0)
    } else {
        let values: Vec<_> = call.args.iter().map(|(name, kind)| kind.convert(name)).collect();
        format!("&|cx| Ok(self.0.{name}({}))", values.join(", "))
    };
    format!(
        "
    fn {name}<'py>(&self, py: Python<'py>{args}) -> PyResult<{result}> {{
        Destination::or_current(py, {graph})?
            .{recorder}({label:?}, {work})
    }}
"
    )
}
