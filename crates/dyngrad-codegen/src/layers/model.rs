//! What Python needs to know of each layer and recurrent unit whose doc comment has a Python signature.

use anyhow::{Context, Result, bail, ensure};
use heck::ToSnakeCase;

use crate::doc::Doc;
use crate::signature::{Argument, Signature};
use crate::source::{Method, Source, Struct};
use crate::types::{ArgumentType, ResultType, SettingType};

/// The name of a constructor's last argument, if that holds further settings.
pub const OPTIONS: &str = "options";

pub struct Layer<'s> {
    pub name: &'s str,
    /// What the names of its parameters start with in errors and drawings. A pickle knows a unit by it.
    pub kind: String,
    pub doc: &'s Doc,
    pub is_unit: bool,
    pub new: &'s Method,
    /// The one that takes `options`, or else `new`.
    pub constructor: &'s Method,
    pub settings: Vec<Setting<'s>>,
    pub calls: Vec<Call<'s>>,
}

pub struct Setting<'s> {
    pub arg: Argument,
    pub kind: SettingType,
    pub role: Role,
    /// The method that takes it.
    pub method: &'s Method,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An argument of `new`.
    Size,
    /// The argument of a `with_` method, or a flag that calls one. A false flag calls a `without_` method.
    Option,
    /// The same for a method of the layer's `Options`, which its constructor takes.
    Structure,
    /// The same for a method of `Rnn`, which reads the setting itself.
    NetworkOption,
    /// An argument of another constructor, which is called if it is not `None`.
    Alternative,
    /// A flag such as `bias`, without which the constructor is `without_bias`.
    Part,
}

/// A method that takes expressions. Several may make one method in Python.
pub struct Call<'s> {
    pub method: &'s Method,
    pub signature: Signature,
    pub args: Vec<(&'s str, ArgumentType)>,
    pub result: ResultType,
}

pub fn find(source: &Source) -> Result<Vec<Layer<'_>>> {
    let described = source.structs.iter().filter(|item| !item.doc.python.is_empty());
    described
        .map(|item| Layer::of(item, source).with_context(|| format!("in the layer {}", item.name)))
        .collect()
}

impl<'s> Layer<'s> {
    fn of(item: &'s Struct, source: &'s Source) -> Result<Self> {
        let signature = Signature::parse(&item.doc.python[0]).context("its Python signature is no call")?;
        ensure!(signature.name == item.name, "its Python signature has another name");
        let methods = source.methods_of(&item.name);
        let new = *methods.iter().find(|method| method.name == "new").context("it has no `new`")?;
        let is_unit = source.implementations.contains(&("Unit".into(), item.name.clone()));
        let of_network = if is_unit { source.methods_of("Rnn") } else { Vec::new() };
        let constructor = methods.iter().copied().find(|it| it.type_of(OPTIONS).is_some()).unwrap_or(new);
        let of_options = constructor.type_of(OPTIONS).map(|name| source.methods_of(name)).unwrap_or_default();
        let settings =
            signature.args.iter().map(|arg| Setting::of(arg, new, &methods, &of_options, &of_network));
        let settings: Vec<_> = settings.collect::<Result<_>>()?;
        for method in
            settings.iter().map(|setting| setting.method).chain([constructor]).filter(|it| !it.has_self)
        {
            signature.check_covers(method, sizes(method))?;
        }
        let takes_expression = |method: &&Method| {
            method.has_self
                && method.args.iter().any(|(_, kind)| kind.contains("Expr") || kind.contains("Features"))
        };
        Ok(Self {
            name: &item.name,
            kind: item.doc.python.get(1).cloned().unwrap_or_else(|| item.name.to_snake_case()),
            doc: &item.doc,
            is_unit,
            new,
            constructor,
            settings,
            calls: methods.into_iter().filter(takes_expression).map(Call::of).collect::<Result<_>>()?,
        })
    }

    /// The parameters that are plain attributes: those that `new` says it adds as `name/weight`, and not in a scope.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.new
            .doc
            .text
            .split('`')
            .filter_map(|code| code.strip_prefix("name/"))
            .filter(|name| !name.contains('/'))
    }
}

