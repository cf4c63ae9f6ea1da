//! Readings of a seller's extensions, taken before redaction: X402-36 to -38.
//!
//! An extension can repeat the tester's request, so the record may hold only part of it.

use counterfoil_checks::id;
use counterfoil_checks::x402::{SchemaFaults, challenge_in, probe, signed_offers, signed_receipt};
use counterfoil_wire::x402::offer_receipt::Statement;

use crate::halt::{Halt, Step};
use crate::session::{Answer, Probe, Session};

const MAX_FAULTS: usize = 8;

/// Validates the `bazaar` extension against its own schema. No `$ref` is ever fetched.
pub(super) fn discovery(session: &Session<'_>, opening: &Answer) -> Step {
    let challenge = challenge_in(&opening.response()?.headers).ok_or(Halt::Answered)?;
    let bazaar = &challenge["extensions"]["bazaar"];
    let faults = match jsonschema::validator_for(&bazaar["schema"]) {
        Ok(schema) => (schema.iter_errors(&bazaar["info"]).take(MAX_FAULTS))
            .map(|it| format!("info{}: {}", it.instance_path(), it.masked()))
            .collect(),
        Err(error) => vec![format!("its schema cannot be used: {}", error.masked())],
    };
    session.record_reading(
        Probe::new(id::X402_36, probe::SCHEMA),
        &SchemaFaults(faults),
    );
    Ok(())
}

/// What the signed offers say, where they had to be withheld.
pub(super) fn offers(session: &Session<'_>, opening: &Answer) -> Step {
    let offers = signed_offers(&opening.response()?.headers);
    let read: Vec<_> = offers.iter().map(Statement::offer).collect();
    session.record_reading(Probe::new(id::X402_37, probe::WITHHELD), &read);
    Ok(())
}

/// The same for the signed receipt.
pub(super) fn receipt(session: &Session<'_>, paid: &Answer) -> Step {
    let read = Vec::from_iter(
        signed_receipt(&paid.response()?.headers)
            .as_ref()
            .map(Statement::receipt),
    );
    session.record_reading(Probe::new(id::X402_38, probe::WITHHELD), &read);
    Ok(())
}
