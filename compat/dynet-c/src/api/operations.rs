use dynet_compat::ops::{self, Axes};
use dyngrad::Expr as Native;

use super::prelude::*;

type G = Mut<Graph>;
type X = Const<Expr>;
type D = Const<Dim>;
type Where = Nullable<Mut<Device>>;
type Indices = Array<u32>;

operations! {
    /// One number, of shape {1}.
    fn dynetApplyInputScalar(g: G, s: f32, device: Where) = ops::input(g, Dim::SCALAR, &[s])?;
    /// Data: a number for each element of each member.
    fn dynetApplyInput(g: G, d: D, data[n]: Array<f32>, device: Where) = ops::input(g, d, data)?;
    /// Data at the listed offsets into all members, and defdata elsewhere.
    fn dynetApplyInputSparse(g: G, d: D, ids[n_ids]: Indices, data[n_data]: Array<f32>, defdata: f32, device: Where) =
        ops::sparse_input(g, d, ids, data, defdata)?;
    /// A member for each id: d zeros with a 1 at that id.
    fn dynetApplyOneHot(g: G, d: u32, ids[n]: Indices, device: Where) = ops::one_hot(g, d, ids)?;
    /// A parameter, with the values that it has when the node is evaluated.
    fn dynetApplyParameter(g: G, p: Mut<Dense>) = ops::parameter(g, p, true);
    /// A whole table, whose last axis runs through the entries.
    fn dynetApplyLookupParameter(g: G, lp: Mut<Lookup>) = ops::parameter(g, lp, true);
    /// A parameter that gets no gradient from this node.
    fn dynetApplyConstParameter(g: G, p: Const<Dense>) = ops::parameter(g, p, false);
    /// A whole table that gets no gradient from this node.
    fn dynetApplyConstLookupParameter(g: G, p: Const<Lookup>) = ops::parameter(g, p, false);
    /// One entry of a table.
    fn dynetApplyLookupOne(g: G, p: Mut<Lookup>, index: u32) = ops::lookup(g, p, &[index], true)?;
    /// Entries of a table, as a batch.
    fn dynetApplyLookup(g: G, p: Mut<Lookup>, indices[n]: Indices) = ops::lookup(g, p, indices, true)?;
    /// One entry, which gets no gradient from this node.
    fn dynetApplyConstLookupOne(g: G, p: Const<Lookup>, index: u32) = ops::lookup(g, p, &[index], false)?;
    /// Entries as a batch, which get no gradient from this node.
    fn dynetApplyConstLookup(g: G, p: Const<Lookup>, indices[n]: Indices) = ops::lookup(g, p, indices, false)?;
    /// 0 everywhere.
    fn dynetApplyZeros(g: G, d: D) = ops::constant(g, d, 0.0);
    /// 1 everywhere.
    fn dynetApplyOnes(g: G, d: D) = ops::constant(g, d, 1.0);
    /// val everywhere.
    fn dynetApplyConstant(g: G, d: D, val: f32) = ops::constant(g, d, val);
    /// Normal draws.
    fn dynetApplyRandomNormal(g: G, d: D, mean: f32, stddev: f32) = ops::random_normal(g, d, mean, stddev);
    /// scale with probability p, and otherwise 0.
    fn dynetApplyRandomBernoulli(g: G, d: D, p: f32, scale: f32) = ops::random_bernoulli(g, d, p, scale);
    /// Uniform draws between left and right.
    fn dynetApplyRandomUniform(g: G, d: D, left: f32, right: f32) = ops::random_uniform(g, d, left, right);
    /// mu - beta ln(-ln u), for uniform draws u.
    fn dynetApplyRandomGumbel(g: G, d: D, mu: f32, beta: f32) = ops::random_gumbel(g, d, mu, beta);

    /// -x.
    fn dynetApplyNegative(x: X) = x.map(|x| -x);
    /// x + y. Axes are paired from axis 0, and one of extent 1 is repeated to fit the other.
    fn dynetApplyAdd(x: X, y: X) = ops::add(x, y)?;
    /// x + y.
    fn dynetApplyAddConst(x: X, y: f32) = x.map(|x| x + y);
    /// x + y.
    fn dynetApplyAddExpr(x: f32, y: X) = y.map(|y| x + y);
    /// x - y, broadcasting as dynetApplyAdd does.
    fn dynetApplySubtract(x: X, y: X) = ops::subtract(x, y)?;
    /// x - y.
    fn dynetApplySubtractConst(x: X, y: f32) = x.map(|x| x - y);
    /// x - y.
    fn dynetApplySubtractExpr(x: f32, y: X) = y.map(|y| x - y);
    /// The matrix product: {m,k} times {k} is {m}, and times {k,n} is {m,n}.
    fn dynetApplyMultiply(x: X, y: X) = ops::multiply(x, y)?;
    /// x times y.
    fn dynetApplyMultiplyConst(x: X, y: f32) = x.map(|x| x * y);
    /// x times y.
    fn dynetApplyMultiplyExpr(x: f32, y: X) = y.map(|y| x * y);
    /// The same as dynetApplyCdiv.
    fn dynetApplyDivide(x: X, y: X) = ops::cdiv(x, y)?;
    /// x divided by y.
    fn dynetApplyDivideConst(x: X, y: f32) = x.map(|x| x / y);
    /// b + W1 x1 + W2 x2 + ..., from the list b, W1, x1, W2, x2, ... A vector b is added to every column.
    fn dynetApplyAffineTransform(xs[n]: Exprs) = ops::affine_transform(&xs)?;
    /// The sum of a list, element by element.
    fn dynetApplySum(xs[n]: Exprs) = ops::sum(&xs)?;
    /// The sum of all elements.
    fn dynetApplySumElems(x: X) = ops::sum_over(x, Axes::ELEMENTS)?;
    /// The mean of x^r over all elements.
    fn dynetApplyMomentElems(x: X, r: u32) = ops::moment(x, Axes::ELEMENTS, r)?;
    /// The mean of all elements.
    fn dynetApplyMeanElems(x: X) = ops::moment(x, Axes::ELEMENTS, 1)?;
    /// The population's standard deviation of all elements.
    fn dynetApplyStdElems(x: X) = ops::deviation(x, Axes::ELEMENTS)?;
    /// The sum of the members.
    fn dynetApplySumBatches(x: X) = ops::sum_over(x, Axes::BATCH)?;
    /// The mean of x^r over the members.
    fn dynetApplyMomentBatches(x: X, r: u32) = ops::moment(x, Axes::BATCH, r)?;
    /// The mean of the members.
    fn dynetApplyMeanBatches(x: X) = ops::moment(x, Axes::BATCH, 1)?;
    /// The population's standard deviation over the members.
    fn dynetApplyStdBatches(x: X) = ops::deviation(x, Axes::BATCH)?;
    /// The sums over the listed axes, which are removed, and over the batch too if b is true.
    fn dynetApplySumDim(x: X, dims[n_dims]: Indices, b: bool) = ops::sum_over(x, Axes::of(x, dims, b, 0)?)?;
    /// The running sums along axis d.
    fn dynetApplyCumsum(x: X, d: u32) = ops::cumsum(x, d)?;
    /// The means of x^r, over axes as in dynetApplySumDim. They divide by n, or by the count if n is 0.
    fn dynetApplyMomentDim(x: X, dims[n_dims]: Indices, r: u32, b: bool, n: u32) =
        ops::moment(x, Axes::of(x, dims, b, n)?, r)?;
    /// The means, over axes and with a divisor as in dynetApplyMomentDim.
    fn dynetApplyMeanDim(x: X, dims[n_dims]: Indices, b: bool, n: u32) = ops::moment(x, Axes::of(x, dims, b, n)?, 1)?;
    /// The population's standard deviations, over axes and with a divisor as in dynetApplyMomentDim.
    fn dynetApplyStdDim(x: X, dims[n_dims]: Indices, b: bool, n: u32) = ops::deviation(x, Axes::of(x, dims, b, n)?)?;
    /// The mean of a list, element by element.
    fn dynetApplyAverage(xs[n]: Exprs) = ops::average(&xs)?;

    /// The square root.
    fn dynetApplySqrt(x: X) = x.map(Native::sqrt);
    /// The absolute value.
    fn dynetApplyAbs(x: X) = x.map(Native::abs);
    /// The error function.
    fn dynetApplyErf(x: X) = x.map(Native::erf);
    /// The inverse sine.
    fn dynetApplyAsin(x: X) = x.map(Native::asin);
    /// The inverse cosine.
    fn dynetApplyAcos(x: X) = x.map(Native::acos);
    /// The inverse tangent.
    fn dynetApplyAtan(x: X) = x.map(Native::atan);
    /// The sine.
    fn dynetApplySin(x: X) = x.map(Native::sin);
    /// The cosine.
    fn dynetApplyCos(x: X) = x.map(Native::cos);
    /// The tangent.
    fn dynetApplyTan(x: X) = x.map(Native::tan);
    /// The hyperbolic sine.
    fn dynetApplySinh(x: X) = x.map(Native::sinh);
    /// The hyperbolic cosine.
    fn dynetApplyCosh(x: X) = x.map(Native::cosh);
    /// The hyperbolic tangent.
    fn dynetApplyTanh(x: X) = x.map(Native::tanh);
    /// The inverse hyperbolic sine.
    fn dynetApplyAsinh(x: X) = x.map(Native::asinh);
    /// The inverse hyperbolic cosine.
    fn dynetApplyAcosh(x: X) = x.map(Native::acosh);
    /// The inverse hyperbolic tangent.
    fn dynetApplyAtanh(x: X) = x.map(Native::atanh);
    /// e^x.
    fn dynetApplyExp(x: X) = x.map(Native::exp);
    /// x^2.
    fn dynetApplySquare(x: X) = x.map(Native::square);
    /// x^3.
    fn dynetApplyCube(x: X) = x.map(|x| x.square() * x);
    /// ln sigmoid(x), without underflow.
    fn dynetApplyLogSigmoid(x: X) = x.map(Native::log_sigmoid);
    /// ln |gamma(x)|.
    fn dynetApplyLgamma(x: X) = x.map(Native::ln_gamma);
    /// The natural logarithm.
    fn dynetApplyLog(x: X) = x.map(Native::ln);
    /// The sigmoid: 1 over 1 + e^-x.
    fn dynetApplyLogistic(x: X) = x.map(Native::sigmoid);
    /// max(x, 0).
    fn dynetApplyRectify(x: X) = x.map(Native::relu);
    /// x where it is positive, and alpha (e^x - 1) elsewhere.
    fn dynetApplyElu(x: X, alpha: f32) = x.map(|x| ops::elu(x, alpha));
    /// 1.0507 elu(x, 1.6733).
    fn dynetApplySelu(x: X) = x.map(ops::selu);
    /// x sigmoid(beta x).
    fn dynetApplySilu(x: X, beta: f32) = x.map(|x| x * (x * beta).sigmoid());
    /// x over 1 + |x|.
    fn dynetApplySoftsign(x: X) = x.map(Native::softsign);
    /// x^y, where y is one element.
    fn dynetApplyPow(x: X, y: X) = ops::pow(x, y)?;
    /// The smaller of each pair of elements. Shapes and batches must be equal. On a tie, y gets the gradient.
    fn dynetApplyBmin(x: X, y: X) = ops::bmin(x, y)?;
    /// The larger of each pair of elements. Shapes and batches must be equal. On a tie, y gets the gradient.
    fn dynetApplyBmax(x: X, y: X) = ops::bmax(x, y)?;
    /// The maximum of a list, element by element.
    fn dynetApplyMax(xs[n]: Exprs) = ops::max(&xs)?;
    /// The sum of the products of all pairs of elements.
    fn dynetApplyDotProduct(x: X, y: X) = ops::dot_product(x, y)?;
    /// The circular convolution of two vectors: element i sums u[j] v[(i - j) mod n].
    fn dynetApplyCircConv(u: X, v: X) = ops::circular(u, v, Native::circular_convolution)?;
    /// The circular correlation of two vectors: element i sums u[j] v[(i + j) mod n].
    fn dynetApplyCircCorr(u: X, v: X) = ops::circular(u, v, Native::circular_correlation)?;
    /// The product of each pair of elements, broadcasting as dynetApplyAdd does.
    fn dynetApplyCmult(x: X, y: X) = ops::cmult(x, y)?;
    /// The quotient of each pair of elements. Only y broadcasts.
    fn dynetApplyCdiv(x: X, y: X) = ops::cdiv(x, y)?;
    /// Adds a vector to each column.
    fn dynetApplyColwiseAdd(x: X, bias: X) = ops::colwise_add(x, bias)?;
    /// The nearest whole number, with halves away from zero. It passes no gradient.
    fn dynetApplyRoundWithZeroGradientMode(x: X) = x.map(ops::round);
    /// The same, which passes the gradient unchanged.
    fn dynetApplyRoundWithStraightThroughGradientMode(x: X) = x.map(|x| ops::round(x).with_gradient_of(x));
    /// The whole number at or above x. It passes no gradient.
    fn dynetApplyCeilWithZeroGradientMode(x: X) = x.map(Native::ceil);
    /// The same, which passes the gradient unchanged.
    fn dynetApplyCeilWithStraightThroughGradientMode(x: X) = x.map(|x| x.ceil().with_gradient_of(x));
    /// The whole number at or below x. It passes no gradient.
    fn dynetApplyFloorWithZeroGradientMode(x: X) = x.map(Native::floor);
    /// The same, which passes the gradient unchanged.
    fn dynetApplyFloorWithStraightThroughGradientMode(x: X) = x.map(|x| x.floor().with_gradient_of(x));

    /// The softmax along axis d.
    fn dynetApplySoftmax(x: X, d: u32) = ops::along(x, d, Native::softmax_axis)?;
    /// The log softmax along axis 0.
    fn dynetApplyLogSoftmax(x: X) = ops::along(x, 0, Native::log_softmax_axis)?;
    /// The log softmax among the listed entries of a vector. The others get minus infinity.
    fn dynetApplyRestrictedLogSoftmax(x: X, restriction[n]: Indices) = ops::restricted_log_softmax(x, restriction)?;
    /// ln of the sum of e^x along axis d, which is removed.
    fn dynetApplyLogsumexpDim(x: X, d: u32) = ops::reduce(x, d, Native::logsumexp_axis)?;
    /// ln of the sum of e^x over a list, element by element.
    fn dynetApplyLogsumexp(xs[n]: Exprs) = ops::logsumexp(&xs)?;
    /// Minus the log softmax at entry v, for a vector with one member.
    fn dynetApplyPickneglogsoftmaxOne(x: X, v: u32) = ops::pick_neg_log_softmax(x, &[v])?;
    /// The same with an entry for each member.
    fn dynetApplyPickneglogsoftmax(x: X, v[n]: Indices) = ops::pick_neg_log_softmax(x, v)?;
    /// The sum of max(0, m - x[index] + x[i]) over the other entries i, for a vector with one member.
    fn dynetApplyHingeOne(x: X, index: u32, m: f32) = ops::hinge(x, &[index], m)?;
    /// The same with an index for each member.
    fn dynetApplyHinge(x: X, indices[n]: Indices, m: f32) = ops::hinge(x, indices, m)?;
    /// The hinge loss along axis d of a matrix, with an index for each entry of the other axis.
    fn dynetApplyHingeDimOne(x: X, indices[n]: Indices, d: u32, m: f32) = ops::hinge_dim_one(x, indices, d, m)?;
    /// The same with such indices for each member, one member after another.
    fn dynetApplyHingeDim(x: X, indices[n]: Indices, d: u32, m: f32) = ops::hinge_dim(x, indices, d, m)?;
    /// The distribution that is nearest to a vector.
    fn dynetApplySparsemax(x: X) = ops::of_vector(x, Native::sparsemax)?;
    /// The sparsemax loss against a uniform distribution over the listed entries.
    fn dynetApplySparsemaxLoss(x: X, target_support[n]: Indices) = ops::sparsemax_loss(x, target_support)?;
    /// The distribution nearest to the softmax of x that stays within the upper bounds y.
    fn dynetApplyConstrainedSoftmax(x: X, y: X) = ops::constrained_softmax(x, y)?;
    /// The sum of the squares of all elements.
    fn dynetApplySquaredNorm(x: X) = ops::squared_norm(x)?;
    /// The root of that sum.
    fn dynetApplyL2Norm(x: X) = ops::l2_norm(x)?;
    /// The sum of (x - y)^2.
    fn dynetApplySquaredDistance(x: X, y: X) = ops::summed(x, y, |x, y| (x - y).square())?;
    /// The sum of |x - y|.
    fn dynetApplyL1Distance(x: X, y: X) = ops::summed(x, y, |x, y| (x - y).abs())?;
    /// With d = |x - y|, the sum of 0.5 d^2 up to c, and of c (d - 0.5 c) beyond.
    fn dynetApplyHuberDistance(x: X, y: X, c: f32) = ops::summed(x, y, |x, y| x.huber_loss(y, c))?;
    /// The sum of -y ln x - (1 - y) ln(1 - x), for probabilities x and targets y.
    fn dynetApplyBinaryLogLoss(x: X, y: X) = ops::summed(x, y, Native::binary_cross_entropy)?;
    /// max(0, m - x + y) for each pair of elements.
    fn dynetApplyPairwiseRankLoss(x: X, y: X, m: f32) = ops::pairwise_rank_loss(x, y, m)?;
    /// The negative log-likelihood of the count y under a Poisson rate of e^x, where x is one element.
    fn dynetApplyPoissonLoss(x: X, y: u32) = ops::poisson_loss(x, y)?;

    /// x, which passes no gradient.
    fn dynetApplyNobackprop(x: X) = x.map(Native::stop_gradient);
    /// x, which passes the gradient with its sign changed.
    fn dynetApplyFlipGradient(x: X) = x.map(|x| x.scale_gradient(-1.0));
    /// x, which passes the gradient times lambd.
    fn dynetApplyScaleGradient(x: X, lambd: f32) = x.map(|x| x.scale_gradient(lambd));
    /// 1 at a vector's first largest entry, and 0 elsewhere. It passes no gradient.
    fn dynetApplyArgmaxWithZeroGradientMode(x: X) = ops::of_vector(x, Native::hardmax)?;
    /// The same, which passes the gradient unchanged.
    fn dynetApplyArgmaxWithStraightThroughGradientMode(x: X) = ops::of_vector(x, |x| x.hardmax().with_gradient_of(x))?;

    /// The same elements in another shape. If d has one member of the size of those of x, the batch is kept.
    fn dynetApplyReshape(x: X, d: D) = ops::reshape(x, d)?;
    /// Axis i of the result is axis dims[i] of x. NULL stands for 1, 0.
    fn dynetApplyTranspose(x: X, dims[n]: Nullable<Indices>) = ops::transpose(x, dims.unwrap_or(&[1, 0]))?;
    /// The listed rows.
    fn dynetApplySelectRows(x: X, rows[n]: Indices) = ops::select(x, rows, 0)?;
    /// The listed columns.
    fn dynetApplySelectCols(x: X, cols[n]: Indices) = ops::select(x, cols, 1)?;
    /// Entry v of axis d, which is removed.
    fn dynetApplyPickOne(x: X, v: u32, d: u32) = ops::pick_one(x, v, d)?;
    /// The same with an entry for each member.
    fn dynetApplyPick(x: X, v[n]: Indices, d: u32) = ops::pick(x, v, d)?;
    /// The entries from s up to, but not including, e of axis d.
    fn dynetApplyPickRange(x: X, s: u32, e: u32, d: u32) = ops::pick_range(x, s, e, d)?;
    /// Member v.
    fn dynetApplyPickBatchElem(x: X, v: u32) = ops::pick_batch_elems(x, &[v])?;
    /// The listed members, as a batch.
    fn dynetApplyPickBatchElems(x: X, v[n]: Indices) = ops::pick_batch_elems(x, v)?;
    /// Every strides[i]th entry of each axis i, from from[i] up to, but not including, to[i]. The batch counts as
    /// one more axis. A list that ends early leaves the other axes whole; from and to may be NULL.
    fn dynetApplyStridedSelect(
        x: X, strides[n_strides]: Array<i32>, from[n_from]: Nullable<Array<i32>>, to[n_to]: Nullable<Array<i32>>
    ) = ops::strided_select(x, strides, from.unwrap_or_default(), to.unwrap_or_default())?;
    /// Joins the members of all expressions into one batch.
    fn dynetApplyConcatenateToBatch(xs[n]: Exprs) = ops::concatenate_to_batch(&xs)?;
    /// Joins along axis 1.
    fn dynetApplyConcatenateCols(xs[n]: Exprs) = ops::concatenate(&xs, 1)?;
    /// Joins along axis d, which is added if it is past the last.
    fn dynetApplyConcatenate(xs[n]: Exprs, d: u32) = ops::concatenate(&xs, d)?;
    /// The largest elements along axis d, which is removed.
    fn dynetApplyMaxDim(x: X, d: u32) = ops::reduce(x, d, Native::max_axis)?;
    /// The smallest elements along axis d, which is removed.
    fn dynetApplyMinDim(x: X, d: u32) = ops::reduce(x, d, Native::min_axis)?;

    /// Adds normal noise.
    fn dynetApplyNoise(x: X, stddev: f32) = x.map(|x| x.noise(stddev));
    /// Zeroes each element with probability p, and divides the others by 1 - p. It is always active.
    fn dynetApplyDropout(x: X, p: f32) = x.map(|x| x.dropout(p));
    /// Dropout with one draw for all entries of axis d.
    fn dynetApplyDropoutDim(x: X, d: u32, p: f32) = ops::dropout_dim(x, d, p)?;
    /// Dropout with one draw for each member.
    fn dynetApplyDropoutBatch(x: X, p: f32) = ops::dropout_batch(x, p)?;
    /// Dropout with one draw for everything.
    fn dynetApplyBlockDropout(x: X, p: f32) = ops::block_dropout(x, p)?;

    /// Slides filters {rows,width,count} along the columns of x, and gives a row for each filter.
    fn dynetApplyFilter1dNarrow(x: X, f: X) = ops::filter1d_narrow(x, f)?;
    /// The k largest entries along axis d, in the order that they had.
    fn dynetApplyKmaxPooling(x: X, k: u32, d: u32) = ops::kmax_pooling(x, k, d)?;
    /// Sums each run of nrows rows.
    fn dynetApplyFoldRows(x: X, nrows: u32) = ops::fold_rows(x, nrows)?;
    /// The mean of the columns.
    fn dynetApplyAverageCols(x: X) = ops::average_cols(x)?;
    /// Sums each window of n columns.
    fn dynetApplyKmhNgram(x: X, n: u32) = ops::kmh_ngram(x, n)?;
    /// Slides filters {h,w,in,out} over an image {H,W,in}, with a stride for height and for width. If is_valid,
    /// they stay inside it; otherwise it is padded with zeros, so that a stride of 1 keeps its size.
    fn dynetApplyConv2d(x: X, f: X, stride[n]: Indices, is_valid: bool) = ops::conv2d(x, f, None, stride, is_valid)?;
    /// The same, plus a bias for each output channel.
    fn dynetApplyConv2dWithBias(x: X, f: X, b: X, stride[n]: Indices, is_valid: bool) =
        ops::conv2d(x, f, Some(b), stride, is_valid)?;
    /// The largest element of each window of each channel. Windows move as in dynetApplyConv2d.
    fn dynetApplyMaxpooling2d(x: X, ksize[n_ksize]: Indices, stride[n_stride]: Indices, is_valid: bool) =
        ops::maxpooling2d(x, ksize, stride, is_valid)?;

    /// The matrix whose element i, j sums x[i,j,k] y[k].
    fn dynetApplyContract3d1d(x: X, y: X) = ops::contract3d_1d(x, y, None)?;
    /// The same, plus the matrix b.
    fn dynetApplyContract3d1dWithBias(x: X, y: X, b: X) = ops::contract3d_1d(x, y, Some(b))?;
    /// The vector whose element i sums x[i,j,k] y[k] z[j].
    fn dynetApplyContract3d1d1d(x: X, y: X, z: X) = ops::contract3d_1d_1d(x, y, z, None)?;
    /// The same, plus the vector b.
    fn dynetApplyContract3d1d1dWithBias(x: X, y: X, z: X, b: X) = ops::contract3d_1d_1d(x, y, z, Some(b))?;
    /// The inverse of a square matrix.
    fn dynetApplyInverse(x: X) = ops::inverse(x)?;
    /// ln det x, which is NaN if the determinant is negative.
    fn dynetApplyLogdet(x: X) = ops::logdet(x)?;
    /// The trace of x times the transpose of y.
    fn dynetApplyTraceOfProduct(x: X, y: X) = ops::dot_product(x, y)?;
    /// g z + b, where z is x less its mean, divided by its standard deviation plus 1e-8.
    fn dynetApplyLayerNorm(x: X, g: X, b: X) = ops::layer_norm(x, g, b)?;
    /// w, scaled to the L2 norm g, which is one element.
    fn dynetApplyWeightNorm(w: X, g: X) = ops::weight_norm(w, g)?;
    /// x on the given device.
    fn dynetApplyToDevice(x: X, device: Mut<Device>) = x;
}
