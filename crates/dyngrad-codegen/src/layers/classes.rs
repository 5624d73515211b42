//! The layers' classes in Python. Each keeps its settings and parameters, and calls its class in the extension.

use super::model::{Call, Layer, Role, Setting};
use crate::doc::{NOTICE, prefixed};
use crate::signature::Argument;

const IMPORTS: &str = "\
from collections.abc import Iterable, Sequence

import numpy as np

from .._native import layers
from .._native.core import Expr, Parameter
from .._native.layers import Relations
from .._native.topology import Derived, Topology
from .._types import Activation, Aggregator, Features, Ids, Indices, Norm, Operand, Reduce, Scaler
from ._layer import Layer, as_tuple
from ._recurrent import Rnn
";

/// What every unit's class takes and passes on to `Rnn`, after its sizes and its own settings.
const NETWORK_SETTINGS: [&str; 3] = ["dropout", "hidden_dropout", "weight_noise"];

pub fn classes(layers: &[Layer<'_>]) -> String {
    let names: String = layers.iter().map(|layer| format!("    {:?},\n", layer.name)).collect();
    let classes: String = layers.iter().map(class).collect();
    format!(
        "\"\"\"{NOTICE} the layers in Rust. Do not edit.\"\"\"\n\n{IMPORTS}\n__all__ = [\n{names}]\n{classes}"
    )
}

fn class(layer: &Layer<'_>) -> String {
    let (name, kind) = (layer.name, &layer.kind);
    let (base, mut body) = match layer.is_unit {
        true => ("Rnn".into(), format!("_unit = {kind:?}\n")),
        false => {
            (format!("Layer[layers.{name}]"), format!("_kind = {kind:?}\n_native_type = layers.{name}\n"))
        }
    };
    body.extend(layer.parameters().map(|parameter| format!("{parameter}: Parameter\n")));
    body.extend(
        layer.settings.iter().map(|it| format!("{}: {}\n", it.attribute(), hint(&it.arg, it.kind.python))),
    );
    body += &constructor(layer);
    for (index, call) in layer.calls.iter().enumerate() {
        let is_namesake = |other: &&Call<'_>| other.signature.name == call.signature.name;
        if layer.calls[..index].iter().rfind(is_namesake).is_none() {
            body += &method(layer.calls.iter().filter(is_namesake).collect());
        }
    }
    format!(
        "\n\nclass {name}({base}):\n{}",
        prefixed("    ", &format!("{}\n{body}", docstring(&description(layer))))
    )
}

/// The struct's doc comment, and a line for each setting that has a method of its own.
fn description(layer: &Layer<'_>) -> String {
    let options = layer.settings.iter().filter(|setting| setting.role != Role::Size);
    let line = |it: &Setting<'_>| {
        format!(
            "\n\n`{}{}`: {}",
            it.arg.name,
            if it.is_negated() { "=False" } else { "" },
            it.method.doc.summary()
        )
    };
    layer.doc.text.clone() + &options.map(line).collect::<String>()
}

fn constructor(layer: &Layer<'_>) -> String {
    let stored = |setting: &Setting<'_>| match (setting.attribute(), &setting.arg.name) {
        // A copy, which the caller cannot change.
        (attribute, name) if setting.kind.reader == "ids" => (attribute, format!("np.array({name})")),
        (attribute, name) if setting.kind.is_list() => (attribute, format!("as_tuple({name})")),
        (attribute, name) => (attribute, name.clone()),
    };
    let (args, stored) =
        (layer.settings.iter().map(|it| (&it.arg, it.kind.python)), layer.settings.iter().map(stored));
    let (args, body) = if !layer.is_unit {
        (
            declarations(args),
            list("self._create", stored.map(|(name, value)| format!("{name}={value}")), "\n"),
        )
    } else if layer.settings.is_empty() {
        return String::new();
    } else {
        let sizes = ["self", "inputs: int", "units: int | Iterable[int]", "*"].map(String::from);
        let shared = NETWORK_SETTINGS.map(|name| format!("{name}: float = 0.0"));
        let passed = ["inputs".into(), "units".into()]
            .into_iter()
            .chain(NETWORK_SETTINGS.map(|it| format!("{it}={it}")));
        (
            sizes.into_iter().chain(args.map(|(arg, kind)| declaration(arg, kind))).chain(shared).collect(),
            stored.map(|(name, value)| format!("self.{name} = {value}\n")).collect::<String>()
                + &list("super().__init__", passed, "\n"),
        )
    };
    function("__init__", args, "None", &body)
}

/// One method for Rust methods of the same Python name. It calls the first whose further arguments are `None`.
fn method(mut calls: Vec<&Call<'_>>) -> String {
    calls.sort_by_key(|call| call.args.len());
    let longest = calls[calls.len() - 1];
    let mut body =
        docstring(&calls.iter().map(|call| &*call.method.doc.text).collect::<Vec<_>>().join("\n\n"));
    for call in &calls {
        let value = |(name, _): &(&str, _)| match longest.signature.get(name).and_then(Argument::fallback) {
            Some(other) => format!("{other} if {name} is None else {name}"),
            None => name.to_string(),
        };
        let statement =
            list(&format!("return self._native.{}", call.method.name), call.args.iter().map(value), "\n");
        let unused = longest.signature.args.iter().filter(|arg| call.signature.get(&arg.name).is_none());
        body += &match unused.map(|arg| format!("{} is None", arg.name)).collect::<Vec<_>>().join(" and ") {
            condition if condition.is_empty() => statement,
            condition => format!("if {condition}:\n{}", prefixed("    ", &statement)),
        };
    }
    let kind =
        |arg: &Argument| longest.args.iter().find(|(name, _)| *name == arg.name).map(|(_, kind)| kind.python);
    let args = declarations(longest.signature.args.iter().filter_map(|arg| Some((arg, kind(arg)?))));
    let name = if longest.signature.name == "self" { "__call__" } else { &longest.signature.name };
    function(name, args, longest.result.python, &body)
}

fn function(name: &str, args: Vec<String>, result: &str, body: &str) -> String {
    format!("\n{}{}", list(&format!("def {name}"), args, &format!(" -> {result}:\n")), prefixed("    ", body))
}

fn declarations<'a>(args: impl Iterator<Item = (&'a Argument, &'a str)>) -> Vec<String> {
    let mut all = vec!["self".to_owned()];
    for (arg, kind) in args {
        if arg.is_keyword_only && !all.iter().any(|earlier| earlier == "*") {
            all.push("*".into());
        }
        all.push(declaration(arg, kind));
    }
    all
}

fn declaration(arg: &Argument, kind: &str) -> String {
    let default = arg.literal().map(|literal| format!(" = {literal}")).unwrap_or_default();
    format!("{}: {}{default}", arg.name, hint(arg, kind))
}

fn hint(arg: &Argument, kind: &str) -> String {
    format!("{kind}{}", if arg.is_optional() && !kind.ends_with(" | None") { " | None" } else { "" })
}

/// `start(items)end`, with a line for each item if that is long.
fn list(start: &str, items: impl IntoIterator<Item = String>, end: &str) -> String {
    const WIDTH: usize = 112;
    let items: Vec<_> = items.into_iter().collect();
    match format!("{start}({}){end}", items.join(", ")) {
        line if line.len() <= WIDTH => line,
        _ => format!("{start}(\n    {},\n){end}", items.join(",\n    ")),
    }
}

fn docstring(text: &str) -> String {
    let end = if text.contains('\n') || text.ends_with('"') { "\n" } else { "" };
    format!("\"\"\"{}{end}\"\"\"\n", text.replace('\\', "\\\\"))
}
