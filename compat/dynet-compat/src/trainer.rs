use std::collections::HashSet;
use std::path::Path;

use dyngrad::{Optimizer, Result, Schedule, host};

use crate::tensor::shortest;
use crate::{Collection, Parameter, fail};

const DEFAULT_CLIPPING: f32 = 5.0;

/// DyNet's trainers, with their constructors' arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "`dyngrad::Optimizer` and `Schedule` give the formulas")]
pub enum Rule {
    Sgd { rate: f32 },
    Cyclical { min: f32, max: f32, step_size: f32, gamma: f32 },
    Momentum { rate: f32, momentum: f32 },
    Adagrad { rate: f32, eps: f32 },
    Adadelta { eps: f32, rho: f32 },
    RmsProp { rate: f32, eps: f32, rho: f32 },
    Adam { rate: f32, betas: [f32; 2], eps: f32 },
    Amsgrad { rate: f32, betas: [f32; 2], eps: f32 },
}

impl Rule {
    fn optimizer(self) -> Result<Optimizer> {
        // With an epsilon of 0, a gradient of 0 would make a weight NaN.
        let least = |eps: f32| if eps >= 0.0 { eps.max(f32::MIN_POSITIVE) } else { eps };
        Ok(match self {
            Self::Sgd { rate } => Optimizer::sgd(rate),
            Self::Cyclical { min, max, step_size, gamma } => {
                if !(step_size > 0.0 && (0.0..f32::INFINITY).contains(&gamma)) {
                    fail!(
                        Usage,
                        "the step size is {step_size} and gamma is {gamma}; expected positive numbers"
                    );
                }
                host::checks::check_optimizer(Optimizer::sgd(max))?;
                Optimizer::sgd(min)
            }
            Self::Momentum { rate, momentum } => Optimizer::momentum(rate, momentum),
            Self::Adagrad { rate, eps } => Optimizer::adagrad(rate).with_epsilon(least(eps)),
            Self::Adadelta { eps, rho } => Optimizer::adadelta(1.0).with_epsilon(least(eps)).with_rho(rho),
            Self::RmsProp { rate, eps, rho } => {
                Optimizer::rmsprop(rate).with_epsilon(least(eps)).with_rho(rho)
            }
            Self::Adam { rate, betas: [first, second], eps } => {
                Optimizer::adam(rate).with_betas(first, second).with_epsilon(least(eps))
            }
            Self::Amsgrad { rate, betas: [first, second], eps } => {
                Optimizer::amsgrad(rate).with_betas(first, second).with_epsilon(least(eps))
            }
        })
    }
}

/// Updates a collection, including what is added to it later, with that collection's weight decay.
#[derive(Debug)]
pub struct Trainer {
    native: dyngrad::Trainer,
    collection: Collection,
    rule: Rule,
    rate: f32,
    clipping: Option<f32>,
    /// The counts of clipped updates and of all, at the last status.
    reported: [u64; 2],
}

impl Trainer {
    /// A trainer that clips at a norm of 5.
    pub fn new(collection: &Collection, rule: Rule) -> Result<Self> {
        let optimizer = rule.optimizer()?;
        host::checks::check_optimizer(optimizer)?;
        let native = dyngrad::Trainer::new(collection.parameters(), optimizer);
        let (rate, clipping) = (native.rate(), Some(DEFAULT_CLIPPING));
        Ok(Self { native, collection: collection.clone(), rule, rate, clipping, reported: [0; 2] })
    }

    /// Applies the gradients and clears them. With clipping on, one that is not finite is an error that
    /// only clears them.
    pub fn update(&mut self) -> Result<()> {
        self.update_where(|_| true)
    }

    /// [`update`](Self::update) for the dense members and the tables at these positions within their kinds.
    /// The others only lose their gradients.
    pub fn update_subset(&mut self, dense: &[u32], tables: &[u32]) -> Result<()> {
        let (all_tables, all_dense): (Vec<_>, Vec<_>) =
            self.collection.members().into_iter().partition(|member| member.native().is_table());
        let mut chosen = HashSet::new();
        for (kind, members, positions) in [("parameter", all_dense, dense), ("table", all_tables, tables)] {
            for &position in positions {
                let Some(member) = members.get(position as usize) else {
                    fail!(Index, "{kind} {position} is out of range; the collection has {}", members.len());
                };
                chosen.insert(member.number());
            }
        }
        self.update_where(|member| chosen.contains(&member.number()))
    }

    fn update_where(&mut self, is_chosen: impl Fn(&Parameter) -> bool) -> Result<()> {
        let (updated, skipped): (Vec<_>, Vec<_>) = self
            .collection
            .members()
            .into_iter()
            .partition(|member| member.is_updated() && is_chosen(member));
        skipped.iter().for_each(|parameter| parameter.native().clear_gradient());
        let trained: Vec<_> = updated.iter().map(|parameter| parameter.native().clone()).collect();
        if !matches!(self.rule, Rule::Adadelta { .. }) {
            self.native.set_rate(self.rate);
        }
        let name = |position: usize| updated[position].name().to_owned();
        host::dynet::step(&mut self.native, &trained, name, self.clipping, self.collection.weight_decay())?;
        if let Rule::Cyclical { min, max, step_size, gamma } = self.rule {
            let height = Schedule::cyclical(step_size.into(), 0.0, gamma).factor(self.native.steps() - 1);
            self.rate = min + (max - min) * height;
        }
        Ok(())
    }

    /// Whether an update changes only those entries of a table that have gradients, as it does at first.
    pub fn set_sparse_updates(&mut self, sparse: bool) {
        let spare = dyngrad::Trainer::new(self.collection.parameters(), Optimizer::sgd(0.0));
        self.native = std::mem::replace(&mut self.native, spare).with_sparse_updates(sparse);
    }

    /// Writes a native checkpoint: the weights, the accumulators and the count of updates.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.native.save(path)
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        self.native.load(path).map(|()| self.reported = [self.native.clipped_steps(), self.native.steps()])
    }

    /// Zeroes the accumulators. The count of updates stays.
    pub fn restart(&mut self) {
        self.native.restart();
    }

    /// The learning rate of the next update. Adadelta does not use it.
    pub fn rate(&self) -> f32 {
        self.rate
    }

    /// Sets [`rate`](Self::rate).
    pub fn set_rate(&mut self, rate: f32) -> Result<()> {
        host::checks::check_optimizer(Optimizer::sgd(rate)).map(|()| self.rate = rate)
    }

    /// The norm that gradients are clipped to, or 0 if they are not.
    pub fn clip_threshold(&self) -> f32 {
        self.clipping.unwrap_or(0.0)
    }

    /// Sets that norm. Anything up to 0 turns clipping off.
    pub fn set_clip_threshold(&mut self, threshold: f32) -> Result<()> {
        if threshold.is_nan() {
            fail!(Usage, "the threshold is NaN");
        }
        self.clipping = (threshold > 0.0).then_some(threshold);
        Ok(())
    }

    /// For example, `[lr=0.1 clips=0 updates=1] `, counting from the last call.
    pub fn status(&mut self) -> String {
        let counts = [self.native.clipped_steps(), self.native.steps()];
        let [clips, updates] = std::mem::replace(&mut self.reported, counts);
        format!("[lr={} clips={} updates={}] ", shortest(self.rate), counts[0] - clips, counts[1] - updates)
    }
}
