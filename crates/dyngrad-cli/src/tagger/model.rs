//! A BiLSTM over each word's embedding and a BiLSTM's summary of its bytes (Plank, Søgaard and Goldberg, 2016).

use anyhow::{Result, ensure};
use dyngrad::nn::{BiRnn, Crf, Linear, Lstm};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters, concat};
use dyngrad_data::{Sentence, Token, Vocabulary};
use serde::{Deserialize, Serialize};

use super::corpus::TagSource;
use super::marginals::log_marginals;
use super::settings::Settings;
use crate::metrics::best_class;
use crate::predictions::Vectors;
use crate::saved::{BuildContext, check_sizes};

const MOST_TAGS: usize = 10_000;
/// A CRF's cost for each word grows with the square of this.
const MOST_CRF_TAGS: usize = 500;
/// Longer sentences are cut, which bounds the memory of a step.
const LONGEST_PIECE: usize = 256;
/// Of a longer word, only this many bytes are read at each end.
const BYTES_AT_EACH_END: usize = 32;
/// A graph for inference stops taking sentences at this many words.
const WORDS_AT_ONCE: usize = 2048;

/// What is saved beside the weights.
#[derive(Serialize, Deserialize)]
pub struct Description {
    #[serde(flatten)]
    origin: TagSource,
    settings: Settings,
    labels: Vec<String>,
    words: Vec<String>,
}

pub struct Model {
    pub origin: TagSource,
    pub settings: Settings,
    /// In lower case. The embeddings have one more row, for unknown words.
    pub words: Vocabulary,
    /// How often training saw each word. Empty in a loaded model.
    pub counts: Vec<usize>,
    pub tags: Vocabulary,
    pub parameters: Parameters,
    pub embeddings: Parameter,
    bytes: Parameter,
    spelling: BiRnn,
    context: BiRnn,
    output: Linear,
    pub crf: Option<Crf>,
}

/// A sentence in parts of about equal length, none too long.
pub fn pieces(sentence: &[Token]) -> impl Iterator<Item = &[Token]> {
    sentence.chunks(sentence.len().div_ceil(sentence.len().div_ceil(LONGEST_PIECE)))
}

impl Model {
    pub fn new(
        context: BuildContext,
        origin: TagSource,
        settings: Settings,
        words: Vocabulary,
        tags: Vocabulary,
    ) -> Result<Self> {
        let (classes, most) = (tags.entries().len(), if settings.crf { MOST_CRF_TAGS } else { MOST_TAGS });
        ensure!(
            (1..=most).contains(&classes),
            "there are {classes} different tags, but a tagger takes 1 to {MOST_TAGS}, or {MOST_CRF_TAGS} with --crf"
        );
        let widths = [
            settings.embedding_size,
            settings.hidden_size,
            settings.char_embedding_size,
            settings.char_hidden_size,
        ];
        check_sizes(&widths, settings.layers)?;
        let [embedding, hidden, byte, spelt] = widths.map(usize::from);
        let sizes = [vec![embedding + 2 * spelt], vec![hidden; settings.layers.into()]].concat();

        let parameters = context.parameters(settings.hyperparameters.seed);
        Ok(Self {
            embeddings: parameters.add_table(
                "embeddings",
                &[words.entries().len() + 1, embedding],
                Init::Normal(0.1),
            )?,
            bytes: parameters.add_table("bytes", &[256, byte], Init::Normal(1.0))?,
            spelling: BiRnn::new(&parameters, "spelling", Lstm::new(), &[byte, spelt])?,
            context: BiRnn::new(&parameters, "context", Lstm::new(), &sizes)?,
            output: Linear::new(&parameters, "output", 2 * hidden, classes)?,
            crf: settings.crf.then(|| Crf::new(&parameters, "crf", classes)).transpose()?,
            counts: Vec::new(),
            origin,
            settings,
            words,
            tags,
            parameters,
        })
    }

    pub fn from_description(context: BuildContext, description: Description) -> Result<Self> {
        let Description { origin, settings, labels, words } = description;
        Self::new(context, origin, settings, words.iter().collect(), labels.iter().collect())
    }

    pub fn to_description(&self) -> Description {
        let (labels, words) = (self.tags.entries().to_vec(), self.words.entries().to_vec());
        Description { origin: self.origin.clone(), settings: self.settings.clone(), labels, words }
    }

    /// The BiLSTM's output for each word, and the scores of `[words, tags]`. A word whose number `hide` accepts counts as unknown.
    pub fn scores<'g>(
        &self,
        graph: &'g Graph,
        tokens: &[Token],
        mut hide: impl FnMut(usize) -> bool,
    ) -> [Expr<'g>; 2] {
        let (dropout, unknown) = (self.settings.dropout, self.words.entries().len());
        let represent = |Token { word, .. }: &Token| {
            let row = self.words.get(&word.to_lowercase()).filter(|&number| !hide(number)).unwrap_or(unknown);
            concat([graph.lookup(&self.embeddings, row), self.spell(graph, word.as_bytes())]).dropout(dropout)
        };
        let outputs = graph.stack(self.context.run(tokens.iter().map(represent)), 0);
        [outputs, self.output.apply(outputs.dropout(dropout))]
    }

    fn spell<'g>(&self, graph: &'g Graph, word: &[u8]) -> Expr<'g> {
        let (start, rest) = word.split_at(word.len().min(BYTES_AT_EACH_END));
        let bytes = start.iter().chain(&rest[rest.len().saturating_sub(BYTES_AT_EACH_END)..]);
        let inputs: Vec<_> = bytes.map(|&byte| graph.lookup(&self.bytes, usize::from(byte))).collect();
        self.spelling.summarize(graph, &inputs)
    }

    /// The best tags for each sentence. Each word's scores and output go to `vectors`.
    pub fn tag(&self, sentences: &[Sentence], vectors: &mut Vectors) -> Result<Vec<Vec<&str>>> {
        let mut tagged = vec![Vec::new(); sentences.len()];
        let numbered = sentences.iter().enumerate();
        let mut waiting = numbered
            .flat_map(|(number, sentence)| pieces(sentence).map(move |piece| (number, piece)))
            .peekable();
        while waiting.peek().is_some() {
            let graph = Graph::inference(self.parameters.device());
            let (mut words, mut recorded) = (0, Vec::new());
            while let Some((number, piece)) = waiting.next_if(|_| words < WORDS_AT_ONCE) {
                recorded.push((number, self.scores(&graph, piece, |_| false)));
                words += piece.len();
            }
            for (number, [outputs, scores]) in recorded {
                let tags = self.decode(scores)?;
                let of_each_word = || match &self.crf {
                    Some(crf) => log_marginals(crf, &scores.to_vec()?),
                    None => Ok(scores.to_vec()?),
                };
                vectors.add(tags.len(), of_each_word, || Ok(outputs.to_vec()?))?;
                tagged[number].extend(tags.into_iter().map(|tag| self.tags.entries()[tag].as_str()));
            }
        }
        Ok(tagged)
    }

    fn decode(&self, scores: Expr<'_>) -> Result<Vec<usize>> {
        // This also finds NaNs, which a CRF would pass over.
        let each_alone =
            scores.to_vec()?.chunks(self.tags.entries().len()).map(best_class).collect::<Result<_>>()?;
        Ok(self.crf.as_ref().map_or(Ok(each_alone), |crf| crf.decode(scores))?)
    }
}
