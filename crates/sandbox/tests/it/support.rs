//! A minimal Stellar client that shares no code with the sandbox.

use std::ops::Deref;
use std::time::SystemTime;

use counterfoil_sandbox::{Config, Sandbox};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stellar_xdr::*;

pub(crate) const XLM: i64 = 10_000_000;

pub(crate) struct Net {
    sandbox: Sandbox,
    pub(crate) http: reqwest::Client,
}

impl Deref for Net {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Net {
    pub(crate) async fn start() -> Self {
        Self::with(Config::default()).await
    }

    /// Its cadence is so slow that ledgers close only when the test says.
    pub(crate) async fn manual() -> Self {
        let ledger_ms = Some(3_600_000);
        Self::with(Config {
            ledger_ms,
            ..Config::default()
        })
        .await
    }

    pub(crate) async fn with(config: Config) -> Self {
        let sandbox = Sandbox::start(config).await.unwrap();
        let authority = reqwest::Certificate::from_pem(sandbox.ca_pem().as_bytes()).unwrap();
        let http = reqwest::Client::builder().no_proxy().no_gzip();
        let http = http.tls_certs_only([authority]).build().unwrap();
        Self { sandbox, http }
    }

    pub(crate) async fn post(&self, body: &Value) -> Value {
        let response = self.http.post(self.rpc_url()).json(body).send().await;
        response.unwrap().json().await.unwrap()
    }

    /// The result, or the error's code.
    pub(crate) async fn try_call(&self, method: &str, params: Value) -> Result<Value, i64> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut answer = self.post(&request).await;
        match answer["error"]["code"].as_i64() {
            Some(code) => Err(code),
            None => Ok(answer["result"].take()),
        }
    }

    pub(crate) async fn call(&self, method: &str, params: Value) -> Value {
        self.try_call(method, params).await.unwrap()
    }

    /// An account with 100 XLM and 1,000 base units of USDC.
    pub(crate) async fn user(&self, seed: u8) -> Key {
        let key = Key::new(seed);
        self.create_account(&key.address(), 100).await.unwrap();
        self.set_balance(&key.address(), self.usdc(), 1000)
            .await
            .unwrap();
        key
    }

    pub(crate) async fn account(&self, key: &Key) -> AccountEntry {
        let key = LedgerKey::Account(LedgerKeyAccount {
            account_id: key.id(),
        });
        let found = self
            .call("getLedgerEntries", json!({"keys": [encode(&key)]}))
            .await;
        match decode(&found["entries"][0]["xdr"]) {
            LedgerEntryData::Account(account) => account,
            other => panic!("not an account: {other:?}"),
        }
    }

    pub(crate) async fn usdc_of(&self, key: &Key) -> i128 {
        self.balance(&key.address(), self.usdc()).await.unwrap()
    }

    /// The source's next transaction, bidding the base fee.
    pub(crate) async fn draft(&self, source: &Key, bodies: Vec<OperationBody>) -> Transaction {
        let operation = |body| Operation {
            source_account: None,
            body,
        };
        let operations: Vec<_> = bodies.into_iter().map(operation).collect();
        Transaction {
            source_account: source.id().into(),
            fee: 100 * operations.len() as u32,
            seq_num: SequenceNumber(self.account(source).await.seq_num.0 + 1),
            operations: operations.try_into().unwrap(),
            ..Transaction::default()
        }
    }

    pub(crate) async fn simulate(&self, tx: &Transaction) -> Value {
        let params = json!({"transaction": encode(&TransactionEnvelope::from(tx))});
        self.call("simulateTransaction", params).await
    }

    /// The transaction with the resources and fee that simulation gives it.
    pub(crate) async fn prepare(&self, mut tx: Transaction) -> Transaction {
        let simulated = self.simulate(&tx).await;
        assert_eq!(simulated["error"], Value::Null);
        let data: SorobanTransactionData = decode(&simulated["transactionData"]);
        tx.fee = 100 + u32::try_from(data.resource_fee).unwrap();
        tx.ext = TransactionExt::V1(data);
        tx
    }

    pub(crate) async fn send(&self, envelope: &TransactionEnvelope) -> Value {
        self.call("sendTransaction", json!({"transaction": encode(envelope)}))
            .await
    }

