//! A transition-based parser with a stack LSTM. It learns the precedence of operators in formulas such as
//! `x + x * x ^ x`, and reads its own scores at every step, in training too. It is written for one formula, and
//! `Graph::map` batches the reads of many.
//!
//! `cargo run --release --example parser`

use dyngrad::nn::{BiRnn, Linear, Lstm, Rnn, State};
use dyngrad::{Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Result, Trainer, concat};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const WIDTH: usize = 32;
const STEPS: usize = 200;
/// After `x` come the operators, loosest first, and the end of the formula.
const SYMBOLS: [&str; 5] = ["x", "+", "*", "^", ""];
const POWER: usize = 3;
const END: usize = 4;
const SHIFT: usize = 0;
/// Replaces the top three items with their combination.
const REDUCE: usize = 1;

struct Model {
    symbols: Parameter,
    buffer: BiRnn,
    stack: Rnn,
    combine: Linear,
    hidden: Linear,
    output: Linear,
}

struct Item<'g> {
    symbol: usize,
    text: String,
    vector: Expr<'g>,
    /// The stack LSTM's state with this item on top. Popping the item uncovers the state before.
    state: State<'g>,
}

struct Parse<'g> {
    /// The next symbol is the last.
    buffer: Vec<(usize, Expr<'g>)>,
    stack: Vec<Item<'g>>,
    losses: Vec<Expr<'g>>,
    mistakes: usize,
}

impl Parse<'_> {
    fn next_symbol(&self) -> usize {
        self.buffer[self.buffer.len() - 1].0
    }

    fn allows(&self) -> [bool; 2] {
        [self.next_symbol() != END, self.stack.len() >= 3 && self.stack.len() % 2 == 1]
    }

    /// The right action. Only `^` groups to the right.
    fn oracle(&self) -> usize {
        match self.allows() {
            [true, true] => {
                let (pending, next) = (self.stack[self.stack.len() - 2].symbol, self.next_symbol());
                if pending >= next && next != POWER { REDUCE } else { SHIFT }
            }
            [can_shift, _] => usize::from(!can_shift),
        }
    }
}

impl Model {
    fn new(parameters: &Parameters) -> Result<Self> {
        Ok(Self {
            symbols: parameters.add_table("symbols", &[SYMBOLS.len(), WIDTH], Init::Normal(0.5))?,
            buffer: BiRnn::new(parameters, "buffer", Lstm::new(), &[WIDTH, WIDTH / 2])?,
            stack: Rnn::new(parameters, "stack", Lstm::new(), &[WIDTH, WIDTH])?,
            combine: Linear::new(parameters, "combine", 3 * WIDTH, WIDTH)?,
            hidden: Linear::new(parameters, "hidden", 2 * WIDTH, WIDTH)?,
            output: Linear::new(parameters, "output", WIDTH, 2)?,
        })
    }

    fn start<'g>(&self, graph: &'g Graph, formula: &[usize]) -> Parse<'g> {
        let vectors: Vec<_> = formula.iter().map(|&symbol| graph.lookup(&self.symbols, symbol)).collect();
        let buffer = formula.iter().copied().zip(self.buffer.run(&vectors)).rev().collect();
        let mut parse = Parse { buffer, stack: Vec::new(), losses: Vec::new(), mistakes: 0 };
        self.act(&mut parse, SHIFT);
        parse
    }

    fn scores<'g>(&self, parse: &Parse<'g>) -> Expr<'g> {
        let (top, next) =
            (parse.stack[parse.stack.len() - 1].state.output(), parse.buffer[parse.buffer.len() - 1].1);
        let allowed = top.graph().vector(&parse.allows().map(f32::from));
        self.output.apply(self.hidden.apply(concat([top, next])).relu()).masked_log_softmax(allowed)
    }

    fn act(&self, parse: &mut Parse<'_>, action: usize) {
        let (symbol, text, vector) = if action == SHIFT {
            let (symbol, vector) = parse.buffer.remove(parse.buffer.len() - 1);
            (symbol, SYMBOLS[symbol].to_owned(), vector)
        } else {
            let parts = parse.stack.split_off(parse.stack.len() - 3);
            let vector = self.combine.apply(concat([0, 1, 2].map(|at| parts[at].vector))).tanh();
            (0, format!("({} {} {})", parts[0].text, parts[1].text, parts[2].text), vector)
        };
        let below = parse.stack.last().map_or(State::new(vector.graph()), |item| item.state.clone());
        parse.stack.push(Item { symbol, text, vector, state: self.stack.step(&below, vector) });
    }

    /// Follows the model's own choices, and notes a loss against the oracle for each.
    fn parse<'g>(&self, graph: &'g Graph, formula: &[usize]) -> Result<Parse<'g>> {
        let mut parse = self.start(graph, formula);
        while parse.allows().contains(&true) {
            let scores = self.scores(&parse);
            let choice = scores.argmax(-1).to_indices()?[0];
            parse.losses.push(-scores.pick(parse.oracle()));
            parse.mistakes += usize::from(choice != parse.oracle());
            self.act(&mut parse, choice);
        }
        Ok(parse)
    }
}

fn formulas(rng: &mut SmallRng, count: usize) -> Vec<Vec<usize>> {
    let mut formula = || {
        let operators = rng.random_range(1..=7);
        (0..operators).flat_map(|_| [0, rng.random_range(1..=POWER)]).chain([0, END]).collect()
    };
    (0..count).map(|_| formula()).collect()
}

fn main() -> Result<()> {
    let parameters = Parameters::new(&Device::cpu()?, 1);
    let model = Model::new(&parameters)?;
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.005)).with_clipping(1.0);
    let mut rng = SmallRng::seed_from_u64(1);
    for step in 1..=STEPS {
        let graph = trainer.graph();
        let parses = graph.map(formulas(&mut rng, 32), |formula| model.parse(&graph, &formula))?;
        let loss = graph.mean(parses.into_iter().flat_map(|parse| parse.losses));
        loss.backward()?;
        trainer.step()?;
        if step % 50 == 0 {
            println!("step {step}: loss {:.4}", loss.to_scalar()?);
        }
    }

    let graph = Graph::inference(parameters.device());
    let parses = graph.map(formulas(&mut rng, 200), |formula| model.parse(&graph, &formula))?;
    parses[..5].iter().for_each(|parse| println!("{}", parse.stack[0].text));
    let right = parses.iter().filter(|parse| parse.mistakes == 0).count();
    println!("{right} of 200 formulas are parsed right");
    assert!(right >= 180, "the model has not learnt its task");
    Ok(())
}
