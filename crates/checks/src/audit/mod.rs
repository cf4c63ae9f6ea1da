//! Whether a record agrees with itself. This needs no chain and no key.

mod searched;

use std::collections::{BTreeSet, HashMap};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use counterfoil_record::{Digest, Exchange, Instrument, Payment, Record, Settlement, Subject};
use counterfoil_wire::authorization::{address_credentials, transaction_hash, verify_entry};
use counterfoil_wire::stellar::Network;

use url::{Origin, Url};

use crate::binding::Nonces;
use crate::evidence::Evidence;
use crate::label::Mismatch;
use crate::rail::stellar::{Settled, address_entries, is_retirement, stored};
use crate::rail::{Paid, Rail};
use crate::verdict::quote;
use crate::watchlist::{Concern, Watchlist};

/// What is wrong with a record's evidence, leaving its verdicts aside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// Things that no honest run could have written.
    pub contradictions: Vec<String>,
    /// Things that cannot be checked, such as XDR from a newer protocol.
    pub unchecked: Vec<String>,
    /// Whether the seller's terms left a payment no room for the run's nonce.
    pub unbound: bool,
}

impl Evidence<'_> {
    /// Checks ids, digests, each payment's binding and label, and each settlement against its own XDR.
    pub fn audit(&self) -> Audit {
        let (record, mut audit) = (self.record, Audit::default());
        audit.contradictions = crate::suites::contradictions(record);
        let has_payments = !record.payments.is_empty() || !record.settlements.is_empty();
        let rail = match self.rail() {
            // A client may be tested on another chain, and then leave no payment in the record.
            Some(rail)
                if has_payments
                    || rail.has_seals()
                    || record.run.suite.subject() == Subject::Service =>
            {
                rail
            }
            _ if has_payments => {
                audit.contradicts("it has payments, but not on a network that this build knows");
                return audit;
            }
            _ => return audit,
        };
        audit.numbering(record);
        let origin = origin(&record.run.target);
        let marks: HashMap<_, _> = (record.payments.iter())
            .map(|it| (it.id.as_str(), Marks::of(it, self)))
            .collect();
        // In a buyer run the requests are the client's, and `buyer` audits them.
        for exchange in record.exchanges.iter().filter(|_| !record.run.is_buyer()) {
            audit.exchange(exchange, &origin, &marks);
        }
        let mut nonces = Nonces::of(record, self.json);
        for payment in &record.payments {
            audit.payment(self, payment, &mut nonces);
            if let Err(Mismatch::Contradiction(words)) = self.matches_label(payment) {
                let (id, probe) = (quote(&payment.id), quote(&payment.probe));
                audit.contradicts(format!("payment {id} of the probe {probe} {words}"));
            }
        }
        crate::unbound::audit(self, &mut audit);
        let Rail::Stellar(network) = rail else {
            audit.found(self);
            return audit;
        };
        let watchlist = self.watchlist();
        for settled in &self.settled {
            audit.settlement(self, settled, &watchlist, network);
        }
        for (settlement, error) in &self.unreadable {
            audit
                .unchecked
                .push(format!("{} is {error}", name(settlement)));
        }
        audit
    }
}

/// The settlements that carry a nonce derived from this record, and so belong to no other run.
pub fn bound_settlements(record: &Record) -> Vec<&Settlement> {
    let sound = |it: &Evidence| {
        record.run.suite.subject() == Subject::Service && it.audit() == Audit::default()
    };
    let Some(evidence) = Evidence::within_limits(record).ok().filter(sound) else {
        return Vec::new();
    };
    let spent = evidence.found.iter().filter(|it| !it.effects.is_empty());
    let ours: BTreeSet<_> = (evidence.envelopes().flat_map(address_entries))
        .map(|(_, it)| (&it.address, it.nonce))
        .collect();
    // One borrowed entry must not vouch for a transaction that also spends someone else's.
    let is_bound = |settled: &&Settled| {
        let mut entries = address_entries(&settled.applied.envelope).peekable();
        entries.peek().is_some() && entries.all(|(_, it)| ours.contains(&(&it.address, it.nonce)))
    };
    let bound = evidence.settled.iter().filter(is_bound);
    bound
        .map(|it| it.stored)
        .chain(spent.map(|it| it.settled.stored))
        .collect()
}

