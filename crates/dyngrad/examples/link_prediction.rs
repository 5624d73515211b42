//! Predicts the missing edges of a graph of communities, with GraphSAGE and negative sampling.
//!
//! An edge that is being predicted never carries messages, in either direction, or the model would learn to
//! look for the edge itself.

use dyngrad::nn::GraphSage;
use dyngrad::{Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Result, Topology, Trainer};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

const NODES: usize = 400;
const COMMUNITIES: usize = 20;
const WIDTH: usize = 16;

struct Model {
    nodes: Parameter,
    layers: [GraphSage; 2],
}

impl Model {
    /// Passes messages along `known`, and gives a logit for each edge of each of the `candidates`.
    fn scores<'g>(&self, graph: &'g Graph, known: &Topology, candidates: [&Topology; 2]) -> [Expr<'g>; 2] {
        let hidden = self.layers[0].apply(known, graph.parameter(&self.nodes).dropout(0.5)).relu();
        let z = self.layers[1].apply(known, hidden);
        candidates.map(|pairs| z.at_sources(pairs).dot(z.at_targets(pairs)).to_edges())
    }
}

/// An undirected graph, with an edge each way for each link. Nearly all links stay within a community.
fn communities(rng: &mut SmallRng) -> Result<Topology> {
    let pairs = (0..NODES).flat_map(|a| (0..a).map(move |b| (a, b)));
    let links =
        pairs.filter(|(a, b)| rng.random_bool(if a % COMMUNITIES == b % COMMUNITIES { 0.5 } else { 0.001 }));
    Ok(Topology::from_edges(NODES, links)?.bidirected()?.into_topology())
}

/// The graph without some edges and their reverses, and a graph of just those edges.
fn hold_out(topology: &Topology, edges: &[u32]) -> Result<[Topology; 2]> {
    let mut both_ways = edges.to_vec();
    for &edge in edges {
        both_ways.extend(topology.reverse_edge(edge)?);
    }
    Ok([
        topology.without_edges(&both_ways)?.into_topology(),
        topology.spanning_subgraph(edges)?.into_topology(),
    ])
}

fn main() -> Result<()> {
    let mut rng = SmallRng::seed_from_u64(1);
    let whole = communities(&mut rng)?;
    let mut edges: Vec<u32> = (0..whole.edge_count() as u32).collect();
    edges.shuffle(&mut rng);
    let [training, test] = hold_out(&whole, &edges[..200])?;

    let parameters = Parameters::new(&Device::cpu()?, 1);
    let layer = |name| GraphSage::new(&parameters, name, WIDTH, WIDTH);
    let nodes = parameters.add("nodes", &[NODES, WIDTH], Init::Normal(0.1))?;
    let model = Model { nodes, layers: [layer("first")?, layer("second")?] };
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01));
    let edges: Vec<u32> = (0..training.edge_count() as u32).collect();
    for step in 1..=150 {
        let [known, present] =
            hold_out(&training, &edges.sample(&mut rng, 256).copied().collect::<Vec<_>>())?;
        let (absent, graph) = (training.sample_negative_edges(256, step)?, trainer.graph());
        let [yes, no] = model.scores(&graph, &known, [&present, &absent]);
        let loss = yes.binary_cross_entropy_with_logits(1.0).mean()
            + no.binary_cross_entropy_with_logits(0.0).mean();
        loss.backward()?;
        trainer.step()?;
        if step % 50 == 0 {
            println!("step {step}: loss {:.4}", loss.to_scalar()?);
        }
    }

    let graph = Graph::inference(parameters.device());
    let [yes, no] = model.scores(&graph, &training, [&test, &whole.sample_negative_edges(200, 0)?]);
    let auc = yes.expand_dims(1).greater(no).mean().to_scalar()?;
    println!("AUC on held-out edges: {auc:.3}");
    assert!(auc > 0.85, "the model has not found the communities");
    Ok(())
}
