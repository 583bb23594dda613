//! Fills each block's halos from the blocks that own those rows.
//!
//! Blocks may differ in layout, so a message has one of its own: a column for each shared slot, and then a record for each
//! element, in which the kinds' private slots lie over each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use manykind_codegen::{Command, Reduction};
use manykind_ir::{FieldId, Model, Slot};
use manykind_plan::Buffer;

use super::Block;
use crate::device::{Memory, MessageMemory, Operation};
use crate::mpi::{Pending, Tag};
use crate::reductions::{Listed, Output, StateAt, Sweep, Tables};
use crate::resources::upload;
use crate::view::StridedView;
use crate::{Engine, Planned, Processes, Result};

/// A neighbour is seldom later than this, unless it is choosing a plan.
const PATIENCE: Duration = Duration::from_millis(50);
const ALIGNMENT: usize = 8;

/// Rows that go from one block to another. Each end is a place among all blocks, and the first row there.
struct Route {
    from: (usize, usize),
    to: (usize, usize),
    rows: usize,
}

/// In an order that all processes agree on.
fn routes(blocks: &[Block]) -> Vec<Route> {
    let mut routes = Vec::new();
    for (to, block) in blocks.iter().enumerate().filter(|own| !own.1.own.is_empty()) {
        for mut halo in [0..block.slab.own.start, block.slab.own.end..block.rows] {
            while !halo.is_empty() {
                let row = block.slab.grid_row(halo.start);
                let from = blocks.partition_point(|other| other.own.end <= row);
                let Block { own, slab, .. } = &blocks[from];
                let rows = halo.len().min(own.end - row);
                routes.push(Route {
                    from: (from, slab.own.start + row - own.start),
                    to: (to, halo.start),
                    rows,
                });
                halo.start += rows;
            }
        }
    }
    routes
}

/// Where each slot starts in a message of this many elements, with its pitch; and the message's bytes.
fn arrange(model: &Model, fields: &BTreeSet<FieldId>, elements: usize) -> (Vec<(Slot, usize, usize)>, usize) {
    let mut slots = Vec::from_iter(fields.iter().flat_map(|&field| model.slots(field)));
    slots.sort_by_key(|&slot| Reverse(model.slot_type(slot).size()));
    let (mut shared, mut private, mut end, mut used) =
        (Vec::new(), Vec::new(), 0, vec![0; model.kinds.len()]);
    for slot in slots {
        let size = model.slot_type(slot).size();
        if let Some(kind) = model.field(slot.field).owner {
            private.push((slot, used[kind]));
            used[kind] += size;
        } else {
            shared.push((slot, end, size));
            end += (size * elements).next_multiple_of(ALIGNMENT);
        }
    }
    let widest = private.first().map_or(1, |own| model.slot_type(own.0).size());
    let record = used.into_iter().max().unwrap_or(0).next_multiple_of(widest);
    shared.extend(private.into_iter().map(|(slot, offset)| (slot, end + offset, record)));
    (shared, end + record * elements)
}

struct Message {
    memory: MessageMemory,
    bytes: usize,
    peer: usize,
}

/// What one block does in an exchange.
#[derive(Default)]
struct Part {
    packing: Vec<Sweep>,
    /// The kinds come first, since they tell which other slots an element has.
    unpacking: [Vec<Sweep>; 2],
    tables: Tables,
    /// Places among the messages.
    sends: Vec<usize>,
}

pub struct Exchange {
    processes: Processes,
    messages: Vec<Message>,
    receives: Vec<usize>,
    parts: Vec<Part>,
    /// The lists that sweeps over pools follow.
    lists: Vec<Box<dyn Memory>>,
    sending: Pending,
    receiving: Pending,
    has_kinds: bool,
}

impl Exchange {
    /// `own` are this process's, of `all` blocks.
    pub fn new(
        processes: &Processes,
        all: &[Block],
        own: &[(Block, Planned)],
        fields: &BTreeSet<FieldId>,
    ) -> Result<Self> {
        let (first, Engine { code, device, .. }) =
            (all.partition_point(|block| block.rank < processes.rank()), &own[0].1.engine);
        let kinds = own
            .iter()
            .map(|own| Ok(own.1.engine.read(FieldId::KIND)?.into_bytes()))
            .collect::<Result<Vec<_>>>()?;
        let (messages, receives, lists, sending, receiving) = Default::default();
        let (parts, has_kinds) =
            (own.iter().map(|_| Part::default()).collect(), fields.contains(&FieldId::KIND));
        let mut exchange = Self {
            processes: processes.clone(),
            messages,
            receives,
            parts,
            lists,
            sending,
            receiving,
            has_kinds,
        };
        let mut routes = routes(all);
        // Messages between two processes are told apart by their order, and blocks send in the order in which they are stepped.
        routes.sort_by_cached_key(|route| (super::is_middle(all, route.from.0), route.from.0));
        for Route { from, to, rows } in routes {
            let [source, target] =
                [from.0, to.0].map(|block| block.checked_sub(first).filter(|&place| place < own.len()));
            let (slots, bytes) = arrange(&code.config.model, fields, all[to.0].elements(0..rows).end);
            if bytes == 0 || source.or(target).is_none() {
                continue;
            }
            let is_inner = source.and(target).is_some();
            let memory = device
                .allocate_message(bytes, is_inner || device.gpu().is_some() && processes.knows_cuda()?)?;
            for (place, row, is_target) in [(source, from.1, false), (target, to.1, true)] {
                let Some(place) = place else { continue };
                let sweeps =
                    exchange.sweeps(&own[place], &kinds[place], row..row + rows, (memory.address, &slots))?;
                let part = &mut exchange.parts[place];
                for ((is_payload, _), sweep) in sweeps {
                    let list = if is_target {
                        &mut part.unpacking[usize::from(is_payload)]
                    } else {
                        &mut part.packing
                    };
                    list.push(Sweep { width: is_target.into(), ..sweep });
                }
                let list = if is_target { &mut exchange.receives } else { &mut part.sends };
                list.extend((!is_inner).then_some(exchange.messages.len()));
            }
            exchange.messages.push(Message {
                memory,
                bytes,
                peer: all[if source.is_some() { to.0 } else { from.0 }].rank,
            });
        }
        Ok(exchange)
    }

