//! Serves a tagger that was trained in Python, from eight threads that share it.
//!
//! `docs/python.md` has the model. Give this the folder with its `model.safetensors`, `words.json` and
//! `tags.json`. For each line of standard input, it prints each word's tag and that tag's probability.

use std::error::Error;
use std::path::{Path, PathBuf};

use dyngrad::nn::{BiRnn, Linear, Lstm};
use dyngrad::{Device, Graph, Init, Parameter, Parameters, Vocabulary};

const THREADS: usize = 8;
const WIDTH: usize = 16;
const UNKNOWN_WORD: usize = 0;

struct Tagger {
    device: Device,
    words: Vocabulary,
    tags: Vocabulary,
    embedding: Parameter,
    encoder: BiRnn,
    output: Linear,
}

impl Tagger {
    fn load(folder: &Path) -> dyngrad::Result<Self> {
        let words = Vocabulary::load(folder.join("words.json"))?;
        let tags = Vocabulary::load(folder.join("tags.json"))?;
        // The callers are the parallel part.
        let device = Device::cpu_with_threads(1)?;
        // The names are those of the attributes in Python.
        let parameters = Parameters::new(&device, 0);
        let embedding =
            parameters.add_table("embedding/weight", &[words.entries().len(), WIDTH], Init::Zeros)?;
        let encoder = BiRnn::new(&parameters, "encoder", Lstm::new(), &[WIDTH, WIDTH])?;
        let output = Linear::new(&parameters, "output", 2 * WIDTH, tags.entries().len())?;
        parameters.load(folder.join("model.safetensors"))?;
        Ok(Self { device, words, tags, embedding, encoder, output })
    }

    fn tag(&self, sentence: &str) -> dyngrad::Result<String> {
        let graph = Graph::inference(&self.device);
        let embed = |word| graph.lookup(&self.embedding, self.words.get(word).unwrap_or(UNKNOWN_WORD));
        let states = self.encoder.run(sentence.split_whitespace().map(embed));
        let chances: Vec<_> = states.into_iter().map(|state| self.output.apply(state).softmax()).collect();
        let mut tagged = Vec::new();
        for chances in chances {
            let (best, chance) = (chances.argmax(0).to_indices()?[0], chances.max().to_scalar()?);
            tagged.push(format!("{}:{chance}", self.tags.entries()[best]));
        }
        Ok(tagged.join(" "))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("give the model's folder")?);
    let tagger = Tagger::load(&folder)?;
    let sentences = std::io::stdin().lines().collect::<Result<Vec<_>, _>>()?;
    std::thread::scope(|scope| {
        let tag_all = |part: &[String]| part.iter().map(|sentence| tagger.tag(sentence)).collect::<Vec<_>>();
        let parts = sentences.chunks(sentences.len().div_ceil(THREADS).max(1));
        let workers: Vec<_> = parts.map(|part| scope.spawn(move || tag_all(part))).collect();
        for line in workers.into_iter().flat_map(|worker| worker.join().expect("tagging does not panic")) {
            println!("{}", line?);
        }
        Ok(())
    })
}
