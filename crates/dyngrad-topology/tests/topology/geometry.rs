//! Radius graphs and nearest neighbours against a comparison of all pairs.

use dyngrad_topology::TopologyErrorKind::{Size, Usage};
use dyngrad_topology::{Neighbors, Points, Topology};
use rand::{RngExt, SeedableRng};

use crate::support::{Random, assert_fails, edges_of};

/// The target, the source and the shift.
type Edge = (u32, u32, [i32; 3]);

const CUBE: [f64; 9] = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];

struct Example {
    positions: Vec<f64>,
    size: usize,
    cell: Vec<f64>,
    periodic: Vec<bool>,
}

impl Example {
    fn open(positions: Vec<f64>, size: usize) -> Self {
        Self { positions, size, cell: Vec::new(), periodic: Vec::new() }
    }

    /// Dense or sparse, now and then flat, on a grid that makes ties, or with points far away.
    fn cloud(random: &mut Random) -> Self {
        let (size, count) = (random.random_range(1..=5), [0, 1, 2, 9, 300][random.random_range(0..5)]);
        let sides: Vec<f64> = (0..size).map(|_| [0.0, 2.0, 8.0, 60.0][random.random_range(0..4)]).collect();
        let (is_on_grid, has_outliers) = (random.random_ratio(1, 3), random.random_ratio(1, 3));
        let coordinate = |at: usize| {
            let value = sides[at % size] * random.random_range(-0.5..0.5);
            let is_far = has_outliers && random.random_ratio(1, 10);
            let offset = if is_far { [1e9, -1e16, 1e40][random.random_range(0..3)] } else { 0.0 };
            offset + if is_on_grid { value.round() } else { value }
        };
        Self::open((0..count * size).map(coordinate).collect(), size)
    }

    /// In a triclinic cell that is at least 0.6 wide, and up to a cell outside it.
    fn crystal(random: &mut Random, size: usize) -> Self {
        let (count, side) = [(0, 1.0), (1, 1.0), (3, 1.0), (14, 3.0)][random.random_range(0..4)];
        let periodic: Vec<bool> = (0..size).map(|_| random.random_ratio(3, 4)).collect();
        let entry = |at: usize| match (periodic[at / size], at / size == at % size) {
            (false, _) => 0.0,
            (true, true) => side * random.random_range(1.0..1.3),
            (true, false) => side * random.random_range(-0.2..0.2),
        };
        let cell = (0..size * size).map(entry).collect();
        let positions = (0..count * size).map(|_| side * random.random_range(-0.6..1.0)).collect();
        Self { positions, size, cell, periodic }
    }

    fn points(&self) -> Points<'_> {
        let points = Points::new(&self.positions, self.size);
        if self.cell.is_empty() { points } else { points.with_cell(&self.cell, &self.periodic) }
    }

    fn count(&self) -> usize {
        self.positions.len() / self.size
    }

    fn squared_length(&self, (target, source, shift): Edge) -> f64 {
        let along = |axis: usize| {
            let at = |node: u32| self.positions[node as usize * self.size + axis];
            let rows = self.cell.chunks(self.size).zip(shift);
            at(source) - at(target) + rows.map(|(row, times)| row[axis] * f64::from(times)).sum::<f64>()
        };
        (0..self.size).map(|axis| along(axis).powi(2)).sum()
    }

    /// All that could enter `target` with shifts of up to `most`, in order.
    fn candidates(&self, target: u32, most: i32) -> Vec<Edge> {
        let [a, b, c] = [0, 1, 2].map(|axis| if self.periodic.get(axis) == Some(&true) { most } else { 0 });
        let shifts = || (-a..=a).flat_map(|a| (-b..=b).flat_map(move |b| (-c..=c).map(move |c| [a, b, c])));
        let all =
            (0..self.count() as u32).flat_map(|source| shifts().map(move |shift| (target, source, shift)));
        all.filter(|&edge| edge != (target, target, [0; 3])).collect()
    }

    fn within(&self, cutoff: f64) -> Vec<Edge> {
        let all = (0..self.count() as u32).flat_map(|target| self.candidates(target, 8));
        all.filter(|&edge| self.squared_length(edge) < cutoff * cutoff).collect()
    }

    fn nearest(&self, k: usize) -> Vec<Edge> {
        let row = |target| {
            let mut all = self.candidates(target, 8);
            all.sort_by_cached_key(|&edge| self.squared_length(edge).to_bits());
            all.into_iter().take(k)
        };
        (0..self.count() as u32).flat_map(row).collect()
    }
}

