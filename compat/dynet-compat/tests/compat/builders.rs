use std::collections::{BTreeMap, HashMap};

use dynet_compat::{Collection, SequenceKind, TreeKind};
use dyngrad::nn::{Rnn, State, TreeLstm};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters};
use serde::Deserialize;

use crate::{TOLERANCE, assert_close, golden, golden_tests, read_golden, root, saved, text};

golden_tests!(check_sequences: simple simple_lags coupled_lstm vanilla_lstm vanilla_lstm_bias vanilla_lstm_ln
    compact_lstm fast_lstm gru);
golden_tests!(check_trees: tree_nary2 tree_nary3 tree_uni tree_bi);
golden_tests!(check_softmax: softmax softmax_nobias);
golden_tests!(check_factored_softmax: softmax_factored softmax_factored_nobias);

/// The fields of every kind of builder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Golden {
    builder: String,
    model: String,
    layers: usize,
    input_dim: usize,
    hidden_dim: usize,
    support_lags: bool,
    ln_lstm: bool,
    forget_bias: f32,
    #[serde(rename = "N")]
    arity: usize,
    rep_dim: usize,
    num_classes: usize,
    bias: bool,
    clusters: String,
    cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Case {
    name: String,
    batch: usize,
    loss: f32,
    param_grads: BTreeMap<String, Vec<f32>>,
    h0: Vec<Input>,
    steps: Vec<Step>,
    final_s: Vec<Probe>,
    final_h: Vec<Vec<f32>>,
    nodes: Vec<Node>,
    rep: Input,
    classes: Vec<usize>,
    neg_log_softmax: Probe,
    full_logits: Probe,
    full_log_distribution: Probe,
}

#[derive(Default, Deserialize)]
struct Input {
    value: Vec<f32>,
    grad: Vec<f32>,
}

#[derive(Default, Deserialize)]
struct Probe {
    value: Vec<f32>,
    weight: Vec<f32>,
}

#[derive(Deserialize)]
struct Step {
    op: String,
    prev: Option<isize>,
    inputs: Vec<Input>,
    output: Probe,
    state: Option<isize>,
}

#[derive(Deserialize)]
struct Node {
    id: usize,
    children: Vec<usize>,
    input: Input,
    output: Probe,
}

/// One case's graph, with what is to be compared once it is complete.
struct Run<'g> {
    graph: &'g Graph,
    case: &'g Case,
    holders: Parameters,
    inputs: Vec<(Parameter, &'g [f32])>,
    results: Vec<(Expr<'g>, &'g [f32])>,
    losses: Vec<Expr<'g>>,
}