    pub(crate) async fn lookup(&self, envelope: &TransactionEnvelope) -> Value {
        let hash = hex::encode(envelope.hash(network_id()).unwrap());
        self.call("getTransaction", json!({"hash": hash})).await
    }

    /// The result of a transaction that must not be admitted.
    pub(crate) async fn refusal(&self, envelope: &TransactionEnvelope) -> TransactionResultResult {
        let sent = self.send(envelope).await;
        assert_eq!(sent["status"], "ERROR");
        assert_eq!(self.lookup(envelope).await["status"], "NOT_FOUND");
        decode::<TransactionResult>(&sent["errorResultXdr"]).result
    }

    /// The result and meta of a transaction that must enter a ledger.
    pub(crate) async fn apply(
        &self,
        envelope: &TransactionEnvelope,
    ) -> (TransactionResult, TransactionMetaV4) {
        let sent = self.send(envelope).await;
        assert_eq!(sent["status"], "PENDING", "{sent}");
        let found = self.lookup(envelope).await;
        let TransactionMeta::V4(meta) = decode(&found["resultMetaXdr"]) else {
            panic!("meta is not v4");
        };
        (decode(&found["resultXdr"]), meta)
    }

    /// Pays one stroop.
    pub(crate) async fn tip(&self, from: &Key, to: &Key) -> TransactionEnvelope {
        sign(
            self.draft(from, vec![payment(to, Asset::Native, 1)]).await,
            &[from],
        )
    }

    /// A call of USDC's `transfer` that `from` has authorized and `source` has yet to prepare.
    pub(crate) async fn transfer(
        &self,
        source: &Key,
        from: &Key,
        to: ScAddress,
        amount: i128,
    ) -> Transaction {
        let call = InvokeContractArgs {
            contract_address: self.usdc().parse().unwrap(),
            function_name: ScSymbol("transfer".try_into().unwrap()),
            args: [
                ScVal::Address(from.sc_address()),
                ScVal::Address(to),
                amount.into(),
            ]
            .try_into()
            .unwrap(),
        };
        let unsigned = invoke(HostFunction::InvokeContract(call.clone()), Vec::new());
        let recorded = self
            .simulate(&self.draft(source, vec![unsigned]).await)
            .await;
        let mut entry: SorobanAuthorizationEntry = decode(&recorded["results"][0]["auth"][0]);
        from.authorize(&mut entry, self.latest_ledger().await.unwrap() + 12);
        self.draft(
            source,
            vec![invoke(HostFunction::InvokeContract(call), vec![entry])],
        )
        .await
    }

    pub(crate) async fn ledgers(&self, start: u32) -> Vec<LedgerCloseMetaV2> {
        let params = json!({"startLedger": start, "pagination": {"limit": 200}});
        let page = self.call("getLedgers", params).await;
        let read = |ledger: &Value| match decode(&ledger["metadataXdr"]) {
            LedgerCloseMeta::V2(meta) => meta,
            _ => panic!("ledger meta is not v2"),
        };
        page["ledgers"]
            .as_array()
            .unwrap()
            .iter()
            .map(read)
            .collect()
    }
}

pub(crate) struct Key(SigningKey);

impl Key {
    pub(crate) fn new(seed: u8) -> Self {
        Self(SigningKey::from_bytes(&[seed; 32]))
    }

    pub(crate) fn id(&self) -> AccountId {
        AccountId(PublicKey::PublicKeyTypeEd25519(Uint256(self.public())))
    }

    pub(crate) fn address(&self) -> String {
        self.id().to_string()
    }

    pub(crate) fn sc_address(&self) -> ScAddress {
        ScAddress::Account(self.id())
    }

