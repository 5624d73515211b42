use super::prelude::*;

functions! {
    /// An empty placeholder, which can only be deleted.
    fn dynetCreateParameter() -> newobj: NewContent<Dense> = None;

    /// Deletes the handle. The collection keeps the parameter.
    fn dynetDeleteParameter(param: Deleted<Dense>) = ();

    /// Sets the values and the gradient to zero.
    fn dynetFillParameterWithZeros(param: Mut<Dense>) = param.get().zero()?;

    /// A copy of the shape.
    fn dynetGetParameterDim(param: Const<Dense>) -> newobj: New<Dim> = param.get().dim();

    /// A live view of the values, with weight decay applied. It is borrowed for the life of the parameter.
    fn dynetGetParameterValues(param: Mut<Dense>) -> tensor: LentMut<Tensor> = param.lend(false)?;

    /// A live view of the gradient. It is borrowed for the life of the parameter.
    fn dynetGetParameterGradients(param: Mut<Dense>) -> tensor: LentMut<Tensor> = param.lend(true)?;

    /// If b is false, trainers only clear the gradient: they leave it out of clipping, and the values alone.
    fn dynetSetParameterUpdated(param: Mut<Dense>, b: bool) = param.get().set_updated(b);

    /// Whether trainers change the parameter.
    fn dynetIsParameterUpdated(param: Const<Dense>) -> retval: bool = param.get().is_updated();

    /// An empty placeholder, which can only be deleted.
    fn dynetCreateLookupParameter() -> newobj: NewContent<Lookup> = None;

    /// Deletes the handle. The collection keeps the table.
    fn dynetDeleteLookupParameter(param: Deleted<Lookup>) = ();

    /// Sets all values of one entry.
    fn dynetInitializeLookupParameter(param: Mut<Lookup>, index: u32, value[n]: Array<f32>) =
        param.get().set_entry(index, value)?;

    /// Sets the values to zero, and leaves the gradient alone.
    fn dynetFillLookupParameterWithZeros(param: Mut<Lookup>) = param.get().zero()?;

    /// A copy of the shape of one entry.
    fn dynetGetLookupParameterDim(param: Const<Lookup>) -> newobj: New<Dim> = param.get().entries().1;

    /// A live view of each entry, with weight decay applied. You own these handles.
    fn dynetGetLookupParameterValues(param: Mut<Lookup>) -> tensors[size]: NewList<Tensor> =
        List::new(param.get().entries().0 as usize, move |index| Tensor::Entry(param.get().clone(), index as u32));

    /// As dynetSetParameterUpdated.
    fn dynetSetLookupParameterUpdated(param: Mut<Lookup>, b: bool) = param.get().set_updated(b);

    /// Whether trainers change the table.
    fn dynetIsLookupParameterUpdated(param: Const<Lookup>) -> retval: bool = param.get().is_updated();

    /// An empty root collection, named "/".
    fn dynetCreateParameterCollection() -> newobj: New<Collection> = Collection::root()?;

    /// Deletes the handle. The parameters are freed when no handle, builder, trainer or graph needs them.
    fn dynetDeleteParameterCollection(pc: Deleted<Collection>) = ();

    /// The L2 norm of all gradients together, with those of sub-collections.
    fn dynetGetParameterCollectionGradientL2Norm(pc: Const<Collection>) -> retval: f32 = pc.inner.gradient_norm();

    /// A trainer of this collection ends each update by multiplying the values by 1 - lambda. Sub-collections
    /// that are added later start with it.
    fn dynetSetParameterCollectionWeightDecayLambda(pc: Mut<Collection>, lambda: f32) =
        pc.inner.set_weight_decay(lambda)?;

    /// The collection's weight decay.
    fn dynetGetParameterCollectionWeightDecayLambda(pc: Const<Collection>) -> retval: f32 = pc.inner.weight_decay();

    /// Adds a parameter. init, name and device may be NULL: the defaults are Glorot's initializer and a numbered
    /// name. A name may not contain a slash or an underscore.
    fn dynetAddParametersToParameterCollection(
        pc: Mut<Collection>, d: Const<Dim>, init: Nullable<Const<Initializer>>, name: Name,
        device: Nullable<Mut<Device>>
    ) -> newobj: New<Dense> = pc.parameter(pc.inner.add(name, d, init.as_deref())?);

    /// Adds a table of n entries of shape d, with the same defaults. An initializer sees the whole table, whose
    /// last axis runs through the entries.
    fn dynetAddLookupParametersToParameterCollection(
        pc: Mut<Collection>, n: u32, d: Const<Dim>, init: Nullable<Const<Initializer>>, name: Name,
        device: Nullable<Mut<Device>>
    ) -> newobj: New<Lookup> = pc.parameter(pc.inner.add_table(name, n, d, init.as_deref())?);

    /// Adds an empty sub-collection, whose parameters belong to pc too. name may be NULL.
    fn dynetAddSubcollectionToParameterCollection(pc: Mut<Collection>, name: Name) -> newobj: New<Collection> =
        pc.with(pc.inner.add_collection(name)?);

    /// The number of elements in all parameters and tables, with those of sub-collections.
    fn dynetGetParameterCollectionParameterCount(pc: Const<Collection>) -> retval: usize = pc.inner.scalar_count();
}
