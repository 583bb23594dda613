//! Of the processes that share a simulation, the first writes the files, and the others do as it says.

use anyhow::Result;
use manykind::{Communicator, Error, Simulation};

use crate::watch::Host;

/// This process's value, or else the error of the first process that has one.
pub fn agree<T>(communicator: &Communicator, own: Result<T>) -> Result<T> {
    let plain = |cause: &anyhow::Error| match cause.downcast_ref() {
        Some(error @ (Error::Model(_) | Error::Fault(_) | Error::NotFinite(_) | Error::BlewUp(_))) => {
            error.clone()
        }
        _ => Error::Input(format!("{cause:#}")),
    };
    let agreed = communicator.agree(own.as_ref().map(drop).map_err(plain));
    match agreed {
        Err(cause) if own.is_ok() || communicator.rank() > 0 => Err(cause.into()),
        _ => own,
    }
}

/// Runs `work` on the first process. It gives the others its error, and their hosts any signal that it has heard of.
pub fn led<H: Host + ?Sized>(
    simulation: &mut Simulation,
    host: &mut H,
    work: impl FnOnce(&mut Simulation, &mut H) -> Result<()>,
) -> Result<()> {
    let outcome = if simulation.communicator().rank() == 0 {
        simulation.lead(|simulation| work(simulation, host))?
    } else {
        simulation.follow(|| host.signal())?.into_iter().for_each(|signal| host.hear(signal));
        Ok(())
    };
    agree(simulation.communicator(), outcome)
}
