//! A root collection and all that was added under it, with the recipe for each, so that it can be pickled.

use std::sync::Arc;

use dynet_compat::{
    Clusters, Collection, Dim, FactoredSoftmaxBuilder, Initializer, Parameter, Result, SequenceBuilder,
    SequenceKind, SoftmaxBuilder, fail,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::distribution::Distribution;

const PICKLE_FORMAT: u32 = 1;

/// Collections are known by their position, and the root is the first.
pub(super) struct Contents {
    /// Each with the collection that it was applied to.
    steps: Vec<(usize, Step)>,
    parts: Vec<Part>,
}

#[derive(Clone)]
pub(super) struct Part {
    pub collection: Collection,
    pub builder: Option<Builder>,
}

#[derive(Clone)]
pub(super) enum Builder {
    Sequence(Arc<Mutex<SequenceBuilder>>),
    Softmax(Arc<Mutex<Distribution>>),
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Part(PartRecipe),
    Parameter(ParameterRecipe),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum PartRecipe {
    Collection { name: String },
    Rnn { class: String, sizes: [u32; 3], layer_norm: bool, forget_bias: f32 },
    Softmax { inputs: u32, classes: u32, bias: bool },
    FactoredSoftmax { inputs: u32, lines: Vec<[u32; 2]>, word_count: u32, bias: bool },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ParameterRecipe {
    pub name: String,
    /// A table's entries are the last.
    pub extents: Vec<u32>,
    pub is_table: bool,
    /// Whether `name` is the full one that it had in a file.
    pub is_loaded: bool,
}

/// All of a pickle but the values.
#[derive(Serialize, Deserialize)]
struct Outline {
    steps: Vec<(usize, Step)>,
    settings: Vec<Settings>,
    is_updated: Vec<bool>,
}

/// What can be set on a part after it is made.
#[derive(Serialize, Deserialize)]
struct Settings {
    weight_decay: f32,
    dropout: [f32; 3],
    weight_noise: f32,
}

impl PartRecipe {
    fn make(&self, parent: &Collection) -> Result<Part> {
        let softmax =
            |collection, own| Part { collection, builder: Some(Builder::Softmax(Arc::new(Mutex::new(own)))) };
        Ok(match *self {
            Self::Collection { ref name } => Part { collection: parent.add_collection(name)?, builder: None },
            Self::Rnn { ref class, sizes: [layers, inputs, units], layer_norm, forget_bias } => {
                let kinds = [
                    SequenceKind::Simple { lags: false },
                    SequenceKind::CoupledLstm,
                    SequenceKind::VanillaLstm { layer_norm, forget_bias },
                    SequenceKind::SparseLstm { layer_norm, forget_bias },
                    SequenceKind::CompactLstm,
                    SequenceKind::FastLstm,
                    SequenceKind::Gru,
                ];
                let Some(kind) = kinds.into_iter().find(|kind| kind.name() == class) else {
                    fail!(Usage, "there is no builder {class:?}");
                };
                let own = SequenceBuilder::new(parent, kind, layers, inputs, units)?;
                let collection = own.collection().clone();
                Part { collection, builder: Some(Builder::Sequence(Arc::new(own.into()))) }
            }
            Self::Softmax { inputs, classes, bias } => {
                let own = SoftmaxBuilder::new(parent, inputs, classes, bias)?;
                softmax(own.collection().clone(), Distribution::Standard(own))
            }
            Self::FactoredSoftmax { inputs, ref lines, word_count, bias } => {
                let clusters = Clusters { lines: lines.clone(), word_count };
                let own = FactoredSoftmaxBuilder::new(parent, inputs, clusters, bias)?;
                softmax(own.collection().clone(), Distribution::Factored(own))
            }
        })
    }
}

impl ParameterRecipe {
    pub(super) fn make(&self, to: &Collection, initializer: &Initializer) -> Result<Parameter> {
        let Self { name, extents, is_table, is_loaded } = self;
        match extents.split_last() {
            _ if *is_loaded => to.add_named(name, Dim::new(extents)?, *is_table),
            Some((&entries, entry)) if *is_table => {
                to.add_table(name, entries, Dim::new(entry)?, Some(initializer))
            }
            _ => to.add(name, Dim::new(extents)?, Some(initializer)),
        }
    }
}

impl Part {
    fn settings(&self) -> Settings {
        let (dropout, weight_noise) = match &self.builder {
            Some(Builder::Sequence(own)) => own.lock().settings(),
            _ => Default::default(),
        };
        Settings { weight_decay: self.collection.weight_decay(), dropout, weight_noise }
    }

    fn apply(&self, settings: Settings) -> Result<()> {
        if let Some(Builder::Sequence(own)) = &self.builder {
            let mut own = own.lock();
            own.set_dropout(settings.dropout)?;
            own.set_weight_noise(settings.weight_noise)?;
        }
        self.collection.set_weight_decay(settings.weight_decay)
    }
}

impl Contents {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { steps: Vec::new(), parts: vec![Part { collection: Collection::new()?, builder: None }] })
    }

    pub(super) fn part(&self, index: usize) -> Result<&Part> {
        self.parts.get(index).map_or_else(|| fail!(Index, "the model has no collection {index}"), Ok)
    }

    /// Returns the new part's position.
    pub(super) fn add_part(&mut self, parent: usize, recipe: PartRecipe) -> Result<usize> {
        self.parts.push(recipe.make(&self.part(parent)?.collection)?);
        self.steps.push((parent, Step::Part(recipe)));
        Ok(self.parts.len() - 1)
    }

    /// Notes the parameter that `make` adds to the collection, with its recipe.
    pub(super) fn add_parameter(
        &mut self,
        parent: usize,
        make: impl FnOnce(&Collection) -> Result<(Parameter, ParameterRecipe)>,
    ) -> Result<Parameter> {
        let (added, recipe) = make(&self.part(parent)?.collection)?;
        self.steps.push((parent, Step::Parameter(recipe)));
        Ok(added)
    }

    /// The format's number, the outline as JSON, and the values.
    pub(super) fn pickled(&self) -> Result<(u32, String, Vec<u8>)> {
        let (members, mut bytes) = (self.parts[0].collection.members(), Vec::new());
        for member in &members {
            let values = member.values()?.values;
            if bytes.try_reserve(size_of_val(&values[..])).is_err() {
                fail!(Memory, "there is no room for a copy of {:?}", member.name());
            }
            bytes.extend(values.into_iter().flat_map(f32::to_le_bytes));
        }
        let outline = Outline {
            steps: self.steps.clone(),
            settings: self.parts.iter().map(Part::settings).collect(),
            is_updated: members.iter().map(Parameter::is_updated).collect(),
        };
        let outline = serde_json::to_string(&outline).or_else(|cause| fail!(Usage, "{cause}"))?;
        Ok((PICKLE_FORMAT, outline, bytes))
    }

    pub(super) fn unpickled(format: u32, outline: &str, bytes: &[u8]) -> Result<Self> {
        if format != PICKLE_FORMAT {
            fail!(File, "the model was pickled in format {format}, but this release reads {PICKLE_FORMAT}");
        }
        let outline: Outline = serde_json::from_str(outline)
            .or_else(|cause| fail!(File, "the pickled model is damaged: {cause}"))?;
        let mut this = Self::new()?;
        for (parent, step) in outline.steps {
            match step {
                Step::Part(recipe) => this.add_part(parent, recipe).map(drop),
                Step::Parameter(recipe) => this
                    .add_parameter(parent, |to| Ok((recipe.make(to, &Initializer::Constant(0.0))?, recipe)))
                    .map(drop),
            }?;
        }
        this.parts.iter().zip(outline.settings).try_for_each(|(part, settings)| part.apply(settings))?;
        let mut values = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        for (member, is_updated) in this.parts[0].collection.members().iter().zip(outline.is_updated) {
            member.native().set(&values.by_ref().take(member.dim().size()? as usize).collect::<Vec<_>>())?;
            member.set_updated(is_updated);
        }
        Ok(this)
    }
}
