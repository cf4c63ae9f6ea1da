//! Step 5 on the rails that have no seal: searching the reader's RPC for the run's accounts.

use counterfoil_checks::Concern;
use counterfoil_checks::rail::solana::BLOCKHASH_LIFETIME;
use counterfoil_checks::rail::{Paid, Rail, Search};
use counterfoil_network::evm::{EvmRpc, Tag};
use counterfoil_network::{Block, History, Query, Rpc, RpcError};
use counterfoil_record::{LedgerRange, Record, Settlement};

use crate::chain::{Reading, SearchedExtent};
use crate::comparison::Findings;
use crate::{Chain, Policy, Source, Via};

/// How many blocks past an EVM record's range are searched for a payment that it calls dead.
const AFTERMATH: u32 = 5000;

/// The chain's word on a record. `None` if the reader is offline.
pub(super) async fn read(extent: SearchedExtent<'_>, policy: &Policy) -> Option<Reading> {
    let (rail, named) = (extent.search.rail, &policy.rpcs);
    let supplied: Vec<_> = match &policy.source {
        Source::Offline => return None,
        Source::PublicTestnet => named.iter().collect(),
        Source::Rpc(rpc) => named.iter().chain([rpc]).collect(),
    };
    let connected = connect(rail, extent.record, supplied).await;
    Some(match connected {
        Ok((history, chain)) => (Inquiry { extent, history }.findings().await)
            .map(|it| (chain, it))
            .map_err(|Gap(why)| why),
        Err(why) => Err(why),
    })
}

