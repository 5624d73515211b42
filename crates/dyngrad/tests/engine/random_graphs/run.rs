//! Runs a program on the library, and compares all that it gives with the reference.

use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameters, Trainer};

use super::generator::{Action, Body, DECAY, Line, Program, RATE, Way};
use super::menu::{PARAMETERS, SHAPES};
use crate::derivatives::along;
use crate::is_close;
use crate::reference::{Model, Op, assert_agrees};

fn record<'g>((op, args): &Line, graph: &'g Graph, model: &Model, values: &[Expr<'g>]) -> Expr<'g> {
    op.record(graph, model, &args.iter().map(|&arg| values[arg]).collect::<Vec<_>>())
}

fn for_any_graph<F: for<'t> Fn([Expr<'t>; 3]) -> [Expr<'t>; 2]>(function: F) -> F {
    function
}

fn cell(body: &Body, model: &Model) -> Cell<3, 2> {
    let (Body { lines, results, state, is_pure }, model) = (body.clone(), model.clone());
    let wrap = if is_pure { Cell::pure } else { Cell::new };
    wrap(for_any_graph(move |args| {
        let mut values = args.to_vec();
        for line in &lines {
            values.push(record(line, args[0].graph(), &model, &values));
        }
        results.map(|result| values[result])
    }))
    .with_state(state)
}

/// Gives the only parameter of `scope` these values.
fn change(scope: &Parameters, way: Way, data: &[f32]) {
    let (parameter, device) = (scope.get("weights").unwrap(), scope.device());
    let source = Parameters::new(device, 0);
    source.add("weights", parameter.shape(), Init::Zeros).unwrap().set(data).unwrap();
    match way {
        Way::Set => parameter.set(data),
        Way::Copy => scope.copy_from(&source),
        Way::Load => {
            let file = tempfile::NamedTempFile::new().unwrap();
            source.save(&file).and_then(|()| scope.load(&file))
        }
        Way::SetEntry(entry) => parameter
            .set_entries(&[entry], data.chunks(data.len() / parameter.shape()[0]).nth(entry).unwrap()),
        Way::Step(entry) => {
            let mut trainer = Trainer::new(scope, Optimizer::sgd(RATE)).with_weight_decay(DECAY);
            trainer.graph().lookup(&parameter, entry).sum().backward().and_then(|()| trainer.step())
        }
    }
    .unwrap();
}

/// With the program's `second` derivatives, it also takes a gradient of gradients.
pub fn check(program: &Program, second: Option<&[f64]>, device: &Device, case: &str) -> Graph {
    let collection = Parameters::new(device, 0);
    let add = |(index, shape): (usize, &&[usize])| match index {
        0 | 1 => collection.add_table(&format!("{index}/weights"), shape, Init::Zeros).unwrap(),
        _ => collection.add(&format!("{index}/weights"), shape, Init::Zeros).unwrap(),
    };
    let model = Model::new(&collection, PARAMETERS.iter().enumerate().map(add).collect());
    let cells: Vec<_> = program.bodies.iter().map(|body| cell(body, &model)).collect();
    let reference = &program.reference;
    let graph = if reference.training {
        Graph::training(device, reference.seed)
    } else {
        Graph::sampling(device, reference.seed)
    };
    let (mut values, mut shared, mut checkpoints, mut reads) =
        (Vec::new(), Vec::new(), Vec::new(), program.reads.iter());
    for action in &program.actions {
        match action {
            Action::Apply(line) => values.push(record(line, &graph, &model, &values)),
            Action::Refuse(line) => {
                assert!(record(line, &graph, &model, &values).shape().is_err(), "{case}: {line:?}")
            }
            Action::Call(index, args) => {
                let body = &program.bodies[*index];
                values.extend(cells[*index].call(args.map(|arg| values[arg])));
                shared.extend(body.results.map(|result| body.is_parameter(result)));
            }
            Action::Read(value) => {
                let read = values[*value].to_vec().unwrap();
                assert_agrees(&read, reads.next().unwrap(), format_args!("{case}: read of value {value}"));
            }
            Action::Change(parameter, way, data) => {
                change(&collection.scope(&parameter.to_string()), *way, data)
            }
            Action::Freeze(parameter, frozen) => model.parameters[*parameter].set_frozen(*frozen),
            Action::Checkpoint => checkpoints.push(graph.checkpoint().map(|()| values.len()).unwrap()),
            Action::Revert => {
                graph.revert();
                values.truncate(checkpoints.pop().unwrap_or(usize::MAX));
            }
        }
        // One node stands for many uses of a parameter, so its gradient is checked on the parameter.
        shared.resize(values.len(), matches!(action, Action::Apply((Op::Parameter(_), _))));
    }
    if graph.is_training() {
        values.last().unwrap().backward().unwrap();
        for (index, expected) in program.gradients.iter().enumerate().filter(|&(index, _)| !shared[index]) {
            let actual = values[index].gradient().unwrap();
            assert_agrees(&actual, expected, format_args!("{case}: gradient of value {index}"));
        }
        for (parameter, expected) in model.parameters.iter().zip(&program.parameter_gradients) {
            let actual = parameter.gradient().unwrap();
            assert_agrees(&actual, expected, format_args!("{case}: gradient of {parameter:?}"));
        }
    }
    if let Some(expected) = second {
        let (inputs, loss) = (&values[..SHAPES.len()], values[values.len() - 1]);
        let unshared = Vec::from_iter((0..values.len()).filter(|&index| !shared[index] && index % 3 == 0));
        for (&index, recorded) in unshared.iter().zip(loss.grads(unshared.iter().map(|&index| values[index])))
        {
            let expected = Vec::from_iter(program.gradients[index].iter().map(|slope| slope.value));
            assert!(
                is_close(&recorded.to_vec().unwrap(), &expected, 1e-3),
                "{case}: recorded gradient of value {index}"
            );
        }
        let direction = Vec::from_iter(inputs.iter().flat_map(|input| input.to_vec().unwrap()));
        let slope = along(&loss.grads(inputs.iter().copied()), &direction);
        let recorded =
            Vec::from_iter(slope.grads(inputs.iter().copied()).iter().flat_map(|own| own.to_vec().unwrap()));
        collection.clear_gradients();
        slope.backward().unwrap();
        let passed = inputs
            .iter()
            .map(|input| input.gradient())
            .chain(model.parameters.iter().map(|own| own.gradient()));
        let passed = Vec::from_iter(passed.flat_map(Result::unwrap));
        for found in [recorded, passed] {
            assert!(
                is_close(&found, &expected[..found.len()], 2e-3),
                "{case}: second derivatives {found:?} against {expected:?}"
            );
        }
    }
    for (index, (value, expected)) in values.iter().zip(&program.values).enumerate().rev() {
        assert_eq!(value.shape().unwrap(), expected.shape, "{case}: shape of value {index}");
        assert_agrees(&value.to_vec().unwrap(), &expected.values(), format_args!("{case}: value {index}"));
    }
    // Last, since a value that is computed again must not move them again.
    for (name, expected) in
        ["norm/running_mean", "norm/running_variance"].iter().zip(reference.effects.get().averages)
    {
        assert_agrees(
            &collection.get(name).unwrap().to_vec().unwrap(),
            &expected,
            format_args!("{case}: {name}"),
        );
    }
    graph
}
