//! Training on several ranks, which are threads here.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};

use dyngrad::host::devices::{Transport, ranks_over};
use dyngrad::nn::Linear;
use dyngrad::{EarlyStopping, ErrorKind, Init, Optimizer, Parameters, Plateau, Ranks, Result, Trainer};

use crate::{assert_close, device, widened};

struct Table {
    barrier: Barrier,
    messages: Mutex<Vec<Vec<u8>>>,
}

struct Seat {
    table: Arc<Table>,
    place: (usize, usize),
    sent: Arc<AtomicUsize>,
}

impl Transport for Seat {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.sent.fetch_add(own.len(), Ordering::Relaxed);
        self.table.messages.lock().unwrap()[self.place.0] = own.to_vec();
        self.table.barrier.wait();
        let all = self.table.messages.lock().unwrap().clone();
        self.table.barrier.wait();
        Ok(all)
    }

    fn sum(&self, values: &mut [f32]) -> Result<()> {
        let all = self.gather(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())?;
        for (index, value) in values.iter_mut().enumerate() {
            *value = all.iter().map(|bytes| f32::from_le_bytes(bytes.as_chunks().0[index])).sum();
        }
        Ok(())
    }

    fn is_dropped_in_step(&self) -> bool {
        true
    }
}

/// What `work` gives on each rank. It also gets a count of the bytes that its rank has sent.
fn on_ranks<T: Send>(count: usize, work: impl Fn(Ranks, &AtomicUsize) -> T + Sync) -> Vec<T> {
    let table =
        Arc::new(Table { barrier: Barrier::new(count), messages: Mutex::new(vec![Vec::new(); count]) });
    let run = |rank| {
        let sent = Arc::<AtomicUsize>::default();
        work(
            ranks_over(Seat { table: Arc::clone(&table), place: (rank, count), sent: Arc::clone(&sent) }),
            &sent,
        )
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|rank| scope.spawn(move || run(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn weights(parameters: &Parameters) -> Vec<f32> {
    parameters.iter().flat_map(|parameter| parameter.to_vec().unwrap()).collect()
}

/// Batches of 1 to 7 examples. Word 5 uses the whole table, so it is dense on some ranks only.
fn train(ranks: &Ranks, seed: u64) -> Vec<f32> {
    let parameters = Parameters::new(&device(), seed);
    let words = parameters.add_table("words", &[9, 4], Init::Glorot).unwrap();
    let output = Linear::new(&parameters, "output", 4, 3).unwrap();
    parameters.add("unused", &[2], Init::Glorot).unwrap();
    let trainer = Trainer::new(&parameters, Optimizer::momentum(0.1, 0.9).with_l2(0.01)).with_clipping(0.5);
    let mut trainer = trainer.with_ranks(ranks).unwrap();
    for size in 1..=7 {
        let batch: Vec<usize> = (0..size).map(|example| example * size % 9).collect();
        let graph = trainer.graph();
        for &word in ranks.share(&batch) {
            let mut x = graph.lookup(&words, word);
            if word == 5 {
                x += graph.parameter(&words).mean_axis(0);
            }
            (output.apply(x).cross_entropy(word % 3) / size as f32).backward().unwrap();
        }
        trainer.step().unwrap();
    }
    weights(&parameters)
}

#[test]
fn ranks_act_on_the_mean_of_their_reports() {
    let outcomes = on_ranks(2, |ranks, _| {
        let parameters = Parameters::new(&device(), 1);
        parameters.add("weight", &[2], Init::Glorot).unwrap();
        let trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_plateau(Plateau::new(0, 0.5));
        let mut trainer = trainer.with_early_stopping(EarlyStopping::new(1)).with_ranks(&ranks).unwrap();
        let is_best =
            [[2.0, 4.0], [f64::NAN, 1.0], [1.0, 6.0]].map(|all| trainer.report_loss(all[ranks.rank()]).ok());
        (is_best, trainer.best().unwrap().value, trainer.should_stop(), trainer.rate())
    });
    assert_eq!(outcomes, [([Some(true), None, Some(false)], 3.0, true, 0.5); 2]);
}

#[test]
fn ranks_start_from_the_first_and_train_as_one_process_does() {
    let alone = widened(&train(&Ranks::alone(), 1));
    for count in 1..=4 {
        let all = on_ranks(count, |ranks, _| train(&ranks, 1 + ranks.rank() as u64));
        assert_close(&all[0], &alone);
        assert!(all.iter().all(|own| *own == all[0]));
    }
}

#[test]
fn a_step_sends_dense_gradients_whole_and_of_tables_only_the_entries_used() {
    const DENSE: usize = 1_500_000;
    let results = on_ranks(2, |ranks, sent| {
        let parameters = Parameters::new(&device(), 1);
        let words = parameters.add_table("words", &[50_000, 8], Init::Zeros).unwrap();
        let dense = parameters.add("dense", &[DENSE], Init::Zeros).unwrap();
        let bias = parameters.add("bias", &[1], Init::Zeros).unwrap();
        let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_ranks(&ranks).unwrap();
        let (graph, before) = (trainer.graph(), sent.load(Ordering::Relaxed));
        let looked_up = graph.lookup(&words, [7, 7, ranks.rank()]).sum();
        (looked_up + graph.parameter(&dense).sum() + graph.parameter(&bias).sum() * 3.0).backward().unwrap();
        trainer.step().unwrap();
        assert_eq!((dense.to_vec().unwrap(), bias.to_vec().unwrap()), (vec![-2.0; DENSE], vec![-6.0]));
        let firsts: Vec<_> = words.to_vec().unwrap().into_iter().step_by(8).take(9).collect();
        (firsts, sent.load(Ordering::Relaxed) - before)
    });
    let bytes = 17 + 4 * 3 + 2 * 4 * (1 + 8) + 4 * (DENSE + 1);
    assert_eq!(results, vec![(vec![-1.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, -4.0, 0.0], bytes); 2]);
}

#[test]
fn each_rank_has_its_share_and_its_own_draws() {
    let mask = |ranks: &Ranks| {
        let trainer = Trainer::new(&crate::parameters(), Optimizer::sgd(1.0)).with_ranks(ranks).unwrap();
        trainer.graph().ones(&[64]).dropout(0.5).to_vec().unwrap()
    };
    let all = on_ranks(3, |ranks, _| {
        let mut totals = [ranks.rank() as f64, 0.5];
        ranks.sum(&mut totals).unwrap();
        assert_eq!(totals, [3.0, 1.5]);
        (ranks.share(&[1, 2, 3, 4]).to_vec(), mask(&ranks))
    });
    assert_eq!([&all[0].0[..], &all[1].0, &all[2].0], [&[1, 2][..], &[3], &[4]]);
    assert_eq!(all[0].1, mask(&Ranks::alone()));
    assert!(all[0].1 != all[1].1 && all[1].1 != all[2].1);
}

#[test]
fn ranks_that_part_ways_get_an_error_and_not_a_hang() {
    type Work = fn(&Ranks, Parameters) -> Result<()>;
    fn trainer(parameters: &Parameters) -> Trainer {
        Trainer::new(parameters, Optimizer::sgd(1.0))
    }
    let cases: [(Work, &str); _] = [
        (
            |ranks, model| trainer(&model).with_pinned("batch", 8 + ranks.rank()).with_ranks(ranks).map(drop),
            "ranks 0 and 1 differ: batch is 8 on one and 9 on the other",
        ),
        (
            |ranks, model| {
                model.add("more", &[1 + ranks.rank()], Init::Zeros)?;
                trainer(&model).with_ranks(ranks).map(drop)
            },
            "ranks 0 and 1 differ: their parameters have other shapes",
        ),
        (
            |ranks, model| {
                let mut trainer = trainer(&model).with_ranks(ranks)?;
                (0..2 - ranks.rank()).try_for_each(|_| trainer.step())
            },
            "step: rank 1 has ended before the others",
        ),
        (
            |ranks, model| {
                let mut trainer = trainer(&model);
                (0..ranks.rank()).try_for_each(|_| trainer.step())?;
                trainer.with_ranks(ranks)?.step()
            },
            "step: rank 0 has taken 0 steps, but rank 1 1; all must load the same checkpoint",
        ),
        (
            |ranks, model| {
                model.set_frozen(ranks.rank() == 1);
                trainer(&model).with_ranks(ranks)?.step()
            },
            "step: ranks 0 and 1 train different parameters",
        ),
        (
            |ranks, model| {
                let mut trainer = trainer(&model).with_ranks(ranks)?;
                if ranks.rank() == 0 { trainer.step() } else { ranks.sum(&mut [1.0]) }
            },
            "step: ranks 0 and 1 are at different calls; all must make the same ones",
        ),
        (|ranks, _| ranks.sum(&mut vec![0.0; ranks.rank()]), "sum: rank 0 has 0 values, but rank 1 has 1"),
    ];
    for (work, message) in cases {
        let mut outcomes = on_ranks(2, |ranks, _| {
            let model = crate::parameters();
            model.add("weight", &[2], Init::Zeros)?;
            work(&ranks, model)
        });
        let error = outcomes.swap_remove(0).unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Ranks, message));
    }
}

#[test]
fn a_bad_gradient_on_one_rank_is_dropped_by_all() {
    let all = on_ranks(2, |ranks, _| {
        let parameters = crate::parameters();
        let weight = parameters.add("weight", &[1], Init::Zeros).unwrap();
        let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0)).with_ranks(&ranks).unwrap();
        weight.set_gradient(&[[1.0, f32::NAN][ranks.rank()]]).unwrap();
        let kind = trainer.step().unwrap_err().kind();
        weight.set_gradient(&[1.0]).unwrap();
        trainer.step().unwrap();
        (kind, weight.to_vec().unwrap())
    });
    assert_eq!(all, vec![(ErrorKind::NotFinite, vec![-2.0]); 2]);
}

