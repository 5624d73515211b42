//! The public structs and methods in a folder of Rust files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Attribute, FnArg, ImplItem, ImplItemFn, Item, ItemImpl, ReturnType, UseTree, Visibility};

use crate::doc::Doc;

#[derive(Default)]
pub struct Source {
    pub structs: Vec<Struct>,
    pub methods: Vec<Method>,
    /// Each trait, and a type that implements it.
    pub implementations: Vec<(String, String)>,
}

pub struct Struct {
    pub name: String,
    pub doc: Doc,
}

pub struct Method {
    /// What its file is about.
    pub topic: String,
    pub owner: String,
    pub name: String,
    pub doc: Doc,
    pub has_self: bool,
    /// Names and types. A type is spelled without spaces or lifetimes.
    pub args: Vec<(String, String)>,
    pub result: String,
}

impl Method {
    pub fn type_of(&self, arg: &str) -> Option<&str> {
        self.args.iter().find(|(name, _)| name == arg).map(|(_, kind)| kind.as_str())
    }
}

impl Source {
    /// Reads the files in `folder` and below it, in order of name.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut source = Self::default();
        source.add_folder(folder).map(|()| source)
    }

    pub fn methods_of(&self, owner: &str) -> Vec<&Method> {
        self.methods.iter().filter(|method| method.owner == owner).collect()
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            if path.is_dir() {
                self.add_folder(&path)?;
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.add_file(&parse(&path)?);
            }
        }
        Ok(())
    }

    pub fn add_file(&mut self, file: &syn::File) {
        let topic = doc(&file.attrs).title();
        for item in &file.items {
            match item {
                Item::Struct(item) if is_public(&item.vis) => {
                    self.structs.push(Struct { name: item.ident.to_string(), doc: doc(&item.attrs) });
                }
                Item::Impl(ItemImpl { trait_: Some((name, _)), self_ty, .. }) => {
                    self.implementations.push((spelling(name), spelling(self_ty)));
                }
                Item::Impl(block) => {
                    let public = block.items.iter().flat_map(functions).filter(|it| is_public(&it.vis));
                    self.methods
                        .extend(public.map(|it| method(topic.clone(), spelling(&block.self_ty), &it)));
                }
                _ => {}
            }
        }
    }
}

/// The names in a file's `pub(super) use` items.
pub fn exports(path: &Path) -> Result<Vec<String>> {
    fn names(tree: &UseTree) -> Vec<String> {
        match tree {
            UseTree::Path(path) => names(&path.tree),
            UseTree::Group(group) => group.items.iter().flat_map(names).collect(),
            UseTree::Name(name) => vec![name.ident.to_string()],
            _ => Vec::new(),
        }
    }
    let exported = |item: &Item| match item {
        Item::Use(item) if matches!(item.vis, Visibility::Restricted(_)) => names(&item.tree),
        _ => Vec::new(),
    };
    Ok(parse(path)?.items.iter().flat_map(exported).collect())
}

fn parse(path: &Path) -> Result<syn::File> {
    let parsed = || anyhow::Ok(syn::parse_file(&fs::read_to_string(path)?)?);
    parsed().with_context(|| format!("cannot read {}", path.display()))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// A method, or those that `unary_methods!` makes of its rows `name => function;`.
fn functions(item: &ImplItem) -> Vec<ImplItemFn> {
    let row = |input: ParseStream<'_>| {
        let (attributes, name) = (input.call(Attribute::parse_outer)?, input.parse::<syn::Ident>()?);
        input.parse::<syn::Token![=>]>()?;
        input.parse::<syn::Expr>()?;
        Ok(syn::parse_quote!(#(#attributes)* pub fn #name(self) -> Self {}))
    };
    match item {
        ImplItem::Fn(function) => vec![function.clone()],
        ImplItem::Macro(item) if item.mac.path.is_ident("unary_methods") => {
            let rows = |input: ParseStream<'_>| input.parse_terminated(row, syn::Token![;]);
            item.mac.parse_body_with(rows).expect("the rows are well formed").into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn method(topic: String, owner: String, ImplItemFn { attrs, sig, .. }: &ImplItemFn) -> Method {
    let typed = |arg: &FnArg| match arg {
        FnArg::Typed(arg) => Some((spelling(&arg.pat), spelling(&arg.ty))),
        FnArg::Receiver(_) => None,
    };
    Method {
        topic,
        owner,
        name: sig.ident.to_string(),
        doc: doc(attrs),
        has_self: sig.receiver().is_some(),
        args: sig.inputs.iter().filter_map(typed).collect(),
        result: match &sig.output {
            ReturnType::Type(_, result) => spelling(result),
            ReturnType::Default => "()".into(),
        },
    }
}

fn doc(attributes: &[Attribute]) -> Doc {
    let line = |attribute: &Attribute| {
        let pair = attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("doc"))?;
        let text = syn::parse2::<syn::LitStr>(pair.value.to_token_stream()).ok()?.value();
        Some(text.strip_prefix(' ').unwrap_or(&text).to_owned() + "\n")
    };
    Doc::new(&attributes.iter().filter_map(line).collect::<String>())
}

fn spelling(tokens: &impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string().replace('>', " >");
    let words = text.split(' ').filter(|word| !word.starts_with('\'') && *word != "mut");
    words.collect::<String>().replace("<>", "")
}
