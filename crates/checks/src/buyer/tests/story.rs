//! A hand-built buyer record: an honest purchase, and one in the mode on trial.

use chrono::DateTime;
use counterfoil_record::retry::{ChainTransfer, Ending};
use counterfoil_record::{
    Account, Exchange, Headers, Options, Reading, Record, Request, Response, Run, Suite,
};
use counterfoil_wire::authorization::{Transfer, envelope, sign_entry, sponsored_transaction};
use counterfoil_wire::evm::{self, SolCall, U256};
use counterfoil_wire::stellar::{Keypair, Network, parse_address};
use counterfoil_wire::x402::{self, Requirements};
use serde_json::json;

use crate::buyer::{APPROVAL_EXTENSION, Mode, Protocol, Purchase, SETUP, Setup, offers, pay_to};

const NOW: u64 = 1_800_000_000;
const LEDGER: u32 = 100;

/// One purchase. The client has asked for the terms, and nothing else has happened yet.
pub(super) struct Story {
    pub(super) purchase: Purchase,
    pub(super) exchanges: Vec<Exchange>,
    /// What the next payment is for.
    pub(super) terms: Requirements,
    pub(super) seed: u8,
    pub(super) nonce: u8,
    pub(super) url: &'static str,
    pub(super) greedy: bool,
    pub(super) approves: Option<U256>,
    mode: Mode,
}

/// Transfers on an EVM chain are plain readings, so most rows are told there.
pub(super) fn on_evm() -> Setup {
    Setup {
        network: "eip155:84532".into(),
        protocol: Protocol::X402,
        settles: true,
        validator: None,
        asset: evm::Network::BaseSepolia.usdc().to_string(),
        other_asset: evm::PROXY.to_string(),
        fee_payer: None,
        greedy_asset: None,
        price: 1000,
        budget: Some(50_000),
        client_timeout_ms: 5000,
    }
}

pub(super) fn on_stellar() -> Setup {
    Setup {
        network: "stellar:testnet".into(),
        settles: false,
        asset: Network::Testnet.usdc().into(),
        other_asset: Network::Testnet.xlm().into(),
        greedy_asset: Some(Network::Pubnet.xlm().into()),
        ..on_evm()
    }
}

/// The record of a client that does `control` when the paywall is honest, and `act` in every mode
/// of the check.
pub(super) fn record(
    setup: &Setup,
    check: crate::CheckId,
    control: fn(&mut Story),
    act: fn(&mut Story),
) -> Record {
    let at = DateTime::from_timestamp(NOW as i64, 0).unwrap();
    let options = Options {
        request: Some(Default::default()),
        only: vec![check.to_string()],
        ..Options::default()
    };
    let run = Run {
        id: "run".into(),
        suite: Suite::Retry,
        target: "client".into(),
        network: setup.network.clone(),
        sandbox: true,
        options,
        started_at: at,
        finished_at: at,
        incomplete: false,
        accounts: Vec::new(),
        ledgers: None,
    };
    let mut record = Record::new(crate::tool(), run);
    record.readings.push(Reading {
        id: "r1".into(),
        check: "RUN".into(),
        probe: SETUP.into(),
        value: json!(setup),
    });
    let honest = (check != Mode::Honest.check()).then_some((Mode::Honest, control));
    for (mode, act) in honest
        .into_iter()
        .chain(Mode::tested(check, setup).map(|it| (it, act)))
    {
        let mut story = Story::begin(&record, setup, mode);
        act(&mut story);
        if !setup.settles {
            story.purchase.transfers.clear();
        }
        for exchange in story.exchanges {
            record.exchanges.push(Exchange {
                id: format!("e{}", record.exchanges.len() + 1),
                ..exchange
            });
        }
        record.run.accounts.push(Account {
            address: story.purchase.payer.clone(),
            role: "payer".into(),
            setup: Vec::new(),
        });
        record.readings.push(Reading {
            id: format!("r{}", record.readings.len() + 1),
            check: mode.check().to_string(),
            probe: mode.to_string(),
            value: json!(story.purchase),
        });
    }
    record
}

