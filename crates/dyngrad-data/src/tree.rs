//! Trees, kept flat so that no depth can overflow a stack, and the formats they come in.

use crate::error::Error;
use crate::source::Source;
use crate::{Vocabulary, brackets, listops};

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
    /// The nodes without the brackets that treebanks put around every tree: unlabelled, `ROOT` or `TOP`.
    pub fn unwrapped(&self) -> &[Node] {
        let says_nothing = |label: &str| ["ROOT", "TOP"].iter().any(|name| name.eq_ignore_ascii_case(label));
        let is_wrapper = |node: &&Node| node.children == 1 && node.label.as_deref().is_none_or(says_nothing);
        let wrappers = self.nodes.iter().rev().take_while(is_wrapper).count();
        &self.nodes[..self.nodes.len() - wrappers]
    }

    /// The label of the whole tree.
    pub fn label(&self) -> Option<&str> {
        self.unwrapped().last()?.label.as_deref()
    }

    /// The parent of each of the [`unwrapped`](Self::unwrapped) nodes but the last, which is the root.
    pub fn parents(&self) -> Vec<u32> {
        let nodes = self.unwrapped();
        let (mut parents, mut orphans) = (vec![0; nodes.len().saturating_sub(1)], Vec::new());
        for (number, node) in nodes.iter().enumerate() {
            orphans.drain(orphans.len() - node.children..).for_each(|child| parents[child] = number as u32);
            orphans.push(number);
        }
        parents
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
        // A bare digit is an expression, but it may as well be a title.
        let (telling, bare) = (source.lines().filter(|(_, line)| line.len() > 1), source.lines());
        match (telling.chain(bare).find_map(of_line), source.lines().next()) {
            (Some(format), _) => Ok(format),
            (None, None) => Err(source.error("there are no trees: the file is empty")),
            (None, Some((line, _))) => Err(source.error_at(
                line,
                "expected bracketed trees, like (3 (2 a) (3 b)), or ListOps, like 9<tab>[MAX 2 9 ]",
            )),
        }
    }

    /// Whether a source looks like trees, and not like sentences: after any title, most of its first lines do.
    pub fn suits(source: &Source) -> bool {
        let lines = source.lines().filter(|(_, line)| !line.starts_with(['#', '*'])).take(100);
        let votes: Vec<_> = lines
            .map(|(_, line)| line.starts_with(['(', ')']) || listops::looks_like_example(line))
            .collect();
        let title = votes.iter().take(3).take_while(|is_tree| !**is_tree).count();
        2 * votes.iter().filter(|is_tree| **is_tree).count() > votes.len() - title
    }

    /// Reads one or more trees.
    pub fn parse(self, source: &Source) -> Result<Vec<Tree>, Error> {
        let trees = match self {
            Self::Brackets => brackets::parse(source, true)?,
            Self::ListOps => listops::parse(source)?,
        };
        self.at_least_one(source, trees)
    }

    /// Reads trees that may lack labels, like `((a person) (on (a horse)))`. That is assumed if what stands
    /// in the labels' places is more often among a model's `words` than among its `labels`.
    pub fn parse_for_model(
        self,
        source: &Source,
        words: &Vocabulary,
        labels: &Vocabulary,
    ) -> Result<Vec<Tree>, Error> {
        // A single sign or capital is as likely a placeholder as a word.
        let is_placeholder = |text: &str| text.len() == 1 && !["a", "A", "i", "I"].contains(&text);
        let vote = |text: &str| match labels.get(text) {
            None if !is_placeholder(text) && words.get(text).is_some() => 1,
            None => 0,
            Some(_) => -1,
        };
        match self == Self::Brackets && brackets::leading_words(source).map(vote).sum::<isize>() > 0 {
            true => self.at_least_one(source, brackets::parse(source, false)?),
            false => self.parse(source),
        }
    }

    fn at_least_one(self, source: &Source, trees: Vec<Tree>) -> Result<Vec<Tree>, Error> {
        if trees.is_empty() {
            return Err(source.error(format!("there are no trees in the {} format", self.name())));
        }
        Ok(trees)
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
