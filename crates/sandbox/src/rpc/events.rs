//! `getEvents`: contract, payment and fee events, filtered and paged.

use std::fmt;

use chrono::{DateTime, SecondsFormat};
use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractId, Hash, ScVal, TransactionEventStage,
};

use super::params::{Pagination, decode, require_retained};
use super::{Answer, RpcError, merged, window};
use crate::chain::{Chain, ClosedLedger};
use crate::encoding::{all_to_base64, to_base64};

const DEFAULT_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 10_000;
/// One call scans no more, so an empty page is not the end.
const LEDGERS_PER_CALL: u32 = 10_000;
/// The limit on filters, and on the contracts and the topic patterns of each.
const MOST_ALTERNATIVES: usize = 5;
const MOST_SEGMENTS: usize = 4;
const LAST_TRANSACTION: u32 = (1 << 20) - 1;
const LAST_OPERATION: u32 = (1 << 12) - 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    start_ledger: Option<u32>,
    end_ledger: Option<u32>,
    filters: Option<Vec<FilterRequest>>,
    pagination: Option<Pagination>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FilterRequest {
    #[serde(rename = "type")]
    kinds: Option<String>,
    contract_ids: Option<Vec<String>>,
    topics: Option<Vec<Vec<String>>>,
}

pub(super) fn page(chain: &Chain, request: Request) -> Answer {
    let pagination = request.pagination.unwrap_or_default();
    let limit = pagination.limit(DEFAULT_PAGE, LARGEST_PAGE);
    let limit = limit.map_err(RpcError::invalid_params)? as usize;
    let filters = alternatives("filters", request.filters, Filter::new)?;
    let bounds = [request.start_ledger, request.end_ledger].map(|it| it.filter(|&it| it > 0));
    let after = pagination.cursor().map(Position::parse).transpose()?;
    let start = match (after, bounds) {
        (Some(after), [None, None]) => after.ledger,
        (None, [Some(start), _]) => start,
        (Some(_), _) => {
            let complaint = "ledger ranges and cursor cannot both be set";
            return Err(RpcError::invalid_params(complaint));
        }
        (None, [None, _]) => return Err(RpcError::invalid_params("startLedger must be positive")),
    };
    require_retained(chain, start)?;
    let end = (start + LEDGERS_PER_CALL).min(bounds[1].unwrap_or(u32::MAX));
    let last = chain.history.latest().sequence().min(end - 1);

    let ledgers = chain.history.range(start..=last).iter();
    let found: Vec<_> = ledgers
        .flat_map(|ledger| events_of(ledger))
        .filter(|it| Some(it.position) > after)
        .filter(|it| any_or_none(&filters, |filter| filter.matches(it.event)))
        .take(limit)
        .collect();
    let cursor = match found.last() {
        Some(event) if found.len() == limit => event.position,
        _ => Position::end_of(last),
    };
    let events: Vec<_> = found.iter().map(Emitted::to_json).collect();
    let page = json!({"events": events, "cursor": cursor.to_string()});
    Ok(merged(window(chain), page))
}

/// An event's place in the chain. Written out, it is both its id and a cursor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    ledger: u32,
    transaction: u32,
    operation: u32,
    event: u32,
}

impl Position {
    fn end_of(ledger: u32) -> Self {
        Self {
            ledger,
            transaction: LAST_TRANSACTION,
            operation: LAST_OPERATION,
            event: u32::MAX,
        }
    }

    fn parse(cursor: &str) -> Result<Self, RpcError> {
        let read = || {
            let (packed, event) = cursor.split_once('-')?;
            let packed: u64 = packed.parse().ok()?;
            Some(Self {
                ledger: (packed >> 32) as u32,
                transaction: packed as u32 >> 12,
                operation: packed as u32 & LAST_OPERATION,
                event: event.parse().ok()?,
            })
        };
        read().ok_or_else(|| RpcError::invalid_params("invalid event id in the cursor"))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = self.transaction << 12 | self.operation;
        let packed = u64::from(self.ledger) << 32 | u64::from(within);
        write!(f, "{packed:019}-{:010}", self.event)
    }
}

struct Emitted<'a> {
    position: Position,
    close_time: u64,
    transaction: &'a Hash,
    event: &'a ContractEvent,
}

impl Emitted<'_> {
    fn to_json(&self) -> Value {
        let ContractEventBody::V0(body) = &self.event.body;
        let closed = DateTime::from_timestamp(self.close_time.cast_signed(), 0);
        json!({
            "type": kind(self.event),
            "ledger": self.position.ledger,
            "ledgerClosedAt": closed.map(|it| it.to_rfc3339_opts(SecondsFormat::Secs, true)),
            "contractId": self.event.contract_id.as_ref().map(ContractId::to_string),
            "id": self.position.to_string(),
            "operationIndex": self.position.operation,
            "transactionIndex": self.position.transaction,
            "txHash": self.transaction.to_string(),
            "topic": all_to_base64(&body.topics),
            "value": to_base64(&body.data),
        })
    }
}

