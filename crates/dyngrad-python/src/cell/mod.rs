//! Cells: compiled for as long as that provably means the same as calling their function, and plain otherwise.

mod call;
mod guards;
mod variant;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use call::{Call, note_plain_call};
use dyngrad::host::cells::Compiler;
use guards::Guards;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;
use variant::{HAS_EFFECTS, Variant};

use crate::expr::Expr;
use crate::graph::{self, Graph};

/// The states of its variables that a cell is compiled for in one graph. After that it runs plainly there.
const MOST_VARIANTS: usize = 32;
/// The variants that outlast a graph which did not use them. Each keeps its parameters alive.
const SPARE_VARIANTS: usize = 2;

fn next_serial() -> u64 {
    static SERIALS: AtomicU64 = AtomicU64::new(0);
    SERIALS.fetch_add(1, Relaxed)
}

/// The part of a cell that runs at each call.
#[pyclass(frozen, subclass, module = "dyngrad._native.core")]
pub(crate) struct CellBase {
    serial: u64,
    function: Py<PyAny>,
    state: Vec<bool>,
    /// Whether it becomes a method when a class holds it.
    binds: bool,
    is_method: AtomicBool,
    /// By the owner's address, or 0. The newest come first.
    variants: Mutex<FxHashMap<usize, Arc<[Arc<Variant>]>>>,
}

#[pymethods]
impl CellBase {
    #[new]
    fn new(function: Py<PyAny>, state: Vec<bool>, binds: bool) -> Self {
        Self {
            serial: next_serial(),
            function,
            state,
            binds,
            is_method: false.into(),
            variants: Mutex::default(),
        }
    }

    fn __get__<'py>(
        slf: &Bound<'py, Self>,
        owner: &Bound<'py, PyAny>,
        _owner_type: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        if owner.is_none() || !slf.get().binds {
            return Ok(slf.clone().into_any());
        }
        slf.get().is_method.store(true, Relaxed);
        METHOD.import(slf.py(), "types", "MethodType")?.call1((slf, owner))
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, cell) = (slf.py(), slf.get());
        let is_owner = |first: &Bound<'_, PyAny>| !first.is_none() && !first.is_instance_of::<Expr>();
        let owner = args.iter().next().filter(|first| cell.is_method.load(Relaxed) && is_owner(first));
        let function = cell.function.bind(py);
        let plainly = |graph: Option<&Bound<'_, Graph>>, reason: &str| {
            if let Some(graph) = graph {
                note_plain_call(function, &*graph.get().lock(py)?, reason);
            }
            function.call(args, keywords)
        };
        let nodes = call::nodes(args, owner.is_some().into())
            .filter(|_| keywords.is_none_or(|given| given.is_empty()));
        let Some((graph, handles)) = nodes else {
            let reason = "it was given keywords, or something other than computed expressions and None";
            return plainly(graph::current(py).ok().as_ref(), reason);
        };
        let key = (cell.serial, owner.as_ref().map_or(0, |owner| owner.as_ptr().addr()));
        let variant = match Self::variant(slf, graph.get(), key, owner.as_ref())? {
            Ok(variant) => variant,
            Err(reason) => return plainly(Some(&graph), reason),
        };
        let compiler = match &variant.compiler {
            Ok(compiler) => compiler,
            Err(reason) => return plainly(Some(&graph), reason),
        };
        let mut call = Call::new(function, &variant, owner.as_ref(), args, &graph);
        let outcome = call.through(compiler, &handles);
        if call.has_effects {
            graph.get().cells.lock().entry(key).or_default().given_up = Some(HAS_EFFECTS);
            cell.keep(key.1, None, |other| other.serial != variant.serial);
        }
        outcome
    }

    /// Called when the owner at this address is freed.
    fn _forget(&self, owner: usize) {
        let dropped = self.variants.lock().remove(&owner);
        drop(dropped);
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.function)?;
        let Some(variants) = self.variants.try_lock() else { return Ok(()) };
        variants
            .values()
            .flat_map(|variants| variants.iter())
            .try_for_each(|variant| variant.guards.traverse(&visit))
    }

    fn __clear__(&self) {
        let dropped = std::mem::take(&mut *self.variants.lock());
        drop(dropped);
    }
}

impl CellBase {
    /// The variant whose guards hold, or why there is none.
    fn variant(
        slf: &Bound<'_, Self>,
        graph: &Graph,
        key: (u64, usize),
        owner: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Result<Arc<Variant>, &'static str>> {
        if let Some(reason) = graph.cells.lock().get(&key).and_then(|used| used.given_up) {
            return Ok(Err(reason));
        }
        let (cell, function) = (slf.get(), slf.get().function.bind(slf.py()));
        let known = cell.variants.lock().get(&key.1).cloned();
        let holds = |variant: &&Arc<Variant>| variant.guards.hold(function, owner);
        let variant = match known.as_deref().unwrap_or_default().iter().find(holds) {
            Some(variant) => Arc::clone(variant),
            None => {
                if let Some(owner) = owner.filter(|_| known.is_none()) {
                    let finalize = slf.py().import("weakref")?.getattr("finalize")?;
                    if finalize.call1((owner, slf.getattr("_forget")?, key.1)).is_err() {
                        return Ok(Err("its object has slots, and none for weak references"));
                    }
                }
                cell.add_variant(graph, key, function, owner)?
            }
        };
        let uses = &mut *graph.cells.lock();
        let used = uses.entry(key).or_default();
        if !used.variants.contains(&variant.serial) {
            used.variants.push(variant.serial);
            used.given_up = (used.variants.len() == MOST_VARIANTS).then_some("what it reads keeps changing");
        }
        Ok(Ok(variant))
    }

    #[cold]
    fn add_variant(
        &self,
        graph: &Graph,
        key: (u64, usize),
        function: &Bound<'_, PyAny>,
        owner: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Arc<Variant>> {
        let (guards, reason) = Guards::of(function, owner)?;
        let state = self.state.get(owner.is_some().into()..).unwrap_or_default();
        let compiler = reason.map_or_else(|| Ok(Compiler::new(state)), Err);
        let variant = Arc::new(Variant {
            serial: next_serial(),
            guards,
            compiler,
            form: Mutex::default(),
            fault: OnceLock::new(),
        });
        let in_use = graph.cells.lock().get(&key).map(|used| used.variants.clone()).unwrap_or_default();
        let mut spares = 0..SPARE_VARIANTS;
        self.keep(key.1, Some(&variant), |other| in_use.contains(&other.serial) || spares.next().is_some());
        Ok(variant)
    }

    fn keep(&self, owner: usize, new: Option<&Arc<Variant>>, mut is_kept: impl FnMut(&Variant) -> bool) {
        let mut variants = self.variants.lock();
        let old =
            variants.get(&owner).into_iter().flat_map(|old| old.iter()).filter(|variant| is_kept(variant));
        let kept = new.into_iter().chain(old).cloned().collect();
        let dropped = variants.insert(owner, kept);
        // Dropping a guard may run Python code, so the lock is released first.
        drop(variants);
        drop(dropped);
    }
}
