//! Small helpers for lists.

/// The position of `entry` in `list`, to which it is added if need be.
#[inline]
pub(crate) fn position_in<T: PartialEq>(list: &mut Vec<T>, entry: T) -> usize {
    list.iter().position(|known| *known == entry).unwrap_or_else(|| {
        list.push(entry);
        list.len() - 1
    })
}
