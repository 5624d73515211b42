//! Tells changed data from the same. Checkpoints hold the results, so what goes in must stay as it is.

use std::fmt;

use dyngrad::SparseMatrix;

#[derive(Clone, Default)]
pub struct Checksum(crc32fast::Hasher);

impl Checksum {
    pub fn number(&mut self, number: usize) {
        self.0.update(&(number as u64).to_le_bytes());
    }

    pub fn numbers(&mut self, numbers: &[u32]) {
        self.number(numbers.len());
        numbers.iter().for_each(|number| self.0.update(&number.to_le_bytes()));
    }

    pub fn float(&mut self, value: impl Into<f64>) {
        self.0.update(&value.into().to_le_bytes());
    }

    pub fn matrix(&mut self, matrix: &SparseMatrix) {
        self.number(matrix.entries().len());
        for (row, column, value) in matrix.entries() {
            self.number(row);
            self.number(column);
            self.float(value);
        }
    }

    pub fn text(&mut self, text: Option<&str>) {
        self.number(text.map_or(0, |text| text.len() + 1));
        self.0.update(text.unwrap_or_default().as_bytes());
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "checksum {:08x}", self.0.clone().finalize())
    }
}
