//! The manual's table of the layers over graphs.

use super::model::Layer;

pub fn table(layers: &[Layer<'_>]) -> String {
    let mut table = String::from("| Layer | Model | Takes |\n|---|---|---|\n");
    for layer in layers {
        let Some(apply) = layer.calls.iter().find(|call| call.method.name == "apply") else { continue };
        let inputs: Vec<_> = apply
            .args
            .iter()
            .map(|(name, kind)| match (*name, kind.binding) {
                (_, "&Topology") => "A topology",
                (_, "&Relations") => "`Relations`",
                ("x", _) => "features",
                ("edges", _) => "edge features",
                ("local", _) => "another layer's result",
                (name, _) => name,
            })
            .collect();
        if matches!(inputs[0], "A topology" | "`Relations`") {
            table += &format!("| `{}` | {} | {} |\n", layer.name, layer.doc.title(), inputs.join(", "));
        }
    }
    table
}
