//! Values that another library has taken to compute with. What it made of one may have come back as a constant, so a
//! gradient would silently lack that share.

use std::panic::Location;

use rustc_hash::FxHashSet;

use super::{Recorder, Workspace};
use crate::base::error::{Result, fail};
use crate::base::memory::check_growth;
use crate::base::source::CallSite;
use crate::rewrite::Variable;
use crate::tape::NodeId;

pub(super) struct Conversion {
    node: NodeId,
    /// No node before this one can have been made from it.
    pub next: NodeId,
    site: CallSite,
}

impl Recorder<'_, '_> {
    pub(crate) fn note_conversion(&mut self, node: NodeId, call: (&'static str, &'static Location<'static>)) {
        let next = self.workspace.tape.len();
        // A value that is read again and again must not fill the list.
        if self.workspace.conversions.last().is_none_or(|last| (last.node, last.next) != (node, next)) {
            let site = self.call_site(call);
            self.workspace.conversions.push(Conversion { node, next, site });
        }
    }

    pub(crate) fn check_conversions(&self, result: NodeId, variables: &[NodeId]) -> Result<()> {
        self.workspace.check_conversions(result, variables)
    }
}

impl Workspace {
    /// Fails if a value that depends on one of the `variables` was converted before `result` was made.
    pub(super) fn check_conversions(&self, result: NodeId, variables: &[NodeId]) -> Result<()> {
        let (tape, all) = (&self.tape, &self.conversions);
        let variables = variables.iter().map(|&node| Variable::of(tape, node));
        let first = variables.clone().map(Variable::first).fold(result, NodeId::min);
        let [start, end] = [first, result].map(|node| all.partition_point(|own| own.next <= node));
        if start == end {
            return Ok(());
        }
        let (variables, mut visited) = (FxHashSet::from_iter(variables), FxHashSet::default());
        for conversion in &all[start..end] {
            let mut unvisited = vec![conversion.node];
            while let Some(node) = unvisited.pop() {
                if node < first || tape[node].len() == 0 || tape[node].is_integer() || !visited.insert(node) {
                    continue;
                }
                if variables.contains(&Variable::of(tape, node)) {
                    fail!(
                        Usage,
                        "a value that depends on the variable left the graph at {}, and its gradient would be lost; \
                         use dyngrad's operations there, or numpy() or item() for just the value",
                        conversion.site.line()
                    );
                }
                check_growth(visited.len(), 4 * size_of::<NodeId>())?;
                unvisited.extend_from_slice(if tape.passes_gradient(node) { tape.args(node) } else { &[] });
            }
        }
        Ok(())
    }
}
