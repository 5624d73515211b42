//! Continues prompts.

use anyhow::Result;
use dyngrad::Graph;
use rand::RngExt;

use super::corpus::{BOUNDARY, UNKNOWN, opening};
use super::model::{HiddenState, Model, WORDS_AT_ONCE};
use crate::arguments::Sampling;
use crate::metrics::best_class;
use crate::training::Rng;

impl Model {
    /// The prompt, followed by at least one drawn word and at most `--length`, up to the end of the line.
    pub fn continued<'a>(
        &'a self,
        mut words: Vec<&'a str>,
        sampling: &Sampling,
        rng: &mut Rng,
    ) -> Result<String> {
        let mut unread: Vec<_> = opening(words.iter().copied(), &self.words).collect();
        let mut memory = HiddenState::default();
        for drawn in 0..sampling.length {
            let [mut scores, _] = self.after(&mut memory, &unread)?;
            scores[UNKNOWN as usize] = f32::NEG_INFINITY;
            if drawn == 0 {
                scores[BOUNDARY as usize] = f32::NEG_INFINITY;
            }
            // The highest of the scores with Gumbel noise is a draw from their softmax.
            let noise = |rng: &mut Rng| -(-rng.random_range(f64::MIN_POSITIVE..1.0).ln()).ln() as f32;
            let (signal, spread) = (sampling.temperature.max(1.0).recip(), sampling.temperature.min(1.0));
            scores.iter_mut().for_each(|score| *score = *score * signal + spread * noise(rng));
            let word = best_class(&scores)?;
            if word == BOUNDARY as usize {
                break;
            }
            words.push(&self.words.entries()[word]);
            unread = vec![word as u32];
        }
        Ok(words.join(" "))
    }

    /// The scores of the word after a prompt, and the LSTM's output there.
    pub fn after_prompt(&self, words: &[&str]) -> Result<[Vec<f32>; 2]> {
        self.after(&mut HiddenState::default(), &opening(words.iter(), &self.words).collect::<Vec<_>>())
    }

    /// Moves `memory` on by one or more `words`, and returns the scores of the next and the LSTM's output.
    fn after(&self, memory: &mut HiddenState, words: &[u32]) -> Result<[Vec<f32>; 2]> {
        let (mut parts, mut last) = (words.chunks(WORDS_AT_ONCE), Default::default());
        while let Some(part) = parts.next() {
            let graph = Graph::inference(self.parameters.device());
            let mut state = memory.state(&graph);
            self.read(&graph, &mut state, part);
            if parts.len() == 0 {
                last = [self.scores(&graph, vec![state.output()]).to_vec()?, state.output().to_vec()?];
            }
            *memory = HiddenState::of(&state)?;
        }
        Ok(last)
    }
}
