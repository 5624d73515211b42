//! Your own: operations that users define.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::{Expr, Graph};
use crate::primitives::custom::custom;
use crate::tape::CustomOperation;

impl Graph {
    /// Records a call of your own operation. Calls batch together when they share the `Arc`.
    ///
    /// Python: `dg.Operation`.
    #[track_caller]
    pub fn apply<'g>(
        &'g self,
        operation: &Arc<dyn CustomOperation>,
        args: impl IntoIterator<Item = Expr<'g>>,
    ) -> Expr<'g> {
        let args: SmallVec<[_; 8]> = args.into_iter().collect();
        self.record(operation.name(), |recorder| {
            let args = recorder.resolve_all(&args)?;
            args.iter().try_for_each(|&arg| recorder.look_at_shape(arg))?;
            custom(recorder.tape(), operation, &args)
        })
    }
}