impl<'g> Run<'g> {
    /// A vector, or a row for each member of a batch.
    fn input(&mut self, input: &'g Input) -> Expr<'g> {
        let shape = [self.case.batch, input.value.len() / self.case.batch];
        let shape = &shape[usize::from(self.case.batch == 1)..];
        let holder = self.holders.add(&self.inputs.len().to_string(), shape, Init::Zeros).unwrap();
        holder.set(&input.value).unwrap();
        self.inputs.push((holder.clone(), &input.grad));
        self.graph.parameter(&holder)
    }

    fn inputs(&mut self, inputs: &'g [Input]) -> Vec<Expr<'g>> {
        inputs.iter().map(|input| self.input(input)).collect()
    }

    fn probe(&mut self, result: Expr<'g>, probe: &'g Probe) {
        self.results.push((result, &probe.value));
        self.losses.push((result.reshape(&[probe.weight.len()]) * self.graph.vector(&probe.weight)).sum());
    }

    /// DyNet lists the cells, if there are any, before the hidden states.
    fn initial_state(&mut self, layers: usize) -> State<'g> {
        let parts = self.inputs(&self.case.h0);
        with_parts(&State::new(self.graph), &parts, parts.len().saturating_sub(layers))
    }
}

/// `state` with the first `cells` of `parts` as its cells and the rest as its hidden states, where given.
fn with_parts<'g>(state: &State<'g>, parts: &[Expr<'g>], cells: usize) -> State<'g> {
    let (cells, hidden) = parts.split_at(cells);
    let or_kept =
        |given: &[Expr<'g>], kept: &[Expr<'g>]| if given.is_empty() { kept } else { given }.to_vec();
    state.with_cells(or_kept(cells, state.cells())).with_hidden(or_kept(hidden, state.hidden()))
}

impl Golden {
    /// Loads the model into `root`, and compares what `record` records with every case.
    fn check(&self, root: &Collection, record: impl Fn(&mut Run<'_>)) {
        root.populate(&golden(&self.model), "").unwrap();
        assert_eq!(saved(root), text(golden(&self.model)));
        assert!(!self.cases.is_empty());
        let (device, gradient_tolerance) =
            (root.parameters().device(), if self.ln_lstm { 1e-3 } else { TOLERANCE });
        for case in &self.cases {
            let (graph, holders) = (&Graph::training(device, 1), Parameters::new(device, 1));
            let mut run = Run { graph, case, holders, inputs: vec![], results: vec![], losses: vec![] };
            record(&mut run);
            let loss = graph.sum(run.losses);
            loss.backward().unwrap();
            for (result, expected) in run.results.into_iter().chain([(loss, &[case.loss][..])]) {
                assert_close(&result.to_vec().unwrap(), expected, TOLERANCE, &case.name);
            }
            let members = root.members();
            assert_eq!(members.len(), case.param_grads.len());
            let weights =
                members.iter().map(|member| (member.native().clone(), &case.param_grads[member.name()][..]));
            for (parameter, expected) in weights.chain(run.inputs) {
                let what = format!("{}, gradient of {:?}", case.name, parameter.name());
                assert_close(&parameter.gradient().unwrap(), expected, gradient_tolerance, &what);
            }
            root.parameters().clear_gradients();
        }
    }
}

fn check_sequences(name: &str) {
    let (golden, root): (Golden, _) = (read_golden(name), root());
    let kind = match &*golden.builder {
        "SimpleRNN" => SequenceKind::Simple { lags: golden.support_lags },
        "CoupledLSTM" => SequenceKind::CoupledLstm,
        "VanillaLSTM" => {
            SequenceKind::VanillaLstm { layer_norm: golden.ln_lstm, forget_bias: golden.forget_bias }
        }
        "CompactVanillaLSTM" => SequenceKind::CompactLstm,
        "FastLSTM" => SequenceKind::FastLstm,
        "GRU" => SequenceKind::Gru,
        other => panic!("unknown builder {other}"),
    };
    let rnn = root.add_rnn(kind, golden.layers, golden.input_dim, golden.hidden_dim).unwrap().layer;
    let cells = if golden.builder.ends_with("LSTM") { golden.layers } else { 0 };
    golden.check(&root, |run| record_sequence(run, &rnn, golden.layers, cells));
}

fn record_sequence(run: &mut Run<'_>, rnn: &Rnn, layers: usize, cells: usize) {
    // Each state with its parent. DyNet's pointer is the position minus one.
    let (mut states, mut current) = (vec![(run.initial_state(layers), 0)], 0);
    for step in &run.case.steps {
        let parent = step.prev.map_or(current, |pointer| (pointer + 1) as usize);
        let (inputs, (from, grandparent)) = (run.inputs(&step.inputs), &states[parent]);
        let next = match &*step.op {
            "add" | "add_to" => Some(rnn.step(from, inputs[0])),
            "aux" => Some(rnn.step_with(from, inputs[0], inputs[1])),
            "set_h" => Some(with_parts(from, &inputs, 0)),
            "set_s" => Some(with_parts(from, &inputs, cells)),
            "rewind" => None,
            other => panic!("unknown step {other}"),
        };
        current = if next.is_some() { states.len() } else { *grandparent };
        states.extend(next.map(|state| (state, parent)));
        assert!(step.state.is_none_or(|pointer| pointer + 1 == current as isize));
        run.probe(states[current].0.output(), &step.output);
    }
    let (newest, _) = states.last().unwrap();
    assert_eq!(
        (newest.cells().len() + newest.hidden().len(), newest.hidden().len()),
        (run.case.final_s.len(), run.case.final_h.len())
    );
    for (&part, probe) in newest.cells().iter().chain(newest.hidden()).zip(&run.case.final_s) {
        run.probe(part, probe);
    }
    run.results.extend(newest.hidden().iter().copied().zip(run.case.final_h.iter().map(Vec::as_slice)));
}

fn check_trees(name: &str) {
    let (golden, root): (Golden, _) = (read_golden(name), root());
    let kind = match &*golden.builder {
        "NaryTreeLSTM" => TreeKind::Nary(golden.arity),
        "UnidirectionalTreeLSTM" => TreeKind::Unidirectional,
        "BidirectionalTreeLSTM" => TreeKind::Bidirectional,
        other => panic!("unknown builder {other}"),
    };
    let lstm = root.add_tree_lstm(kind, golden.layers, golden.input_dim, golden.hidden_dim).unwrap().layer;
    golden.check(&root, |run| record_tree(run, &lstm, golden.layers));
}

fn record_tree(run: &mut Run<'_>, lstm: &TreeLstm, layers: usize) {
    let (initial, mut states) = (run.initial_state(layers), HashMap::new());
    for node in &run.case.nodes {
        let input = Some(run.input(&node.input));
        let state = lstm.node_from(&initial, input, node.children.iter().map(|child| &states[child]));
        run.probe(state.output(), &node.output);
        states.insert(node.id, state);
    }
}

fn check_softmax(name: &str) {
    let (golden, root): (Golden, _) = (read_golden(name), root());
    let softmax = root.add_softmax(golden.rep_dim, golden.num_classes, golden.bias).unwrap().layer;
    golden.check(&root, |run| {
        let (case, input) = (run.case, run.input(&run.case.rep));
        let loss = match case.classes[..] {
            [class] => softmax.loss(input, class),
            _ => softmax.loss(input, &case.classes),
        };
        run.probe(loss, &case.neg_log_softmax);
        run.probe(softmax.logits(input), &case.full_logits);
        run.probe(softmax.log_probabilities(input), &case.full_log_distribution);
    });
}

fn check_factored_softmax(name: &str) {
    let (spec, root): (Golden, _) = (read_golden(name), root());
    let mut numbers = HashMap::new();
    let number = |line: &str| {
        let next = numbers.len();
        *numbers.entry(line.split('\t').next().unwrap().to_owned()).or_insert(next)
    };
    let clusters: Vec<_> = text(golden(&spec.clusters)).lines().map(number).collect();
    let softmax = root.add_factored_softmax(spec.rep_dim, &clusters, spec.bias).unwrap().layer;
    spec.check(&root, |run| {
        let (case, input) = (run.case, run.input(&run.case.rep));
        let loss = match case.classes[..] {
            [word] => softmax.loss(input, word),
            _ => softmax.loss(input, &case.classes),
        };
        run.probe(loss, &case.neg_log_softmax);
        run.results
            .push((-softmax.log_probabilities(input).pick(&case.classes), &case.neg_log_softmax.value));
    });
}

#[test]
fn clusters_are_read_as_users_save_them() {
    let ids = ["a", "#", "é"].map(String::from).into_iter().zip(0..).collect();
    let read = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        dynet_compat::Clusters::read(file.path(), &ids).map(|clusters| clusters.lines)
    };
    for text in [
        "01 a\n1 #\n01 é\n",
        "01 a\r\n1 #\r\n01 é",
        "\u{feff}01 a\n1 #\n01 é\n",
        "\n01 a\n \n1 #\n01 é\n\n",
        "01\ta\t7\n1\t#\t3\n  01   é 1\n",
    ] {
        assert_eq!(read(text).unwrap(), [[0, 0], [1, 1], [0, 2]], "{text:?}");
    }
    for (text, cause) in
        [("01 a\n1,#\n", "expected a cluster and a word"), ("01 a\ncluster word\n", "\"word\" is not")]
    {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("line 2"), "{error}");
    }
}
