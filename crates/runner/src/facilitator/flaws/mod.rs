//! Builds the payments that `/verify` must call invalid: FAC-04 to -10.
//!
//! Each is as close to valid as its flaw allows. Whatever can pass a simulation does, so that a
//! facilitator has nothing but the flaw to refuse it for.

mod stellar;

use counterfoil_checks::facilitator::Flaw;
use counterfoil_checks::rail::Transfer;
use counterfoil_wire::x402::FacilitatorRequest;

use super::parties::{Parties, Prepared};
use crate::halt::Step;
use crate::payer::Payer;
use crate::session::Probe;

const OTHER_SCHEME: &str = "other";

/// The payment with this flaw, or `None` if the asset cannot have it. `signer` is one of the
/// facilitator's accounts, for the flaws that name one.
pub(super) async fn build(
    parties: &Parties<'_>,
    flaw: Flaw,
    signer: Option<&str>,
) -> Step<Option<Prepared>> {
    let (session, sound, probe) = (
        parties.session,
        &parties.transfer,
        Probe::new(flaw.check(), flaw.label()),
    );
    let (payer, price) = (Payer::of(session), sound.amount);
    let edited = async |edit: &(dyn Fn(&mut FacilitatorRequest) + Sync)| {
        let mut valid = parties.valid(probe).await?;
        edit(&mut valid.message);
        Step::Ok(valid)
    };
    let paying = async |amount| {
        parties
            .sound(
                probe,
                &Transfer {
                    amount,
                    ..sound.clone()
                },
            )
            .await
    };
    let priced_at = async |price: i128| {
        Step::Ok(
            parties
                .valid(probe)
                .await?
                .asking(|terms| terms.amount = price.to_string()),
        )
    };
    let defective = async |transfer| parties.pay(probe, &transfer, Some(flaw.defect())).await;

    Ok(Some(match flaw {
        Flaw::Version1 => {
            edited(&|it| (it.x402_version, it.payment_payload.x402_version) = (1, 1)).await?
        }
        Flaw::AcceptedScheme => {
            edited(&|it| it.payment_payload.accepted.scheme = OTHER_SCHEME.into()).await?
        }
        Flaw::RequiredScheme => {
            edited(&|it| it.payment_requirements.scheme = OTHER_SCHEME.into()).await?
        }
        Flaw::AcceptedNetwork => {
            let other = payer.other_network(session);
            edited(&|it| it.payment_payload.accepted.network = other.to_owned()).await?
        }
        // The transfer is changed where it can be: changed terms may be refused by a price or asset policy.
        Flaw::OtherAsset => match payer.other_asset(session, sound).await? {
            Some(asset) => {
                defective(Transfer {
                    asset,
                    ..sound.clone()
                })
                .await?
            }
            None => {
                let other = session.rail()?.other_token(&sound.asset);
                parties
                    .valid(probe)
                    .await?
                    .asking(|terms| terms.asset = other)
            }
        },
        Flaw::OtherRecipient => {
            parties
                .sound(
                    probe,
                    &Transfer {
                        to: parties.bystander.clone()?,
                        ..sound.clone()
                    },
                )
                .await?
        }
        Flaw::OneShort => paying(price - 1).await?,
        Flaw::OneOver if session.affords(price + 1) => paying(price + 1).await?,
        Flaw::OneOver => priced_at(price - 1).await?,
        Flaw::HighBitsShort => priced_at(price + (1 << 64)).await?,
        Flaw::OtherMemo => parties
            .valid(probe)
            .await?
            .asking(|terms| terms.rest["extra"]["memo"] = "another memo".into()),
        _ if matches!(payer, Payer::Stellar) => {
            return stellar::build(parties, probe, flaw, signer).await;
        }
        Flaw::NoBalance => {
            defective(Transfer {
                from: parties.bystander.clone()?,
                ..sound.clone()
            })
            .await?
        }
        Flaw::SignerAsPayer => defective(Transfer {
            amount: 1,
            ..sound.clone()
        })
        .await?
        .asking(|terms| terms.amount = "1".into()),
        _ => defective(sound.clone()).await?,
    }))
}
