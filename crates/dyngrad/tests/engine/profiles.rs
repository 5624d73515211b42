//! The profiler's counts and attributions. No test here looks at how long anything took.

use dyngrad::nn::{Linear, Lstm, Rnn};
use dyngrad::{Device, Graph, Optimizer, Parameters, Profile, ProfileEntry, Profiler, Trainer};

use crate::device;

fn profiled(device: &Device, work: impl FnOnce()) -> Profile {
    let profiler = Profiler::start(device).unwrap();
    work();
    profiler.finish()
}

/// The count, size and floating-point operations of the entry with this name.
#[track_caller]
fn totals(entries: &[ProfileEntry], name: &str) -> [u64; 3] {
    let found = entries.iter().find(|entry| entry.name == name);
    found
        .map(|entry| [entry.count, entry.size, entry.flops])
        .unwrap_or_else(|| panic!("no {name} in {entries:#?}"))
}

fn at(operation: &str, line: u32) -> String {
    format!("{operation} at {}:{line}", file!())
}

fn train(parameters: &Parameters, layer: &Linear, steps: usize) {
    let mut trainer = Trainer::new(parameters, Optimizer::sgd(0.1));
    for _ in 0..steps {
        let graph = trainer.graph();
        let losses = (0..20).map(|example| layer.apply(graph.vector(&[example as f32; 3])).cross_entropy(1));
        graph.sum(losses).backward().unwrap();
        trainer.step().unwrap();
    }
}

#[test]
fn a_training_step_is_counted_in_every_phase() {
    let parameters = Parameters::new(&device(), 1);
    let layer = Linear::new(&parameters, "layer", 3, 5).unwrap();
    let profile = profiled(parameters.device(), || train(&parameters, &layer, 2));
    let activities = profile.activities();
    assert_eq!(totals(activities, "forward product"), [2, 40, 2 * 40 * 3 * 5]);
    assert_eq!(totals(activities, "backward weight gradient"), [2, 40, 2 * 40 * 3 * 5]);
    assert_eq!(totals(activities, "forward softmax"), [2, 40, 0]);
    assert_eq!(totals(activities, "update"), [2, 4, 0]);
    assert_eq!(totals(activities, "recording"), totals(activities, "forward planning"));
    assert_eq!(totals(activities, "backward planning")[0], 2);
    assert!(activities.is_sorted_by(|a, b| a.seconds >= b.seconds));
    assert!(activities.iter().map(|entry| entry.seconds).sum::<f64>() <= profile.seconds());
    assert!(profile.to_string().contains("GFLOP/s"));
}

#[test]
fn only_steps_that_threads_could_share_lower_the_serial_share() {
    for threads in [1, 3] {
        let device = Device::cpu_with_threads(threads).unwrap();
        let of_rows = |rows: usize| {
            profiled(&device, || {
                let graph = Graph::inference(&device);
                graph.zeros(&[rows, 64]).tanh().to_vec().unwrap();
            })
        };
        let (large, small) = (of_rows(4096), of_rows(1));
        assert_eq!((small.serial_share(), small.allowed_speedup(16)), (1.0, 1.0));
        assert!(large.serial_share() < 1.0 && large.allowed_speedup(2) < large.allowed_speedup(16));
        assert!(large.to_string().contains("The serial share is"));
        assert_eq!(large.overlapped_share(), 0.0);
    }
}

#[test]
fn a_read_in_a_loop_and_the_batches_that_it_cuts_are_named_by_their_lines() {
    let (device, mut lines) = (device(), [0; 2]);
    let profile = profiled(&device, || {
        let graph = Graph::inference(&device);
        for example in 0..10 {
            let (squashed, made) = (graph.vector(&[example as f32]).tanh(), line!());
            let (_, read) = (squashed.to_vec().unwrap(), line!());
            squashed.to_scalar().unwrap();
            lines = [made, read];
        }
        for example in 0..10 {
            _ = graph.vector(&[example as f32]).exp();
        }
        graph.forward().unwrap();
    });
    assert_eq!(profile.small_batches().len(), 1);
    assert_eq!(totals(profile.small_batches(), &at("tanh", lines[0])), [10, 10, 0]);
    assert_eq!(profile.reads().len(), 2);
    assert_eq!(totals(profile.reads(), &at("to_vec", lines[1])), [10, 20, 0]);
}

#[test]
fn lines_that_share_a_batch_each_get_their_part_of_it() {
    let parameters = Parameters::new(&device(), 1);
    let (weight, mut lines) = (parameters.add("weight", &[3, 5], dyngrad::Init::Glorot).unwrap(), [0; 2]);
    let profile = profiled(parameters.device(), || {
        let graph = Graph::training(parameters.device(), 1);
        let (short, first) = (graph.ones(&[10, 3]).matmul(&weight), line!());
        let (long, second) = (graph.ones(&[30, 3]).matmul(&weight), line!());
        (short.sum() + long.sum()).backward().unwrap();
        lines = [first, second];
    });
    assert_eq!(totals(profile.activities(), "forward product")[0], 1);
    for (line, rows) in lines.into_iter().zip([10, 30]) {
        assert_eq!(totals(profile.operations(), &at("matmul", line)), [2, 2 * rows, 2 * rows * 3 * 5]);
    }
    assert_eq!(totals(profile.operations(), "gradients of weights"), [1, 40, 2 * 40 * 3 * 5]);
    assert!(profile.to_string().contains(&at("matmul", lines[1])));
}

