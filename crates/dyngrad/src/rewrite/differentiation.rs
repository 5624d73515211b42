//! Records a gradient as nodes, at the end of the tape. They can be differentiated in turn.
//!
//! Only nodes between the variables and the result are looked at, and only gradients that lead to a variable are recorded.

use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::base::memory::check_growth;
use crate::primitives::derive;
use crate::primitives::pullback::{Ledger, Pullback};
use crate::primitives::shares::{Share, Shares, total};
use crate::tape::{Kind, NodeId, Nodes, Operation, Tape};

/// About what is kept for a node that is looked at.
const NODE_BYTES: usize = 128;

/// What a gradient is taken at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Node(NodeId),
    /// Every use of the parameter with this id.
    Parameter(usize),
}

impl Variable {
    /// No earlier node depends on it.
    pub(crate) fn first(self) -> NodeId {
        if let Self::Node(node) = self { node } else { 0 }
    }

    pub(crate) fn of(tape: &Tape, node: NodeId) -> Self {
        match tape[node].kind {
            Kind::Parameter(number) | Kind::Table(number) => {
                Self::Parameter(tape.parameters[number as usize].id())
            }
            _ => Self::Node(node),
        }
    }
}

pub(crate) struct Differentiation {
    ledger: Ledger,
    /// The place of each one's shares. These come before all others.
    variables: FxHashMap<Variable, u32>,
    /// No earlier node depends on a variable.
    first: NodeId,
    /// The nodes that have yet to pass their gradients on, in order.
    waiting: Vec<NodeId>,
}

impl Differentiation {
    /// Of the single element `result`, at the `variables`.
    pub(crate) fn begin(tape: &mut Tape, result: NodeId, variables: &[NodeId]) -> Result<Self> {
        let mut this = Self {
            ledger: Ledger::default(),
            variables: FxHashMap::default(),
            first: result,
            waiting: Vec::new(),
        };
        for variable in variables.iter().map(|&node| Variable::of(tape, node)) {
            this.first = this.first.min(variable.first());
            let place = this.variables.len() as u32;
            this.variables.entry(variable).or_insert(place);
        }
        this.ledger.shares.resize_with(this.variables.len(), Shares::new);
        this.ledger.totals.resize(this.variables.len(), None);
        let one = tape.push_filled(&Vec::from(tape.shape(result)), 1.0)?;
        this.ledger.substitutes.push((result, one));
        Ok(this)
    }

    /// Goes on until it is done, or has come to a user's operation. Then it gives that node and its gradient.
    pub(crate) fn advance(&mut self, tape: &mut Tape) -> Result<Option<(NodeId, NodeId)>> {
        loop {
            if !self.ledger.substitutes.is_empty() {
                self.discover(tape)?;
            }
            let Some(node) = self.waiting.pop() else { return Ok(None) };
            let place = self.ledger.place(node).expect("its gradient is wanted");
            if place >= self.variables.len() {
                self.pass_through(tape, node, place);
            }
            let mut pullback = Pullback { tape, ledger: &mut self.ledger };
            let Some(gradient) = pullback.take_gradient(node)? else { continue };
            if let Some(Operation::Custom(_)) = pullback.tape.operation(node) {
                return Ok(Some((node, gradient)));
            }
            derive(&mut pullback, node, gradient)?;
        }
    }

    /// For an argument of a user's operation.
    pub(crate) fn give(&mut self, node: NodeId, gradient: NodeId) {
        self.ledger.give(node, Share::Whole(gradient));
    }

    /// The gradient at each of the variables that it began with.
    pub(crate) fn finish(mut self, tape: &mut Tape, variables: &[NodeId]) -> Result<Nodes> {
        let gradient = |&node: &NodeId| {
            let place = self.variables[&Variable::of(tape, node)] as usize;
            let gradient = match self.ledger.totals[place] {
                Some(gradient) => gradient,
                None => {
                    total(tape, &Vec::from(tape.shape(node)), std::mem::take(&mut self.ledger.shares[place]))?
                }
            };
            self.ledger.totals[place] = Some(gradient);
            // Equal gradients may be one node, but each must be a variable of its own.
            tape.alias(gradient)
        };
        variables.iter().map(gradient).collect()
    }

    /// Finds the nodes behind the substitutes that depend on a variable.
    fn discover(&mut self, tape: &Tape) -> Result<()> {
        let substitutes = std::mem::take(&mut self.ledger.substitutes);
        let (mut unvisited, mut found) =
            (Vec::from_iter(substitutes.iter().map(|&(node, _)| node)), Vec::new());
        while let Some(node) = unvisited.pop() {
            if node < self.first || self.ledger.places.contains_key(&node) {
                continue;
            }
            check_growth(self.ledger.places.len(), NODE_BYTES)?;
            self.ledger.places.insert(node, None);
            if tape[node].len() > 0 && !tape[node].is_integer() {
                found.push(node);
                unvisited.extend_from_slice(if tape.passes_gradient(node) { tape.args(node) } else { &[] });
            }
        }
        found.sort_unstable();
        for node in found {
            let depends = tape.passes_gradient(node)
                && tape.args(node).iter().any(|&arg| self.ledger.place(arg).is_some());
            let place = self.variables.get(&Variable::of(tape, node)).copied().or_else(|| {
                self.ledger.shares.extend(depends.then(Shares::new));
                depends.then(|| self.ledger.shares.len() as u32 - 1)
            });
            self.ledger.places.insert(node, place);
            self.waiting.extend(depends.then_some(node));
        }
        substitutes.into_iter().for_each(|(node, gradient)| self.give(node, gradient));
        Ok(())
    }

    /// Hands the shares of a view or a transpose to its argument, where they may join others before any is computed.
    fn pass_through(&mut self, tape: &Tape, node: NodeId, place: usize) {
        if matches!(self.ledger.shares[place][..], [] | [Share::Whole(_)]) {
            return;
        }
        for mut share in std::mem::take(&mut self.ledger.shares[place]) {
            let owner = if share.pass_through(tape, node) { tape.args(node)[0] } else { node };
            self.ledger.give(owner, share);
        }
    }
}
