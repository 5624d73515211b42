//! Sorts tasks into classes, and classes into recurrences.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Class, NONE, Scheduler, Task};
use crate::plan::{Branch, Primitives};
use crate::tape::SignatureId;

/// Classes that feed one another, or a single one.
pub(super) struct Recurrence {
    pub classes: SmallVec<[usize; 2]>,
    pub branch: Option<Branch>,
}

/// Which classes read which.
#[derive(Default)]
struct Reads {
    graph: DiGraph<(), ()>,
    known: FxHashSet<[u32; 2]>,
}

impl Reads {
    #[inline(always)]
    fn add(&mut self, classes: &mut [Class], source: u32, reader: u32) {
        let recent = &mut classes[reader as usize].sources;
        if !recent.contains(&source) {
            *recent = [source, recent[0]];
            if self.known.insert([source, reader]) {
                self.graph.add_edge(source.into(), reader.into(), ());
            }
        }
    }

    /// The strongly connected components, each after those that it reads.
    fn components(&self) -> Vec<Recurrence> {
        let recurrence = |classes: Vec<NodeIndex>| Recurrence {
            classes: classes.into_iter().map(NodeIndex::index).collect(),
            branch: None,
        };
        kosaraju_scc(&self.graph).into_iter().rev().map(recurrence).collect()
    }

    fn is_cycle(&self, all: &[Class], Recurrence { classes, .. }: &Recurrence) -> bool {
        classes.len() > 1 || all[classes[0]].is_recurrence || self.known.contains(&[classes[0] as u32; 2])
    }
}

impl Scheduler {
    /// Lists the tasks and their readers, and gives the recurrences in the order they run.
    pub(super) fn find_recurrences<'a>(
        &mut self,
        primitives: &Primitives,
        tasks: impl Iterator<Item = (SignatureId, &'a [u32])> + Clone,
    ) -> Vec<Recurrence> {
        let mut reads = self.link(primitives, tasks.clone());
        self.list_readers(tasks.map(|(_, sources)| sources));
        let mut recurrences = reads.components();
        if let Some(bits) = self.telling_bits(&recurrences) {
            reads = self.split(&bits);
            recurrences = reads.components();
        }
        with_forks(&reads, &self.classes, recurrences)
    }

    /// Lists the tasks, and counts their readers.
    fn link<'a>(
        &mut self,
        primitives: &Primitives,
        tasks: impl Iterator<Item = (SignatureId, &'a [u32])>,
    ) -> Reads {
        self.tasks.clear();
        let (mut reads, mut next_bit) = (Reads::default(), 1);
        for (signature, sources) in tasks {
            if self.class_of[signature as usize] == NONE {
                self.class_of[signature as usize] = reads.graph.add_node(()).index() as u32;
                let (is_product, is_recurrence) =
                    (primitives.is_product(signature), primitives.get(signature).is_recurrence());
                let bit = if is_product { next_bit } else { 0 };
                next_bit <<= u32::from(is_product);
                let (after_all, sources) = (u32::MAX, [NONE; 2]);
                self.classes.push(Class {
                    signature,
                    is_product,
                    is_recurrence,
                    bit,
                    after_all,
                    sources,
                    ..Class::default()
                });
            }
            let class = self.class_of[signature as usize];
            let (mut waiting, mut upstream) = (0, 0);
            for &source in sources {
                let Some(source) = self.tasks.get_mut(source as usize) else { continue };
                source.readers.end += 1;
                (waiting, upstream) = (waiting + 1, upstream | source.upstream);
                reads.add(&mut self.classes, source.class, class);
            }
            let own = &mut self.classes[class as usize];
            (own.after_some, own.after_all) = (own.after_some | upstream, own.after_all & upstream);
            self.tasks.push(Task { class, waiting, readers: 0..0, depth: 0, upstream: upstream | own.bit });
        }
        reads
    }

