//! Message passing: rows of nodes and edges combined along edges, and reduced at their targets.
//!
//! No kernel stores more than a few messages at a time. A node's messages are taken in the order that they are listed in.

mod combine;
mod edges;
mod operator;
mod pairing;
mod selective;
mod softmax;

use std::ops::Range;

use combine::{Results, combine};
pub use edges::{Domain, Edges, Order};
use edges::{Operand, Share, WINDOW, Window, check_rows, shares, total_work};
pub use operator::Operator;
pub use pairing::Pairing;

use crate::cpu::{Cpu, Part};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, with_isa};

/// From this width on, meeting a node's row once is worth writing the edges' rows out of order.
const WIDE: usize = 32;

/// What becomes of the messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    /// Each edge keeps its own.
    None,
    /// Each target gets their sum.
    Sum,
    /// The largest, or NaN if any is; 0 if there are none. The first of equals gets the gradient.
    Max,
    /// As `Max`, for the smallest.
    Min,
    /// Their product.
    Product,
}

/// What one call of the kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// The result, from the two operands.
    Forward,
    /// From the two operands, what the gradient of a selective reducer has to know of each target.
    Survey,
    /// The gradient of one operand, from both, the result's gradient and any survey.
    Gradient(usize),
}

/// A way to make and reduce messages.
#[derive(Clone, Debug)]
pub struct Message {
    operator: Operator,
    domains: [Domain; 2],
    reducer: Reducer,
    forward: Pairing,
    /// By operand: pairs its gradient with the message's gradient and the other operand.
    backward: [Pairing; 2],
}

impl Message {
    /// The `shapes` are those of one message and of one row of each operand, as for a [`Pairing`]. With
    /// [`Operator::First`], the second operand is the first again.
    pub fn new(operator: Operator, domains: [Domain; 2], shapes: [&[usize]; 3], reducer: Reducer) -> Self {
        let [message, a, b] = shapes;
        let backward = [[a, message, b], [b, message, a]].map(Pairing::new);
        Self { operator, domains, reducer, forward: Pairing::new(shapes), backward }
    }

    /// What it was made from, but for the shapes.
    pub fn parts(&self) -> (Operator, [Domain; 2], Reducer) {
        (self.operator, self.domains, self.reducer)
    }

    /// Which elements meet in `pass`.
    pub fn pairing(&self, pass: Pass) -> &Pairing {
        if let Pass::Gradient(operand) = pass { &self.backward[operand] } else { &self.forward }
    }

    /// The floats in a row of the result, and of each operand.
    pub fn widths(&self) -> [usize; 3] {
        self.forward.widths
    }

    /// The floats for each target in the result of [`Pass::Survey`], if the gradient needs one.
    pub fn survey_width(&self) -> Option<usize> {
        match self.reducer {
            Reducer::None | Reducer::Sum => None,
            Reducer::Max | Reducer::Min => Some(self.widths()[0]),
            Reducer::Product => Some(selective::PRODUCT_NOTES * self.widths()[0]),
        }
    }

    /// Whether the gradient reads the operands.
    pub fn needs_operands(&self) -> bool {
        matches!(self.operator.plain(), Operator::Mul | Operator::Div) || self.survey_width().is_some()
    }

    /// Whether `pass` may add to its output rather than set it.
    pub fn can_add(&self, pass: Pass) -> bool {
        matches!(
            (pass, self.operator.plain()),
            (Pass::Gradient(0), _) | (Pass::Gradient(_), Operator::Add | Operator::Mul)
        )
    }

    /// How `pass` wants the edges: grouped by source or by target, or listed.
    pub fn order(&self, pass: Pass) -> Domain {
        let domains = [self.output(Pass::Forward), self.domains[0], self.domains[1]];
        let is_wide_at_targets = |row: usize| domains[row] == Domain::Target && self.widths()[row] >= WIDE;
        match self.output(pass) {
            Domain::Edge if (0..3).any(is_wide_at_targets) => Domain::Target,
            domain => domain,
        }
    }

    /// The floats that `pass` gathers for each edge, if it sums rows of nodes and may add to its output. Such a sum can be
    /// made from parts of the graph.
    pub fn gathered_width(&self, pass: Pass) -> Option<usize> {
        let is_sum = self.reducer == Reducer::Sum && !self.domains.contains(&Domain::Edge);
        match pass {
            Pass::Forward if is_sum => {
                (0..2).filter(|&at| self.domains[at] == Domain::Source).map(|at| self.widths()[1 + at]).max()
            }
            Pass::Gradient(at) if is_sum && self.can_add(pass) && self.domains[at] == Domain::Source => {
                Some(self.widths()[0])
            }
            _ => None,
        }
    }

