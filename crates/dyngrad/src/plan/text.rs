//! Prints plans.

use std::fmt::{self, Display, Formatter};

use dyngrad_kernels::Write;

use super::{
    Address, Buffer, Layout, OuterProduct, ParameterRows, Plan, RowSet, Span, Start, Step, SumOfProducts,
    Target, WeightTarget,
};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.steps.iter().try_for_each(|step| writeln!(f, "{}", self.line(step)))
    }
}

impl Plan {
    fn line(&self, step: &Step) -> String {
        let each = |span: &Span, part: fn(&ParameterRows) -> String| {
            joined(self.parameter_rows[span.range()].iter().map(part), "; ")
        };
        match step {
            Step::Products { blocks } => {
                format!(
                    "product {}",
                    joined(self.blocks[blocks.range()].iter().map(|block| self.block(block)), "; ")
                )
            }
            Step::OuterProducts { outer_products } => {
                let part = |OuterProduct { left, right, to }: &_| format!("{to} += {left}' @ {right}");
                format!(
                    "outer {}",
                    joined(self.outer_products[outer_products.range()].iter().map(part), "; ")
                )
            }
            Step::Map { program, .. } => {
                format!("map {} in {} instructions", self.flow(step), program.instructions().len())
            }
            Step::Messages { pass, topologies, .. } => {
                format!("messages {pass:?} {} in {} graphs", self.flow(step), topologies.range().len())
            }
            Step::Track { parameter_rows, .. } => {
                let part = |own: &ParameterRows| format!("parameter{} towards {}", own.parameter, own.from);
                format!("track {}", each(parameter_rows, part))
            }
            Step::Custom { calls, .. } | Step::CustomGradient { calls, .. } => {
                format!("custom {calls:?} {}", self.flow(step))
            }
            Step::Copy { from, to, write, .. } => {
                format!("copy {} {from}", Target { rows: *to, write: *write })
            }
            Step::Fill { to, value } => format!("fill {to} = {value}"),
            Step::SumSegments { from, to, .. } => format!("sum {to} = {from}"),
            Step::Transpose { from, to } => format!("transpose {to} {from}"),
            Step::Softmax { kind, scores, to, .. } => format!("softmax {to} = {kind:?} of {scores}"),
            Step::SoftmaxGradient { kind, scores, gradient, to, .. } => {
                format!("softmax-gradient {to} {gradient} through {kind:?} of {scores}")
            }
            Step::Draw { draws, to } => format!("random {to} = {} draws", draws.range().len()),
            Step::Lookup { parameter, to, .. } => format!("lookup {to} = entries of table{parameter}"),
            Step::AddToEntries { from, parameter, .. } => format!("scatter gradient{parameter} += {from}"),
            Step::AddToParameters { parameter_rows } => {
                let part = |own: &ParameterRows| format!("gradient{} += {}", own.parameter, own.from);
                format!("add {}", each(parameter_rows, part))
            }
            _ => format!("{} {}", self.operands(step).kind, self.flow(step)),
        }
    }

    fn flow(&self, step: &Step) -> String {
        let operands = self.operands(step);
        let output = |to: &Target| format!("{}{}", if to.write == Write::Add { "+=" } else { "" }, to.rows);
        format!(
            "{} from {}",
            joined(operands.writes.iter().map(output), ", "),
            joined(operands.reads.iter(), ", ")
        )
    }

    fn block(&self, block: &SumOfProducts) -> String {
        let terms = self.terms[block.terms.range()].iter().map(|term| {
            format!(
                "{} @ {}{}",
                term.input,
                term.weights.rows(),
                if term.weights.transposed { "'" } else { "" }
            )
        });
        let (output, terms) = (block.output, joined(terms, " + "));
        match block.start {
            Start::Zero => format!("{output} = {terms}"),
            Start::Output => format!("{output} += {terms}"),
            Start::Rows(start) => format!("{output} = {terms} + {start}"),
        }
    }
}

fn joined(items: impl Iterator<Item = impl Display>, separator: &str) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.buffer {
            Buffer::Inputs => write!(f, "inputs+{}", self.offset),
            Buffer::Arena(chunk) => write!(f, "arena{chunk}+{}", self.offset),
            Buffer::Weights(binding) => write!(f, "weights{binding}+{}", self.offset),
        }
    }
}

impl Display for RowSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { count, width, .. } = *self;
        match self.layout {
            Layout::Indexed { .. } => write!(f, "indexed[{count}x{width}]"),
            Layout::Strided { first, stride } if count <= 1 || stride == width => {
                write!(f, "{first}[{count}x{width}]")
            }
            Layout::Strided { first, stride } => write!(f, "{first}[{count}x{width} by {stride}]"),
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.rows, if self.write == Write::Add { "+=" } else { "=" })
    }
}

impl Display for WeightTarget {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter { parameter, offset, .. } => write!(f, "gradient{parameter}+{offset}"),
            Self::Rows(rows) => rows.fmt(f),
        }
    }
}
