//! An LSTM over words, whose output layer shares the embeddings (Press and Wolf, 2017).

use anyhow::{Result, ensure};
use dyngrad::nn::{Linear, Lstm, Rnn, State};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters};
use dyngrad_data::Vocabulary;
use serde::{Deserialize, Serialize};

use super::corpus::{Passage, RESERVED, windows};
use super::settings::Settings;
use crate::metrics::UNUSABLE;
use crate::saved::{BuildContext, check_sizes};

/// A graph for inference reads this many words of each of this many lines.
pub const WORDS_AT_ONCE: usize = 32;
const LINES_AT_ONCE: usize = 32;

/// What is saved beside the weights.
#[derive(Serialize, Deserialize)]
pub struct Description {
    settings: Settings,
    words: Vec<String>,
}

pub struct Model {
    pub settings: Settings,
    pub words: Vocabulary,
    /// How often training saw each word. Empty in a loaded model.
    pub counts: Vec<usize>,
    pub parameters: Parameters,
    pub embeddings: Parameter,
    pub bias: Parameter,
    lstm: Rnn,
    /// Brings the LSTM's output to the embeddings' size, where the two differ.
    projection: Option<Linear>,
}

/// The LSTM's state as numbers, so that a line of any length can go on in a new graph.
#[derive(Clone, Default)]
pub struct HiddenState([Vec<Vec<f32>>; 2]);

impl HiddenState {
    pub fn of(state: &State<'_>) -> Result<Self> {
        let read = |layers: &[Expr]| layers.iter().map(|layer| layer.to_vec()).collect::<Result<_, _>>();
        Ok(Self([read(state.hidden())?, read(state.cells())?]))
    }

    pub fn state<'g>(&self, graph: &'g Graph) -> State<'g> {
        let [hidden, cells] =
            self.0.each_ref().map(|layers| layers.iter().map(|values| graph.vector(values)));
        State::new(graph).with_hidden(hidden).with_cells(cells)
    }
}

impl Model {
    pub fn new(context: BuildContext, settings: Settings, words: Vocabulary) -> Result<Self> {
        check_sizes(&[settings.embedding_size, settings.hidden_size], settings.layers)?;
        let (embedding, hidden) = (usize::from(settings.embedding_size), usize::from(settings.hidden_size));
        let (sizes, count) =
            ([vec![embedding], vec![hidden; settings.layers.into()]].concat(), words.entries().len());
        let parameters = context.parameters(settings.hyperparameters.seed);
        let projection = || Linear::without_bias(&parameters, "projection", hidden, embedding);
        Ok(Self {
            embeddings: parameters.add_table("embeddings", &[count, embedding], Init::Normal(0.1))?,
            bias: parameters.add("bias", &[count], Init::Zeros)?,
            lstm: Rnn::new(&parameters, "lstm", Lstm::new(), &sizes)?.with_dropout(settings.dropout, 0.0),
            projection: (hidden != embedding).then(projection).transpose()?,
            counts: Vec::new(),
            settings,
            words,
            parameters,
        })
    }

    pub fn from_description(
        context: BuildContext,
        Description { settings, words }: Description,
    ) -> Result<Self> {
        ensure!(
            words.len() > RESERVED.len() && words[..RESERVED.len()] == RESERVED,
            "the words do not start with {RESERVED:?}"
        );
        Self::new(context, settings, words.iter().collect())
    }

    pub fn to_description(&self) -> Description {
        Description { settings: self.settings.clone(), words: self.words.entries().to_vec() }
    }

    /// Moves `state` on by `words`, and returns the output after each.
    pub fn read<'g>(&self, graph: &'g Graph, state: &mut State<'g>, words: &[u32]) -> Vec<Expr<'g>> {
        let step = |&word: &u32| {
            *state = self.lstm.step(state, graph.lookup(&self.embeddings, word as usize));
            state.output()
        };
        words.iter().map(step).collect()
    }

    /// The scores of the next word after each output, as `[outputs, words]`.
    pub fn scores<'g>(&self, graph: &'g Graph, outputs: Vec<Expr<'g>>) -> Expr<'g> {
        let outputs = graph.stack(outputs, 0).dropout(self.settings.dropout);
        let outputs = self.projection.as_ref().map_or(outputs, |projection| projection.apply(outputs));
        outputs.affine(graph.parameter(&self.embeddings).matrix_transpose(), &self.bias)
    }

    /// The loss of each word that the passages predict. Each passage moves its state on.
    pub fn losses<'g, 'p>(
        &self,
        graph: &'g Graph,
        states: &mut [State<'g>],
        passages: impl Iterator<Item = &'p [u32]>,
    ) -> Expr<'g> {
        let (mut outputs, mut targets) = (Vec::new(), Vec::new());
        for (state, passage) in states.iter_mut().zip(passages) {
            outputs.extend(self.read(graph, state, &passage[..passage.len() - 1]));
            targets.extend(passage[1..].iter().map(|&word| word as usize));
        }
        self.scores(graph, outputs).cross_entropy(&targets)
    }

    /// `exp` of the mean loss of a word or line end. Each line is read whole, however long.
    pub fn perplexity(&self, lines: &[Passage]) -> Result<f64> {
        let mut waiting =
            lines.iter().map(|line| (windows(line, WORDS_AT_ONCE).peekable(), HiddenState::default()));
        let (mut open, mut sum, mut terms) = (Vec::new(), 0.0, 0);
        loop {
            open.extend(waiting.by_ref().take(LINES_AT_ONCE - open.len()));
            if open.is_empty() {
                break;
            }
            let graph = Graph::inference(self.parameters.device());
            let mut states: Vec<_> = open.iter().map(|(_, memory)| memory.state(&graph)).collect();
            let passages = open.iter_mut().filter_map(|(windows, _)| windows.next());
            let losses = self.losses(&graph, &mut states, passages).to_vec()?;
            terms += losses.len();
            sum += losses.into_iter().map(f64::from).sum::<f64>();
            for ((_, memory), state) in open.iter_mut().zip(&states) {
                *memory = HiddenState::of(state)?;
            }
            open.retain_mut(|(windows, _)| windows.peek().is_some());
        }
        ensure!(!sum.is_nan(), UNUSABLE);
        let perplexity = (sum / terms as f64).exp();
        ensure!(perplexity.is_finite(), "the perplexity is infinite: training diverged; try a lower --rate");
        Ok(perplexity)
    }
}