fn edges(neighbors: &Neighbors) -> Vec<Edge> {
    let size = neighbors.dimensions();
    let shift = |edge: usize| {
        let row = neighbors.shifts().map_or(&[][..], |shifts| &shifts[edge * size..][..size]);
        std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0))
    };
    let ends = edges_of(neighbors.topology()).into_iter().enumerate();
    ends.map(|(edge, (source, target))| (target, source, shift(edge))).collect()
}

fn seeded(count: u64) -> impl Iterator<Item = Random> {
    (0..count).map(Random::seed_from_u64)
}

#[test]
fn clouds_have_the_edges_that_all_pairs_give() {
    for mut random in seeded(200) {
        let example = Example::cloud(&mut random);
        let cutoff = [1e-30, 1.0, 2.0, 3.3][random.random_range(0..4)];
        let found = Topology::radius_graph(&example.points(), cutoff).unwrap();
        assert_eq!((found.topology().node_count(), found.shifts()), (example.count(), None));
        assert_eq!(edges(&found), example.within(cutoff));
        let k = [0, 1, 5, 40, usize::MAX][random.random_range(0..5)];
        assert_eq!(edges(&Topology::knn_graph(&example.points(), k).unwrap()), example.nearest(k));
    }
}

#[test]
fn crystals_have_the_edges_that_all_images_give() {
    for mut random in seeded(120) {
        let size = random.random_range(1..=3);
        let example = Example::crystal(&mut random, size);
        let (cutoff, k) = (random.random_range(0.3..2.4), random.random_range(0..9));
        assert_eq!(
            edges(&Topology::radius_graph(&example.points(), cutoff).unwrap()),
            example.within(cutoff)
        );

        // Rounding decides between opposite images.
        let (mut found, expected) =
            (edges(&Topology::knn_graph(&example.points(), k).unwrap()), example.nearest(k));
        assert_eq!(found.len(), expected.len());
        for (&found, &expected) in found.iter().zip(&expected) {
            assert_eq!(found.0, expected.0);
            assert!((example.squared_length(found) - example.squared_length(expected)).abs() < 1e-9);
        }
        found.sort_unstable();
        found.dedup();
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
fn a_skewed_cell_and_distant_points_change_only_the_shifts() {
    let lengths = |positions: &[f64], cell: &[f64]| {
        let example =
            Example { positions: positions.into(), size: 3, cell: cell.into(), periodic: vec![true; 3] };
        let found =
            [Topology::radius_graph(&example.points(), 2.3), Topology::knn_graph(&example.points(), 9)];
        found.map(|found| {
            let rounded = |edge: Edge| (edge.0, (example.squared_length(edge) * 1e4).round() as i64);
            let mut all: Vec<_> = edges(&found.unwrap()).into_iter().map(rounded).collect();
            all.sort_unstable();
            all
        })
    };
    let expected = lengths(&[0.1, 0.2, 0.3, 0.6, 0.4, 0.9], &CUBE);
    let skewed = [1.0, 0.0, 0.0, 700.0, 1.0, 0.0, -300.0, 500.0, 1.0];
    assert_eq!(lengths(&[0.1, 0.2, 0.3, 0.6, 0.4, 0.9], &skewed), expected);
    assert_eq!(lengths(&[1e6 + 0.1, 0.2, 0.3, 0.6, 0.4 - 1e6, 0.9], &CUBE), expected);
}

#[test]
fn an_edge_at_the_very_cutoff_has_its_reverse() {
    let positions: Vec<f64> = (0..7).flat_map(|at| [0.1 * f64::from(at), 0.3, 0.0]).collect();
    let cell = CUBE.map(|value| 0.7 * value);
    for cutoff in (1..12).map(|steps| 0.1 * f64::from(steps)) {
        let points = Points::new(&positions, 3).with_cell(&cell, &[true; 3]);
        let found = edges(&Topology::radius_graph(&points, cutoff).unwrap());
        let reverse = |&(target, source, shift): &Edge| (source, target, shift.map(|cells| -cells));
        assert!(found.iter().all(|edge| found.binary_search(&reverse(edge)).is_ok()));
    }
}

#[test]
fn a_batch_is_its_graphs_side_by_side() {
    type Search = fn(&Points<'_>) -> Neighbors;
    let searches: [Search; 2] = [
        |points| Topology::radius_graph(points, 1.5).unwrap(),
        |points| Topology::knn_graph(points, 4).unwrap(),
    ];
    for (mut random, search) in seeded(40).zip(searches.into_iter().cycle()) {
        let members: Vec<_> =
            (0..random.random_range(0..5)).map(|_| Example::crystal(&mut random, 3)).collect();
        let positions: Vec<f64> = members.iter().flat_map(|own| own.positions.clone()).collect();
        let cells: Vec<f64> = members.iter().flat_map(|own| own.cell.clone()).collect();
        let periodic: Vec<bool> = members.iter().flat_map(|own| own.periodic.clone()).collect();
        let counts: Vec<_> = members.iter().map(Example::count).collect();
        let batch =
            search(&Points::new(&positions, 3).with_node_counts(&counts).with_cell(&cells, &periodic));
        let alone: Vec<_> = members.iter().map(|own| search(&own.points())).collect();
        assert_eq!(batch.topology(), &Topology::batch(alone.iter().map(Neighbors::topology)).unwrap());
        assert!(edges(&batch).iter().map(|edge| edge.2).eq(alone.iter().flat_map(edges).map(|edge| edge.2)));
    }
}

/// Comparing all pairs would take minutes here.
#[test]
fn very_many_points_in_one_place_or_very_far_apart_are_no_trouble() {
    const COUNT: usize = 200_000;
    let together = Topology::knn_graph(&Points::new(&vec![1.0; COUNT], 1), 2).unwrap();
    assert_eq!(together.topology().sources()[..8], [1, 2, 0, 2, 0, 1, 0, 1]);
    assert_eq!(together.topology().sources()[2 * COUNT - 2..], [0, 1]);
    let pairs: Vec<f64> = (0..COUNT).map(|at| (at / 2) as f64 * 1e200).collect();
    assert_eq!(Topology::radius_graph(&Points::new(&pairs, 1), 1.0).unwrap().topology().edge_count(), COUNT);
}

#[test]
fn bad_points_and_cutoffs_are_refused() {
    let fails = |points: Points<'_>, cutoff, kind, cause: &str| {
        assert_fails(Topology::radius_graph(&points, cutoff), kind, &format!("radius_graph: {cause}"));
    };
    let two = Points::new(&[0.0, 0.0, 0.0, 0.5, 0.0, 0.0], 3);
    for cutoff in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        fails(two, cutoff, Usage, &format!("the cutoff is {cutoff}; expected a finite number above 0"));
    }
    fails(two, 1e200, Usage, "the cutoff is 1e200, whose square is out of a float's range");
    fails(
        Points::new(&[0.0, f64::NAN], 1),
        1.0,
        Usage,
        "point 1 has the coordinate NaN; expected finite numbers",
    );
    fails(Points::new(&[0.0; 4], 3), 1.0, Size, "4 coordinates are not rows of 3");
    fails(Points::new(&[], 0), 1.0, Size, "the points have 0 dimensions; expected at least 1");
    fails(two.with_node_counts(&[1, 2]), 1.0, Size, "the node counts add up to 3, but there are 2 points");

    let cause = "there are 3 numbers in the cell; expected 9, or that for each graph";
    fails(two.with_cell(&[1.0; 3], &[true; 3]), 1.0, Size, cause);
    fails(
        two.with_cell(&CUBE, &[true]),
        1.0,
        Size,
        "there are 1 periodic flags; expected 3, or that for each graph",
    );
    fails(
        two.with_cell(&[f64::NAN; 9], &[false; 3]),
        1.0,
        Usage,
        "the cell holds NaN; expected finite numbers",
    );
    let cause = "the points have 4 dimensions, but a cell can have at most 3";
    fails(Points::new(&[0.0; 4], 4).with_cell(&[1.0; 16], &[true; 4]), 1.0, Usage, cause);
    let flat = [CUBE, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0]].concat();
    let cause = "the cell of graph 1 is singular: its periodic vector 2, [1.0, 1.0, 0.0], is zero or a combination \
                 of the others";
    fails(two.with_node_counts(&[1, 1]).with_cell(&flat, &[true; 3]), 1.0, Usage, cause);
    let cause = "point 0 or its images are over 8388608 cells from the origin";
    fails(Points::new(&[1e30], 1).with_cell(&[1.0], &[true]), 1.0, Usage, cause);

    let cause = "reaching 1000 in a cell that is 1.000e0 wide takes 1.6e10 periodic images, which is more than the \
                 limit of 4194358";
    fails(two.with_cell(&CUBE, &[true; 3]), 1000.0, Size, cause);
    let too_many = "the graph would have more edges than the limit of 268435456";
    fails(Points::new(&vec![0.0; 100_000], 1), 1.0, Size, too_many);
    assert_fails(
        Topology::knn_graph(&two.with_cell(&CUBE, &[true; 3]), usize::MAX),
        Size,
        &format!("knn_graph: {too_many}"),
    );
}