    /// Whether one walk should make both gradients. Those of a weighted sum of wide rows both read the result's gradient at
    /// random, which takes most of their time.
    pub fn has_joint_gradients(&self) -> bool {
        (self.operator.plain(), self.reducer) == (Operator::Mul, Reducer::Sum)
            && matches!(self.domains, [Domain::Source, Domain::Edge] | [Domain::Edge, Domain::Source])
            && self.widths()[0] >= WIDE
    }

    /// What the output of `pass` has a row for.
    pub fn output(&self, pass: Pass) -> Domain {
        match (pass, self.reducer) {
            (Pass::Gradient(operand), _) => self.domains[operand],
            (_, Reducer::None) => Domain::Edge,
            _ => Domain::Target,
        }
    }

    /// What an operand's gradient sums, of the message's gradient and the other operand.
    pub fn gradient_operator(&self, operand: usize) -> Operator {
        match (self.operator.plain(), operand) {
            (Operator::Div, 0) => Operator::ChainDiv,
            (Operator::Mul | Operator::Div, _) => Operator::ChainMul,
            _ => Operator::First,
        }
    }
}

/// One output of the kernel.
#[derive(Clone, Copy)]
struct Job<'a> {
    message: &'a Message,
    graphs: &'a [Edges<'a>],
    to: Operand<'a>,
    write: Write,
}

/// Where the rows of a window's edges start.
#[derive(Default)]
struct Lists {
    operands: [Vec<*mut f32>; 2],
    results: Vec<*mut f32>,
    sums: Vec<(*mut f32, Range<usize>)>,
}

