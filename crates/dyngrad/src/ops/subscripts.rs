//! Reads the subscripts of `einsum`.

use smallvec::SmallVec;

use crate::base::error::{Result, fail};
use crate::base::shape::MAX_RANK;

/// Names an axis. Those that `...` stands for come first, and then the letters in the order of ASCII.
pub(super) type Label = u8;
pub(super) type Labels = SmallVec<[Label; MAX_RANK]>;

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const FIRST_LETTER: Label = MAX_RANK as Label;
pub(super) const LABEL_COUNT: usize = MAX_RANK + LETTERS.len();

pub(super) fn name_of(label: Label) -> String {
    match label.checked_sub(FIRST_LETTER) {
        Some(letter) => format!("'{}'", &LETTERS[letter.into()..=letter.into()]),
        None => "an axis of '...'".into(),
    }
}

/// A label for each axis of each operand, and of the result.
pub(super) struct Subscripts {
    pub inputs: Vec<Labels>,
    pub output: Labels,
}

/// The letters of one array, and how many of them come before its `...` if it has one.
fn letters(text: &str) -> Result<(Labels, Option<usize>)> {
    let (before, after) =
        text.split_once("...").map_or((text, None), |(before, after)| (before, Some(after)));
    let label = |letter: char| match LETTERS.find(letter) {
        Some(at) => Ok(FIRST_LETTER + at as Label),
        None => fail!(Usage, "{text:?} has {letter:?}; expected letters, and at most one \"...\""),
    };
    let labels = before.chars().chain(after.unwrap_or("").chars()).map(label).collect::<Result<_>>()?;
    Ok((labels, after.map(|_| before.len())))
}

/// The labels of the last `count` axes that broadcast.
fn unnamed(count: usize) -> impl Iterator<Item = Label> {
    FIRST_LETTER - count as Label..FIRST_LETTER
}

impl Subscripts {
    pub(super) fn parse(text: &str, shapes: &[Vec<usize>]) -> Result<Self> {
        let text = text.replace(' ', "");
        let (left, right) =
            text.split_once("->").map_or((&text[..], None), |(left, right)| (left, Some(right)));
        let count = left.split(',').count();
        if count != shapes.len() {
            fail!(Usage, "{text:?} has subscripts for {count} operands, but there are {}", shapes.len());
        }
        let (mut inputs, mut uses, mut most_unnamed) = (Vec::new(), [0usize; LABEL_COUNT], 0);
        for (operand, (part, shape)) in left.split(',').zip(shapes).enumerate() {
            let (mut labels, ellipsis) = letters(part)?;
            labels.iter().for_each(|&label| uses[usize::from(label)] += 1);
            match (shape.len().checked_sub(labels.len()), ellipsis) {
                (Some(0), _) => {}
                (Some(rest), Some(at)) => {
                    labels.insert_many(at, unnamed(rest));
                    most_unnamed = most_unnamed.max(rest);
                }
                _ => fail!(Shape, "operand {operand} is {shape:?}, but {part:?} names {} axes", labels.len()),
            }
            inputs.push(labels);
        }

        let single = (FIRST_LETTER..LABEL_COUNT as Label).filter(|&label| uses[usize::from(label)] == 1);
        let (mut output, ellipsis) = right.map_or_else(|| Ok((single.collect(), Some(0))), letters)?;
        for (at, &label) in output.iter().enumerate() {
            if uses[usize::from(label)] == 0 {
                fail!(Usage, "the result of {text:?} has {}, which no operand has", name_of(label));
            }
            if output[..at].contains(&label) {
                fail!(Usage, "the result of {text:?} has {} twice", name_of(label));
            }
        }
        if ellipsis.is_none() && most_unnamed > 0 {
            fail!(Shape, "the result of {text:?} needs \"...\", which stands for {most_unnamed} axes");
        }
        output.insert_many(ellipsis.unwrap_or(0), unnamed(most_unnamed));
        if output.len() > MAX_RANK {
            fail!(
                Shape,
                "the result of {text:?} has {} axes, more than the limit of {MAX_RANK}",
                output.len()
            );
        }
        Ok(Self { inputs, output })
    }
}
