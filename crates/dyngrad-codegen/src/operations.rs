//! The operations' functions and methods in the extension, and their calls in exported models.
//!
//! Every public method of `Expr` or `Graph` in `ops/` has one, unless its doc comment gives Python's way as something
//! other than a signature, such as `x > other` or `x.sum(axis)`.

use anyhow::{Context, Result, ensure};

use crate::doc::{NOTICE, prefixed};
use crate::signature::{Argument, Signature};
use crate::source::{Method, Source};
use crate::types::{ArgumentType, ResultType};

struct Operation<'s> {
    method: &'s Method,
    name: String,
    /// In Python's order. Those of a method of `Expr` start with its `self`.
    args: Vec<(Argument, ArgumentType)>,
    result: ResultType,
}

fn methods(source: &Source) -> impl Iterator<Item = &Method> {
    source.methods.iter().filter(|method| method.has_self && matches!(&*method.owner, "Expr" | "Graph"))
}

fn operations(source: &Source) -> Result<Vec<Operation<'_>>> {
    let bind = |method| Operation::of(method).with_context(|| format!("in the operation {}", method.name));
    methods(source).filter_map(|method| bind(method).transpose()).collect()
}

/// The table in `dyngrad-runtime`.
pub fn runtime(source: &Source) -> Result<String> {
    let arms = prefixed("        ", &operations(source)?.iter().map(Operation::arm).collect::<String>());
    Ok(format!(
        "//! {NOTICE} the library's `ops/`. Do not edit.

use super::prelude::*;

pub(super) fn find(name: &str) -> Option<Function> {{
    Some(match name {{
{arms}        _ => return None,
    }})
}}
"
    ))
}

/// `by_hand` names the other functions of the Python module.
pub fn extension(source: &Source, by_hand: &[String]) -> Result<String> {
    let operations = operations(source)?;
    let (of_expr, of_graph): (Vec<_>, Vec<_>) = operations.iter().partition(|it| it.method.owner == "Expr");
    let rows =
        prefixed("    ", &of_expr.iter().map(|it| it.doc(&operations) + &it.row()).collect::<String>());
    let functions: String =
        of_graph.iter().map(|it| format!("\n{}{}", it.doc(&operations), it.function())).collect();
    let lines = |names: Vec<&String>| {
        prefixed("        ", &names.iter().map(|it| format!("{it},\n")).collect::<String>())
    };
    let (names, by_hand) =
        (lines(operations.iter().map(|it| &it.name).collect()), lines(by_hand.iter().collect()));
    Ok(format!(
        "//! {NOTICE} the library's `ops/`. Do not edit.

use super::prelude::*;

operations! {{
    |cx|
{rows}}}
{functions}
#[pymodule(name = \"ops\", submodule)]
pub(crate) mod ops_module {{
    #[pymodule_export]
    use crate::ops::generated::{{
{names}    }};
    #[pymodule_export]
    use crate::ops::by_hand::{{
{by_hand}    }};
}}
"
    ))
}

/// The manual's index, with a row for each file.
pub fn table(source: &Source) -> String {
    let name = |it: &&Method| format!("`{}{}`", if it.owner == "Graph" { "Graph::" } else { "" }, it.name);
    let methods: Vec<_> = methods(source).collect();
    let row = |file: &[&Method]| {
        format!("| {} | {} |\n", file[0].topic, file.iter().map(name).collect::<Vec<_>>().join(", "))
    };
    let mut rows: Vec<_> = methods.chunk_by(|a, b| a.topic == b.topic).map(row).collect();
    rows.sort();
    format!("| Kind | Operations |\n|---|---|\n{}", rows.concat())
}

impl<'s> Operation<'s> {
    fn of(method: &'s Method) -> Result<Option<Self>> {
        let is_of_expr = method.owner == "Expr";
        let plain =
            is_of_expr.then_some("x").into_iter().chain(method.args.iter().map(|(name, _)| name.as_str()));
        let given = method.doc.python.first().map(|code| Signature::parse(code));
        let Some(signature) = given.unwrap_or_else(|| Some(Signature::plain(&method.name, plain))) else {
            return Ok(None);
        };
        signature.check_covers(method, &method.args)?;
        let count = method.args.len() + usize::from(is_of_expr);
        ensure!(signature.args.len() == count, "its Python signature should have {count} arguments");
        let typed = |arg: Argument| {
            let kind = ArgumentType::of(method.type_of(&arg.name).unwrap_or("Expr"))?;
            anyhow::Ok((arg, kind))
        };
        let args: Vec<_> = signature.args.into_iter().map(typed).collect::<Result<_>>()?;
        ensure!(!is_of_expr || method.type_of(&args[0].0.name).is_none(), "`self` must come first in Python");
        Ok(Some(Self { method, name: signature.name, args, result: ResultType::of(&method.result)? }))
    }

    /// With Python's names for the other operations.
    fn doc(&self, all: &[Self]) -> String {
        let own = self.args.first().map_or("x", |(arg, _)| &arg.name);
        let renamed = |text: String, it: &Self| {
            text.replace(&format!("`{}`", it.method.name), &format!("`{}`", it.name))
        };
        let text = all.iter().fold(self.method.doc.text.clone(), renamed);
        prefixed("/// ", &text.replace("`self", &format!("`{own}")).replace("(self", &format!("({own}")))
    }

