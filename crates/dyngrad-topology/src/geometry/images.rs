//! Periodic images: copies of the points around their cell, among which a search needs no boundaries.

use super::lattice::Lattice;
use super::points::Cloud;
use super::{Shift, Vector, dot, padded, plus};
use crate::error::{Result, fail};
use crate::id::room_for;

/// A graph may have this many images beyond `IMAGES_PER_POINT` for each point.
const SPARE_IMAGES: usize = 1 << 22;
const IMAGES_PER_POINT: usize = 27;
/// In cells. The difference of two such shifts is exact as an `f32`.
const FARTHEST: f64 = (1 << 23) as f64;

#[derive(Clone, Copy)]
pub(super) struct Image {
    /// Only the first three coordinates.
    pub(super) position: Vector,
    pub(super) node: u32,
    /// From the point as it was given.
    pub(super) shift: Shift,
    /// Each point has one such image, inside the cell, from which its neighbours are sought.
    pub(super) is_central: bool,
}

impl Image {
    /// The shift of an edge from here to `target`.
    pub(super) fn shift_from(&self, target: &Self) -> Shift {
        std::array::from_fn(|axis| self.shift[axis] - target.shift[axis])
    }
}

pub(super) struct Images {
    /// In order of node, and then of shift.
    pub(super) all: Vec<Image>,
    /// How far rounding may have moved two of them apart or together.
    pub(super) error: f64,
}

impl Images {
    /// All that lie within `reach` of a central one, and some more. Without a lattice, the points themselves.
    pub(super) fn new(operation: &str, cloud: &Cloud<'_>, reach: f64) -> Result<Self> {
        if let Some(lattice) = &cloud.lattice {
            return Self::periodic(operation, cloud, lattice, reach);
        }
        let mut all = room_for(operation, "point", cloud.len())?;
        let image =
            |node| Image { position: padded(cloud.point(node)), node, shift: [0; 3], is_central: true };
        all.extend((0..cloud.len() as u32).map(image));
        Ok(Self { all, error: 0.0 })
    }

    fn periodic(operation: &str, cloud: &Cloud<'_>, lattice: &Lattice, reach: f64) -> Result<Self> {
        let nodes = 0..cloud.len() as u32;
        // The central cell is around the origin. The margin on its half width covers rounding.
        let bounds = lattice.duals.map(|dual| 0.500_001 + reach * dot(dual, dual).sqrt());
        // For each axis: the step to the central image, and the first and last steps.
        let steps = |node: u32| -> [Vector; 3] {
            let position = padded(cloud.point(node));
            std::array::from_fn(|axis| {
                let place = dot(position, lattice.duals[axis]);
                [-place.round(), (-bounds[axis] - place).ceil(), (bounds[axis] - place).floor()]
            })
        };
        let too_far = |node: u32| {
            let point = cloud.first + node as usize;
            fail!(Usage, "{operation}: point {point} or its images are over {FARTHEST} cells from the origin")
        };
        let mut count = 0.0;
        for node in nodes.clone() {
            let steps = steps(node);
            if !steps.iter().all(|[central, ..]| central.abs() <= FARTHEST) {
                return too_far(node);
            }
            count += steps.iter().map(|[_, first, last]| last - first + 1.0).product::<f64>();
        }
        let limit = SPARE_IMAGES + IMAGES_PER_POINT * cloud.len();
        if count > limit as f64 {
            let width =
                lattice.duals.iter().map(|&dual| dot(dual, dual).sqrt().recip()).fold(f64::MAX, f64::min);
            fail!(
                Size,
                "{operation}: reaching {reach} in a cell that is {width:.3e} wide takes {count:.1e} periodic images, \
                 which is more than the limit of {limit}"
            );
        }

        let (mut all, mut longest) = (room_for(operation, "image", count as usize)?, reach);
        for node in nodes {
            let (steps, point) = (steps(node), padded(cloud.point(node)));
            let along = |axis: usize| (steps[axis][1] as i64..=steps[axis][2] as i64).map(|step| step as f64);
            let start = all.len();
            for step in along(0).flat_map(|a| along(1).flat_map(move |b| along(2).map(move |c| [a, b, c]))) {
                let shift = lattice.in_cell(step);
                if !shift.iter().all(|cells| cells.abs() <= FARTHEST) {
                    return too_far(node);
                }
                let shift = shift.map(|cells| cells as i32);
                let translation = lattice.translation(shift);
                longest = translation.iter().fold(longest, |longest, value| longest.max(value.abs()));
                let is_central = step == steps.map(|[central, ..]| central);
                all.push(Image { position: plus(point, 1.0, translation), node, shift, is_central });
            }
            all[start..].sort_unstable_by_key(|image| image.shift);
        }
        Ok(Self { all, error: 1e-9 * longest })
    }
}
