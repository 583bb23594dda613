//! Brings a simulation's fields to the host.

use manykind_ir::FieldId;

use crate::processes::{Part, Request};
use crate::simulation::Runner;
use crate::{Array, Error, Simulation, fields};

impl Simulation {
    /// `kind` and a shared field have the grid's shape. A private field is packed in grid order, with one row for
    /// each element of its kind. Each array on the field's path adds a last axis.
    pub fn read(&self, field: &str) -> Result<Array, Error> {
        Ok(self.read_all(&[field])?.remove(0))
    }

    /// As [`Simulation::read`] for each. It is quicker, since fields that lie together leave the device once.
    pub fn read_all(&self, fields: &[&str]) -> Result<Vec<Array>, Error> {
        let _call = self.call(|| Request::ReadAll(Request::names(fields)))?;
        let whole = |(field, values): (FieldId, Array)| {
            let (shape, scalar) = (self.shape_of(field, &values)?, values.scalar());
            Ok(Array::from_bytes(scalar, &shape, self.share.joined(values.into_bytes(), !self.role.is_led)?))
        };
        // A follower gets no bytes to fill a shape with, but must still take part in joining every field.
        let arrays = self.read_own(fields)?.into_iter().map(whole).collect::<Result<Vec<_>, Error>>()?;
        Ok(arrays.into_iter().collect::<Result<_, _>>()?)
    }

    /// The same, a process's rows at a time. With `over_grid`, a private field has a value for every element.
    ///
    /// The inner error is that of `take`, which then gets no more.
    #[doc(hidden)]
    pub fn read_in_parts<E>(
        &self,
        fields: &[&str],
        over_grid: bool,
        mut take: impl FnMut(Part) -> Result<(), E>,
    ) -> Result<Result<(), E>, Error> {
        let _call = self.call(|| Request::ReadInParts(Request::names(fields), over_grid))?;
        let (own, kinds) = (self.read_own(fields)?, over_grid.then(|| self.runner.kinds()).transpose()?);
        let mut taken = Ok(());
        for (place, (field, values)) in own.into_iter().enumerate() {
            let about = self.model().ir().field(field);
            let (shape, bytes) = match &kinds {
                Some(kinds) => {
                    ([self.shape(), &about.leaf.axes].concat(), fields::over_grid(about, values, kinds))
                }
                None => (self.shape_of(field, &values)?, values.into_bytes()),
            };
            let mut shape = Some(&shape[..]);
            self.share.each_part(&bytes, !self.role.is_led, |bytes| {
                if taken.is_ok() {
                    taken = take(Part { field: place, shape: shape.take(), bytes });
                }
            })?;
        }
        Ok(taken)
    }

    /// Those of this process's rows, without a shape.
    fn read_own(&self, fields: &[&str]) -> Result<Vec<(FieldId, Array)>, Error> {
        let (fields, state) = (self.model().field_ids(fields)?, self.state()?);
        let flat = state.read_fields(&fields)?;
        for (&field, values) in fields.iter().zip(&flat) {
            self.guard.check_values(state, field, values, self.steps_done())?;
        }
        Ok(fields.into_iter().zip(flat).collect())
    }

    /// The whole field's.
    fn shape_of(&self, field: FieldId, own: &Array) -> Result<Vec<usize>, Error> {
        let about = self.model().ir().field(field);
        let members = match (about.owner, own.len().checked_div(about.leaf.components())) {
            (None, _) => return Ok([self.shape(), &about.leaf.axes].concat()),
            (Some(_), Some(rows)) => rows,
            (Some(kind), None) => fields::count_of(&self.runner.kinds()?, kind),
        };
        Ok([&[self.share.processes().reduce(members, |a, b| a + b)?], &about.leaf.axes[..]].concat())
    }

    /// Fails if the host lacks the memory for [`Simulation::read_in_parts`].
    #[doc(hidden)]
    pub fn require_room_to_read(&self, fields: &[&str]) -> Result<(), Error> {
        let _call = self.call(|| Request::RequireRoomToRead(Request::names(fields)))?;
        let fields = self.model().field_ids(fields)?;
        let bytes = match &self.runner {
            Runner::Compiled(compiled) => compiled.engine.bytes_to_read(&fields),
            Runner::Split(slabs) => slabs.bytes_to_read(&fields),
            Runner::Reference(_) => 0,
        };
        self.communicator().require_memory(bytes)
    }
}
