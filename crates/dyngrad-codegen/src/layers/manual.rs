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
                (_, "Features<'py>") => "dense or sparse features",
                ("x", _) => "features",
                ("edges", _) => "edge features",
                (name, _) => name,
            })
            .collect();
        if matches!(inputs[0], "A topology" | "`Relations`") {
            table += &format!("| `{}` | {} | {} |\n", layer.name, layer.doc.title(), inputs.join(", "));
        }
    }
    table
}
