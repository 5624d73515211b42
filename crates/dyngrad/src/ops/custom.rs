//! Your own: operations that users define.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::error::fail;
use crate::graph::{CustomOperation, Expr, Graph};
use crate::primitives::custom::custom;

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
            let tape = recorder.tape();
            let shape = match operation.shape(&Vec::from_iter(args.iter().map(|&arg| tape.shape(arg)))) {
                Ok(shape) => shape,
                Err(cause) => fail!(Shape, "{cause}"),
            };
            custom(tape, &(Arc::new(Arc::clone(operation)) as _), &args, &shape)
        })
    }
}