/// A constructor's arguments between the collection and the name, and the options. Any of those may be absent.
pub fn sizes(constructor: &Method) -> &[(String, String)] {
    let has = |name| usize::from(constructor.type_of(name).is_some());
    &constructor.args[2 * has("parameters")..constructor.args.len() - has(OPTIONS)]
}

impl<'s> Setting<'s> {
    fn of(
        arg: &Argument,
        new: &'s Method,
        methods: &[&'s Method],
        of_options: &[&'s Method],
        of_network: &[&'s Method],
    ) -> Result<Self> {
        let name = &arg.name;
        let sets_it = |method: &&&Method| match &method.args[..] {
            [] => {
                method.name.starts_with(&format!("with_{name}")) || method.name == format!("without_{name}")
            }
            [(only, _)] => method.name.starts_with("with_") && only == name,
            _ => false,
        };
        let (role, method) = if new.type_of(name).is_some() {
            (Role::Size, new)
        } else if let Some(&method) = methods.iter().find(sets_it) {
            (Role::Option, method)
        } else if let Some(&method) = of_options.iter().find(sets_it) {
            (Role::Structure, method)
        } else if let Some(&method) = of_network.iter().find(sets_it) {
            (Role::NetworkOption, method)
        } else if let Some(&method) = methods.iter().find(|it| !it.has_self && it.type_of(name).is_some()) {
            (Role::Alternative, method)
        } else if let Some(&method) = methods.iter().find(|it| it.name == format!("without_{name}")) {
            (Role::Part, method)
        } else {
            bail!("no constructor or `with_` method takes the setting `{name}`")
        };
        let kind = SettingType::of(method.type_of(name).unwrap_or("bool"), arg.range.as_deref())?;
        Ok(Self { arg: arg.clone(), kind, role, method })
    }

    /// Whether its method is called if the flag is false.
    pub fn is_negated(&self) -> bool {
        self.method.name.starts_with("without_")
    }

    /// The flag for a bias would otherwise have the name of that parameter.
    pub fn attribute(&self) -> String {
        format!("{}{}", if self.arg.name == "bias" { "has_" } else { "" }, self.arg.name)
    }
}

impl<'s> Call<'s> {
    fn of(method: &'s Method) -> Result<Self> {
        let signature = match method.doc.python.first() {
            Some(code) => Signature::parse(code).with_context(|| format!("`{code}` is no call"))?,
            None => Signature::plain(
                if method.name == "apply" { "self" } else { &method.name },
                method.args.iter().map(|(name, _)| name.as_str()),
            ),
        };
        signature.check_covers(method, &method.args)?;
        ensure!(signature.args.len() == method.args.len(), "`{}` has more arguments in Python", method.name);
        let args = method.args.iter().map(|(name, kind)| Ok((name.as_str(), ArgumentType::of(kind)?)));
        let call = Self {
            method,
            signature,
            args: args.collect::<Result<_>>()?,
            result: ResultType::of(&method.result)?,
        };
        ensure!(
            !call.result.reads_values() || call.args.len() == 1,
            "`{}` may read just one expression",
            method.name
        );
        Ok(call)
    }
}

#[test]
fn a_signature_that_does_not_fit_its_layer_is_refused() {
    for (signature, argument, cause) in [
        ("Layer(width, depth)", "Expr<'g>", "no constructor or `with_` method takes the setting `depth`"),
        ("Layer()", "Expr<'g>", "`new` takes `width`, which the Python signature lacks"),
        ("Layer(width: Rate)", "Expr<'g>", "`Rate` is no range of `usize`"),
        ("Layer(width)", "Box<Expr<'g>>", "no form for an argument of type `Box<Expr>`"),
    ] {
        let mut source = Source::default();
        let text = format!(
            "/// Python: `{signature}`.
            pub struct Layer;
            impl Layer {{
                pub fn new(parameters: &Parameters, name: &str, width: usize) -> Result<Self> {{}}
                pub fn apply<'g>(&self, x: {argument}) -> Expr<'g> {{}}
            }}"
        );
        source.add_file(&syn::parse_file(&text).unwrap());
        let error = format!("{:#}", find(&source).err().unwrap());
        assert!(error.starts_with("in the layer Layer") && error.contains(cause), "{error}");
    }
}
