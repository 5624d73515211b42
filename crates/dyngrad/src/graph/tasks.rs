//! Runs a function on many examples side by side, so that their reads share plans.
//!
//! Each call is a *task*: a coroutine on the calling thread. A task that reads a value which is not there yet suspends
//! once. When it is resumed all others have had their turn, so its read computes what they are waiting for too.

use std::cell::{Cell, OnceCell, RefCell};
use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::workspace::OpenCall;
use super::{Expr, Graph};
use crate::base::error::{Error, Result, fail};
use crate::tape::Handle;

thread_local! {
    /// The scope of the task that is running.
    static CURRENT: RefCell<Option<Rc<Scope>>> = const { RefCell::new(None) };
}

/// One call of the function. Dropping it before it has finished cancels it.
pub trait Task {
    /// What the function fails with.
    type Error: From<Error>;

    /// Runs it until it suspends or ends, and says whether it has ended.
    fn resume(&mut self) -> Result<bool, Self::Error>;
}

/// How a language's tasks hand control back.
pub trait Suspend {
    /// Suspends the running task. It fails if the task is cancelled meanwhile.
    fn suspend(&self) -> Result<()>;

    /// Whether reads suspend by themselves. If not, the front end calls [`wait`](crate::host::tasks::wait) first, where it is able to.
    fn within_reads(&self) -> bool;
}

/// What the tasks of one `map` share.
struct Scope {
    graph: *const Graph,
    suspend: Box<dyn Suspend>,
    /// The call that the `map` itself is a part of.
    around: OpenCall,
    round: Rc<Round>,
}

/// What nested maps share with the outermost.
#[derive(Default)]
struct Round {
    /// Whether a task is waiting for a value, and so will move on in the next round.
    has_reader: Cell<bool>,
    /// Those at which tasks are waiting.
    barriers: RefCell<Vec<Rc<Barrier>>>,
    /// By key: how many have been released.
    releases: RefCell<FxHashMap<usize, usize>>,
    /// The running task's: the keys whose barriers went ahead without it, on a guess that it would not come.
    missed: RefCell<Vec<usize>>,
}

/// Where tasks wait for all others, to compute something from what they have brought.
#[derive(Default)]
struct Barrier {
    key: usize,
    parts: RefCell<Vec<Handle>>,
    /// What its tasks have missed while they waited. A newcomer shows that the guess was right.
    missed: RefCell<Vec<usize>>,
    is_released: Cell<bool>,
    results: OnceCell<Vec<Handle>>,
}

/// Makes a scope the current one, until this is dropped.
struct Entered(Option<Rc<Scope>>);

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// The tasks that have started and not ended.
struct Waiting<T>(Vec<Option<T>>);

impl<T> Drop for Waiting<T> {
    fn drop(&mut self) {
        // A task that is being cancelled must not suspend, whatever it reads.
        let _entered = Entered(CURRENT.take());
        self.0.clear();
    }
}

impl Scope {
    fn suspend(&self, graph: &Graph) -> Result<()> {
        let (own, missed) = (graph.workspace().swap_call(self.around), self.round.missed.take());
        let outcome = self.suspend.suspend();
        graph.workspace().resume_call(own);
        self.round.missed.replace(missed);
        outcome
    }
}

impl Graph {
    fn scope(&self) -> Option<Rc<Scope>> {
        CURRENT.try_with(|scope| scope.borrow().clone()).ok()?.filter(|scope| std::ptr::eq(scope.graph, self))
    }

    /// Whether the caller is a task of this graph.
    pub(super) fn is_in_task(&self) -> bool {
        self.scope().is_some()
    }

    /// Takes the tasks in turn until all have ended. If one fails, the others are cancelled in order.
    pub(crate) fn run_tasks<T: Task>(
        &self,
        tasks: impl IntoIterator<Item = Result<T, T::Error>>,
        suspend: impl Suspend + 'static,
    ) -> Result<(), T::Error> {
        let outer = self.scope();
        let round = outer.as_ref().map_or_else(Rc::default, |outer| Rc::clone(&outer.round));
        let around = self.workspace().open_call();
        let scope = Rc::new(Scope { graph: self, suspend: Box::new(suspend), around, round });
        let resume = |task: &mut T| {
            let _entered = Entered(CURRENT.replace(Some(Rc::clone(&scope))));
            let (missed, outcome) = (scope.round.missed.take(), task.resume());
            scope.round.missed.replace(missed);
            outcome
        };
        let Waiting(waiting) = &mut Waiting(Vec::new());
        // Each is made just before its first turn, so that those which never wait use one stack between them.
        for task in tasks {
            let mut task = task?;
            if !resume(&mut task)? {
                waiting.push(Some(task));
            }
        }
        while !waiting.is_empty() {
            match &outer {
                Some(outer) => outer.suspend(self)?,
                None if scope.round.has_reader.take() => {}
                None => scope.round.release_one(),
            }
            for place in waiting.iter_mut() {
                if place.as_mut().map_or(Ok(true), resume)? {
                    *place = None;
                }
            }
            waiting.retain(Option::is_some);
        }
        Ok(())
    }

