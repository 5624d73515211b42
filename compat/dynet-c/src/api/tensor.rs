use super::prelude::*;

functions! {
    /// Deletes a handle from dynetGetLookupParameterValues. All other tensors are borrowed.
    fn dynetDeleteTensor(tensor: Deleted<Tensor>) = ();

    /// A copy of the shape.
    fn dynetGetTensorDim(tensor: Const<Tensor>) -> newobj: New<Dim> = tensor.dim();

    /// The only element, in the only member.
    fn dynetEvaluateTensorAsScalar(tensor: Const<Tensor>) -> retval: f32 = tensor.read()?.to_scalar()?;

    /// All elements.
    fn dynetEvaluateTensorAsArray(tensor: Const<Tensor>) -> retval[size]: Floats = tensor.read()?;

    /// A line of text for each row. Further axes and members give further matrices, after an empty line.
    fn dynetRepresentTensorAsString(tensor: Const<Tensor>) -> retval[size]: Chars = tensor.read()?.to_string();
}
