use std::ops::Range;

use dyngrad_kernels::{
    Cpu, Encoding, Packed, Quantized, QuantizedLayout, Rows, RowsMut, Start, SumOfProducts, Term,
};

use crate::{cpus, random_floats};

fn layouts(extents: [usize; 2]) -> impl Iterator<Item = QuantizedLayout> {
    let kinds = [Encoding::Bfloat16, Encoding::Int8]
        .into_iter()
        .flat_map(|encoding| [(encoding, false), (encoding, true)]);
    kinds.map(move |(encoding, by_rows)| QuantizedLayout { encoding, extents, by_rows })
}

fn expanded(matrix: &Quantized) -> Vec<f32> {
    let mut values = vec![f32::NAN; matrix.layout().extents.iter().product()];
    matrix.expand(0, &mut values);
    values
}

#[test]
fn rounding_is_to_the_nearest_and_happens_once() {
    for layout in [[1, 1], [5, 3], [17, 33], [64, 16]].into_iter().flat_map(layouts) {
        let [rows, columns] = layout.extents;
        let output = |index: usize| if layout.by_rows { index / columns } else { index % columns };
        // Each output has a magnitude of its own, and some are all zeros.
        let magnitude = |index: usize| [1.0, 1e-20, 0.0, 3e30][output(index) % 4];
        let values = Vec::from_iter(
            random_floats(rows, rows * columns).iter().zip(0..).map(|(x, at)| x * magnitude(at)),
        );
        let matrix = Quantized::new(layout, &values).unwrap();
        let rounded = expanded(&matrix);
        for (index, (old, new)) in values.iter().zip(&rounded).enumerate() {
            let step =
                if layout.encoding == Encoding::Int8 { magnitude(index) / 127.0 } else { old.abs() / 128.0 };
            assert!((old - new).abs() <= 0.501 * step, "{layout:?}: {old} became {new}");
        }
        assert_eq!(expanded(&Quantized::new(layout, &rounded).unwrap()), rounded);
        let mut codes = Vec::new();
        matrix.codes(&mut codes);
        assert_eq!(expanded(&Quantized::from_codes(layout, &codes, matrix.scales()).unwrap()), rounded);
        let mut last_row = vec![0.0; columns];
        cpus().next().unwrap()[0].gather_quantized(
            &matrix,
            &[rows as u32 - 1],
            RowsMut::new(&mut last_row, 1, columns),
        );
        assert_eq!(last_row, rounded[(rows - 1) * columns..]);
    }
}

#[test]
fn bfloat16_keeps_what_is_special() {
    let values =
        [f32::MAX, f32::NEG_INFINITY, f32::from_bits(0x7f80_0001), 1.0 + 1.0 / 256.0, 1.0 + 3.0 / 256.0];
    let layout = QuantizedLayout { encoding: Encoding::Bfloat16, extents: [1, 5], by_rows: false };
    let rounded = expanded(&Quantized::new(layout, &values).unwrap());
    assert!(rounded[0] > 3.38e38 && rounded[0].is_finite() && rounded[2].is_nan());
    assert_eq!([rounded[1], rounded[3], rounded[4]], [f32::NEG_INFINITY, 1.0, 1.0 + 4.0 / 256.0]);
}

fn multiply(cpu: &Cpu, input: &[f32], matrix: &Quantized, [inputs, outputs]: [Range<usize>; 2]) -> Vec<f32> {
    let (count, depth, width, by_rows) =
        (input.len() / inputs.len(), inputs.len(), outputs.len(), matrix.layout().by_rows);
    let factor =
        if by_rows { matrix.factor(outputs, inputs, true) } else { matrix.factor(inputs, outputs, false) };
    let mut result = vec![0.5; count * width];
    let output = RowsMut::new(&mut result, count, width);
    cpu.quantized_product(Rows::new(input, count, depth), &factor.unwrap(), Start::Output, output);
    result
}