    /// Lets the examples of a [`map`](Self::map) compute something together, as batch norm does. `combine` gets the
    /// `part` of each, and gives a result for each. Outside a map, it gets just this one.
    ///
    /// An example waits here until every other has ended or is waiting too. Those with the same `key` are then combined,
    /// in the order they came. A layer's key is the [`id`](crate::Parameter::id) of one of its parameters.
    ///
    /// Where examples wait with different keys, the one that has been used least goes first, and then the lowest. If that
    /// turns out to have left an example behind, it gets an error.
    pub fn across_examples<'g>(
        &'g self,
        key: usize,
        part: Expr<'g>,
        combine: impl FnOnce(&[Expr<'g>]) -> Result<Vec<Expr<'g>>>,
    ) -> Result<Expr<'g>> {
        self.forbid_tracing();
        let part = self.check(part)?;
        self.workspace().check_can_compute()?;
        let combine = |parts: &[Expr<'g>]| {
            let results = combine(parts)?;
            if results.len() != parts.len() {
                fail!(
                    Usage,
                    "there are {} results for {} examples; expected one for each",
                    results.len(),
                    parts.len()
                );
            }
            results.into_iter().map(|result| self.check(result)).collect::<Result<Vec<_>>>()
        };
        let Some(scope) = self.scope() else { return Ok(combine(&[part])?[0]) };
        if scope.round.missed.borrow().contains(&key) {
            fail!(
                Usage,
                "some examples of the map went through this layer while others waited at one that was made after it; \
                 make the layers in the order they are used"
            );
        }
        let barrier = scope.round.barrier(key);
        barrier.missed.borrow_mut().clear();
        let place = barrier.parts.borrow().len();
        barrier.parts.borrow_mut().push(part.handle());
        while !barrier.is_released.get() {
            scope.suspend(self)?;
        }
        scope.round.missed.borrow_mut().extend(&*barrier.missed.borrow());
        if let Some(results) = barrier.results.get() {
            return Ok(results[place].within(self));
        }
        let results = combine(&Vec::from_iter(barrier.parts.borrow().iter().map(|part| part.within(self))))?;
        // They belong to all the examples, and must outlast a failure of this one.
        self.workspace().tape.seal();
        _ = barrier.results.set(results.iter().map(|result| result.handle()).collect());
        Ok(results[place])
    }

    /// In a task, lets all others have their turn, unless `wanted` has been computed. `None` stands for every node.
    pub(crate) fn wait(&self, wanted: Option<Expr<'_>>, is_in_read: bool) -> Result<()> {
        let Some(scope) = self.scope().filter(|scope| !is_in_read || scope.suspend.within_reads()) else {
            return Ok(());
        };
        if !self.observe().will_read(wanted.map(Expr::handle)) {
            return Ok(());
        }
        scope.round.has_reader.set(true);
        scope.suspend(self)
    }
}

impl Round {
    fn barrier(&self, key: usize) -> Rc<Barrier> {
        let barriers = &mut *self.barriers.borrow_mut();
        barriers.iter().find(|barrier| barrier.key == key).cloned().unwrap_or_else(|| {
            barriers.push(Rc::new(Barrier { key, ..Barrier::default() }));
            Rc::clone(&barriers[barriers.len() - 1])
        })
    }

    /// Every task is waiting. The barrier that is furthest behind goes first, and of equals the one with the lowest key.
    fn release_one(&self) {
        let (barriers, releases) = (&mut *self.barriers.borrow_mut(), &mut *self.releases.borrow_mut());
        let count = |barrier: &Barrier| releases.get(&barrier.key).copied().unwrap_or(0);
        barriers.sort_by_key(|barrier| Reverse((count(barrier), barrier.key)));
        let Some(first) = barriers.pop() else { return };
        let equals = barriers.iter().filter(|other| count(other) == count(&first));
        equals.for_each(|other| other.missed.borrow_mut().push(first.key));
        *releases.entry(first.key).or_default() += 1;
        first.is_released.set(true);
    }
}
