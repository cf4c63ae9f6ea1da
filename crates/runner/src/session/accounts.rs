//! Helper accounts, and the token reads and transfers that prepare them.
//!
//! A helper's key is derived from the payer's and its role, so a later run
//! finds the same account and takes back whatever a crash left in it.

use counterfoil_checks::rail::Rail;
use counterfoil_network::{Included, SimulationFailure};
use counterfoil_wire::authorization::{
    Transfer, contract_call, envelope, invoke_transaction, sponsored_transaction, with_resources,
};
use counterfoil_wire::stellar::{DECIMALS, Keypair, base_address};
use stellar_xdr::{
    AlphaNum4, AlphaNum12, AssetCode, ChangeTrustAsset, ChangeTrustOp, CreateAccountOp,
    InvokeContractArgs, Operation, OperationBody, ScAddress, ScVal, SorobanAuthorizationEntry,
    SorobanCredentials, Transaction,
};

use super::Session;
use crate::halt::{Halt, Step};
use crate::wallet::classic;

/// Stroops for a helper: its own reserve, two trustlines' and some fees.
const HELPER_XLM: i64 = 30_000_000;

/// The most bid for including one of the tester's own transactions, in stroops.
pub(crate) const INCLUSION_FEE: u32 = 10_000;

impl Session<'_> {
    /// Readies several helpers in one transaction, and so in one ledger, where the token is USDC or
    /// XLM. It only saves time: [`Self::prepare_helper`] does what is left, and says what went wrong.
    pub(crate) async fn prepare_together(&self, asset: &str, balances: &[(&'static str, i128)]) {
        let is_usdc = asset == self.network().usdc();
        if self.config.rail().is_some_and(Rail::has_seals)
            && (is_usdc || asset == self.network().xlm())
        {
            self.stage("preparing helper accounts");
            if let Ok(setup) = self.provision_together(is_usdc, balances).await {
                let ready = balances.iter().map(|(role, _)| (*role, setup.clone()));
                self.state().ready_helpers.extend(ready);
            }
        }
    }

    /// An account that can hold `token` and holds exactly `balance` of it (any
    /// amount, for XLM). Call this before [`Self::open_range`].
    pub(crate) async fn prepare_helper(
        &self,
        role: &'static str,
        token: &ScAddress,
        balance: i128,
    ) -> Step<Keypair> {
        self.refuse_real_money()?;
        debug_assert!(
            crate::wallet::HELPER_ROLES.contains(&role),
            "a sweep would miss {role}"
        );
        self.stage("preparing helper accounts");
        let key = self.payer()?.derive(role);
        let ready = self.state().ready_helpers.remove(role);
        let hashes = match ready {
            Some(hashes) => hashes,
            None => {
                let setup = self.provision(&key, token, balance).await.map_err(|halt| match halt {
                    Halt::Obstacle(kind, cause) => Halt::Obstacle(
                        kind,
                        format!("the helper account {role}, which takes 3 of the payer's XLM, is not ready: {cause}"),
                    ),
                    other => other,
                })?;
                setup
                    .iter()
                    .map(|it| hex::encode(it.applied.hash))
                    .collect()
            }
        };
        let mut state = self.state();
        state.recorder.account(key.address(), role, hashes);
        state.helpers.push(key.clone());
        Ok(key)
    }

    /// Stops unless the payer holds at least `amount`. An empty wallet is never the target's fault.
    pub(crate) async fn require_funds(&self, token: &ScAddress, amount: i128) -> Step {
        let payer = self.payer()?;
        let problem = match self.balance(token, &payer.sc_address()).await? {
            Ok(held) if held >= amount => return Ok(()),
            Ok(held) => {
                format!("its balance is {held} base units of {token}, and {amount} are needed")
            }
            Err(_) => format!("it does not exist, or has no trustline to {token}"),
        };
        Err(Halt::setup(format!(
            "the payer {} is not funded: {problem}; see `counterfoil wallet fund`",
            payer.address()
        )))
    }

    /// A holder's balance, or why it cannot hold the token.
    pub(crate) async fn balance(
        &self,
        token: &ScAddress,
        holder: &ScAddress,
    ) -> Step<Result<i128, SimulationFailure>> {
        let call = contract_call(
            token.clone(),
            "balance",
            vec![ScVal::Address(base_address(holder))],
        );
        Ok(self
            .query(call)
            .await?
            .map(|value| value.try_into().unwrap_or_default()))
    }

    /// What a call would return. Nothing is signed.
    pub(crate) async fn query(
        &self,
        call: InvokeContractArgs,
    ) -> Step<Result<ScVal, SimulationFailure>> {
        let simulated = self
            .rpc()?
            .simulate(&envelope(sponsored_transaction(call, Vec::new())))
            .await?;
        Ok(simulated.map(|it| it.return_value))
    }

    pub(super) async fn decimals(&self, token: &ScAddress) -> Step<u32> {
        if [self.network().usdc(), self.network().xlm()].contains(&token.to_string().as_str()) {
            return Ok(DECIMALS);
        }
        match self
            .query(contract_call(token.clone(), "decimals", Vec::new()))
            .await?
        {
            Ok(ScVal::U32(decimals)) => Ok(decimals),
            _ => Err(Halt::configuration(
                "the token does not give its decimals, so the spend cap cannot be applied",
            )),
        }
    }

    /// Simulates and submits a transaction whose authorizations are already in it.
    pub(crate) async fn submit(
        &self,
        source: &Keypair,
        transaction: Transaction,
    ) -> Step<Included> {
        let simulated = self.rpc()?.simulate(&envelope(transaction.clone())).await?;
        let data = simulated.map_err(Halt::setup)?.transaction_data;
        let priced = with_resources(transaction, data, INCLUSION_FEE);
        Ok(self
            .rpc()?
            .submit_from(source, priced, self.network())
            .await?)
    }

    /// The hash of the transaction, if one was needed.
    async fn provision_together(
        &self,
        in_usdc: bool,
        balances: &[(&str, i128)],
    ) -> Step<Vec<String>> {
        self.refuse_real_money()?;
        let (rpc, payer) = (self.rpc()?, self.payer()?);
        let keys: Vec<_> = balances
            .iter()
            .map(|(role, _)| payer.derive(role))
            .collect();
        let found = classic::existing(rpc, &keys).await?;
        let (mut operations, mut signers) = (Vec::new(), Vec::new());
        for (key, (_, wanted)) in keys.iter().zip(balances) {
            let held = found
                .iter()
                .find(|it| it.key.public_key() == key.public_key());
            if held.is_none() {
                let create = CreateAccountOp {
                    destination: key.account_id(),
                    starting_balance: HELPER_XLM,
                };
                operations.push(classic::operation(
                    None,
                    OperationBody::CreateAccount(create),
                ));
            }
            if !in_usdc {
                continue;
            }
            let held = held.and_then(|it| it.usdc);
            let lacking = i64::try_from(*wanted).map_err(Halt::setup)? - held.unwrap_or(0);
            if held.is_none() {
                operations.push(classic::operation(Some(key), classic::trust(i64::MAX)));
            }
            match lacking {
                0 => {}
                1.. => operations.push(classic::operation(None, classic::pay(key, lacking))),
                _ => operations.push(classic::operation(Some(key), classic::pay(payer, -lacking))),
            }
            // A signature that no operation needs fails the transaction.
            signers.extend((held.is_none() || lacking < 0).then(|| key.clone()));
        }
        if operations.is_empty() {
            return Ok(Vec::new());
        }
        let included = rpc
            .submit_jointly(payer, &signers, operations, self.network())
            .await?;
        Ok(vec![hex::encode(included.applied.hash)])
    }

    async fn provision(
        &self,
        key: &Keypair,
        token: &ScAddress,
        wanted: i128,
    ) -> Step<Vec<Included>> {
        let (rpc, network, payer) = (self.rpc()?, self.network(), self.payer()?);
        let operation = |body| {
            vec![Operation {
                source_account: None,
                body,
            }]
        };
        let mut done = Vec::new();
        if rpc.account(&key.address()).await?.is_none() {
            let create = CreateAccountOp {
                destination: key.account_id(),
                starting_balance: HELPER_XLM,
            };
            done.push(
                rpc.submit_operations(
                    payer,
                    operation(OperationBody::CreateAccount(create)),
                    network,
                )
                .await?,
            );
        }
        if token.to_string() == network.xlm() {
            return Ok(done);
        }
        let held = match self.balance(token, &key.sc_address()).await? {
            Ok(held) => held,
            Err(failure) => {
                let line = self
                    .classic_asset(token)
                    .await?
                    .ok_or_else(|| Halt::setup(failure))?;
                let trust = OperationBody::ChangeTrust(ChangeTrustOp {
                    line,
                    limit: i64::MAX,
                });
                done.push(
                    rpc.submit_operations(key, operation(trust), network)
                        .await?,
                );
                0
            }
        };
        if held != wanted {
            let (from, to) = if held < wanted {
                (payer, key)
            } else {
                (key, payer)
            };
            let amount = wanted.saturating_sub(held).saturating_abs();
            let transfer = Transfer {
                token: token.clone(),
                from: from.sc_address(),
                to: to.sc_address(),
                amount,
            };
            // The target chose this contract, so it is authorized for this one call and nothing it may ask for.
            let credentials = SorobanCredentials::SourceAccount;
            let auth = SorobanAuthorizationEntry {
                credentials,
                root_invocation: transfer.invocation(),
            };
            done.push(
                self.submit(
                    from,
                    invoke_transaction(from.muxed_account(), 1, transfer.to_call(), vec![auth]),
                )
                .await?,
            );
        }
        Ok(done)
    }

    /// The asset behind a Stellar Asset Contract, whose name is `CODE:ISSUER`.
    pub(crate) async fn classic_asset(&self, token: &ScAddress) -> Step<Option<ChangeTrustAsset>> {
        let Ok(ScVal::String(name)) = self
            .query(contract_call(token.clone(), "name", Vec::new()))
            .await?
        else {
            return Ok(None);
        };
        Ok(name
            .0
            .to_utf8_string_lossy()
            .split_once(':')
            .and_then(|(code, issuer)| {
                let issuer = issuer.parse().ok()?;
                Some(match code.parse().ok()? {
                    AssetCode::CreditAlphanum4(asset_code) => {
                        ChangeTrustAsset::CreditAlphanum4(AlphaNum4 { asset_code, issuer })
                    }
                    AssetCode::CreditAlphanum12(asset_code) => {
                        ChangeTrustAsset::CreditAlphanum12(AlphaNum12 { asset_code, issuer })
                    }
                })
            }))
    }
}
