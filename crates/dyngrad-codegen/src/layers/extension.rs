//! The layers' classes in the extension.

use super::construction::{self, statements};
use super::model::{Call, Layer};
use crate::doc::{NOTICE, prefixed};
use crate::types::ArgumentType;

const RAISE: &str = ".or_raise()?";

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

pub fn units(layers: &[Layer<'_>]) -> String {
    construction::units(layers, ["Collection", "PyResult", RAISE])
}

fn class(layer: &Layer<'_>) -> String {
    let (name, body) = (layer.name, prefixed("        ", &(statements(layer, RAISE) + "Ok(Self(layer))")));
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