    /// Each task's range grows downwards from its end, so the last reader comes first.
    fn list_readers<'a>(&mut self, tasks: impl Iterator<Item = &'a [u32]>) {
        let mut end = 0;
        for task in &mut self.tasks {
            end += task.readers.end;
            task.readers = end..end;
        }
        self.readers.resize(end as usize, 0);
        for (task, sources) in (0..).zip(tasks) {
            for &source in sources {
                if let Some(source) = self.tasks.get_mut(source as usize) {
                    source.readers.start -= 1;
                    self.readers[source.readers.start as usize] = task;
                }
            }
        }
    }

    /// Layers look like one recurrence if a cheap signature serves them all, as a concatenation after each does. The products
    /// of their inputs tell them apart. Gives the bits to divide each class by, if any should be.
    fn telling_bits(&self, recurrences: &[Recurrence]) -> Option<Vec<u32>> {
        let is_recurrent = |class: &&Class| class.after_some & class.bit != 0;
        let recurrent = self.classes.iter().filter(is_recurrent).fold(0, |bits, class| bits | class.bit);
        let mut bits = None;
        for Recurrence { classes, .. } in recurrences.iter().filter(|own| own.classes.len() > 2) {
            let members = || classes.iter().map(|&class| &self.classes[class]);
            let varying = |class: &Class| class.after_some ^ class.after_all;
            let (some, all) = members()
                .filter(is_recurrent)
                .fold((0, u32::MAX), |(some, all), class| (some | class.after_all, all & class.after_all));
            let scans = members().filter(|class| class.is_recurrence).fold(0, |bits, class| bits | class.bit);
            // No product may be divided.
            let products = members().filter(|class| class.is_product);
            let telling =
                products.fold((some & !all | scans) & !recurrent, |bits, class| bits & !varying(class));
            for &class in classes.iter().filter(|&&class| varying(&self.classes[class]) & telling != 0) {
                bits.get_or_insert_with(|| vec![0; self.classes.len()])[class] = telling;
            }
        }
        bits
    }

    /// Divides each class by which of its `bits` are upstream of a task.
    fn split(&mut self, bits: &[u32]) -> Reads {
        let (mut parts, mut is_used) = (FxHashMap::default(), vec![false; bits.len()]);
        for task in self.tasks.iter_mut().filter(|task| bits[task.class as usize] != 0) {
            let whole = task.class as usize;
            task.class = *parts.entry((whole, task.upstream & bits[whole])).or_insert_with(|| {
                if !std::mem::replace(&mut is_used[whole], true) {
                    return whole as u32;
                }
                self.classes.push(Class { signature: self.classes[whole].signature, ..Class::default() });
                self.classes.len() as u32 - 1
            });
        }
        let mut reads = Reads::default();
        for class in &mut self.classes {
            class.sources = [NONE; 2];
            reads.graph.add_node(());
        }
        for Task { class, readers, .. } in &self.tasks {
            for &reader in &self.readers[readers.start as usize..readers.end as usize] {
                reads.add(&mut self.classes, *class, self.tasks[reader as usize].class);
            }
        }
        reads
    }
}

/// Cycles with equally many others on the longest path to them are independent, and so can be the branches of a fork.
fn with_forks(reads: &Reads, all: &[Class], recurrences: Vec<Recurrence>) -> Vec<Recurrence> {
    if recurrences.iter().filter(|own| reads.is_cycle(all, own)).count() < 2 {
        return recurrences;
    }
    let (mut below, mut counts) = (vec![0; reads.graph.node_count()], Vec::<u32>::new());
    let mut staged = Vec::from_iter(recurrences.into_iter().map(|recurrence| {
        let (classes, is_cycle) = (&recurrence.classes, reads.is_cycle(all, &recurrence));
        let stage = classes.iter().map(|&class| below[class]).max().unwrap_or(0) + usize::from(is_cycle);
        for reader in classes.iter().flat_map(|&class| reads.graph.neighbors(NodeIndex::new(class))) {
            below[reader.index()] = stage.max(below[reader.index()]);
        }
        counts.resize(counts.len().max(stage + 1), 0);
        counts[stage] += u32::from(is_cycle);
        ((stage, !is_cycle), recurrence)
    }));
    if counts.iter().any(|&count| count > 1) {
        staged.sort_by_key(|&(place, _)| place);
    }
    let placed = |(number, ((stage, is_plain), recurrence)): (u32, ((usize, bool), _))| Recurrence {
        branch: (!is_plain && counts[stage] > 1).then_some(Branch { fork: stage as u32, number }),
        ..recurrence
    };
    (0..).zip(staged).map(placed).collect()
}