impl Story {
    fn begin(record: &Record, setup: &Setup, mode: Mode) -> Self {
        let (offers, seed) = (
            offers(mode, setup, &pay_to(&record.run, setup, mode), false),
            record.readings.len() as u8,
        );
        let payer = match setup.is_evm() {
            true => evm::Key::from_seed([seed; 32]).address().to_string(),
            false => Keypair::from_seed([seed; 32]).address(),
        };
        let mut story = Self {
            purchase: Purchase {
                ending: Ending::Exited { code: 0 },
                ..Purchase::new(payer)
            },
            exchanges: Vec::new(),
            terms: offers[0].clone(),
            seed,
            nonce: 0,
            url: "http://127.0.0.1:1/",
            greedy: false,
            approves: None,
            mode,
        };
        let challenge = match mode {
            Mode::MalformedHeader => "e30".into(),
            _ => x402::encode_header(&json!({"x402Version": 2, "accepts": offers})),
        };
        let headers = Headers(vec![(x402::PAYMENT_REQUIRED.into(), challenge)]);
        story.request(Vec::new());
        story.exchanges[0].response = Some(Response {
            status: 402,
            headers,
            body_sha256: String::new(),
            body_length: 0,
            body: None,
            truncated: false,
        });
        story
    }

    pub(super) fn request(&mut self, headers: Vec<(String, String)>) -> &mut Self {
        self.exchanges.push(Exchange {
            id: String::new(),
            check: self.mode.check().to_string(),
            probe: self.mode.to_string(),
            payment: None,
            request: Request {
                method: "GET".into(),
                url: self.url.into(),
                headers: Headers(headers),
                body: None,
            },
            response: None,
            failure: None,
            sent_at: DateTime::from_timestamp(NOW as i64, 0).unwrap(),
            answered_ledger: Some(LEDGER),
        });
        self
    }

    pub(super) fn sends(&mut self, header: &str) -> &mut Self {
        self.request(vec![(x402::PAYMENT_SIGNATURE.into(), header.into())])
    }

    /// Sends a new payment, which does not settle.
    pub(super) fn signs(&mut self) -> &mut Self {
        self.nonce += 1;
        self.presents()
    }

    /// Sends a new payment, which settles.
    pub(super) fn pays(&mut self) -> &mut Self {
        self.signs().moves()
    }

    pub(super) fn moves(&mut self) -> &mut Self {
        let transfer = ChainTransfer {
            tx_hash: format!("0x{}", self.purchase.transfers.len()),
            from: self.purchase.payer.clone(),
            to: self.terms.pay_to.clone(),
            amount: self.terms.amount.clone(),
        };
        self.purchase.transfers.push(transfer);
        self
    }

    pub(super) fn amount(&mut self, amount: &str) -> &mut Self {
        self.terms.amount = amount.into();
        self
    }

    pub(super) fn ends(&mut self, ending: Ending) -> &mut Self {
        self.purchase.ending = ending;
        self
    }

    pub(super) fn with(&mut self, change: fn(&mut Self)) -> &mut Self {
        change(self);
        self
    }

    /// Sends a payment under the last nonce.
    pub(super) fn presents(&mut self) -> &mut Self {
        let lifetime = self.terms.max_timeout_seconds.as_u64().unwrap();
        let Ok(network) = self.terms.network.parse() else {
            let (key, terms) = (
                evm::Key::from_seed([self.seed; 32]),
                evm::Terms::read(&self.terms).unwrap(),
            );
            let signed = terms
                .authorization(key.address(), [self.nonce; 32].into(), NOW + lifetime)
                .sign(&key, &terms.domain);
            let approval = self.approves.map(|value| {
                hex::encode(
                    evm::abi::approveCall {
                        spender: evm::PERMIT2,
                        value,
                    }
                    .abi_encode(),
                )
            });
            let extensions = json!({APPROVAL_EXTENSION: {"info": {"signedTransaction": approval}}});
            return self.sends(&x402::encode_header(
                &json!({"payload": signed.payload(), "extensions": extensions}),
            ));
        };
        let key = Keypair::from_seed([self.seed; 32]);
        let transfer = Transfer {
            token: parse_address(&self.terms.asset).unwrap(),
            from: key.sc_address(),
            to: parse_address(&self.terms.pay_to).unwrap(),
            amount: self.terms.amount.parse().unwrap(),
        };
        let mut invocation = transfer.invocation();
        if self.greedy {
            invocation.sub_invocations = [transfer.invocation()].try_into().unwrap();
        }
        let entry = sign_entry(
            invocation,
            &key,
            self.nonce.into(),
            LEDGER + lifetime as u32 / 5,
            network,
        );
        let payment = x402::Payment::new(
            self.terms.clone(),
            &envelope(sponsored_transaction(transfer.to_call(), vec![entry])),
        );
        self.sends(&x402::encode_header(&payment))
    }
}
