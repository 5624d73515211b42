//! Compiles the layers as a user's crate would, which shows that they need only the public API.

use dyngrad::*;

#[path = "../src/nn/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the point is that it compiles")]
mod nn;

#[test]
fn a_copy_of_a_layer_in_another_crate_gives_the_same_values() {
    let device = Device::cpu().unwrap();
    let graph = Graph::training(&device, 1);
    let (ring, x) =
        (Topology::from_edges(3, [(0, 1), (1, 2), (2, 0)]).unwrap(), graph.random_normal(&[3, 4]));
    let copy = nn::Gin::new(&Parameters::new(&device, 1), "gin", 4, 5).unwrap();
    let original = dyngrad::nn::Gin::new(&Parameters::new(&device, 1), "gin", 4, 5).unwrap();
    assert_eq!(copy.apply(&ring, x).to_vec().unwrap(), original.apply(&ring, x).to_vec().unwrap());
}

#[test]
fn a_composed_call_that_fails_takes_back_all_but_what_it_has_read() {
    let graph = Graph::inference(&Device::cpu().unwrap());
    let x = graph.vector(&[1.0, 2.0]);
    let (mut read, mut unread) = (x, x);
    let failed = graph.compose("layer", || {
        read = x * 2.0;
        read.to_vec()?;
        unread = x * 3.0;
        fail!(Usage, "it is refused")
    });
    assert_eq!(failed.to_vec().unwrap_err().message(), "layer: it is refused");
    assert_eq!((x * 4.0 + read).to_vec().unwrap(), [6.0, 12.0]);
    assert_eq!(unread.to_vec().unwrap_err().kind(), ErrorKind::Stale);
}

#[test]
fn a_running_average_moves_only_if_the_call_fits_it() {
    let parameters = Parameters::new(&Device::cpu().unwrap(), 1);
    let average = parameters.add_statistic("average", &[2], Init::Zeros).unwrap();
    let weight = parameters.add("weight", &[2], Init::Zeros).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let x = graph.vector(&[4.0, 8.0]);
    for (call, cause) in [
        (x.track(&weight, 0.5), "is no statistic"),
        (graph.ones(&[3]).track(&average, 0.5), "the value is [3]"),
        (x.expand_dims(0).track(&average, 0.5), "the value is [1, 2]"),
        (x.track(&average, f32::NAN), "the share is NaN"),
    ] {
        assert!(call.shape().unwrap_err().message().contains(cause), "{cause}");
    }
    _ = x.track(&average, 0.25);
    assert_eq!(average.to_vec().unwrap(), [1.0, 2.0]);
}

#[test]
fn a_unit_with_the_wrong_number_of_results_is_refused() {
    use dyngrad::nn::{Equations, Rnn, Step, Unit};

    #[derive(Clone, Copy)]
    struct Silent;

    impl Unit for Silent {
        const HAS_CELL: bool = false;

        fn build(&self, _: &Parameters, _: usize, _: usize) -> Result<std::sync::Arc<dyn Equations>> {
            Ok(std::sync::Arc::new(Self))
        }
    }

    impl Equations for Silent {
        fn apply<'g>(&self, _: &Step<'g>) -> Exprs<'g> {
            Exprs::new()
        }
    }

    let device = Device::cpu().unwrap();
    let (rnn, graph) =
        (Rnn::new(&Parameters::new(&device, 1), "rnn", Silent, &[2, 2]).unwrap(), Graph::inference(&device));
    let error = rnn.run([graph.ones(&[2])])[0].to_vec().unwrap_err();
    assert_eq!(error.message(), "rnn: the unit's equations give 0 results; expected 1");
}
