//! Which columns hold an edge's two ends, where neither a setting nor the usual headings say.

use rustc_hash::FxHashSet;

use super::sheet::{Cells, Sheet};
use super::typed::{names_typed_ids, words};
use super::{Reader, Typing};
use crate::cell;
use crate::counting::most;
use crate::error::{Error, Setting, listed};

/// The words in which the headings of a source and of its target differ.
const PARTNERS: &str = "1/2 0/1 a/b u/v i/j from/to source/target src/dst left/right home/away sender/receiver \
    sender/recipient caller/callee follower/followee follower/followed citing/cited parent/child winner/loser \
    buyer/seller payer/payee";
/// The last words of headings that describe an edge.
const ATTRIBUTES: &str =
    "date time timestamp datetime ts at year month day weight rating score amount count distance duration";
/// The rows of an array of sources and one of targets are longer than this.
const MOST_COLUMNS_OF_TWO_EDGES: usize = 8;
/// With fewer values than this, two columns may share them by chance.
const FEWEST_IDS: usize = 20;

/// Whether two headings are those of a source and of its target, as `player1,player2` and `sender,receiver` are.
pub(super) fn are_partners(source: &str, target: &str) -> bool {
    let [source, target] =
        [source, target].map(|own| words(&own.replace('0', " 0").replace('1', " 1").replace('2', " 2")));
    let mut differing = source.iter().zip(&target).filter(|(first, second)| first != second);
    let is_listed = |(first, second): (&String, &String)| {
        PARTNERS.split(' ').any(|own| own.split_once('/') == Some((first, second)))
    };
    source.len() == target.len() && differing.next().is_some_and(is_listed) && differing.next().is_none()
}

/// As `2024-01-31`, `31/1/2024` and `2024-01-31T09:30`.
fn is_date(text: &str) -> bool {
    let parts = text.split([' ', 'T']).next().unwrap_or(text).split(['-', '/']);
    let digits: Vec<_> = parts.map(|own| own.parse::<u16>().map_or(0, |_| own.len())).collect();
    matches!(digits[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 4])
}

fn is_attribute(sheet: &Sheet, column: &Cells) -> bool {
    words(&column.name).last().is_some_and(|last| ATTRIBUTES.split(' ').any(|own| own == last))
        || most(column.texts().take(sheet.lines.len().min(100)), is_date)
}

/// Asks for the two ends among some `places`.
pub(super) fn doubt(sheet: &Sheet, places: impl Iterator<Item = usize>) -> Error {
    let names = listed(places.map(|at| sheet.columns[at].name.as_str()));
    let cause = format!("an edge's two ends could be in any of the columns {names}; name them with");
    sheet.error(cause).naming(Setting::EdgeColumns)
}

/// Refuses an array like PyG's `edge_index`, above which pandas writes a row of numbers.
pub(super) fn check_upright(sheet: &Sheet) -> Result<(), Error> {
    let (rows, width) = (sheet.lines.len(), sheet.columns.len());
    let is_numbers = |own: &Cells| {
        let is_named = sheet.has_header && cell::number(&own.name).is_none();
        !is_named && own.texts().take(2).all(|text| cell::name(text).parse::<u64>().is_ok())
    };
    if (2..=3).contains(&rows)
        && width > MOST_COLUMNS_OF_TWO_EDGES
        && sheet.columns[1..].iter().all(is_numbers)
    {
        let cause = format!(
            "these {rows} rows of {width} numbers seem to hold an edge in each column, as edge_index does; \
             save it transposed, or if each row is an edge, name the columns of its ends with"
        );
        return Err(sheet.error(cause).naming(Setting::EdgeColumns));
    }
    Ok(())
}

impl Reader<'_> {
    /// Moves the ends to the front, and says whether it knew them. Only for links is a doubt an error: the other tasks
    /// have lists of nodes, which show a wrong column up.
    pub(super) fn put_ends_first(&self, sheet: &mut Sheet) -> Result<bool, Error> {
        let width = sheet.columns.len();
        // Looking for partners takes the square of the columns, and ends do not stand so far back.
        let free = (0..width.min(64)).filter(|&at| !is_attribute(sheet, &sheet.columns[at]));
        let is_index = |at: usize| at == 0 && ["", "Unnamed: 0"].contains(&sheet.columns[0].name.as_str());
        let free: Vec<_> = free.filter(|&at| !is_index(at)).collect();
        let [first, second, ..] = free[..] else { return Ok(false) };
        let (name, start) = (|at: usize| sheet.columns[at].name.as_str(), usize::from(is_index(0)));
        let share = |[a, b]: [usize; 2]| {
            !sheet.distinct(&sheet.columns[a]).is_disjoint(&sheet.distinct(&sheet.columns[b]))
        };
        let all = free.iter().flat_map(|&a| free.iter().map(move |&b| [a, b]));
        let pairs: Vec<_> =
            all.filter(|&[a, b]| sheet.has_header && are_partners(name(a), name(b))).collect();
        let (are_first, front) = (second == start + 1, [first, second]);
        let are_named = front.iter().all(|&at| names_typed_ids(name(at)))
            || pairs.iter().any(|own| own.contains(&first) && own.contains(&second));
        let is_other = || !share(front) || sheet.columns[first].is_distinct(sheet.lines.len());
        let ends = match pairs[..] {
            _ if are_first && are_named => return Ok(pairs.contains(&front)),
            [] if are_first => return Ok(false),
            // A relation may stand between them.
            [[a, b]] if are_first && width == start + 3 && a.min(b) == first => return Ok(false),
            _ if pairs.contains(&[second, first]) => Some([second, first]),
            _ if are_named || (free.len() == 2 && share(front)) => Some(front),
            [only] if only.iter().any(|at| front.contains(at)) && share(only) && is_other() => Some(only),
            _ if are_first && !is_other() && pairs.iter().flatten().all(|at| !front.contains(at)) => {
                return Ok(false);
            }
            _ => None,
        };
        match ends {
            Some(ends) => sheet.put_first(ends),
            None if self.hints.typing == Typing::ForLinks => return Err(doubt(sheet, 0..width)),
            None => {}
        }
        Ok(ends.is_some())
    }

    /// For links, refuses a first column such as a time, whose values are no ids while the next two share theirs.
    pub(super) fn check_first_column(&self, sheet: &Sheet) -> Result<(), Error> {
        let [first, second, third, ..] = &sheet.columns[..] else { return Ok(()) };
        let is_known = [first, second].iter().all(|own| names_typed_ids(&own.name))
            || (sheet.has_header && is_attribute(sheet, third));
        if self.hints.typing != Typing::ForLinks || is_known {
            return Ok(());
        }
        let [first, second, third] = [first, second, third].map(|own| sheet.distinct(own));
        let within = |some: &FxHashSet<&str>, all: &FxHashSet<&str>| most(some, |own| all.contains(own));
        let are_alike = second.len() >= FEWEST_IDS && within(&second, &third) && within(&third, &second);
        if are_alike && !(within(&first, &second) && within(&second, &first)) {
            return Err(doubt(sheet, 0..3));
        }
        Ok(())
    }
}
