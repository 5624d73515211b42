//! Weights of 8 and 16 bits, in every use that a parameter has.

use dyngrad::nn::{BiRnn, Linear, Lstm};
use dyngrad::{Expr, Graph, Init, Optimizer, Parameter, Parameters, Trainer, WeightType};

use crate::{device, is_close};

const TYPES: [WeightType; 2] = [WeightType::Bfloat16, WeightType::Int8];

struct Tagger {
    parameters: Parameters,
    words: Parameter,
    encoder: BiRnn,
    hidden: Linear,
}

impl Tagger {
    fn new(seed: u64) -> Self {
        let parameters = Parameters::new(&device(), seed);
        Self {
            words: parameters.add_table("words", &[150, 18], Init::Normal(1.0)).unwrap(),
            encoder: BiRnn::new(&parameters, "encoder", Lstm::new(), &[18, 21]).unwrap(),
            hidden: Linear::new(&parameters, "hidden", 42, 18).unwrap(),
            parameters,
        }
    }

    /// The table is the output layer too.
    fn scores<'g>(&self, graph: &'g Graph, words: &[usize]) -> Expr<'g> {
        let inputs = Vec::from_iter(words.iter().map(|&word| graph.lookup(&self.words, word)));
        let hidden = self.hidden.apply(graph.stack(self.encoder.run(&inputs), 0)).tanh();
        hidden.matmul(graph.parameter(&self.words).transpose(&[1, 0]))
    }

    fn run(&self, sentences: &[&[usize]]) -> Vec<Vec<f32>> {
        let graph = Graph::inference(self.parameters.device());
        let scores = Vec::from_iter(sentences.iter().map(|words| self.scores(&graph, words)));
        scores.iter().map(|scores| scores.to_vec().unwrap()).collect()
    }
}

fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn results_are_near_those_of_floats_and_do_not_depend_on_the_batch() {
    let long = Vec::from_iter(0..120);
    let sentences: [&[usize]; 3] = [&[3, 1, 4, 1, 5], &long, &[149]];
    for weight_type in TYPES {
        let model = Tagger::new(1);
        let exact = model.run(&sentences);
        model.parameters.quantize(weight_type).unwrap();
        for member in model.parameters.iter() {
            assert_eq!(
                member.weight_type(),
                if member.shape().len() == 2 { weight_type } else { WeightType::Float32 }
            );
        }
        for ((words, together), exact) in sentences.iter().zip(model.run(&sentences)).zip(exact) {
            assert!((1e-4..0.15).contains(&largest_difference(&together, &exact)), "{weight_type}");
            let tolerance = if model.parameters.device().is_gpu() { 1e-4 } else { 0.0 };
            assert!(largest_difference(&together, &model.run(&[words])[0]) <= tolerance, "{weight_type}");
        }
    }
}

#[test]
fn any_other_use_sees_the_rounded_weights() {
    for weight_type in TYPES {
        let [small, plain] = [(); 2].map(|()| Parameters::new(&device(), 1));
        let [weights, floats] =
            [&small, &plain].map(|own| own.add("weights", &[3, 8, 40], Init::Normal(1.0)).unwrap());
        small.quantize(weight_type).unwrap();
        plain.copy_from(&small).unwrap();
        assert_eq!((weights.weight_type(), floats.weight_type()), (weight_type, WeightType::Float32));
        assert_eq!(weights.entries(&[2]).unwrap(), floats.entries(&[2]).unwrap());
        let uses = |parameter: &Parameter| {
            let graph = Graph::training(&device(), 1);
            let (all, x) = (graph.parameter(parameter), graph.ones(&[2, 24]));
            let matrix = all.reshape(&[24, 40]);
            let loss = x.matmul(matrix).sum();
            loss.backward().unwrap();
            let results = [
                all,
                all.tanh(),
                graph.lookup(parameter, 1),
                matrix.matmul(graph.ones(&[40])),
                x.matmul(matrix),
                x.matmul(matrix.slice(1, 3..20)),
                x.matmul(matrix.slice(1, 16..37)),
                graph.ones(&[5]).matmul(matrix.slice(0, 7..12)),
                graph.ones(&[48]).matmul(all.reshape(&[48, 20])),
            ];
            let gradients = [x.gradient().unwrap(), parameter.gradient().unwrap()];
            results
                .iter()
                .flat_map(|result| result.to_vec().unwrap())
                .chain(gradients.concat())
                .collect::<Vec<_>>()
        };
        assert!(is_close(&uses(&weights), &Vec::from_iter(uses(&floats).into_iter().map(f64::from)), 1e-4));
    }
}

