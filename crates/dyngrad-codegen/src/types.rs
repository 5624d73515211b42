//! How each Rust type crosses to Python, and to exported models. A new type of argument or result needs a row here.

use anyhow::{Context, Result};

/// In the templates, `$` stands for the argument's name.
pub struct ArgumentType {
    /// What the extension takes.
    pub binding: &'static str,
    /// From that to the library's type, while `cx` records.
    conversion: &'static str,
    pub python: &'static str,
    /// From a call in an exported model to the library's type.
    reader: &'static str,
}

/// Rust's spellings; then the binding, its conversion and Python's type; and then how an exported model reads it.
const ARGUMENTS: &[(&[&str], [&str; 3], &str)] = &[
    (&["Expr", "Self", "implOperand"], ["Operand<'py>", "cx.expr(&$)?", "Operand"], "call.expr($)?"),
    (&["implInto<Features>"], ["Features<'py>", "$.within(cx)?", "Features"], "call.features($)?"),
    (
        &["Option<Features>"],
        ["Option<Features<'py>>", "$.as_ref().map(|it| it.within(cx)).transpose()?", "Features | None"],
        "call.is_given($).then(|| call.features($)).transpose()?",
    ),
    (
        &["Option<Expr>", "Option<Self>"],
        ["Option<Operand<'py>>", "cx.optional($.as_ref())?", "Operand | None"],
        "call.optional($)?",
    ),
    (
        &["implIntoIterator<Item=Expr>"],
        ["Operands<'py>", "cx.exprs(&$.0)?", "Iterable[Operand]"],
        "call.exprs($)?",
    ),
    (&["&Parameter"], ["PyRef<'py, Parameter>", "&$.0", "Parameter"], PLAIN),
    (&["implIndices"], ["Indices", "$.strictly()?", "Indices"], "call.indices($)?"),
    (&["&Topology"], ["&Topology", "&$.0", "Topology"], "&call.get::<Topology>($)?"),
    (&["&Derived"], ["&Derived", "&$.0", "Derived"], "&*call.get::<Rc<Derived>>($)?"),
    (&["&Relations"], ["&Relations", "&$.0", "Relations"], "&*call.get::<Rc<nn::Relations>>($)?"),
    (&["f32"], ["Number", "$.0", "float"], PLAIN),
    (&["usize"], ["Count", "$.0", "int"], PLAIN),
    (&["isize"], ["isize", "$", "int"], PLAIN),
    (&["&[usize]"], ["Lengths", "&$.0", "Shape"], "&call.get::<Vec<usize>>($)?"),
    (&["[usize;2]"], ["Pair", "$.0", "Shape"], PLAIN),
    (&["Padding"], ["Padding", "$.0", "Padding"], PLAIN),
    (&["Dtype"], ["Dtype", "$.0", "DTypeLike"], PLAIN),
    (&["Reduce"], ["Reduce", "$.0", "Reduce"], PLAIN),
    (&["bool"], ["bool", "$", "bool"], PLAIN),
];

const PLAIN: &str = "call.get($)?";

impl ArgumentType {
    pub fn of(rust: &str) -> Result<Self> {
        let row = ARGUMENTS.iter().find(|(spellings, ..)| spellings.contains(&rust));
        let &(_, [binding, conversion, python], reader) =
            row.with_context(|| unknown("an argument", rust))?;
        Ok(Self { binding, conversion, python, reader })
    }

    /// `name` is Rust for the argument's name.
    pub fn read(&self, name: &str) -> String {
        self.reader.replace('$', name)
    }

    pub fn convert(&self, name: &str) -> String {
        self.conversion.replace('$', name)
    }

    /// Whether it may belong to a graph, into which the call then goes.
    pub fn has_graph(&self) -> bool {
        self.conversion.contains("cx")
    }

    /// An expression for the graph of the first of `args` that has one.
    pub fn graph_among<'a>(args: impl Iterator<Item = (&'a str, &'a Self)>) -> String {
        let graphs = args.filter(|(_, kind)| kind.has_graph()).map(|(name, kind)| match kind.binding {
            "Option<Operand<'py>>" => format!("{name}.as_ref().and_then(Operand::graph)"),
            "Option<Features<'py>>" => format!("{name}.as_ref().and_then(Features::graph)"),
            _ => format!("{name}.graph()"),
        });
        graphs.reduce(|first, next| format!("{first}.or({next})")).unwrap_or("None".into())
    }
}

pub struct ResultType {
    /// What the extension returns.
    pub binding: &'static str,
    /// The method of the extension's `Destination` that makes the call.
    pub recorder: &'static str,
    pub python: &'static str,
}

const RESULTS: &[(&[&str], [&str; 3])] = &[
    (&["Expr", "Self"], ["Expr", "record", "Expr"]),
    (&["(Expr,Expr)", "(Self,Self)"], ["(Expr, Expr)", "record_pair", "tuple[Expr, Expr]"]),
    (&["Vec<Expr>", "Vec<Self>"], ["Vec<Expr>", "record_all", "list[Expr]"]),
    (&["Result<Vec<usize>>"], ["Vec<usize>", "read", "list[int]"]),
];

impl ResultType {
    pub fn of(rust: &str) -> Result<Self> {
        let row = RESULTS.iter().find(|(spellings, _)| spellings.contains(&rust));
        let [binding, recorder, python] = row.with_context(|| unknown("a result", rust))?.1;
        Ok(Self { binding, recorder, python })
    }

    pub fn reads_values(&self) -> bool {
        self.recorder == "read"
    }
}

/// A setting of a layer, which Python keeps as an attribute.
pub struct SettingType {
    /// The method of the extension's `Settings` that reads and checks it.
    pub reader: &'static str,
    pub python: &'static str,
}

impl SettingType {
    pub fn of(rust: &str, range: Option<&str>) -> Result<Self> {
        let (reader, python) = match (rust, range) {
            ("usize", None) => ("count", "int"),
            ("bool", None) => ("flag", "bool"),
            ("&[usize]", None) => ("ids", "Ids"),
            ("&[usize]", Some("Sizes")) => ("counts", "Sequence[int]"),
            ("Reduce", None) => ("reduce", "Reduce"),
            ("Activation", None) => ("choice", "Activation"),
            ("Norm", None) => ("choice", "Norm"),
            ("Option<Norm>", None) => ("optional_choice", "Norm | None"),
            ("&[Aggregator]", None) => ("choices", "Sequence[Aggregator]"),
            ("&[Scaler]", None) => ("choices", "Sequence[Scaler]"),
            ("f32", None) => ("number", "float"),
            ("f32", Some("Rate")) => ("rate", "float"),
            ("f32", Some("Share")) => ("share", "float"),
            ("f32", Some("NonNegative")) => ("not_negative", "float"),
            (_, None) => anyhow::bail!(unknown("a setting", rust)),
            (_, Some(range)) => {
                anyhow::bail!(
                    "`{range}` is no range of `{rust}`; an f32 has Rate, Share and NonNegative, and a slice Sizes"
                )
            }
        };
        Ok(Self { reader, python })
    }

    /// Whether the library takes it as a slice.
    pub fn is_list(&self) -> bool {
        matches!(self.reader, "ids" | "counts" | "choices")
    }
}

fn unknown(role: &str, rust: &str) -> String {
    format!("Python has no form for {role} of type `{rust}`; add one to {}", file!())
}
