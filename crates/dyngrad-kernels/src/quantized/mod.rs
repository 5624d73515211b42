//! Weights of 8 or 16 bits, laid out as the products read them, so that they are stored only once.
//!
//! A *line* of 16 words has a word for each of 16 outputs, and a word has that output's weights for 2 or 4 inputs in a
//! row. A *panel* is the lines for all inputs. This is the same for every instruction set.

mod integer;
mod product;
mod widened;

use std::ops::Range;

use crate::buffer::{Buffer, LINE_FLOATS, OutOfMemory};
use crate::cpu::Cpu;
use crate::rows::RowsMut;

/// The largest code of 8 bits. Without -128, codes can be negated, and two products fit 16 bits.
const LARGEST_CODE: f32 = 127.0;
/// Codes of 8 bits are stored with this added, since the processors' dot products take one unsigned side.
const OFFSET: u8 = 0x80;

/// How a weight is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The upper half of a float.
    Bfloat16,
    /// An integer, times a scale for each output.
    Int8,
}

impl Encoding {
    /// The size of a code.
    pub fn bytes(self) -> usize {
        if self == Self::Int8 { 1 } else { 2 }
    }

    fn per_word(self) -> usize {
        size_of::<u32>() / self.bytes()
    }
}

/// A matrix's shape, and how it is quantised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantizedLayout {
    /// How each weight is stored.
    pub encoding: Encoding,
    /// The numbers of rows and columns.
    pub extents: [usize; 2],
    /// Whether the outputs are the rows, as for a table. Otherwise they are the columns.
    pub by_rows: bool,
}

impl QuantizedLayout {
    fn inputs_and_outputs<T>(&self, [rows, columns]: [T; 2]) -> [T; 2] {
        if self.by_rows { [columns, rows] } else { [rows, columns] }
    }

    /// The number of scales.
    pub fn scale_count(&self) -> usize {
        if self.encoding == Encoding::Int8 { self.inputs_and_outputs(self.extents)[1] } else { 0 }
    }

    /// The input and output of each element, row after row.
    fn elements(self, rows: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
        rows.flat_map(move |row| {
            (0..self.extents[1]).map(move |column| self.inputs_and_outputs([row, column]))
        })
    }
}

/// A matrix of quantised weights.
#[derive(Debug)]
pub struct Quantized {
    layout: QuantizedLayout,
    words: Buffer,
    /// The words in a panel.
    panel_len: usize,
    /// Padded to whole panels.
    scales: Buffer,
}

/// A part of a [`Quantized`] matrix, as the right factor of a product.
#[derive(Clone)]
pub struct QuantizedFactor<'a> {
    matrix: &'a Quantized,
    inputs: Range<usize>,
    /// They start on a panel.
    outputs: Range<usize>,
}

impl Quantized {
    fn zeroed(layout: QuantizedLayout) -> Result<Self, OutOfMemory> {
        let [inputs, outputs] = layout.inputs_and_outputs(layout.extents);
        let panel_len = inputs.div_ceil(layout.encoding.per_word()) * LINE_FLOATS;
        let words = Buffer::zeroed(panel_len.saturating_mul(outputs.div_ceil(LINE_FLOATS)))?;
        Ok(Self {
            layout,
            words,
            panel_len,
            scales: Buffer::zeroed(layout.scale_count().next_multiple_of(LINE_FLOATS))?,
        })
    }

    /// Rounds `values`, which are row-major, to the nearest weights. For 8 bits they must be finite. What
    /// [`expand`](Self::expand) gives is not changed by rounding it again.
    pub fn new(layout: QuantizedLayout, values: &[f32]) -> Result<Self, OutOfMemory> {
        assert_eq!(values.len(), layout.extents[0] * layout.extents[1]);
        let mut matrix = Self::zeroed(layout)?;
        let elements =
            || layout.elements(0..layout.extents[0]).enumerate().map(|(index, at)| (at, values[index]));
        if layout.encoding == Encoding::Bfloat16 {
            elements().for_each(|(at, value)| matrix.set(at, to_bfloat16(value).into()));
            return Ok(matrix);
        }
        elements()
            .for_each(|([_, output], value)| matrix.scales[output] = matrix.scales[output].max(value.abs()));
        matrix.scales.iter_mut().for_each(|largest| *largest = scale_for(*largest));
        elements()
            .for_each(|(at, value)| matrix.set(at, (code_of(value / matrix.scales[at[1]]) ^ OFFSET).into()));
        Ok(matrix)
    }

    /// From what [`codes`](Self::codes) and [`scales`](Self::scales) gave. A code of -128 is taken as -127.
    pub fn from_codes(layout: QuantizedLayout, codes: &[u8], scales: &[f32]) -> Result<Self, OutOfMemory> {
        assert_eq!(codes.len(), layout.extents[0] * layout.extents[1] * layout.encoding.bytes());
        let mut matrix = Self::zeroed(layout)?;
        matrix.scales[..layout.scale_count()].copy_from_slice(scales);
        layout.elements(0..layout.extents[0]).enumerate().for_each(|(index, at)| {
            let code = match layout.encoding {
                Encoding::Int8 => (codes[index] ^ OFFSET).max(1).into(),
                Encoding::Bfloat16 => u16::from_le_bytes([codes[2 * index], codes[2 * index + 1]]).into(),
            };
            matrix.set(at, code);
        });
        Ok(matrix)
    }

