//! ListOps (Nangia and Bowman, 2018): nested lists of digits under MIN, MAX, MED and SM, such as
//! `[MAX 2 [MIN 4 7 ] 0 ]`. Each list is parsed left-branching, and its last node is labelled with its value.

use rand::{Rng, RngExt};

use crate::error::{Error, quoted};
use crate::source::Source;
use crate::tree::{MOST_NODES, Node, Tree, too_many_nodes};

const OPERATORS: [&str; 4] = ["[MIN", "[MAX", "[MED", "[SM"];
/// The digits, which are also the labels.
pub const DIGITS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
const CLOSE: &str = "]";

const DEEPEST: usize = 20;
const NESTING_CHANCE: f64 = 0.25;

/// Every word that an expression can hold.
pub fn words() -> impl Iterator<Item = &'static str> {
    DIGITS.into_iter().chain(OPERATORS).chain([CLOSE])
}

/// A random list of 2 to 5 arguments. Each is a digit or, one time in four, another list, to a depth of 20.
pub fn generate(rng: &mut impl Rng) -> Tree {
    let mut builder = Builder::default();
    // For each open list, the arguments that it still lacks.
    let mut lacking = Vec::new();
    loop {
        if lacking.is_empty() || (lacking.len() + 1 < DEEPEST && rng.random_bool(NESTING_CHANCE)) {
            builder.open(rng.random_range(0..OPERATORS.len()));
            lacking.push(rng.random_range(2..=5));
            continue;
        }
        builder.digit(rng.random_range(0..10));
        while lacking.pop_if(|count| *count == 1).is_some() {
            builder.close();
        }
        match lacking.last_mut() {
            Some(count) => *count -= 1,
            None => return Tree { nodes: builder.nodes, line: 0 },
        }
    }
}

/// Builds a tree from its tokens, and evaluates it on the way.
#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    /// The open lists: each one's operator, and its arguments so far.
    lists: Vec<(usize, Vec<usize>)>,
}

impl Builder {
    fn leaf(&mut self, word: &str) {
        self.nodes.push(Node { label: None, word: Some(word.into()), children: 0, bracketed: false });
    }

    fn join(&mut self, label: Option<&str>) {
        self.nodes.push(Node { label: label.map(Box::from), word: None, children: 2, bracketed: true });
    }

    fn open(&mut self, operator: usize) {
        self.leaf(OPERATORS[operator]);
        self.lists.push((operator, Vec::new()));
    }

    fn digit(&mut self, digit: usize) {
        self.leaf(DIGITS[digit]);
        self.argument(digit);
    }

    fn argument(&mut self, value: usize) {
        if let Some((_, arguments)) = self.lists.last_mut() {
            arguments.push(value);
            self.join(None);
        }
    }

    /// Closes the innermost list, which must have arguments.
    fn close(&mut self) {
        let Some((operator, mut arguments)) = self.lists.pop() else { return };
        arguments.sort_unstable();
        let count = arguments.len();
        let value = match OPERATORS[operator] {
            "[MIN" => arguments[0],
            "[MAX" => arguments[count - 1],
            "[MED" => usize::midpoint(arguments[(count - 1) / 2], arguments[count / 2]),
            _ => arguments.iter().sum::<usize>() % 10,
        };
        self.leaf(CLOSE);
        self.join(Some(DIGITS[value]));
        self.argument(value);
    }

