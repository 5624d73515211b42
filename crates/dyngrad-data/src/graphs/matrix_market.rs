//! A sparse matrix in Matrix Market's coordinate format, in which each entry is an edge from its row to its column.

use super::assembly::Assembly;
use super::edge_list::EdgeList;
use super::sheet::Cells;
use super::{MOST_BARE_NODES, Reader};
use crate::cell;
use crate::error::{Error, quoted};
use crate::source::Source;

/// What starts the ids on each side of a graph whose two sides are numbered apart.
pub(super) const SIDES: [&str; 2] = ["row ", "column "];

/// The line of the banner, and its words after `%%MatrixMarket`. Some collections write a single `%`.
fn banner(source: &Source) -> Option<(usize, String)> {
    source.lines().take_while(|(_, line)| line.starts_with('%')).find_map(|(number, line)| {
        Some((
            number,
            line.trim_start_matches(['%', ' ']).to_lowercase().strip_prefix("matrixmarket")?.into(),
        ))
    })
}

pub(super) fn suits(source: &Source) -> bool {
    banner(source).is_some() || super::folder::is_named(source.name().as_ref(), super::folder::MATRIX)
}

impl Reader<'_> {
    /// Declares a node for each row. A matrix that is not square has another for each column.
    pub(super) fn matrix_market(&self, source: &Source, assembly: &mut Assembly) -> Result<EdgeList, Error> {
        const EXPECTED: &str = "expected %%MatrixMarket matrix coordinate, then pattern, integer or real, \
                                and then general, symmetric or skew-symmetric";
        let (line, words) = banner(source).ok_or_else(|| source.error_at(1, EXPECTED))?;
        let (has_values, symmetry) = match words.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [
                "matrix",
                "coordinate",
                field @ ("pattern" | "integer" | "unsigned-integer" | "real" | "double"),
                symmetry @ ("general" | "symmetric" | "skew-symmetric"),
            ] => (field != "pattern", symmetry),
            _ => return Err(source.error_at(line, format!("{EXPECTED}; found {}", quoted(words.trim())))),
        };
        let mut lines = source.lines().filter(|(_, line)| !line.starts_with('%'));
        let (line, sizes) = lines.next().unwrap_or((line, ""));
        let sizes: Result<Vec<usize>, _> = sizes.split_ascii_whitespace().map(str::parse).collect();
        let Ok(&[rows, columns, promised]) = sizes.as_deref() else {
            return Err(source.error_at(line, "expected the numbers of rows, of columns and of entries"));
        };
        let is_square = rows == columns;
        if !is_square && symmetry != "general" {
            return Err(source.error_at(line, format!("a {symmetry} matrix must be square")));
        }
        if rows.max(columns) > MOST_BARE_NODES + source.text().len() / 2 {
            let cause = format!("there are more nodes without an entry than the limit of {MOST_BARE_NODES}");
            return Err(source.error_at(line, cause));
        }
        let id = |side: usize, index: usize| format!("{}{index}", if is_square { "" } else { SIDES[side] });

        let (mut sheet, mut found) = (self.sheet_of_width(source, 0)?, 0);
        (sheet.has_header, sheet.rules.decimal_comma) = (true, false);
        let (mut ends, mut weights) = (<[Cells; 2]>::default(), Cells::named("weight"));
        for (line, text) in lines {
            let fields: Vec<_> = text.split_ascii_whitespace().collect();
            let index =
                |place: usize, count| fields[place].parse().ok().filter(|index| (1..=count).contains(index));
            let value =
                if has_values { fields.get(2).and_then(|text| cell::number(text)) } else { Some(1.0) };
            let is_whole = fields.len() == 2 + usize::from(has_values);
            let Some(((row, column), value)) =
                is_whole.then(|| index(0, rows).zip(index(1, columns)).zip(value)).flatten()
            else {
                let value = if has_values { "a number" } else { "no more" };
                let cause =
                    format!("expected a row from 1 to {rows}, a column from 1 to {columns} and {value}");
                return Err(source.error_at(line, format!("{cause}, but found {}", quoted(text))));
            };
            let mirrored = (column, row, if symmetry == "symmetric" { value } else { -value });
            let count = if symmetry == "general" || row == column { 1 } else { 2 };
            for (from, to, value) in [(row, column, value), mirrored].into_iter().take(count) {
                let edge = sheet.lines.len();
                ends[0].push(edge, &id(0, from));
                ends[1].push(edge, &id(1, to));
                weights.push(edge, &format!("{value:?}"));
                sheet.lines.push(line as u32);
            }
            found += 1;
        }
        if found != promised {
            return Err(
                source.error_at(line, format!("this line promises {promised} entries, but {found} follow"))
            );
        }
        sheet.columns.extend(has_values.then_some(weights));
        let others = (1..=columns).filter(|_| !is_square).map(|index| id(1, index));
        assembly.declare_nodes(&sheet, (1..=rows).map(|index| id(0, index)).chain(others))?;
        Ok(EdgeList { sheet, ends, graphs: None })
    }
}
