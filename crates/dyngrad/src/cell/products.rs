//! Rewrites a trace's products: reads concatenated inputs where they lie, absorbs sums and biases,
//! splits off what does not depend on the state, and merges products that have the same inputs.

use std::collections::BTreeMap;

use dyngrad_kernels::Binary;

use super::trace::{Action, Item, ItemId, Source, Sum, Trace, position_in};
use crate::ops::{Operation, Role};

/// A concatenation of more parts is cheaper to copy than to multiply piece by piece.
const MOST_PARTS: usize = 8;

/// `Σ input · weights[first_row..] + Σ addends`
#[derive(Clone, Default)]
struct Form {
    terms: Vec<(ItemId, ItemId, u32)>,
    addends: Vec<ItemId>,
}

pub(super) fn merge(trace: &mut Trace) {
    let uses = trace.uses();
    let mut forms: Vec<Option<Form>> = Vec::new();
    for item in &trace.items {
        let form = product_form(trace, item).or_else(|| sum_form(trace, item, &uses, &mut forms));
        forms.push(form);
    }
    let mut forms: BTreeMap<ItemId, Form> =
        forms.into_iter().enumerate().filter_map(|(id, form)| Some((id, form?))).collect();
    for id in forms.keys().copied().collect::<Vec<_>>() {
        split_off_stateless(trace, &mut forms, id);
    }
    let mut groups: BTreeMap<(Vec<ItemId>, Option<ItemId>), Vec<ItemId>> = BTreeMap::new();
    for (&id, form) in &forms {
        let mut inputs: Vec<_> = form.terms.iter().map(|term| term.0).collect();
        inputs.sort_unstable();
        // An addend that could depend on another member would close a cycle.
        let on_state = inputs.iter().any(|&input| trace.items[input].on_state);
        let harmless =
            |&addend: &ItemId| !trace.items[addend].per_call || (on_state && !trace.items[addend].on_state);
        groups.entry((inputs, (!form.addends.iter().all(harmless)).then_some(id))).or_default().push(id);
    }
    for members in groups.values() {
        let mut sources = Vec::new();
        let blocks = members.iter().map(|&id| block(trace, id, &forms[&id], &mut sources)).collect();
        trace.combine(members, Action::Product(blocks), sources);
    }
    trace.compact();
}

/// The form of a product whose weights are the same for every call.
fn product_form(trace: &Trace, item: &Item) -> Option<Form> {
    let (Role::Product, [input, weights, addends @ ..]) = (item.role(), &item.sources[..]) else {
        return None;
    };
    if !trace.items[input.item].per_call || trace.items[weights.item].per_call {
        return None;
    }
    let joined = &trace.items[input.item];
    // A result keeps its node in the path, so that its gradient can be read.
    let is_plain_join = matches!(joined.role(), Role::JoinColumns) && !trace.results.contains(&input.item);
    let parts =
        if is_plain_join && joined.sources.len() <= MOST_PARTS { &joined.sources[..] } else { &[*input] };
    let terms = parts.iter().scan(0, |row, part| {
        *row += part.width;
        Some((part.item, weights.item, *row - part.width))
    });
    Some(Form { terms: terms.collect(), addends: addends.iter().map(|addend| addend.item).collect() })
}

/// The form of a product plus another, or plus a bias. It takes over the forms that it absorbs.
fn sum_form(trace: &Trace, item: &Item, uses: &[usize], forms: &mut [Option<Form>]) -> Option<Form> {
    let (Role::Map(map), &[a, b]) = (item.role(), &item.sources[..]) else { return None };
    if map.formula.lines.last() != Some(&Operation::Binary(Binary::Add, 0, 1)) {
        return None;
    }
    let absorbable = |id: ItemId| forms[id].is_some() && uses[id] == 1 && trace.items[id].shape == item.shape;
    let (product, other) =
        [(a.item, b.item), (b.item, a.item)].into_iter().find(|&(id, _)| absorbable(id))?;
    let rest = if absorbable(other) {
        forms[other].take()?
    } else if !trace.items[other].per_call && trace.items[other].width() == item.width() {
        Form { terms: Vec::new(), addends: vec![other] }
    } else {
        return None;
    };
    let mut form = forms[product].take()?;
    form.terms.extend(rest.terms);
    form.addends.extend(rest.addends);
    Some(form)
}

fn split_off_stateless(trace: &mut Trace, forms: &mut BTreeMap<ItemId, Form>, id: ItemId) {
    let (form, on_state) = (&forms[&id], |id: ItemId| trace.items[id].on_state);
    let (late_terms, terms): (Vec<_>, Vec<_>) = form.terms.iter().partition(|term| on_state(term.0));
    let (late_addends, addends): (Vec<_>, Vec<_>) =
        form.addends.iter().partition(|&&addend| on_state(addend));
    if terms.is_empty() || late_terms.is_empty() {
        return;
    }
    let early = trace.items.len();
    trace.items.push(Item { on_state: false, ..trace.items[id].clone() });
    forms.insert(early, Form { terms, addends });
    forms.insert(id, Form { terms: late_terms, addends: [early].into_iter().chain(late_addends).collect() });
}

fn block(trace: &Trace, id: ItemId, form: &Form, sources: &mut Vec<Source>) -> Sum {
    let mut source = |item| position_in(sources, trace.whole(item));
    let terms =
        form.terms.iter().map(|&(input, weights, row)| (source(input), source(weights), row)).collect();
    Sum {
        width: trace.items[id].width(),
        terms,
        addends: form.addends.iter().map(|&addend| source(addend)).collect(),
    }
}
