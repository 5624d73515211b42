//! Rewrites a trace's products: reads concatenated inputs where they lie, absorbs sums and biases,
//! splits off what does not depend on the state, and merges products that have the same inputs.

use std::collections::BTreeMap;

use dyngrad_kernels::Binary;

use super::trace::{Dependence, Replacement, Trace};
use crate::base::error::Result;
use crate::base::lists::position_in;
use crate::tape::operations::{Columns, ProductSum, ProductTerm, Products};
use crate::tape::{Line, NodeId, Nodes, Operation, Tape};

/// A concatenation of more parts is cheaper to copy than to multiply piece by piece.
const MOST_PARTS: usize = 8;

/// `Σ input · weights[first_row..] + Σ addends`
#[derive(Default)]
struct Form {
    terms: Vec<Term>,
    addends: Vec<NodeId>,
}

#[derive(Clone, Copy)]
struct Term {
    input: NodeId,
    weights: NodeId,
    first_row: u32,
}

struct Merger {
    trace: Trace,
    /// By node.
    depends: Vec<Dependence>,
    uses: Vec<usize>,
    forms: BTreeMap<NodeId, Form>,
}

pub(super) fn merge(trace: Trace) -> Result<Trace> {
    let mut merger =
        Merger { depends: trace.dependence(), uses: trace.uses(), forms: BTreeMap::new(), trace };
    for node in 0..merger.trace.tape.len() {
        let form = merger.product_form(node).or_else(|| merger.sum_form(node));
        merger.forms.extend(form.map(|form| (node, form)));
    }
    for node in Vec::from_iter(merger.forms.keys().copied()) {
        merger.split_off_stateless(node)?;
    }
    let replacements = merger.groups().map(|members| replacement(&merger.trace.tape, &merger.forms, members));
    merger.trace.rewritten(&Vec::from_iter(replacements))
}

impl Merger {
    fn depends(&self, node: NodeId) -> Dependence {
        self.depends[node as usize]
    }

    /// The form of a product whose weights are the same for every call.
    fn product_form(&self, node: NodeId) -> Option<Form> {
        let tape = &self.trace.tape;
        let (Some(Operation::Product(_)), &[input, weights, ref addends @ ..]) =
            (tape.operation(node), tape.args(node))
        else {
            return None;
        };
        if !self.depends(input).on_call || self.depends(weights).on_call {
            return None;
        }
        // A result keeps its node in the path, so that its gradient can be read.
        let is_plain_join = matches!(tape.operation(input), Some(Operation::JoinColumns(_)))
            && !self.trace.results.contains(&input);
        let parts =
            if is_plain_join && tape.args(input).len() <= MOST_PARTS { tape.args(input) } else { &[input] };
        let terms = parts.iter().scan(0, |row, &input| {
            *row += tape[input].width;
            Some(Term { input, weights, first_row: *row - tape[input].width })
        });
        Some(Form { terms: terms.collect(), addends: addends.to_vec() })
    }

    /// The form of a product plus another, or plus a bias. It takes over the forms that it absorbs.
    fn sum_form(&mut self, node: NodeId) -> Option<Form> {
        let tape = &self.trace.tape;
        let (Line::Binary(Binary::Add, ..), &[a, b]) = (tape.operation(node)?.fusable()?, tape.args(node))
        else {
            return None;
        };
        let absorbable = |arg: NodeId| {
            self.forms.contains_key(&arg) && self.uses[arg as usize] == 1 && tape.same_shape(arg, node)
        };
        let (product, other) = [(a, b), (b, a)].into_iter().find(|&(arg, _)| absorbable(arg))?;
        let rest = if absorbable(other) {
            self.forms.remove(&other)?
        } else if !self.depends(other).on_call && tape[other].width == tape[node].width {
            Form { terms: Vec::new(), addends: vec![other] }
        } else {
            return None;
        };
        let mut form = self.forms.remove(&product)?;
        form.terms.extend(rest.terms);
        form.addends.extend(rest.addends);
        Some(form)
    }

    fn split_off_stateless(&mut self, node: NodeId) -> Result<()> {
        let (form, on_state) = (&self.forms[&node], |node: NodeId| self.depends(node).on_state);
        let (late_terms, terms): (Vec<_>, Vec<_>) = form.terms.iter().partition(|term| on_state(term.input));
        let (late_addends, addends): (Vec<_>, Vec<_>) =
            form.addends.iter().partition(|&&addend| on_state(addend));
        if terms.is_empty() || late_terms.is_empty() {
            return Ok(());
        }
        // It only holds the place and the shape of the early sum, until that replaces it.
        let args = Nodes::from_slice(self.trace.tape.args(node));
        let early = self.trace.tape.push_like(node, args.into_iter())?;
        self.depends.push(Dependence { on_call: true, on_state: false });
        self.forms.insert(early, Form { terms, addends });
        self.forms.insert(
            node,
            Form { terms: late_terms, addends: [early].into_iter().chain(late_addends).collect() },
        );
        Ok(())
    }

    /// The forms that have the same inputs, and so can lie side by side.
    fn groups(&self) -> impl Iterator<Item = Vec<NodeId>> {
        let mut groups = BTreeMap::<_, Vec<NodeId>>::new();
        for (&node, form) in &self.forms {
            let mut inputs: Vec<_> = form.terms.iter().map(|term| term.input).collect();
            inputs.sort_unstable();
            // An addend that could depend on another member would close a cycle.
            let on_state = inputs.iter().any(|&input| self.depends(input).on_state);
            let harmless = |&addend: &NodeId| {
                !self.depends(addend).on_call || (on_state && !self.depends(addend).on_state)
            };
            groups
                .entry((inputs, (!form.addends.iter().all(harmless)).then_some(node)))
                .or_default()
                .push(node);
        }
        groups.into_values()
    }
}

fn replacement(tape: &Tape, forms: &BTreeMap<NodeId, Form>, results: Vec<NodeId>) -> Replacement {
    let (mut products, mut args) = (Products::default(), Vec::new());
    let mut whole = |node| Columns { arg: position_in(&mut args, node), first: 0 };
    for &result in &results {
        let term = |&Term { input, weights, first_row }: &Term| {
            let input = position_in(&mut products.inputs, (whole(input), tape[input].width));
            ProductTerm { input, weights: whole(weights).arg, first_row, transposed: false }
        };
        let terms = forms[&result].terms.iter().map(term).collect();
        let addends = forms[&result].addends.iter().map(|&addend| whole(addend)).collect();
        products.sums.push(ProductSum { width: tape[result].width, terms, addends });
    }
    Replacement { results, operation: products.into(), args }
}
