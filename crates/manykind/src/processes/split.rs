//! Starts a run on several processes: finds the kinds, cuts the grid by their cost, and gives each process its slab.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use manykind_ir::FieldId;
use manykind_runtime::{Block, Division, Planned, Prices, Slabs, Splitting};

use super::Share;
use crate::setup::Opened;
use crate::{Error, Setup};

/// Slabs are timed and cut again until the costliest is priced at most this many times as high as the cheapest.
const BALANCED: f64 = 1.04;
const MOST_TIMINGS: u32 = 4;
/// The timings may take this share of the run. Each takes about this many passes.
const TIMING_SHARE: f64 = 0.1;
const TIMED_PASSES: f64 = 10.0;
/// While no kind's share of a slab differs by more than this between two, the cost model's errors are the same for all.
const ALIKE: f64 = 0.05;

impl Setup {
    pub(crate) fn slabs(&self, device: &Opened) -> Result<Slabs, Error> {
        let (communicator, began) = (&self.communicator, Instant::now());
        let steps = self.splitting.steps.max(self.plan.map_or(1, |plan| plan.steps_per_pass()));
        let division = Division::new(
            &communicator.0,
            &self.problem_on(device),
            &self.inputs,
            Splitting { steps, ..self.splitting },
        );
        self.plan.map_or(Ok(()), |plan| division.problem.check(plan.0))?;
        let mut prices = self.prices(device, &division)?;
        let (survey, mut timed, mut is_settled) = (began.elapsed().as_secs_f64(), 0, false);
        let (steps, first) =
            (self.steps_ahead() as f64, self.resumed.as_ref().map_or(0, |resumed| resumed.step));
        let mut costs = prices.costs(&communicator.0)?;
        loop {
            let slabs = costs.cut(communicator.size());
            let step = costs.of(&slabs[0]);
            let blocks = division.blocks(&slabs, step);
            let (mut engines, loaded) =
                self.engines(device, &division, &blocks, slabs[communicator.rank()].clone())?;
            let pass = engines[0].engine.code().config.plan.steps_per_pass() as f64;
            let can_afford =
                f64::from(timed + 1) * (survey + TIMED_PASSES * pass * step) <= TIMING_SHARE * steps * step;
            let of_kind = |kind| engines.iter().map(|own| own.engine.stats().counts[kind]).sum();
            let counts = Vec::from_iter((0..self.model.kinds().len()).map(of_kind));
            let is_uneven = self.mixes_differ(&counts)?;
            let wants_timing = !is_settled && can_afford && is_uneven && division.gathered.is_empty();
            if !communicator.0.broadcast(Some(wants_timing))? {
                return Ok(Slabs::new(division, blocks, engines, loaded)?);
            }
            let own = Slabs::time(&mut engines, first).map(|seconds| (counts, seconds));
            prices
                .correct(communicator.0.gather(own)?.into_iter().collect::<Option<_>>().unwrap_or_default());
            (costs, timed) = (prices.costs(&communicator.0)?, timed + 1);
            is_settled = spread(slabs.iter().map(|rows| costs.of(rows))) <= BALANCED || timed == MOST_TIMINGS;
        }
    }

    fn mixes_differ(&self, counts: &[usize]) -> Result<bool, Error> {
        let elements = counts.iter().sum::<usize>() as f64;
        let ends = Vec::from_iter(counts.iter().map(|&count| count as f64 / elements).map(|own| (own, own)));
        let widen = |all: Vec<(f64, f64)>, more: Vec<(f64, f64)>| {
            all.iter().zip(more).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).collect()
        };
        Ok(self.communicator.0.reduce(ends, widen)?.iter().any(|(least, most)| most - least > ALIKE))
    }

    /// Each process finds the kinds of an equal number of rows, and tests its share of the files.
    fn prices(&self, device: &Opened, division: &Division) -> Result<Prices, Error> {
        let (communicator, shape) = (&self.communicator, &self.inputs.shape);
        let (rank, size) = (communicator.rank(), communicator.size());
        communicator
            .agree(self.files_in_parts().skip(rank).step_by(size).try_for_each(|file| file.verify()))?;
        let share = Share {
            communicator: communicator.clone(),
            shape: shape.clone(),
            rows: shape[0] * rank / size..shape[0] * (rank + 1) / size,
        };
        let labels = communicator.agree(self.labels_of(std::slice::from_ref(&share.rows)))?;
        let labels = labels.as_deref().map(Vec::as_slice);
        let kinds = division.find_kinds(&**device, share.rows.clone(), labels).map_err(self.describer())?;
        self.refuse_ignored_map(&share, labels, &kinds)?;
        Ok(Prices::predict(&communicator.0, &division.problem, device.hardware(), share.rows, &kinds)?)
    }

    /// One for each of this process's blocks, and the fields that have been loaded into them.
    fn engines(
        &self,
        device: &Opened,
        division: &Division,
        all: &[Block],
        rows: Range<usize>,
    ) -> Result<(Vec<Planned>, BTreeSet<FieldId>), Error> {
        let communicator = &self.communicator;
        let blocks = Vec::from_iter(all.iter().filter(|block| block.rank == communicator.rank()).cloned());
        let mut starts = communicator.agree(division.starts(device, &blocks, |runs| self.labels_of(runs)))?;
        let kinds =
            Vec::from_iter(blocks.iter().zip(&starts).map(|(block, start)| &start.map[block.own_elements()]))
                .concat();
        let share = Share { communicator: communicator.clone(), shape: self.inputs.shape.clone(), rows };
        let mut loaded = BTreeSet::new();
        for (field, values) in self.loads(&share, &kinds)? {
            let mut rest = values.bytes();
            for (block, start) in blocks.iter().zip(&mut starts) {
                start.loads.push((
                    field,
                    Arc::new(block.take_values(self.model.ir(), field, &start.map, &mut rest)),
                ));
            }
            loaded.insert(field);
        }
        starts.iter_mut().for_each(|start| start.poison = self.poison);
        if let Some(resumed) = self.resumed.as_ref().filter(|_| communicator.rank() == 0) {
            starts[0].totals.clone_from(&resumed.totals);
        }
        // A trial could follow the zeros of a field that has not been gathered for ever.
        let may_time = division.gathered.is_empty();
        let context = format!("slab {} {:?} {}", division.steps, division.halo.depth, communicator.size());
        let engines = Slabs::engines(&starts, |start| self.planned(start, &context, may_time));
        Ok((communicator.agree(engines.map_err(Error::from))?, loaded))
    }
}

/// The greatest over the least.
fn spread(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(0.0, f64::max) / values.fold(f64::INFINITY, f64::min)
}
