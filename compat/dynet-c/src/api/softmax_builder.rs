use dynet_compat::{Value, ops};

use super::prelude::*;
use crate::handles::objects;

objects! {
    SoftmaxBuilder => SoftmaxBuilder,
}

type SoftmaxBuilder = Arc<Mutex<Softmax>>;

struct Softmax {
    builder: InModel<compat::SoftmaxBuilder>,
    collection: BorrowedHandle<Collection>,
}

fn shared(builder: InModel<compat::SoftmaxBuilder>) -> SoftmaxBuilder {
    Arc::new(Softmax { builder, collection: BorrowedHandle::NONE }.into())
}

/// Adds the node that `finish` makes of the logits for `rep`.
fn from_logits(
    softmax: &SoftmaxBuilder,
    rep: &Expr,
    finish: impl FnOnce(Value<'_>) -> Result<Value<'_>>,
) -> Result<Expr> {
    let builder = &softmax.lock().builder.inner;
    rep.graph.add(|graph| {
        graph.record("softmax_builder", || finish(builder.logits(graph, graph.operand(rep.expression)?)?))
    })
}

functions! {
    /// Deletes a builder. The collection keeps its parameters.
    fn dynetDeleteSoftmaxBuilder(builder: Deleted<SoftmaxBuilder>) = ();

    /// Binds the builder to a new or cleared graph. Unless update is true, its parameters get no gradient there.
    fn dynetResetSoftmaxBuilderGraph(builder: Mut<SoftmaxBuilder>, cg: Mut<Graph>, update: bool) = {
        let builder = &mut builder.lock().builder.inner;
        cg.with(|graph| builder.reset(graph, update))?
    };

    /// Minus the log probability of a class, for a rep with one member.
    fn dynetApplySoftmaxBuilderNegLogSoftmaxOne(builder: Mut<SoftmaxBuilder>, rep: Const<Expr>, classidx: u32)
        -> newobj: New<Expr> = from_logits(&builder, &rep, |logits| ops::pick_neg_log_softmax(logits, &[classidx]))?;

    /// The same with a class for each member.
    fn dynetApplySoftmaxBuilderNegLogSoftmax(builder: Mut<SoftmaxBuilder>, rep: Const<Expr>, classidxs[n]: Array<u32>)
        -> newobj: New<Expr> = from_logits(&builder, &rep, |logits| ops::pick_neg_log_softmax(logits, classidxs))?;

    /// Evaluates the graph, and draws a class for a rep with one member.
    fn dynetSampleFromSoftmaxBuilder(builder: Mut<SoftmaxBuilder>, rep: Const<Expr>) -> retval: u32 = {
        let builder = &builder.lock().builder.inner;
        rep.graph.with(|graph| builder.sample(graph, rep.expression))?
    };

    /// The log probability of every class.
    fn dynetGetSoftmaxBuilderFullLogDistribution(builder: Mut<SoftmaxBuilder>, rep: Const<Expr>) -> newobj: New<Expr> =
        from_logits(&builder, &rep, |logits| ops::along(logits, 0, dyngrad::Expr::log_softmax_axis))?;

    /// The logit of every class.
    fn dynetGetSoftmaxBuilderFullLogits(builder: Mut<SoftmaxBuilder>, rep: Const<Expr>) -> newobj: New<Expr> =
        from_logits(&builder, &rep, |logits| Ok(logits))?;

    /// The builder's own collection, or the root that owns p_w. It is borrowed for the life of the builder.
    fn dynetGetSoftmaxBuilderParameterCollection(builder: Mut<SoftmaxBuilder>) -> newobj: LentMut<Collection> = {
        let Softmax { builder, collection } = &mut *builder.lock();
        collection.lend(builder.with(builder.inner.collection().clone()))?
    };

    /// Adds W, and b if bias is true, to a new sub-collection of pc.
    fn dynetCreateStandardSoftmaxBuilder(rep_dim: u32, num_classes: u32, pc: Mut<Collection>, bias: bool)
        -> newobj: New<SoftmaxBuilder> =
        shared(pc.with(compat::SoftmaxBuilder::new(&pc.inner, rep_dim, num_classes, bias)?));

    /// A builder that shares the given W and b. p_b may be NULL.
    fn dynetCreateStandardSoftmaxBuilderFromParameters(p_w: Mut<Dense>, p_b: Nullable<Mut<Dense>>)
        -> newobj: New<SoftmaxBuilder> =
        shared(p_w.with(compat::SoftmaxBuilder::from_parameters(p_w.get().clone(), p_b.map(|b| b.get().clone()))?));
}
