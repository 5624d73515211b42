//! Reads bracketed trees: any number of children, any number of lines.

use crate::error::{Error, quoted};
use crate::source::Source;
use crate::tree::{MOST_NODES, Node, Tree, too_many_nodes};

/// A bracket that has not been closed yet.
struct Open<'a> {
    line: usize,
    label: Option<&'a str>,
    children: usize,
}

struct Parser<'a> {
    source: &'a Source,
    /// Whether the first word after a bracket is a label.
    labelled: bool,
    trees: Vec<Tree>,
    nodes: Vec<Node>,
    open: Vec<Open<'a>>,
}

/// The words that stand where labels do: just after an opening bracket.
pub(crate) fn leading_words(source: &Source) -> impl Iterator<Item = &str> {
    let pairs = source.lines().flat_map(|(_, line)| tokens(line).zip(tokens(line).skip(1)));
    pairs.filter_map(|(before, token)| (before == "(" && !token.starts_with(['(', ')'])).then_some(token))
}

pub(crate) fn parse(source: &Source, labelled: bool) -> Result<Vec<Tree>, Error> {
    let mut parser = Parser { source, labelled, trees: Vec::new(), nodes: Vec::new(), open: Vec::new() };
    for (number, line) in source.lines() {
        // The Penn Treebank's banner starts with `*x*`.
        if parser.open.is_empty() && (line.starts_with('#') || line.starts_with("*x*")) {
            continue;
        }
        if parser.open.is_empty() && parser.trees.is_empty() && is_title(line) {
            source.skip_title(number, line);
            continue;
        }
        for token in tokens(line) {
            parser.take(token, number).map_err(|cause| source.error_at(number, cause))?;
        }
    }
    match parser.open.first() {
        Some(root) => {
            let missing = parser.open.len();
            Err(source.error_at(
                root.line,
                format!("the tree that starts here is never closed: it lacks {missing} \")\""),
            ))
        }
        None => Ok(parser.trees),
    }
}

/// A title may have brackets of its own, but not what is left of a tree that lost its start.
fn is_title(line: &str) -> bool {
    let (opened, closed) = (line.matches('(').count(), line.matches(')').count());
    !line.starts_with('(') && opened == closed && opened <= 1
}

/// Brackets, and the text between them and ASCII spaces. Words in treebanks hold no-break spaces.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let pieces = line.split_ascii_whitespace().flat_map(|chunk| chunk.split_inclusive(['(', ')']));
    let split_off_bracket = |piece: &'_ str| piece.len() - usize::from(piece.ends_with(['(', ')']));
    pieces
        .flat_map(move |piece| <[_; 2]>::from(piece.split_at(split_off_bracket(piece))))
        .filter(|token| !token.is_empty())
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &'a str, line: usize) -> Result<(), String> {
        match (token, self.open.last_mut()) {
            ("(", _) => self.open.push(Open { line, label: None, children: 0 }),
            (")", _) => self.close()?,
            (_, None) => return Err(format!("{} is outside any tree; expected \"(\"", quoted(token))),
            (label, Some(open)) if self.labelled && open.label.is_none() && open.children == 0 => {
                open.label = Some(label)
            }
            (word, Some(open)) => {
                open.children += 1;
                let word = Some(self.source.word(word).into());
                self.nodes.push(Node { label: None, word, children: 0, bracketed: false });
            }
        }
        if self.nodes.len() + self.open.len() > MOST_NODES + 1 { Err(too_many_nodes()) } else { Ok(()) }
    }

    fn close(&mut self) -> Result<(), String> {
        let Open { line, label, children } = self.open.pop().ok_or("\")\" closes nothing")?;
        let owned = label.map(|label| self.source.word(label).into());
        match self.nodes.last_mut() {
            _ if children == 0 => {
                return Err(format!(
                    "{} has no word or subtree",
                    quoted(&format!("({})", label.unwrap_or("")))
                ));
            }
            Some(word) if children == 1 && !word.bracketed => (word.label, word.bracketed) = (owned, true),
            _ => self.nodes.push(Node { label: owned, word: None, children, bracketed: true }),
        }
        match self.open.last_mut() {
            Some(parent) => parent.children += 1,
            None => self.trees.push(Tree { nodes: self.nodes.drain(..).collect(), line }),
        }
        Ok(())
    }
}