/// Fees come before the ledger's first transaction, and refunds after its last.
fn events_of(ledger: &ClosedLedger) -> Vec<Emitted<'_>> {
    let mut emitted = Vec::new();
    let (mut fees, mut refunds) = (0, 0);
    for tx in ledger.transactions() {
        let mut emit = |transaction, operation, index, event| {
            emitted.push(Emitted {
                position: Position {
                    ledger: ledger.sequence(),
                    transaction,
                    operation,
                    event: index,
                },
                close_time: ledger.close_time(),
                transaction: &tx.applied.result.transaction_hash,
                event,
            });
        };
        for staged in &tx.meta().events {
            let (place, count) = match staged.stage {
                TransactionEventStage::BeforeAllTxs => (0, &mut fees),
                _ => (LAST_TRANSACTION, &mut refunds),
            };
            emit(place, 0, *count, &staged.event);
            *count += 1;
        }
        for (operation, meta) in (0..).zip(&tx.meta().operations) {
            for (index, event) in (0..).zip(&meta.events) {
                emit(tx.order, operation, index, event);
            }
        }
    }
    emitted.sort_by_key(|it| it.position);
    emitted
}

fn kind(event: &ContractEvent) -> String {
    event.type_.name().to_lowercase()
}

/// In each list, any one item may match, and an empty list matches everything.
struct Filter {
    kinds: Vec<String>,
    contracts: Vec<ContractId>,
    topics: Vec<Pattern>,
}

impl Filter {
    fn new(request: FilterRequest) -> Result<Self, RpcError> {
        let kinds = request.kinds.unwrap_or_default();
        let kinds: Vec<_> = kinds.split_terminator(',').map(str::to_owned).collect();
        if kinds.iter().any(|it| it != "contract" && it != "system") {
            let complaint = "if set, type must be either 'system' or 'contract'";
            return Err(RpcError::invalid_params(complaint));
        }
        let contract = |id: String| {
            let parsed = id.parse();
            parsed.map_err(|_| RpcError::invalid_params("a contract ID is invalid"))
        };
        Ok(Self {
            kinds,
            contracts: alternatives("contract IDs", request.contract_ids, contract)?,
            topics: alternatives("topics", request.topics, Pattern::new)?,
        })
    }

    fn matches(&self, event: &ContractEvent) -> bool {
        let ContractEventBody::V0(body) = &event.body;
        any_or_none(&self.kinds, |it| *it == kind(event))
            && any_or_none(&self.contracts, |it| Some(it) == event.contract_id.as_ref())
            && any_or_none(&self.topics, |it| it.matches(&body.topics))
    }
}

struct Pattern {
    /// `None` is `*`: any one topic.
    segments: Vec<Option<ScVal>>,
    /// A final `**`: any number of further topics.
    open_ended: bool,
}

impl Pattern {
    fn new(mut segments: Vec<String>) -> Result<Self, RpcError> {
        let open_ended = segments.pop_if(|last| last == "**").is_some();
        if segments.len() > MOST_SEGMENTS || (segments.is_empty() && !open_ended) {
            return Err(RpcError::invalid_params(
                "a topic must have 1 to 4 segments",
            ));
        }
        let read = |text: &String| (text != "*").then(|| decode("a topic", text)).transpose();
        Ok(Self {
            segments: segments.iter().map(read).collect::<Result<_, _>>()?,
            open_ended,
        })
    }

    fn matches(&self, topics: &[ScVal]) -> bool {
        let wanted = self.segments.len();
        let mut pairs = self.segments.iter().zip(topics);
        (topics.len() == wanted || self.open_ended && topics.len() > wanted)
            && pairs.all(|(segment, topic)| segment.as_ref().is_none_or(|it| it == topic))
    }
}

fn alternatives<A, B>(
    what: &str,
    items: Option<Vec<A>>,
    read: impl Fn(A) -> Result<B, RpcError>,
) -> Result<Vec<B>, RpcError> {
    let items = items.unwrap_or_default();
    if items.len() > MOST_ALTERNATIVES {
        let complaint = format!("maximum {MOST_ALTERNATIVES} {what}");
        return Err(RpcError::invalid_params(complaint));
    }
    items.into_iter().map(read).collect()
}

fn any_or_none<T>(alternatives: &[T], matches: impl Fn(&T) -> bool) -> bool {
    alternatives.is_empty() || alternatives.iter().any(matches)
}
