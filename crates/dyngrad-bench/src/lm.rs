//! A two-layer LSTM language model with a large softmax, batched by hand.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Result, ensure};
use dyngrad::nn::{Lstm, Rnn, Softmax};
use dyngrad::{Device, Init, Optimizer, Parameters, Trainer};
use dyngrad_data::{Source, TreeFormat, Vocabulary};

use crate::measure::{Report, measure};

const BLOCKS: usize = 10;
const BATCH: usize = 32;
const STEPS: usize = 35;
const VOCABULARY: usize = 10_000;
const EMBEDDING: usize = 256;
const HIDDEN: usize = 256;

/// For each of `STEPS + 1` positions, a word of each of `BATCH` sequences.
type Minibatch = Vec<Vec<usize>>;

pub fn run(device: &Device, data: &Path) -> Result<Report> {
    let blocks = read(&data.join("sst").join("train.txt"))?;
    let parameters = Parameters::new(device, 1);
    let words = parameters.add_table("words", &[VOCABULARY, EMBEDDING], Init::Glorot)?;
    let lstm = Rnn::new(&parameters, "lstm", Lstm::new(), &[EMBEDDING, HIDDEN, HIDDEN])?;
    let output = Softmax::new(&parameters, "output", HIDDEN, VOCABULARY)?;
    let mut trainer = Trainer::new(&parameters, Optimizer::adagrad(0.05));
    measure("lm", blocks.iter(), BLOCKS * BATCH * STEPS, |block| {
        let graph = trainer.graph();
        let states = lstm.run(block[..STEPS].iter().map(|ids| graph.lookup(&words, ids)));
        let loss =
            graph.sum(states.iter().zip(&block[1..]).map(|(&state, next)| output.loss(state, next))).sum();
        loss.backward()?;
        trainer.step()?;
        Ok(loss.to_scalar()?)
    })
}

/// Cuts blocks from the trees' words. The commonest words are numbered from 1, and all others are 0.
fn read(path: &Path) -> Result<Vec<Minibatch>> {
    let trees = TreeFormat::Brackets.parse(&Source::open(path)?)?;
    let text = || trees.iter().flat_map(|tree| tree.words());
    let (all, counts) = dyngrad_data::count(text());
    let mut counted: Vec<_> = all.entries().iter().zip(counts).collect();
    counted.sort_by_key(|&(_, count)| Reverse(count));
    let common: Vocabulary = counted.iter().take(VOCABULARY - 1).map(|&(word, _)| word).collect();

    let (block_len, ids) =
        (BATCH * (STEPS + 1), text().map(|word| common.get(word).map_or(0, |rank| rank + 1)));
    let ids: Vec<usize> = ids.take(BLOCKS * block_len).collect();
    ensure!(
        ids.len() == BLOCKS * block_len,
        "{}: expected at least {} words",
        path.display(),
        BLOCKS * block_len
    );
    let by_position = |block: &[usize]| {
        (0..=STEPS).map(|step| block.chunks(STEPS + 1).map(|row| row[step]).collect()).collect()
    };
    Ok(ids.chunks(block_len).map(by_position).collect())
}
