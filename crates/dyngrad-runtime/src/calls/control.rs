//! Scans and folds, which call a block as often as the data asks.

use std::cell::RefCell;
use std::rc::Rc;

use dyngrad::host::cells::{self, Body, Compiler};
use dyngrad::host::graphs::{Handle, HostedFold, compose};
use dyngrad::{ErrorKind, Expr, Exprs, Fold, Graph, Level, Result, Topology, check_fits, fail};

use super::layers::direction;
use crate::interpreter::{Call, Function, Interpreter, Tables};
use crate::program::Block;
use crate::value::{RunningFold, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "scan" => scan,
        "Topology.fold" => fold,
        "Level.nodes" => {
            |call| with_level(call, |level| Ok(call.integers(level.nodes().iter().map(|&id| id as i32))))
        }
        "Level.topology" => |call| with_level(call, |level| Ok(level.topology().clone())),
        "Level.node_rows" => |call| with_level(call, |level| Ok(level.node_rows(call.expr("features")?))),
        "Level.edge_rows" => |call| with_level(call, |level| Ok(level.edge_rows(call.expr("features")?))),
        "Level.spread" => |call| with_level(call, |level| Ok(level.spread(call.expr("node_rows")?))),
        "Level.reduce" => {
            |call| with_level(call, |level| Ok(level.reduce(call.expr("edge_rows")?, call.get("reduce")?)))
        }
        "Level.child_states" => |call| {
            let (run, number) = call.get::<(Rc<RefCell<RunningFold>>, usize)>("self")?;
            let run = run.borrow();
            Ok(run.state(call.named(run.fold.child_states(call.graph, number))?))
        },
        "Level.children" => |call| {
            let ((run, number), count) =
                (call.get::<(Rc<RefCell<RunningFold>>, usize)>("self")?, call.get("count")?);
            check_fits(count, dyngrad::host::checks::NODE_BYTES)?;
            let run = run.borrow();
            let child = |child| Ok(run.state(call.named(run.fold.child(call.graph, number, child, count))?));
            Ok(Value::List((0..count).map(child).collect::<Result<_>>()?))
        },
        _ => return None,
    })
}

impl RunningFold {
    /// In the form that the fold's function returns.
    fn state<'g>(&self, parts: Exprs<'g>) -> Value<'g> {
        match parts[..] {
            [only] if self.is_single => only.into(),
            _ => parts.to_vec().into(),
        }
    }
}

fn with_level<'g, T: Into<Value<'g>>>(
    call: &Call<'_, 'g>,
    work: impl FnOnce(&Level<'_, 'g, 0>) -> Result<T>,
) -> Result<Value<'g>> {
    let (run, number) = call.get::<(Rc<RefCell<RunningFold>>, usize)>("self")?;
    run.borrow().fold.with_level(call.graph, number, work).map(Into::into)
}

/// The parts of the state that a block gives.
fn parts<'g>(graph: &'g Graph, result: &Value<'g>) -> Result<Exprs<'g>> {
    match result {
        Value::List(_) => result.to_exprs(graph).map(Exprs::from_vec),
        _ => Ok(Exprs::from_elem(result.to_expr(graph)?, 1)),
    }
}

fn fold<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let topology: Topology = call.get("self")?;
    let order = if call.get("down")? { Fold::down(&topology) } else { Fold::up(&topology) }?;
    let order = if call.is_given("types") { order.with_types(&call.ids("types")?)? } else { order };
    let fold = HostedFold::new(order, call.get("widths")?);
    let is_single = matches!(call.value("widths")?, Value::Integer(_));
    let (count, run) = (fold.level_count(), Rc::new(RefCell::new(RunningFold { fold, is_single })));
    for number in 0..count {
        let (node_type, has_children) = run
            .borrow()
            .fold
            .with_level(call.graph, number, |level| (level.node_type(), level.has_children()));
        let suits = |block: &&Block| {
            block.when.node_type.is_none_or(|own| own == node_type)
                && block.when.has_children.is_none_or(|own| own == has_children)
        };
        let Some(block) = call.instruction.blocks.iter().find(suits) else {
            let kind = if has_children { "node with children" } else { "leaf" };
            fail!(
                Usage,
                "fold: the example at export had no {kind} of type {node_type}, so the model cannot take one"
            );
        };
        let made = call.interpreter.run(block, [Value::Level(Rc::clone(&run), number)].into_iter())?;
        let run = &mut *run.borrow_mut();
        call.named(run.fold.push(call.graph, &parts(call.graph, &made)?))?;
        run.is_single = !matches!(made, Value::List(_));
    }
    let run = run.borrow();
    Ok(run.state(call.named(run.fold.states(call.graph))?))
}

fn scan<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let [block] = &call.instruction.blocks[..] else {
        return Err(call.blame("it has no step", ErrorKind::Usage));
    };
    let each = |name| call.get::<Rc<[Value<'g>]>>(name)?.iter().map(|it| it.to_expr(call.graph)).collect();
    let [sequences, state]: [Result<Vec<_>>; 2] = [each("sequences"), each("state")];
    let (graph, sequences, state) = (call.graph, sequences?, state?);
    let first = call.interpreter.values.borrow().len();
    let mut body = Step { tables: call.interpreter.tables, block, first };
    let mut step = |args: &[Expr<'g>]| match block.is_closed {
        true => {
            let compiler = block.compiler.get_or_init(|| Compiler::new(&vec![false; sequences.len()]));
            Ok(compiler.call(graph, &Vec::from_iter(args.iter().copied().map(Some)), &mut body))
        }
        false => parts(graph, &call.interpreter.run(block, args.iter().copied().map(Value::Expr))?),
    };
    let direction = direction(call)?;
    let all = compose(graph, "scan", || {
        cells::scan(graph, [&sequences, &state], direction, block.is_closed, &mut step)
    });
    Ok(all?.to_vec().into())
}

/// A closed block as a cell's function.
struct Step<'a> {
    tables: &'a Tables,
    block: &'a Block,
    /// The number of its first input.
    first: usize,
}

impl Body for Step<'_> {
    fn call<'g>(&mut self, graph: &'g Graph, args: &[Option<Expr<'g>>]) -> Exprs<'g> {
        let results = || {
            let values = vec![Value::None; self.first].into();
            let interpreter = Interpreter { graph, tables: self.tables, values };
            let result =
                interpreter.run(self.block, args.iter().map(|arg| arg.map_or(Value::None, Value::Expr)))?;
            // The graph may outlive the program, which the results must then not borrow.
            parts(graph, &result)?.into_iter().map(Handle::of).collect::<Result<Vec<_>>>()
        };
        match results() {
            Ok(handles) => handles.into_iter().map(|handle| handle.within(graph)).collect(),
            Err(error) => {
                cells::count_failure(graph);
                Exprs::from_elem(graph.compose("scan", || Err(error)), 1)
            }
        }
    }

    fn runs_plainly(&mut self, graph: &Graph, reason: &'static str) {
        cells::note_plain_cell(graph, || format!("the step of a scan: {reason}"));
    }
}
