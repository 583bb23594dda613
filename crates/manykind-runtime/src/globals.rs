//! Moves the totals, and the settings that control functions change, between a device and the host.

use std::ops::Range;

use manykind_ir::{Array, ColumnId, ParamId, TotalId};
use manykind_plan::{Buffer, Config, TotalsBlock};

use crate::resources::Resources;
use crate::{Engine, Result, require_host_memory};

/// The buffer that holds one of [`manykind_ir::Inputs::settings`], and where in it.
pub fn place_of_setting(config: &Config, number: usize) -> (Buffer, usize) {
    match number.checked_sub(config.model.params.len()) {
        Some(column) => (Buffer::Column(ColumnId::new(column)), 0),
        None => (Buffer::Control, config.control.offset(ParamId::new(number))),
    }
}

impl Resources {
    /// Brings its `inputs` up to date with what control functions have made of them.
    pub fn fetch_settings(&mut self, config: &Config) -> Result<()> {
        let mut params = Vec::new();
        for number in self.changing.clone() {
            let (old, (buffer, offset)) = (self.inputs.setting(number), place_of_setting(config, number));
            let mut bytes = vec![0; old.bytes().len()];
            if buffer != Buffer::Control {
                self.buffers[&buffer].read(0, &mut bytes)?;
            } else {
                // One read serves all parameters.
                if params.is_empty() {
                    params.resize(config.control.hoisted_offset(0), 0);
                    self.buffers[&buffer].read(0, &mut params)?;
                }
                bytes.copy_from_slice(&params[offset..][..old.bytes().len()]);
            }
            *self.inputs.setting_mut(number) =
                Array::from_flat_bytes(old.scalar(), bytes).reshape(old.shape().to_vec());
        }
        Ok(())
    }

    /// Undoes what control functions have done to the settings since they were last fetched.
    pub fn restore_settings(&mut self, config: &Config) -> Result<()> {
        self.changing.clone().into_iter().try_for_each(|number| {
            let ((buffer, offset), bytes) =
                (place_of_setting(config, number), self.inputs.setting(number).clone());
            self.write(buffer, offset, bytes.bytes())
        })
    }

    pub fn ignore_stop(&mut self, config: &Config, is_ignored: bool) -> Result<()> {
        let word = u64::from(is_ignored).to_le_bytes();
        config.model.stop.map_or(Ok(()), |_| self.write(Buffer::Totals, 8 * TotalsBlock::IGNORES_STOP, &word))
    }
}

impl Engine {
    fn words_of(&self, id: TotalId) -> Range<usize> {
        self.code.config.totals.place(id).words.clone()
    }

    /// Equal totals have equal words.
    pub(crate) fn total(&self, id: TotalId) -> Result<Vec<u64>> {
        let place = self.words_of(id);
        require_host_memory(8 * place.len())?;
        let mut words = vec![0; place.len()];
        self.resources.buffers[&Buffer::Totals]
            .read(8 * place.start, bytemuck::cast_slice_mut(&mut words))?;
        self.code.config.model.totals[id.index()].normalise(&mut words);
        Ok(words)
    }

    pub(crate) fn totals(&self) -> Result<Vec<Vec<u64>>> {
        (0..self.code.config.model.totals.len()).map(|number| self.total(TotalId::new(number))).collect()
    }

    /// Takes the words of each total in turn.
    pub(crate) fn set_totals(&mut self, totals: &[Vec<u64>]) -> Result<()> {
        totals.iter().enumerate().try_for_each(|(number, words)| self.set_total(TotalId::new(number), words))
    }

    pub(crate) fn set_total(&mut self, id: TotalId, words: &[u64]) -> Result<()> {
        self.resources.write(Buffer::Totals, 8 * self.words_of(id).start, bytemuck::cast_slice(words))
    }
}