impl<'a> Job<'a> {
    fn new(
        message: &'a Message,
        pass: Pass,
        graphs: &'a [Edges<'a>],
        to: &RowsMut<'a>,
        write: Write,
    ) -> Self {
        let width = match pass {
            Pass::Forward => message.widths()[0],
            Pass::Survey => message.survey_width().expect("only a selective reducer has a survey"),
            Pass::Gradient(operand) => message.widths()[1 + operand],
        };
        assert!(
            to.distinct
                && (write == Write::Set || message.can_add(pass) || message.gathered_width(pass).is_some())
        );
        Self { message, graphs, to: Operand::checked(graphs, to.rows, message.output(pass), width), write }
    }

    fn input(&self, inputs: &[Option<Rows<'a>>; 4], index: usize) -> Operand<'a> {
        let (message, [width, a_width, b_width]) = (self.message, self.message.widths());
        let domains = [message.domains[0], message.domains[1], message.output(Pass::Forward), Domain::Target];
        let widths = [a_width, b_width, width, message.survey_width().unwrap_or(0)];
        let rows = inputs[index].expect("what a pass reads is given");
        Operand::checked(self.graphs, rows, domains[index], widths[index])
    }

    /// What `pass` sums, if the reducer is not selective.
    fn terms(&self, pass: Pass, inputs: &[Option<Rows<'a>>; 4]) -> Terms<'a> {
        let (operator, read) = match pass {
            Pass::Gradient(operand) => match self.message.gradient_operator(operand) {
                Operator::First => (Operator::First, [2, 2]),
                operator => (operator, [2, 1 - operand]),
            },
            _ => (self.message.operator, [0, 1]),
        };
        ((operator, self.message.pairing(pass)), read.map(|index| self.input(inputs, index)))
    }

    /// # Safety
    /// `lists` must hold the window's rows of the operands that the function reads, as wide as it takes them.
    #[inline(always)]
    unsafe fn write_window<I: Vectors>(
        &self,
        isa: I,
        function: (Operator, &Pairing),
        share: &Share<'_>,
        window: &Window,
        Lists { operands, results, sums }: &mut Lists,
    ) {
        let (results, write) = if self.to.domain == Domain::Edge {
            share.list(window, &self.to, results);
            (Results::Each(results, window.positions.len()), self.write)
        } else {
            sums.clear();
            sums.extend(share.groups(window).map(|(row, edges)| (self.to.rows.start(row), edges)));
            (Results::Sums(sums), if window.continues { Write::Add } else { self.write })
        };
        // SAFETY: the caller's contract. A row of the output belongs to one group, which belongs to one thread.
        unsafe { combine(isa, function, [&operands[0], &operands[1]], results, write) };
    }
}

/// A function of two operands, which a [`Job`] sums.
type Terms<'a> = ((Operator, &'a Pairing), [Operand<'a>; 2]);

/// Writes to each row of each job's output the sum of its terms over its edges. The jobs have the same graphs, and take
/// turns at each window of them.
#[inline(always)]
fn sum<I: Vectors>(isa: I, part: Part, jobs: &[(Job<'_>, Terms<'_>)]) {
    let mut lists = Lists::default();
    for share in shares(jobs[0].0.graphs, part) {
        for window in share.windows(WINDOW, WINDOW) {
            for (job, (function, operands)) in jobs {
                share.list(&window, &operands[0], &mut lists.operands[0]);
                if function.0 != Operator::First {
                    share.list(&window, &operands[1], &mut lists.operands[1]);
                }
                // SAFETY: `Job::terms` matched the operands to the pairing.
                unsafe { job.write_window(isa, *function, &share, &window, &mut lists) };
            }
        }
    }
}

impl Cpu {
    /// Runs one pass over `graphs`, whose edges are in the message's [`order`](Message::order).
    ///
    /// The `inputs` are the two operands, the result's gradient and the survey. Those that the pass does
    /// not read may be `None`.
    pub fn pass_messages(
        &self,
        message: &Message,
        pass: Pass,
        graphs: &[Edges<'_>],
        inputs: [Option<Rows<'_>>; 4],
        to: RowsMut<'_>,
        write: Write,
    ) {
        assert!(graphs.iter().all(|graph| graph.group() == message.order(pass)));
        let job = Job::new(message, pass, graphs, &to, write);
        let cycles = total_work(graphs).saturating_mul(message.pairing(pass).cycles());
        let input = |index| job.input(&inputs, index);
        match (pass, message.survey_width()) {
            (_, None) => {
                let jobs = [(job, job.terms(pass, &inputs))];
                self.share(cycles, |part| with_isa!(self.isa, |isa| sum(isa, part, &jobs)));
            }
            (Pass::Gradient(operand), _) => {
                let (operands, notes) = ([input(0), input(1)], [input(2), input(3)]);
                self.share(cycles, |part| {
                    with_isa!(self.isa, |isa| job.select_gradient(isa, part, operand, operands, notes));
                });
            }
            _ => {
                let operands = [input(0), input(1)];
                self.share(cycles, |part| with_isa!(self.isa, |isa| job.select(isa, part, pass, operands)));
            }
        }
        if pass == Pass::Gradient(1) && !message.can_add(pass) {
            self.finish_gradient(&to, (message.operator.plain() == Operator::Div).then(|| input(1).rows));
        }
    }

    /// Both gradients of a message that [has joint gradients](Message::has_joint_gradients), over `graphs` that are
    /// grouped by source. The results are those of a pass for each.
    pub fn pass_gradients(
        &self,
        message: &Message,
        graphs: &[Edges<'_>],
        inputs: [Option<Rows<'_>>; 4],
        to: [(RowsMut<'_>, Write); 2],
    ) {
        assert!(message.has_joint_gradients() && graphs.iter().all(|graph| graph.group() == Domain::Source));
        let jobs = [0, 1].map(|operand| {
            let (pass, (to, write)) = (Pass::Gradient(operand), &to[operand]);
            let job = Job::new(message, pass, graphs, to, *write);
            (job, job.terms(pass, &inputs))
        });
        let cycles = total_work(graphs).saturating_mul(message.backward.iter().map(Pairing::cycles).sum());
        self.share(cycles, |part| with_isa!(self.isa, |isa| sum(isa, part, &jobs)));
    }

    /// Applies the factor that all edges of a row share: -1 for what is subtracted, and `-1 / b²` for a divisor.
    fn finish_gradient(&self, to: &RowsMut<'_>, divisors: Option<Rows<'_>>) {
        self.share(to.count() * to.width(), |part| {
            with_isa!(self.isa, |isa| for row in part.of(to.count()) {
                // SAFETY: the rows are distinct, and threads take different ones.
                let sums = unsafe { to.row(row) };
                sums.iter_mut().for_each(|sum| *sum = 0.0 - *sum);
                for (sum, divisor) in
                    sums.iter_mut().zip(divisors.as_ref().map_or(&[][..], |rows| rows.row(row)))
                {
                    *sum = if *sum == 0.0 { 0.0 } else { *sum / divisor / divisor };
                }
            });
        });
    }
}