impl Audit {
    fn contradicts(&mut self, problem: impl Into<String>) {
        self.contradictions.push(problem.into());
    }

    fn numbering(&mut self, record: &Record) {
        fn counts_up<'a>(prefix: char, ids: impl Iterator<Item = &'a String>) -> bool {
            ids.zip(1..).all(|(id, n)| *id == format!("{prefix}{n}"))
        }
        if !counts_up('e', record.exchanges.iter().map(|it| &it.id))
            || !counts_up('p', record.payments.iter().map(|it| &it.id))
            || !counts_up('r', record.readings.iter().map(|it| &it.id))
        {
            self.contradicts("its evidence is not numbered in order, so some was removed or added");
        }
        let attempts: BTreeSet<_> = record
            .payments
            .iter()
            .map(|it| (&it.check, it.attempt))
            .collect();
        if attempts.len() != record.payments.len() {
            self.contradicts("two payments claim to be the same attempt");
        }
        let hashes: BTreeSet<_> = record.settlements.iter().map(|it| &it.tx_hash).collect();
        if hashes.len() != record.settlements.len() {
            self.contradicts("a settlement is listed twice");
        }
        let options = &record.run.options;
        if !record.payments.is_empty() && (options.read_only || options.keyless) {
            self.contradicts("it has payments, yet says that the run could not pay");
        }
        if record
            .run
            .ledgers
            .as_ref()
            .is_some_and(|it| it.first > it.last)
        {
            self.contradicts("its ledger range ends before it starts");
        }
    }

    fn exchange(
        &mut self,
        exchange: &Exchange,
        target: &Option<Origin>,
        marks: &HashMap<&str, Marks>,
    ) {
        let id = quote(&exchange.id);
        if origin(&exchange.request.url) != *target {
            self.contradicts(format!(
                "exchange {id} went to another origin than the target"
            ));
        }
        if let Some(response) = &exchange.response
            && let Some(body) = &response.body
            && (response.body_sha256 != Digest::of(body).to_string()
                || response.body_length as usize != body.len())
        {
            self.contradicts(format!(
                "the body of exchange {id} does not match its digest"
            ));
        }
        if let Some(paid) = &exchange.payment {
            let marks = marks.get(paid.as_str());
            if !marks.is_some_and(|marks| carries(exchange, marks)) {
                self.contradicts(format!(
                    "exchange {id} does not carry payment {}",
                    quote(paid)
                ));
            }
        }
    }

    fn payment(&mut self, evidence: &Evidence<'_>, payment: &Payment, nonces: &mut Nonces<'_>) {
        let (record, id) = (evidence.record, quote(&payment.id));
        if record
            .run
            .ledgers
            .as_ref()
            .is_none_or(|range| payment.signed_ledger < range.first)
        {
            self.contradicts(format!("payment {id} was signed before the ledger range"));
        }
        let Instrument::Transaction { .. } = payment.instrument else {
            return;
        };
        if let Some(paid) = evidence.paid(payment) {
            return self.binding(evidence, payment, paid, nonces);
        }
        let Some(envelope) = evidence.envelope(payment) else {
            return self.contradicts(format!("payment {id} is not a transaction"));
        };
        // A client under test signs the payments, with nonces of its own.
        if record.run.suite.subject() == Subject::Client {
            return;
        }
        let first = nonces.get(
            &payment.check,
            &payment.probe,
            payment.attempt,
            &payment.challenge,
        );
        let is_bound = first.is_some_and(|first| {
            address_entries(envelope)
                .zip(0..)
                .all(|((_, it), n)| it.nonce == first.wrapping_add(n))
        });
        if !is_bound {
            self.contradicts(not_derived(payment));
        }
    }

    fn settlement(
        &mut self,
        evidence: &Evidence<'_>,
        settled: &Settled<'_>,
        watchlist: &Watchlist,
        network: Network,
    ) {
        let (record, settlement) = (evidence.record, settled.stored);
        let name = name(settlement);
        if hex::encode(settled.applied.hash) != settlement.tx_hash {
            self.contradicts(format!("{name} does not hash to its envelope"));
        }
        if record
            .run
            .ledgers
            .as_ref()
            .is_none_or(|range| settlement.ledger > range.last)
        {
            self.contradicts(format!("{name} lies outside the ledger range"));
        } else if watchlist.concern(settlement.ledger, &settled.applied) != Concern::Settlement {
            self.contradicts(format!(
                "{name} uses none of the run's payments within its range"
            ));
        }
        if record.run.suite.subject() == Subject::Service
            && shows_another_expiry(settled, evidence, network)
        {
            self.contradicts(format!(
                "{name} shows that a payment was signed with another expiry"
            ));
        }
        match &settled.transfers {
            Ok(events)
                if events
                    .iter()
                    .map(stored)
                    .eq(settlement.transfers.iter().cloned()) => {}
            Ok(_) => self.contradicts(format!("the transfers of {name} differ from its events")),
            // An honest run lists no transfers when its RPC's events miss their hash.
            Err(error) if settlement.transfers.is_empty() => {
                self.unchecked.push(format!("{name}: {error}"));
            }
            Err(error) => self.contradicts(format!("{name} lists transfers, but {error}")),
        }
    }
}

