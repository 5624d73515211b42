//! The operations along a topology's edges, as calls on the library and as loops over the edges.

use dyngrad::{Expr, Reduce, Topology};

use super::definitions::edited;
use super::{Array, Op, Reference, Scalar};

/// What an operand has a row for.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    Sources,
    Targets,
    Edges,
}

#[derive(Clone, Copy, Debug)]
pub enum Combine {
    Add,
    Sub,
    Mul,
    Dot,
}

#[derive(Clone, Debug)]
pub struct Messages {
    pub topology: Topology,
    pub first: Side,
    pub second: Option<(Combine, Side)>,
    /// `None` leaves a row for each edge.
    pub reduce: Option<Reduce>,
}

impl Messages {
    pub(super) fn record<'g>(&self, args: &[Expr<'g>]) -> Expr<'g> {
        let at = |side: Side, features: Expr<'g>| match side {
            Side::Sources => features.at_sources(&self.topology),
            Side::Targets => features.at_targets(&self.topology),
            Side::Edges => features.at_edges(&self.topology),
        };
        let first = at(self.first, args[0]);
        let messages = self.second.map_or(first, |(combine, side)| match (combine, at(side, args[1])) {
            (Combine::Add, second) => first + second,
            (Combine::Sub, second) => first - second,
            (Combine::Mul, second) => first * second,
            (Combine::Dot, second) => first.dot(second),
        });
        self.reduce.map_or_else(|| messages.to_edges(), |reduce| messages.reduce(reduce))
    }
}

fn edges_into(topology: &Topology, target: usize) -> Vec<usize> {
    (0..topology.edge_count()).filter(|&edge| topology.targets()[edge] as usize == target).collect()
}

/// The elements of these edges that are elsewhere placed as `at` is.
fn column(of: &Array, edges: &[usize], at: &[usize]) -> Vec<Scalar> {
    edges.iter().map(|&edge| of.at(&edited(at, |at| at[0] = edge))).collect()
}

/// A row for each edge, with axes of 1 after the first to make up `rank`.
fn at_edges(topology: &Topology, side: Side, features: &Array, rank: usize) -> Option<Array> {
    let (count, ends) = match side {
        Side::Sources => (topology.source_count(), Some(topology.sources())),
        Side::Targets => (topology.target_count(), Some(topology.targets())),
        Side::Edges => (topology.edge_count(), None),
    };
    let (_, row) = features.shape.split_first().filter(|(rows, _)| **rows == count)?;
    let padding = vec![1; rank - features.shape.len()];
    Some(Array::from_fn([&[topology.edge_count()], &padding[..], row].concat(), |at| {
        features.at(&[&[ends.map_or(at[0], |ends| ends[at[0]] as usize)], &at[1 + padding.len()..]].concat())
    }))
}

impl Reference {
    pub(super) fn messages(&self, messages: &Messages, args: &[Array]) -> Option<Array> {
        let (topology, rank) = (&messages.topology, args.iter().map(|arg| arg.shape.len()).max()?);
        let mut sent = at_edges(topology, messages.first, &args[0], rank)?;
        if let Some((combine, side)) = messages.second {
            let pair = [sent, at_edges(topology, side, &args[1], rank)?];
            sent = match combine {
                Combine::Add => self.define(&Op::Add, &pair)?,
                Combine::Sub => self.define(&Op::Sub, &pair)?,
                Combine::Mul => self.define(&Op::Mul, &pair)?,
                Combine::Dot => {
                    let width = args[0].shape[1..].last()?;
                    args[1].shape[1..].last().filter(|&other| other == width)?;
                    self.define(&Op::SumAxis(-1), &[self.define(&Op::Mul, &pair)?])?
                }
            };
        }
        let Some(reduce) = messages.reduce else { return Some(sent) };
        Some(Array::from_fn(edited(&sent.shape, |shape| shape[0] = topology.target_count()), |at| {
            let received = column(&sent, &edges_into(topology, at[0]), &at);
            match reduce {
                Reduce::Product => received
                    .iter()
                    .fold(self.constant(1.0.into()), |product, &next| self.product(product, next)),
                _ if received.is_empty() => self.constant(0.0.into()),
                Reduce::Max => self.extreme(&received, 1.0),
                Reduce::Min => self.extreme(&received, -1.0),
                Reduce::Mean => self.sum(&received, 1.0 / received.len() as f64),
                _ => self.sum(&received, 1.0),
            }
        }))
    }

    pub(super) fn edge_softmax(&self, topology: &Topology, scores: &Array) -> Option<Array> {
        scores.shape.first().filter(|&&rows| rows == topology.edge_count())?;
        Some(Array::from_fn(scores.shape.clone(), |at| {
            let rivals = edges_into(topology, topology.targets()[at[0]] as usize);
            self.softmax(column(scores, &rivals, &at))[rivals.binary_search(&at[0]).unwrap()]
        }))
    }
}
