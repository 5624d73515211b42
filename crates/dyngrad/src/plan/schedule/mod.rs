//! Orders nodes into batches, in time linear in their number.
//!
//! Signatures that feed one another in a cycle form a *recurrence*. Recurrences run whole, one after
//! another, so a signature outside any cycle gets a single batch: the input projections of a layer,
//! or the classifier over every node of a tree. Within a recurrence, cheap nodes run as soon as they
//! are ready, and a product is held back until all nodes at its depth are. Cheap nodes that it does not
//! read again wait for its end. Recurrences that do not depend on one another become the branches of a fork.

mod recurrences;

use std::collections::VecDeque;
use std::ops::Range;

use dyngrad_kernels::prefetch_near;
use recurrences::Recurrence;

use super::{Branch, Primitives};
use crate::tape::SignatureId;

/// The products that one recurrence holds back. Any more run as soon as they are ready.
const MOST_HELD: usize = 16;
const NONE: u32 = u32::MAX;
/// A task is asked for when so many come before it.
const AHEAD: usize = 8;

/// Scratch space. Here a *task* is a computed node, and a *class* a signature, each numbered from zero.
#[derive(Default)]
pub(crate) struct Scheduler {
    tasks: Vec<Task>,
    /// Those of each task, side by side.
    readers: Vec<u32>,
    /// In the order they run, and the products that each holds back.
    recurrences: Vec<Recurrence>,
    products: Vec<Vec<usize>>,
    classes: Vec<Class>,
    class_of: Vec<u32>,
}

struct Task {
    class: u32,
    /// Arguments that have not been computed.
    waiting: u32,
    readers: Range<u32>,
    /// For a held product, how many of its class lie on the longest path to it.
    depth: u32,
    /// The bits of the products that it depends on, or is.
    upstream: u32,
}

#[derive(Default)]
struct Class {
    signature: SignatureId,
    is_product: bool,
    is_recurrence: bool,
    /// Each of the first 32 products has one.
    bit: u32,
    /// The bits of the products that some of its tasks depend on, and that all do.
    after_some: u32,
    after_all: u32,
    recurrence: usize,
    /// The last classes that this one was found to read. Most nodes read no others.
    sources: [u32; 2],
    ready: Vec<u32>,
    /// Ready, but not read within the recurrence.
    postponed: Vec<u32>,
    held: Option<Depths>,
}

/// Tasks of one class and depth are independent, so ideally they make one batch.
#[derive(Default)]
struct Depths {
    total: Vec<u32>,
    not_ready: Vec<u32>,
    /// No task below this depth is left to run.
    floor: usize,
}

impl Scheduler {
    /// Takes tasks, each with its signature and the earlier tasks that it reads. Any other number there is ignored.
    pub(crate) fn prepare<'a>(
        &mut self,
        primitives: &Primitives,
        tasks: impl Iterator<Item = (SignatureId, &'a [u32])> + Clone,
    ) {
        self.class_of.resize(primitives.len(), NONE);
        let recurrences = self.find_recurrences(primitives, tasks);
        let mut products = vec![Vec::new(); recurrences.len()];
        for (recurrence, Recurrence { classes, .. }) in recurrences.iter().enumerate() {
            for &class in classes {
                self.classes[class].recurrence = recurrence;
                if self.classes[class].is_product
                    && classes.len() > 1
                    && products[recurrence].len() < MOST_HELD
                {
                    products[recurrence].push(class);
                    self.classes[class].held = Some(Depths::default());
                }
            }
        }
        self.measure_depths(&products);
        (self.recurrences, self.products) = (recurrences, products);
    }

    /// Calls `emit` with batches of those tasks, in an order that respects their arguments.
    pub(crate) fn schedule(&mut self, mut emit: impl FnMut(&[u32], Option<Branch>)) {
        let (recurrences, products) =
            (std::mem::take(&mut self.recurrences), std::mem::take(&mut self.products));
        for task in 0..self.tasks.len() as u32 {
            if self.tasks[task as usize].waiting == 0 {
                self.make_ready(task);
            }
        }
        let mut batch = Vec::new();
        for (&Recurrence { ref classes, branch }, products) in recurrences.iter().zip(&products) {
            let cheap = classes.iter().copied().filter(|&class| self.classes[class].held.is_none());
            let mut queue: VecDeque<usize> = cheap.collect();
            loop {
                if queue.is_empty() {
                    self.choose_products(products, &mut queue);
                }
                let Some(class) = queue.pop_front() else { break };
                if self.can_wait(class) {
                    let Class { ready, postponed, .. } = &mut self.classes[class];
                    postponed.append(ready);
                } else {
                    self.run(class, &mut queue, &mut batch);
                    emit(&batch, branch);
                }
            }
            for &class in classes {
                let Class { ready, postponed, .. } = &mut self.classes[class];
                if !postponed.is_empty() {
                    std::mem::swap(ready, postponed);
                    self.run(class, &mut queue, &mut batch);
                    emit(&batch, branch);
                }
            }
        }
        self.classes.drain(..).for_each(|class| self.class_of[class.signature as usize] = NONE);
    }

