//! Checks that a program refers only to what exists, and finds what each of its values depends on.

use dyngrad::{Result, fail};

use crate::calls;
use crate::interpreter::{Function, Tables};
use crate::program::{Arg, Block, Program, Tagged};

/// A set of a model's arguments, with a bit for each.
pub(crate) type Sources = u64;

/// Scans and folds within one another.
const DEEPEST: usize = 8;

pub(crate) struct Validated {
    pub functions: Vec<Function>,
    /// By value of the body.
    pub sources: Vec<Sources>,
    /// By output.
    pub output_sources: Vec<Sources>,
}

struct Validation<'t> {
    tables: &'t Tables,
    functions: Vec<Function>,
    /// By value that is in scope.
    sources: Vec<Sources>,
    /// The lowest value that the present block has used.
    lowest: usize,
}

pub(crate) fn validate(program: &mut Program, tables: &Tables) -> Result<Validated> {
    let Program { arguments, outputs, layout, body, .. } = program;
    if arguments.len() > Sources::BITS as usize {
        fail!(File, "{} arguments are more than the limit of {}", arguments.len(), Sources::BITS);
    }
    if body.inputs != arguments.len() {
        fail!(File, "the program has {} inputs for {} arguments", body.inputs, arguments.len());
    }
    let sources = (0..arguments.len()).map(|at| 1 << at).collect();
    let mut validation = Validation { tables, functions: Vec::new(), sources, lowest: 0 };
    validation.calls(body, 0)?;
    let output_sources = match &body.result {
        Arg::List(results) if results.len() == outputs.len() && layout.array_count() == outputs.len() => {
            results.iter().map(|result| validation.arg(result)).collect::<Result<_>>()?
        }
        _ => fail!(File, "the program's results are not its {} outputs", outputs.len()),
    };
    Ok(Validated { functions: validation.functions, sources: validation.sources, output_sources })
}

impl Validation<'_> {
    fn calls(&mut self, block: &mut Block, depth: usize) -> Result<()> {
        for call in &mut block.calls {
            let Some(function) = calls::find(&call.name) else {
                fail!(File, "the program calls {:?}, which this release lacks", call.name);
            };
            call.function = self.functions.len();
            self.functions.push(function);
            let mut sources = self.args(call.args.values())?;
            for inner in &mut call.blocks {
                sources |= self.block(inner, depth + 1)?;
            }
            self.sources.push(sources);
        }
        Ok(())
    }

    fn block(&mut self, block: &mut Block, depth: usize) -> Result<Sources> {
        if depth > DEEPEST {
            fail!(File, "scans and folds nest deeper than the limit of {DEEPEST}");
        }
        if block.inputs > Sources::BITS as usize {
            fail!(File, "a step has {} inputs, but the limit is {}", block.inputs, Sources::BITS);
        }
        let (first, outer) = (self.sources.len(), std::mem::replace(&mut self.lowest, usize::MAX));
        self.sources.resize(first + block.inputs, 0);
        self.calls(block, depth)?;
        let sources = self.arg(&block.result)?;
        self.sources.truncate(first);
        block.is_closed = self.lowest >= first;
        self.lowest = self.lowest.min(outer);
        Ok(sources)
    }

    fn args<'a>(&mut self, args: impl IntoIterator<Item = &'a Arg>) -> Result<Sources> {
        args.into_iter().try_fold(0, |all, arg| Ok(all | self.arg(arg)?))
    }

    fn arg(&mut self, arg: &Arg) -> Result<Sources> {
        match arg {
            Arg::List(items) => self.args(items),
            Arg::Tagged(Tagged::Slice(parts)) => self.args(&**parts),
            &Arg::Tagged(Tagged::Value(number)) => {
                self.lowest = self.lowest.min(number);
                let Some(&sources) = self.sources.get(number) else {
                    fail!(File, "the program uses value {number} before it is made");
                };
                Ok(sources)
            }
            _ => self.tables.value(arg, &[]).map(|_| 0),
        }
    }
}
