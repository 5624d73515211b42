//! [`Graph::map`]: tasks as Rust coroutines, each on a stack of its own.

#![allow(
    unsafe_code,
    reason = "a coroutine borrows from its caller, and is suspended from deep within its calls"
)]

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Graph;
use super::tasks::{Suspend, Task};
use crate::base::error::{Error, Result, fail};

/// As much as a program's main thread has. Only the pages that are used take memory.
const STACK_BYTES: usize = 8 << 20;

type YielderPointer = NonNull<Yielder<(), ()>>;

/// The running task's way back to the scheduler.
#[derive(Clone, Default)]
struct Running(Rc<Cell<Option<YielderPointer>>>);

impl Suspend for Running {
    fn suspend(&self) -> Result<()> {
        let own = self.0.take().expect("a scope is current only while one of its tasks runs");
        // SAFETY: the running task put its own yielder there, which lives for as long as it does.
        unsafe { own.as_ref() }.suspend(());
        self.0.set(Some(own));
        Ok(())
    }

    fn within_reads(&self) -> bool {
        true
    }
}

struct Call<'a, T> {
    coroutine: Option<Coroutine<(), (), Result<T>, DefaultStack>>,
    result: &'a Cell<Option<T>>,
    spare: &'a RefCell<Option<DefaultStack>>,
}

impl<T> Task for Call<'_, T> {
    type Error = Error;

    fn resume(&mut self) -> Result<bool> {
        let Some(CoroutineResult::Return(result)) =
            self.coroutine.as_mut().map(|coroutine| coroutine.resume(()))
        else {
            return Ok(false);
        };
        self.spare.replace(self.coroutine.take().map(Coroutine::into_stack));
        self.result.set(Some(result?));
        Ok(true)
    }
}

impl Graph {
    /// Calls `function` on each example, and gives the results in order. The calls advance together, so that their
    /// reads are batched.
    ///
    /// The function is plain code, which may read values and branch on them at any depth. A call that reads waits until
    /// all others have read or ended, and then one plan serves them all. It all happens on this thread, in a fixed order.
    ///
    /// ```
    /// # use dyngrad::{Device, Graph};
    /// let graph = Graph::inference(&Device::cpu()?);
    /// let halvings = graph.map([3.0, 100.0, 0.5], |start| {
    ///     let (mut x, mut count) = (graph.scalar(start), 0);
    ///     while x.to_scalar()? > 1.0 {
    ///         (x, count) = (x / 2.0, count + 1);
    ///     }
    ///     Ok(count)
    /// })?;
    /// assert_eq!(halvings, [2, 7, 0]);
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    ///
    /// The first error or panic unwinds the other calls, and comes out here. Maps may nest. Inside one,
    /// [`checkpoint`](Self::checkpoint) and [`revert`](Self::revert) drop nothing, and
    /// [batch norm](crate::nn::BatchNorm) takes its statistics over all the examples. A call must not hold a lock or a
    /// `RefCell` that another needs while it reads. Linux allows about 30,000 calls to wait at once.
    #[track_caller]
    pub fn map<E, T>(
        &self,
        examples: impl IntoIterator<Item = E>,
        function: impl Fn(E) -> Result<T>,
    ) -> Result<Vec<T>> {
        let examples = Vec::from_iter(examples);
        let results = Vec::from_iter(examples.iter().map(|_| Cell::new(None)));
        let (function, running, spare) = (&function, &Running::default(), &RefCell::new(None));
        let calls = examples.into_iter().zip(&results).enumerate().map(|(index, (example, result))| {
            let stack = match spare.take().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok) {
                Ok(stack) => stack,
                Err(cause) => fail!(
                    Memory,
                    "map: there is no room for the stack of example {index} ({cause}); map fewer at once"
                ),
            };
            let body = move |yielder: &Yielder<(), ()>, ()| {
                running.0.set(Some(yielder.into()));
                function(example)
            };
            // SAFETY: `run_tasks` drops every task before it returns or unwinds, and all that one borrows outlives that.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
            Ok(Call { coroutine: Some(coroutine), result, spare })
        });
        let outcome = self.run_tasks(calls, running.clone());
        let effects = if self.has_effects() { self.forward() } else { Ok(()) };
        outcome.and(effects).map(|()| results.into_iter().filter_map(Cell::into_inner).collect())
    }
}