    pub(crate) fn public(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    pub(crate) fn sign(&self, hash: [u8; 32]) -> DecoratedSignature {
        DecoratedSignature {
            hint: self.public()[28..].try_into().unwrap(),
            signature: self.0.sign(&hash).to_vec().try_into().unwrap(),
        }
    }

    fn authorize(&self, entry: &mut SorobanAuthorizationEntry, expires: u32) {
        let SorobanCredentials::Address(credentials) = &mut entry.credentials else {
            return;
        };
        let signed = HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
            network_id: Hash(network_id()),
            nonce: credentials.nonce,
            signature_expiration_ledger: expires,
            invocation: entry.root_invocation.clone(),
        });
        let bytes = |bytes: &[u8]| ScVal::Bytes(ScBytes(bytes.try_into().unwrap()));
        let fields = ScMap::sorted_from([
            (symbol("public_key"), bytes(&self.public())),
            (
                symbol("signature"),
                bytes(&self.0.sign(&hash_of(&signed).0).to_bytes()),
            ),
        ]);
        let signatures = [ScVal::Map(Some(fields.unwrap()))];
        credentials.signature = ScVal::Vec(Some(ScVec(signatures.try_into().unwrap())));
        credentials.signature_expiration_ledger = expires;
    }
}

pub(crate) fn sign(tx: Transaction, keys: &[&Key]) -> TransactionEnvelope {
    let hash = tx.hash(network_id()).unwrap();
    let signatures: Vec<_> = keys.iter().map(|key| key.sign(hash)).collect();
    let signatures = signatures.try_into().unwrap();
    TransactionEnvelope::Tx(TransactionV1Envelope { tx, signatures })
}

pub(crate) fn fee_bump(
    inner: &TransactionEnvelope,
    payer: &Key,
    fee: i64,
    signer: &Key,
) -> TransactionEnvelope {
    let TransactionEnvelope::Tx(inner) = inner.clone() else {
        panic!("only a v1 envelope can be bumped");
    };
    let tx = FeeBumpTransaction {
        fee_source: payer.id().into(),
        fee,
        inner_tx: FeeBumpTransactionInnerTx::Tx(inner),
        ext: FeeBumpTransactionExt::V0,
    };
    let signatures = [signer.sign(tx.hash(network_id()).unwrap())]
        .try_into()
        .unwrap();
    TransactionEnvelope::TxFeeBump(FeeBumpTransactionEnvelope { tx, signatures })
}

pub(crate) fn payment(to: &Key, asset: Asset, amount: i64) -> OperationBody {
    OperationBody::Payment(PaymentOp {
        destination: to.id().into(),
        asset,
        amount,
    })
}

pub(crate) fn invoke(
    host_function: HostFunction,
    auth: Vec<SorobanAuthorizationEntry>,
) -> OperationBody {
    let auth = auth.try_into().unwrap();
    OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
        host_function,
        auth,
    })
}

pub(crate) fn valid_between(min_time: u64, max_time: u64) -> Preconditions {
    Preconditions::Time(TimeBounds {
        min_time: TimePoint(min_time),
        max_time: TimePoint(max_time),
    })
}

/// The name of each operation's result code, such as `Underfunded`.
pub(crate) fn codes(result: &TransactionResultResult) -> Vec<&'static str> {
    let (TransactionResultResult::TxSuccess(operations)
    | TransactionResultResult::TxFailed(operations)) = result
    else {
        panic!("no operation was reached: {result:?}");
    };
    let code = |operation: &OperationResult| match operation {
        OperationResult::OpInner(OperationResultTr::CreateAccount(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::AccountMerge(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::Payment(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::ChangeTrust(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::BumpSequence(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::InvokeHostFunction(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::ExtendFootprintTtl(it)) => it.name(),
        OperationResult::OpInner(OperationResultTr::RestoreFootprint(it)) => it.name(),
        other => other.name(),
    };
    operations.iter().map(code).collect()
}

pub(crate) fn symbol(name: &str) -> ScVal {
    ScVal::Symbol(ScSymbol(name.try_into().unwrap()))
}

pub(crate) fn network_id() -> [u8; 32] {
    Sha256::digest("Test SDF Network ; September 2015").into()
}

pub(crate) fn wall_clock() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub(crate) fn hash_of(value: &impl WriteXdr) -> Hash {
    Hash(Sha256::digest(value.to_xdr(Limits::none()).unwrap()).into())
}

pub(crate) fn encode(value: &impl WriteXdr) -> String {
    value.to_xdr_base64(Limits::none()).unwrap()
}

#[track_caller]
pub(crate) fn decode<T: ReadXdr>(text: &Value) -> T {
    T::from_xdr_base64(text.as_str().unwrap(), Limits::depth(500)).unwrap()
}
