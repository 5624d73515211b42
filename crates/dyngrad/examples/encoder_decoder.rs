//! An encoder-decoder with attention that learns to read numbers aloud, and a beam search to apply it.
//!
//! `cargo run --release --example encoder_decoder`

use dyngrad::nn::{BiRnn, Lstm, MultiHeadAttention, Rnn, Softmax, State};
use dyngrad::{Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Result, Trainer, concat};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const WIDTH: usize = 48;
const STEPS: usize = 600;
const BEAM: usize = 4;
const LONGEST: usize = 12;

/// Words 1 to 19 are those numbers. Word 0 starts and ends a sentence.
const WORDS: &str = ". one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand";
const END: usize = 0;
const HUNDRED: usize = 28;
const THOUSAND: usize = 29;

fn spoken(number: usize) -> Vec<usize> {
    match number {
        0 => Vec::new(),
        1..20 => vec![number],
        20..100 => [vec![18 + number / 10], spoken(number % 10)].concat(),
        100..1000 => [vec![number / 100, HUNDRED], spoken(number % 100)].concat(),
        _ => [spoken(number / 1000), vec![THOUSAND], spoken(number % 1000)].concat(),
    }
}

struct Model {
    digits: Parameter,
    words: Parameter,
    encoder: BiRnn,
    decoder: Rnn,
    attention: MultiHeadAttention,
    output: Softmax,
}

/// The keys and values of the source, and the decoder's state.
type Context<'g> = ((Expr<'g>, Expr<'g>), State<'g>);

impl Model {
    fn new(parameters: &Parameters) -> Result<Self> {
        Ok(Self {
            digits: parameters.add_table("digits", &[10, WIDTH], Init::Normal(0.5))?,
            words: parameters.add_table("words", &[THOUSAND + 1, WIDTH], Init::Normal(0.5))?,
            encoder: BiRnn::new(parameters, "encoder", Lstm::new(), &[WIDTH, WIDTH / 2])?,
            decoder: Rnn::new(parameters, "decoder", Lstm::new(), &[WIDTH, WIDTH])?,
            attention: MultiHeadAttention::new(parameters, "attention", WIDTH, 2)?,
            output: Softmax::new(parameters, "output", 2 * WIDTH, THOUSAND + 1)?,
        })
    }

    fn encode<'g>(&self, graph: &'g Graph, number: usize) -> Context<'g> {
        let embed = |digit: u8| graph.lookup(&self.digits, usize::from(digit - b'0'));
        let source = graph.stack(self.encoder.run(number.to_string().bytes().map(embed)), 0);
        (self.attention.project(source), State::new(graph).with_cells([source.sum_axis(0)]))
    }

    /// Reads a word, and returns the features for choosing the next.
    fn advance<'g>(&self, ((keys, values), state): &mut Context<'g>, word: usize) -> Expr<'g> {
        *state = self.decoder.step(state, keys.graph().lookup(&self.words, word));
        concat([state.output(), self.attention.attend(state.output(), *keys, *values)])
    }

    fn loss<'g>(&self, graph: &'g Graph, number: usize) -> Expr<'g> {
        let (mut context, words) =
            (self.encode(graph, number), [vec![END], spoken(number), vec![END]].concat());
        graph.sum(words.windows(2).map(|pair| self.output.loss(self.advance(&mut context, pair[0]), pair[1])))
    }

    fn beam_search(&self, graph: &Graph, number: usize) -> Result<Vec<usize>> {
        let is_done = |words: &[usize]| words[1..].last() == Some(&END) || words.len() > LONGEST;
        let mut beam = vec![(0.0, vec![END], self.encode(graph, number))];
        while !is_done(&beam[0].1) {
            let (mut next, open): (Vec<_>, Vec<_>) =
                beam.into_iter().partition(|(_, words, _)| is_done(words));
            // All are recorded before any is read, so that they run as one batch.
            let expanded: Vec<_> = (open.into_iter())
                .map(|(score, words, mut context)| {
                    let features = self.advance(&mut context, words[words.len() - 1]);
                    ((self.output.log_probabilities(features) + score).top_k(-1, BEAM), words, context)
                })
                .collect();
            for ((scores, choices), words, context) in expanded {
                for (score, choice) in scores.to_vec()?.into_iter().zip(choices.to_indices()?) {
                    // A state is a value, so each continuation gets its own.
                    next.push((score, [&words[..], &[choice]].concat(), context.clone()));
                }
            }
            next.sort_by(|a, b| b.0.total_cmp(&a.0));
            next.truncate(BEAM);
            beam = next;
        }
        Ok(beam.swap_remove(0).1.into_iter().filter(|&word| word != END).collect())
    }
}

fn main() -> Result<()> {
    let parameters = Parameters::new(&Device::cpu()?, 1);
    let model = Model::new(&parameters)?;
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01)).with_clipping(5.0);
    let mut rng = SmallRng::seed_from_u64(1);
    let mut random_number = || {
        let digits = rng.random_range(1..=6);
        rng.random_range(1..10usize.pow(digits))
    };
    for step in 1..=STEPS {
        let graph = trainer.graph();
        let loss = graph.mean((0..32).map(|_| model.loss(&graph, random_number())));
        loss.backward()?;
        trainer.set_rate_scale(1.0 - step as f32 / STEPS as f32);
        trainer.step()?;
        if step % 100 == 0 {
            println!("step {step}: loss {:.4}", loss.to_scalar()?);
        }
    }

    let (numbers, graph) =
        (Vec::from_iter((0..200).map(|_| random_number())), Graph::inference(parameters.device()));
    // The searches advance together, so each step of all their beams is one batch.
    let readings = graph.map(&numbers, |&number| model.beam_search(&graph, number))?;
    let names: Vec<_> = WORDS.split_whitespace().collect();
    for (number, words) in numbers.iter().zip(&readings).take(5) {
        println!("{number}: {}", words.iter().map(|&word| names[word]).collect::<Vec<_>>().join(" "));
    }
    let right = numbers.iter().zip(&readings).filter(|&(&number, words)| *words == spoken(number)).count();
    println!("{right} of 200 numbers are read right");
    assert!(right >= 180, "the model has not learnt its task");
    Ok(())
}