fn not_derived(payment: &Payment) -> String {
    format!(
        "the nonce of payment {} was not derived from this run, check and challenge",
        quote(&payment.id)
    )
}

fn name(settlement: &Settlement) -> String {
    format!("settlement {}", quote(&settlement.tx_hash))
}

/// Expiries decide how far the range must reach, so a forger would shorten them.
fn shows_another_expiry(settled: &Settled<'_>, evidence: &Evidence<'_>, network: Network) -> bool {
    evidence
        .envelopes()
        .flat_map(address_entries)
        .any(|(_, ours)| {
            settled.twins_of(ours).any(|twin| {
                let expiry = address_credentials(twin).map(|it| it.signature_expiration_ledger);
                expiry != Some(ours.signature_expiration_ledger)
                    && !is_retirement(twin)
                    && verify_entry(twin, network).is_ok()
            })
        })
}

fn origin(url: &str) -> Option<Origin> {
    Url::parse(url).map(|it| it.origin()).ok()
}

/// The text by which a payment shows in a request.
pub(crate) struct Marks {
    pub(crate) signed: String,
    hash: Option<String>,
}

impl Marks {
    pub(crate) fn of(payment: &Payment, evidence: &Evidence<'_>) -> Self {
        let listed = match &payment.instrument {
            Instrument::Transaction { envelope_xdr } => envelope_xdr,
            Instrument::Voucher { signature, .. } => signature,
        };
        let hash = match (evidence.envelope(payment), evidence.rail()) {
            (Some(envelope), Some(Rail::Stellar(network))) => {
                Some(hex::encode(transaction_hash(envelope, network)))
            }
            _ => None,
        };
        Self {
            signed: evidence
                .paid(payment)
                .map_or_else(|| listed.clone(), Paid::mark),
            hash,
        }
    }
}

/// Whether a request holds the payment, or names it by hash.
fn carries(exchange: &Exchange, Marks { signed, hash }: &Marks) -> bool {
    request_texts(exchange).any(|text| {
        text.contains(signed)
            || hash
                .as_ref()
                .is_some_and(|it| text.to_lowercase().contains(it))
    })
}

/// Where a payment can travel: a request's encoded headers, decoded, and its body.
pub(crate) fn request_texts(exchange: &Exchange) -> impl Iterator<Item = String> {
    let request = &exchange.request;
    let decoded = request.headers.0.iter().filter_map(|(_, value)| {
        let token = value.rsplit(' ').next()?;
        let bytes = STANDARD
            .decode(token)
            .or_else(|_| URL_SAFE_NO_PAD.decode(token));
        String::from_utf8(bytes.ok()?).ok()
    });
    decoded.chain(request.body.clone())
}
