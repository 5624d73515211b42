//! The Python signature of a definition, such as `Gat(inputs, outputs, heads=1, *, dropout: Rate = 0.0)`.

use anyhow::{Result, bail};

use crate::source::Method;

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub args: Vec<Argument>,
}

#[derive(Clone, Default)]
pub struct Argument {
    pub name: String,
    /// The range of a number, such as `Rate`.
    pub range: Option<String>,
    pub default: Option<String>,
    pub is_keyword_only: bool,
}

impl Signature {
    /// `None` for code that is no plain call, such as `x > other`.
    pub fn parse(code: &str) -> Option<Self> {
        let (name, list) = code.strip_suffix(')')?.split_once('(').filter(|(name, _)| is_name(name))?;
        let (mut args, mut is_keyword_only) = (Vec::new(), false);
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            if item == "*" {
                is_keyword_only = true;
                continue;
            }
            let (rest, default) = split(item, '=');
            let (name, range) = split(rest, ':');
            args.push(Argument {
                name: is_name(name).then_some(name)?.into(),
                range,
                default,
                is_keyword_only,
            });
        }
        Some(Self { name: name.into(), args })
    }

    /// The signature of a definition that says nothing of Python.
    pub fn plain<'a>(name: &str, args: impl IntoIterator<Item = &'a str>) -> Self {
        let arg = |name: &str| Argument { name: name.into(), ..Argument::default() };
        Self { name: name.into(), args: args.into_iter().map(arg).collect() }
    }

    pub fn get(&self, name: &str) -> Option<&Argument> {
        self.args.iter().find(|arg| arg.name == name)
    }

    /// Checks that each of `args` has a value when Python calls `method`.
    pub fn check_covers(&self, method: &Method, args: &[(String, String)]) -> Result<()> {
        match args.iter().find(|(name, _)| self.get(name).is_none()) {
            Some((name, _)) => bail!("`{}` takes `{name}`, which the Python signature lacks", method.name),
            None => Ok(()),
        }
    }
}

impl Argument {
    /// The other argument whose value this one takes if it is `None`, as in `step=size`.
    pub fn fallback(&self) -> Option<&str> {
        self.default.as_deref().filter(|name| name.starts_with(char::is_lowercase))
    }

    /// The default as Python sees it.
    pub fn literal(&self) -> Option<&str> {
        self.fallback().map_or(self.default.as_deref(), |_| Some("None"))
    }

    pub fn is_optional(&self) -> bool {
        self.literal() == Some("None")
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn split(text: &str, mark: char) -> (&str, Option<String>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before.trim(), Some(after.trim().into())))
}

#[test]
fn a_signature_has_ranges_defaults_and_keywords() {
    let [size, step, rate] = &Signature::parse("f(size, step=size, *, rate: Rate = 0.5)").unwrap().args[..]
    else {
        panic!("there are three arguments")
    };
    assert_eq!([size, step, rate].map(Argument::literal), [None, Some("None"), Some("0.5")]);
    assert_eq!([size, step, rate].map(|arg| arg.is_keyword_only), [false, false, true]);
    assert_eq!((step.fallback(), rate.range.as_deref()), (Some("size"), Some("Rate")));
    assert!(["x > other", "x.mT", "f(x[0])"].iter().all(|code| Signature::parse(code).is_none()));
}