    fn is_complete(&self) -> bool {
        self.lists.is_empty() && !self.nodes.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Digit(usize),
    Open(usize),
    Close,
    /// How a round bracket changes the depth.
    Round(isize),
}

/// A digit, also as a spreadsheet writes it: `7.0`.
fn digit(text: &str) -> Option<usize> {
    let value: f32 = text.parse().ok()?;
    (0..10).find(|&digit| digit as f32 == value)
}

/// Splits a line at spaces, at the separators and quotes of a spreadsheet, and around brackets.
fn tokens(line: &str) -> impl Iterator<Item = Result<Token, &str>> {
    let is_separator = |c: char| c.is_whitespace() || ",;|\"".contains(c);
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_separator);
        let first = rest.chars().next()?;
        let ends_token = |c: char| "()]".contains(first) || is_separator(c) || "()[]".contains(c);
        let end =
            rest.char_indices().skip(1).find(|&(_, c)| ends_token(c)).map_or(rest.len(), |(end, _)| end);
        let text;
        (text, rest) = rest.split_at(end);
        let operator = OPERATORS.iter().position(|operator| operator.eq_ignore_ascii_case(text));
        Some(match text {
            "(" => Ok(Token::Round(1)),
            ")" => Ok(Token::Round(-1)),
            CLOSE => Ok(Token::Close),
            _ => digit(text).map(Token::Digit).or(operator.map(Token::Open)).ok_or(text),
        })
    })
}

/// Whether a line is an example, even a damaged one, and not a title or a bracketed tree.
pub(crate) fn looks_like_example(line: &str) -> bool {
    let mut start = tokens(line).filter(|token| !matches!(token, Ok(Token::Round(_))));
    match (start.next(), start.next()) {
        (Some(Ok(Token::Open(_))), _) => true,
        (Some(Ok(Token::Digit(_))), Some(Ok(Token::Digit(_))) | None) => {
            !line.contains(['(', ')']) && start.next().is_none()
        }
        (_, second) => !line.starts_with('(') && matches!(second, Some(Ok(Token::Open(_)))),
    }
}

pub(crate) fn parse(source: &Source) -> Result<Vec<Tree>, Error> {
    // A spreadsheet's `#N/A` is a damaged answer and no comment, and a damaged first example is no title.
    let is_example = |line: &str| match line.starts_with('#') {
        true => !line.starts_with("# ") && looks_like_example(line),
        false => line.contains(['[', ']']) || matches!(tokens(line).next(), Some(Ok(Token::Digit(_)))),
    };
    let rows = source.examples(is_example).filter(|(_, line)| tokens(line).next().is_some());
    let tree = |(line, text)| {
        example(text).map(|nodes| Tree { nodes, line }).map_err(|cause| source.error_at(line, cause))
    };
    rows.map(tree).collect()
}

/// Reads an expression, with its answer before it, after it or missing.
fn example(line: &str) -> Result<Vec<Node>, String> {
    let mut tokens = tokens(line).peekable();
    let mut answer = None;
    let (mut builder, mut depth) = (Builder::default(), 0);
    while let Some(token) = tokens.next() {
        let token = token.map_err(|text| {
            format!("{} is not a digit, a bracket or one of {}", quoted(text), OPERATORS.join(" "))
        })?;
        let is_first = answer.is_none() && builder.nodes.is_empty() && depth == 0;
        match token {
            Token::Round(change) if depth + change < 0 => return Err("\")\" closes nothing".into()),
            Token::Round(change) => depth += change,
            Token::Digit(digit) if is_first && tokens.peek().is_some() => answer = Some(digit),
            Token::Digit(digit) if builder.is_complete() && answer.is_none() && depth == 0 => {
                answer = Some(digit)
            }
            Token::Close => match builder.lists.last() {
                None => return Err("\"]\" closes no list".into()),
                Some((operator, arguments)) if arguments.is_empty() => {
                    return Err(format!("{} ] has no arguments", OPERATORS[*operator]));
                }
                Some(_) => builder.close(),
            },
            _ if builder.is_complete() => {
                return Err("there is more than one expression and one answer".into());
            }
            Token::Digit(digit) => builder.digit(digit),
            Token::Open(operator) => builder.open(operator),
        }
        if builder.nodes.len() > MOST_NODES {
            return Err(too_many_nodes());
        }
    }
    match (builder.lists.len(), builder.nodes.last_mut()) {
        (0, Some(root)) if depth == 0 => root.label = answer.map(|digit| DIGITS[digit].into()),
        (0, Some(_)) => return Err(format!("the expression lacks {depth} \")\"")),
        (0, None) => return Err("there is no expression".into()),
        (open, _) => return Err(format!("the expression lacks {open} \"]\"")),
    }
    Ok(builder.nodes)
}
