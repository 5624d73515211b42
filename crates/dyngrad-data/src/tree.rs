//! Trees, kept flat so that no depth can overflow a stack, and the formats they come in.

use crate::source::{Error, Source};
use crate::{brackets, listops};

/// The most nodes in one tree. Training needs a few kilobytes for each.
pub const MOST_NODES: usize = 1_000_000;

/// A word, or the parent of the last few subtrees before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// The class to predict here, if any.
    pub label: Option<Box<str>>,
    /// A leaf's word.
    pub word: Option<Box<str>>,
    /// Zero for a leaf.
    pub children: usize,
    /// Whether the node is written with a pair of brackets of its own.
    pub bracketed: bool,
}

/// A tree, as its nodes in post-order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    /// Children come before their parent, and the root is last.
    pub nodes: Vec<Node>,
    /// The line that the tree starts on.
    pub line: usize,
}

impl Tree {
    /// The nodes without the unlabelled brackets that the Penn Treebank puts around each tree.
    pub fn unwrapped(&self) -> &[Node] {
        let wrappers =
            self.nodes.iter().rev().take_while(|node| node.label.is_none() && node.children == 1).count();
        &self.nodes[..self.nodes.len() - wrappers]
    }

    /// The label of the whole tree.
    pub fn label(&self) -> Option<&str> {
        self.unwrapped().last()?.label.as_deref()
    }

    /// The words, from left to right.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter_map(|node| node.word.as_deref())
    }
}

/// How a file writes its trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeFormat {
    /// `(label (label word) ...)`, as in the Stanford Sentiment Treebank and the Penn Treebank.
    Brackets,
    /// An answer and an expression on each line.
    ListOps,
}

impl TreeFormat {
    /// Recognises the format from the first line that holds data.
    pub fn detect(source: &Source) -> Result<Self, Error> {
        let of_line = |(_, line): (usize, &str)| match listops::looks_like_example(line) {
            true => Some(Self::ListOps),
            false => line.starts_with('(').then_some(Self::Brackets),
        };
        match (source.lines().find_map(of_line), source.lines().next()) {
            (Some(format), _) => Ok(format),
            (None, None) => Err(source.error("there are no trees: the file is empty")),
            (None, Some((line, _))) => Err(source.error_at(
                line,
                "expected bracketed trees, like (3 (2 a) (3 b)), or ListOps, like 9<tab>[MAX 2 9 ]",
            )),
        }
    }

    /// Reads one or more trees.
    pub fn parse(self, source: &Source) -> Result<Vec<Tree>, Error> {
        let trees = match self {
            Self::Brackets => brackets::parse(source)?,
            Self::ListOps => listops::parse(source)?,
        };
        if trees.is_empty() {
            Err(source.error(format!("there are no trees in the {} format", self.name())))
        } else {
            Ok(trees)
        }
    }

    /// The format's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Brackets => "brackets",
            Self::ListOps => "listops",
        }
    }
}

pub(crate) fn too_many_nodes() -> String {
    format!("the tree has more than the limit of {MOST_NODES} nodes")
}