#[test]
fn map_is_suggested_only_for_many_small_reads_outside_one() {
    let device = device();
    let (decode, line) = (|graph: &Graph, rows| graph.ones(&[rows, 2]).tanh().to_vec().unwrap(), line!());
    let suggested = |rows: usize, reads: usize, is_one_graph: bool, is_in_map: bool| {
        let profile = profiled(&device, || {
            let graph = Graph::inference(&device);
            let example = |_| {
                (0..reads).for_each(|_| match is_one_graph {
                    true => drop(decode(&graph, rows)),
                    false => drop(decode(&Graph::inference(&device), rows)),
                });
                Ok::<_, dyngrad::Error>(())
            };
            if is_in_map { drop(graph.map([0], example).unwrap()) } else { example(0).unwrap() }
        });
        assert_eq!(profile.to_string().contains("`map`"), !profile.reads_for_map().is_empty());
        Vec::from_iter(profile.reads_for_map().iter().map(|entry| (entry.name.clone(), entry.count)))
    };
    assert_eq!(suggested(1, 20, false, false), [(at("to_vec", line), 20)]);
    assert_eq!(suggested(16, 20, true, false), [(at("to_vec", line), 19)]);
    assert_eq!(suggested(16, 20, false, false), [], "a read for each minibatch");
    assert_eq!(suggested(64, 20, true, false), []);
    assert_eq!(suggested(1, 5, true, false), []);
    assert_eq!(suggested(1, 20, true, true), []);
}

#[test]
fn layers_reverts_and_failures_leave_the_blame_with_the_users_lines() {
    let parameters = Parameters::new(&device(), 1);
    let (lstm, mut line) = (Rnn::new(&parameters, "lstm", Lstm::new(), &[2, 3]).unwrap(), 0);
    let profile = profiled(parameters.device(), || {
        let graph = Graph::inference(parameters.device());
        let inputs = [graph.vector(&[1.0, 2.0]), graph.vector(&[3.0, 4.0])];
        graph.checkpoint().unwrap();
        _ = inputs[0].exp().tanh() + graph.zeros(&[3]);
        graph.revert();
        (_, line) = (lstm.run(inputs), line!());
        graph.forward().unwrap();
    });
    let names: Vec<_> = profile.small_batches().iter().map(|entry| &entry.name).collect();
    assert!(!names.is_empty() && names.iter().all(|name| name.ends_with(&at("", line))), "{names:?}");
}

#[test]
fn only_graphs_made_while_it_runs_count_and_one_runs_at_a_time() {
    let device = device();
    let compute = |graph: &Graph| assert_eq!(graph.vector(&[0.0]).exp().to_vec().unwrap(), [1.0]);
    let (before, mut during) = (Graph::inference(&device), None);
    let first = profiled(&device, || {
        let refusal = Profiler::start(&device).unwrap_err();
        assert_eq!(refusal.message(), "a profiler is already running on this device");
        compute(&before);
        compute(during.insert(Graph::inference(&device)));
    });
    drop(Profiler::start(&device).unwrap());
    let second = profiled(&device, || compute(during.as_ref().unwrap()));
    assert_eq!(totals(first.activities(), "forward elementwise")[0], 1);
    assert_eq!(second.activities(), []);
}

#[test]
fn the_trace_has_each_threads_events_one_after_another() {
    let (parameters, folder) = (Parameters::new(&device(), 1), tempfile::tempdir().unwrap());
    let layer = Linear::new(&parameters, "layer", 3, 5).unwrap();
    let profile = profiled(parameters.device(), || {
        std::thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(|| train(&parameters, &layer, 3)))));
    });
    let path = folder.path().join("trace.json");
    profile.save_trace(&path).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!(events.len() as u64, profile.activities().iter().map(|entry| entry.count).sum::<u64>());
    for thread in [1, 2] {
        let nanoseconds = |event: &serde_json::Value, key| (event[key].as_f64().unwrap() * 1000.0).round();
        let own: Vec<_> = events.iter().filter(|event| event["tid"] == thread).collect();
        assert_eq!(2 * own.len(), events.len());
        assert!(
            own.is_sorted_by(|a, b| nanoseconds(a, "ts") + nanoseconds(a, "dur") <= nanoseconds(b, "ts"))
        );
    }
    let refusal = profile.save_trace(folder.path().join("missing/trace.json")).unwrap_err();
    assert!(refusal.message().starts_with("save_trace: ") && refusal.message().contains("missing"));
}

#[test]
fn an_inputs_gradient_costs_no_gradient_of_weights() {
    let parameters = crate::parameters();
    let weight = parameters.add("weight", &[8, 8], dyngrad::Init::Constant(0.5)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let (x, whole) = (graph.ones(&[8]), graph.parameter(&weight));
    let scaled = whole * 2.0;
    (x.matmul(whole) + x.matmul(scaled)).sum().backward().unwrap();
    assert_eq!(x.gradient().unwrap(), [12.0; 8]);
    assert!(!graph.last_plan().to_string().contains("outer"), "{}", graph.last_plan());
    assert_eq!([scaled, whole, x].map(|expr| expr.gradient().unwrap()[0]), [1.0, 3.0, 12.0]);
}