#[test]
fn files_keep_the_type_and_the_bits() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sentence): (_, &[usize]) = (folder.path().join("model"), &[7, 8, 9]);
    let size =
        |model: &Tagger| model.parameters.save(&path).map(|()| path.metadata().unwrap().len()).unwrap();
    for (weight_type, most) in TYPES.into_iter().zip([0.55, 0.4]) {
        let (model, other) = (Tagger::new(1), Tagger::new(2));
        let whole = size(&model);
        model.parameters.quantize(weight_type).unwrap();
        assert!((size(&model) as f64) < most * whole as f64);
        other.parameters.load(&path).unwrap();
        assert_eq!(
            (other.words.weight_type(), other.run(&[sentence])),
            (weight_type, model.run(&[sentence]))
        );

        // Floats that are put in are rounded.
        let third = Tagger::new(3);
        third.parameters.quantize(weight_type).unwrap();
        third.parameters.copy_from(&Tagger::new(1).parameters).unwrap();
        assert_eq!(third.run(&[sentence]), model.run(&[sentence]));
        third.words.set_entries(&[2], &[31.75; 18]).unwrap();
        assert_eq!(
            (third.words.weight_type(), third.words.entries(&[2]).unwrap()),
            (weight_type, vec![31.75; 18])
        );
        size(&Tagger::new(4));
        third.parameters.load(&path).unwrap();
        assert_eq!(third.run(&[sentence]), Tagger::new(4).run(&[sentence]), "a file of floats gives floats");
    }
}

#[test]
fn stored_files_of_quantised_weights_open() {
    let parameters = Parameters::new(&device(), 1);
    let words = parameters.add_table("words", &[2, 3], Init::Zeros).unwrap();
    let weight = parameters.add("weight", &[2, 2], Init::Zeros).unwrap();
    let bias = parameters.add("bias", &[2], Init::Zeros).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(0.1));
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files");
    for file in ["weights-v5", "checkpoint-v6"] {
        parameters.quantize(WeightType::Float32).unwrap();
        let path = format!("{folder}/{file}.safetensors");
        if file == "weights-v5" { parameters.load(path) } else { trainer.load(path) }.unwrap();
        assert_eq!([words.weight_type(), weight.weight_type()], [WeightType::Int8, WeightType::Bfloat16]);
        assert_eq!(words.to_vec().unwrap(), [127.0, -3.0, 5.0, 0.5, 63.5, -1.0]);
        assert_eq!(
            (weight.to_vec().unwrap(), bias.to_vec().unwrap()),
            (vec![1.5, -2.0, 0.25, 8.0], vec![0.1, 0.2])
        );
    }
}

#[test]
fn only_floats_are_trained() {
    let model = Tagger::new(1);
    let mut trainer = Trainer::new(&model.parameters, Optimizer::sgd(0.01));
    let mut step = || {
        let graph = trainer.graph();
        let loss = model.scores(&graph, &[1, 2]).cross_entropy([3, 4]).sum();
        loss.backward()?;
        trainer.step().and_then(|_| loss.to_scalar())
    };
    model.parameters.quantize(WeightType::Int8).unwrap();
    let message = step().unwrap_err().to_string();
    assert!(message.contains("\"words\" are int8, which cannot be trained"), "{message}");
    model.parameters.clear_gradients();
    model.parameters.iter().for_each(|member| member.set_frozen(member.weight_type() == WeightType::Int8));
    assert!(step().unwrap() > step().unwrap(), "the biases learn through the frozen weights");
    model.parameters.quantize(WeightType::Float32).unwrap();
    model.parameters.set_frozen(false);
    let before = model.words.to_vec().unwrap();
    assert!(step().unwrap() > step().unwrap());
    assert_ne!(model.words.to_vec().unwrap(), before);
}

#[test]
fn a_matrix_with_masks_is_not_spoilt() {
    for mask in [f32::NEG_INFINITY, -1e4, -100.0] {
        let parameters = Parameters::new(&device(), 1);
        let transitions = parameters.add("transitions", &[9, 9], Init::Normal(1.0)).unwrap();
        transitions.set_entries(&[0], &[mask, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0]).unwrap();
        let before = transitions.to_vec().unwrap();
        parameters.quantize(WeightType::Int8).unwrap();
        assert_eq!((transitions.weight_type(), transitions.to_vec().unwrap()), (WeightType::Float32, before));
    }
}

#[test]
fn what_was_recorded_before_keeps_its_floats() {
    let model = Tagger::new(1);
    let (expected, graph) = (model.run(&[&[5, 6]]), Graph::inference(&device()));
    let scores = model.scores(&graph, &[5, 6]);
    model.parameters.quantize(WeightType::Int8).unwrap();
    assert_eq!(scores.to_vec().unwrap(), expected[0]);
}
