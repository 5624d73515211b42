//! How likely each tag is at each word under a CRF, by the forward-backward algorithm.

use anyhow::Result;
use dyngrad::nn::Crf;

fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let highest = terms.clone().fold(f64::MIN, f64::max);
    highest + terms.map(|term| (term - highest).exp()).sum::<f64>().ln()
}

/// From `scores` of `[words, tags]`, the logarithms of the probabilities, in the same shape.
pub fn log_marginals(crf: &Crf, scores: &[f32]) -> Result<Vec<f32>> {
    let wide = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
    let (scores, transitions) = (wide(scores), wide(&crf.transitions().to_vec()?));
    let (start, end) = (wide(&crf.start().to_vec()?), wide(&crf.end().to_vec()?));
    let (tags, words) = (start.len(), scores.len() / start.len());
    // The summed scores of all paths up to each tag, and on from it, without the tag's own.
    let (mut before, mut after) = (vec![start; words], vec![end; words]);
    for step in 1..words {
        let (left, right) = (step - 1, words - step);
        let into =
            |to| {
                log_sum_exp((0..tags).map(|from| {
                    before[left][from] + scores[left * tags + from] + transitions[from * tags + to]
                }))
            };
        before[step] = (0..tags).map(into).collect();
        let out_of = |from: usize| {
            log_sum_exp(
                (0..tags)
                    .map(|to| transitions[from * tags + to] + scores[right * tags + to] + after[right][to]),
            )
        };
        after[right - 1] = (0..tags).map(out_of).collect();
    }
    let through = |at: usize| before[at / tags][at % tags] + scores[at] + after[at / tags][at % tags];
    let total = log_sum_exp((0..tags).map(through));
    Ok((0..scores.len()).map(|at| (through(at) - total) as f32).collect())
}

#[cfg(test)]
mod tests {
    use dyngrad::nn::Crf;
    use dyngrad::{Device, Graph, Parameters};

    #[test]
    fn a_marginal_is_the_sum_over_the_paths_through_it() {
        let device = Device::cpu().unwrap();
        let crf = Crf::new(&Parameters::new(&device, 1), "crf", 2).unwrap();
        crf.transitions().set(&[0.3, -1.0, 2.0, 0.1]).unwrap();
        crf.start().set(&[0.5, -0.5]).unwrap();
        crf.end().set(&[-0.2, 0.9]).unwrap();
        let (scores, graph, mut expected) =
            ([1.0, 0.0, -0.5, 2.0, 0.7, 0.2], Graph::inference(&device), [0.0; 6]);
        for path in (0..8).map(|bits: usize| [bits & 1, bits >> 1 & 1, bits >> 2]) {
            let chance = (-crf.loss(graph.input(&scores, &[3, 2]), path).to_scalar().unwrap()).exp();
            (0..3).for_each(|word| expected[2 * word + path[word]] += chance);
        }
        let found = super::log_marginals(&crf, &scores).unwrap();
        assert!(found.iter().zip(expected).all(|(own, sum)| (own.exp() - sum).abs() < 1e-5), "{found:?}");
    }
}
