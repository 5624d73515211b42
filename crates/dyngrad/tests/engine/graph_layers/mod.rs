//! The graph layers, and what checks one against its formula, written out node by node.

mod attention;
mod batches;
mod convolutions;
mod inputs;
mod molecules;
mod relations;

use dyngrad::nn::Relations;
use dyngrad::{Expr, Graph, Parameters, Topology, concat};
use rand::RngExt;

use crate::derivatives::assert_recorded;
use crate::{device, is_close, multigraph, numbers, parameters, rng, widened};

const INPUTS: usize = 4;
const EDGE_INPUTS: usize = 2;
const RELATIONS: usize = 3;

struct Example<'g> {
    topology: Topology,
    parameters: Parameters,
    x: Expr<'g>,
    edges: Expr<'g>,
}

impl<'g> Example<'g> {
    fn weight(&self, name: &str) -> Expr<'g> {
        self.x.graph().parameter(&self.parameters.get(name).unwrap())
    }

    fn linear(&self, name: &str, input: Expr<'g>) -> Expr<'g> {
        let product = input.matmul(self.weight(&format!("{name}/weight")));
        self.parameters.get(&format!("{name}/bias")).map_or(product, |bias| product + &bias)
    }

    fn node(&self, node: usize) -> Expr<'g> {
        self.x.select(0, node)
    }

    /// The id and source of each edge into `node`.
    fn incoming(&self, node: usize) -> Vec<(usize, usize)> {
        let edges =
            (0..self.topology.edge_count()).filter(|&edge| self.topology.targets()[edge] as usize == node);
        edges.map(|edge| (edge, self.topology.sources()[edge] as usize)).collect()
    }

    /// The sum of `message(edge, source)` over the edges into `node`.
    fn received(&self, node: usize, width: usize, message: impl Fn(usize, usize) -> Expr<'g>) -> Expr<'g> {
        self.incoming(node)
            .into_iter()
            .fold(self.x.graph().zeros(&[width]), |sum, (edge, source)| sum + message(edge, source))
    }

    fn for_each_node(&self, row: impl Fn(usize) -> Expr<'g>) -> Expr<'g> {
        self.x.graph().stack((0..self.topology.target_count()).map(row), 0)
    }

    fn relations(&self) -> Relations {
        let types: Vec<_> = (0..self.topology.edge_count()).map(relation).collect();
        Relations::new(&self.topology, &types, RELATIONS).unwrap()
    }

    /// An envelope and a direction for each edge. Any numbers will do.
    fn geometry(&self) -> (Expr<'g>, Expr<'g>) {
        (self.edges.select(1, 0).cos(), concat([self.edges, self.edges.slice(1, 1..).sin()]))
    }

    /// Three rows for each node.
    fn vectors(&self) -> Expr<'g> {
        self.x.graph().stack([self.x.sin(), self.x.cos(), -self.x], 1)
    }

    fn gin_mlp(&self, total: Expr<'g>) -> Expr<'g> {
        let hidden = self.linear("layer/hidden", total);
        let normalised = (hidden - hidden.mean_axis(0)) / (hidden.var_axis(0) + 1e-5).sqrt();
        self.linear(
            "layer/output",
            (normalised * self.weight("layer/norm/gain") + self.weight("layer/norm/bias")).relu(),
        )
    }
}

/// Type 1 never occurs.
fn relation(edge: usize) -> usize {
    edge % 2 * 2
}

/// Checks values and gradients on a multigraph, and on a block if the layer takes one.
fn check<L>(
    takes_blocks: bool,
    make: impl Fn(&Parameters) -> dyngrad::Result<L>,
    apply: impl for<'g> Fn(&L, &Example<'g>) -> Expr<'g>,
    formula: impl for<'g> Fn(&Example<'g>) -> Expr<'g>,
) {
    let mut rng = rng(1);
    for [sources, targets, edges] in [[8, 8, 24], [5, 5, 0], [9, if takes_blocks { 4 } else { 9 }, 20]] {
        let (parameters, graph) = (parameters(), Graph::training(&device(), 1));
        let layer = make(&parameters).unwrap();
        for parameter in parameters.iter().filter(|parameter| !parameter.is_frozen()) {
            let values = (0..parameter.shape().iter().product()).map(|_: usize| rng.random_range(-0.6..0.6));
            parameter.set(&values.collect::<Vec<_>>()).unwrap();
        }
        let topology = multigraph(&mut rng, [sources, targets, edges]);
        let [x, edges] = [[sources, INPUTS], [edges, EDGE_INPUTS]]
            .map(|shape| graph.input(&numbers(&mut rng, shape[0] * shape[1]), &shape));
        let example = Example { topology, parameters: parameters.clone(), x, edges };
        let [actual, expected] = [apply(&layer, &example), formula(&example)].map(|y| {
            parameters.clear_gradients();
            let trained = parameters.iter().filter(|own| !own.is_frozen()).map(|own| graph.parameter(&own));
            let (variables, loss) = (Vec::from_iter(trained.chain([x, edges])), y.sin().sum());
            loss.backward().unwrap();
            assert_recorded(loss, &variables);
            let read = [y.to_vec(), x.gradient(), edges.gradient()]
                .into_iter()
                .chain(parameters.iter().map(|own| own.gradient()));
            (y.shape().unwrap(), read.flat_map(Result::unwrap).collect::<Vec<f32>>())
        });
        assert_eq!(actual.0, expected.0);
        assert!(is_close(&actual.1, &widened(&expected.1), 1e-4), "got {actual:?}, expected {expected:?}");
    }
}
