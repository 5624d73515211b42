//! `dyngrad._native`, the extension behind the packages in `python/`.

macro_rules! add_functions {
    ($module:ident: $($function:path),+) => {{
        $($module.add_function(pyo3::wrap_pyfunction!($function, $module)?)?;)+
        PyResult::Ok(())
    }};
}

mod allocator;
mod arrays;
mod cell;
mod conversions;
mod custom;
mod data;
mod errors;
mod expr;
mod fold;
mod graph;
mod ids;
mod indices;
mod layers;
mod messages;
mod model;
mod operands;
mod ops;
mod process;
mod profiler;
mod resources;
mod sparse;
mod topology;
mod versions;

use pyo3::prelude::*;

/// Makes a part of the extension importable, which nothing else would, as an extension is no package.
fn add_part(
    module: &Bound<'_, PyModule>,
    name: &str,
    fill: fn(&Bound<'_, PyModule>) -> PyResult<()>,
) -> PyResult<()> {
    let path = format!("dyngrad._native.{name}");
    let part = PyModule::new(module.py(), &path)?;
    fill(&part)?;
    module.py().import("sys")?.getattr("modules")?.set_item(path, &part)?;
    module.setattr(name, part)
}

fn register_core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<graph::Graph>()?;
    module.add_class::<expr::Expr>()?;
    module.add_class::<model::parameter::Parameter>()?;
    module.add_class::<messages::Messages>()?;
    module.add_class::<fold::Level>()?;
    module.add_class::<sparse::SparseMatrix>()?;
    module.add_class::<cell::CellBase>()?;
    module.add_class::<profiler::Profiler>()?;
    module.add_class::<profiler::ProfileEntry>()?;
    add_functions!(module: custom::apply, conversions::gradient_if_any, conversions::is_trained, conversions::trained_input)?;
    process::register(module)
}

// Locks are taken under the interpreter's, and forks and cells count on it.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_part(module, "core", register_core)?;
    add_part(module, "ops", ops::register)?;
    add_part(module, "model", model::register)?;
    add_part(module, "layers", layers::register)?;
    add_part(module, "data", data::register)?;
    add_part(module, "topology", topology::register)?;
    add_part(module, "dynet", dynet_python::register)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
