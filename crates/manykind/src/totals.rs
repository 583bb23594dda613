//! A model's totals and control functions, as users see them.

use std::collections::BTreeMap;

use manykind_ir::{Scalar, TotalId, TotalKind};

use crate::error::unknown;
use crate::processes::Request;
use crate::{Array, Error, Model, Simulation};

const EXACT: &str = "total.";

/// One field of a model's totals, named by its Rust path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Total {
    pub name: String,
    /// As the model writes it, such as `Sum<f64>` or `[Bins<2>; 3]`.
    pub type_name: String,
    pub scalar: Scalar,
    /// The lengths of the arrays on its path, and then the shape of its bins.
    pub shape: Vec<usize>,
}

impl Model {
    pub fn totals(&self) -> Vec<Total> {
        let describe = |own: &manykind_ir::Total| Total {
            name: own.leaf.name.clone(),
            type_name: own.type_name(),
            scalar: own.leaf.ty,
            shape: own.shape(),
        };
        self.ir().totals.iter().map(describe).collect()
    }

    /// The control functions, in the order in which a step runs them.
    pub fn controls(&self) -> Vec<&str> {
        self.ir().controls.iter().map(|control| control.name.as_str()).collect()
    }

    /// The phases and the control functions together, in that order.
    pub fn step_order(&self) -> Vec<&str> {
        self.ir().parts().into_iter().map(|part| self.ir().part_name(part)).collect()
    }

    pub(crate) fn total_id(&self, name: &str) -> Result<TotalId, Error> {
        let names = Vec::from_iter(self.ir().totals.iter().map(|total| total.leaf.name.as_str()));
        names
            .iter()
            .position(|&own| own == name)
            .map(TotalId::new)
            .ok_or_else(|| unknown("total", name, &names))
    }

    /// The words of each total, from a checkpoint's [`crate::Checkpoint::set_up`].
    pub(crate) fn saved_totals(&self, set_up: &BTreeMap<String, Array>) -> Result<Vec<Vec<u64>>, Error> {
        let words = |total: &manykind_ir::Total| {
            let name = format!("{EXACT}{}", total.leaf.name);
            let fits = |words: &&Array| words.scalar() == Scalar::U64 && words.len() == total.words();
            let lacks = || Error::Input(format!("it lacks the {} words of `{name}`", total.words()));
            Ok(set_up.get(&name).filter(fits).ok_or_else(lacks)?.to_vec()?)
        };
        self.ir().totals.iter().map(words).collect()
    }

    /// The reverse.
    pub(crate) fn totals_to_save(&self, words: &[Vec<u64>]) -> BTreeMap<String, Array> {
        let named = |(total, words): (&manykind_ir::Total, &Vec<u64>)| {
            let shape = [total.shape(), vec![total.width()]].concat();
            (
                format!("{EXACT}{}", total.leaf.name),
                Array::from_bits(Scalar::U64, &shape, words.iter().copied()),
            )
        };
        self.ir().totals.iter().zip(words).map(named).collect()
    }

    pub(crate) fn empty_totals(&self) -> Vec<Vec<u64>> {
        self.ir().totals.iter().map(|total| vec![0; total.words()]).collect()
    }

    /// The totals that can hold NaN.
    pub(crate) fn float_totals(&self) -> impl Iterator<Item = TotalId> {
        let totals = self.ir().totals.iter().enumerate();
        let floats =
            totals.filter(|(_, own)| own.leaf.ty.is_float() && !matches!(own.kind, TotalKind::Bins { .. }));
        floats.map(|(number, _)| TotalId::new(number))
    }
}

impl Simulation {
    /// What a total holds now, in its [`Total::shape`]. It is left as it is.
    ///
    /// An empty `Max` is minus infinity, or the least integer of its type, and an empty `Min` the reverse.
    pub fn total(&self, name: &str) -> Result<Array, Error> {
        let _call = self.call(|| Request::Total(name.to_owned()))?;
        let id = self.model().total_id(name)?;
        Ok(self.model().ir().totals[id.index()].values(&self.state()?.read_total(id)?))
    }

    pub(crate) fn total_words(&self) -> Result<Vec<Vec<u64>>, Error> {
        let (state, count) = (self.state()?, self.model().ir().totals.len());
        (0..count).map(|number| Ok(state.read_total(TotalId::new(number))?)).collect()
    }
}
