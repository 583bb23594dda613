//! What a run ends with.

use std::fmt;

use manykind::{Array, Model, Scalar, Simulation};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// Every field, by the names and shapes of `--out`. Where there are totals or control functions, the step, the
    /// parameters and the totals follow, each flattened.
    Fields(Vec<Field>),
    /// The lowest (step, phase, element) that faulted.
    Fault(Fault),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(with = "stored_array")]
    pub values: Array,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// `None` if `std` panicked without naming its caller, as `clamp` and `step_by` do.
    pub line: Option<usize>,
    /// The steps completed before it; `None` in `init`.
    pub step: Option<u64>,
    pub phase: String,
    pub element: usize,
}

impl Outcome {
    pub fn of(model: &Model, simulation: &Simulation) -> Result<Self, manykind::Error> {
        let read = |name: String| Ok(Field { values: simulation.read(&name)?, name });
        let mut fields = model
            .fields()
            .into_iter()
            .map(|field| read(field.name))
            .collect::<Result<Vec<_>, manykind::Error>>()?;
        if !model.totals().is_empty() || !model.controls().is_empty() {
            let mut add = |name, values: Array| {
                fields.push(Field { name, values: values.clone().reshape(vec![values.len()]) })
            };
            add("@step".to_owned(), Array::new(&[], &[simulation.steps_done()])?);
            for name in model.parameters().into_iter().map(|own| own.name) {
                add(format!("@param.{name}"), simulation.parameter(&name)?);
            }
            for name in model.totals().into_iter().map(|own| own.name) {
                add(format!("@total.{name}"), simulation.total(&name)?);
            }
        }
        Ok(Self::Fields(fields))
    }

    pub fn field(&self, name: &str) -> Option<&Array> {
        let Self::Fields(fields) = self else { return None };
        fields.iter().find(|field| field.name == name).map(|field| &field.values)
    }

    pub fn fault(&self) -> Option<&Fault> {
        if let Self::Fault(fault) = self { Some(fault) } else { None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a fault of element {} in `{}`", self.element, self.phase)?;
        self.step.map_or(Ok(()), |step| write!(f, " at step {step}"))?;
        self.line.map_or(Ok(()), |line| write!(f, " on line {line}"))
    }
}

pub(crate) fn array(scalar: &str, shape: &[usize], bytes: Vec<u8>) -> anyhow::Result<Array> {
    use Scalar::*;
    let known =
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64].into_iter().find(|s| s.name() == scalar);
    let scalar = known.ok_or_else(|| anyhow::anyhow!("`{scalar}` is not a scalar type"))?;
    Ok(Array::from_bytes(scalar, shape, bytes)?)
}

mod stored_array {
    use manykind::Array;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(array: &Array, to: S) -> Result<S::Ok, S::Error> {
        (array.scalar().name(), array.shape(), array.bytes()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Array, D::Error> {
        let (scalar, shape, bytes) = <(String, Vec<usize>, Vec<u8>)>::deserialize(from)?;
        super::array(&scalar, &shape, bytes).map_err(D::Error::custom)
    }
}
