//! What headings and the names of files say about types.

use crate::cell;
use crate::graphs::edge_list::names_an_end;

/// Nouns that head the two columns of a table of ratings or the like, and never two roles of the same nodes.
const KINDS: &str = "user customer reviewer visitor student patient author actor person session item movie film \
    product book isbn asin song track artist playlist game anime business restaurant recipe video article paper course \
    tag drug gene disease";
/// Nouns for what one node is to another of its own type.
const ROLES: &str = "friend follower followee followed neighbor neighbour parent child sender receiver recipient citing cited origin \
    winner loser caller callee";
const END_WORDS: [&str; 8] = ["source", "target", "src", "dst", "from", "to", "a", "b"];

/// The words of a heading or of a file's name in lower case. `userId` has two.
pub(in crate::graphs) fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for letter in text.chars() {
        spaced.extend((follows_small && letter.is_uppercase()).then_some(' ').into_iter().chain([letter]));
        follows_small = letter.is_lowercase();
    }
    spaced.split(['_', '-', '.', ' ', ':']).filter(|own| !own.is_empty()).map(str::to_lowercase).collect()
}

/// Whether two names are the same but for letter case, spacing and a plural.
pub(super) fn are_alike(first: &str, second: &str) -> bool {
    let (first, second) = (cell::heading(first), cell::heading(second));
    let is_plural = |plural: &str, one: &str| {
        plural.strip_prefix(one).is_some_and(|rest| ["s", "es"].contains(&rest))
            || plural.strip_suffix("ies").is_some_and(|stem| one.strip_suffix('y') == Some(stem))
    };
    first == second || is_plural(&first, &second) || is_plural(&second, &first)
}

/// Whether one letter more, less, changed or swapped with the next makes one name of the other, or of its singular.
pub(super) fn is_slip(name: &str, known: &str) -> bool {
    let (name, known) = (cell::heading(name), cell::heading(known));
    let is_near = |known: &str| {
        let [first, second] = [&name, known].map(|own| own.chars().collect::<Vec<_>>());
        let start = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
        let (first, second) = (&first[start..], &second[start..]);
        let end = first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count();
        match (&first[..first.len() - end], &second[..second.len() - end]) {
            ([own], []) | ([], [own]) => own.is_alphabetic(),
            ([a], [b]) => a.is_alphabetic() || b.is_alphabetic(),
            ([a, b], [c, d]) => (a, b) == (d, c),
            _ => false,
        }
    };
    // Short names are near each other by chance.
    known.chars().count() > 3
        && !is_kind(&name)
        && (is_near(&known) || known.strip_suffix('s').is_some_and(is_near))
}

/// The noun in a heading such as `userId`, `from_user` or `user2`, unless it only names a place in an edge.
pub(super) fn noun(heading: &str) -> Option<String> {
    let mut words = words(heading.trim_end_matches(char::is_numeric));
    words.retain(|own| !END_WORDS.contains(&own.as_str()) && !["id", "idx", "index"].contains(&own.as_str()));
    if words.iter().any(|own| !is_role(own)) {
        words.retain(|own| !is_role(own));
    }
    let joined = words.join("_");
    let noun = joined.strip_suffix("id").filter(|own| is_kind(own) || is_role(own)).unwrap_or(&joined);
    let is_empty = noun.len() < 2 || ["node", "vertex", "column", "entity"].contains(&noun);
    (!is_empty && !names_an_end(&cell::heading(noun))).then(|| noun.into())
}

pub(super) fn is_kind(noun: &str) -> bool {
    KINDS.split(' ').any(|own| are_alike(own, noun))
}

/// Whether a noun is one that recommendations are made for.
pub(super) fn is_consumer(noun: &str) -> bool {
    ["user", "customer", "reviewer", "visitor"].iter().any(|own| are_alike(own, noun))
}

pub(super) fn is_role(noun: &str) -> bool {
    ROLES.split(' ').any(|own| are_alike(own, noun))
}

/// Whether a heading is that of the ids of some type, as `movieId` and `user` are.
pub(in crate::graphs) fn names_typed_ids(heading: &str) -> bool {
    let has_id = || words(heading).last().is_some_and(|last| last == "id");
    !heading.ends_with(char::is_numeric) && noun(heading).is_some_and(|own| is_kind(&own) || has_id())
}
