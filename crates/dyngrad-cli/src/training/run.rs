//! The circumstances of one run of the loop.

use dyngrad::Ranks;

use super::checksum::Checksum;
use crate::arguments::TrainOptions;

#[derive(Clone)]
pub struct Run<'a> {
    pub ranks: &'a Ranks,
    pub options: &'a TrainOptions,
    pub fold: Option<Fold>,
    /// Of the pretrained vectors that the model starts from.
    pub embeddings: Option<Checksum>,
    /// Of the graphs and features that the examples refer to.
    pub graphs: Option<Checksum>,
}

#[derive(Clone, Copy)]
pub struct Fold {
    pub index: u16,
    pub count: u16,
}

impl<'a> Run<'a> {
    pub fn new(ranks: &'a Ranks, options: &'a TrainOptions) -> Self {
        Self { ranks, options, fold: None, embeddings: None, graphs: None }
    }

    /// Whether this is the rank that scores and saves.
    pub(super) fn leads(&self) -> bool {
        self.ranks.rank() == 0
    }
}
