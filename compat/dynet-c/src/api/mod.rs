//! The functions, in a table for each header.

mod devices;
mod dim;
mod expr;
mod graph;
mod init;
mod io;
mod model;
mod operations;
mod param_init;
mod prelude;
mod rnn_builder;
mod softmax_builder;
mod status;
mod tensor;
mod training;

use crate::header::{self, Header};

macro_rules! headers {
    ($($name:literal $topic:literal includes $includes:tt handles $handles:tt = $($table:ident)+;)*) => {
        const HEADERS: &[Header] = &[$(Header {
            name: $name,
            topic: $topic,
            includes: &$includes,
            handles: &$handles,
            tables: &[$($table::DECLARATIONS),+],
        }),*];
    };
}

headers! {
    "status" "The message of each thread's last error." includes [] handles [] = status;
    "init" "Start-up options and the random stream." includes [] handles ["DynetParams"] = init;
    "dim" "Shapes: up to 7 extents, and the number of members in a batch." includes [] handles ["Dim"] = dim;
    "tensor" "Reading values." includes ["dim"] handles ["Tensor"] = tensor;
    "devices" "Devices: CPU, and GPU:N if the options chose it. That GPU then does all the work." includes [] handles ["Device"] = devices;
    "param-init" "How new parameters are filled." includes [] handles ["ParameterInit"] = param_init;
    "model" "Parameters, lookup tables and their collections."
        includes ["devices", "dim", "param-init", "tensor"]
        handles ["Parameter", "LookupParameter", "ParameterCollection"] = model;
    "io" "Model files in DyNet's text format. A key of NULL or \"\" is no key."
        includes ["model"] handles ["TextFileSaver", "TextFileLoader"] = io;
    "graph" "Computation graphs. Any number may be alive, on any threads."
        includes ["tensor"] handles ["ComputationGraph", "Expression"] = graph;
    "training" "Trainers. In the rules, g is a gradient after clipping and w its weight."
        includes ["model"] handles ["Trainer"] = training;
    "expr" "Expressions. An operation adds a node, checks shapes and indices at once, and computes nothing.\n * \
        It works on each member of a batch, and an operand with one member serves them all. A device may be NULL."
        includes ["devices", "dim", "graph", "model", "tensor"] handles [] = expr operations;
    "rnn-builder" "Sequence and tree builders. Reset one for each graph, then start each sequence or tree.\n * \
        A state is each layer's hidden vector; in an LSTM, each layer's cell comes before those.\n * \
        State pointers count from 0 in each sequence, and -1 is the initial state."
        includes ["expr", "graph", "model"] handles ["RNNBuilder"] = rnn_builder;
    "softmax-builder" "Output layers with the logits W rep + b. Reset one for each graph."
        includes ["expr", "graph", "model"] handles ["SoftmaxBuilder"] = softmax_builder;
}

/// The name and the text of each file under `include/dynet_c/`.
pub fn headers() -> Vec<(String, String)> {
    header::files(HEADERS)
}