#[test]
fn a_step_covers_what_any_rank_reached_and_nothing_else() {
    let all = on_ranks(2, |ranks, _| {
        let parameters = crate::parameters();
        for owner in ["first", "second", "none"] {
            parameters.scope(owner).add("weight", &[1], Init::Constant(1.0)).unwrap();
            parameters.scope(owner).add_table("table", &[2], Init::Constant(1.0)).unwrap();
        }
        let trainer = Trainer::new(&parameters, Optimizer::sgd(0.5)).with_weight_decay(0.5);
        let mut trainer = trainer.with_ranks(&ranks).unwrap();
        let own = parameters.scope(["first", "second"][ranks.rank()]);
        (trainer.graph().lookup(&own.get("table").unwrap(), 0) + &own.get("weight").unwrap())
            .backward()
            .unwrap();
        trainer.step().unwrap();
        weights(&parameters)
    });
    assert_eq!(all, vec![vec![0.25, 0.25, 0.5, 0.25, 0.25, 0.5, 1.0, 1.0, 1.0]; 2]);
}

#[test]
fn a_saved_gradient_counts_once_and_ranks_cannot_save_theirs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let start = || {
        let parameters = crate::parameters();
        (parameters.add("weight", &[1], Init::Zeros).unwrap(), Trainer::new(&parameters, Optimizer::sgd(1.0)))
    };
    let (weight, trainer) = start();
    weight.set_gradient(&[1.0]).unwrap();
    trainer.save(&path).unwrap();
    let all = on_ranks(2, |ranks, _| {
        let (weight, trainer) = start();
        let mut trainer = trainer.with_ranks(&ranks).unwrap();
        trainer.load(&path).unwrap();
        trainer.step().unwrap();
        weight.set_gradient(&[1.0]).unwrap();
        (
            weight.to_vec().unwrap(),
            trainer.save(&path).unwrap_err().message().ends_with("save after the step"),
        )
    });
    assert_eq!(all, vec![(vec![-1.0], true); 2]);
}
