//! `dyngrad._native`, the extension behind the packages in `python/`.

mod allocator;
mod arrays;
mod callbacks;
mod cell;
mod compose;
mod conversions;
mod counts;
mod custom;
mod data;
mod errors;
mod exported;
mod expr;
mod fold;
mod graph;
mod hints;
mod ids;
mod indices;
mod interception;
mod kernels;
mod layers;
mod loading;
mod map;
mod messages;
mod metrics;
mod model;
mod names;
mod operands;
mod ops;
mod process;
mod profiler;
mod resources;
mod scan;
mod sparse;
mod substitution;
mod topology;
mod typed;
mod versions;
mod weights;

use pyo3::prelude::*;
use pyo3::types::PyCFunction;

/// Makes a part of the extension importable and its functions picklable, as an extension is no package.
fn make_importable(module: &Bound<'_, PyModule>, name: &str) -> PyResult<()> {
    let (path, part) = (format!("dyngrad._native.{name}"), module.getattr(name)?.cast_into::<PyModule>()?);
    part.setattr("__name__", &path)?;
    for function in part.dict().values().iter().filter(|member| member.is_instance_of::<PyCFunction>()) {
        function.setattr("__module__", &path)?;
    }
    module.py().import("sys")?.getattr("modules")?.set_item(path, part)
}

#[pymodule(name = "core", submodule)]
mod core_module {
    #[pymodule_export]
    use crate::{
        cell::CellBase,
        compose::{call_composed, call_side_by_side},
        conversions::{
            choose_as_loss, gradient_if_any, is_trained, note_conversion, read_mask, trained_input,
        },
        custom::apply,
        exported::LoadedModel,
        expr::Expr,
        fold::Level,
        graph::Graph,
        interception::intercept_functions,
        map::map_together,
        messages::Messages,
        model::parameter::Parameter,
        process::{device_name, seed, set_device, set_thread_count},
        profiler::{ProfileEntry, Profiler},
        scan::scan,
        sparse::SparseMatrix,
        substitution::Substitution,
    };
}

#[pymodule(name = "topology", submodule)]
mod topology_module {
    #[pymodule_export]
    use crate::loading::{Batching, GraphItems, LinkItems, NodeItems, Sampler};
    #[pymodule_export]
    use crate::topology::{Derived, Neighbors, Topology, TopologyBuilder};
    #[pymodule_export]
    use crate::typed::{TypedDerived, TypedTopology};
}

// Locks are taken under the interpreter's, and forks and cells count on it.
#[pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{core_module, data::data_module, layers::layers_module, model::model_module};
    #[pymodule_export]
    use crate::{kernels::kernels_module, metrics::metrics_module, ops::ops_module, topology_module};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let dynet = PyModule::new(module.py(), "dyngrad._native.dynet")?;
        dynet_python::register(&dynet)?;
        module.setattr("dynet", dynet)?;
        for part in ["core", "data", "dynet", "kernels", "layers", "metrics", "model", "ops", "topology"] {
            super::make_importable(module, part)?;
        }
        for part in ["core", "ops"] {
            crate::interception::prepare(module.getattr(part)?.cast()?)?;
        }
        crate::process::watch_forks(module.py())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
