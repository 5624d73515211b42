//! `--embeddings`: matches pretrained word vectors to a model's vocabulary.

use anyhow::{Result, ensure};
use dyngrad::{Parameter, WordVectors};
use dyngrad_data::{Vocabulary, normal_form};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::arguments::{TextOptions, WIDEST};
use crate::input::ReadOptions;
use crate::progress::note;
use crate::training::Checksum;

/// How a model spells the entries of its vocabulary.
#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    AsWritten,
    Lower,
}

pub struct Pretrained {
    vectors: WordVectors,
    /// For each word in lower case and composed form, its first spelling in the file.
    spellings: FxHashMap<String, String>,
}

impl Pretrained {
    /// Reads the vectors of `words` in any letter case, if the flags name a file. The first `extra` other
    /// words of the file join `words`, and `embedding_size` becomes the vectors' length.
    pub fn read(
        options: &TextOptions,
        reading: ReadOptions,
        words: &mut Vocabulary,
        case: Case,
        extra: usize,
        embedding_size: &mut u16,
    ) -> Result<Option<Self>> {
        let Some(path) = &options.embeddings else { return Ok(None) };
        let trained = words.entries().len();
        let wanted: FxHashSet<_> = words.entries().iter().map(|word| word.to_lowercase()).collect();
        let spelt = |word: &str| {
            if reading.spelling.keeps_form { word.into() } else { normal_form(word).into_owned() }
        };
        let vectors = WordVectors::read_filtered(path, |word| {
            let word = &spelt(word);
            let lower = word.to_lowercase();
            let entry = if case == Case::Lower { &lower } else { word };
            // The vector of another spelling would hide the trained one that the model falls back on.
            if words.entries().len() - trained < extra && words.get(&lower).is_none_or(|own| own >= trained) {
                words.add(entry);
            }
            wanted.contains(&lower) || words.get(entry).is_some()
        })?;

        let (name, width) = (path.display(), vectors.width());
        ensure!(width <= WIDEST.into(), "{name}: the vectors have {width} numbers; the limit is {WIDEST}");
        if let Some(asked) = options.embedding_size {
            ensure!(
                width == usize::from(asked),
                "{name}: the vectors have {width} numbers, but --embedding-size is {asked}"
            );
        }
        *embedding_size = width as u16;

        let mut spellings = FxHashMap::default();
        for word in vectors.words() {
            spellings.entry(spelt(word).to_lowercase()).or_insert_with(|| word.to_owned());
        }
        let this = Self { vectors, spellings };
        let covered = words.entries()[..trained].iter().filter(|word| this.vector(word).is_some()).count();
        let (kept, level) = (words.entries().len() - trained, if covered == 0 { "warning: " } else { "" });
        note(&format!(
            "{level}{name}: vectors of {width} for {covered} of the {trained} training words, and for {kept} others"
        ));
        Ok(Some(this))
    }

    /// Sets the rows of `table` that belong to those of `words` that have a vector, and returns their checksum.
    pub fn fill(self, table: &Parameter, words: &Vocabulary) -> Result<Checksum> {
        let found =
            words.entries().iter().enumerate().filter_map(|(row, word)| Some((row, self.vector(word)?)));
        let (rows, vectors): (Vec<_>, Vec<_>) = found.unzip();
        let (values, mut checksum) = (vectors.concat(), Checksum::default());
        rows.iter().for_each(|&row| checksum.number(row));
        values.iter().for_each(|&value| checksum.float(value));
        table.set_entries(&rows, &values)?;
        Ok(checksum)
    }

    fn vector(&self, word: &str) -> Option<&[f32]> {
        self.vectors.get(word).or_else(|| {
            let lower = word.to_lowercase();
            self.vectors.get(&lower).or_else(|| self.vectors.get(self.spellings.get(&lower)?))
        })
    }
}