/// The first of the reader's RPCs that is on the record's network. The public one is asked only if the reader named none.
async fn connect(
    rail: Rail,
    record: &Record,
    supplied: Vec<&Rpc>,
) -> Result<(History, Chain), String> {
    let (history, public): (fn(Rpc) -> History, _) = match rail {
        Rail::Evm(network) => (History::Evm, network.rpc_url()),
        Rail::Solana(network) => (History::Solana, network.rpc_url()),
        Rail::Stellar(_) => return Err("Stellar's ledgers are read, not searched".to_owned()),
    };
    let advice = format!(
        "name an RPC of {} with --rpc-url or {}",
        rail.caip2(),
        rail.rpc_variable()
    );
    if supplied.is_empty() && record.run.sandbox {
        return Err(format!(
            "it was made on a local chain, which no public RPC knows; {advice}"
        ));
    }
    let public = Rpc::new(public).expect("the built-in URL is valid");
    let (candidates, chain) = match supplied.is_empty() {
        true => (vec![&public], Chain::PublicTestnet(Via::Rpc)),
        false => (supplied, Chain::Supplied(Via::Rpc)),
    };
    let mut failures = Vec::new();
    for rpc in candidates {
        let history = history(rpc.clone());
        match history.require_network(rail.caip2()).await {
            Ok(()) => return Ok((history, chain)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    Err(format!("{}; {advice}", failures.join("; ")))
}

/// Why the RPC could not tell.
struct Gap(String);

impl From<RpcError> for Gap {
    fn from(error: RpcError) -> Self {
        Self(error.to_string())
    }
}

struct Inquiry<'r> {
    extent: SearchedExtent<'r>,
    history: History,
}

impl Inquiry<'_> {
    async fn findings(&self) -> Result<Findings, Gap> {
        let SearchedExtent {
            record,
            range,
            search,
        } = self.extent;
        let (finalized, unit) = (self.history.finalized().await?, search.rail.height_unit());
        if finalized < range.last {
            return Err(self.gap(format!("has {unit} {finalized} as its newest final one, and the record runs to {}; a {unit} that is not final proves nothing, so verify again later", range.last)));
        }
        self.block_named(range.first, &range.first_hash).await?;
        let last = self.block_named(range.last, &range.last_hash).await?;
        let mut findings = Findings::default();
        if last.time != range.last_closed_at.timestamp() && search.rail.expires_by_time() {
            findings.contradictions.push(format!(
                "{unit} {} was not made at {}",
                range.last, range.last_closed_at
            ));
        }
        let on_chain = self
            .history
            .search(query(search, &[]), range.first + 1..=range.last)
            .await?;
        compare(record, range, search, on_chain, &mut findings);
        self.check_payments(&last, finalized, &mut findings).await?;
        Ok(findings)
    }

    /// The range shows that a payment can never settle only if it expires as the record says.
    async fn check_payments(
        &self,
        last: &Block,
        finalized: u32,
        findings: &mut Findings,
    ) -> Result<(), Gap> {
        let SearchedExtent {
            record,
            range,
            search,
        } = self.extent;
        let touched: Vec<_> = record
            .settlements
            .iter()
            .flat_map(|it| search.used_by(it))
            .collect();
        let (mut suspects, mut memos, mut used) = (Vec::new(), Vec::new(), Vec::new());
        let mut recent: Option<Block> = None;
        for (place, payment) in record.payments.iter().enumerate() {
            let Some(paid) = search.payment(place) else {
                continue;
            };
            let is_dead = !touched.contains(&place) && paid.expired_within(range);
            match paid {
                Paid::Evm(paid) if is_dead => {
                    let rpc = EvmRpc::from(self.history.rpc().clone());
                    if rpc
                        .nonce_used(&paid.signed.authorization, paid.token(), Tag::Latest)
                        .await?
                    {
                        used.push(&payment.id);
                        suspects.push(place);
                    }
                }
                Paid::Solana(paid) if let Some(slot) = paid.slot => {
                    let block = match recent.take().filter(|it| it.height == slot) {
                        Some(block) => block,
                        None => self.block(slot).await?,
                    };
                    if block.hash != paid.transaction.blockhash().to_string() {
                        findings.contradictions.push(format!(
                            "payment {:.12} does not have the blockhash of slot {slot}",
                            payment.id
                        ));
                    } else if is_dead
                        && last.ancestors <= block.ancestors + u64::from(BLOCKHASH_LIFETIME)
                    {
                        findings.doubts.push(format!(
                            "payment {:.12} could still settle after the record's last slot",
                            payment.id
                        ));
                    }
                    if let Some(memo) = search.memo_of(place).filter(|_| is_dead) {
                        memos.push(memo);
                        suspects.push(place);
                    }
                    recent = Some(block);
                }
                Paid::Evm(_) | Paid::Solana(_) => {}
            }
        }
        if suspects.is_empty() {
            return Ok(());
        }
        // The payer can sign a shorter life under the same nonce, and end the range before the real payment settled.
        let end = if memos.is_empty() {
            finalized.min(range.last.saturating_add(AFTERMATH))
        } else {
            finalized
        };
        for later in self
            .history
            .search(query(search, &memos), range.last.saturating_add(1)..=end)
            .await?
        {
            for place in search
                .spent_by(&later)
                .into_iter()
                .filter(|it| suspects.contains(it))
            {
                let id = &record.payments[place].id;
                findings.contradictions.push(format!(
                    "payment {id:.12} settled in {}, after the record says that it expired",
                    later.tx_hash
                ));
            }
        }
        findings.doubts.extend(used.iter().map(|id| format!("the chain shows the nonce of payment {id:.12} as used, and the record does not say by what")));
        Ok(())
    }

    async fn block(&self, height: u32) -> Result<Block, Gap> {
        let unit = self.extent.search.rail.height_unit();
        let block = self.history.block(height).await?;
        block.ok_or_else(|| {
            self.gap(format!(
                "does not have {unit} {height}; use one that keeps older history"
            ))
        })
    }

    async fn block_named(&self, height: u32, hash: &str) -> Result<Block, Gap> {
        let unit = self.extent.search.rail.height_unit();
        let block = Some(self.block(height).await?).filter(|it| it.hash == hash);
        block.ok_or_else(|| self.gap(format!("has another {unit} {height} than the record names, so it is of another chain, as after a reset or a reorganisation")))
    }

    fn gap(&self, words: String) -> Gap {
        Gap(format!(
            "the RPC at {} {words}",
            self.history.rpc().origin()
        ))
    }
}

fn query<'a>(search: &'a Search, memos: &'a [String]) -> Query<'a> {
    Query {
        accounts: &search.accounts,
        tokens: &search.tokens,
        known: &[],
        memos,
    }
}

fn compare(
    record: &Record,
    range: &LedgerRange,
    search: &Search,
    on_chain: Vec<Settlement>,
    findings: &mut Findings,
) {
    let unit = search.rail.height_unit();
    for stated in &record.settlements {
        if !on_chain.iter().any(|it| it.tx_hash == stated.tx_hash) {
            let (hash, first, last) = (&stated.tx_hash, range.first, range.last);
            findings.contradictions.push(format!(
                "transaction {hash:.88} is not in {unit}s {first} to {last}"
            ));
        }
    }
    for real in on_chain {
        let (hash, height) = (real.tx_hash.clone(), real.ledger);
        let stated = record.settlements.iter().find(|it| it.tx_hash == hash);
        match (stated, search.concern(&real)) {
            (Some(stated), _) if *stated == search.settlement(real) => {}
            (Some(_), _) => findings.contradictions.push(format!("on the chain, transaction {hash} is not as the record shows it")),
            (None, Concern::Settlement) => findings.contradictions.push(format!("transaction {hash} in {unit} {height} uses one of the run's payments, and the record leaves it out")),
            (None, Concern::Unexplained) => findings.strays.push((height, hash)),
            (None, Concern::Unrelated) => {}
        }
    }
}