    /// Finds each held task's depth. A recurrence with one product has nothing to choose between.
    fn measure_depths(&mut self, products: &[Vec<usize>]) {
        let stride = products.iter().map(Vec::len).max().unwrap_or(0);
        if stride < 2 {
            return;
        }
        // For each task and each product of its recurrence, the most of that product on a path to it.
        let mut above = vec![0u32; self.tasks.len() * stride];
        for task in 0..self.tasks.len() {
            let Task { class, readers: Range { start, end }, .. } = self.tasks[task];
            let recurrence = self.classes[class as usize].recurrence;
            if products[recurrence].len() < 2 {
                continue;
            }
            let (mine, later) = above[task * stride..].split_at_mut(stride);
            if let Some(depths) = &mut self.classes[class as usize].held
                && let Some(place) =
                    products[recurrence].iter().position(|&product| product == class as usize)
            {
                self.tasks[task].depth = mine[place];
                depths.add(mine[place] as usize);
                mine[place] += 1;
            }
            for &reader in &self.readers[start as usize..end as usize] {
                if self.classes[self.tasks[reader as usize].class as usize].recurrence == recurrence {
                    let theirs = &mut later[(reader as usize - task - 1) * stride..];
                    theirs.iter_mut().zip(&*mine).for_each(|(theirs, &mine)| *theirs = mine.max(*theirs));
                }
            }
        }
    }

    #[inline(always)]
    fn make_ready(&mut self, task: u32) {
        let Task { class, depth, .. } = self.tasks[task as usize];
        let class = &mut self.classes[class as usize];
        class.ready.push(task);
        if let Some(count) = class.held.as_mut().and_then(|depths| depths.not_ready.get_mut(depth as usize)) {
            *count -= 1;
        }
    }

    /// Queues every product whose lowest depth is all ready, or else the one that is nearest to it.
    fn choose_products(&mut self, products: &[usize], queue: &mut VecDeque<usize>) {
        let mut nearest: Option<(f32, usize)> = None;
        for &product in products {
            let Class { ready, held: Some(depths), .. } = &mut self.classes[product] else { continue };
            if ready.is_empty() {
                continue;
            }
            let missing = depths.missing_at_floor();
            let share = missing as f32 / ready.len() as f32;
            if missing == 0 {
                queue.push_back(product);
            } else if nearest.is_none_or(|(least, _)| share < least) {
                nearest = Some((share, product));
            }
        }
        if queue.is_empty() {
            queue.extend(nearest.map(|(_, product)| product));
        }
    }

    /// Whether the recurrence of `class` can go on without its ready tasks.
    fn can_wait(&self, class: usize) -> bool {
        let Class { recurrence, ready, held, .. } = &self.classes[class];
        let is_read_within = |&task: &u32| {
            let Range { start, end } = self.tasks[task as usize].readers;
            let class_of = |&reader: &u32| &self.classes[self.tasks[reader as usize].class as usize];
            self.readers[start as usize..end as usize]
                .iter()
                .map(class_of)
                .any(|own| own.recurrence == *recurrence)
        };
        ready.is_empty() || (held.is_none() && !ready.iter().any(is_read_within))
    }

    /// Moves the ready tasks of `class` into `batch`, and queues the cheap classes that this wakes.
    fn run(&mut self, class: usize, queue: &mut VecDeque<usize>, batch: &mut Vec<u32>) {
        let recurrence = self.classes[class].recurrence;
        batch.clear();
        std::mem::swap(batch, &mut self.classes[class].ready);
        for (at, &task) in batch.iter().enumerate() {
            if let Some(&later) = batch.get(at + 2 * AHEAD) {
                prefetch_near(&raw const self.tasks[later as usize]);
            }
            if let Some(&later) = batch.get(at + AHEAD) {
                prefetch_near(
                    self.readers.as_ptr().wrapping_add(self.tasks[later as usize].readers.start as usize),
                );
            }
            let Task { depth, readers: Range { start, end }, .. } = self.tasks[task as usize];
            if let Some(count) =
                self.classes[class].held.as_mut().and_then(|depths| depths.total.get_mut(depth as usize))
            {
                *count -= 1;
            }
            for at in start..end {
                let reader = self.readers[at as usize];
                let task = &mut self.tasks[reader as usize];
                task.waiting -= 1;
                if task.waiting == 0 {
                    let (index, woken) = (task.class as usize, &self.classes[task.class as usize]);
                    if woken.ready.is_empty() && woken.held.is_none() && woken.recurrence == recurrence {
                        queue.push_back(index);
                    }
                    self.make_ready(reader);
                }
            }
        }
    }
}

impl Depths {
    fn add(&mut self, depth: usize) {
        if self.total.len() <= depth {
            self.total.resize(depth + 1, 0);
            self.not_ready.resize(depth + 1, 0);
        }
        self.total[depth] += 1;
        self.not_ready[depth] += 1;
    }

    /// How many tasks at the lowest unfinished depth are not ready.
    fn missing_at_floor(&mut self) -> u32 {
        while self.total.get(self.floor) == Some(&0) {
            self.floor += 1;
        }
        self.not_ready.get(self.floor).copied().unwrap_or(0)
    }
}