    /// A row of the macro `operations!`, which converts the leading operands itself.
    fn row(&self) -> String {
        let is_operand =
            |(arg, kind): &&(Argument, ArgumentType)| kind.python == "Operand" && arg.default.is_none();
        let (operands, settings) = self.args.split_at(self.args.iter().take_while(is_operand).count());
        let mut list = operands.iter().map(|(arg, _)| &*arg.name).collect::<Vec<_>>().join(", ");
        let groups = settings.last().map_or(0, |(arg, _)| 1 + usize::from(arg.is_keyword_only));
        for is_keyword_only in [false, true].into_iter().take(groups) {
            let group = settings.iter().filter(|(arg, _)| arg.is_keyword_only == is_keyword_only);
            let declared = group.map(|(arg, kind)| declaration(arg, kind) + &default(arg, " = "));
            list += &format!("; {}", declared.collect::<Vec<_>>().join(", "));
        }
        let (name, ResultType { binding, recorder, .. }) = (&self.name, &self.result);
        format!(
            "{name}({list}) -> {binding} => {recorder}({});\n",
            self.call(&operands[0].0.name, operands.len())
        )
    }

    /// An arm of the table in `dyngrad-runtime`.
    fn arm(&self) -> String {
        let (is_of_expr, is_operand) =
            (self.method.owner == "Expr", |kind: &ArgumentType| kind.python == "Operand");
        let value = |(name, _): &(String, String)| {
            let (arg, kind) = self.args.iter().find(|(arg, _)| arg.name == *name)?;
            Some(match arg.fallback() {
                _ if is_of_expr && is_operand(kind) => format!("call.beside(x, {name:?})?"),
                Some(other) => kind.read(&format!("call.or({name:?}, {other:?})")),
                None => kind.read(&format!("{name:?}")),
            })
        };
        let values = Vec::from_iter(self.method.args.iter().filter_map(value)).join(", ");
        let (name, method) = (&self.name, &self.method.name);
        match self.args.first().filter(|_| is_of_expr) {
            Some((own, _)) => {
                format!(
                    "{name:?} => |call| {{ let x = call.expr({:?})?; Ok(x.{method}({values}).into()) }},\n",
                    own.name
                )
            }
            None => format!("{name:?} => |call| Ok(call.graph.{method}({values}).into()),\n"),
        }
    }

    /// A function for a method of `Graph`.
    fn function(&self) -> String {
        let list = |entry: &dyn Fn(&Argument, &ArgumentType) -> String| {
            let mut entries: Vec<_> = self.args.iter().map(|(arg, kind)| entry(arg, kind)).collect();
            if let Some(first) = self.args.iter().position(|(arg, _)| arg.is_keyword_only) {
                entries.insert(first, "*".into());
            }
            if self.args.first().is_some_and(|(_, kind)| kind.has_graph()) {
                entries.insert(1, "/".into());
            }
            entries.join(", ")
        };
        let signature = list(&|arg, _| match arg.literal() {
            Some(literal) => format!("{}=FromLiteral::of({literal})", arg.name),
            None => arg.name.clone(),
        });
        let text = format!("({})", list(&|arg, _| arg.name.clone() + &default(arg, "=")));
        let args: String =
            self.args.iter().map(|(arg, kind)| format!(", {}", declaration(arg, kind))).collect();
        let graph = ArgumentType::graph_among(self.args.iter().map(|(arg, kind)| (&*arg.name, kind)));
        let (name, ResultType { binding, recorder, .. }, call) =
            (&self.name, &self.result, self.call("cx.graph", 0));
        format!(
            "#[pyfunction(signature = ({signature}), text_signature = {text:?})]
fn {name}<'py>(py: Python<'py>{args}) -> PyResult<{binding}> {{
    Destination::or_current(py, {graph})?.{recorder}({name:?}, &|cx| Ok({call}))
}}
"
        )
    }

    /// The call of the library's method. The first `converted` arguments have its types already.
    fn call(&self, receiver: &str, converted: usize) -> String {
        let value = |(name, _): &(String, String)| {
            let (position, (arg, kind)) =
                self.args.iter().enumerate().find(|(_, (arg, _))| arg.name == *name)?;
            Some(match arg.fallback() {
                _ if position < converted => name.clone(),
                Some(other) => kind.convert(&format!("{name}.unwrap_or({other})")),
                None => kind.convert(name),
            })
        };
        let values: Vec<_> = self.method.args.iter().filter_map(value).collect();
        format!("{receiver}.{}({})", self.method.name, values.join(", "))
    }
}

fn declaration(arg: &Argument, kind: &ArgumentType) -> String {
    match arg.fallback() {
        Some(_) => format!("{}: Option<{}>", arg.name, kind.binding),
        None => format!("{}: {}", arg.name, kind.binding),
    }
}

fn default(arg: &Argument, equals: &str) -> String {
    arg.literal().map(|literal| format!("{equals}{literal}")).unwrap_or_default()
}

#[test]
fn an_operation_is_bound_by_its_own_signature_or_by_that_in_its_doc_comment() {
    let mut source = Source::default();
    let text = "impl Expr<'_> {
        /// Of `self`, unlike `ln`.
        pub fn mix(self, other: impl Operand, share: f32) -> Self {}
        /// Python: `log(x, size, step=size, *, axis=-1)`.
        pub fn ln(self, axis: isize, size: usize, step: usize) -> (Self, Self) {}
        /// Python: `x > other`.
        pub fn greater(self, other: impl Operand) -> Self {}
        fn private(self) -> Self {}
    }";
    source.add_file(&syn::parse_file(text).unwrap());
    let made = extension(&source, &[]).unwrap();
    let rows = "|cx|
    /// Of `x`, unlike `log`.
    mix(x, other; share: Number) -> Expr => record(x.mix(other, share.0));
    log(x; size: Count, step: Option<Count> = None; axis: isize = -1) -> (Expr, Expr) => \
    record_pair(x.ln(axis, size.0, step.unwrap_or(size).0));\n}";
    assert!(made.contains(rows), "{made}");
}
