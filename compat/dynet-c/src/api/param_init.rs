use dynet_compat::Initializer::*;

use super::prelude::*;

functions! {
    /// Deletes an initializer. Parameters do not keep theirs.
    fn dynetDeleteParameterInit(init: Deleted<Initializer>) = ();

    /// Normal draws with mean m and variance v.
    fn dynetCreateParameterInitNormal(m: f32, v: f32) -> newobj: New<Initializer> =
        Normal { mean: m, variance: v }.checked()?.into();

    /// Uniform draws between l and r, which must differ.
    fn dynetCreateParameterInitUniform(l: f32, r: f32) -> newobj: New<Initializer> = Uniform(l, r).checked()?.into();

    /// c everywhere.
    fn dynetCreateParameterInitConst(c: f32) -> newobj: New<Initializer> = Constant(c).into();

    /// The identity, for a square matrix.
    fn dynetCreateParameterInitIdentity() -> newobj: New<Initializer> = Identity.into();

    /// Uniform draws within gain * sqrt(3 * axes / sum of extents) of zero. is_lookup leaves the last axis out.
    /// Four axes count as a filter {h,w,in,out}, with the bound gain * sqrt(6 / (h w (in + out))).
    fn dynetCreateParameterInitGlorot(is_lookup: bool, gain: f32) -> newobj: New<Initializer> =
        Glorot { is_lookup, gain }.checked()?.into();

    /// gain times a random orthogonal matrix, for a square matrix.
    fn dynetCreateParameterInitSaxe(gain: f32) -> newobj: New<Initializer> = Saxe(gain).checked()?.into();

    /// The numbers in a text file, separated by white space. It is read on use, and needs one for each element.
    fn dynetCreateParameterInitFromFile(f: FileName) -> newobj: New<Initializer> = File(f.into()).into();

    /// These numbers: one for each element.
    fn dynetCreateParameterInitFromVector(v[n]: Array<f32>) -> newobj: New<Initializer> = Values(v.into()).into();
}
