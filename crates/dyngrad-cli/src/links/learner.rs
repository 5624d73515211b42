//! A step of training: some links, hidden from the messages, against drawn non-edges.

use std::rc::Rc;

use anyhow::Result;
use dyngrad::nn::DotProduct;
use dyngrad::topology::{Links, NeighborSampler};
use dyngrad::{Expr, Graph, Parameter, Parameters, Topology};
use dyngrad_data::graphs::{Pair, Part};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::data::Data;
use super::description::LinkSettings;
use super::known::{KnownLinks, Query};
use super::model::Model;
use super::scoring::Scorer;
use super::split::unordered;
use crate::metrics::Metrics;
use crate::saved::{HasParameters, Tagged};
use crate::training::{Checksum, Hyperparameters, Learner, Loss, Rng};

/// Bounds the memory that a step's pairs take.
const LARGEST_BATCH: usize = 1 << 16;

/// A model with its data, in which an example is the place of a link.
pub struct LinkLearner<'a> {
    model: &'a Model,
    data: &'a Data,
    /// Negatives avoid only these. To spare the held-out links would tell the model which they are.
    training: KnownLinks,
    training_count: usize,
    sampler: Option<NeighborSampler>,
}

/// What is drawn for one link.
pub struct Question {
    query: Query,
    /// The right one, and then the negatives.
    answers: Vec<u32>,
    step: Rc<Step>,
}

/// What all ranks' shares of a batch have in common.
struct Step {
    seed: u64,
    pairs: FxHashSet<[u32; 2]>,
}

impl<'a> LinkLearner<'a> {
    pub fn new(model: &'a Model, data: &'a Data) -> Result<Self> {
        let (links, fanouts) = (
            data.links.iter().filter(|own| own.1 == Part::Train),
            model.description.settings.common.fanouts(),
        );
        let sampler =
            (!fanouts.is_empty()).then(|| NeighborSampler::from_plain(&data.messages.topology, &fanouts));
        Ok(Self {
            model,
            data,
            training_count: links.clone().count(),
            training: KnownLinks::new(links.map(|own| own.0), &data.candidates),
            sampler: sampler.transpose()?,
        })
    }

    fn settings(&self) -> &LinkSettings {
        &self.model.description.settings
    }

    /// Vectors for the nodes at the `ends` of some pairs, whose ids become the rows. No message passes along a link that
    /// is being learnt, since none will along those that are predicted.
    fn encode<'g>(&self, graph: &'g Graph, ends: &mut [Vec<u32>; 2], step: &Step) -> Result<Expr<'g>> {
        let (Data { nodes, messages, .. }, encoder) = (self.data, &self.model.encoder);
        let Some(sampler) = &self.sampler else {
            let hides = |ends| step.pairs.contains(&unordered(ends));
            let rest = (self.settings().common.layers > 0).then(|| messages.without(hides)).transpose()?;
            return encoder.apply(graph, nodes, rest.as_ref().unwrap_or(messages), None);
        };
        let sampled =
            sampler.sample_links(&[Links::new(sampler.topology(), 0, &ends[0], &ends[1])?], step.seed)?;
        *ends = [sampled.pairs[0].sources().to_vec(), sampled.pairs[0].targets().to_vec()];
        encoder.apply(graph, nodes, messages, Some(&sampled.sample.into_plain()?))
    }
}

impl HasParameters for LinkLearner<'_> {
    fn parameters(&self) -> &Parameters {
        &self.model.parameters
    }
}

impl Learner for LinkLearner<'_> {
    type Example = usize;
    type Noise = Question;

    fn unit(&self) -> &'static str {
        "edges"
    }

    fn hyperparameters(&self) -> Hyperparameters {
        self.settings().common.hyperparameters
    }

    fn batch_size(&self) -> usize {
        let share = self.settings().steps.map(|steps| self.training_count.div_ceil(steps.into()));
        share.map_or(self.hyperparameters().batch_size.into(), |own| own.min(LARGEST_BATCH))
    }

    fn unpenalised(&self) -> Vec<Parameter> {
        self.parameters().iter().filter(|own| own.name().starts_with("decoder/")).collect()
    }

    fn size(&self, _: &usize) -> usize {
        1
    }

    fn add_to_checksum(&self, &link: &usize, checksum: &mut Checksum) {
        let Pair { relation, ends: [source, target] } = self.data.links[link].0;
        checksum.numbers(&[relation, source, target]);
    }

    fn draw(&self, batch: &[usize], rng: &mut Rng) -> Vec<Question> {
        let (links, candidates) = (batch.iter().map(|&link| self.data.links[link].0), &self.data.candidates);
        let step = Rc::new(Step {
            seed: rng.random(),
            pairs: links.clone().map(|own| unordered(own.ends)).collect(),
        });
        let question = |link: Pair| {
            let end = rng.random_range(0..candidates.kept_ends(link.relation) as u32);
            let (query, answer) = Query::of(link, end as usize);
            let mut answers =
                self.training.negatives(query, self.settings().negatives.into(), candidates, rng);
            answers.insert(0, answer);
            Question { query, answers, step: Rc::clone(&step) }
        };
        links.map(question).collect()
    }

    /// Binary cross-entropy, in which a link weighs as much as all its negatives.
    fn loss<'g>(&self, graph: &'g Graph, _: &[usize], questions: &[Question]) -> Result<Loss<'g>> {
        let (mut ends, mut owners, mut firsts) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
        let (mut labels, mut weights) = (Vec::new(), Vec::new());
        for (number, Question { query, answers, .. }) in (0u32..).zip(questions) {
            firsts.push(owners.len());
            for (place, &answer) in answers.iter().enumerate() {
                ends[0].push(query.node);
                ends[1].push(answer);
                owners.push(number);
                labels.push(f32::from(place == 0));
                weights.push(if place == 0 { 0.5 } else { 0.5 / (answers.len() - 1) as f32 });
            }
        }
        let z = self.encode(graph, &mut ends, &questions[0].step)?;
        let queries: Vec<_> = questions.iter().map(|own| own.query).collect();
        let rows: Vec<_> = firsts.iter().map(|&first| ends[0][first]).collect();
        let pairs = Topology::bipartite(questions.len(), z.shape()?[0], &owners, &ends[1])?;
        let scores =
            DotProduct::new().apply(&pairs, (self.model.decoder.queries(z.take(0, &rows), &queries), z));
        let [labels, weights] = [labels, weights].map(|own| graph.input(&own, &[owners.len()]));
        let sum = (scores.binary_cross_entropy_with_logits(labels) * weights).sum();
        Ok(Loss { sum, terms: questions.len(), divisor: questions.len() })
    }

    fn score(&self, links: &[usize]) -> Result<Metrics> {
        Scorer::new(self.model, self.data)?.metrics(links)
    }

    fn description(&self) -> Tagged<impl serde::Serialize> {
        Tagged { task: "link", description: &self.model.description }
    }
}
