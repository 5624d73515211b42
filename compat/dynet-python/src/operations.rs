//! The functions that add one node, as a table over `dynet_compat::ops`.

#![allow(non_snake_case, reason = "programs pass weights as `Wx` and `Wh`")]

use dynet_compat::ops::{self, Axes};
use dynet_compat::{Result, Value, fail, runtime};
use dyngrad::Expr as Native;
use pyo3::prelude::*;

use super::arguments::{Sizes, batched, loose};
use super::expression::{Expression, Expressions, record};
use super::registration::add_functions;

/// A row is `name[expressions](other arguments) = value;`. After `on`, a name stands for the graph. After `..`,
/// one stands for a list that comes first, and then for it and the other expressions together.
macro_rules! operations {
    ($(
        $(#[$option:meta])? $name:ident [$(..$list:ident,)? $($operand:ident),*] ($($other:ident: $kind:ty $(= $default:tt)?),*)
        $(on $graph:ident)? = $body:expr;
    )*) => {
        $(
            #[pyfunction]
            $(#[$option])?
            #[pyo3(signature = ($($list,)? $($operand,)* $($other $(= $default)?),*))]
            #[allow(unused_variables, irrefutable_let_patterns, clippy::too_many_arguments)]
            fn $name(
                $($list: Expressions<'_>,)?
                $($operand: &Expression,)*
                $(#[pyo3(from_py_with = loose)] $other: $kind),*
            ) -> PyResult<Expression> {
                let operands = [$($operand),*];
                $(
                    let mut listed = $list.list();
                    listed.extend(operands);
                    let operands = listed;
                )?
                record(stringify!($name), &operands, |graph, values| {
                    let &[.., $($operand),*] = values else { unreachable!("each operand has a value") };
                    $(let $list = values;)?
                    $(let $graph = graph;)?
                    let value = $body;
                    Ok(value)
                })
            }
        )*

        pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            add_functions!(module: $($name)*);
            Ok(())
        }
    };
}

/// A step function, with the gradient that `mode` names.
fn stepped<'g>(x: Value<'g>, mode: &str, function: fn(Native<'g>) -> Native<'g>) -> Result<Value<'g>> {
    match mode {
        "zero_gradient" => Ok(x.map(function)),
        "straight_through_gradient" => Ok(x.map(|x| function(x).with_gradient_of(x))),
        _ => fail!(
            Usage,
            "the gradient mode is {mode:?}; expected \"zero_gradient\" or \"straight_through_gradient\""
        ),
    }
}

operations! {
    zeros[](dim: Sizes, batch_size: u32 = 1) on g = ops::constant(g, batched(&dim, batch_size)?, 0.0);
    zeroes[](dim: Sizes, batch_size: u32 = 1) on g = ops::constant(g, batched(&dim, batch_size)?, 0.0);
    ones[](dim: Sizes, batch_size: u32 = 1) on g = ops::constant(g, batched(&dim, batch_size)?, 1.0);
    constant[](dim: Sizes, val: f32, batch_size: u32 = 1) on g = ops::constant(g, batched(&dim, batch_size)?, val);
    one_hot[](d: u32, idx: Sizes, device: &str = "") on g = runtime::check_device(device).and(ops::one_hot(g, d, &idx))?;
    random_normal[](dim: Sizes, mean: f32 = 0.0, stddev: f32 = 1.0, batch_size: u32 = 1) on g =
        ops::random_normal(g, batched(&dim, batch_size)?, mean, stddev);
    random_bernoulli[](dim: Sizes, p: f32, scale: f32 = 1.0, batch_size: u32 = 1) on g =
        ops::random_bernoulli(g, batched(&dim, batch_size)?, p, scale);
    random_uniform[](dim: Sizes, left: f32, right: f32, batch_size: u32 = 1) on g =
        ops::random_uniform(g, batched(&dim, batch_size)?, left, right);
    random_gumbel[](dim: Sizes, mu: f32 = 0.0, beta: f32 = 1.0, batch_size: u32 = 1) on g =
        ops::random_gumbel(g, batched(&dim, batch_size)?, mu, beta);

    sqrt[x]() = x.map(Native::sqrt);
    abs[x]() = x.map(Native::abs);
    erf[x]() = x.map(Native::erf);
    asin[x]() = x.map(Native::asin);
    acos[x]() = x.map(Native::acos);
    atan[x]() = x.map(Native::atan);
    sin[x]() = x.map(Native::sin);
    cos[x]() = x.map(Native::cos);
    tan[x]() = x.map(Native::tan);
    sinh[x]() = x.map(Native::sinh);
    cosh[x]() = x.map(Native::cosh);
    tanh[x]() = x.map(Native::tanh);
    asinh[x]() = x.map(Native::asinh);
    acosh[x]() = x.map(Native::acosh);
    atanh[x]() = x.map(Native::atanh);
    exp[x]() = x.map(Native::exp);
    square[x]() = x.map(Native::square);
    log_sigmoid[x]() = x.map(Native::log_sigmoid);
    softsign[x]() = x.map(Native::softsign);
    lgamma[x]() = x.map(Native::ln_gamma);
    log[x]() = x.map(Native::ln);
    logistic[x]() = x.map(Native::sigmoid);
    rectify[x]() = x.map(Native::relu);
    nobackprop[x]() = x.map(Native::stop_gradient);
    cube[x]() = x.map(|x| x.square() * x);
    elu[x](alpha: f32 = 1.0) = x.map(|x| ops::elu(x, alpha));
    selu[x]() = x.map(ops::selu);
    silu[x](beta: f32 = 1.0) = x.map(|x| x * (x * beta).sigmoid());
    round[x](gradient_mode: &str) = stepped(x, gradient_mode, ops::round)?;
    ceil[x](gradient_mode: &str) = stepped(x, gradient_mode, Native::ceil)?;
    floor[x](gradient_mode: &str) = stepped(x, gradient_mode, Native::floor)?;
    argmax[x](gradient_mode: &str) = stepped(ops::of_vector(x, |x| x)?, gradient_mode, Native::hardmax)?;
    flip_gradient[x]() = x.map(|x| x.scale_gradient(-1.0));
    scale_gradient[x](lambd: f32 = 1.0) = x.map(|x| x.scale_gradient(lambd));
    to_device[e](device_str: &str) = runtime::check_device(device_str).map(|()| e)?;

    pow[x, y]() = ops::pow(x, y)?;
    bmin[x, y]() = ops::bmin(x, y)?;
    bmax[x, y]() = ops::bmax(x, y)?;
    cmult[x, y]() = ops::cmult(x, y)?;
    cdiv[x, y]() = ops::cdiv(x, y)?;
    colwise_add[x, y]() = ops::colwise_add(x, y)?;
    dot_product[x, y]() = ops::dot_product(x, y)?;
    trace_of_product[x, y]() = ops::dot_product(x, y)?;
    circ_conv[u, v]() = ops::circular(u, v, Native::circular_convolution)?;
    circ_corr[u, v]() = ops::circular(u, v, Native::circular_correlation)?;
    affine_transform[..exprs,]() = ops::affine_transform(exprs)?;
    esum[..xs,]() = ops::sum(xs)?;
    average[..xs,]() = ops::average(xs)?;
    emax[..xs,]() = ops::max(xs)?;
    logsumexp[..xs,]() = ops::logsumexp(xs)?;

    sum_elems[x]() = ops::sum_over(x, Axes::ELEMENTS)?;
    mean_elems[x]() = ops::moment(x, Axes::ELEMENTS, 1)?;
    moment_elems[x](r: u32) = ops::moment(x, Axes::ELEMENTS, r)?;
    std_elems[x]() = ops::deviation(x, Axes::ELEMENTS)?;
    sum_batches[x]() = ops::sum_over(x, Axes::BATCH)?;
    mean_batches[x]() = ops::moment(x, Axes::BATCH, 1)?;
    moment_batches[x](r: u32) = ops::moment(x, Axes::BATCH, r)?;
    std_batches[x]() = ops::deviation(x, Axes::BATCH)?;
    // DyNet's Python module ignores `n` in `sum_dim` and `std_dim`.
    sum_dim[x](d: Sizes, b: bool = false, n: u32 = 0) = ops::sum_over(x, Axes::of(x, &d, b, 0)?)?;
    mean_dim[x](d: Sizes, b: bool, n: u32 = 0) = ops::moment(x, Axes::of(x, &d, b, n)?, 1)?;
    moment_dim[x](d: Sizes, r: u32, b: bool, n: u32 = 0) = ops::moment(x, Axes::of(x, &d, b, n)?, r)?;
    std_dim[x](d: Sizes, b: bool, n: u32 = 0) = ops::deviation(x, Axes::of(x, &d, b, 0)?)?;
    cumsum[x](d: u32 = 0) = ops::cumsum(x, d)?;
    max_dim[x](d: u32 = 0) = ops::reduce(x, d, Native::max_axis)?;
    min_dim[x](d: u32 = 0) = ops::reduce(x, d, Native::min_axis)?;
    logsumexp_dim[x](d: u32 = 0) = ops::reduce(x, d, Native::logsumexp_axis)?;

    softmax[x](d: u32 = 0) = ops::along(x, d, Native::softmax_axis)?;
    log_softmax[x](restrict: Option<Sizes> = None) = match restrict {
        Some(allowed) => ops::restricted_log_softmax(x, &allowed)?,
        None => ops::along(x, 0, Native::log_softmax_axis)?,
    };
    sparsemax[x]() = ops::of_vector(x, Native::sparsemax)?;
    constrained_softmax[x, y]() = ops::constrained_softmax(x, y)?;
    pickneglogsoftmax[x](v: u32) = ops::pick_neg_log_softmax(x, &[v])?;
    pickneglogsoftmax_batch[x](vs: Sizes) = ops::pick_neg_log_softmax(x, &vs)?;
    hinge[x](v: u32, m: f32 = 1.0) = ops::hinge(x, &[v], m)?;
    hinge_batch[x](vs: Sizes, m: f32 = 1.0) = ops::hinge(x, &vs, m)?;
    hinge_dim[x](v: Sizes, d: u32 = 0, m: f32 = 1.0) = ops::hinge_dim_one(x, &v, d, m)?;
    squared_norm[x]() = ops::squared_norm(x)?;
    l2_norm[x]() = ops::l2_norm(x)?;
    squared_distance[x, y]() = ops::summed(x, y, |x, y| (x - y).square())?;
    l1_distance[x, y]() = ops::summed(x, y, |x, y| (x - y).abs())?;
    huber_distance[x, y](c: f32 = 1.345) = ops::summed(x, y, |x, y| x.huber_loss(y, c))?;
    binary_log_loss[x, y]() = ops::summed(x, y, Native::binary_cross_entropy)?;
    pairwise_rank_loss[x, y](m: f32 = 1.0) = ops::pairwise_rank_loss(x, y, m)?;
    poisson_loss[log_lambda](x: u32) = ops::poisson_loss(log_lambda, x)?;

    reshape[x](d: Sizes, batch_size: u32 = 1) = ops::reshape(x, batched(&d, batch_size)?)?;
    #[pyo3(text_signature = "(x, dims=[1, 0])")]
    transpose[x](dims: Option<Sizes> = None) = ops::transpose(x, dims.as_deref().unwrap_or(&[1, 0]))?;
    select_rows[x](rs: Sizes) = ops::select(x, &rs, 0)?;
    select_cols[x](cs: Sizes) = ops::select(x, &cs, 1)?;
    pick_range[x](s: u32, e: u32, d: u32 = 0) = ops::pick_range(x, s, e, d)?;
    pickrange[x](s: u32, e: u32) = ops::pick_range(x, s, e, 0)?;
    pick_batch_elem[x](v: u32) = ops::pick_batch_elems(x, &[v])?;
    pick_batch_elems[x](vs: Sizes) = ops::pick_batch_elems(x, &vs)?;
    strided_select[x](strides: Vec<i32>, range_from: Vec<i32>, range_to: Vec<i32>) =
        ops::strided_select(x, &strides, &range_from, &range_to)?;
    concatenate[..xs,](d: u32 = 0) = ops::concatenate(xs, d)?;
    concatenate_cols[..xs,]() = ops::concatenate(xs, 1)?;
    concatenate_to_batch[..xs,]() = ops::concatenate_to_batch(xs)?;

    noise[x](stddev: f32) = x.map(|x| x.noise(stddev));
    dropout[x](p: f32) = x.map(|x| x.dropout(p));
    dropout_dim[x](d: u32, p: f32) = ops::dropout_dim(x, d, p)?;
    dropout_batch[x](p: f32) = ops::dropout_batch(x, p)?;
    block_dropout[x](p: f32) = ops::block_dropout(x, p)?;

    filter1d_narrow[x, y]() = ops::filter1d_narrow(x, y)?;
    kmax_pooling[x](k: u32, d: u32 = 1) = ops::kmax_pooling(x, k, d)?;
    fold_rows[x](nrows: u32 = 2) = ops::fold_rows(x, nrows)?;
    kmh_ngram[x](v: u32) = ops::kmh_ngram(x, v)?;
    conv2d[x, f](stride: Sizes, is_valid: bool = true) = ops::conv2d(x, f, None, &stride, is_valid)?;
    conv2d_bias[x, f, b](stride: Sizes, is_valid: bool = true) = ops::conv2d(x, f, Some(b), &stride, is_valid)?;
    maxpooling2d[x](ksize: Sizes, stride: Sizes, is_valid: bool = true) =
        ops::maxpooling2d(x, &ksize, &stride, is_valid)?;

    contract3d_1d[x, y]() = ops::contract3d_1d(x, y, None)?;
    contract3d_1d_bias[x, y, b]() = ops::contract3d_1d(x, y, Some(b))?;
    contract3d_1d_1d[x, y, z]() = ops::contract3d_1d_1d(x, y, z, None)?;
    contract3d_1d_1d_bias[x, y, z, b]() = ops::contract3d_1d_1d(x, y, z, Some(b))?;
    inverse[x]() = ops::inverse(x)?;
    logdet[x]() = ops::logdet(x)?;
    layer_norm[x, g, b]() = ops::layer_norm(x, g, b)?;
    weight_norm[w, g]() = ops::weight_norm(w, g)?;

    vanilla_lstm_gates[x_t, h_tm1, Wx, Wh, b](weightnoise_std: f32 = 0.0) =
        ops::lstm_gates(&[x_t, h_tm1, Wx, Wh, b], false, weightnoise_std)?;
    vanilla_lstm_gates_concat[..x_t, h_tm1, Wx, Wh, b](weightnoise_std: f32 = 0.0) = ops::lstm_gates(x_t, false, weightnoise_std)?;
    vanilla_lstm_gates_dropout[x_t, h_tm1, Wx, Wh, b, dropout_mask_x, dropout_mask_h](weightnoise_std: f32 = 0.0) =
        ops::lstm_gates(&[x_t, h_tm1, Wx, Wh, b, dropout_mask_x, dropout_mask_h], true, weightnoise_std)?;
    vanilla_lstm_gates_dropout_concat[..x_t, h_tm1, Wx, Wh, b, dropout_mask_x, dropout_mask_h](weightnoise_std: f32 = 0.0) =
        ops::lstm_gates(x_t, true, weightnoise_std)?;
    vanilla_lstm_c[c_tm1, gates_t]() = ops::lstm_cell(c_tm1, gates_t)?;
    vanilla_lstm_h[c_t, gates_t]() = ops::lstm_output(c_t, gates_t)?;
}
