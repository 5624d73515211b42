//! What `predict` prints as a table: CSV for people, and lists for scripts.

use anyhow::Result;
use dyngrad_data::as_text;

use crate::arguments::ExtraOutputs;
use crate::report::Report;

/// The probabilities and the embedding of each row, as far as they were asked for.
pub struct Vectors<'a> {
    wanted: ExtraOutputs,
    classes: &'a [String],
    probabilities: Vec<Vec<f32>>,
    embeddings: Vec<Vec<f32>>,
}

/// The probabilities that `scores` stand for.
fn softmax(scores: &[f32]) -> Vec<f32> {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    let shares = || scores.iter().map(|score| f64::from(score - highest).exp());
    let sum: f64 = shares().sum();
    shares().map(|share| (share / sum) as f32).collect()
}

impl<'a> Vectors<'a> {
    pub fn new(wanted: ExtraOutputs, classes: &'a [String]) -> Self {
        Self { wanted, classes, probabilities: Vec::new(), embeddings: Vec::new() }
    }

    pub fn are_wanted(&self) -> bool {
        self.wanted.probabilities || self.wanted.embeddings
    }

    /// Adds `rows` more. Each closure gives theirs end to end, and is called only if they are wanted.
    pub fn add(
        &mut self,
        rows: usize,
        scores: impl FnOnce() -> Result<Vec<f32>>,
        embeddings: impl FnOnce() -> Result<Vec<f32>>,
    ) -> Result<()> {
        if self.wanted.probabilities {
            self.probabilities.extend(scores()?.chunks(self.classes.len()).map(softmax));
        }
        if self.wanted.embeddings && rows > 0 {
            let values = embeddings()?;
            self.embeddings.extend(values.chunks(values.len() / rows).map(<[_]>::to_vec));
        }
        Ok(())
    }

    /// A report that people get as CSV, with these vectors after the cells of `rows`.
    pub fn table(&self, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<Report> {
        let classes = self.classes.iter().filter(|_| self.wanted.probabilities);
        let dimensions = 1..=self.embeddings.first().map_or(0, Vec::len);
        let mut headings: Vec<_> = headings.iter().map(|&name| name.to_owned()).collect();
        headings.extend(
            classes.map(|class| format!("p_{class}")).chain(dimensions.map(|at| format!("embedding_{at}"))),
        );
        let filled = rows.into_iter().enumerate().map(|(row, mut cells)| {
            let vectors = [&self.probabilities, &self.embeddings].map(|own| own.get(row));
            cells.extend(vectors.into_iter().flatten().flatten().map(f32::to_string));
            cells
        });
        let mut table = csv::Writer::from_writer(Vec::new());
        for cells in [headings].into_iter().chain(filled) {
            table.write_record(cells.iter().map(|cell| as_text(cell).into_owned()))?;
        }
        Ok(Report::shown_as(String::from_utf8(table.into_inner()?)?))
    }

    /// Adds them for scripts: a list for each row, in lists of `groups` if the rows are words of sentences.
    pub fn add_to(&self, report: Report, groups: Option<&[usize]>) -> Report {
        let lists = [
            ("probabilities", self.wanted.probabilities, &self.probabilities),
            ("embeddings", self.wanted.embeddings, &self.embeddings),
        ];
        let report = report.with("classes", self.wanted.probabilities.then_some(self.classes));
        lists.into_iter().filter(|own| own.1).fold(report, |report, (name, _, rows)| match groups {
            None => report.with(name, rows),
            Some(lengths) => {
                let mut rest = &rows[..];
                report.with(name, lengths.iter().map(|&length| rest.split_off(..length)).collect::<Vec<_>>())
            }
        })
    }
}
