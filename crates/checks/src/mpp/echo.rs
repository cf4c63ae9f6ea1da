//! What is wrong with the challenge that a payment's credential echoes.

use counterfoil_record::Exchange;
use counterfoil_wire::mpp::{Challenge, Credential};

use crate::label::{Labelled, Mismatch, doubt};
use crate::rail::Defect;

/// The credential in a request, in whichever header it travelled.
pub(crate) fn credential(exchange: &Exchange) -> Option<Credential> {
    let mut values = exchange.request.headers.0.iter();
    values.find_map(|(_, value)| Credential::from_header(value).ok())
}

/// The probe's defect, if it lies in the echo of the `issued` challenge and every request has it.
///
/// Other probes are not held to their echo: a valid payment may go again under a new challenge.
pub(crate) fn echo_defect(
    it: Labelled<'_>,
    issued: &Challenge,
) -> Result<Option<Defect>, Mismatch> {
    let Some(defect @ (Defect::AlteredChallenge | Defect::UsedChallenge)) = it.intended() else {
        return Ok(None);
    };
    let sendings = it.sendings()?;
    let paid = (it.evidence.record.exchanges.iter())
        .take_while(|other| sendings.first().is_some_and(|first| first.id != other.id))
        .filter(|other| other.payment.is_some());
    let used: Vec<String> = match defect {
        Defect::UsedChallenge => (paid.filter_map(credential).map(|it| it.challenge.id)).collect(),
        _ => Vec::new(),
    };
    for exchange in &sendings {
        let echo = credential(exchange)
            .ok_or_else(|| doubt("is sent in a credential that cannot be read"))?
            .challenge;
        let has_it = match defect {
            Defect::UsedChallenge => used.contains(&echo.id),
            _ => (&echo.id, &echo.expires) != (&issued.id, &issued.expires),
        };
        if !has_it {
            return Ok(None);
        }
    }
    Ok(Some(defect))
}