#[test]
fn products_match_those_of_the_expanded_weights() {
    let edges =
        (1..=7).flat_map(|count| [(count, 0..8, 0..5), (count, 1..2, 16..49), (count, 3..37, 0..150)]);
    for (count, inputs, outputs) in edges.chain([(110, 2..70, 32..300), (2, 0..2100, 0..17), (0, 0..4, 0..4)])
    {
        let (depth, width) = (inputs.len(), outputs.len());
        // Inputs that 8 bits hold exactly, in every pass along the depth.
        let mut input =
            Vec::from_iter(random_floats(count, count * depth).iter().map(|x| (x * 127.0).round() / 64.0));
        input.chunks_mut(depth).for_each(|row| (row[0], row[depth - 1]) = (127.0 / 64.0, -127.0 / 64.0));
        for mut layout in layouts([inputs.end + 3, outputs.end + 3]) {
            if layout.by_rows {
                layout.extents.reverse();
            }
            let columns = layout.extents[1];
            let matrix = Quantized::new(layout, &random_floats(depth, layout.extents[0] * columns)).unwrap();
            let whole = expanded(&matrix);
            let weight = |input: usize, output: usize| {
                if layout.by_rows { whole[output * columns + input] } else { whole[input * columns + output] }
            };
            let weights = Vec::from_iter(
                inputs.clone().flat_map(|input| outputs.clone().map(move |output| weight(input, output))),
            );
            for [one, three] in cpus() {
                let (mut packed, mut expected) = (Packed::default(), vec![0.5; count * width]);
                one.pack(Rows::new(&weights, depth, width), false, &mut packed).unwrap();
                let terms = &[Term { input: Rows::new(&input, count, depth), weights: &packed }];
                let output = RowsMut::new(&mut expected, count, width);
                one.products(&mut [SumOfProducts { terms, start: Start::Output, output }]);
                let part = || [inputs.clone(), outputs.clone()];
                let actual = multiply(&one, &input, &matrix, part());
                let tolerance = if layout.encoding == Encoding::Int8 && !layout.by_rows { 2e-4 } else { 0.0 };
                let is_close = actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance);
                assert!(is_close, "{:?}, {layout:?}, {count} rows of {:?}", one.level(), part());
                assert_eq!(multiply(&three, &input, &matrix, part()), actual, "threads changed the bits");
            }
        }
    }
}

#[test]
fn a_row_of_8_bit_inputs_is_rounded_by_itself() {
    let layout = QuantizedLayout { encoding: Encoding::Int8, extents: [50, 20], by_rows: false };
    let matrix = Quantized::new(layout, &[[1.0; 20], [-1.0; 20]].as_flattened().repeat(25)).unwrap();
    let scales = [1.0, 1e30, 0.0, 1e-30, 1.0, 1.0];
    let mut input = Vec::from_iter(
        scales.iter().flat_map(|scale| random_floats(1, 50).into_iter().map(move |x| x * scale)),
    );
    (input[4 * 50 + 49], input[5 * 50]) = (f32::NAN, f32::INFINITY);
    // The largest codes on both sides, which must not saturate.
    input.extend([3.0, -3.0].repeat(25));
    let exact: f32 = input[..50].chunks(2).map(|pair| pair[0] - pair[1]).sum();
    for [cpu, _] in cpus() {
        let together = multiply(&cpu, &input, &matrix, [0..50, 0..20]);
        for (row, result) in input.chunks(50).zip(together.chunks(20)) {
            assert_eq!(multiply(&cpu, row, &matrix, [0..50, 0..20])[19].to_bits(), result[19].to_bits());
        }
        assert!((together[0] - 0.5 - exact).abs() < 0.05 && (together[20] / 1e30 - exact).abs() < 0.05);
        assert!(together[40] == 0.5 && together[80].is_nan() && together[100].is_nan());
        assert!((together[120] - 150.5).abs() < 0.01);
    }
}