    /// By whether they move more than the kinds, and by their pool.
    fn sweeps(
        &mut self,
        (block, Planned { engine, .. }): &(Block, Planned),
        kinds: &[u8],
        rows: Range<usize>,
        (message, slots): (u64, &[(Slot, usize, usize)]),
    ) -> Result<BTreeMap<(bool, Option<usize>), Sweep>> {
        let (config, mut sweeps) = (&engine.code.config, BTreeMap::<_, Sweep>::new());
        let window = block.window(&config.model, kinds, rows);
        for &(slot, start, pitch) in slots {
            for view in StridedView::all_of(config, engine.stats(), slot)
                .into_iter()
                .filter_map(|own| own.within(&window))
            {
                let (key, mut listed) = (
                    (slot != Slot::KIND, view.pool),
                    Listed { label: message + start as u64, pitch, ..view.into() },
                );
                if let Some(sweep) = sweeps.get_mut(&key) {
                    sweep.views.push(Listed { items: sweep.views[0].items, ..listed });
                    continue;
                }
                if let Some(pool) = view.pool {
                    let members = (0u64..)
                        .zip(&kinds[window.elements.clone()])
                        .filter(|own| usize::from(*own.1) == pool);
                    let list = upload(
                        &*engine.device,
                        bytemuck::cast_slice(&Vec::from_iter(members.map(|own| own.0))),
                    )?;
                    listed.items = list.address();
                    self.lists.push(list);
                }
                sweeps.insert(key, Sweep::over(Reduction::Pack, listed));
            }
        }
        Ok(sweeps)
    }

    /// What this process sends each time.
    pub fn bytes_sent(&self) -> usize {
        self.parts.iter().flat_map(|part| &part.sends).map(|&message| self.messages[message].bytes).sum()
    }

    /// Then each block must [`Exchange::pack`] and [`Exchange::send`], and after [`Exchange::wait`] each must [`Exchange::unpack`].
    pub fn begin(&mut self) -> Result<()> {
        self.receives.clone().into_iter().try_for_each(|message| self.start(message, false))
    }

    /// For the messages of the last exchange to have left.
    pub fn flush(&mut self) -> Result<()> {
        self.processes.wait(&mut self.sending, PATIENCE)
    }

    pub fn pack(&mut self, place: usize, engine: &Engine) -> Result<()> {
        let Part { packing, tables, .. } = &mut self.parts[place];
        run(engine, std::slice::from_ref(packing), tables)
    }

    pub fn send(&mut self, place: usize) -> Result<()> {
        self.parts[place].sends.clone().into_iter().try_for_each(|message| self.start(message, true))?;
        self.processes.poll(&mut self.receiving).map(drop)
    }

    fn start(&mut self, message: usize, sends: bool) -> Result<()> {
        let Message { memory, bytes, peer } = &self.messages[message];
        let pending = if sends { &mut self.sending } else { &mut self.receiving };
        // SAFETY: packing has ended before a message is sent, and starts again only after `flush`. Unpacking comes after
        // `wait`, and has ended before the next `begin`. `drop` keeps the memory of any message that is on its way.
        unsafe { self.processes.begin(sends, (memory.address, *bytes), (*peer, Tag::Halo), pending) }
    }

    pub fn wait(&mut self) -> Result<()> {
        self.processes.wait(&mut self.receiving, PATIENCE)
    }

    pub fn unpack(&mut self, place: usize, engine: &mut Engine) -> Result<()> {
        let Part { unpacking, tables, .. } = &mut self.parts[place];
        run(engine, unpacking, tables)?;
        if self.has_kinds {
            let sorts = engine.code.plan.prepare.iter().filter(|own| matches!(own, Command::Launch(..)));
            engine.code.run(&Vec::from_iter(sorts.cloned()), &mut engine.resources)?;
        }
        Ok(())
    }
}

impl Drop for Exchange {
    /// Only a failure of MPI leaves any on their way.
    fn drop(&mut self) {
        if !self.sending.is_empty() || !self.receiving.is_empty() {
            std::mem::forget(std::mem::take(&mut self.messages));
        }
    }
}

/// Runs one list of sweeps after another, and waits for them.
fn run(engine: &Engine, stages: &[Vec<Sweep>], tables: &mut Tables) -> Result<()> {
    let state = StateAt::new(&*engine.device, &engine.code, &engine.resources, 0);
    // They write to no log, but every launch names one.
    let output = Output::one_row(&*engine.resources.buffers[&Buffer::Faults]);
    let launches = |sweeps: &Vec<Sweep>| {
        sweeps
            .iter()
            .map(|sweep| state.launch(sweep, output, tables))
            .collect::<Result<_>>()
            .map(Operation::Launch)
    };
    let operations = stages.iter().filter(|own| !own.is_empty()).map(launches).collect::<Result<Vec<_>>>()?;
    if operations.is_empty() {
        return Ok(());
    }
    // SAFETY: the words have just been taken from the engine and from messages that MPI does not use now, and the next line waits.
    unsafe { engine.code.kernels.launch(operations) }?;
    engine.device.finish()
}