    /// Its shape and encoding.
    pub fn layout(&self) -> QuantizedLayout {
        self.layout
    }

    /// Appends the codes in row-major order, the low byte of each first.
    pub fn codes(&self, codes: &mut Vec<u8>) {
        self.layout.elements(0..self.layout.extents[0]).for_each(|at| match self.layout.encoding {
            Encoding::Int8 => codes.push(self.code(at) as u8 ^ OFFSET),
            Encoding::Bfloat16 => codes.extend((self.code(at) as u16).to_le_bytes()),
        });
    }

    /// One for each output of 8-bit weights, and none for others.
    pub fn scales(&self) -> &[f32] {
        &self.scales[..self.layout.scale_count()]
    }

    /// Fills `to` with the weights of whole rows, from `first_row` on.
    pub fn expand(&self, first_row: usize, to: &mut [f32]) {
        let (layout, words) = (self.layout, self.words());
        let weight = |word: u32, shift: usize, output: usize| match layout.encoding {
            Encoding::Int8 => f32::from(((word >> shift) as u8 ^ OFFSET).cast_signed()) * self.scales[output],
            Encoding::Bfloat16 => f32::from_bits(word >> shift << 16),
        };
        let (per_word, bits) = (layout.encoding.per_word(), 8 * layout.encoding.bytes());
        for (row, to) in (first_row..).zip(to.chunks_exact_mut(layout.extents[1].max(1))) {
            if layout.by_rows {
                let own = words[self.place([0, row]).0..].iter().step_by(LINE_FLOATS);
                for (to, &word) in to.chunks_mut(per_word).zip(own) {
                    to.iter_mut().enumerate().for_each(|(at, to)| *to = weight(word, at * bits, row));
                }
            } else {
                for (first, to) in (0..).step_by(LINE_FLOATS).zip(to.chunks_mut(LINE_FLOATS)) {
                    let (line, shift) = self.place([row, first]);
                    let own = to.iter_mut().zip(&words[line..]).zip(first..);
                    own.for_each(|((to, &word), output)| *to = weight(word, shift, output));
                }
            }
        }
    }

    /// Some `rows` and `columns`, or their transpose, if a product can read them as they lie.
    pub fn factor(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        transposed: bool,
    ) -> Option<QuantizedFactor<'_>> {
        let is_within = rows.end <= self.layout.extents[0] && columns.end <= self.layout.extents[1];
        let [inputs, outputs] = self.layout.inputs_and_outputs([rows, columns]);
        let is_aligned = transposed == self.layout.by_rows && outputs.start.is_multiple_of(LINE_FLOATS);
        (is_within && is_aligned && !inputs.is_empty()).then_some(QuantizedFactor {
            matrix: self,
            inputs,
            outputs,
        })
    }

    fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.words)
    }

    /// A weight's word, and its lowest bit in that.
    #[inline(always)]
    fn place(&self, [input, output]: [usize; 2]) -> (usize, usize) {
        let byte = input * self.layout.encoding.bytes();
        (output / LINE_FLOATS * self.panel_len + byte / 4 * LINE_FLOATS + output % LINE_FLOATS, byte % 4 * 8)
    }

    /// In the lowest bits.
    #[inline(always)]
    fn code(&self, at: [usize; 2]) -> u32 {
        let (word, shift) = self.place(at);
        self.words()[word] >> shift
    }

    /// For a weight that has not been set.
    #[inline(always)]
    fn set(&mut self, at: [usize; 2], code: u32) {
        let (word, shift) = self.place(at);
        bytemuck::cast_slice_mut::<f32, u32>(&mut self.words)[word] |= code << shift;
    }
}

impl Cpu {
    /// Expands the listed entries of `table`. An entry is as many whole rows as a row of `to` has room for.
    pub fn gather_quantized(&self, table: &Quantized, listed: &[u32], to: RowsMut<'_>) {
        let rows_in_entry = to.width() / table.layout.extents[1];
        assert_eq!((listed.len(), rows_in_entry * table.layout.extents[1]), (to.count(), to.width()));
        self.share(to.shareable(2 * to.count() * to.width()), |part| {
            for row in part.of(listed.len()) {
                // SAFETY: threads take different rows, and only if they are distinct.
                table.expand(listed[row] as usize * rows_in_entry, unsafe { to.row(row) });
            }
        });
    }
}

/// The nearest, or of two the even one. A finite number stays finite.
fn to_bfloat16(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    let exact_or_cut = (bits >> 16) as u16 | u16::from(value.is_nan()) << 6;
    if value.is_finite() && f32::from_bits(rounded).is_finite() {
        (rounded >> 16) as u16
    } else {
        exact_or_cut
    }
}

/// It has 16 significant bits, so its product with any code is exact.
fn scale_for(largest: f32) -> f32 {
    f32::from_bits((largest / LARGEST_CODE).max(f32::MIN_POSITIVE).to_bits() & !0xff)
}

/// The nearest integer to a number that is within a half of the codes' range.
#[inline(always)]
fn code_of(value: f32) -> u8 {
    /// Added to this, a small number has its units in the lowest bits.
    const SHIFTER: f32 = 12_582_912.0;
    (value + SHIFTER).to_bits() as u8
}
