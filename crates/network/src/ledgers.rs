//! Streaming a range of ledgers through `getLedgers`.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use counterfoil_ledger::{Ledger, Sha256Hash};
use counterfoil_wire::stellar::Network;
use futures::StreamExt;
use futures::stream::{BoxStream, try_unfold};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use crate::{Fault, Rpc, RpcError};

/// Pages start small because a pubnet ledger is over a megabyte, then grow towards this size.
const PAGE_BYTES: usize = 4 << 20;
const FIRST_PAGE: u32 = 4;
/// The most that `getLedgers` allows.
const LARGEST_PAGE: u32 = 200;

impl Rpc {
    /// Every ledger of `range` in order, each checked against its own hashes and the ledger
    /// before it. The stream is either complete or ends with an error.
    pub fn ledgers(
        &self,
        range: RangeInclusive<u32>,
        network: Network,
    ) -> BoxStream<'static, Result<Ledger, RpcError>> {
        let pager = Pager {
            rpc: self.clone(),
            network,
            remaining: range,
            previous: None,
            page: VecDeque::new(),
            page_size: FIRST_PAGE,
            largest_page: LARGEST_PAGE,
        };
        try_unfold(pager, |mut pager| async move {
            Ok(pager.next().await?.map(|ledger| (ledger, pager)))
        })
        .boxed()
    }
}

struct Pager {
    rpc: Rpc,
    network: Network,
    remaining: RangeInclusive<u32>,
    previous: Option<Sha256Hash>,
    /// Still encoded: a decoded ledger takes many times the memory.
    page: VecDeque<RawLedger>,
    page_size: u32,
    /// Lowered for good once a page proves too much for the server.
    largest_page: u32,
}

impl Pager {
    async fn next(&mut self) -> Result<Option<Ledger>, RpcError> {
        let Some(sequence) = self.remaining.next() else {
            return Ok(None);
        };
        let raw = loop {
            match self.page.pop_front() {
                Some(raw) => break raw,
                None => self.page = self.fetch(sequence).await?,
            }
        };
        let meta = self.rpc.decode("metadataXdr", &raw.metadata_xdr)?;
        let ledger = Ledger::from_meta(meta, self.network)
            .and_then(|ledger| ledger.follows(sequence, self.previous).map(|()| ledger))
            .map_err(|error| self.rpc.endpoint.error(Fault::Inconsistent(error)))?;
        self.previous = Some(ledger.hash);
        Ok(Some(ledger))
    }

    /// A page that starts at `start` and is not empty.
    async fn fetch(&mut self, start: u32) -> Result<VecDeque<RawLedger>, RpcError> {
        let patience = self.rpc.endpoint.patience;
        let mut pause = patience.pause;
        let mut attempts = 0;
        loop {
            let limit = self
                .page_size
                .min((self.remaining.end() - start).saturating_add(1));
            let can_shrink = |fault: &Fault| limit > 1 && fault.is_overload();
            let params = json!({"startLedger": start, "pagination": {"limit": limit}});
            let retry = |fault: &Fault| fault.is_transient() && !can_shrink(fault);
            let error = match self.rpc.call_retrying("getLedgers", params, retry).await {
                Ok(Page {
                    ledgers: Some(page),
                }) if !page.is_empty() => {
                    self.resize(&page);
                    return Ok(page);
                }
                Ok(_) => self
                    .rpc
                    .malformed(format!("getLedgers has nothing from ledger {start}")),
                Err(error) if can_shrink(&error.fault) => {
                    self.largest_page = (limit / 4).max(1);
                    self.page_size = self.largest_page;
                    continue;
                }
                // "Invalid request" is how a server says that the start is out of its range.
                Err(
                    error @ RpcError {
                        fault: Fault::Refused { code: -32600, .. },
                        ..
                    },
                ) => error,
                Err(error) => return Err(error),
            };

            // Behind a load balancer, the next node may have what this one lacks.
            let error = self.out_of_range(start).await.unwrap_or(error);
            attempts += 1;
            if attempts >= patience.attempts || matches!(error.fault, Fault::Pruned { .. }) {
                return Err(error);
            }
            sleep(pause).await;
            pause = pause.saturating_mul(2);
        }
    }

    fn resize(&mut self, page: &VecDeque<RawLedger>) {
        let largest = page
            .iter()
            .map(|raw| raw.metadata_xdr.len())
            .max()
            .unwrap_or(0);
        let fitting = u32::try_from(PAGE_BYTES / largest.max(1)).unwrap_or(u32::MAX);
        self.page_size = fitting.min(self.page_size * 8).clamp(1, self.largest_page);
    }

    async fn out_of_range(&self, wanted: u32) -> Option<RpcError> {
        let health = self.rpc.health().await.ok()?;
        let fault = if wanted < health.oldest_ledger {
            Fault::Pruned {
                wanted,
                oldest: health.oldest_ledger,
            }
        } else if wanted > health.latest_ledger {
            Fault::Behind {
                wanted,
                latest: health.latest_ledger,
            }
        } else {
            return None;
        };
        Some(self.rpc.endpoint.error(fault))
    }
}

#[derive(Deserialize)]
struct Page {
    ledgers: Option<VecDeque<RawLedger>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawLedger {
    metadata_xdr: String,
}
